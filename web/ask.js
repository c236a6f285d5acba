// Dialogs that are made when they are needed, and buttons that say why they cannot be used.
// Nothing redraws such a dialog, so what is typed in it is safe from a running world.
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
 * @typedef {object} Question
 * @property {string} title
 * @property {import("./dom.js").Child[]} body
 * @property {string} [verb] on the button that submits; without it, the dialog only closes
 * @property {() => Promise<unknown>} [submit] if it fails, the dialog stays with all that was typed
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

  let hasTyping = false;
  form.oninput = () => (hasTyping = true);
  dialog.oncancel = (event) => {
    if (!hasTyping) return;
    event.preventDefault();
    hasTyping = false;
    show(line, "This has not been sent. Press Esc again to discard it.");
  };
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    show(line);
    try {
      await submit?.();
      dialog.close();
    } catch (error) {
      if (dialog.open) show(line, explain(error));
      else tellError(error);
    }
    form.ariaBusy = null;
  };
  dialog.onclose = () => {
    dialog.remove();
    // The button that opened this may be gone, with what it stood for.
    if (document.activeElement === document.body)
      /** @type {HTMLElement | null} */ (document.querySelector("dialog[open] button"))?.focus();
  };
  document.body.append(dialog);
  dialog.showModal();
}
