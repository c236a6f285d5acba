// Draws one layer's entities. A few thousand get smooth outlines. More than that are written
// straight into pixels, which is quick with or without a GPU.
import { channelsOf, palette } from "./colours.js";
import { clamp } from "./state.js";

const MOST_OUTLINES = 3000;
const SMALLEST_GAPPED_CELL = 7; // pixels

/**
 * @param {Scene} scene
 * @param {Layer} layer
 * @param {Projection} view
 * @returns {(row: number) => number} half of a mark's width, in pixels
 */
export function radiusIn({ columns, ids, look, bounds }, { shape, radius, weight }, view) {
  if (shape === "cell") return () => Math.max(view.scaleX / 2, 0.6);
  if (weight)
    return (row) => clamp(8 + 1.4 * Math.log10(columns[weight][row] || 1e-9), 2.5, 14) || 3;
  if (typeof radius === "number") return () => Math.max(radius * view.scaleX, 0.6);
  // Without a size of their own, marks grow with the room that each has on the screen.
  const box = look.edges ?? bounds;
  const area = box
    ? (box.right - box.left) * view.scaleX * (box.bottom - box.top) * view.scaleY
    : 0;
  const usual = clamp(0.17 * Math.sqrt((area || view.width * view.height) / ids.length), 0.9, 5);
  return radius ? (row) => Math.max(columns[radius][row] * view.scaleX, 2) || usual : () => usual;
}

/**
 * @param {Scene} scene
 * @param {Uint32Array} rows
 * @param {Projection} view
 * @param {(row: number) => number} radiusOf
 */
