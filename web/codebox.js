// A box for a model or a rule: a textarea with line numbers, indenting, and a mark at a fault.
import { html } from "./dom.js";

const INDENT = "  ";

/**
 * Types over the selection. This is the only way that the browser's undo knows of.
 * @param {string} text
 */
const type = (text) => document.execCommand(text ? "insertText" : "delete", false, text);

/** @type {(text: string, at: number) => number} */
const startOfLine = (text, at) => text.slice(0, at).lastIndexOf("\n") + 1;

/**
 * Moves the selected lines in or out by a step.
 * @param {HTMLTextAreaElement} area
 * @param {boolean} outwards
 */
function indent(area, outwards) {
  const { value, selectionStart: start, selectionEnd: end } = area;
  if (start === end && !outwards) return void type(INDENT);
  const first = startOfLine(value, start);
  const last = `${value}\n`.indexOf("\n", Math.max(start, end - 1));
  const before = value.slice(first, last);
  const after = outwards ? before.replace(/^ {1,2}/gm, "") : before.replace(/^(?=.)/gm, INDENT);
  if (after === before) return;
  area.setSelectionRange(first, last);
  type(after);
  const caret = Math.max(first, start + after.length - before.length);
  if (start === end) area.setSelectionRange(caret, caret);
  else area.setSelectionRange(first, first + after.length);
}

/**
 * A new line starts under the one before, or a step further in if that opens a block.
 * @param {HTMLTextAreaElement} area
 */
function breakLine({ value, selectionStart: start }) {
  const line = value.slice(startOfLine(value, start), start);
  const lead = " ".repeat(line.match(/^ *(- )?/)?.[0].length ?? 0);
  type(`\n${lead}${/[:|{[]$/.test(line) ? INDENT : ""}`);
}

/**
 * Tab indents, so Esc is the way out: it goes to the button that submits the form.
 * @param {HTMLTextAreaElement} area
 */
const leave = (area) =>
  /** @type {HTMLElement | undefined} */ (area.form?.querySelector(".primary"))?.focus();

/** @param {string} label */
export function codeBox(label) {
  const area = html("textarea", {
    "aria-label": label,
    "aria-description": "Tab indents. Press Escape to leave the box.",
    wrap: "off",
    spellcheck: false,
    autocapitalize: "off",
    autocomplete: "off",
  });
  const numbers = html("div", { class: "numbers" });
  const fault = html("div", { class: "fault", hidden: "" });
  const behind = html("div", { class: "behind", "aria-hidden": true }, fault, numbers);
  const node = html("div", { class: "code" }, behind, area);

  const followScroll = () => {
    behind.style.translate = `0 ${-area.scrollTop}px`;
    fault.style.textIndent = `${-area.scrollLeft}px`;
  };
  let count = 0;
  const unmark = () => {
    fault.hidden = true;
    area.ariaInvalid = null;
  };
  const refresh = () => {
    unmark();
    const lines = area.value.split("\n").length;
    if (lines === count) return;
    count = lines;
    numbers.textContent = Array.from({ length: count }, (_, i) => i + 1).join("\n");
    node.style.setProperty("--digits", String(Math.max(String(count).length, 2)));
  };
  area.onscroll = followScroll;
  area.oninput = refresh;
  area.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    event.stopPropagation(); // letters are not the page's shortcuts here
    if (event.key === "Escape") leave(area);
    else if (event.key === "Tab") indent(area, event.shiftKey);
    else if (event.key === "Enter") breakLine(area);
    else return;
    event.preventDefault();
  };

  /** @param {string} text */
  function write(text) {
    area.value = text;
    area.setSelectionRange(0, 0);
    area.scrollTo(0, 0);
    refresh();
  }

  /**
   * Marks a place, and takes the caret there.
   * @param {{line?: number, column?: number}} place from 1, and in characters, as a reply has it
   */
  function mark({ line = 1, column = 1 }) {
    const lines = area.value.split("\n");
    const row = Math.min(line, lines.length) - 1;
    const before = [...lines[row]].slice(0, Math.max(column - 1, 0)).join("");
    const word = lines[row].slice(before.length).match(/^(\w+|.)/u)?.[0] ?? " ";
    const spot = html("mark", {}, word);
    fault.replaceChildren(before, spot);
    fault.style.setProperty("--row", String(row));
    fault.hidden = false;
    area.ariaInvalid = "true";
    const caret = lines.slice(0, row).reduce((sum, each) => sum + each.length + 1, before.length);
    area.focus();
    area.setSelectionRange(caret, caret);
    fault.style.textIndent = "0";
    const isInView = spot.offsetLeft < 0.9 * node.clientWidth;
    const left = isInView ? 0 : spot.offsetLeft - node.clientWidth / 2;
    area.scrollTo(left, fault.offsetTop - area.clientHeight / 3);
    followScroll();
  }

  refresh();
  return { node, area, write, mark, unmark };
}
