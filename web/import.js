// The dialog that imports a table. The server lists the file's columns and the user says what
// becomes of each. A dry run after every change shows what would happen, before it does.
import { bindButton, tell, tellError, whyNot } from "./actions.js";
import { hasStatus, pathOf, post } from "./api.js";
import { openForm } from "./ask.js";
import { find, html, note, show, showOptions } from "./dom.js";
import { counted, formatColumn, formatTick, formatValue, sentence } from "./format.js";
import { columnOf } from "./looks.js";
import { problem } from "./panel.js";
import { shownWorlds, state, update } from "./state.js";
import { refreshShown } from "./sync.js";

/** @typedef {{header: string, column: string | null, needs_choice: boolean}} FileColumn */

const LEAVE_OUT = "(leave out)"; // no column of a world has brackets in its name

const dialog = find("importing", HTMLDialogElement);
const picker = find("import-file", HTMLInputElement);
const target = find("import-world", HTMLSelectElement);
const options = find("import-options", HTMLDetailsElement);
const submit = find("import-submit", HTMLButtonElement);

/** Fixed when the dialog opens, so that nothing behind it can change where the rows go. */
let worlds = /** @type {World[]} */ ([]);
let file = new File([], "");
/** @type {FileColumn[] | null} null until they have been read with the present options */
let columns = null;
/** @type {Map<string, string>} by header, a column of the world's or LEAVE_OUT */
const choices = new Map();
let checking = new AbortController();

const world = () => worlds[Number(target.value)];
const components = () => Object.entries(state.models[world().world_id]?.components ?? {});
const undecided = () =>
  (columns ?? []).filter((each) => each.needs_choice && !choices.get(each.header));

/** How the file is to be read. The names of the boxes are those of the route's options. */
function readingOptions() {
  const boxes = [...options.querySelectorAll("input")];
  return Object.fromEntries(
    boxes.map((box) => [box.name, box.type === "checkbox" ? box.checked || "" : box.value.trim()]),
  );
}

function allOptions() {
  const chosen = (columns ?? []).map(({ header }) => [header, choices.get(header)]);
  const added = [...find("import-with").querySelectorAll("input")].filter((box) => box.checked);
  return {
    ...readingOptions(),
    map: chosen.filter(([, to]) => to && to !== LEAVE_OUT).map((pair) => pair.join("=")),
    ignore: chosen.filter(([, to]) => to === LEAVE_OUT).map(([header]) => header),
    with: added.map((box) => box.value).join(),
  };
}

/** Every field and tag of the world, as an option's value and label. */
function destinations() {
  const names = components().flatMap(([name, fields]) => {
    const ofFields = Object.keys(fields).map((field) => columnOf(name, field));
    return ofFields.length > 0 ? ofFields : name;
  });
  return [...names, "entity_id"].map((name) => [name, formatColumn(name)]);
}

function showColumns() {
  const offered = [[LEAVE_OUT, "leave out"], ...destinations()];
  const rows = (columns ?? []).map(({ header, column, needs_choice: needsChoice }) => {
    const select = html("select", { "aria-label": formatValue(header), name: header });
    const unchosen = needsChoice ? "choose…" : formatColumn(column ?? "as the report says");
    showOptions(select, [["", unchosen], ...offered], choices.get(header) ?? "");
    select.required = needsChoice;
    select.onchange = () => choices.set(header, select.value);
    return html("label", {}, html("span", {}, formatValue(header)), select);
  });
  find("import-columns").replaceChildren(...rows);
}

function showTarget() {
  const { name, last_tick: last, world_id: id } = world();
  show(find("import-title"), `Import ${formatValue(file.name)} into ${name}`);
  const [network] = Object.keys(state.models[id]?.networks ?? {});
  const command = `tickwood import ${name} FILE --network ${network}`;
  show(
    find("import-about"),
    `Each row becomes an entity, ${last < 0 ? "at the start" : `after ${formatTick(last)}`}. `,
    network && html("span", {}, "A list of links needs ", html("code", {}, command), "."),
  );
  const boxes = components().map(([value]) =>
    html("label", {}, html("input", { type: "checkbox", value }), value),
  );
  find("import-with").replaceChildren(...boxes);
}

