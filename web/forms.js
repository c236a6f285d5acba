// Making worlds: the dialogs that create and fork.
import { bindButton, tellError, whyNot } from "./actions.js";
import { fromJson, get, pathOf, post } from "./api.js";
import { bindSubmit, openForm } from "./ask.js";
import { find, html, input, show, showOptions } from "./dom.js";
import { readModelFile } from "./drafts.js";
import { openEditor } from "./editor.js";
import { explain, formatTick, formatValue, sentence } from "./format.js";
import { freeName } from "./names.js";
import { runInBackground } from "./running.js";
import { findWorld, openWorld, shownWorlds, tickIn, update } from "./state.js";
import { pinTick, refreshList } from "./sync.js";
import { offerParams, parseTyped } from "./values.js";

/** For the bundled models that start empty: a file under /ui/, and what it holds. */
const EXAMPLES = new Map([
  ["life", ["r-pentomino.csv", "the R-pentomino"]],
  ["nbody", ["outer-planets.csv", "the Sun and the outer planets"]],
]);

/**
 * @param {string} id
 * @param {() => Promise<void>} submit
 */
function openDialog(id, submit) {
  const [dialog, line] = [find(id, HTMLDialogElement), find(`${id}-error`)];
  update({ isPlaying: false });
  bindSubmit(dialog, line, submit);
  openForm(dialog, line);
}

/** @param {string} id */
function nameAndSeed(id) {
  const seed = input(`${id}-seed`).value.trim();
  return { name: input(`${id}-name`).value.trim() || null, seed: seed ? parseTyped(seed) : null };
}

/**
 * @param {World} world
 * @param {Blob} file
 */
const importInto = (world, file) => post(pathOf(world, "/import"), file);

/** @typedef {{name: string, description?: string, params?: Row, text?: string, source?: string}} Offer */

/**
 * Only the server reads YAML, and only it places a fault. So any file but sound JSON is offered
 * as it is, and starts with its own parameters.
 * @param {{name: string, text: string}} file
 * @returns {Offer}
 */
function offerOf(file) {
  try {
    const { name = file.name, description, params = {} } = fromJson(file.text);
    offerParams(html("div"), params); // fails if they are not declared properly
    return { name: String(name), description, params, text: file.text };
  } catch {
    return file;
  }
}

async function create() {
  /** @type {Offer[]} */
  const models = await get("/models");
  const choice = find("create-model", HTMLSelectElement);
  const file = input("create-file");
  const chosen = () => models[Number(choice.value)];
  const example = () => (chosen().text !== undefined ? undefined : EXAMPLES.get(chosen().name));
  let readParams = () => ({});

  const choose = (/** @type {number} */ index) => {
    const labels = models.map(({ name, text }, i) => [
      String(i),
      formatValue(name) + (text ? " (file)" : ""),
    ]);
    showOptions(choice, labels, String(index));
    const { name, description, params } = chosen();
    show(find("create-description"), description && sentence(description));
    show(find("create-error"));
    input("create-name").value = freeName(name);
    readParams = offerParams(find("create-params"), params ?? {});
    find("create-edit").hidden = (chosen().text ?? chosen().source) === undefined;
    find("create-example-row").hidden = !example();
    show(find("create-example-name"), `Start with ${example()?.[1]}`);
  };
  choice.onchange = () => choose(Number(choice.value));
  find("create-edit").onclick = () => {
    const { name, text, source = "" } = chosen();
    find("create", HTMLDialogElement).close();
    openEditor({ name, text: text ?? source, isOnOffer: text === undefined });
  };
  find("create-browse").onclick = () => file.click();
  file.onchange = async () => {
    try {
      if (file.files?.[0]) choose(models.push(offerOf(await readModelFile(file.files[0]))) - 1);
    } catch (error) {
      show(find("create-error"), explain(error));
    }
    file.value = "";
  };
  choose(
    Math.max(
      models.findIndex(({ name }) => name === "boids"),
      0,
    ),
  );

  openDialog("create", async () => {
    // A file goes as it was written: parsing it here would turn a float's 1.0 into an integer's 1.
    const { name, text } = chosen();
    const model = text === undefined ? { model: name } : { model_text: text };
    const world = await post("/worlds", {
      ...model,
      ...nameAndSeed("create"),
      params: readParams(),
    });
    const first = input("create-example").checked && example()?.[0];
    if (first) await importInto(world, await (await fetch(first)).blob()).catch(tellError);
    await refreshList();
    openWorld(world.name);
  });
}

async function fork() {
  const [parent] = shownWorlds();
  const tickToFork = pinTick(parent);
  const isPast = tickIn(parent) < parent.last_tick;
  update({ isPlaying: false });
  show(find("fork-title"), `Fork ${parent.name} at ${formatTick(tickIn(parent))}`);
  const { params } = await get(pathOf(parent, "/model"), { tick: await tickToFork() });
  const readParams = offerParams(find("fork-params"), params);
  input("fork-name").value = freeName(`${parent.name}-fork`);
  input("fork-seed").value = "";
  input("fork-seed").placeholder = String(parent.seed);
  find("fork-run-row").hidden = !isPast;
  show(find("fork-run-name"), `Run it to ${formatTick(parent.last_tick)}, where ${parent.name} is`);

  openDialog("fork", async () => {
    const body = { ...nameAndSeed("fork"), tick: await tickToFork(), params: readParams() };
    const child = await post(pathOf(parent, "/fork"), body);
    await refreshList();
    update({ compare: child.name, tick: null });
    if (child.warning) tellError(child.warning);
    const behind = (findWorld(parent.world_id) ?? parent).last_tick - child.last_tick;
    if (behind > 0 && (!isPast || input("fork-run").checked))
      runInBackground(child, behind).catch(tellError);
  });
}

export function startForms() {
  bindButton("new-world", create, whyNot.create);
  bindButton("first-world", create, whyNot.create);
  bindButton("fork-here", fork, whyNot.fork);
}
