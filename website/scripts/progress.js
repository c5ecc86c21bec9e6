// On the course's page: which exercises are done.
import course from "../../build/course.json";
import { answerTo, onChangeElsewhere } from "./answers.js";
import { element } from "./elements.js";
import { downloadButton } from "./notebook.js";
import "./answers.css";

function show() {
  const names = course.flatMap(exercisesOf);
  const done = names.filter((name) => stateOf(name) === "done");
  const count = element("p", {}, `${done.length} of ${names.length} done `, downloadButton());
  const list = element("ul", {}, ...course.map(lessonItem));
  document.getElementById("progress").replaceChildren(count, list);
}

function exercisesOf(lesson) {
  return lesson.steps.map((step) => step.name).filter(Boolean);
}

function stateOf(name) {
  const answer = answerTo(name);
  if (!answer) return "";
  return answer.mark === "correct" ? "done" : "begun";
}

function lessonItem(lesson) {
  const links = exercisesOf(lesson).map((name) => {
    const state = stateOf(name);
    const words = { done: `✓ ${name} (done)`, begun: `${name} (begun)` }[state] ?? name;
    return element("a", { href: `${lesson.page}#${name}`, className: state }, words);
  });
  return element("li", {}, element("span", {}, lesson.title), ...links);
}

show();
onChangeElsewhere(show);
