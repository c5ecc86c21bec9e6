// ---- Fitting in with the window, or with the notebook around the page

const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

// Paint these CSS colours over each other, and look at the result.
function isDark(...colours) {
  for (const colour of ["white", ...colours]) {
    pixel.fillStyle = colour;
    pixel.fillRect(0, 0, 1, 1);
  }
  return sum(pixel.getImageData(0, 0, 1, 1).data.slice(0, 3)) < 384;
}

// Where a notebook paints no background, its light text shows that it is dark.
function notebookIsDark() {
  const backgrounds = [];
  for (let part = frameElement; part; part = part.parentElement) {
    backgrounds.unshift(getComputedStyle(part).backgroundColor);
  }
  return isDark(isDark(getComputedStyle(frameElement).color) ? "white" : "black", ...backgrounds);
}

function takeColours() {
  const dark = window.frameElement ? notebookIsDark() : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.classList.toggle("dark", dark);
}

// onNewWidth is also called when a hidden page comes into sight.
function fitWindow(onNewWidth) {
  takeColours();
  setInterval(takeColours, 250); // a notebook sends no event when its theme changes
  const { body } = document;
  let width = 0; // in a closed <details>, the body has its width before what it holds is laid out
  new ResizeObserver(() => requestAnimationFrame(() => {
    if (body.offsetWidth !== width) {
      width = body.offsetWidth;
      body.style.minHeight = "";
      onNewWidth();
    }
    // If the page shrank with its cards, the pictures could move under the pointer.
    body.style.minHeight = `${body.offsetHeight}px`;
    if (window.frameElement && body.offsetHeight) frameElement.height = body.offsetHeight + 1;
  })).observe(document.body);
}
