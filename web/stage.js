// The picture of the chosen world, and beside it that of the compared one.
import { bindButton } from "./actions.js";
import { Camera } from "./camera.js";
import { Scale } from "./colours.js";
import { find, html, show, showOptions } from "./dom.js";
import { counted, formatColumn, formatTick, sentence } from "./format.js";
import { bindGestures } from "./gestures.js";
import { DIRECTION, lookOf, numericColumns, SPEED } from "./looks.js";
import { entityAt } from "./marks.js";
import { paint } from "./paint.js";
import { loadScene } from "./scene.js";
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
  scale = new Scale();
  caption = html("figcaption");
  canvas = html("canvas", { tabindex: 0, role: "img" });
  message = html("p", { class: "message" });

  /** @param {number} side */
  constructor(side) {
    this.figure = html(
      "figure",
      { class: `pane side-${side}` },
      this.caption,
      this.canvas,
      this.message,
    );
    new ResizeObserver(repaint).observe(this.canvas);
    bindGestures(this.canvas, {
      pan: (dx, dy) => (camera.pan(this.view(), dx, dy), repaint()),
      zoom: (factor, x, y) => this.zoom(factor, x, y),
      pick: (x, y, reach) => select(this.scene && entityAt(this.scene, this.view(), x, y, reach)),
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
    const facts = scene
      ? `${formatTick(scene.tick)}${remark} · ${counted(scene.ids.length, "entity", "entities")}`
      : "";
    show(this.caption, html("b", {}, world.name), html("span", {}, facts));
    show(
      this.message,
      loaded.status === "rejected" ? sentence(loaded.reason) : whyBlank(loaded.value),
    );
    this.canvas.ariaLabel = `Picture of ${world.name}: ${facts}`;
  }
}

const panes = [new Pane(0), new Pane(1)];
const scenes = () => panes.flatMap((pane) => pane.scene ?? []);

/** @param {Scene} scene */
function whyBlank({ ids, bounds, look }) {
  if (ids.length === 0) return "There are no entities at this tick. Import a CSV file to add some.";
  const [x, y] = [look.x, look.y].map(formatColumn);
  return bounds ? "" : `No entity has both ${x} and ${y}. Choose other fields below.`;
}

function repaint() {
  if (isPaintDue) return;
  isPaintDue = true;
  requestAnimationFrame(() => {
    isPaintDue = false;
    for (const pane of panes) paint(pane.canvas, pane.scene, pane.view(), pane.scale);
    show(find("legend"), ...(panes[0].scene?.bounds ? panes[0].scale.legend(panes[0].scene) : []));
  });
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
    worlds.map((world, i) => loadScene(world, wanted[i], tickToRead(world))),
  );
  panes.forEach((pane, i) => {
    pane.figure.hidden = !worlds[i];
    if (worlds[i]) pane.present(worlds[i], loaded[i], remarks[i]);
    else pane.scene = null;
  });

  const [{ x, y }] = wanted;
  const id = worlds[0].world_id;
  if (framed !== (framed = `${id} ${x} ${y}`)) camera.reset();
  const colours = wanted.map((look) => look.colour);
  if (coloured !== (coloured = `${id} ${colours}`)) {
    panes[0].scale = new Scale();
    panes[1].scale = colours[1] === colours[0] ? panes[0].scale : new Scale();
  }
  for (const { scene, scale } of panes) if (scene) scale.widen(scene);
  camera.frame(scenes());
  repaint();
}

function showChoices() {
  const [look] = looks();
  if (!look) return;
  const names = [...numericColumns(state.models[shownWorlds()[0].world_id]).keys()];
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
  find("panes").append(...panes.map((pane) => pane.figure));
  for (const key of ["x", "y", "colour"]) {
    const choice = find(key, HTMLSelectElement);
    choice.onchange = () => update({ [key]: choice.value });
  }
  bindButton("zoom-in", () => panes[0].zoom(1.5));
  bindButton("zoom-out", () => panes[0].zoom(1 / 1.5));
  bindButton("fit", fit);
  follow(() => looks().length > 0 && [momentKey(), looks()], load, reportError, 0);
  follow(
    () => [state.entity, state.isDark],
    async () => repaint(),
    reportError,
    0,
  );
  watch(showChoices);
}
