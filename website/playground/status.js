// Python does one job at a time. This queues the jobs, and says how they went.
import { $, typeset } from "../../relpos/plot/explorer/scripts/drawing.js";
import { Stopped } from "../scripts/python.js";

let queue = Promise.resolve();
let jobs = 0;
let said = "";

export function say(words) {
  $("#error").textContent = "";
  if (words !== said) $("#status").replaceChildren(...typeset(words)); // or a screen reader would repeat it
  said = words;
}

function showError(error) {
  say("");
  $("#error").textContent = error.message;
}

/** Run a job after those before it. Stop can be pressed for as long as there are any. */
export function whenFree(job, onError = showError) {
  jobs++;
  $("#stop").disabled = false;
  queue = queue
    .then(job)
    .catch((error) => (error instanceof Stopped ? say(error.message) : onError(error)))
    .finally(jobEnded);
}

function jobEnded() {
  jobs--;
  if (jobs > 0) return;
  if (document.activeElement === $("#stop")) $("#train").focus();
  $("#stop").disabled = true;
}
