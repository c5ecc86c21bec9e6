// The search page. It ranks the SECTIONS that search_index.py wrote, with Sphinx's English stemmer.
import MiniSearch from "minisearch";
import { element } from "./elements.js";

const SYNONYMS = new Map([["backprop", "backward"], ["backpropagation", "backward"], ["grad", "gradient"]]);
const FORMULA = /\\\((.*?)\\\)/s;
const MOST_RESULTS = 30;
const stemmer = new Stemmer();

/** A text's stemmed words. In the project's notation, a^K is a_k, and d_a_k or a bar is a gradient. */
function words(text) {
  const plain = text
    .toLowerCase()
    .replace(/\bd_(?![kv]\b)|\\partial|\\bar/g, " gradient ")
    .replace(/\ba[\^_]\{?([kv])(?![a-z])/g, " a$1 ");
  return plain
    .split(/[^\p{Letter}\p{Number}]+/u)
    .filter((word) => word && !stopwords.has(word))
    .map((word) => stemmer.stemWord(SYNONYMS.get(word) ?? word));
}

/** The words, and each two neighbours, so that a phrase outranks its scattered words. */
function tokenize(text) {
  const singles = words(text);
  return [...singles, ...singles.slice(1).map((word, at) => `+${singles[at]}+${word}`)];
}

function search(query) {
  const index = new MiniSearch({ fields: ["page", "heading", "paragraphs", "code"], tokenize });
  index.addAll(SECTIONS.map((section, id) => ({ ...section, id })));
  return index.search(query, { boost: { heading: 3, code: 0.5 }, prefix: (term) => term.length > 3 });
}

function resultItem({ id, terms }) {
  const { address, page, heading, paragraphs } = SECTIONS[id];
  const matches = (text) => new Set(tokenize(text).filter((term) => terms.includes(term))).size;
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
