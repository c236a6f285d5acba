// The tab that asks what if: its form, and starting and stopping a study. findings.js shows what
// comes of one.
import { bindButton, whyNot } from "./actions.js";
import { toJson } from "./api.js";
import { find, html, input, note, show } from "./dom.js";
import { offerDownloads } from "./download.js";
import { offerRows, showFindings, startFindings } from "./findings.js";
import { counted, formatCount, formatTick, formatValue } from "./format.js";
import { problem } from "./panel.js";
import {
  follow,
  momentKey,
  scrubTo,
  shownTick,
  shownWorlds,
  state,
  tickIn,
  tickRange,
  tickToRead,
  update,
  watch,
} from "./state.js";
import { ARM_NAMES, readStart, Study } from "./study.js";
import { parseTyped } from "./values.js";

const USUAL_STEPS = 100;

/** @type {Study | null} the latest to be started */
let latest = null;
/** @type {Study | null} the latest with a finished seed, so a mistyped one loses no results */
let found = null;
/** @type {unknown} why the last press of Run started nothing */
let refusal = null;
let isStarting = false;

/** @type {HTMLInputElement[][]} each arm's boxes, one a parameter */
let boxes = [[], []];
let boxesKey = "";
/** @type {Map<string, HTMLInputElement>} by arm, world and parameter, with what was typed */
const allBoxes = new Map();

const isBusy = () => isStarting || !!latest?.isRunning;
const metricCount = () =>
  Math.max(
    0,
    ...shownWorlds().map((w) => Object.keys(state.models[w.world_id]?.metrics ?? {}).length),
  );
/** As far as the timeline goes, if there is any way to go. */
const usualSteps = () => tickRange().last - shownTick() || USUAL_STEPS;

/** Both arms are of the chosen world, unless it is compared with another. */
async function readStarts() {
  const starts = await Promise.all(
    shownWorlds().map((world) => readStart(world, tickToRead(world))),
  );
  return [starts[0], starts[starts.length - 1]];
}

function whyNotRun() {
  if (whyNot.rollOut()) return whyNot.rollOut();
  if (isBusy()) return "The arms are running already.";
  if (metricCount() === 0) return "This model has no metrics, so there is nothing to compare.";
  const lacking = shownWorlds().find((world) => tickIn(world) !== shownTick());
  return lacking ? `The world ${lacking.name} does not have ${formatTick(shownTick())}.` : "";
}

/**
 * @param {number} side
 * @param {World} world
 * @param {string} name of a parameter
 */
function boxFor(side, world, name) {
  const key = JSON.stringify([side, world.world_id, name]);
  const props = { name, "aria-label": `${name} in arm ${ARM_NAMES[side]}`, spellcheck: false };
  const box = allBoxes.get(key) ?? html("input", props);
  allBoxes.set(key, box);
  return box;
}

/**
 * An empty box shows the value at the start, and leaves it so. What was typed stays while the
 * page goes to other ticks and worlds.
 * @param {import("./study.js").Start[]} starts
 */
function showParams(starts) {
  const key = JSON.stringify(
    starts.map(({ world, params }) => [world.world_id, Object.keys(params)]),
  );
  if (key !== boxesKey) {
    boxesKey = key;
    boxes = starts.map(({ world, params }, side) =>
      Object.keys(params).map((name) => boxFor(side, world, name)),
    );
    const names = new Set(boxes.flat().map((box) => box.name));
    const rows = [...names].map((name) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, formatValue(name)),
        ...boxes.map((own, side) =>
          html("td", { class: `side-${side}` }, own.find((box) => box.name === name) ?? "–"),
        ),
      ),
    );
    const headings = starts.map(({ world }, side) =>
      html(
        "th",
        { scope: "col" },
        html("b", { class: `side-${side}` }, ARM_NAMES[side]),
        ` ${world.name}`,
      ),
    );
    find("arms-params").replaceChildren(
      html("thead", {}, html("tr", {}, html("td"), ...headings)),
      html("tbody", {}, ...rows),
    );
  }
  starts.forEach(({ params }, side) => {
    for (const box of boxes[side]) {
      const value = params[box.name];
      box.placeholder = typeof value === "string" ? value : toJson(value);
    }
  });
}

/**
 * @param {import("./study.js").Start} start
 * @param {number} side
 */
function typedChanges({ params }, side) {
  const typed = boxes[side].filter((box) => box.value.trim() !== "");
  return Object.fromEntries(
    typed.map(({ name, value }) => [
      name,
      typeof params[name] === "string" ? value : parseTyped(value),
    ]),
  );
}

