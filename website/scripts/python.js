// Call Python from a page. It runs in a worker, so the page stays responsive and can stop it.

const BUNDLE = new URL(document.currentScript.src); // its query names the site's edition
const WORKER = new URL(`../python/worker.js${BUNDLE.search}`, BUNDLE);

/** A call that Stop or its time limit ended. */
export class Stopped extends Error {}

/** Why Python cannot run here, and what to do about it; or "" if it can. */
export function obstacle() {
  if (location.protocol === "file:") {
    return (
      "Python cannot start in a page that was opened as a file. In the site's folder, run\n" +
      "python3 -m http.server --bind 127.0.0.1\n" +
      "and open the address that it prints."
    );
  }
  if (typeof WebAssembly === "undefined") {
    return (
      "Python needs WebAssembly, which is missing or switched off in this browser. " +
      "Switch it on, or use another browser."
    );
  }
  return "";
}

export class Python {
  #source;
  #worker = null;
  #ready = null;
  #waiting = null; // how to answer the request that the worker has

  /** While Python loads, this bar shows how far it is. Put it anywhere. */
  progress = Object.assign(document.createElement("progress"), { hidden: true });

  /** `source` is a Python module. Nothing is loaded until `start` or `call`. */
  constructor(source) {
    this.#source = source;
    this.progress.setAttribute("aria-label", "Loading Python");
  }

  /** Load Python and run the module, unless that has been done. */
  start() {
    if (obstacle()) return Promise.reject(new Error(obstacle()));
    if (this.#worker) return this.#ready;
    this.#worker = new Worker(WORKER, { type: "module" });
    this.#worker.onmessage = ({ data }) => this.#receive(data);
    this.#worker.onerror = () => this.#receive({ broken: "Check your connection, and try again." });
    this.progress.value = 0;
    this.progress.hidden = false;
    this.#ready = this.#ask({ source: this.#source }).then(() => {
      this.progress.hidden = true;
    });
    return this.#ready;
  }

  /**
   * Call the module's function `name` with keyword arguments, and return its result.
   * `seconds` counts from when Python is ready. One call runs at a time.
   */
  async call(name, keywords = {}, { seconds, onMessage, onPrint } = {}) {
    await this.start();
    if (this.#waiting) throw new Error("Python is still busy. Wait, or press Stop.");
    const timeUp = () => this.stop(`Stopped after ${seconds} seconds.`);
    const timer = seconds && setTimeout(timeUp, 1000 * seconds);
    try {
      return await this.#ask({ name, json: JSON.stringify(keywords) }, onMessage, onPrint);
    } finally {
      clearTimeout(timer);
    }
  }

  /** End the call, or the loading. Python's variables are lost, and it starts afresh when needed. */
  stop(words = "Stopped.") {
    if (this.#waiting) this.#end(new Stopped(words));
  }

  #ask(request, onMessage, onPrint) {
    this.#worker.postMessage(request);
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject, onMessage, onPrint };
    });
  }

  #receive(data) {
    if ("share" in data) this.#showShare(data.share);
    if ("text" in data) this.#waiting?.onPrint?.(data.text);
    if ("message" in data) this.#waiting?.onMessage?.(JSON.parse(data.message));
    if ("reply" in data) this.#settle(JSON.parse(data.reply));
    if ("broken" in data) this.#end(new Error(`Python could not run. ${data.broken}`));
  }

  #showShare(share) {
    if (share < 1) this.progress.value = share;
    else this.progress.removeAttribute("value"); // all has arrived, and Python is starting
  }

  #settle({ result, error, traceback }) {
    const { resolve, reject } = this.#waiting;
    this.#waiting = null;
    if (error) reject(Object.assign(new Error(error), { traceback }));
    else resolve(result);
  }

  #end(error) {
    this.#worker.onmessage = this.#worker.onerror = null;
    this.#worker.terminate();
    this.#waiting?.reject(error);
    this.#worker = this.#waiting = null;
    this.progress.hidden = true;
  }
}
