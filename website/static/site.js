addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("span.math, div.math").forEach(typeset);
  document.querySelectorAll("article img:not(a img)").forEach(makeEnlargeable);
});

/** Sphinx writes a formula as \(...\) or \[...\]. */
function typeset(formula) {
  const source = formula.textContent.trim().slice(2, -2);
  katex.render(source, formula, { displayMode: formula.matches("div"), throwOnError: false });
}

/** A click shows the picture large, and another click, or Esc, closes it. */
function makeEnlargeable(picture) {
  const button = Object.assign(document.createElement("button"), { className: "enlarge", title: "Enlarge" });
  picture.replaceWith(button);
  button.append(picture);
  button.onclick = () => {
    const dialog = document.body.appendChild(document.createElement("dialog"));
    dialog.append(Object.assign(document.createElement("button"), { textContent: "Close" }), picture.cloneNode());
    dialog.className = "enlarged";
    dialog.onclick = () => dialog.close();
    dialog.onclose = () => dialog.remove();
    dialog.showModal();
  };
}
