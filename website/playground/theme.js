// Light or dark: as the reader chose with the site's switch, or else as the system is.
import { recall } from "./storage.js";

export function followTheme() {
  const darkSystem = matchMedia("(prefers-color-scheme: dark)");
  darkSystem.onchange = () => {
    const chosen = recall("theme");
    const isDark = chosen === "dark" || (chosen !== "light" && darkSystem.matches);
    document.documentElement.classList.toggle("dark", isDark);
  };
  darkSystem.onchange();
}
