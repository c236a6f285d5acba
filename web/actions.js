// Buttons that change things: whether this token may press them, and telling how it went.
import { find, html } from "./dom.js";
import { explain } from "./format.js";
import { shownWorlds, state, watch } from "./state.js";

/** @param {string} role */
const holds = (role) => state.me?.roles.includes(role) ?? false;

/** @type {(what: string, roles: string) => string} */
const needs = (what, roles) =>
  `${what} needs the ${roles} role, and this token has ${state.me?.roles.join(", ") ?? "none"}.`;

/** An explorer may do as it likes with its own forks, which are all that it sees but one. */
const exploresOwnForks = () =>
  holds("explorer") && shownWorlds().every((world) => world.world_id !== state.me?.world_id);

/** Each gives the reason why not, or "". The server has the last word. */
export const whyNot = {
  create() {
    if (state.me?.world_id) return "This token is confined to one world, so it cannot create any.";
    return holds("admin") ? "" : needs("Creating a world", "admin");
  },
  fork: () => (holds("admin") || holds("explorer") ? "" : needs("Forking", "admin or explorer")),
  run() {
    if (holds("admin") || exploresOwnForks()) return "";
    return holds("explorer") ? "An explorer runs only its own forks." : needs("Running", "admin");
  },
  import: () =>
    holds("admin") || holds("maintainer") || exploresOwnForks()
      ? ""
      : needs("Importing", "admin or maintainer"),
};

/**
 * Shows a message for a while. An error stays until it is dismissed or replaced.
 * @param {string | Node} text
 */
export function tell(text, isError = false) {
  const toast = html(
    "div",
    { class: isError ? "toast error" : "toast", role: isError ? "alert" : "status" },
    html("span", {}, text),
    html("button", { class: "plain", "aria-label": "Dismiss", onclick: () => toast.remove() }, "×"),
  );
  find("toasts").replaceChildren(toast);
  if (!isError) setTimeout(() => toast.remove(), 6000);
}

/** @param {unknown} error */
export const tellError = (error) => tell(explain(error), true);

/**
 * A button that cannot be used stays focusable, and says why when it is pressed.
 * @param {string} id
 * @param {() => unknown} act
 * @param {() => string} obstacle
 */
export function bindButton(id, act, obstacle = () => "") {
  const button = find(id);
  const hint = button.title;
  button.onclick = async () => {
    try {
      if (obstacle()) tell(obstacle());
      else await act();
    } catch (error) {
      tellError(error);
    }
  };
  watch(() => {
    button.ariaDisabled = String(obstacle() !== "");
    button.title = obstacle() || hint;
  });
}
