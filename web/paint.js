// Paints a scene: the floor and its axes, trails, the layers, and a ring around the selection.
import { palette } from "./colours.js";
import { formatNumber } from "./format.js";
import { drawLayer, radiusIn } from "./marks.js";
import { state } from "./state.js";

const RULE_SPACING = 90; // pixels, at least

/**
 * Round values along one axis.
 * @param {number} scale
 * @param {number} shift
 * @param {number} length in pixels
 */
function rulesAlong(scale, shift, length) {
  const rough = RULE_SPACING / Math.abs(scale);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(Math.min(-shift / scale, (length - shift) / scale) / step);
  return Array.from({ length: length / RULE_SPACING + 1 }, (_, i) => (first + i) * step)
    .map((value) => ({ at: Math.round(value * scale + shift), label: formatNumber(value + 0, 10) }))
    .filter(({ at }) => at > 0 && at < length);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Box | undefined} edges
 * @param {Projection} view
 */
function drawFloor(pen, edges, { width, height, scaleX, scaleY, shiftX, shiftY }) {
  const colours = palette();
  /** @type {(value: number, scale: number, shift: number, length: number) => number} */
  const place = (value, scale, shift, length) =>
    Math.min(Math.max(Math.round(value * scale + shift), -2), length + 2);
  const [left, right] = [edges?.left ?? -Infinity, edges?.right ?? Infinity].map((x) =>
    place(x, scaleX, shiftX, width),
  );
  const [top, bottom] = [edges?.top ?? Infinity, edges?.bottom ?? -Infinity].map((y) =>
    place(y, scaleY, shiftY, height),
  );
  pen.fillStyle = colours.paper;
  pen.fillRect(0, 0, width, height);
  pen.fillStyle = colours.edge;
  pen.fillRect(left - 1, top - 1, right - left + 2, bottom - top + 2);
  pen.fillStyle = colours.floor;
  pen.fillRect(left, top, right - left, bottom - top);

  const across = rulesAlong(scaleX, shiftX, width).filter(({ at }) => at >= left && at <= right);
  const up = rulesAlong(scaleY, shiftY, height).filter(({ at }) => at >= top && at <= bottom);
  pen.fillStyle = colours.rule;
  for (const { at } of across) if (at < right) pen.fillRect(at, top, 1, bottom - top);
  for (const { at } of up) if (at < bottom) pen.fillRect(left, at, right - left, 1);

  pen.fillStyle = colours.label;
  pen.font = "10px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.textAlign = "center";
  for (const { at, label } of across) pen.fillText(label, at, Math.min(bottom + 12, height - 9));
  pen.textAlign = "left";
  for (const { at, label } of up)
    pen.fillText(label, Math.max(left - 6 - pen.measureText(label).width, 5), at);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Projection} view
 * @param {Colouring} colouring
 */
function drawTrails(pen, { trails, ids }, view, colouring) {
  pen.lineWidth = 1.5;
  pen.globalAlpha = 0.45;
  for (const [id, path] of trails) {
    if (!ids.includes(id)) continue;
    pen.beginPath();
    for (let i = 0; i < path.length; i += 2) {
      pen.lineTo(path[i] * view.scaleX + view.shiftX, path[i + 1] * view.scaleY + view.shiftY);
    }
    pen.strokeStyle = colouring.inks[colouring.pick(ids.indexOf(id))];
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Projection} view
 */
function drawLinks(pen, { links, columns, look }, view) {
  const [xs, ys] = [columns[look.x], columns[look.y]];
  pen.beginPath();
  for (let i = 0; i < links.length; i += 2) {
    const [from, to] = [links[i], links[i + 1]];
    if (!Number.isFinite(xs[from] + ys[from] + xs[to] + ys[to])) continue;
    pen.moveTo(xs[from] * view.scaleX + view.shiftX, ys[from] * view.scaleY + view.shiftY);
    pen.lineTo(xs[to] * view.scaleX + view.shiftX, ys[to] * view.scaleY + view.shiftY);
  }
  pen.lineWidth = links.length > 4000 ? 0.5 : 2;
  pen.strokeStyle = palette().edge;
  pen.stroke();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Projection} view
 */
function drawSelection(pen, scene, view) {
  const { look, columns, ids, rows } = scene;
  const row = state.entity === null ? -1 : ids.indexOf(state.entity);
  const layer = row >= 0 && look.layers.find((_, index) => rows[index].includes(row));
  if (!layer) return;
  const x = columns[look.x][row] * view.scaleX + view.shiftX;
  const y = columns[look.y][row] * view.scaleY + view.shiftY;
  pen.beginPath();
  pen.arc(x, y, 1.4 * radiusIn(scene, layer, view)(row) + 5, 0, 2 * Math.PI);
  pen.lineWidth = 4;
  pen.strokeStyle = palette().floor;
  pen.stroke();
  pen.lineWidth = 2;
  pen.strokeStyle = palette().selection;
  pen.stroke();
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene | null} scene
 * @param {Projection} view
 * @param {import("./colours.js").Scale} scale
 */
export function paint(canvas, scene, view, scale) {
  const [width, height] = [view.width, view.height].map((size) =>
    Math.round(size * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  if (!pen || width === 0 || height === 0) return;
  pen.setTransform(width / view.width, 0, 0, height / view.height, 0, 0);
  if (!scene?.bounds) return pen.clearRect(0, 0, view.width, view.height);
  const colourings = scene.look.layers.map((layer) => scale.colouring(scene, layer));
  drawFloor(pen, scene.look.edges, view);
  drawTrails(pen, scene, view, colourings[0]);
  colourings.forEach((colouring, index) => {
    if (index === colourings.length - 1) drawLinks(pen, scene, view);
    drawLayer(pen, scene, index, view, colouring);
  });
  drawSelection(pen, scene, view);
}
