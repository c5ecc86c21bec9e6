// ---- Pointing

const pairAt = (i, j) => ({ i: clamp(i, 0, nQ - 1), j: clamp(j, 0, nK - 1) });
const rowAt = (row) => ({ i: chosen.i, j: null, row: clamp(row, 0, view.rows.length - 1) });
const chosenKey = () => chosen.j ?? keysOn(chosen.row, chosen.i)[0] ?? data.start + chosen.i;
const withRow = (choice) => (choice.j === null ? choice : { ...choice, row: at(view.index, choice.i, choice.j) });

function mark() {
  const choice = withRow(pointed ?? chosen);
  spellOut(facts(choice));
  markSentence(choice);
  markMap(choice);
  markTables(choice);
}

function draw() {
  readControls();
  chosen ??= firstChoice();
  if (chosen.j === null) chosen = rowAt(chosen.row); // this layer may have fewer rows
  drawSentence();
  drawMap();
  drawTables();
  mark();
}

// A question and its heaviest key. Or else the middle query, and the other key that it weighs most.
function firstChoice() {
  const question = questions[Math.floor(questions.length / 2)];
  if (question) return pairAt(question.i, heaviestKey(question.i));
  const i = Math.floor(nQ / 2), appeal = (j) => (masked(i, j) ? -2 : j === data.start + i ? -1 : weight(i, j));
  return pairAt(i, range(nK).reduce((best, j) => (appeal(j) > appeal(best) ? j : best)));
}

const stepPair = (down, across) => pairAt(chosen.i + down, chosenKey() + across);
const stepRow = (down, across) => rowAt(withRow(chosen).row + down + across);

// step(down, across) says where an arrow key leads.
function steer(event, step) {
  const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  [chosen, pointed] = [step(...move), null];
  mark();
  follow(...(move[0] ? [QUERY, KEY] : [KEY, QUERY]));
}

// find(event) says what is under the pointer.
function listen(element, find, step) {
  const show = () => {
    mark();
    if (element !== $("#scroller")) scrollToTokens(QUERY, KEY); // it must not move under the pointer
  };
  const point = (choice) => {
    if (JSON.stringify(choice) === JSON.stringify(pointed)) return;
    pointed = choice;
    show();
  };
  element.onpointermove = (event) => event.pointerType !== "touch" && point(find(event));
  element.onpointerleave = () => point(null);
  element.onclick = (event) => {
    [chosen, pointed] = [pointed ?? find(event) ?? chosen, null];
    show();
  };
  element.onkeydown = (event) => steer(event, step);
}

listen($("#scroller"), (event) => {
  const { i, j, row, question } = event.target.closest(".token, .bracket, .answer")?.dataset ?? {};
  if (question) return pairAt(Number(question), heaviestKey(Number(question)));
  if (i) return pairAt(Number(i), chosenKey() + Number(i) - chosen.i); // along the same diagonal
  if (j) return pairAt(chosen.i, Number(j));
  return row ? rowAt(Number(row)) : null;
}, stepPair);

listen($("#map"), (event) => {
  const [i, j] = map.under(event);
  return i >= 0 && i < nQ && j >= 0 && j < nK ? pairAt(i, j) : null;
}, stepPair);

listen($("#tables"), (event) => {
  const [row] = rowGrid().under(event);
  return row >= 0 && row < view.rows.length ? rowAt(row) : null;
}, stepRow);

// A control takes the arrow keys for itself only if it was reached with Tab.
let clicked = false;
$("form").onpointerdown = () => (clicked = true);
document.onkeydown = (event) => {
  if (event.key === "Tab") clicked = false;
  if (clicked && event.target.form) steer(event, chosen.j === null ? stepRow : stepPair);
};
$("form").onchange = draw;
$("#scroller").onscroll = pinChosen;

draw();
scrollToTokens(QUERY, KEY);
fitWindow(() => {
  mark();
  scrollToTokens(QUERY, KEY);
});
