// Writing a model beside the picture. Each run makes a new world from the text, and shows it.
import { bindButton, tellError, whyNot } from "./actions.js";
import { ApiError, fromJson, get, hasStatus, request, toJson } from "./api.js";
import { ask } from "./ask.js";
import { codeBox } from "./codebox.js";
import { removeWorld } from "./disk.js";
import { find, html, note, show } from "./dom.js";
import { saveFile } from "./download.js";
import {
  discardDraft,
  isDraft,
  keepDraft,
  listDrafts,
  newDraftId,
  parseDraft,
  readDraft,
  readModelFile,
} from "./drafts.js";
import { explain, formatValue, sentence } from "./format.js";
import { freeName } from "./names.js";
import { runInBackground } from "./running.js";
import { findWorld, follow, openWorld, state, update, watch } from "./state.js";
import { refreshList } from "./sync.js";
import { parseTyped } from "./values.js";

/** @typedef {import("./drafts.js").Draft} Draft */

const WALKERS = `# Walkers that wander. Change anything, and press Run.
name: walkers
params: {n: 300, speed: 1.0}
components:
  Position: {x: f64, y: f64}
spawn:
  - count: n
    with: Position
processors:
  - name: wander
    do: |
      position.x += random(-speed, speed)
      position.y += random(-speed, speed)
metrics:
  spread: mean(abs(position.x))
view: {x: position.x, y: position.y}
`;

const OPEN = "tickwood-editor"; // what this tab has open, so that a reload comes back to it

/** @type {(name: string, text: string) => Draft} a text that is kept only once it is edited */
const startFrom = (name, text) => ({ id: `from:${name}`, name, text, editedAt: 0 });

const OWN_STARTS = [startFrom("walkers", WALKERS), startFrom("blank", "")];
let starts = OWN_STARTS;
let draft = starts[0];
let isKept = true;
let lastTry = ""; // the id of the world that this draft made last

const code = codeBox("The model's text");
const input = (/** @type {string} */ name) => find(`editor-${name}`, HTMLInputElement);

/** @param {unknown} error */
const complain = (error) => show(find("editor-error"), explain(error));

// ---- Drafts ----

function showChoices() {
  const drafts = listDrafts();
  if (isDraft(draft.id) && !drafts.some(({ id }) => id === draft.id)) drafts.unshift(draft);
  /** @type {(label: string, items: Draft[]) => HTMLElement | false} */
  const group = (label, items) =>
    items.length > 0 &&
    html(
      "optgroup",
      { label },
      ...items.map(({ id, name }) => html("option", { value: id }, formatValue(name || "unnamed"))),
    );
  const choice = find("editor-choice", HTMLSelectElement);
  show(choice, group("Your drafts", drafts), group("Start from", starts));
  choice.value = draft.id;
  find("editor-discard").hidden = !isDraft(draft.id);
  if (find("editor").hidden) return;
  sessionStorage.setItem(OPEN, JSON.stringify(isDraft(draft.id) ? { ...draft, text: "" } : draft));
}

/** @param {string} wanted */
function freeDraftName(wanted) {
  const names = listDrafts().map(({ name }) => name);
  return freeName(wanted, (name) => names.includes(name));
}

const NO_ROOM = "the browser has no room to keep this draft: save it as a file, or discard it";

function keep() {
  const name = input("name");
  if (!isDraft(draft.id) && name.value === draft.name) name.value = freeDraftName(draft.name);
  const id = isDraft(draft.id) ? draft.id : newDraftId();
  const isListed = id === draft.id && name.value === draft.name;
  draft = { id, name: name.value, text: code.area.value, editedAt: Date.now() };
  isKept = keepDraft(draft);
  if (!isKept) complain(NO_ROOM);
  if (!isListed) showChoices();
}

/** @param {Draft} next */
function load(next) {
  if (isKept) {
    draft = next;
    lastTry = "";
    code.write(draft.text);
    input("name").value = draft.name;
    show(find("editor-error"));
    show(find("editor-note"));
  } else {
    complain(NO_ROOM);
  }
  showChoices();
  update({});
}

/**
 * Opens the editor.
 * @param {{name: string, text: string, isOnOffer?: boolean}} [model] without it, on the draft that was edited last
 */
export function openEditor(model) {
  find("editor").hidden = false;
  if (model) {
    const known = listDrafts().find(({ text }) => text === model.text);
    load(known ?? startFrom(model.name, model.text));
    if (!known && !model.isOnOffer) keep();
  } else if (isDraft(draft.id)) {
    showChoices();
  } else {
    load(draft === OWN_STARTS[0] ? (listDrafts()[0] ?? draft) : draft);
  }
  code.area.focus();
  update({});
}

