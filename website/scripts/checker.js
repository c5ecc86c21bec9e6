// Check a lesson's answers in Python, one at a time.
import { answerTo, asAnswered } from "./answers.js";
import source from "./checking.py";
import { Python, Stopped } from "./python.js";

export const SECONDS = 20;
export const python = new Python(source);
let queue = Promise.resolve();

/** Load Python ahead of need. If that fails, Check tries again and says why. */
export function warmUp() {
  python.start().catch(() => {});
}

/** Run `job` once those before it have ended. */
export function inTurn(job) {
  queue = queue.then(job, job);
}

/**
 * Check the last of `steps`, and return { mark, text, printed }.
 * `onAnswer` is told the name of each answer as it starts to run.
 * If it is stopped, `endless` names the answer that was running.
 */
export async function check(steps, onAnswer) {
  // An answer that had to be stopped is left out until it is changed, so it costs only itself.
  const above = steps.slice(0, -1).filter((step) => answerTo(step.name)?.mark !== "stopped");
  const keywords = { above: above.map(asAnswered), answer: asAnswered(steps.at(-1)) };
  let running = "";
  let printed = "";
  const onMessage = (name) => {
    running = name;
    if (name) onAnswer(name);
  };
  const onPrint = (text) => (printed += text);
  try {
    const verdict = await python.call("mark", keywords, { seconds: SECONDS, onMessage, onPrint });
    return { ...verdict, printed };
  } catch (error) {
    if (!(error instanceof Stopped) || !running) return { text: error.message, printed };
    warmUp();
    const text = `${error.message} Your answer to ${running} was still running. Does each of its loops end?`;
    return { text, printed, endless: running };
  }
}
