// Buttons that change things: whether this token may press them, and telling how it went.
import { hasStatus } from "./api.js";
import { find, html } from "./dom.js";
import { explain } from "./format.js";
import { shownWorlds, state, watch } from "./state.js";

/** @param {string} role */
export const holds = (role) => state.me?.roles.includes(role) ?? false;

/** @type {(what: string, roles: string) => string} */
export const needs = (what, roles) =>
  `${what} needs the ${roles} role, and this token has ${state.me?.roles.join(", ") ?? "none"}.`;

/**
 * Whether the token may do anything to a world. An explorer may to its own forks, which are all
 * that it sees but one.
 * @param {World} world
 */
export const governs = (world) =>
  holds("admin") || (holds("explorer") && world.world_id !== state.me?.world_id);

/** @param {string} what is done to the server as a whole */
function whyNotOwner(what) {
  if (state.me?.world_id) return `${what} needs a token that is not confined to one world.`;
  return holds("admin") ? "" : needs(what, "admin");
}

/** Each gives the reason why not, or "". The server has the last word. */
export const whyNot = {
  create: () => whyNotOwner("Creating a world"),
  collect: () => whyNotOwner("Running gc"),
  fork: () => (holds("admin") || holds("explorer") ? "" : needs("Forking", "admin or explorer")),
  rollOut: () => (holds("admin") ? "" : needs("Running arms", "admin")),
  run() {
    if (shownWorlds().every(governs)) return "";
    return holds("explorer")
      ? "An explorer runs only its own forks: choose one in the list of worlds."
      : needs("Running", "admin");
  },
  import: () =>
    holds("maintainer") || shownWorlds().every(governs)
      ? ""
      : needs("Importing", "admin or maintainer"),
};

/** Whether the cause of the message on show has passed. */
let isMessageOver = () => false;
watch(() => isMessageOver() && find("toasts").replaceChildren());

/**
 * Shows a message for long enough to read it. An error stays until it is dismissed or replaced.
 * @param {string | Node} text
 * @param {() => boolean} isOver ends it sooner
 */
export function tell(text, isError = false, isOver = () => false) {
  const toast = html(
    "div",
    { class: isError ? "toast error" : "toast", role: isError ? "alert" : "status" },
    html("span", {}, text),
    html("button", { class: "plain", "aria-label": "Dismiss", onclick: () => toast.remove() }, "×"),
  );
  find("toasts").replaceChildren(toast);
  isMessageOver = isOver;
  const milliseconds = Math.max(6000, 70 * (toast.textContent ?? "").length);
  if (!isError) setTimeout(() => toast.remove(), milliseconds);
}

/**
 * A lost connection or a stale token is over once the worlds have been read again.
 * @param {unknown} error
 */
export function tellError(error) {
  const { worlds } = state;
  const isOfConnection = hasStatus(error, 0) || hasStatus(error, 401);
  tell(explain(error), true, () => isOfConnection && !state.obstacle && state.worlds !== worlds);
}

/**
 * A button that cannot be used stays focusable, and says why when it is pressed.
 * @param {string} id
 * @param {() => unknown} act
 * @param {() => string} obstacle
 */
export function bindButton(id, act, obstacle = () => "") {
  const button = find(id);
  const hint = button.title;
  /** @type {Element | null} the message of its last failure, which another try ends */
  let failure = null;
  button.onclick = async () => {
    failure?.remove();
    try {
      const reason = obstacle();
      if (reason) tell(reason, false, () => obstacle() !== reason);
      else await act();
    } catch (error) {
      tellError(error);
      failure = find("toasts").firstElementChild;
    }
  };
  watch(() => {
    button.ariaDisabled = String(obstacle() !== "");
    button.title = obstacle() || hint;
  });
}
