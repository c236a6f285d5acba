// Moving through time: playing stored ticks, and running new ones. Compared worlds run to the
// same tick.
import { bindButton, tell, tellError, whyNot } from "./actions.js";
import { get, hasStatus, pathOf, post } from "./api.js";
import { find, html, show } from "./dom.js";
import { counted, explain, formatCount, formatSeconds, formatTick } from "./format.js";
import { pictureLoaded } from "./stage.js";
import {
  findWorld,
  goTo,
  nextTick,
  scrubTo,
  shownTick,
  shownWorlds,
  sleep,
  state,
  tickRange,
  update,
  watch,
} from "./state.js";
import { refreshShown } from "./sync.js";

const isRunning = () => shownWorlds().some((world) => world.running);
const whyNotRun = () =>
  whyNot.run() || (isRunning() && !state.isPlaying ? "It is running already." : "");
const playsNewTicks = () => state.tick === null && !whyNot.run();

/**
 * @param {number} count ticks past the present
 * @param {(world: World, steps: number) => Promise<unknown>} run
 */
function advance(count, run) {
  const target = tickRange().present + count;
  const behind = shownWorlds().filter((world) => world.last_tick < target);
  return Promise.all(behind.map((world) => run(world, target - world.last_tick)));
}

/** @param {number} count */
async function step(count) {
  try {
    await advance(count, (world, steps) =>
      post(pathOf(world, "/run"), { num_steps: steps, profile: true }),
    );
  } finally {
    await refreshShown();
  }
}

let latestStep = Promise.resolve();
let stepsDue = 0;

/**
 * Steps once the step before has ended, since a world has one run at a time.
 * @param {number} count
 */
function inTurn(count) {
  stepsDue++;
  const next = () => step(count).finally(() => (stepsDue--, update({})));
  latestStep = latestStep.then(next, next);
  return latestStep;
}

/**
 * Runs at full speed on the server, which goes on if the tab is closed.
 * @param {World} world
 * @param {number} steps
 */
export async function runInBackground(world, steps) {
  const path = pathOf(world, "/run");
  let run = await post(path, { num_steps: steps, profile: true, background: true });
  await refreshShown();
  while (run.status === "running") {
    await sleep(250);
    try {
      if (!state.obstacle) run = await get(path);
    } catch (error) {
      if (hasStatus(error, 404)) return; // the world is gone, or watchForCutRuns will tell
      if (!hasStatus(error, 0) && !hasStatus(error, 401)) throw error;
    }
  }
  await refreshShown().catch(() => {}); // a server that is ending stops its runs first
  const done = `${world.name} ran ${counted(run.ticks_completed, "tick")}`;
  if (run.error) tell(html("span", {}, `${done}, and failed. `, explain(run.error)), true);
  else if (run.status === "stopped") tell(`${done} of ${formatCount(steps)}, and was stopped.`);
  else tell(`${done} in ${formatSeconds(run.seconds)}.`);
}

/** @param {World} before as it was when it was last seen running */
async function tellIfCut(before) {
  // A server knows only the runs since it started.
  const isCut = await get(pathOf(before, "/run")).then(
    () => false,
    (error) => hasStatus(error, 404),
  );
  if (!isCut) return;
  const world = findWorld(before.world_id);
  const outcome = world ? `It is at ${formatTick(world.last_tick)}.` : "The world is gone.";
  const isOver = () => findWorld(before.world_id)?.tick !== world?.tick;
  tell(`The run of ${before.name} was cut short when the server stopped. ${outcome}`, true, isOver);
}

function watchForCutRuns() {
  /** @type {World[]} */
  let running = [];
  let wasLost = false;
  watch(() => {
    wasLost ||= state.obstacle !== "";
    if (state.obstacle || !state.me) return;
    // A hidden tab does not poll, and so may never see that the server was away.
    for (const before of running) {
      const world = findWorld(before.world_id);
      if (world ? !world.running : wasLost) tellIfCut(before);
    }
    wasLost = false;
    running = state.worlds.filter((world) => world.running);
  });
}

let plays = 0;

/** Keeps to the chosen pace by skipping the ticks that there is no time to draw. */
async function play() {
  const turn = ++plays;
  const runs = playsNewTicks();
  if (!runs && shownTick() === tickRange().last) goTo(tickRange().first);
  update({ isPlaying: true });
  let due = 0;
  let hasWaited = false; // for the server, which paces the loop as well as a frame does
  let before = performance.now();
  for (;;) {
    if (!hasWaited || document.hidden) await new Promise(requestAnimationFrame);
    if (!state.isPlaying || turn !== plays) return;
    const now = performance.now();
    due += (Number(find("pace", HTMLSelectElement).value) * Math.min(now - before, 250)) / 1000;
    before = now;
    const count = Math.floor(due);
    due -= count;
    hasWaited = count > 0;
    if (count === 0) continue;
    if (runs) await inTurn(count);
    else goTo(Math.max(state.tick ?? -1, shownTick()) + count);
    if (!runs && shownTick() === tickRange().last) update({ isPlaying: false });
    // Moving the timeline on while a picture is still on its way would only slow that picture.
    if (!runs) hasWaited = await pictureLoaded();
  }
}

function togglePlay() {
  if (state.isPlaying) return update({ isPlaying: false });
  play().catch((error) => {
    update({ isPlaying: false });
    tellError(error);
  });
}

async function run() {
  const steps = find("steps", HTMLInputElement);
  if (!steps.reportValidity()) return;
  update({ tick: null, isPlaying: false });
  await Promise.allSettled([latestStep]);
  await advance(steps.valueAsNumber, runInBackground);
}

async function stop() {
  update({ isPlaying: false });
  if (whyNot.run()) return; // it was only replaying
  await Promise.all(shownWorlds().map((world) => post(pathOf(world, "/stop"))));
  await Promise.allSettled([latestStep]);
  await refreshShown();
}

function whyNotStop() {
  if (state.isPlaying) return "";
  return whyNot.run() || (isRunning() || stepsDue > 0 ? "" : "Nothing is running.");
}

function stepOnce() {
  update({ tick: null, isPlaying: false });
  return inTurn(1);
}

export function startRunning() {
  bindButton("play", togglePlay, () => (playsNewTicks() && !state.isPlaying ? whyNotRun() : ""));
  bindButton("back", () => scrubTo(shownTick() - 1));
  bindButton("forward", () => scrubTo(nextTick()));
  bindButton("now", () => update({ tick: null, isPlaying: false }));
  bindButton("step", stepOnce, whyNot.run);
  bindButton("run", run, whyNotRun);
  bindButton("stop", stop, whyNotStop);
  const steps = find("steps", HTMLInputElement);
  steps.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    if (steps.checkValidity()) steps.blur(); // so that the keys work again
    find("run").click();
  };
  watchForCutRuns();
  watch(() => {
    find("play").ariaPressed = String(state.isPlaying);
    find("now").ariaPressed = String(state.tick === null);
    show(find("play-name"), state.isPlaying ? "Pause" : playsNewTicks() ? "Play" : "Replay");
  });
}
