// ---- The tables, each beside bars that show what it does for the chosen query

const K_SIDE = 78, V_SIDE = 262, TABLE = 88, BARS = 76; // where each side starts, and two widths
const rowGrid = () => new Grid(1, TOP, 438, Math.min(SIDE / view.rows.length, 40), view.rows.length, 1);
const brief = (x) => (x >= 1e-2 && x < 1e3 ? String(Number(x.toPrecision(2))) : minus(x.toExponential(0).replace("+", "")));

// The numbers at the two ends of a scale: from −top or from 0, up to top.
function ends(left, width, y, top, signed) {
  if (!top) return [];
  const low = signed ? `−${brief(top)}` : "0", bothFit = textWidth(`${low} ${brief(top)}`, 11) < width;
  return [text(left, y, bothFit ? low : "", "faint", "start"), text(left + width, y, brief(top), "faint", "end")];
}

function drawTables() {
  const tables = hasTables() ? [...table(view.a_k, K_SIDE, "K", "a-k"), ...table(view.a_v, V_SIDE, "V", "a-v")] : [];
  drawPicture($("#tables"), ...tables);
}

function table(values, left, letter, colour) {
  const name = text(left + TABLE / 2, TOP - 32, "a", `strong ${colour}`, "middle", { "font-size": 18 });
  name.append(svg("tspan", { dy: -6, "font-size": 12 }, letter));
  if (!values) return [name, text(left + TABLE / 2, TOP - 11, "not used", "faint")];
  const { h, rows } = rowGrid(), bottom = TOP + h * rows, d = values.length / rows, top = largest(values);
  const shade = (x) => [x < 0 ? "negative" : "positive", Math.min(Math.abs(x), 1)];
  return [
    name, text(left + TABLE / 2, TOP - 11, counted(d, "number"), "faint"),
    new Grid(left, TOP, TABLE / d, h, rows, d).heat((r, c) => shade(values[r * d + c] / (top || 1))),
    new Grid(left, bottom + 7, TABLE / 21, 7, 1, 21).heat((_, step) => shade(step / 10 - 1)),
    ...ends(left, TABLE, bottom + 22, top, true),
  ];
}

// A bar for each row that has a value, on a scale up to `top`. A term has a sign, and a weight has none.
function bars(left, width, name, colour, values, top) {
  const grid = rowGrid(), bottom = grid.y(grid.rows), signed = name !== "weight";
  const zero = signed ? left + width / 2 : left;
  const length = (x) => ((left + width - zero) * x) / (top || 1);
  const boxes = values.map((x, r) => (isFinite(x) ? box(zero, grid.y(r + 0.15), length(x), 0.7 * grid.h) : ""));
  return [
    text(left + width / 2, TOP - 26, name, `strong ${colour}`),
    text(left + width / 2, TOP - 11, "for this query", "faint"),
    path("frame", `M${zero} ${TOP}V${bottom + 14}M${left} ${bottom + 14}h${width}`),
    path(`bars ${colour}`, boxes.join("")),
    ...ends(left + 2, width - 4, bottom + 22, top, signed),
  ];
}

// The terms that have one value in each row: by offset, that is all of them.
function chartedTerms() {
  const ofRow = { offsets: view.terms, buckets: ["bias"] }[view.kind] ?? ["position"];
  return ofRow.filter((term) => view[term]);
}

// The terms, on one scale, and then the weights.
function charts(i) {
  const rows = range(view.rows.length), terms = chartedTerms();
  const step = (438 - K_SIDE - 14) / (terms.length + 1);
  const place = (n) => {
    if (!hasTables()) return [K_SIDE + 22 + n * step, step - 12];
    return [(n < terms.length ? K_SIDE : V_SIDE) + TABLE + 8, BARS];
  };
  const values = terms.map((term) => rows.map((r) => at(view[term], i, keysOn(r, i)[0])));
  const termBars = terms.flatMap((term, n) => {
    const name = term === "bias" ? view.words.bias_name : term;
    const colour = { content: "content", position: "a-k", bias: "" }[term] + (view.on.includes(term) ? "" : " off");
    return bars(...place(n), name, colour, values[n], largest(values.flat()));
  });
  const weights = rows.map((r) => rowWeight(r, i));
  return [...termBars, ...bars(...place(terms.length), "weight", view.a_v ? "a-v" : "weight", weights, 1)];
}

function markTables({ i, row }) {
  const grid = rowGrid(), numbered = view.kind !== "offsets", right = hasTables() ? K_SIDE - 6 : K_SIDE + 16;
  const labels = spaced(grid.rows, grid.h, 12, row).flatMap((r) => [
    text(24, grid.y(r + 0.5), numbered ? view.rows[r] : "", r === row ? "strong" : "faint", "end"),
    text(right, grid.y(r + 0.5), view.labels[r], r === row ? "strong" : "", "end"),
  ]);
  const [glow, outline] = grid.highlight((r) => r === row);
  markPicture($("#tables"), glow,
    text(4, TOP - 11, numbered ? rowNoun() : "", "faint", "start"),
    text(right, TOP - 11, view.kind === "relations" ? "" : "offset", "faint", "end"),
    ...labels, ...charts(i), outline);
}
