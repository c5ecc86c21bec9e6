// ---- The numbers, spelt out: the sentences are in the template

const facts = (choice) => ({
  ...headFacts(), ...questionFacts(choice), ...rowFacts(choice), ...(choice.j === null ? {} : pairFacts(choice)),
});

function headFacts() {
  const { words } = view;
  return {
    caption: data.caption, note: words.note, [view.kind]: true,
    contentIs: words.content, positionIs: words.position, biasIs: words.bias, biasName: words.bias_name,
    hasTables: hasTables(), rowNoun: rowNoun(),
    hasPosition: !!view.position, hasBias: !!view.bias, hasAV: !!view.a_v,
    positionOn: view.on.includes("position"), switched: view.on.length < view.terms.length,
    cropped: view.rows.length < view.rowCount, rowsDrawn: view.rows.length, rowCount: view.rowCount,
  };
}

function questionFacts({ i }) {
  const known = questions.filter(({ truth }) => truth !== null), question = questions.find((asked) => asked.i === i);
  return {
    hasQuestions: questions.length > 0, hasTruths: known.length > 0,
    tally: `${known.filter(({ given, truth }) => given === truth).length} of ${known.length}`,
    asked: !!question, given: question?.given, truth: question?.truth, right: question?.given === question?.truth,
  };
}

function rowFacts({ i, row }) {
  const keys = keysOn(row, i), offsets = []; // of each pair that the row serves
  map.each((query, key) => serves(row, query, key) && offsets.push(key - query));
  const offsetsServed = new Set(offsets).size;
  return {
    query: view.queries[i], row: view.rows[row], label: view.labels[row],
    served: counted(offsets.length, "pair"), used: offsets.length > 0, offsetsServed,
    corner: view.kind === "diagonals" && view.rowCount > 1 && offsetsServed > 1,
    rowCard: true, rowWeight: rowWeight(row, i).toFixed(3),
    keysOnRow: keys.length, reached: keys.length > 0, several: keys.length > 1,
    rowPosition: view.position && keys.length ? decimal(at(view.position, i, keys[0])) : "",
  };
}

function pairFacts({ i, j }) {
  const { left, right } = view, position = data.start + i;
  const offsetOf = (key) => (key > position ? "+" : "") + minus(key - position);
  const offset = offsetOf(j), best = heaviestKey(i);
  const where = {
    pair: true, key: view.keys[j], j, i: position < 0 ? `(${minus(position)})` : position, offset,
    rowFormula: `${view.clipped ? `clip(${offset}, ${minus(-left)}, ${right})` : offset} + ${left}`,
    isHeaviest: weight(i, j) === weight(i, best),
    bestKey: view.keys[best], bestOffset: offsetOf(best), bestWeight: weight(i, best).toFixed(3),
    masked: masked(i, j), blind: !openKeys(i).length, rowCard: !!view.a_v && !masked(i, j),
  };
  if (masked(i, j)) return where;
  const asShown = (name) => Number(decimal(at(view[name], i, j)).replaceAll("−", "-"));
  return {
    ...where, ...softmaxFacts(i, j),
    ...Object.fromEntries(view.terms.map((name) => [name, decimal(at(view[name], i, j))])),
    score: decimal(score(i, j)), addsUp: decimal(sum(view.on.map(asShown))) === decimal(score(i, j)),
    weight: weight(i, j).toFixed(3), fullWeight: at(view.fullWeights, i, j).toFixed(3),
  };
}

// weight = share / total. If exp(score) would be hard to read, the top score is taken away first.
function softmaxFacts(i, j) {
  const keys = openKeys(i), best = heaviestKey(i);
  const top = score(i, best), shifted = !(Math.abs(top) < 9);
  const total = (shifted ? 1 : Math.exp(top)) / weight(i, best);
  return {
    exponent: decimal(score(i, j)) + (shifted ? " − top" : ""), shift: shifted && decimal(top),
    share: fourDigits(total * weight(i, j)), total: fourDigits(total), openKeys: counted(keys.length, "key"),
  };
}

function spellOut(known) {
  const holds = (name) => (name.startsWith("!") ? !known[name.slice(1)] : known[name]);
  for (const part of all("[data-if]")) part.hidden = !part.dataset.if.split(" ").every(holds);
  for (const part of all("[data-show]")) part.textContent = known[part.dataset.show] ?? "";
  for (const part of all("[data-say]")) part.replaceChildren(...typeset(known[part.dataset.say] ?? ""));
  for (const part of all("[data-term]")) part.classList.toggle("off", !view.on.includes(part.dataset.term));
}
