// The picture of the chosen world, and beside it that of the compared one.
import { bindButton } from "./actions.js";
import { Camera } from "./camera.js";
import { ColumnReader } from "./columns.js";
import { batchesOf } from "./crowd.js";
import { find, html, show, showOptions } from "./dom.js";
import { offerDownloads, saveFile } from "./download.js";
import { counted, formatColumn, formatTick, sentence } from "./format.js";
import { bindGestures } from "./gestures.js";
import { keysOf, legendElements, legendsOf } from "./legend.js";
import { MOST_LINKS } from "./lines.js";
import { DIRECTION, lookOf, numericColumns, SPEED } from "./looks.js";
import { enlargedRadius, entityAt } from "./marks.js";
import { paint } from "./paint.js";
import { Scale } from "./scale.js";
import { loadScene } from "./scene.js";
import { snapshot } from "./snapshot.js";
import {
  follow,
  momentKey,
  select,
  shownTick,
  shownWorlds,
  state,
  tickIn,
  tickToRead,
  update,
  watch,
} from "./state.js";

const camera = new Camera();
let isPaintDue = false;

class Pane {
  /** @type {Scene | null} */
  scene = null;
  reader = new ColumnReader();
  scale = new Scale();
  name = "";
  facts = "";
  remark = "";
  /** @type {Batch[]} */
  batches = [];
  /** @type {Key[]} */
  keys = [];
  caption = html("figcaption");
  canvas = html("canvas", { tabindex: 0, role: "img" });
  message = html("p", { class: "message" });
  footnote = html("p", { class: "footnote" });

  /** @param {number} side */
  constructor(side) {
    this.figure = html(
      "figure",
      { class: `pane side-${side}` },
      this.caption,
      this.canvas,
      this.message,
      this.footnote,
    );
    new ResizeObserver(repaint).observe(this.canvas);
    bindGestures(this.canvas, {
      pan: (dx, dy) => (camera.pan(this.view(), dx, dy), repaint()),
      zoom: (factor, x, y) => this.zoom(factor, x, y),
      pick: (x, y, reach) =>
        select(this.scene && entityAt(this.scene, this.batches, this.view(), x, y, reach)),
      fit,
    });
  }

  view() {
    return camera.project(this.canvas.clientWidth, this.canvas.clientHeight);
  }

  /** @type {(factor: number, x?: number, y?: number) => void} */
  zoom(factor, x, y) {
    camera.zoom(this.view(), factor, x, y);
    repaint();
  }

  /**
   * @param {World} world
   * @param {PromiseSettledResult<Scene>} loaded
   * @param {string} remark
   */
  present(world, loaded, remark) {
    const scene = (this.scene = loaded.status === "fulfilled" ? loaded.value : null);
    this.name = world.name;
    this.facts = scene
      ? `${formatTick(scene.tick)}${remark} · ${counted(scene.ids.length, "entity", "entities")}`
      : "";
    show(this.caption, html("b", {}, world.name), html("span", {}, this.facts));
    show(
      this.message,
      loaded.status === "rejected" ? sentence(loaded.reason) : whyBlank(loaded.value),
    );
    this.canvas.ariaLabel = `Picture of ${world.name}: ${this.facts}`;
  }

  /** Sorts the scene by its colours, which depend on the scale and the theme. */
  colour() {
    const { scene, scale } = this;
    const colourings = scene?.groups.map((group) => scale.colouring(scene, group)) ?? [];
    this.batches = scene ? batchesOf(scene, colourings) : [];
    this.keys = scene ? keysOf(scene, colourings) : [];
  }

  paint() {
    const view = this.view();
    paint(this.canvas, this.scene, this.batches, view, devicePixelRatio);
    this.remark = this.scene?.bounds ? remarkOn(this.scene, this.batches, view) : "";
    show(this.footnote, this.remark);
  }

  /** @param {number} ratio */
  portrait(ratio) {
    const canvas = html("canvas");
    paint(canvas, this.scene, this.batches, this.view(), ratio);
    return canvas;
  }
}

const panes = [new Pane(0), new Pane(1)];
const scenes = () => panes.flatMap((pane) => pane.scene ?? []);

const shownPanes = () => panes.filter((pane) => !pane.figure.hidden);

/** @param {Scene} scene */
function whoIsLost({ groups, look }) {
  const [x, y] = [look.x, look.y].map(formatColumn);
  /** @type {(cause: keyof Placed["lost"], what: string) => string} */
  const say = (cause, what) => {
    const count = groups.reduce((sum, { lost }) => sum + lost[cause], 0);
    const who = counted(count, "entity is", "entities are");
    return count > 0 ? `${who} not drawn: ${x} or ${y} is ${what}.` : "";
  };
  return `${say("infinite", "infinite")} ${say("notNumbers", "NaN")}`.trim();
}

/** @param {Scene} scene */
function whyBlank(scene) {
  const { ids, bounds, look } = scene;
  if (ids.length === 0) return "There are no entities at this tick. Import a CSV file to add some.";
  if (bounds) return "";
  const [x, y] = [look.x, look.y].map(formatColumn);
  return whoIsLost(scene) || `No entity has both ${x} and ${y}. Choose other fields below.`;
}