function readPlan() {
  const [firstSeed, seeds, every] = ["arms-first-seed", "arms-seeds", "arms-every"].map(
    (id) => input(id).valueAsNumber,
  );
  return { firstSeed, seeds, every, steps: input("arms-steps").valueAsNumber || usualSteps() };
}

/** @param {Study} study */
function carryOut(study) {
  refusal = null;
  latest = study;
  return study.run(() => {
    if (study.finished > 0 && found !== study) {
      found = study;
      requestAnimationFrame(() => find("arms-buttons").scrollIntoView({ behavior: "smooth" }));
    }
    update({});
  });
}

async function start() {
  if (!find("arms-form", HTMLFormElement).reportValidity()) return;
  const plan = readPlan();
  isStarting = true;
  update({ isPlaying: false });
  try {
    const starts = await readStarts();
    showParams(starts);
    carryOut(new Study(starts, starts.map(typedChanges), plan, metricCount())).catch(reportError);
  } catch (error) {
    refusal = error;
  }
  isStarting = false;
  update({});
}

/** Where the arms would start, and the way to a fork's own beginning. */
function origin() {
  const worlds = shownWorlds();
  const fork = worlds.find((world) => worlds.some((other) => other.world_id === world.parent_id));
  const tick = fork?.forked_at ?? shownTick();
  const link = { type: "button", class: "link", onclick: () => scrubTo(tick) };
  return [
    "Two arms run from ",
    html("b", {}, formatTick(shownTick())),
    " over the same seeds. ",
    tick !== shownTick() && html("button", link, `Go to the fork, at ${formatTick(tick)}`),
  ];
}

/**
 * @param {World} world
 * @param {Command} command
 */
function isLeftOut(world, { type, status, applied_tick: applied }) {
  if (status !== "applied") return status === "pending";
  // An import is listed under the next tick, but joins the present, or a world's start, at once.
  const tick = shownTick();
  const isEarly =
    type === "import" && (tickToRead(world) === null || tick === (world.forked_at ?? -1));
  return (applied ?? -1) > tick + Number(isEarly);
}

/** A change that was sent to a world is easily taken to be a part of its arm. */
function commandsNote() {
  const { length } = shownWorlds().flatMap((world) =>
    (state.commands[world.world_id] ?? []).filter((command) => isLeftOut(world, command)),
  );
  return (
    length > 0 && note(`The arms leave out ${counted(length, "command")} not applied by this tick.`)
  );
}

function showProgress() {
  const { finished = 0, plan, failure, isRunning } = latest ?? {};
  const isPartial = !!plan && finished < plan.seeds;
  const bar = find("arms-progress");
  bar.hidden = !isRunning;
  bar.style.setProperty("--done", `${(100 * finished) / (plan?.seeds ?? 1)}%`);
  find("arms-stop").hidden = !isRunning;
  find("arms-resume").hidden = isBusy() || !isPartial || finished === 0;
  const count = plan && `${formatCount(finished)} of ${counted(plan.seeds, "seed")}`;
  show(find("arms-status"), isPartial && !isRunning ? `Stopped at ${count}` : count);
  show(
    find("arms-problems"),
    !isBusy() && note(whyNotRun()),
    commandsNote(),
    refusal
      ? problem(refusal)
      : failure && html("h3", {}, `Arm ${failure.arm.name} could not go on`),
    !refusal && failure && problem(failure.error),
  );
}

export function startArms() {
  const isOpen = () => state.panel === "arms" && shownWorlds()[0]?.world_id in state.models;
  bindButton("arms-run", start, whyNotRun);
  bindButton("arms-stop", () => latest?.stop());
  bindButton("arms-resume", () => latest && !isBusy() && carryOut(latest), whyNot.rollOut);
  find("arms-form").onsubmit = (event) => event.preventDefault(); // Enter also clicks Run
  startFindings();
  offerDownloads(() => (found ? [offerRows(found)] : []));
  follow(
    () => isOpen() && momentKey(),
    async () => {
      showParams(await readStarts());
      show(find("arms-unread"));
    },
    (error) => show(find("arms-unread"), problem(error)),
  );
  watch(() => {
    if (!isOpen()) return;
    show(find("arms-origin"), ...origin());
    input("arms-steps").placeholder = String(usualSteps());
    showProgress();
    if (found) showFindings(found);
  });
}
