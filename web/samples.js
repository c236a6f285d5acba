// Rows over a stretch of history, thinned to what a chart can show. Past ticks never change and
// the stride is a power of two, so a world that runs on costs only its new ticks.
import { get, hasStatus, pathOf } from "./api.js";
import { nearestKept } from "./kept.js";
import { clamp, tickIn } from "./state.js";

const MOST_SERIES = 48;
const MOST_TICKS = 2048; // remembered in one series

/** @type {Map<string, Samples>} */
const recent = new Map();

class Samples {
  /** @type {Map<number, Row[]>} */
  #rowsAt = new Map();
  #present = { tick: NaN, hash: "" };
  /** @type {(tick: number, direction?: number) => number} */
  #kept = (tick) => tick;
  #isDurable = true;
  #path;
  #query;

  /**
   * @param {string} path a route that takes from, to and every
   * @param {Row} query
   */
  constructor(path, query) {
    this.#path = path;
    this.#query = query;
  }

  /** @param {World} world an import may have changed its last tick, and a crash may have lost some */
  catchUp(world) {
    const { last_tick: tick, hash } = world;
    this.#kept = (wanted, direction) => nearestKept(world, wanted, direction);
    if (hash !== this.#present.hash) this.#rowsAt.delete(this.#present.tick);
    if (tick < this.#present.tick) this.#rowsAt = new Map();
    this.#present = { tick, hash };
    this.#isDurable = world.history === "durable";
  }

  /**
   * @param {Row} range
   * @returns {Promise<Row[] | null>} null for no rows, where that may not be the last word
   */
  async #fetch(range) {
    try {
      const reply = await get(this.#path, { ...this.#query, ...range });
      return reply.rows ?? reply;
    } catch (error) {
      // A trace is not found where its entity is not alive, or its column is not yet defined.
      if (!hasStatus(error, 404) || !this.#path.endsWith("/trace")) throw error;
      // A history in memory also says so if it has forgotten the first tick of a range.
      return this.#isDurable || range.from === range.to ? [] : null;
    }
  }

  /**
   * A dropped tick stands for the next that was kept, as it does on the server.
   * @param {number[]} ticks rising, and `every` apart
   */
  async #read(ticks, every = 1) {
    const kept = (/** @type {number} */ tick) => this.#kept(tick, 1);
    const missing = ticks.filter((tick) => !this.#rowsAt.has(kept(tick)));
    if (missing.length > 0) {
      const range = { from: missing[0], to: kept(missing[missing.length - 1]), every };
      const rows = await this.#fetch(range);
      const byTick = Map.groupBy(rows ?? [], (row) => row.tick);
      if (rows)
        for (const tick of missing.map(kept)) this.#rowsAt.set(tick, byTick.get(tick) ?? []);
    }
    return [...new Set(ticks.map(kept))].flatMap((tick) => this.#rowsAt.get(tick) ?? []);
  }

  /**
   * The ticks that have been read, by whether they had any rows.
   * @param {number} from
   */
  known(from) {
    const ticks = [...this.#rowsAt.keys()].filter((tick) => tick >= from);
    const hasRows = (/** @type {number} */ tick) => this.#rowsAt.get(tick)?.length;
    return { full: ticks.filter(hasRows), empty: ticks.filter((tick) => !hasRows(tick)) };
  }

  /** @param {number} tick */
  at(tick) {
    return this.#read([tick]);
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} most about how many ticks to read; both ends are among them
   */
  async over(from, to, most) {
    if (this.#rowsAt.size > MOST_TICKS) this.#rowsAt = new Map();
    from = this.#kept(from, 1);
    if (from >= to) return this.at(to);
    const every = 2 ** Math.ceil(Math.log2(Math.max((to - from) / most, 1)));
    const inner = [];
    for (let tick = (Math.floor(from / every) + 1) * every; tick < to; tick += every)
      if (this.#kept(tick, 1) < to) inner.push(tick);
    return [...(await this.at(from)), ...(await this.#read(inner, every)), ...(await this.at(to))];
  }
}

/**
 * @param {World} world
 * @param {string} route
 * @param {Row} query
 */
export function samplesOf(world, route, query = {}) {
  const path = pathOf(world, route);
  const key = JSON.stringify([path, query]);
  const samples = recent.get(key) ?? new Samples(path, query);
  samples.catchUp(world);
  recent.delete(key);
  recent.set(key, samples);
  if (recent.size > MOST_SERIES) recent.delete([...recent.keys()][0]);
  return samples;
}

/**
 * The oldest tick worth asking for. A history in memory drops its oldest while the world runs.
 * @param {World} world
 */
export function oldestTick({ first_tick: first, last_tick: last, history, running }) {
  if (history !== "durable" && running) return Math.ceil((first + last) / 2);
  return clamp(0, first, last);
}

/**
 * The server loads each tick that is asked for, so a large world gets fewer.
 * @param {World} world
 */
export const mostSamples = (world) => clamp(4e6 / world.entity_count, 16, 512);

/**
 * A world's whole history for a chart, and its row at the shown tick.
 * @param {World} world
 * @param {string} route
 * @param {Row} query
 */
export async function readSeries(world, route, query = {}) {
  const samples = samplesOf(world, route, query);
  const tick = tickIn(world);
  const rows = await samples.over(oldestTick(world), world.last_tick, mostSamples(world));
  const [shown] = await samples.at(tick);
  return { rows, shown };
}
