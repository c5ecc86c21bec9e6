// The editor for the reader's own puzzle. Its code stays in this browser.
import { $ } from "../../relpos/plot/explorer/scripts/drawing.js";
import { createEditor, KEYS } from "../scripts/editor.js";
import starter from "./starter.txt";
import { recall, remember } from "./storage.js";

const KEY = "relpos playground puzzle";

export function puzzleEditor(onRun) {
  const onChange = (code) => remember(KEY, code);
  const editor = createEditor($("#editor"), { label: "Your puzzle", code: recall(KEY) ?? starter, onChange, onRun });
  $("#keys").textContent = KEYS;
  $("#reset").onclick = () => (editor.code = starter);
  return editor;
}
