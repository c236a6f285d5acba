// What the page shows. Parts of the page change it with update(), and follow it with watch().
import { mishapCount } from "./api.js";
import { nearestKept } from "./kept.js";

/** The part that the address keeps. */
export const DEFAULT_VIEW = {
  world: "",
  compare: "",
  /** @type {number | null} null follows the present */
  tick: null,
  /** @type {number | null} */
  entity: null,
  panel: "metrics",
  x: "",
  y: "",
  colour: "",
  where: "",
  plot: "",
  /** @type {string[]} aggregates, newest first */
  chart: [],
};
export const MOST_CHARTS = 12;

export const state = {
  ...DEFAULT_VIEW,
  /** @type {Actor | null} */
  me: null,
  /** @type {World[]} */
  worlds: [],
  /** @type {Record<string, Model>} by world id */
  models: {},
  /** @type {Record<string, Command[]>} by world id */
  commands: {},
  /** @type {number | null} the first tick at which the compared worlds differ */
  partedAt: null,
  /** @type {"" | "offline" | "signed-out" | "refused"} what keeps the worlds from being read */
  obstacle: "",
  /** Why the last read failed, if the server answered but not with one of those. */
  trouble: "",
  isPlaying: false,
  isDark: false,
};

/** @type {(() => void)[]} */
const watchers = [];
let isDue = false;

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const watcher of watchers) watcher();
  });
}

/** @param {() => void} watcher called after every change */
export function watch(watcher) {
  watchers.push(watcher);
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

const FIRST_RETRY = 1000; // milliseconds
const LONGEST_RETRY = 15_000;

/**
 * Runs `load` whenever what `keyOf` gives has changed, unless that is falsy. One load runs at a
 * time, and the next is for the latest state, so dragging the timeline never queues up requests.
 * A load during which a read met passing trouble is tried again, after ever longer pauses.
 * @param {() => unknown} keyOf
 * @param {() => Promise<void>} load
 * @param {(error: unknown) => void} fail
 * @param {number} rest how long to pause after a load, as a multiple of the time that it took
 */
export function follow(keyOf, load, fail, rest = 2) {
  let loaded = "";
  let isLoading = false;
  let retry = 0;
  let retryPause = FIRST_RETRY;
  const check = async () => {
    if (isLoading) return;
    const wanted = !state.obstacle && keyOf();
    const key = wanted ? JSON.stringify(wanted) : "";
    if (key === loaded) return;
    loaded = key;
    if (!key) return;
    isLoading = true;
    const start = performance.now();
    const mishaps = mishapCount();
    clearTimeout(retry);
    await load().catch(fail);
    if (mishapCount() === mishaps) {
      retryPause = FIRST_RETRY;
    } else {
      retry = setTimeout(again, retryPause);
      retryPause = Math.min(2 * retryPause, LONGEST_RETRY);
    }
    const share = state.isPlaying ? 4 * rest : rest; // the picture comes first
    if (rest) await sleep(Math.min(share * (performance.now() - start), 1000));
    isLoading = false;
    check();
  };
  const again = () => {
    loaded = "";
    check();
  };
  watch(check);
}

/** @param {string} name or id */
export function findWorld(name) {
  return state.worlds.find((world) => world.name === name || world.world_id === name);
}

/** The chosen world, and then the one that it is compared with. */
export function shownWorlds() {
  const [first, second] = [state.world, state.compare].map(findWorld);
  return !first ? [] : second && second !== first ? [first, second] : [first];
}

/** The ticks that the timeline spans. `present` is the last that every shown world has reached. */
export function tickRange() {
  const worlds = shownWorlds();
  if (worlds.length === 0) return { first: -1, last: -1, present: -1 };
  const lasts = worlds.map((world) => world.last_tick);
  const first = Math.min(...worlds.map((world) => world.first_tick));
  return { first, last: Math.max(...lasts), present: Math.min(...lasts) };
}

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function shownTick() {
  const { first, last, present } = tickRange();
  const tick = clamp(state.tick ?? present, first, last);
  const kept = shownWorlds().map((world) => nearestKept(world, tick));
  const earlier = kept.filter((each) => each <= tick);
  return earlier.length > 0 ? Math.max(...earlier) : tick;
}

/** The first tick after the shown one that a shown world has kept. */
export const nextTick = () =>
  Math.min(...shownWorlds().map((world) => nearestKept(world, shownTick() + 1, 1)));

/**
 * The nearest that a world has to the shown tick.
 * @param {World} world
 */
export const tickIn = (world) =>
  nearestKept(world, clamp(shownTick(), world.first_tick, world.last_tick));

/**
 * The tick to ask a route for. null is now, which includes any import since the last tick.
 * @param {World} world
 */
export function tickToRead(world) {
  const isAhead = world.running && shownWorlds().length > 1;
  const isNow = state.tick === null && tickIn(world) === world.last_tick && !isAhead;
  return isNow ? null : tickIn(world);
}

/**
 * Until a world has run, an import changes the tick that it starts from. Later, the rows are in no
 * stored tick until the next.
 * @param {World} world
 */
export const hasRun = (world) => world.last_tick > (world.forked_at ?? -1);

/**
 * Whether a world has such rows.
 * @param {World} world
 */
export const hasFreshRows = (world) =>
  hasRun(world) &&
  state.commands[world.world_id]?.some(
    ({ type, tick }) => type === "import" && tick === world.tick,
  );

/** Changes whenever what the shown worlds hold at the shown tick does. */
export function momentKey() {
  return shownWorlds().map((world) => [
    world.world_id,
    tickToRead(world) ?? [world.tick, world.hash],
    hasRun(world) || world.hash,
  ]);
}

/** Changes whenever a shown world's history grows. */
export function historyKey() {
  return shownWorlds().map((world) => [world.world_id, world.last_tick, world.hash, world.running]);
}

/** @param {number} tick moving to the present follows it from then on */
export function goTo(tick) {
  const { first, last, present } = tickRange();
  const within = clamp(tick, first, last);
  update({ tick: within === last && last === present ? null : within });
}

/** @param {number} tick */
export function scrubTo(tick) {
  update({ isPlaying: false });
  goTo(tick);
}

/** @param {number | null} entity */
export function select(entity) {
  update(entity === null ? { entity } : { entity, panel: "entity" });
}

/** @param {string} world */
export function openWorld(world) {
  update({ ...DEFAULT_VIEW, world, isPlaying: false });
}