function inView(
  { columns, look },
  rows,
  { width, height, scaleX, scaleY, shiftX, shiftY },
  radiusOf,
) {
  const xs = columns[look.x];
  const ys = columns[look.y];
  const seen = new Uint32Array(rows.length);
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    const x = xs[row] * scaleX + shiftX;
    const y = ys[row] * scaleY + shiftY;
    const isInside = x > 0 && x < width && y > 0 && y < height;
    const reach = isInside ? 0 : 2 * radiusOf(row);
    if (x > -reach && x < width + reach && y > -reach && y < height + reach) seen[count++] = row;
  }
  return seen.subarray(0, count);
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
function trace(pen, shape, x, y, r, angle) {
  if (shape === "cell") {
    // On whole pixels, or neighbours would show seams of uneven width.
    const snap = (/** @type {number} */ at) => Math.round(at * devicePixelRatio) / devicePixelRatio;
    const gap = 2 * r >= SMALLEST_GAPPED_CELL ? 1 : 0;
    const [left, top] = [snap(x - r), snap(y - r)];
    pen.rect(left, top, snap(x + r) - left - gap, snap(y + r) - top - gap);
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

/** @typedef {{scene: Scene, layer: Layer, rows: Uint32Array, view: Projection, colouring: Colouring, radiusOf: (row: number) => number}} Batch */

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Batch} batch
 */
function drawOutlines(pen, { scene: { columns, look }, layer, rows, view, colouring, radiusOf }) {
  const [dxs, dys] =
    layer.shape === "arrow" && look.heading ? look.heading.map((name) => columns[name]) : [];
  pen.strokeStyle = palette().outline;
  pen.lineWidth = 1;
  for (const row of rows) {
    const x = columns[look.x][row] * view.scaleX + view.shiftX;
    const y = columns[look.y][row] * view.scaleY + view.shiftY;
    const angle = dxs && (dxs[row] || dys[row]) ? Math.atan2(dys[row], dxs[row]) : NaN;
    const radius = radiusOf(row);
    pen.beginPath();
    trace(pen, layer.shape, x, y, radius, angle);
    pen.fillStyle = colouring.inks[colouring.pick(row)];
    pen.fill();
    if (layer.ink && radius > 3) pen.stroke();
  }
}

/** @type {WeakMap<HTMLCanvasElement, {image: ImageData, sheet: OffscreenCanvas}>} */
const scratches = new WeakMap();

/** @param {HTMLCanvasElement} canvas */
function scratchFor(canvas) {
  const { width, height } = canvas;
  let scratch = scratches.get(canvas);
  if (scratch?.image.width !== width || scratch.image.height !== height) {
    scratch = { image: new ImageData(width, height), sheet: new OffscreenCanvas(width, height) };
    scratches.set(canvas, scratch);
  }
  return scratch;
}

/**
 * Every mark becomes a square.
 * @param {CanvasRenderingContext2D} pen
 * @param {Batch} batch
 */
function drawPixels(pen, { scene: { columns, look }, layer, rows, view, colouring, radiusOf }) {
  const { image, sheet } = scratchFor(pen.canvas);
  const { width, height } = image;
  const pixels = new Uint32Array(image.data.buffer).fill(0);
  const inks = new Uint32Array(
    new Uint8Array(colouring.inks.flatMap((ink) => [...channelsOf(ink), 255])).buffer,
  );
  const ratio = width / view.width;
  const xs = columns[look.x];
  const ys = columns[look.y];
  const isCell = layer.shape === "cell";
  const gap = isCell && view.scaleX >= SMALLEST_GAPPED_CELL ? Math.round(ratio) : 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    const r = radiusOf(row) * ratio * (isCell ? 1 : 0.85);
    const x = (xs[row] * view.scaleX + view.shiftX) * ratio + 0.5;
    const y = (ys[row] * view.scaleY + view.shiftY) * ratio + 0.5;
    // Cells must meet, while other marks must all come out the same size.
    const side = Math.max(Math.round(2 * r), 1);
    const right = Math.min(isCell ? Math.floor(x + r) - gap : Math.floor(x - r) + side, width);
    const bottom = Math.min(isCell ? Math.floor(y + r) - gap : Math.floor(y - r) + side, height);
    const left = Math.max(x - r, 0) | 0;
    const ink = inks[colouring.pick(row)];
    for (let line = Math.max(y - r, 0) | 0; line < bottom; line++) {
      for (let at = line * width + left, end = line * width + right; at < end; at++)
        pixels[at] = ink;
    }
  }
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  pen.drawImage(sheet, 0, 0, view.width, view.height);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {number} index of the layer
 * @param {Projection} view
 * @param {Colouring} colouring
 */
export function drawLayer(pen, scene, index, view, colouring) {
  const layer = scene.look.layers[index];
  const radiusOf = radiusIn(scene, layer, view);
  const rows = inView(scene, scene.rows[index], view, radiusOf);
  const draw = rows.length > MOST_OUTLINES ? drawPixels : drawOutlines;
  draw(pen, { scene, layer, rows, view, colouring, radiusOf });
}

/**
 * The entity at a pixel, or the nearest within reach. What stands on a cell goes before the cell.
 * @param {Scene} scene
 * @param {Projection} view
 * @param {number} x
 * @param {number} y
 */
export function entityAt(scene, view, x, y, reach = 10) {
  const { look, columns } = scene;
  const [xs, ys] = [columns[look.x], columns[look.y]];
  let best = { entity: /** @type {number | null} */ (null), distance: reach };
  look.layers.forEach((layer, index) => {
    const radiusOf = radiusIn(scene, layer, view);
    for (const row of scene.rows[index]) {
      const dx = xs[row] * view.scaleX + view.shiftX - x;
      const dy = ys[row] * view.scaleY + view.shiftY - y;
      const fromMiddle = Math.sqrt(dx * dx + dy * dy);
      // Inside a mark it is under 1, and least at the middle. Ground counts as a near miss.
      const radius = radiusOf(row);
      const distance =
        Math.max(fromMiddle - radius, 0) +
        Math.min(fromMiddle / radius, 1) +
        (layer.ground ? 2 : 0);
      if (distance <= best.distance) best = { entity: scene.ids[row], distance };
    }
  });
  return best.entity;
}
