// Tools for drawing. Nothing here knows about attention, and no text is ever read as markup.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const range = (n) => Array.from({ length: n }, (_, at) => at);
const sum = (values) => values.reduce((total, x) => total + x, 0);
const clamp = (x, low, high) => Math.max(low, Math.min(x, high));
const largest = (values) => values.reduce((top, x) => (isFinite(x) ? Math.max(top, Math.abs(x)) : top), 0);
const minus = (number) => String(number).replaceAll("-", "−");
const counted = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

const fourDigits = (x) => minus(x >= 1e4 ? x.toFixed(0) : x < 1e-3 ? x.toExponential(3) : x.toPrecision(4));

function decimal(x) {
  const size = Math.abs(x);
  if (size === Infinity) return x < 0 ? "< −1e38" : "> 1e38";
  if (size >= 1e4 || (size > 0 && size < 5e-4)) return minus(x.toExponential(1).replace("+", ""));
  return minus(size < 10 ? x.toFixed(3) : x.toPrecision(4));
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const path = (kind, d) => svg("path", { class: kind, d });
const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;
const text = (x, y, words, kind = "", anchor = "middle", more = {}) =>
  svg("text", { x, y, class: kind, "text-anchor": anchor, ...more }, words);

const ruler = document.createElement("canvas").getContext("2d");
function textWidth(words, size) {
  ruler.font = `${size}px system-ui, sans-serif`;
  return ruler.measureText(words).width;
}

function shortened(words, size, room) {
  if (textWidth(words, size) <= room) return words;
  const letters = [...words].slice(0, 40);
  while (textWidth(letters.join("") + "…", size) > room) letters.pop();
  return letters.join("") + "…";
}

// A rectangle of cells, each w by h, whose top left corner is at (left, top).
class Grid {
  constructor(left, top, w, h, rows, columns) {
    Object.assign(this, { left, top, w, h, rows, columns });
  }
  x(column) { return this.left + column * this.w; }
  y(row) { return this.top + row * this.h; }
  box(row, column, rows = 1, columns = 1) {
    return box(this.x(column), this.y(row), columns * this.w, rows * this.h);
  }
  frame() { return path("frame", this.box(0, 0, this.rows, this.columns)); }

  each(visit) {
    for (let row = 0; row < this.rows; row++) {
      for (let column = 0; column < this.columns; column++) visit(row, column);
    }
  }

  // The [row, column] under the pointer; either may lie outside the grid.
  under(event) {
    const toPicture = event.currentTarget.getScreenCTM().inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture);
    return [Math.floor((y - this.top) / this.h), Math.floor((x - this.left) / this.w)];
  }

  // shade(row, column) gives a class and a strength from 0 to 1. Like cells share one path.
  heat(shade) {
    const paths = {};
    this.each((row, column) => {
      const [kind, strength] = shade(row, column);
      const key = `${kind} ${strength.toFixed(2)}`;
      paths[key] = (paths[key] ?? "") + this.box(row, column);
    });
    const shapes = Object.entries(paths).map(([key, d]) => {
      const [kind, strength] = key.split(" ");
      return svg("path", { class: kind, "fill-opacity": strength, d });
    });
    return svg("g", { class: "heat" }, ...shapes, this.frame());
  }

  // A tint to go behind the cells for which has(row, column) is true, and a line to go around them.
  highlight(has) {
    const inside = (r, c) => r >= 0 && r < this.rows && c >= 0 && c < this.columns && has(r, c);
    let area = "", border = "";
    this.each((r, c) => {
      if (!has(r, c)) return;
      area += this.box(r, c);
      if (!inside(r - 1, c)) border += `M${this.x(c)} ${this.y(r)}h${this.w}`;
      if (!inside(r + 1, c)) border += `M${this.x(c)} ${this.y(r + 1)}h${this.w}`;
      if (!inside(r, c - 1)) border += `M${this.x(c)} ${this.y(r)}v${this.h}`;
      if (!inside(r, c + 1)) border += `M${this.x(c + 1)} ${this.y(r)}v${this.h}`;
    });
    const outline = path("outline", border);
    outline.style.strokeWidth = clamp(Math.min(this.w, this.h) / 6, 0.8, 2);
    return [path("glow", area), outline];
  }
}

// A picture has three layers. The middle one is drawn once for a head, the others for each choice.
const drawPicture = (picture, ...shapes) =>
  picture.replaceChildren(svg("g", {}), svg("g", {}, ...shapes), svg("g", { class: "marks" }));

function markPicture(picture, behind, ...inFront) {
  picture.firstChild.replaceChildren(behind);
  picture.lastChild.replaceChildren(...inFront);
}

// Which of n labels to write, `room` apart at least: the chosen one, the ends, and what fits.
function spaced(n, step, room, chosen) {
  const every = Math.ceil(room / step);
  const kept = chosen === null ? [] : [chosen];
  for (const at of [0, n - 1, ...range(n).filter((at) => at % every === 0)]) {
    if (kept.every((other) => Math.abs(at - other) >= every)) kept.push(at);
  }
  return kept;
}

// Split "the table a^K" into text and superscripts. Nothing else in it has a meaning.
const typeset = (phrase) =>
  phrase.split(/(?<=\ba)\^([KV])\b/).map((piece, n) => (n % 2 ? html("sup", {}, piece) : piece));

// For the site's playground. The explorer's own scripts are joined into one, and see everything.
export { $, all, Grid, html, largest, path, range, spaced, svg, text, typeset };
