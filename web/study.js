// A study: two arms, each rolled out from one state over the same seeds. The server is asked for a
// slice of the seeds at a time, which gives progress and leaves something to keep after a stop.
import { get, pathOf, post } from "./api.js";
import { formatCount, formatTick } from "./format.js";
import { clamp } from "./state.js";

/**
 * Where an arm starts.
 * @typedef {object} Start
 * @property {World} world
 * @property {number} tick
 * @property {number | null} tickToRead null for the present, which may hold an import since `tick`
 * @property {string} hash
 * @property {Row} params as they are there
 */

/**
 * @typedef {object} Arm
 * @property {string} name
 * @property {Start} start
 * @property {Row} changes to the parameters
 * @property {Map<string, Float64Array>[]} episodes for each seed, each metric at the study's ticks
 * @property {string} warning
 */

/** @typedef {{firstSeed: number, seeds: number, steps: number, every: number}} Plan */

export const ARM_NAMES = ["A", "B"];
const MOST_VALUES = 4_000_000;
const SHORTEST_SLICE = 1000; // milliseconds

/**
 * A stored tick stays as it is while the world runs on, so the present is read as one if it can be.
 * @param {World} world
 * @param {number | null} wanted null for the present
 * @returns {Promise<Start>}
 */
export async function readStart(world, wanted) {
  const path = pathOf(world, "/state");
  const { tick, hash, resources } = await get(path, { tick: wanted });
  const isStored = wanted !== null || (await get(path, { tick }).catch(() => ({}))).hash === hash;
  return { world, tick, tickToRead: isStored ? tick : null, hash, params: resources.Params ?? {} };
}

/**
 * Episodes from different states must never be mixed.
 * @param {Start} start
 */
export async function checkUnchanged({ world, tick, tickToRead, hash }) {
  const now = await get(pathOf(world, "/state"), { tick: tickToRead });
  if (now.hash !== hash || now.tick !== tick)
    throw new Error(`the world ${world.name} is no longer as it was at ${formatTick(tick)}`);
}

/**
 * @param {{columns: string[], rows: Row[]}} reply of a rollout
 * @param {number} length of an episode, in rows
 */
function episodesOf({ columns, rows }, length) {
  const metrics = columns.slice(2);
  return Array.from({ length: rows.length / length }, (_, i) => {
    const own = rows.slice(i * length, (i + 1) * length);
    const valuesOf = (/** @type {string} */ metric) =>
      Float64Array.from(own, (row) => Number(row[metric] ?? NaN));
    return new Map(metrics.map((metric) => [metric, valuesOf(metric)]));
  });
}

export class Study {
  /** @type {number[]} at which each episode was measured */
  ticks = [];
  /** @type {{arm: Arm, error: unknown} | null} why it last ended early, unless it was stopped */
  failure = null;
  /** @type {AbortController | null} */
  #running = null;

  /**
   * @param {Start[]} starts one an arm, at the same tick
   * @param {Row[]} changes likewise
   * @param {Plan} plan
   * @param {number} metricCount about how many the model has
   */
  constructor(starts, changes, plan, metricCount) {
    const values = 2 * plan.seeds * Math.ceil(plan.steps / plan.every) * metricCount;
    if (values > MOST_VALUES) {
      const excess = `that is ${formatCount(values)} values, and the page holds ${formatCount(MOST_VALUES)}`;
      throw new Error(`${excess}. Measure less often, or take fewer seeds`);
    }
    if (starts[0].tick !== starts[1].tick)
      throw new Error("the two worlds are at different ticks. Go to one that both have");
    this.plan = plan;
    /** @type {Arm[]} */
    this.arms = starts.map((start, side) => ({
      name: ARM_NAMES[side],
      start,
      changes: changes[side],
      episodes: [],
      warning: "",
    }));
  }

  /** How many seeds both arms have finished. */
  get finished() {
    return this.arms[0].episodes.length;
  }

  get isRunning() {
    return this.#running !== null;
  }

  /** Those of either arm. */
  get metrics() {
    return [...new Set(this.arms.flatMap((arm) => [...(arm.episodes[0]?.keys() ?? [])]))];
  }

  /** Hanging up ends the server's work on the slice in progress. */
  stop() {
    this.#running?.abort();
  }

  /**
   * Runs the seeds that are left, until it is stopped or an arm fails.
   * @param {() => void} onChange
   */
  async run(onChange) {
    const { signal } = (this.#running = new AbortController());
    this.failure = null;
    onChange();
    // The server gives each episode one thread, and is most often on this machine.
    const least = clamp(navigator.hardwareConcurrency, 1, 8);
    const began = performance.now();
    let size = least;
    while (this.finished < this.plan.seeds && !signal.aborted && !this.failure) {
      const before = performance.now();
      await this.#runSlice(Math.min(size, this.plan.seeds - this.finished), signal);
      // Each request is charged to the token, so the slices of a long study grow.
      const now = performance.now();
      const wanted = Math.max(SHORTEST_SLICE, (now - began) / 8);
      size = clamp(Math.floor((size * wanted) / (now - before)), least, 4 * size);
      onChange();
    }
    this.#running = null;
    onChange();
  }

  /**
   * Keeps the slice for both arms or for neither, so that they always have the same seeds.
   * @param {number} count
   * @param {AbortSignal} signal
   */
  async #runSlice(count, signal) {
    const { firstSeed, steps, every } = this.plan;
    const from = firstSeed + this.finished;
    const replies = [];
    for (const arm of this.arms) {
      const { start, changes: params } = arm;
      const seeds = { from, to: from + count - 1 };
      const body = { seeds, num_steps: steps, every, tick: start.tickToRead, params };
      try {
        replies.push(await post(pathOf(start.world, "/rollout"), body, {}, signal));
        await checkUnchanged(start);
      } catch (error) {
        if (!signal.aborted) this.failure = { arm, error };
        return;
      }
    }
    const length = Math.ceil(steps / every);
    this.ticks = replies[0].rows.slice(0, length).map((/** @type {Row} */ row) => row.tick);
    replies.forEach((reply, side) => {
      const arm = this.arms[side];
      arm.episodes = arm.episodes.concat(episodesOf(reply, length));
      arm.warning = reply.warning ?? "";
    });
  }

  /**
   * One value for each finished seed, with NaN where there is none.
   * @param {number} side
   * @param {string} metric
   * @param {number} row a place in `ticks`
   */
  valuesAt(side, metric, row) {
    return this.arms[side].episodes.map((episode) => episode.get(metric)?.[row] ?? NaN);
  }
}
