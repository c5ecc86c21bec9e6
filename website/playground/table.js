// The table of runs, the latest first.
import { $, html } from "../../relpos/plot/explorer/scripts/drawing.js";
import { percent } from "./pictures.js";
import { usesK } from "./settings.js";

export function drawRuns(runs, shown) {
  const hadFocus = $("#runs").contains(document.activeElement);
  $("#no-runs").hidden = runs.length > 0;
  $("#runs").replaceChildren(...runs.map((run, n) => row(run, n, run === shown)).reverse());
  if (hadFocus) $("#runs [aria-current=true] button")?.focus();
}

function row({ settings, last }, n, isShown) {
  const { scheme, k, layers, seed } = settings;
  const steps = last.step < last.steps ? `${last.step} of ${last.steps}` : last.steps;
  const cells = [last.name, scheme, percent(last.accuracy), percent(last.longAccuracy), usesK(scheme) ? k : "", layers, seed, steps];
  const button = html("button", { type: "button", value: n, "aria-label": `Show run ${n + 1}` }, n + 1);
  return html("tr", { "aria-current": isShown }, html("td", {}, button), ...cells.map((cell) => html("td", {}, cell)));
}
