// A text, with the true answer and the model's under each character.
import { $, html } from "../../relpos/plot/explorer/scripts/drawing.js";

export function drawAnswers({ tokens, questions }) {
  const asked = new Map(questions.map((question) => [question.i, question]));
  const known = questions.filter(({ given, truth }) => given && truth !== null);
  const isRight = ({ given, truth }) => given === truth;
  const verdict = (question) => (!known.includes(question) ? "" : isRight(question) ? "right" : "wrong");
  const row = (name, cell) => html("tr", {}, html("th", { scope: "row" }, name), ...tokens.map((_, i) => cell(i, asked.get(i))));
  $("#answers").replaceChildren(
    row("text", (i, question) => html("td", { class: question ? "asked" : "" }, tokens[i])),
    row("true answer", (_, question) => html("td", {}, question?.truth ?? "")),
    row("its answer", (_, question) => html("td", { class: `answer ${verdict(question)}` }, question?.given ?? "")));

  let tally = "";
  if (known.length) tally = `${known.filter(isRight).length} of ${known.length} right`;
  else if (questions.some(({ given }) => given)) tally = "A puzzle of your own has true answers only for its own texts.";
  else if (tokens.length && !questions.length) tally = "This text asks nothing.";
  $("#tally").textContent = tally;
}
