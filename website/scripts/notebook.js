// Download the answers as a notebook, in which each follows the same code as it does in the page.
import course from "../../build/course.json";
import { answerTo, asAnswered, storedNames } from "./answers.js";
import { button, element } from "./elements.js";

export function downloadButton() {
  return button("Download my answers", () => {
    const file = new Blob([JSON.stringify(notebook(), null, 1)], { type: "application/x-ipynb+json" });
    element("a", { href: URL.createObjectURL(file), download: "relpos-answers.ipynb" }).click();
  });
}

function notebook() {
  const begun = course.filter((lesson) => lesson.steps.some((step) => answerTo(step.name)));
  const cells = [markdown("# My answers to the relpos course"), ...begun.flatMap(lessonCells), ...retiredCells()];
  const kernelspec = { name: "python3", display_name: "Python 3", language: "python" };
  return { nbformat: 4, nbformat_minor: 4, metadata: { kernelspec }, cells };
}

function lessonCells({ title, steps }) {
  const last = steps.findLastIndex((step) => step.name);
  const sources = steps.slice(0, last + 1).map(asAnswered).map(cellSource);
  const afresh = "%reset -f\nfrom relpos.course import check"; // no lesson sees another's variables
  return [markdown(`## ${title}`), ...[afresh, ...sources].map(code)];
}

function cellSource({ name, code }) {
  return name ? `${code}\n\n\ncheck(${name})` : code;
}

function retiredCells() {
  const current = course.flatMap((lesson) => lesson.steps.map((step) => step.name));
  const retired = storedNames().filter((name) => !current.includes(name));
  return retired.flatMap((name) => [
    markdown(`## \`${name}\`, which is no longer in the course`),
    { cell_type: "raw", metadata: {}, source: answerTo(name)?.code ?? "" },
  ]);
}

function markdown(source) {
  return { cell_type: "markdown", metadata: {}, source };
}

function code(source) {
  return { cell_type: "code", metadata: {}, source, outputs: [], execution_count: null };
}
