// A small editor for Python, made of CodeMirror.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import "./editor.css";

/** To be shown near an editor, since Tab does not leave it. */
export const KEYS = "Tab indents. To leave the editor, press Esc and then Tab.";

// Someone who is only tabbing through the page is not caught: Tab indents after a key or a click.
const TAB_PASSES_THROUGH = {
  focus: (_, view) => view.setTabFocusMode(Infinity),
  click: (_, view) => view.setTabFocusMode(false),
  input: (_, view) => view.setTabFocusMode(false),
};

/**
 * Put an editor in `parent`. Its `code` can be read and set, and setting it can be undone.
 * `onRun` is called on Shift+Enter or Ctrl+Enter.
 */
export function createEditor(parent, { label, code, onChange, onRun }) {
  const run = () => {
    onRun?.();
    return true;
  };
  const runKeys = ["Shift-Enter", "Mod-Enter"].map((key) => ({ key, run }));
  const view = new EditorView({
    parent,
    doc: code,
    extensions: [
      pythonLanguage,
      syntaxHighlighting(classHighlighter),
      lineNumbers(),
      history(),
      bracketMatching(),
      indentUnit.of("    "),
      indentOnInput(),
      keymap.of([...runKeys, indentWithTab, ...defaultKeymap, ...historyKeymap]),
      EditorView.domEventObservers(TAB_PASSES_THROUGH),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": label, "aria-description": KEYS }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onChange?.(update.state.doc.toString());
      }),
    ],
  });
  view.dom.onkeydown = (event) => event.stopPropagation(); // or / would jump to the site's search
  return {
    get code() {
      return view.state.doc.toString();
    },
    set code(text) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
    },
    focus: () => view.focus(),
  };
}
