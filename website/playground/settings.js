// The settings, which are kept in the address. Each is one of a menu's choices, so code never is.
import { $ } from "../../relpos/plot/explorer/scripts/drawing.js";

const menus = [...$("#settings").querySelectorAll("select")];
const defaults = readSettings();

export function readSettings() {
  return Object.fromEntries(menus.map((menu) => [menu.name, menu.value]));
}

export const usesK = (scheme) => $(`option[value="${scheme}"]`).hasAttribute("data-k");

/** Set each menu as given, or to its default. Return the names of those that had no such choice. */
export function applySettings(given) {
  const refused = [];
  for (const menu of menus) {
    menu.value = given[menu.name] ?? defaults[menu.name];
    if (menu.selectedIndex < 0) {
      menu.value = defaults[menu.name];
      refused.push(menu.name);
    }
  }
  return refused;
}

export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const writeAddress = () => history.replaceState(null, "", `#${new URLSearchParams(readSettings())}`);
