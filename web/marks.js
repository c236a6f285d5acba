// The marks that stand for entities: how large they are, their outlines, and which is at a pixel.
import { outlineFor, palette } from "./colours.js";
import { LAYOUT } from "./looks.js";
import { clamp } from "./state.js";

const MOST_OUTLINES = 2000; // of a batch; more take too long, and go into a sheet's pixels
const RARE_RADIUS = 3; // pixels

/**
 * Half of a mark's width in pixels: one number, unless it differs from row to row.
 * @param {Scene} scene
 * @param {Layer} layer
 * @param {Projection} view
 * @returns {number | ((row: number) => number)}
 */
export function radiusIn({ columns, groups, look, bounds }, { shape, radius, weight }, view) {
  if (shape === "cell") return Math.max(view.scaleX / 2, 0.5);
  if (weight)
    return (row) => clamp(8 + 1.4 * Math.log10(columns[weight][row] || 1e-9), 2.5, 14) || 3;
  if (typeof radius === "number") {
    // On a grid. In a small cell a mark takes more of it, and in a huge one less.
    const least = clamp(0.42 * view.scaleX, 0.6, 3.5);
    return clamp(radius * view.scaleX, least, 7 + 0.04 * view.scaleX);
  }
  // Without a size of their own, marks grow with the room that each has on the screen.
  const box = look.edges ?? bounds;
  const area = box
    ? (box.right - box.left) * view.scaleX * (box.bottom - box.top) * view.scaleY
    : 0;
  const count = groups.reduce((sum, { rows, layer }) => sum + (layer.ground ? 0 : rows.length), 0);
  const room = Math.sqrt((area || view.width * view.height) / count);
  const usual =
    look.x === LAYOUT[0]
      ? clamp(0.13 * room, Math.min(0.35 * room, 1.4), 10)
      : clamp(0.17 * room, Math.min(0.35 * room, 0.9), 5);
  return radius ? (row) => Math.max(columns[radius][row] * view.scaleX, 2) || usual : usual;
}

/** @type {(scene: Scene, layer: Layer, view: Projection) => (row: number) => number} */
export function radiiIn(scene, layer, view) {
  const radius = radiusIn(scene, layer, view);
  return typeof radius === "number" ? () => radius : radius;
}

/**
 * The radius of a batch that is drawn larger than it is, or else 0. Cells are left alone unless
 * they are rare, since larger ones would hide their neighbours.
 * @param {Scene} scene
 * @param {Batch} batch
 * @param {Projection} view
 */
export function enlargedRadius(scene, { rarity, layer, rows }, view) {
  const radius = radiiIn(scene, layer, view)(rows[0]);
  if (rarity === "common" || radius >= 0.75 * RARE_RADIUS) return 0;
  if (rarity === "rare") return RARE_RADIUS;
  return layer.shape === "cell" ? 0 : Math.max(1.5 * radius, 1);
}

/**
 * The rows in view, if they are to have smooth outlines. Null leaves the batch to a sheet.
 * @param {Scene} scene
 * @param {Batch} batch
 * @param {Projection} view
 */
export function rowsToOutline(scene, batch, view) {
  const { rows, xs, ys, layer } = batch;
  const radiusOf = radiiIn(scene, layer, view);
  // Smoothing would fade a mark of about a pixel, and make seams between cells.
  const larger = enlargedRadius(scene, batch, view);
  if ((larger || radiusOf(rows[0])) < 1.25 || (layer.shape === "cell" && !larger)) return null;
  const seen = [];
  for (let i = 0; i < rows.length && seen.length <= MOST_OUTLINES; i++) {
    const x = xs[rows[i]] * view.scaleX + view.shiftX;
    const y = ys[rows[i]] * view.scaleY + view.shiftY;
    const reach = 2 * radiusOf(rows[i]) + RARE_RADIUS;
    if (x > -reach && x < view.width + reach && y > -reach && y < view.height + reach)
      seen.push(rows[i]);
  }
  return seen.length > MOST_OUTLINES ? null : seen;
}

