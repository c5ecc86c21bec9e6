// ---- The sentence

function drawSentence() {
  const positions = [...new Set([...range(nK), ...range(nQ).map((i) => data.start + i)])].sort((a, b) => a - b);
  const token = (name, line, position, role) => html("span",
    { class: "token", title: name, style: `grid-area: ${line} / ${positions.indexOf(position) + 1}`, ...role },
    html("bdi", {}, name));
  $("#sentence").classList.toggle("words", view.keys.some((name) => name.length > 1));
  $("#sentence").replaceChildren(
    svg("svg", { id: "edges" }),
    ...view.queries.map((name, i) => token(name, 1, data.start + i, { "data-i": i })),
    ...view.keys.map((name, j) => token(name, 3, j, { "data-j": j })));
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
  for (const key of range(nK)) {
    if (runs.at(-1)?.row === at(view.index, i, key)) runs.at(-1).length++;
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
}

// Scroll a long sentence to these tokens. If they cannot all be in sight, the last one is.
function scrollToTokens(...selectors) {
  const scroller = $("#scroller"), margin = scroller.clientWidth / 8;
  for (const { offsetLeft: left, offsetWidth: width } of selectors.map($).filter(Boolean)) {
    scroller.scrollLeft = clamp(scroller.scrollLeft, left + width + margin - scroller.clientWidth, left - margin);
  }
}
