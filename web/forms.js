// Making worlds: the dialogs that create and fork.
import { bindButton, tellError, whyNot } from "./actions.js";
import { fromJson, get, pathOf, post, toJson } from "./api.js";
import { find, html, show, showOptions } from "./dom.js";
import { explain, formatTick, formatValue, sentence } from "./format.js";
import { runInBackground } from "./running.js";
import { findWorld, openWorld, shownWorlds, tickIn, tickToRead, update } from "./state.js";
import { refreshList } from "./sync.js";

/** For the bundled models that start empty: a file under /ui/, and what it holds. */
const EXAMPLES = new Map([
  ["life", ["r-pentomino.csv", "the R-pentomino"]],
  ["nbody", ["outer-planets.csv", "the Sun and the outer planets"]],
]);

/** @param {string} id */
const input = (id) => find(id, HTMLInputElement);

/** @param {string} base */
function freeName(base) {
  const stem =
    base
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[_.-]+/, "")
      .slice(0, 58) || "world";
  let name = stem;
  for (let i = 2; findWorld(name); i++) name = `${stem}-${i}`;
  return name;
}

/**
 * What is not JSON goes as text, for the server to take or to refuse by name.
 * @param {string} text
 */
function parseTyped(text) {
  try {
    return fromJson(text.trim().replace(/^(-?)\./, "$10."));
  } catch {
    return text;
  }
}

/**
 * Shows a box for each parameter.
 * @param {string} id
 * @param {Record<string, unknown>} params
 * @returns {() => Row} reads those that the user has changed
 */
function offerParams(id, params) {
  const boxes = Object.entries(params).map(([name, value]) =>
    html("input", {
      name,
      value: typeof value === "string" ? value : toJson(value),
      spellcheck: false,
    }),
  );
  find(id).replaceChildren(...boxes.map((box) => html("label", {}, formatValue(box.name), box)));
  const isChanged = (/** @type {HTMLInputElement} */ box) => box.value !== box.defaultValue;
  for (const box of boxes) box.oninput = () => box.classList.toggle("changed", isChanged(box));
  const read = (/** @type {HTMLInputElement} */ { name, value }) => [
    name,
    typeof params[name] === "string" ? value : parseTyped(value),
  ];
  return () => Object.fromEntries(boxes.filter(isChanged).map(read));
}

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

async function create() {
  /** @type {{name: string, description?: string, params?: Row, text?: string}[]} */
  const models = await get("/models");
  const choice = find("create-model", HTMLSelectElement);
  const file = input("create-file");
  const chosen = () => models[Number(choice.value)];
  const example = () => (chosen().text ? undefined : EXAMPLES.get(chosen().name));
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
    readParams = offerParams("create-params", params ?? {});
    find("create-example-row").hidden = !example();
    show(find("create-example-name"), `Start with ${example()?.[1]}`);
  };
  choice.onchange = () => choose(Number(choice.value));
  find("create-browse").onclick = () => file.click();
  file.onchange = async () => {
    try {
      const text = (await file.files?.[0].text()) ?? "";
      // Only the server reads YAML, so such a file starts with its own parameters.
      const stem = file.files?.[0].name.match(/^(.*)\.ya?ml$/i)?.[1];
      const { name = stem ?? "unnamed", description, params } = stem ? {} : fromJson(text);
      choose(models.push({ name: String(name), description, params, text }) - 1);
    } catch (error) {
      show(find("create-error"), `That is not a model file. ${sentence(error)}`);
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
  const { resources } = await get(pathOf(parent, "/state"), { tick });
  const readParams = offerParams("fork-params", resources.Params ?? {});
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
