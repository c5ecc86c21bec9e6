/** A new element. Strings among its children stay text, whatever markup they hold. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(words, onclick) {
  return element("button", { type: "button", onclick }, words);
}
