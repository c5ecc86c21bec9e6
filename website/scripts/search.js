// The search page. It ranks the SECTIONS that search_index.py wrote, with Sphinx's English stemmer.
import MiniSearch from "minisearch";
import { element } from "./elements.js";

const SYNONYMS = { backprop: "backward", backpropagation: "backward", grad: "gradient" };
const FORMULA = /\\\((.*?)\\\)/s;
const MOST_RESULTS = 30;
const stemmer = new Stemmer();

/** In the project's notation, a^K and a_k are one word, and d_a_k is its gradient. */
function tokenize(text) {
  const plain = text
    .toLowerCase()
    .replace(/\bd_(?![kv]\b)|\\partial/g, " gradient ")
    .replace(/\ba[\^_]\{?([kv])(?![a-z])/g, " a$1 ");
  return plain.split(/[^\p{Letter}\p{Number}]+/u);
}

function processTerm(word) {
  if (!word || stopwords.has(word)) return null;
  return stemmer.stemWord(Object.hasOwn(SYNONYMS, word) ? SYNONYMS[word] : word);
}

function search(query) {
  const index = new MiniSearch({ fields: ["page", "heading", "paragraphs", "code"], tokenize, processTerm });
  index.addAll(SECTIONS.map((section, id) => ({ ...section, id })));
  const options = { boost: { heading: 3, code: 0.5 }, prefix: (term) => term.length > 3 };
  const withEveryWord = index.search(query, { ...options, combineWith: "AND" });
  return withEveryWord.length ? withEveryWord : index.search(query, options);
}

function resultItem({ id, terms }) {
  const { address, page, heading, paragraphs } = SECTIONS[id];
  const matches = (text) => terms.filter((term) => tokenize(text).map(processTerm).includes(term)).length;
  const [best = ""] = [...paragraphs].sort((a, b) => matches(b) - matches(a));
  const title = page === heading ? page : `${page} › ${heading}`;
  return element("li", {}, element("a", { href: address }, ...typeset(title)), element("p", {}, ...typeset(best)));
}

function typeset(text) {
  return text.split(FORMULA).map((piece, at) => {
    if (at % 2 === 0) return piece;
    const formula = element("span");
    katex.render(piece, formula, { throwOnError: false });
    return formula;
  });
}

const query = new URLSearchParams(location.search).get("q") ?? "";
const results = search(query).slice(0, MOST_RESULTS);
const summary = results.length ? `The best matches for “${query}”:` : `Nothing was found for “${query}”.`;
document.querySelector("input[name=q]").value = query;
document.getElementById("search-results").append(
  element("p", {}, query ? summary : "Type some words into the search box, in the menu."),
  element("ol", {}, ...results.map(resultItem)),
);
