// What the tabs beside the picture have in common.
import { hasStatus } from "./api.js";
import { find, html, note, show } from "./dom.js";
import { explain, formatTick } from "./format.js";
import { follow, shownTick, shownWorlds, state, tickIn } from "./state.js";

/**
 * @param {unknown} error
 * @param {World} [whose] to name, if it is only one world's
 */
export function problem(error, whose) {
  const isForgetting = shownWorlds().some((world) => world.running && world.history !== "durable");
  return isForgetting && hasStatus(error, 404)
    ? note(
        "The world is forgetting its ticks faster than they can be read. This returns when it stops.",
      )
    : html("p", { class: "problem", role: "alert" }, whose && `In ${whose.name}: `, explain(error));
}

/**
 * Says so if a world lacks the shown tick, and its values are those of another.
 * @param {World} world
 */
export function otherTick(world) {
  const [wanted, shown] = [shownTick(), tickIn(world)].map(formatTick);
  return wanted !== shown && note(`${world.name} lacks ${wanted}, so its values are of ${shown}.`);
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
 * Names a world in its colour, when there are two.
 * @param {World[]} worlds
 * @param {number} side
 */
export function sideHeading(worlds, side) {
  return worlds.length > 1 && html("h3", { class: `side-${side}` }, worlds[side].name);
}
