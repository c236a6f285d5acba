// The plot of one entity's field, from its birth to its death. A life may be a sliver of a long
// history, so its two ends are found first, and the samples are spent between them.
import { chart } from "./chart.js";
import { html, note } from "./dom.js";
import { formatColumn } from "./format.js";
import { mostSamples, oldestTick, samplesOf } from "./samples.js";
import { tickIn } from "./state.js";

/** @import { Series } from "./chart.js" */
/** @typedef {ReturnType<typeof samplesOf>} Samples */

/**
 * The tick nearest to `dead` at which the entity is alive.
 * @param {Samples} samples
 * @param {number} alive
 * @param {number} dead infinite if no such tick is known
 */
async function findEnd(samples, alive, dead) {
  while (Number.isFinite(dead) && Math.abs(dead - alive) > 1) {
    const middle = Math.floor((alive + dead) / 2);
    if ((await samples.at(middle)).length > 0) alive = middle;
    else dead = middle;
  }
  return alive;
}

/**
 * @param {World} world
 * @param {number} entity
 * @param {string} column
 * @returns {Promise<Series>}
 */
async function readLife(world, entity, column) {
  const samples = samplesOf(world, `/entities/${entity}/trace`, { columns: column });
  const [oldest, last, most] = [oldestTick(world), world.last_tick, mostSamples(world)];
  const [[shown]] = await Promise.all([tickIn(world), oldest, last].map((at) => samples.at(at)));
  if (samples.known(oldest).full.length === 0) await samples.over(oldest, last, most);

  const { full: alive, empty: dead } = samples.known(oldest);
  if (alive.length === 0) return { rows: [], shown };
  const [earliest, latest] = [Math.min(...alive), Math.max(...alive)];
  const [birth, death] = await Promise.all([
    findEnd(samples, earliest, Math.max(...dead.filter((tick) => tick < earliest))),
    findEnd(samples, latest, Math.min(...dead.filter((tick) => tick > latest))),
  ]);
  return { rows: await samples.over(birth, death, most), shown };
}

/**
 * @param {World[]} worlds
 * @param {number} entity
 * @param {string} column
 */
export async function plotLife(worlds, entity, column) {
  const series = await Promise.all(worlds.map((world) => readLife(world, entity, column)));
  const ticks = series
    .flatMap(({ rows }) => rows)
    .filter((row) => column in row)
    .map((row) => row.tick);
  if (ticks.length === 0) {
    const command = html("code", {}, `tickwood trace ${worlds[0].name} ${entity}`);
    return note("It has no value at the ticks that were sampled. ", command, " reads them all.");
  }
  const span = { first: Math.min(...ticks), last: Math.max(...ticks) };
  return chart(formatColumn(column), column, series, { span });
}
