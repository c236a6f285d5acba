// Keeps the state's worlds, models and commands in step with the server.
//
// It polls: quickly while a shown world runs, and not at all in a hidden tab. An event stream would
// carry thousands of ticks for each that can be drawn, and would hold one of the six connections
// that a browser allows to a server across all of its tabs.
import { get, hasStatus, pathOf } from "./api.js";
import { sentence } from "./format.js";
import { loadKept } from "./kept.js";
import { follow, shownWorlds, sleep, state, tickIn, tickToRead, update } from "./state.js";

const RUNNING_PAUSE = 40;
const IDLE_PAUSE = 1000;
export const MOST_COMMANDS = 500;

/** @type {WeakMap<World, number>} when each description came */
const arrivals = new WeakMap();

/**
 * Replies can overtake each other, and then the higher tick is the newer. Otherwise a fall is real:
 * a crash loses the ticks that were not yet on the disk.
 * @param {World} fresh
 * @param {number} askedAt
 */
function newest(fresh, askedAt) {
  arrivals.set(fresh, performance.now());
  const known = state.worlds.find((world) => world.world_id === fresh.world_id);
  const wasOvertaken = known && known.tick > fresh.tick && (arrivals.get(known) ?? 0) >= askedAt;
  return wasOvertaken ? known : fresh;
}

let listsAsked = 0;
let listShown = 0;

export async function refreshList() {
  const turn = ++listsAsked;
  const askedAt = performance.now();
  /** @type {World[]} */
  const worlds = await get("/worlds");
  await Promise.all(worlds.map(loadKept));
  if (turn < listShown) return;
  listShown = turn;
  update({
    worlds: worlds.map((world) => newest(world, askedAt)),
    world: state.world || (worlds.at(-1)?.name ?? ""),
  });
}

export async function refreshShown() {
  const askedAt = performance.now();
  /** @type {World[]} */
  const fresh = await Promise.all(shownWorlds().map((world) => get(pathOf(world))));
  await Promise.all(fresh.map(loadKept));
  const replace = (/** @type {World} */ old) => {
    const found = fresh.find((world) => world.world_id === old.world_id);
    return found ? newest(found, askedAt) : old;
  };
  update({ worlds: state.worlds.map(replace) });
}

/**
 * Holds on to the shown tick for a dialog, while the world may run on behind it.
 * @param {World} world
 * @returns {() => Promise<number | null>} gives the tick to ask a route for, or null for now
 */
export function pinTick(world) {
  const [tick, wasNow] = [tickIn(world), tickToRead(world) === null];
  return async () => {
    const now = wasNow && (await get(pathOf(world)));
    return now && now.last_tick === tick && !now.running ? null : tick;
  };
}

/** @param {unknown} error */
function noteObstacle(error) {
  if (hasStatus(error, 401))
    update({ obstacle: "signed-out", me: null, worlds: [], isPlaying: false });
  else if (hasStatus(error, 403)) update({ obstacle: "refused", worlds: [] });
  else if (hasStatus(error, 0)) update({ obstacle: "offline", isPlaying: false });
  else update({ trouble: sentence(error) });
}

async function refreshAll() {
  const me = state.me ?? (await get("/me"));
  try {
    await refreshList();
    update({ obstacle: "", ...(state.obstacle && { trouble: "" }) });
  } finally {
    update({ me });
  }
}

async function poll() {
  let listedAt = -Infinity;
  for (;;) {
    if (document.hidden || state.obstacle === "signed-out") {
      listedAt = -Infinity;
    } else if (performance.now() - listedAt > IDLE_PAUSE) {
      await refreshAll().catch(noteObstacle);
      listedAt = performance.now();
    } else if (!state.obstacle && shownWorlds().some((world) => world.running)) {
      await refreshShown().catch(noteObstacle);
    }
    await sleep(RUNNING_PAUSE);
  }
}

/** @type {Map<string, string>} by world id, how each stood when its details were read */
const detailed = new Map();

/**
 * Commands can change a model, so both are read again as a world goes on.
 * @param {World} world
 */
async function loadDetails(world) {
  const { pending_count: pending } = await get(pathOf(world, "/commands/pending"));
  const standing = `${world.tick} ${world.hash} ${pending}`;
  if (detailed.get(world.world_id) === standing) return;
  const [model, { resources }, commands] = await Promise.all([
    get(pathOf(world, "/model")),
    get(pathOf(world, "/state")),
    get(pathOf(world, "/history"), { limit: MOST_COMMANDS }),
  ]);
  detailed.set(world.world_id, standing);
  update({
    models: { ...state.models, [world.world_id]: { ...model, resources } },
    commands: { ...state.commands, [world.world_id]: commands },
  });
}

export function startSync() {
  // Commands can also be queued while a world stands still, so this goes by the clock.
  const second = () => Math.floor(performance.now() / IDLE_PAUSE);
  const detailsKey = () => [second(), shownWorlds().map((world) => world.world_id)];
  const loadShown = async () => {
    await Promise.all(shownWorlds().map(loadDetails));
    if (state.trouble) update({ trouble: "" });
  };
  follow(detailsKey, loadShown, noteObstacle, 0);
  poll();
}
