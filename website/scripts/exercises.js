// On a lesson's page: give each exercise an editor, its buttons and its verdict.
import course from "../../build/course.json";
import { answerTo, asAnswered, keep, onChangeElsewhere } from "./answers.js";
import { check, inTurn, python, SECONDS, warmUp } from "./checker.js";
import { createEditor, KEYS } from "./editor.js";
import { button, element } from "./elements.js";
import { downloadButton } from "./notebook.js";
import "./answers.css";

const ABOUT =
  "Write your answers here. An answer can use NumPy, relpos, this lesson's functions and your answers " +
  `above it, but cannot draw. A check stops by itself after ${SECONDS} seconds.`;
const NOT_SAVED = "This browser is not saving your answers. Download them before you leave the page.";

class Exercise {
  #busy = false;
  #beforeReset = null;
  #check = button("Check", () => this.check());
  #stop = button("Stop", () => python.stop());
  #reset = button("Reset", () => this.#resetOrUndo());
  #buttons = element("div", { className: "buttons" }, this.#check, this.#stop, this.#reset);
  #status = element("div", { className: "verdict" });
  #warning = element("p", { hidden: true }, NOT_SAVED);
  #editor;

  /** `steps` are those of the lesson, down to this exercise. */
  constructor(steps) {
    this.steps = steps;
    this.step = steps.at(-1);
    this.name = this.step.name;
    this.place = document.getElementById(this.name);
    this.place.replaceChildren();
    this.#editor = createEditor(this.place, {
      label: this.name,
      code: asAnswered(this.step).code,
      onChange: (code) => this.#edited(code),
      onRun: () => this.check(),
    });
    this.#stop.disabled = true;
    this.#status.setAttribute("role", "status");
    this.#buttons.append(element("small", {}, `Shift+Enter checks. ${KEYS}`));
    this.place.append(this.#buttons, this.#warning, this.#status);
    this.#showStoredMark();
  }

  get mark() {
    return answerTo(this.name)?.mark;
  }

  check() {
    if (this.#busy) return;
    this.#busy = true;
    this.#show({ text: "Waiting for another check…" });
    inTurn(async () => {
      const isNew = !this.mark;
      const verdict = await this.#run();
      this.#busy = false;
      if (verdict.endless) exerciseCalled(verdict.endless).#record("stopped");
      if (isNew && verdict.mark) this.#recheckLater();
    });
  }

  /** Take over what another tab has done. */
  refresh() {
    const { code } = asAnswered(this.step);
    if (code === this.#editor.code) return;
    this.#editor.code = code;
    this.#showStoredMark();
  }

  async #run() {
    const code = this.#editor.code;
    this.#show({ text: "Checking…" });
    this.#buttons.after(python.progress);
    this.#stop.disabled = false;
    const verdict = await check(this.steps, (name) => this.#show({ text: `Checking ${name}…` }));
    if (document.activeElement === this.#stop) this.#check.focus();
    this.#stop.disabled = true;
    if (code !== this.#editor.code) {
      this.#show({ text: "You changed the answer during the check. Press Check again." });
      return {};
    }
    this.#show(verdict);
    if (verdict.mark) this.#record(verdict.mark);
    return verdict;
  }

  /** Later answers may call this one, so their marks may have changed with it. */
  #recheckLater() {
    for (const later of exercises.slice(exercises.indexOf(this) + 1)) {
      if (later.mark && later.mark !== "stopped") later.check();
    }
  }

  #edited(code) {
    if (code === asAnswered(this.step).code) return; // it came from another tab
    this.#record(undefined);
    this.#beforeReset = null;
    this.#reset.textContent = "Reset";
    if (this.#status.dataset.mark === "correct") this.#show({ text: "" });
    this.#buttons.after(python.progress);
    warmUp();
  }

  #record(mark) {
    const code = this.#editor.code;
    const answer = code === this.step.code ? null : { code, mark };
    this.#warning.hidden = keep(this.name, answer);
  }

  #resetOrUndo() {
    const before = this.#editor.code;
    this.#editor.code = this.#beforeReset ?? this.step.code;
    this.#show({ text: "" });
    if (before !== this.#editor.code && this.#editor.code === this.step.code) {
      this.#beforeReset = before;
      this.#reset.textContent = "Undo reset";
    }
    this.#recheckLater();
  }

  #showStoredMark() {
    const isDone = this.mark === "correct";
    this.#show(isDone ? { mark: this.mark, text: `${this.name}: correct` } : { text: "" });
  }

  #show({ mark = "", text, printed }) {
    const parts = text ? [element("pre", {}, text)] : [];
    if (printed) parts.push(element("p", {}, "Your code printed:"), element("pre", { className: "printed" }, printed));
    this.#status.dataset.mark = mark;
    this.#status.replaceChildren(...parts);
  }
}

function exerciseCalled(name) {
  return exercises.find((exercise) => exercise.name === name);
}

const isOnPage = (step) => step.name && document.getElementById(step.name)?.matches(".exercise");
const { steps } = course.find((lesson) => lesson.steps.some(isOnPage));
const exercises = steps.flatMap((step, at) => (step.name ? [new Exercise(steps.slice(0, at + 1))] : []));

exercises[0].place.before(element("p", { className: "about" }, ABOUT));
exercises.at(-1).place.nextElementSibling.after(element("p", { className: "hand-in" }, downloadButton()));
onChangeElsewhere(() => exercises.forEach((exercise) => exercise.refresh()));
