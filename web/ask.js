// How every dialog behaves, and the dialogs and buttons that are made when they are needed.
// Nothing redraws a dialog, so what is typed in it is safe from a running world.
import { tell, tellError } from "./actions.js";
import { html, show } from "./dom.js";
import { explain } from "./format.js";

/**
 * Like bindButton, for a button that is made as it is shown. A second click in a row is ignored,
 * since by then another item of a list may be under the pointer.
 * @param {string} text
 * @param {() => unknown} act
 * @param {() => string} obstacle
 * @param {import("./dom.js").Props} props
 */
export function actionButton(text, act, obstacle, props = {}) {
  /** @param {MouseEvent} event */
  const onclick = async ({ target, detail }) => {
    if (detail > 1) return;
    // A dialog covers the page's own messages.
    const line = /** @type {Element} */ (target).closest("dialog")?.querySelector(".problem");
    try {
      if (!obstacle()) await act();
      else if (line) show(line, obstacle());
      else tell(obstacle());
    } catch (error) {
      if (line) show(line, explain(error));
      else tellError(error);
    }
  };
  const why = obstacle() && { "aria-disabled": true, title: obstacle() };
  return html("button", { type: "button", ...props, ...why, onclick }, text);
}

/**
 * Opens a dialog that has a form. Ctrl+Enter submits it, and one Esc does not lose what was typed.
 * @param {HTMLDialogElement} dialog
 * @param {Element} line for its messages
 */
export function openForm(dialog, line) {
  let hasTyping = false;
  dialog.oninput = () => (hasTyping = true);
  dialog.oncancel = (event) => {
    if (!hasTyping || event.target !== dialog) return; // a file chooser is cancelled too
    event.preventDefault();
    hasTyping = false;
    show(line, "This has not been sent. Press Esc again to discard it.");
  };
  dialog.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    dialog.querySelector("form")?.requestSubmit();
  };
  show(line);
  dialog.showModal();
}

/**
 * Closes a dialog once `submit` has done. If that fails it stays, with the reason and all that was
 * typed.
 * @param {HTMLDialogElement} dialog
 * @param {Element} line for the reason
 * @param {() => Promise<unknown>} [submit]
 */
export function bindSubmit(dialog, line, submit) {
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    if (dialog.ariaBusy) return;
    dialog.ariaBusy = "true";
    show(line);
    try {
      await submit?.();
      dialog.close();
    } catch (error) {
      if (dialog.open) show(line, explain(error));
      else tellError(error);
    }
    dialog.ariaBusy = null;
  };
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {import("./dom.js").Child[]} body
 * @property {string} [verb] on the button that submits; without it, the dialog only closes
 * @property {() => Promise<unknown>} [submit]
 * @property {Node} [aside] at the left of the buttons
 * @property {"" | "wide" | "grave"} [kind]
 */

/** @param {Question} question */
export function ask({ title, body, verb, submit, aside, kind = "" }) {
  const line = html("p", { class: "problem", role: "alert" });
  const button = html("button", { class: "primary", hidden: verb ? undefined : "" }, verb);
  const cancel = html(
    "button",
    { type: "button", autofocus: kind === "grave" || undefined, onclick: () => dialog.close() },
    verb ? "Cancel" : "Close",
  );
  const footer = html("footer", {}, aside, cancel, button);
  const form = html("form", {}, html("h2", {}, title), ...body, line, footer);
  const dialog = html("dialog", { class: `asking ${kind}`, "aria-label": title }, form);
  bindSubmit(dialog, line, submit);
  dialog.onclose = () => {
    dialog.remove();
    // The button that opened this may be gone, with what it stood for.
    if (document.activeElement === document.body)
      /** @type {HTMLElement | null} */ (document.querySelector("dialog[open] button"))?.focus();
  };
  document.body.append(dialog);
  openForm(dialog, line);
}
