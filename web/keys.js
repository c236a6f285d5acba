// Shortcuts. Each presses the button whose aria-keyshortcuts names it, so index.html is their one
// list, and the help is made from it.
import { find, html, show } from "./dom.js";
import { select } from "./state.js";

/** @type {HTMLElement[]} */
const buttons = [...document.querySelectorAll("button")].filter(
  (button) => button.ariaKeyShortcuts,
);

/** @param {KeyboardEvent} event */
function press(event) {
  const target = /** @type {Element} */ (event.target);
  const isTyping = target.matches("input:not([type=range]), select");
  if (
    isTyping ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    document.querySelector("dialog[open]")
  )
    return;
  if (event.key === "Escape") return select(null);
  if (event.key === " " && target.matches("button")) return;
  const key = { " ": "Space", "=": "+" }[event.key] ?? event.key;
  const button = buttons.find((each) => each.ariaKeyShortcuts === key && each.checkVisibility());
  if (!button) return;
  event.preventDefault();
  button.click();
}

export function startKeys() {
  const rows = [
    ...buttons.map((button) => [button.ariaKeyShortcuts ?? "", button.title]),
    ["Esc", "Select nothing"],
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
  find("keys-close").onclick = () => dialog.close();
  addEventListener("keydown", press);
}