async function loadGallery() {
  /** @type {{name: string, source?: string}[]} */
  const models = await get("/models");
  const gallery = models.flatMap(({ name, source }) => (source ? startFrom(name, source) : []));
  starts = [...OWN_STARTS, ...gallery];
  showChoices();
}

function close() {
  find("editor").hidden = true;
  sessionStorage.removeItem(OPEN);
  find("write-model").focus();
}

function save() {
  const { value } = code.area;
  saveFile(new Blob([value]), draft.name, value.trimStart().startsWith("{") ? "json" : "yaml");
  isKept = true;
}

function discard() {
  ask({
    title: `Discard the draft ${formatValue(draft.name)}?`,
    kind: "grave",
    body: [note("Its text is lost, unless you have saved it as a file. Its worlds stay.")],
    verb: "Discard",
    async submit() {
      discardDraft(draft);
      isKept = true;
      load(listDrafts()[0] ?? starts[0]);
    },
  });
}

// ---- Running ----

async function run() {
  const text = code.area.value;
  const seed = input("seed").value.trim();
  const body = {
    name: freeName(draft.name),
    model_text: text,
    seed: seed ? parseTyped(seed) : null,
  };
  const before = input("replace").checked && findWorld(lastTry);
  const reply = await request("POST", "/worlds", {}, toJson(body)).catch((error) => {
    complain(error); // first, since it takes room from the text
    const isPlaced = error instanceof ApiError && error.reply.pointer === "/model_text";
    if (isPlaced && code.area.value === text) code.mark(error.reply);
  });
  if (!reply) return;
  /** @type {World} */
  const world = fromJson(await reply.text());
  lastTry = world.world_id;
  await refreshList();
  const { panel } = state;
  openWorld(world.name);
  update({ panel });

  // An empty world most likely waits for an import, which its first tick should see.
  const isEmpty = world.entity_count === 0;
  const warning = reply.headers.get("Tickwood-Warning");
  const empty = `${world.name} has no entities, so it was not run. Import some, or press Play.`;
  show(find("editor-note"), isEmpty ? empty : warning && sentence(warning));
  const ticks = input("ticks").valueAsNumber;
  if (ticks > 0 && !isEmpty) {
    // The next try may remove this world while it runs.
    runInBackground(world, ticks).catch((error) => hasStatus(error, 404) || tellError(error));
  }
  if (before) await removeWorld(before);
}

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  const form = find("editor");
  if (form.ariaBusy) return;
  if (whyNot.create()) return complain(whyNot.create());
  form.ariaBusy = "true";
  show(find("editor-error"));
  show(find("editor-note"));
  code.unmark();
  await run().catch(complain);
  form.ariaBusy = null;
}

function showRunControls() {
  const tried = findWorld(lastTry);
  find("editor-replace-row").hidden = !tried;
  show(find("editor-replace-name"), tried && `Remove ${tried.name}, the last try`);
  const button = find("editor-run");
  button.ariaDisabled = String(whyNot.create() !== "");
  button.title = whyNot.create() || "Make a world of this text, and run it (Ctrl+Enter)";
}

export function startEditor() {
  const form = find("editor", HTMLFormElement);
  const choice = find("editor-choice", HTMLSelectElement);
  const file = input("file");
  find("editor-error").before(code.node);
  code.area.addEventListener("input", keep);
  input("name").oninput = keep;
  choice.onchange = () =>
    load(readDraft(choice.value) ?? starts.find(({ id }) => id === choice.value) ?? draft);
  file.onchange = async () => {
    if (file.files?.[0]) await readModelFile(file.files[0]).then(openEditor, complain);
    file.value = "";
  };
  form.onsubmit = submit;
  form.onkeydown = (event) => {
    if (!(event.ctrlKey || event.metaKey) || !["Enter", "s"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "s") save();
    else form.requestSubmit();
  };
  bindButton("write-model", () => openEditor());
  bindButton("editor-open", () => file.click());
  bindButton("editor-save", save);
  bindButton("editor-discard", discard);
  bindButton("editor-close", close);
  watch(showRunControls);
  follow(() => !form.hidden && state.me?.name, loadGallery, complain);

  addEventListener("beforeunload", (event) => isKept || event.preventDefault());
  // Another tab may have the same draft open.
  addEventListener("storage", ({ key, newValue }) => {
    const edited = key === draft.id && parseDraft(newValue);
    if (edited) load(edited);
    else showChoices();
  });
  const open = parseDraft(sessionStorage.getItem(OPEN));
  form.hidden = !open;
  load(open ? ((isDraft(open.id) ? readDraft(open.id) : open) ?? draft) : draft);
}
