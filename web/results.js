// The files that a world gives: its charts' numbers, its table and its pack. And opening a pack.
import { bindButton, tell, tellError, whyNot } from "./actions.js";
import { fromJson, hasStatus, pathOf, post } from "./api.js";
import { toCsv } from "./csv.js";
import { find } from "./dom.js";
import { fetchFile, offerDownloads, saveFile } from "./download.js";
import { formatTick, formatValue } from "./format.js";
import { freeName } from "./names.js";
import { openWorld, state, tickIn } from "./state.js";
import { pinTick, refreshList } from "./sync.js";

/** @typedef {import("./download.js").Offer} Offer */

/** @param {World[]} worlds */
const namesOf = (worlds) => worlds.map((world) => world.name).join(" and ");

/**
 * @param {World} world
 * @param {string} route one that gives rows over every stored tick
 * @param {Row} query
 * @param {AbortSignal} signal
 * @returns {Promise<Row[]>}
 */
async function readRows(world, route, query, signal) {
  return fromJson(await (await fetchFile(pathOf(world, route), query, signal)).text()).rows;
}

/**
 * A row for each world and tick, with a column for whatever any of them has.
 * @param {World[]} worlds
 * @param {Row[][]} sides each world's rows, of which those at one tick are joined
 * @param {string} subject
 */
function saveHistory(worlds, sides, subject) {
  const names = new Set();
  const rows = sides.flatMap((own, side) =>
    [...Map.groupBy(own, (row) => row.tick)].map(([tick, parts]) => {
      const values = new Map(parts.flatMap(Object.entries));
      for (const name of values.keys()) names.add(name);
      return { keys: [worlds[side].name, tick], values };
    }),
  );
  names.delete("tick");
  const columns = [...names];
  const cells = rows.map(({ keys, values }) => [...keys, ...columns.map((c) => values.get(c))]);
  const stem = [...worlds.map((world) => world.name), subject].join("-");
  saveFile(toCsv(["world", "tick"], columns, cells), stem, "csv");
}

/**
 * @param {World[]} worlds
 * @returns {Offer}
 */
function offerMetrics(worlds) {
  const expressions = state.chart;
  const hasOwn = (/** @type {World} */ world) =>
    Object.keys(state.models[world.world_id]?.metrics ?? {}).length > 0;
  /** @param {AbortSignal} signal */
  const save = async (signal) => {
    const modelRows = worlds.map((world) =>
      hasOwn(world) ? readRows(world, "/metrics", {}, signal) : [],
    );
    /** @type {Row[][]} */
    const sides = await Promise.all(modelRows);
    // As in its chart, an expression may fit only one of the worlds.
    for (const expr of expressions) {
      const tries = await Promise.allSettled(
        worlds.map((world) => readRows(world, "/metrics", { expr }, signal)),
      );
      const isUnfit = (/** @type {unknown} */ error) =>
        hasStatus(error, 400) || hasStatus(error, 404);
      const fitsOne = tries.some(({ status }) => status === "fulfilled");
      tries.forEach((tried, side) => {
        if (tried.status === "fulfilled") sides[side] = sides[side].concat(tried.value);
        else if (!fitsOne || !isUnfit(tried.reason)) throw tried.reason;
      });
    }
    saveHistory(worlds, sides, "metrics");
  };
  return {
    title: "Metrics",
    format: "CSV",
    detail: `The charts’ numbers at every stored tick of ${namesOf(worlds)}.`,
    obstacle: expressions.length > 0 || worlds.some(hasOwn) ? "" : "There is no chart yet.",
    save,
  };
}

/**
 * @param {World[]} worlds
 * @returns {Offer}
 */
function offerEntity(worlds) {
  const { entity } = state;
  /** @param {AbortSignal} signal */
  const save = async (signal) => {
    const read = (/** @type {World} */ world) =>
      readRows(world, `/entities/${entity}/trace`, {}, signal).catch((error) => {
        if (hasStatus(error, 404)) return [];
        throw error;
      });
    const sides = await Promise.all(worlds.map(read));
    if (sides.every((rows) => rows.length === 0))
      throw new Error(`entity ${entity} is not alive at any stored tick`);
    saveHistory(worlds, sides, `entity-${entity}`);
  };
  return {
    title: "Entity",
    format: "CSV",
    detail: `The fields of entity ${entity} at every tick of its life in ${namesOf(worlds)}.`,
    obstacle: entity === null ? "Select an entity first." : "",
    save,
  };
}

/**
 * @param {World} world
 * @returns {Offer}
 */
function offerTable(world) {
  const { where } = state;
  const tick = tickIn(world);
  const tickToSave = pinTick(world);
  const which = where ? `where ${formatValue(where)}` : "";
  return {
    title: "Table",
    format: "CSV",
    detail: `Every entity of ${world.name} at ${formatTick(tick)} ${which}`.trim() + ".",
    async save(signal) {
      const moment = (await tickToSave()) === null ? { now: true } : { tick };
      const file = await fetchFile(pathOf(world, "/export"), { where, ...moment }, signal);
      saveFile(file, `${world.name}-${tick < 0 ? "start" : `tick-${tick}`}`, "csv");
    },
  };
}

/**
 * @param {World} world
 * @returns {Offer}
 */
function offerPack(world) {
  return {
    title: "Run",
    format: "pack",
    detail: `All of ${world.name} and its history, to open in any Tickwood.`,
    obstacle: world.history === "durable" ? "" : "Only a world with a durable history has one.",
    async save(signal) {
      saveFile(await fetchFile(pathOf(world, "/pack"), {}, signal), world.name, "twpack");
    },
  };
}

/**
 * It keeps the name that it was packed with, if that is free.
 * @param {File} file
 */
async function openPack(file) {
  tell(`Opening ${formatValue(file.name)}…`);
  const world = await post("/unpack", file).catch((error) => {
    if (error.reply?.code !== "exists") throw error;
    return post("/unpack", file, { name: freeName(file.name.replace(/\.twpack$/, "")) });
  });
  await refreshList();
  openWorld(world.name);
  tell(`Added ${world.name}, up to ${formatTick(world.last_tick)}.`);
}

export function startResults() {
  offerDownloads((worlds) => [
    offerMetrics(worlds),
    offerEntity(worlds),
    offerTable(worlds[0]),
    offerPack(worlds[0]),
  ]);
  const chooser = find("pack-file", HTMLInputElement);
  bindButton("open-pack", () => chooser.click(), whyNot.create);
  chooser.onchange = () => {
    const [file] = chooser.files ?? [];
    chooser.value = "";
    if (file) openPack(file).catch(tellError);
  };
}
