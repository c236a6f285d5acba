// Paints a scene. The floor, cells and crowds go into a sheet of pixels, which reaches the canvas in
// one copy. Over that go whatever has smooth edges: trails, a few links and marks, the axes' labels,
// and a ring around the selection.
import { palette } from "./colours.js";
import { formatNumber } from "./format.js";
import { MOST_STROKED, strokeLinks, washLinks } from "./lines.js";
import { LAYOUT } from "./looks.js";
import { drawOutlines, enlargedRadius, radiiIn, radiusIn, rowsToOutline } from "./marks.js";
import { Sheet } from "./sheet.js";
import { clamp, state } from "./state.js";

/**
 * Round values along one axis.
 * @param {number} scale
 * @param {number} shift
 * @param {number} length in pixels
 */
function rulesAlong(scale, shift, length) {
  const spacing = clamp(length / 7, 50, 90); // pixels, at least
  const rough = spacing / Math.abs(scale);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(Math.min(-shift / scale, (length - shift) / scale) / step);
  return Array.from({ length: length / spacing + 1 }, (_, i) => (first + i) * step)
    .map((value) => ({ at: Math.round(value * scale + shift), label: formatNumber(value + 0, 10) }))
    .filter(({ at }) => at > 0 && at < length);
}

/**
 * Where the world's edges and the axes' rules are on the screen. A layout's numbers mean nothing.
 * @param {Look} look
 * @param {Projection} view
 */
function floorOf({ edges, x, y }, { width, height, scaleX, scaleY, shiftX, shiftY }) {
  const [left, right] = [edges?.left ?? -Infinity, edges?.right ?? Infinity].map((edge) =>
    clamp(edge * scaleX + shiftX, -2, width + 2),
  );
  const [top, bottom] = [edges?.top ?? Infinity, edges?.bottom ?? -Infinity].map((edge) =>
    clamp(edge * scaleY + shiftY, -2, height + 2),
  );
  /** @type {(rules: ReturnType<typeof rulesAlong>, from: number, to: number) => typeof rules} */
  const between = (rules, from, to) => rules.filter(({ at }) => at > from - 1 && at < to + 1);
  const across = x === LAYOUT[0] ? [] : between(rulesAlong(scaleX, shiftX, width), left, right);
  const up = y === LAYOUT[1] ? [] : between(rulesAlong(scaleY, shiftY, height), top, bottom);
  return { left, right, top, bottom, across, up };
}

/**
 * @param {Sheet} sheet
 * @param {ReturnType<typeof floorOf>} floor
 * @param {number} ratio of the sheet's pixels to the page's
 */
