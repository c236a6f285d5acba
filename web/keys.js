// Shortcuts. Each presses the button whose aria-keyshortcuts names it, so index.html is their one
// list, and the help is made from it.
import { find, html, show } from "./dom.js";
import { select } from "./state.js";

/** @type {HTMLElement[]} */
const buttons = [...document.querySelectorAll("button")].filter(
  (button) => button.ariaKeyShortcuts,
);

const BOXES = "input:not([type=range]), select, textarea";

/** A click leaves the focus on its button by the way. Only after Tab does Space mean that button. */
let isUsingPointer = false;

/** @param {KeyboardEvent} event */
function press(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.key === "Tab") isUsingPointer = false;
  const isForOthers = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
  if (isForOthers || document.querySelector("dialog[open]")) return;
  if (target.matches(BOXES)) {
    if (event.key !== "Escape") return;
    event.preventDefault(); // a search box would empty itself
    return target.blur();
  }
  if (event.key === "Escape") return select(null);
  if (event.key === " " && target.matches("button, summary")) {
    if (!isUsingPointer) return;
    target.blur();
  }
  const key = { " ": "Space", "=": "+" }[event.key] ?? event.key;
  const button = buttons.find((each) => each.ariaKeyShortcuts === key && each.checkVisibility());
  if (!button) return;
  event.preventDefault();
  button.click();
}

export function startKeys() {
  const rows = [
    ...buttons.map((button) => [button.ariaKeyShortcuts ?? "", button.title]),
    ["Esc", "Leave a box, or select nothing"],
    ["Arrows", "In the picture, pan; on the timeline, move"],
    ["Enter", "In the picture, select the entity nearest the middle"],
  ];
  show(
    find("key-list"),
    ...rows.flatMap(([key, what]) => [html("dt", {}, html("kbd", {}, key)), html("dd", {}, what)]),
  );
  for (const button of buttons) button.title += ` (${button.ariaKeyShortcuts})`;
  const dialog = find("keys", HTMLDialogElement);
  find("help").onclick = () => dialog.showModal();
  addEventListener("keydown", press);
  addEventListener("pointerdown", () => (isUsingPointer = true), { capture: true });
}
