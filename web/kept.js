// Which of a thinned world's ticks can still be read.
import { get, pathOf } from "./api.js";

/** @typedef {{first: number, last: number, every: number}} TickRun */

/** @type {Map<string, {dropped: number, runs: TickRun[]}>} by world id */
const known = new Map();

/**
 * Call it before the world is shown, so that no dropped tick is ever asked for.
 * @param {World} world
 */
export async function loadKept(world) {
  const dropped = world.dropped_ticks ?? 0;
  if (dropped > (known.get(world.world_id)?.dropped ?? 0))
    known.set(world.world_id, { dropped, runs: await get(pathOf(world, "/ticks")) });
}

/**
 * The tick itself if it was kept, or else the next that was: later if `direction` is 1, and earlier
 * if it is -1. With none that way, the nearest the other way.
 * @param {World} world
 * @param {number} tick
 */
export function nearestKept(world, tick, direction = -1) {
  const runs = known.get(world.world_id)?.runs ?? [];
  const place = runs.findIndex(({ last }) => last >= tick);
  if (place < 0) return tick;
  const { first, every } = runs[place];
  if (tick < first) return direction < 0 && place > 0 ? runs[place - 1].last : first;
  return first + (direction < 0 ? Math.floor : Math.ceil)((tick - first) / every) * every;
}