function drawFloor(sheet, { left, right, top, bottom, across, up }, ratio) {
  const colours = palette();
  /** @type {Sheet["fill"]} */
  const fill = (ink, x, y, toX, toY) =>
    sheet.fill(ink, x * ratio, y * ratio, toX * ratio, toY * ratio);
  /** @type {(ink: string, thickness: number) => void} */
  const surround = (ink, thickness) => {
    const [outerLeft, outerRight] = [left - thickness, right + thickness];
    fill(ink, outerLeft, top - thickness, outerRight, top);
    fill(ink, outerLeft, bottom, outerRight, bottom + thickness);
    fill(ink, outerLeft, top, left, bottom);
    fill(ink, right, top, outerRight, bottom);
  };
  surround(colours.paper, Infinity);
  surround(colours.edge, 1);
  fill(colours.floor, left, top, right, bottom);
  for (const { at } of across) if (at + 1 < right) fill(colours.rule, at, top, at + 1, bottom);
  for (const { at } of up) if (at + 1 < bottom) fill(colours.rule, left, at, right, at + 1);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {ReturnType<typeof floorOf>} floor
 * @param {Projection} view
 */
function drawLabels(pen, { left, bottom, across, up }, { width, height }) {
  pen.font = "10px system-ui, sans-serif";
  pen.textBaseline = "middle";
  /** @type {(label: string, x: (wide: number) => number, y: number, isInside: boolean) => void} */
  const write = (label, x, y, isInside) => {
    const wide = pen.measureText(label).width;
    const from = Math.round(clamp(x(wide), 4, width - wide - 2));
    pen.fillStyle = isInside ? palette().floor : palette().paper;
    pen.fillRect(from - 2, y - 6, wide + 4, 12);
    pen.fillStyle = palette().label;
    pen.fillText(label, from, y);
  };
  const line = Math.round(Math.min(bottom + 12, height - 9));
  for (const { at, label } of across) write(label, (wide) => at - wide / 2, line, line < bottom);
  for (const { at, label } of up)
    if (at < line - 10) write(label, (wide) => left - 6 - wide, at, left < 4);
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
    pen.strokeStyle = colouring.inks[colouring.shades[ids.indexOf(id)]];
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Projection} view
 */
function drawSelection(pen, scene, view) {
  const row = state.entity === null ? -1 : scene.ids.indexOf(state.entity);
  const group = row >= 0 && scene.groups.find(({ rows }) => rows.includes(row));
  if (!group) return;
  const x = group.xs[row] * view.scaleX + view.shiftX;
  const y = group.ys[row] * view.scaleY + view.shiftY;
  pen.beginPath();
  pen.arc(x, y, 1.4 * radiiIn(scene, group.layer, view)(row) + 5, 0, 2 * Math.PI);
  pen.lineWidth = 4;
  pen.strokeStyle = palette().floor;
  pen.stroke();
  pen.lineWidth = 2;
  pen.strokeStyle = palette().selection;
  pen.stroke();
}

/**
 * @param {Sheet} sheet
 * @param {Scene} scene
 * @param {Batch[]} batches
 * @param {Projection} view
 * @param {boolean} hasLinks which go over the ground and under the rest
 */
function drawPixels(sheet, scene, batches, view, hasLinks) {
  const ratio = sheet.width / view.width;
  const [scaleX, scaleY] = [view.scaleX * ratio, view.scaleY * ratio];
  const [shiftX, shiftY] = [view.shiftX * ratio, view.shiftY * ratio];
  const fine = { width: sheet.width, height: sheet.height, scaleX, scaleY, shiftX, shiftY };
  for (const batch of batches) if (batch.layer.ground) sheet.cells(batch, fine);
  if (hasLinks) washLinks(sheet, scene, fine);
  for (const batch of batches.filter(({ layer }) => !layer.ground)) {
    const radius = enlargedRadius(scene, batch, view) || radiusIn(scene, batch.layer, view);
    if (batch.layer.shape === "cell") sheet.cells(batch, fine);
    else if (typeof radius === "number") sheet.marks(batch, fine, radius * ratio);
    else sheet.marks(batch, fine, (row) => radius(row) * ratio);
  }
}

/** @type {WeakMap<HTMLCanvasElement, Sheet>} */
const sheets = new WeakMap();

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene | null} scene
 * @param {Batch[]} batches
 * @param {Projection} view
 * @param {number} ratio of the canvas's pixels to the view's
 */
export function paint(canvas, scene, batches, view, ratio) {
  const [width, height] = [view.width, view.height].map((size) => Math.round(size * ratio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false });
  if (!pen || width === 0 || height === 0) return;
  pen.setTransform(width / view.width, 0, 0, width / view.width, 0, 0);
  if (!scene?.bounds) {
    pen.fillStyle = palette().paper;
    return pen.fillRect(0, 0, view.width + 1, view.height + 1);
  }
  let sheet = sheets.get(canvas);
  if (sheet?.width !== width || sheet.height !== height)
    sheets.set(canvas, (sheet = new Sheet(width, height)));

  const outlined = batches.map((batch) => rowsToOutline(scene, batch, view));
  const crowds = batches.filter((_, i) => !outlined[i]);
  const washesLinks =
    (scene.links?.arrows.length ?? 0) > MOST_STROKED ||
    crowds.some(({ layer }) => layer.shape !== "cell");
  const floor = floorOf(scene.look, view);
  drawFloor(sheet, floor, width / view.width);
  drawPixels(sheet, scene, crowds, view, washesLinks);
  pen.putImageData(sheet.image, 0, 0);

  const last = batches[batches.length - 1];
  drawTrails(pen, scene, view, last.colouring);
  if (!washesLinks) strokeLinks(pen, scene, view, radiiIn(scene, last.layer, view));
  outlined.forEach((rows, i) => rows && drawOutlines(pen, scene, batches[i], rows, view));
  drawLabels(pen, floor, view);
  drawSelection(pen, scene, view);
}
