// The playground: what each control does. Python trains and measures, in runs.py.
import "../../relpos/plot/explorer/colours.css";
import "./playground.css";
import { $, all, html, range } from "../../relpos/plot/explorer/scripts/drawing.js";
import { Python } from "../scripts/python.js";
import { drawAnswers } from "./answers.js";
import { puzzleEditor } from "./editing.js";
import { drawAccuracy, drawAttention, drawEffect, drawValueTable, percent } from "./pictures.js";
import { exampleOf, introduce, nextQuestion } from "./puzzles.js";
import source from "./runs.py";
import { applySettings, readAddress, readSettings, usesK, writeAddress } from "./settings.js";
import { say, whenFree } from "./status.js";
import { drawRuns } from "./table.js";
import { followTheme } from "./theme.js";

const SOLVED = 0.95;
const TRAINING = 600, LOOKING = 60; // seconds, after which Python is stopped

const python = new Python(source);
const editor = puzzleEditor(() => $("#train").click());
const runs = []; // each is { settings, code, curve, last }, where last is its latest view
let run = null; // the one on show
let view = null; // what Python measured of it: see look in runs.py
let reading = null; // the { text, answers } that it is given
let training = false;

// ---- Drawing

function draw() {
  const layer = Number($("#layer").value);
  const others = runs.filter((other) => other !== run && isSamePuzzle(other, run));
  drawAccuracy(view, run?.curve ?? [], others.map((other) => other.curve));
  drawEffect(view?.layers[layer]);
  drawValueTable(view?.layers[layer]);
  drawAttention(view?.weights[layer], view?.tokens);
  drawAnswers(view ?? exampleOf(readSettings().puzzle));
  drawRuns(runs, run);
  $("#solved").hidden = !(view?.accuracy >= SOLVED);
  const isOfKeyTable = !view || view.tables.includes("a_k");
  $("#does").hidden = !isOfKeyTable;
  $("#do").hidden = isOfKeyTable;
  $("#refusal").textContent = view?.refusal ?? "";
  $("#trying").disabled = training || !view;
  for (const box of all("[name=zero]")) box.disabled = training || !view?.tables.includes(box.value);
}

const zeroed = () => all("[name=zero]:checked").map((box) => box.value);
const isSamePuzzle = (a, b) => a.settings.puzzle === b?.settings.puzzle && a.code === b.code;

function verdict() {
  const tables = zeroed().map((name) => ({ a_k: "a^K", a_v: "a^V" })[name]).join(" and ");
  const outcome = view.accuracy >= SOLVED ? "Solved" : "Not solved";
  return `${tables ? `With ${tables} set to zero` : outcome}: ${percent(view.accuracy)} right on new texts.`;
}

/** Put a run on show, or none. Its text stays if the puzzle is the same, so that two can be compared. */
function show(chosen) {
  const keepsText = chosen && !training && isSamePuzzle(chosen, run);
  if (!keepsText) setReading(chosen?.last ?? exampleOf(readSettings().puzzle));
  [run, view] = [chosen, chosen?.last ?? null];
  for (const box of all("[name=zero]")) box.checked = false;
  const layers = view?.layers.length ?? 1;
  $("#layer").replaceChildren(...range(layers).map((n) => html("option", { value: n }, `layer ${n}`)));
  $("#layer").hidden = layers === 1;
  draw();
}

function setReading({ text, answers = null }) {
  reading = { text, answers };
  $("#text").value = text;
}

// ---- Talking to Python