/**
 * Adds one mark to the path.
 * @param {CanvasRenderingContext2D} pen
 * @param {Layer["shape"]} shape
 * @param {number} x
 * @param {number} y
 * @param {number} r
 * @param {number} angle of an arrow, or NaN for one that stands still
 */
export function trace(pen, shape, x, y, r, angle) {
  if (shape === "cell") {
    pen.rect(x - r, y - r, 2 * r, 2 * r);
  } else if (shape === "diamond" || (shape === "arrow" && !Number.isNaN(angle))) {
    const [front, side, back, tail] =
      shape === "arrow" ? [1.7, 0.95, -1.2, -0.55] : [1.25, 1.25, 0, -1.25];
    const [dx, dy] = shape === "arrow" ? [r * Math.cos(angle), -r * Math.sin(angle)] : [r, 0];
    pen.moveTo(x + front * dx, y + front * dy);
    pen.lineTo(x + back * dx - side * dy, y + back * dy + side * dx);
    pen.lineTo(x + tail * dx, y + tail * dy);
    pen.lineTo(x + back * dx + side * dy, y + back * dy - side * dx);
    pen.closePath();
  } else {
    pen.moveTo(x + r, y);
    pen.arc(x, y, r, 0, 2 * Math.PI);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Batch} batch
 * @param {number[]} rows
 * @param {Projection} view
 */
export function drawOutlines(pen, scene, batch, rows, view) {
  const { columns, look } = scene;
  const { layer, xs, ys, colouring } = batch;
  const [dxs, dys] =
    layer.shape === "arrow" && look.heading ? look.heading.map((name) => columns[name]) : [];
  const radiusOf = radiiIn(scene, layer, view);
  const larger = enlargedRadius(scene, batch, view);
  const standsOut = larger > 0 && batch.rarity === "rare";
  const outlines = look.layers[0].ground && colouring.inks.map(outlineFor);
  const hasOutline = !larger && (outlines || look.spreads || look.network);
  pen.lineWidth = standsOut ? 2.5 : 1.5;
  pen.strokeStyle = palette().floor;
  /** @param {number} row */
  const outline = (row) => {
    const angle = dxs && (dxs[row] || dys[row]) ? Math.atan2(dys[row], dxs[row]) : NaN;
    const radius = Math.max(radiusOf(row), larger);
    const [x, y] = [xs[row] * view.scaleX + view.shiftX, ys[row] * view.scaleY + view.shiftY];
    pen.beginPath();
    trace(pen, layer.shape, x, y, radius, angle);
    return radius;
  };
  // All halos first, so that rare neighbours do not hide each other.
  for (const row of standsOut ? rows : []) {
    outline(row);
    pen.stroke();
  }
  for (const row of rows) {
    const radius = outline(row);
    if (outlines) pen.strokeStyle = outlines[colouring.shades[row]];
    if (hasOutline && radius > 2) pen.stroke();
    pen.fillStyle = colouring.inks[colouring.shades[row]];
    pen.fill();
  }
}

/**
 * The entity at a pixel, or the nearest within reach. What is drawn over another goes before it.
 * @param {Scene} scene
 * @param {Batch[]} batches
 * @param {Projection} view
 * @param {number} x
 * @param {number} y
 */
export function entityAt(scene, batches, view, x, y, reach = 10) {
  let best = { entity: /** @type {number | null} */ (null), distance: reach };
  for (const batch of batches) {
    const { layer, rows, xs, ys } = batch;
    const radiusOf = radiiIn(scene, layer, view);
    const larger = enlargedRadius(scene, batch, view);
    for (const row of rows) {
      const dx = xs[row] * view.scaleX + view.shiftX - x;
      const dy = ys[row] * view.scaleY + view.shiftY - y;
      const fromMiddle = Math.sqrt(dx * dx + dy * dy);
      // Inside a mark it is under 1, and least at the middle. Ground counts as a near miss.
      const radius = Math.max(radiusOf(row), larger);
      const distance =
        Math.max(fromMiddle - radius, 0) +
        Math.min(fromMiddle / radius, 1) +
        (layer.ground ? 2 : larger ? -1 : 0);
      if (distance <= best.distance) best = { entity: scene.ids[row], distance };
    }
  }
  return best.entity;
}
