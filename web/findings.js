// What a study found, under a label that says what was run: it stays while the page moves on to
// other worlds and ticks. Its rows can be saved, and any seed opened as a pair of forks.
import { bindButton, tellError, whyNot } from "./actions.js";
import { pathOf, post, toJson } from "./api.js";
import { toCsv } from "./csv.js";
import { find, html, note, show } from "./dom.js";
import { saveFile } from "./download.js";
import { counted, formatTick, formatValue, sentence } from "./format.js";
import { freeName } from "./names.js";
import { runInBackground } from "./running.js";
import { spreadOf } from "./spread.js";
import { DEFAULT_VIEW, shownTick, shownWorlds, update } from "./state.js";
import { checkUnchanged } from "./study.js";
import { refreshList } from "./sync.js";

/** @typedef {import("./study.js").Study} Study */
/** @typedef {import("./study.js").Arm} Arm */

/** @type {{study: Study | null, finished: number}} */
let drawn = { study: null, finished: 0 };

/** @param {Arm} arm */
const paramsOf = ({ start, changes }) => ({ ...start.params, ...changes });

/**
 * The parameters that were typed, and those in which the other arm differs.
 * @param {Study} study
 * @param {Arm} arm
 */
function telling(study, arm) {
  const [a, b] = study.arms.map(paramsOf);
  return Object.entries(paramsOf(arm)).filter(
    ([name]) => Object.hasOwn(arm.changes, name) || toJson(a[name]) !== toJson(b[name]),
  );
}

/** @param {Study} study */
function describe({ arms, plan, finished }) {
  const [first, last] = [plan.firstSeed, plan.firstSeed + finished - 1];
  const seeds = finished === 1 ? `seed ${first}` : `seeds ${first} to ${last}`;
  return `${counted(plan.steps, "step")} from ${formatTick(arms[0].start.tick)}, with ${seeds}`;
}

/** @param {Study} study */
function label(study) {
  const lines = study.arms.map((arm, side) => {
    const params = telling(study, arm).map(([name, value]) => `${name} = ${toJson(value)}`);
    const text = formatValue([arm.start.world.name, ...params].join(", "));
    return html("li", {}, html("b", { class: `side-${side}` }, arm.name), ` ${text}`);
  });
  const warned = study.arms.filter((arm) => arm.warning);
  return [
    html("h2", {}, describe(study)),
    html("ul", {}, ...lines),
    ...warned.map(({ name, warning }) =>
      html("p", { class: "problem", role: "alert" }, `Arm ${name}: ${sentence(warning)}`),
    ),
    note("Lines are medians. The dark band has half of the seeds, and the light band all."),
  ];
}

/** @param {Study} study with at least one seed finished */
export function showFindings(study) {
  const worlds = shownWorlds();
  const isHere = study.arms.every(
    ({ start }, side) =>
      start.tick === shownTick() && start.world.world_id === (worlds[side] ?? worlds[0]).world_id,
  );
  find("findings").hidden = false;
  find("findings-elsewhere").hidden = isHere;
  if (study === drawn.study && study.finished === drawn.finished) return;
  const seed = find("episode-seed", HTMLInputElement);
  seed.min = String(study.plan.firstSeed);
  seed.max = String(study.plan.firstSeed + study.finished - 1);
  if (study !== drawn.study) seed.value = seed.min;
  drawn = { study, finished: study.finished };
  show(find("findings-label"), ...label(study));
  show(find("findings-body"), ...study.metrics.map((metric) => spreadOf(study, metric)));
}

/** @param {Study} study */
function* rowsOf(study) {
  const { metrics, plan, ticks } = study;
  for (const arm of study.arms) {
    const params = toJson(Object.fromEntries(telling(study, arm)));
    for (const [i, episode] of arm.episodes.entries()) {
      for (const [row, tick] of ticks.entries()) {
        const values = metrics.map((metric) => episode.get(metric)?.[row]);
        yield [arm.name, arm.start.world.name, params, plan.firstSeed + i, tick, ...values];
      }
    }
  }
}

/**
 * @param {Study} study
 * @returns {import("./download.js").Offer}
 */
export function offerRows(study) {
  const names = [...new Set(study.arms.map((arm) => arm.start.world.name))];
  return {
    title: "Arms",
    format: "CSV",
    detail: `Each episode of ${names.join(" and ")}: ${describe(study)}.`,
    async save() {
      const keys = ["arm", "world", "params", "seed", "tick"];
      saveFile(toCsv(keys, study.metrics, rowsOf(study)), `${names.join("-")}-arms`, "csv");
    },
  };
}

/** A fork with an episode's seed has exactly that episode's future. */
async function openEpisode() {
  const { study } = drawn;
  const box = find("episode-seed", HTMLInputElement);
  if (!study || !box.reportValidity()) return;
  const seed = box.valueAsNumber;
  await Promise.all(study.arms.map(({ start }) => checkUnchanged(start)));
  /** @type {World[]} */
  const forks = [];
  for (const { name: arm, start, changes: params } of study.arms) {
    const name = freeName(`${start.world.name.slice(0, 32)}-${arm}-seed-${seed}`);
    const body = { name, seed, params, tick: start.tickToRead };
    forks.push(await post(pathOf(start.world, "/fork"), body));
  }
  await refreshList();
  update({ ...DEFAULT_VIEW, panel: "arms", world: forks[0].name, compare: forks[1].name });
  for (const fork of forks) runInBackground(fork, study.plan.steps).catch(tellError);
}

export function startFindings() {
  bindButton("episode-open", openEpisode, whyNot.rollOut);
  find("episode-form").onsubmit = (event) => event.preventDefault(); // Enter also clicks the button
}
