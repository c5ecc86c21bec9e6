// ---- The sentence

const QUERY = ".chosen[data-i]", KEY = ".chosen[data-j]";

function drawSentence() {
  const positions = [...new Set([...range(nK), ...range(nQ).map((i) => data.start + i)])].sort((a, b) => a - b);
  const place = (line, position) => `grid-area: ${line} / ${positions.indexOf(position) + 1}`;
  const token = (name, line, position, role) => html("span",
    { class: "token", title: name, style: place(line, position), ...role }, html("bdi", {}, name));
  const answers = questions.flatMap(({ i, given, truth }) => {
    const verdict = truth === null ? "" : given === truth ? "right" : "wrong";
    const answer = (name, line, kind) => html("span", { class: `answer ${kind}`, style: place(line, i), "data-question": i }, name);
    return [answer(truth ?? "", "truth", ""), answer(given, "given", verdict)];
  });
  $("#sentence").classList.toggle("words", view.keys.some((name) => name.length > 1));
  $("#sentence").replaceChildren(
    svg("svg", { id: "edges" }),
    ...answers,
    ...view.queries.map((name, i) => token(name, "query", data.start + i, { "data-i": i })),
    ...view.keys.map((name, j) => token(name, "key", j, { "data-j": j })));
}

function markSentence({ i, j, row }) {
  const queries = all("[data-i]"), keys = all("[data-j]");
  const middle = (token) => token.offsetLeft + token.offsetWidth / 2;
  const from = middle(queries[i]), places = keys.map(middle);
  queries.forEach((token, query) => token.classList.toggle("chosen", query === i));
  keys.forEach((token, key) => {
    token.classList.toggle("chosen", key === j);
    token.classList.toggle("lit", serves(row, i, key));
    token.classList.toggle("faint", masked(i, key));
  });

  const h = $("#edges").clientHeight;
  const open = openKeys(i).sort((a, b) => serves(row, i, a) - serves(row, i, b)); // the lit edges go on top
  $("#edges").replaceChildren(...open.map((key) => svg("path", {
    class: serves(row, i, key) ? "chosen" : "",
    d: `M${from} 0C${from} ${0.65 * h} ${places[key]} ${0.27 * h} ${places[key]} ${h}`,
    "stroke-width": h * ((key === j ? 0.03 : 0.015) + 0.2 * weight(i, key)),
    opacity: key === j ? 1 : 0.25 + 0.7 * Math.sqrt(weight(i, key)),
  })));

  // One bracket under each run of keys that share a row.
  const runs = [];
  for (const key of openKeys(i)) {
    if (runs.at(-1)?.row === at(view.index, i, key) && !masked(i, key - 1)) runs.at(-1).length++;
    else runs.push({ row: at(view.index, i, key), first: keys[key], length: 1 });
  }
  const size = parseFloat(getComputedStyle($("#sentence")).fontSize);
  const brackets = runs.map((run) => {
    const label = view.labels[run.row] || String(view.rows[run.row]);
    const fits = run.row === row || textWidth(label, size) < run.length * run.first.offsetWidth;
    return html("span", {
      class: run.row === row ? "bracket lit" : "bracket", "data-row": run.row,
      style: `grid-column: ${run.first.style.gridColumnStart} / span ${run.length}`,
    }, html("span", {}, fits ? label : ""));
  });
  all(".bracket").forEach((old) => old.remove());
  $("#sentence").append(...brackets);
  pinChosen();
}

// ---- A sentence that is longer than its strip

// The least scroll that brings a token into sight, with this margin on each side.
function wayTo({ offsetLeft: left, offsetWidth: width }, margin = 0) {
  const { scrollLeft, clientWidth } = $("#scroller");
  return clamp(scrollLeft, left + width + margin - clientWidth, left - margin) - scrollLeft;
}

// If these tokens cannot all be in sight, the last one is.
function scrollToTokens(...selectors) {
  const scroller = $("#scroller");
  for (const token of selectors.map($).filter(Boolean)) scroller.scrollLeft += wayTo(token, scroller.clientWidth / 8);
  pinChosen();
}

// Keep up with the token that an arrow key moved, but never jump away from the other one.
function follow(moved, other) {
  const isFar = (selector) => !$(selector) || Math.abs(wayTo($(selector))) > $("#scroller").clientWidth / 4;
  if (!isFar(moved) || isFar(other)) scrollToTokens(moved);
}

// A chosen token that is out of sight shows at that edge of the strip.
function pinChosen() {
  for (const token of all(".token.chosen, .token.pinned")) {
    const way = token.matches(".chosen") ? wayTo(token) : 0;
    token.classList.toggle("pinned", Math.abs(way) > 1);
    token.dataset.side = way < 0 ? "‹" : "›";
    token.style.translate = `${-way}px`;
  }
}
