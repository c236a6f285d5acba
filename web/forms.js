// Making worlds: the dialogs that create and fork.
import { bindButton, tellError, whyNot } from "./actions.js";
import { fromJson, get, pathOf, post } from "./api.js";
import { find, html, show, showOptions } from "./dom.js";
import { readModelFile } from "./drafts.js";
import { openEditor } from "./editor.js";
import { explain, formatTick, formatValue, sentence } from "./format.js";
import { freeName } from "./names.js";
import { runInBackground } from "./running.js";
import { openWorld, shownWorlds, tickIn, tickToRead, update } from "./state.js";
import { refreshList } from "./sync.js";
import { offerParams, parseTyped } from "./values.js";

/** For the bundled models that start empty: a file under /ui/, and what it holds. */
const EXAMPLES = new Map([
  ["life", ["r-pentomino.csv", "the R-pentomino"]],
  ["nbody", ["outer-planets.csv", "the Sun and the outer planets"]],
]);

/** @param {string} id */
const input = (id) => find(id, HTMLInputElement);

/**
 * Opens a dialog. If `submit` fails it stays open, with the reason and with all that was typed.
 * @param {string} id
 * @param {() => Promise<void>} submit
 */
function openDialog(id, submit) {
  const dialog = find(id, HTMLDialogElement);
  const button = find(`${id}-submit`, HTMLButtonElement);
  show(find(`${id}-error`));
  find(`${id}-cancel`).onclick = () => dialog.close();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    await submit().then(
      () => dialog.close(),
      (error) => show(find(`${id}-error`), explain(error)),
    );
    button.disabled = false;
  };
  update({ isPlaying: false });
  dialog.showModal();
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
  const tick = parent.running ? tickIn(parent) : tickToRead(parent);
  const behind = parent.last_tick - tickIn(parent);
  show(find("fork-title"), `Fork ${parent.name} at ${formatTick(tickIn(parent))}`);
  const { params } = await get(pathOf(parent, "/model"), { tick });
  const readParams = offerParams(find("fork-params"), params);
  input("fork-name").value = freeName(`${parent.name}-fork`);
  input("fork-seed").value = "";
  input("fork-seed").placeholder = String(parent.seed);
  find("fork-run-row").hidden = behind === 0;
  show(find("fork-run-name"), `Run it to ${formatTick(parent.last_tick)}, where ${parent.name} is`);

  openDialog("fork", async () => {
    const body = { ...nameAndSeed("fork"), tick, params: readParams() };
    const child = await post(pathOf(parent, "/fork"), body);
    await refreshList();
    update({ compare: child.name, tick: null });
    if (child.warning) tellError(child.warning);
    if (behind > 0 && input("fork-run").checked) runInBackground(child, behind).catch(tellError);
  });
}

export function startForms() {
  bindButton("new-world", create, whyNot.create);
  bindButton("first-world", create, whyNot.create);
  bindButton("fork-here", fork, whyNot.fork);
}
