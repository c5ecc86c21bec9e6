// Typeset the formulas, which Sphinx writes as \(...\) or \[...\].
addEventListener("DOMContentLoaded", () => {
  for (const formula of document.querySelectorAll("span.math, div.math")) {
    const source = formula.textContent.trim().slice(2, -2);
    katex.render(source, formula, { displayMode: formula.matches("div"), throwOnError: false });
  }
});
