// What the tabs beside the picture have in common.
import { hasStatus } from "./api.js";
import { find, html, note, show } from "./dom.js";
import { explain } from "./format.js";
import { follow, shownWorlds, state, update } from "./state.js";

/** @param {unknown} error */
export function problem(error) {
  const isForgetting = shownWorlds().some((world) => world.running && world.history !== "durable");
  return isForgetting && hasStatus(error, 404)
    ? note(
        "The world is forgetting its ticks faster than they can be read. This returns when it stops.",
      )
    : html("p", { class: "problem", role: "alert" }, explain(error));
}

/**
 * Keeps a tab's content up to date while the tab is open, and empties it when closed.
 * @param {string} name
 * @param {() => unknown} keyOf changes when the content would
 * @param {(worlds: World[]) => Promise<import("./dom.js").Child[]>} render
 */
export function definePanel(name, keyOf, render) {
  const body = find(`${name}-body`);
  const isReady = () => state.panel === name && shownWorlds()[0]?.world_id in state.models;
  follow(
    () => [isReady() && [keyOf()]],
    async () => show(body, ...(isReady() ? await render(shownWorlds()) : [])),
    (error) => show(body, problem(error)),
  );
}

/**
 * Ties the box of a one-line form to an expression in the state.
 * @param {"where" | "chart"} key
 */
export function bindExpression(key) {
  const box = find(key, HTMLInputElement);
  find(`${key}-form`).onsubmit = (event) => {
    event.preventDefault();
    update({ [key]: box.value.trim() });
  };
  box.oninput = () => box.value === "" && update({ [key]: "" });
  follow(
    () => [state[key]],
    async () => void (box.value = state[key]),
    reportError,
    0,
  );
}

/**
 * Names a world in its colour, when there are two.
 * @param {World[]} worlds
 * @param {number} side
 */
export function sideHeading(worlds, side) {
  return worlds.length > 1 && html("h3", { class: `side-${side}` }, worlds[side].name);
}