/**
 * Whatever would mislead someone who took the picture at its word.
 * @param {Scene} scene
 * @param {Batch[]} batches
 * @param {Projection} view
 */
function remarkOn(scene, batches, view) {
  const every = Math.ceil((scene.links?.arrows.length ?? 0) / MOST_LINKS);
  const remarks = [
    whoIsLost(scene),
    batches.some((batch) => enlargedRadius(scene, batch, view) > 0) &&
      "Rare kinds are drawn larger.",
    every > 1 && `One link in ${every} is drawn.`,
  ];
  return remarks.filter(Boolean).join(" ");
}

function repaint() {
  if (isPaintDue) return;
  isPaintDue = true;
  requestAnimationFrame(() => {
    isPaintDue = false;
    for (const pane of shownPanes()) pane.paint();
  });
}

let explained = "";

function recolour() {
  for (const pane of panes) pane.colour();
  const legends = legendsOf(shownPanes());
  if (explained !== (explained = JSON.stringify(legends)))
    show(find("legend"), ...legends.flatMap(legendElements));
  repaint();
}

/** @returns {import("./download.js").Offer[]} */
function offerPicture() {
  const save = async () => {
    const sitters = shownPanes();
    const [{ look, tick }] = scenes();
    const stem = `${sitters.map((pane) => pane.name).join("-and-")}-${formatTick(tick)}`;
    saveFile(await snapshot(sitters, look, legendsOf(sitters)), stem, "png");
  };
  const detail = "What is in view, with its caption and legend.";
  const obstacle = scenes().some((scene) => scene.bounds) ? "" : "Nothing is drawn at this tick.";
  return [{ title: "Picture", format: "PNG", detail, obstacle, save }];
}

function fit() {
  camera.reset();
  camera.frame(scenes());
  repaint();
}

/** The look of each shown world, once all their models are known. */
function looks() {
  const models = shownWorlds().map((world) => state.models[world.world_id]);
  return models.every(Boolean) ? models.map((model) => lookOf(model, state)) : [];
}

let framed = "";
let coloured = "";

/** Both sides change at once, so that they never show different ticks. */
async function load() {
  const worlds = shownWorlds();
  const wanted = looks();
  const remarks = worlds.map((world) =>
    world.last_tick < shownTick() ? ", its last" : tickIn(world) > shownTick() ? ", its first" : "",
  );
  const loaded = await Promise.allSettled(
    worlds.map((world, i) => loadScene(panes[i].reader, world, wanted[i], tickToRead(world))),
  );
  panes.forEach((pane, i) => {
    pane.figure.hidden = !worlds[i];
    if (worlds[i]) pane.present(worlds[i], loaded[i], remarks[i]);
    else pane.scene = null;
  });

  const [{ x, y }] = wanted;
  const id = worlds[0].world_id;
  if (framed !== (framed = `${id} ${x} ${y}`)) camera.reset();
  const colours = wanted.map(({ colour, palette, labels, layers }) =>
    JSON.stringify([colour, palette, labels, layers[0].ground?.column]),
  );
  if (coloured !== (coloured = `${id} ${colours}`)) {
    panes[0].scale = new Scale();
    panes[1].scale = colours[1] === colours[0] ? panes[0].scale : new Scale();
  }
  for (const { scene, scale } of panes) if (scene) scale.widen(scene);
  camera.frame(scenes());
  recolour();
}

/** @type {Promise<void> | null} */
let loading = null;

/** Waits for the picture that the latest change of the state has asked for. False if there is none. */
export async function pictureLoaded() {
  await null; // for the watchers to see that change
  const isLoading = loading !== null;
  await Promise.allSettled([loading]);
  return isLoading;
}

let offered = "";

function showChoices() {
  const [look] = looks();
  if (!look) return;
  const names = [...numericColumns(state.models[shownWorlds()[0].world_id]).keys()];
  if (offered === (offered = JSON.stringify([look, names]))) return;
  const fields = names.map((name) => [name, formatColumn(name)]);
  const derived = look.heading
    ? [
        [SPEED, "speed"],
        [DIRECTION, "direction"],
      ]
    : [];
  const plain = ["none", look.layers.length > 1 ? "kind" : "none"];
  showOptions(find("x", HTMLSelectElement), fields, look.x);
  showOptions(find("y", HTMLSelectElement), fields, look.y);
  showOptions(find("colour", HTMLSelectElement), [plain, ...derived, ...fields], look.colour);
}

export function startStage() {
  panes[1].figure.hidden = true;
  find("panes").prepend(...panes.map((pane) => pane.figure));
  for (const key of ["x", "y", "colour"]) {
    const choice = find(key, HTMLSelectElement);
    choice.onchange = () => update({ [key]: choice.value });
  }
  bindButton("zoom-in", () => panes[0].zoom(1.5));
  bindButton("zoom-out", () => panes[0].zoom(1 / 1.5));
  bindButton("fit", fit);
  follow(
    () => looks().length > 0 && [momentKey(), looks()],
    () => (loading = load().finally(() => (loading = null))),
    reportError,
    0,
  );
  follow(
    () => [state.entity, state.isDark],
    async () => recolour(),
    reportError,
    0,
  );
  watch(showChoices);
  offerDownloads(offerPicture);
}
