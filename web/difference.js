// Names the first difference between the compared worlds.
import { get, pathOf } from "./api.js";
import { find, html, show } from "./dom.js";
import { formatTick, formatValue, sentence } from "./format.js";
import { follow, scrubTo, select, shownWorlds, state, tickRange, update } from "./state.js";

const pairKey = () =>
  shownWorlds()
    .map((world) => world.world_id)
    .join();

/** The pair whose difference is known. More ticks cannot change which came first. */
let settled = "";
let shown = "";

/** @param {Row} difference */
function describe({ tick, kind, entity_id: entity, component, field, a, b, description }) {
  const onclick = () => {
    scrubTo(tick);
    if (!entity) return;
    select(entity);
    if (field) update({ plot: `${component.toLowerCase()}__${field}` });
  };
  const place = `${component}.${field}${kind === "field" ? ` of entity ${entity}` : ""}`;
  const what =
    !field || a === null || b === null
      ? [sentence(description)]
      : [
          `${formatValue(place)} is `,
          html("b", { class: "side-0" }, formatValue(a)),
          " against ",
          html("b", { class: "side-1" }, formatValue(b)),
        ];
  return [
    html("b", {}, `First difference, at ${formatTick(tick)}:`),
    html("span", {}, ...what),
    html("button", { onclick }, "Go there"),
  ];
}

async function load() {
  const [world, other] = shownWorlds();
  const pair = pairKey();
  const banner = find("difference");
  banner.hidden = !other;
  if (pair !== shown) {
    [shown, settled] = [pair, ""];
    update({ partedAt: null });
    show(banner, "Looking for the first difference…");
  }
  if (!other || pair === settled) return;
  const { present } = tickRange();
  const { difference } = await get(pathOf(world, `/diff/${other.world_id}`));
  if (!difference) return show(banner, `No difference up to ${formatTick(present)}.`);
  settled = pair;
  update({ partedAt: difference.tick });
  show(banner, ...describe(difference));
}

export function startDifference() {
  const keyOf = () => state.world && [pairKey(), tickRange().present];
  follow(keyOf, load, (error) => show(find("difference"), sentence(error)), 4);
}
