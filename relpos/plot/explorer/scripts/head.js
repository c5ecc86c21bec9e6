// The explorer. NumPy has worked out every term and weight; this only adds them up and draws them.
// Here i counts the queries from 0, so query i sits at position data.start + i.

const data = JSON.parse($("#data").textContent);
const nQ = data.queries[0].length, nK = data.keys[0].length;
const questions = data.questions ?? []; // of a model: { i, given, truth }, where truth may be null
const TOP = 66, SIDE = 336; // of the map and of the tables

let view; // the head on show: see readControls
let chosen; // { i, j } for a pair, or { i, j: null, row } for a table row
let pointed = null; // the same, while the mouse is over something

// Undo _store in contents.py: each number is the top three bytes of a float32.
function unpack(place) {
  const bytes = Uint8Array.from(atob(data.arrays[place]), (letter) => letter.charCodeAt(0));
  const bits = new Uint32Array(bytes.length / 3).map(
    (_, n) => (bytes[3 * n] << 8) | (bytes[3 * n + 1] << 16) | (bytes[3 * n + 2] << 24));
  return new Float32Array(bits.buffer);
}

const at = (array, i, j) => array[i * nK + j];
const masked = (i, j) => Number.isNaN(at(view.weights, i, j));
const weight = (i, j) => at(view.weights, i, j) || 0;
const score = (i, j) => sum(view.on.map((name) => at(view[name], i, j)));
const openKeys = (i) => range(nK).filter((j) => !masked(i, j));
const serves = (row, i, j) => at(view.index, i, j) === row && !masked(i, j);
const keysOn = (row, i) => range(nK).filter((j) => serves(row, i, j));
const heaviestKey = (i) => range(nK).reduce((best, j) => (weight(i, j) > weight(i, best) ? j : best));
const hasTables = () => !!(view.a_k || view.a_v);
const rowNoun = () => ({ offsets: "offset", buckets: "bucket" })[view.kind] ?? "row";
const rowWeight = (row, i) => sum(keysOn(row, i).map((j) => weight(i, j)));

// ---- The controls

function offer(name, labels) {
  const group = $(`#${name}`);
  if (group.dataset.count === String(labels.length)) return;
  const current = Math.min(picked(name), labels.length - 1);
  const radio = (label, value) => html("label", {}, html("input", { type: "radio", name, value }), label);
  const options = labels.length <= 8 ? labels.map(radio)
    : [html("select", { name, "aria-label": name }, ...labels.map((label, value) => new Option(label, value)))];
  group.replaceChildren(group.firstElementChild, ...options);
  group.dataset.count = labels.length;
  group.hidden = labels.length === 1;
  const option = group.querySelector(`[value="${current}"]`);
  option.checked = option.selected = true; // a radio button, or a line of the menu
}
const picked = (name) => Number(new FormData($("form")).get(name));

function readControls() {
  offer("layer", range(data.layers.length));
  offer("sequence", data.sequences);
  const layer = data.layers[picked("layer")], sequence = picked("sequence");
  offer("head", range(layer.heads[sequence].length));
  const { weights, ...places } = layer.heads[sequence][picked("head")];
  const on = layer.terms.filter((name) => $(`[name=${name}]`).checked);
  const off = layer.terms.reduce((bits, name, t) => (on.includes(name) ? bits : bits | (1 << t)), 0);
  const versions = weights.map(unpack); // one for each setting of the switches
  view = {
    ...layer, on, queries: data.queries[sequence], keys: data.keys[sequence],
    weights: versions[off], fullWeights: versions[0],
    top: largest(versions.map(largest)) || 1, // one colour scale, however the switches stand
  };
  for (const [name, place] of Object.entries(places)) view[name] = unpack(place);
}
