// What the page says of each puzzle before Python is there: its rule, an example, and a question to try.
import { $, html, typeset } from "../../relpos/plot/explorer/scripts/drawing.js";
import PUZZLES from "./puzzles.json";

export function introduce(name) {
  const { rule, question, suggestion } = PUZZLES[name];
  $("#question").replaceChildren(html("b", {}, question), " ", ...typeset(suggestion));
  $("#rule").textContent = rule;
}

/** The settings with which the question after this puzzle's begins. */
export function nextQuestion(name) {
  const names = Object.keys(PUZZLES);
  const puzzle = names[(names.indexOf(name) + 1) % names.length];
  return { puzzle, scheme: PUZZLES[puzzle].scheme };
}

/** An example in the form of a model's reading, with no model's answers. */
export function exampleOf(name) {
  const { text = "", answers = "" } = PUZZLES[name];
  const questions = [...answers].map((truth, i) => ({ i, truth, given: "" })).filter(({ truth }) => truth !== " ");
  return { text, tokens: [...text], questions };
}
