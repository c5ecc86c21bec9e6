// Python's own thread. python.js starts it with a module's source, then asks it to call functions.

const MOST_PRINTED = 20_000; // characters in a call, so that a loop cannot flood the page
const TYPES = { wasm: "application/wasm" }; // browsers insist on it, and old servers lack it
let page; // page.py
let printed = 0;

onmessage = async ({ data }) => {
  try {
    printed = 0;
    if ("source" in data) {
      await start(data.source);
      postMessage({ reply: "{}" });
    } else {
      postMessage({ reply: page.call(data.name, data.json) });
    }
  } catch (error) {
    postMessage({ broken: error.message });
  }
};

async function start(source) {
  const [files, { loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    downloadAll(),
    import(`./pyodide.js${location.search}`),
    import(`./pyodide.asm.js${location.search}`),
  ]);
  if (!WebAssembly.validate(await files["pyodide.asm.wasm"].arrayBuffer())) {
    throw new Error("This browser's WebAssembly is too old for it. Try a newer browser.");
  }
  // Pyodide fetches its own files, and tells of no progress. So it gets those just downloaded.
  self.fetch = async (address) => new Response(files[String(address).split("/").pop()]);
  const pyodide = await loadPyodide({ indexURL: new URL(".", location).href, createPyodideModule });
  pyodide.setStdin({ error: true });
  pyodide.setStdout(printer());
  pyodide.setStderr(printer());
  const packages = await files["packages.zip"].arrayBuffer();
  const [extractDir] = pyodide.pyimport("site").getsitepackages();
  pyodide.unpackArchive(packages, "zip", { extractDir });
  pyodide.registerJsModule("worker", { post: (message) => postMessage({ message }) });
  page = pyodide.pyimport("page");
  page.load(source);
}

/** Every file in sizes.json, by name, with reports of the share that has arrived. */
async function downloadAll() {
  const sizes = await (await download("sizes.json")).json();
  const total = Object.values(sizes).reduce((sum, size) => sum + size);
  const files = {};
  let arrived = 0;
  const count = (chunk, stream) => {
    arrived += chunk.length;
    postMessage({ share: arrived / total });
    stream.enqueue(chunk);
  };
  const fetchOne = async (name) => {
    const body = (await download(name)).body.pipeThrough(new TransformStream({ transform: count }));
    const headers = { "Content-Type": TYPES[name.split(".").pop()] ?? "" };
    files[name] = await new Response(body, { headers }).blob();
  };
  await Promise.all(Object.keys(sizes).map(fetchOne));
  return files;
}

/** A cached copy is used only if the server says that it is still this edition's. */
async function download(name) {
  const response = await fetch(name, { cache: "no-cache" }).catch(() => null);
  if (!response?.ok) throw new Error(`${name} did not arrive. Check your connection, and try again.`);
  return response;
}

function printer() {
  const decoder = new TextDecoder();
  const write = (bytes) => {
    if (printed <= MOST_PRINTED) {
      const text = decoder.decode(bytes, { stream: true });
      postMessage({ text: text.slice(0, MOST_PRINTED - printed) });
      printed += text.length;
      if (printed > MOST_PRINTED) postMessage({ text: "\n[The rest is not shown.]\n" });
    }
    return bytes.length;
  };
  return { write, isatty: true };
}
