// Names the first difference between the compared worlds. If that is a parameter or the seed, it
// also names the first entity to feel it.
import { get, pathOf } from "./api.js";
import { find, html, show } from "./dom.js";
import { formatTick, formatValue, sentence } from "./format.js";
import { nearestKept } from "./kept.js";
import { columnOf } from "./looks.js";
import {
  findWorld,
  follow,
  scrubTo,
  select,
  shownWorlds,
  state,
  tickRange,
  update,
} from "./state.js";

const EFFECT_TICKS = 16; // how far past the cause to look

const pairKey = () => String(shownWorlds().map((world) => [world.world_id, world.dropped_ticks]));
const isOtherMissing = () => !!state.compare && !findWorld(state.compare);

let shown = "";
// The banner is final if it was made when both worlds were past this tick. A difference at the
// present is not: it may come from an import, which the next step makes part of the next tick.
let settledAfter = Infinity;

/** @param {Row} difference */
function describe({ kind, entity_id: entity, component, field, a, b }) {
  const name = [component, field].filter(Boolean).join(".");
  const place = !entity
    ? name
    : kind === "entity"
      ? `entity ${entity}`
      : `${name} of entity ${entity}`;
  const [first, second] = [a, b].map((value, side) =>
    html("b", { class: `side-${side}` }, formatValue(value)),
  );
  return [`${formatValue(place)} is `, first, " against ", second, ". "];
}

/** @param {Row} difference */
function goThere({ tick, entity_id: entity, component, field }) {
  scrubTo(tick);
  if (entity) select(entity);
  if (entity && field) update({ plot: columnOf(component, field) });
}

/**
 * @param {string} path of the diff route
 * @param {number} from
 * @param {number} to
 */
async function findEffect(path, from, to) {
  for (let tick = from; tick <= to; tick++) {
    if (shownWorlds().some((world) => nearestKept(world, tick) !== tick)) continue;
    const { difference } = await get(path, { tick });
    if (difference?.entity_id) return difference;
  }
  return null;
}

async function load() {
  const [world, other] = shownWorlds();
  const banner = find("difference");
  banner.hidden = !world || !(other || isOtherMissing());
  if (pairKey() !== shown) {
    shown = pairKey();
    settledAfter = Infinity;
    update({ partedAt: null });
    show(banner, "Looking for the first difference…");
  }
  if (isOtherMissing()) {
    const text = `There is no world “${formatValue(state.compare)}” to compare with.`;
    const dismiss = html("button", { onclick: () => update({ compare: "" }) }, "Dismiss");
    return show(banner, html("span", {}, text), dismiss);
  }
  const { present } = tickRange();
  if (!other || present > settledAfter) return;
  settledAfter = Infinity;
  const path = pathOf(world, `/diff/${other.world_id}`);
  const { difference: first } = await get(path);
  update({ partedAt: first?.tick ?? null });
  if (!first) return show(banner, `No difference up to ${formatTick(present)}.`);

  const horizon = first.tick + EFFECT_TICKS;
  const effect =
    !first.entity_id && (await findEffect(path, first.tick + 1, Math.min(horizon, present)));
  const decisive = first.entity_id ? first.tick : effect ? effect.tick : horizon;
  if (present > decisive) settledAfter = decisive;
  const heading = html("b", {}, `First difference, at ${formatTick(first.tick)}: `);
  const sequel = effect ? [html("br"), `At ${formatTick(effect.tick)}, `, ...describe(effect)] : [];
  show(
    banner,
    html("span", {}, heading, ...describe(first), ...sequel),
    html("button", { onclick: () => goThere(effect || first) }, "Go there"),
  );
}

export function startDifference() {
  const keyOf = () =>
    state.world && [
      pairKey(),
      state.compare,
      isOtherMissing(),
      shownWorlds().map(({ tick, hash }) => [tick, hash]),
    ];
  follow(keyOf, load, (error) => show(find("difference"), sentence(error)), 4);
}