async function train() {
  const settings = readSettings(), code = settings.puzzle === "own" ? editor.code : null;
  const started = { settings, code, curve: [], last: null };
  let solvedAt = 0;
  const record = (latest) => {
    const { step, steps, accuracy, longAccuracy } = latest;
    started.curve.push({ step, steps, accuracy, longAccuracy });
    started.last = view = latest;
    if (latest.accuracy >= SOLVED && !solvedAt) {
      solvedAt = step;
      say(`Solved at step ${step}. Still training…`);
    }
    if (runs.includes(started)) return draw();
    runs.push(started);
    show(started);
  };
  const onPrint = (printed) => $("#printed").append(printed);
  $("#printed").textContent = "";
  try {
    say("Loading Python…");
    await python.start();
    say("Training…");
    record(await python.call("train", { settings, code }, { seconds: TRAINING, onMessage: record, onPrint }));
    say(verdict());
  } finally {
    setTraining(false);
  }
}

function setTraining(now) {
  training = now;
  $("#choices").disabled = $("#another").disabled = $("#history").disabled = now;
  $("#train").ariaDisabled = now; // a disabled button would lose the keyboard's focus
  draw();
}

const modelOnShow = () => ({ saved: run.last.saved, code: run.code });
const request = () => ({ ...modelOnShow(), ...reading, zeroed: zeroed() });
const ask = (name, keywords) => python.call(name, keywords, { seconds: LOOKING });
const refuse = (error) => ($("#refusal").textContent = error.message.replace(/^ValueError: /, ""));

let lookIsWaiting = false;

/** Ask again about the run on show. However fast one types, only the latest text waits. */
function look() {
  if (lookIsWaiting) return;
  lookIsWaiting = true;
  whenFree(async () => {
    lookIsWaiting = false;
    if (!run) return;
    const asked = run;
    const seen = await ask("look", request());
    if (asked !== run) return; // another run was chosen meanwhile
    view = seen;
    say(verdict());
    draw();
  }, refuse);
}

// ---- The controls

function settingsChanged() {
  const { puzzle, scheme } = readSettings();
  $("[name=k]").disabled = !usesK(scheme);
  $("#own").hidden = puzzle !== "own";
  introduce(puzzle);
  if (puzzle !== run?.settings.puzzle) show(null);
}

function choose(settings) {
  applySettings(settings);
  writeAddress();
  say("");
  settingsChanged();
}

function followAddress() {
  if (training) return writeAddress();
  const refused = applySettings(readAddress());
  const notice = `The address asked for a choice that is not here, so this is the usual ${refused.join(" and ")}.`;
  say(refused.length ? notice : "");
  settingsChanged();
}

$("#settings").onsubmit = (event) => {
  event.preventDefault();
  if (training) return;
  setTraining(true);
  whenFree(train);
};
$("#stop").onclick = () => {
  python.stop();
  if (run) python.start().catch(() => {}); // the model can still be tried; that call reports any failure
};
$("#settings").onchange = () => choose(readSettings());
$("#another").onclick = () => choose(nextQuestion(readSettings().puzzle));
$("#layer").onchange = draw;
for (const box of all("[name=zero]")) box.onchange = look;

$("#runs").onclick = (event) => {
  const chosen = runs[event.target.closest("tr")?.querySelector("button").value];
  if (!chosen || training) return;
  show(chosen);
  choose(chosen.settings);
  look();
};

$("#text").oninput = () => {
  reading = { text: $("#text").value, answers: null };
  look();
};
for (const button of all("[data-length]")) button.onclick = () => whenFree(async () => {
  const seed = Math.floor(1e9 * Math.random());
  const [text, answers] = await ask("example", { ...modelOnShow(), length: Number(button.dataset.length), seed });
  setReading({ text, answers });
  look();
}, refuse);

$("#your-text").onsubmit = (event) => {
  event.preventDefault();
  whenFree(async () => {
    const page = await ask("explore", request());
    $("#zeroed").textContent = zeroed().length ? "The tables that you set to zero are zero here too." : "";
    $("dialog").showModal();
    $("iframe").srcdoc = page;
  }, refuse);
};
$("iframe").onload = ({ target }) =>
  target.contentWindow.addEventListener("keydown", ({ key }) => key === "Escape" && $("dialog").close());

followTheme();
$("#status").before(python.progress);
onhashchange = followAddress;
followAddress();