/** @param {Row} report */
function showReport({ rows, components: given, notes }) {
  const summary = `${counted(rows, "row")} will go into ${world().name}, with ${given.join(", ")}.`;
  show(
    find("import-report"),
    html("b", {}, summary),
    ...notes.map((/** @type {string} */ text) => html("p", {}, sentence(text))),
  );
  submit.disabled = false;
}

/** @param {unknown} error */
function showRefusal(error) {
  const again = html("button", { type: "button", class: "link", onclick: check }, "Check again");
  const isOfFile = hasStatus(error, 400) || hasStatus(error, 413);
  show(find("import-report"), problem(error), !isOfFile && html("p", {}, again));
  options.open ||= /--(encoding|delimiter|decimal|header|no-header|keep)/.test(String(error));
}

function askForChoices() {
  const leaveOut = () => {
    for (const { header } of undecided()) choices.set(header, LEAVE_OUT);
    showColumns();
    check();
  };
  const names = undecided().map(({ header }) => `“${formatValue(header)}”`);
  return html(
    "p",
    {},
    `Choose a field for ${names.join(", ")}, or `,
    html(
      "button",
      { type: "button", class: "link", onclick: leaveOut },
      names.length > 1 ? "leave them out" : "leave it out",
    ),
    ".",
  );
}

/** Tries the import as it is now set up, in place of any try that is under way. */
async function check() {
  checking.abort();
  const { signal } = (checking = new AbortController());
  const send = (/** @type {string} */ route, /** @type {Row} */ query) =>
    post(pathOf(world(), route), file, query, signal);
  submit.disabled = true;
  show(find("import-warning"));
  show(find("import-report"), note("Checking every row…"));
  try {
    if (!columns) {
      showColumns();
      columns = (await send("/import/columns", readingOptions())).columns;
      showColumns();
    }
    // If no header is known then the file may have been misread, and the server can say how.
    const isPartlyKnown = columns?.some(({ header, column }) => column ?? choices.get(header));
    if (isPartlyKnown && undecided().length > 0) show(find("import-report"), askForChoices());
    else showReport(await send("/import", { ...allOptions(), dry_run: true }));
  } catch (error) {
    if (signal.aborted) return;
    showRefusal(error);
    // Where the server's first advice is --map, the page has its own way.
    const isUnmapped = String(error).match(/use --[\w-]+/)?.[0] === "use --map";
    if (isUnmapped && undecided().length > 0) show(find("import-report"), askForChoices());
  }
}

/** @param {Event} event */
function checkChange({ target: changed }) {
  if (changed === target) {
    choices.clear();
    showTarget();
  }
  if (changed === target || options.contains(/** @type {Node} */ (changed))) columns = null;
  check();
}

/** @param {SubmitEvent} event */
async function importRows(event) {
  event.preventDefault();
  if (submit.disabled) return;
  const into = world();
  const controls = find("import-controls", HTMLFieldSetElement);
  controls.disabled = submit.disabled = true;
  show(find("import-report"), note("Importing…"));
  try {
    const { rows, notes } = await post(pathOf(into, "/import"), file, allOptions());
    dialog.close();
    update({ tick: null });
    tell([`Imported ${counted(rows, "row")} into ${into.name}.`, ...notes.map(sentence)].join(" "));
    refreshShown().catch(() => {}); // the rows are in, and the next poll reports any trouble
  } catch (error) {
    if (dialog.open) showRefusal(error);
    else tellError(error);
  }
  controls.disabled = false;
}

function open() {
  [file] = picker.files ?? [];
  picker.value = "";
  worlds = shownWorlds();
  // Of two worlds, an empty one has just invited the user to import.
  const empty = worlds.findIndex((each) => each.entity_count === 0);
  find("import-form", HTMLFormElement).reset();
  showOptions(
    target,
    worlds.map(({ name }, i) => [String(i), name]),
    String(Math.max(empty, 0)),
  );
  find("import-world-row").hidden = worlds.length < 2;
  options.open = false;
  columns = null;
  choices.clear();
  showTarget();
  update({ isPlaying: false });
  openForm(dialog, find("import-warning"));
  check();
}

export function startImport() {
  bindButton("import", () => picker.click(), whyNot.import);
  picker.onchange = open;
  dialog.onchange = checkChange;
  dialog.onsubmit = importRows;
  dialog.onclose = () => checking.abort();
}
