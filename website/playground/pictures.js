// The four live pictures. runs.py works out every number, and the explorer's tools draw them.
import { $, Grid, largest, path, range, spaced, svg, text } from "../../relpos/plot/explorer/scripts/drawing.js";

const LEFT = 44, TOP = 8, WIDTH = 264, HEIGHT = 190; // of a plot, in a picture of 320 by 240
const BOTTOM = TOP + HEIGHT;

export const percent = (share) => (share === null ? "n/a" : `${Math.floor(100 * share + 1e-9)}%`); // 100% is all

const gridOf = (rows, columns, width = WIDTH) => new Grid(LEFT, TOP, width / columns, HEIGHT / rows, rows, columns);
const upright = (words) => text(8, TOP + HEIGHT / 2, words, "faint", "middle", { transform: `rotate(-90 8 ${TOP + HEIGHT / 2})` });
const under = (words) => text(LEFT, BOTTOM + 30, words, "faint", "start");
const rowNames = (grid, names, room = 10) =>
  spaced(grid.rows, grid.h, room, null).map((row) => text(LEFT - 5, grid.y(row + 0.5), names[row], "", "end"));
const columnNames = (grid, names, room) =>
  spaced(grid.columns, grid.w, room, null).map((column) => text(grid.x(column + 0.5), BOTTOM + 11, names[column]));

function blank(picture, ...lines) {
  const words = lines.map((line, n) => text(160, 118 + 18 * (n - 0.5), line, "faint waiting"));
  picture.replaceChildren(svg("rect", { class: "empty", y: 4, width: 320, height: 228, rx: 8 }), ...words);
}

/** A strip of colours under the plot, with the numbers at its ends. */
function legend(low, high, shade) {
  const strip = new Grid(LEFT + WIDTH - 88, BOTTOM + 26, 3, 8, 1, 21);
  return [
    text(strip.left - 4, BOTTOM + 30, low, "faint", "end"),
    strip.heat((_, step) => shade(step / 20)),
    text(strip.x(21) + 4, BOTTOM + 30, high, "faint", "start"),
  ];
}

/** Red for positive and blue for negative. The scale reaches `least`, so an untrained table looks pale. */
function signedHeat(grid, values, least) {
  const top = Math.max(largest(values.flat()), least), end = top.toFixed(top < 10 ? 1 : 0);
  const shade = (x) => [x < 0 ? "negative" : "positive", Math.abs(x)];
  return [grid.heat((row, column) => shade(values[row][column] / top)), ...legend(`−${end}`, end, (at) => shade(2 * at - 1))];
}

/** `curve` is this run's accuracy as it learns, and `earlier` the curves to compare it with. */
export function drawAccuracy(view, curve, earlier) {
  const steps = Math.max(1, ...[curve, ...earlier].map((points) => points[0]?.steps ?? 0));
  const x = (step) => LEFT + (WIDTH * step) / steps, y = (share) => BOTTOM - HEIGHT * share;
  const level = (share) => `M${LEFT} ${y(share)}h${WIDTH}`;
  const line = (kind, points, name) => path(`curve ${kind}`,
    points.filter((point) => point[name] !== null).map((point, n) => `${n ? "L" : "M"}${x(point.step)} ${y(point[name])}`).join(""));
  const axes = [0, 0.25, 0.5, 0.75, 1].flatMap((share) => [path("frame", level(share)), text(LEFT - 5, y(share), percent(share), "", "end")]);
  $("#accuracy").replaceChildren(...axes, under("step of training"));
  $("#short").textContent = view ? percent(view.accuracy) : "";
  $("#long").textContent = view ? percent(view.longAccuracy) : "";
  if (!view) return;
  $("#accuracy").append(
    ...range(3).map((half) => text(x((half * steps) / 2), BOTTOM + 11, Math.round((half * steps) / 2))),
    path("guide", level(view.baseline)),
    text(LEFT + WIDTH, y(view.baseline) + (view.baseline < 0.9 ? -8 : 8), "guessing", "faint", "end"),
    ...earlier.map((points) => line("earlier", points, "accuracy")),
    text(LEFT + WIDTH, BOTTOM + 30, earlier.length ? "grey: earlier runs" : "", "faint", "end"),
    line("long", curve, "longAccuracy"),
    line("weight", curve, "accuracy"),
    svg("circle", { class: "weight", cx: x(curve.at(-1).step), cy: y(view.accuracy), r: 4 }),
  );
}

export function drawEffect(layer) {
  const picture = $("#effect");
  if (!layer) return blank(picture, "Which offsets will each", "character learn to look at?");
  if (!largest(layer.effect.flat())) return blank(picture, "This model’s scores have", "no term for the offset.");
  const grid = gridOf(layer.characters.length, layer.offsets.length);
  picture.replaceChildren(
    ...signedHeat(grid, layer.effect, 2),
    ...rowNames(grid, layer.characters), upright("the query’s character"),
    ...columnNames(grid, layer.offsets, 40), under("offset j − i"));
}

export function drawValueTable(layer) {
  const picture = $("#values");
  if (!layer) return blank(picture, "Will the rows learn to tell", "the offsets apart?");
  if (!layer.a_v) return blank(picture, "This scheme adds nothing", "to the values.");
  const grid = gridOf(layer.a_v.length, layer.a_v[0].length, WIDTH - 56), bars = grid.x(grid.columns) + 6;
  const bar = (weight, row) => svg("rect", { class: "a-v", x: bars, y: grid.y(row + 0.15), width: 50 * weight, height: 0.7 * grid.h });
  picture.replaceChildren(
    ...signedHeat(grid, layer.a_v, 0.3),
    ...rowNames(grid, layer.rows), upright("offset j − i"),
    text(grid.x(grid.columns / 2), BOTTOM + 11, `${grid.columns} numbers in each row`, "faint"),
    ...layer.rowWeights.map(bar), path("frame", `M${bars} ${TOP}V${BOTTOM}h50`), text(bars + 25, BOTTOM + 11, "weight", "a-v"));
}

/** A masked pair's weight is null. */
export function drawAttention(weights, tokens) {
  const picture = $("#attention");
  if (!tokens) return blank(picture, "Where will each query look?", "Press Train to see.");
  if (!weights) return blank(picture, "Give it a text", "that it can read.");
  const grid = gridOf(tokens.length, tokens.length);
  picture.classList.toggle("dense", tokens.length > 128); // crisp cells under a pixel wide would vanish
  const fit = tokens.length <= 20, names = fit ? tokens : range(tokens.length);
  const shade = (weight) => (weight === null ? ["masked", 0.35] : ["weight", Math.sqrt(weight)]);
  picture.replaceChildren(
    grid.heat((i, j) => shade(weights[i][j])), ...legend("0", "1", shade),
    ...rowNames(grid, names, fit ? 9 : 24), upright("query i"),
    ...columnNames(grid, names, fit ? 9 : 32), under("key j"));
}
