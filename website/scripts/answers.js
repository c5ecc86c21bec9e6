// The reader's answers, kept in the browser under their exercises' names, whatever the edition.
// An answer is { code, mark }. It has a mark only if that very code was checked.

const PREFIX = "relpos.answer.";
const unsaved = new Map(); // for a browser whose storage is full or switched off

/** The answer to an exercise, or null. */
export function answerTo(name) {
  if (unsaved.has(name)) return unsaved.get(name);
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name));
  } catch {
    return null;
  }
}

/** Keep an answer, or with null forget it. Returns whether that will outlast the page. */
export function keep(name, answer) {
  try {
    if (answer) localStorage.setItem(PREFIX + name, JSON.stringify(answer));
    else localStorage.removeItem(PREFIX + name);
    unsaved.delete(name);
    return true;
  } catch {
    unsaved.set(name, answer);
    return false;
  }
}

/** The names of all stored answers, also those to exercises that the course no longer has. */
export function storedNames() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    return keys.map((key) => key.slice(PREFIX.length));
  } catch {
    return [];
  }
}

/** Call `update` whenever another tab, or a page visited since, may have changed an answer. */
export function onChangeElsewhere(update) {
  addEventListener("storage", update);
  addEventListener("pageshow", (event) => event.persisted && update());
}

/** A step of a lesson, with the reader's code if it is an exercise that they have begun. */
export function asAnswered(step) {
  return { name: step.name, code: answerTo(step.name)?.code ?? step.code };
}
