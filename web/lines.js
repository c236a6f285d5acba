// Draws a network's links. A few are stroked, with heads if they are directed. Many become a wash
// of pixels, which is darker where more of them pass, and is kept for as long as nothing moves.
import { palette } from "./colours.js";
import { remembering } from "./remember.js";
import { clamp } from "./state.js";

export const MOST_STROKED = 1500;
export const MOST_LINKS = 200_000; // past which an even sample is drawn

/**
 * Adds the part of a line that is within a picture, shared out between neighbouring pixels.
 * @param {Float32Array} passes
 * @param {number} width
 * @param {number} x
 * @param {number} y
 * @param {number} dx to its other end
 * @param {number} dy
 */
function addLine(passes, width, x, y, dx, dy) {
  const [right, bottom] = [width - 2, passes.length / width - 2];
  const [enterX, leaveX] = dx > 0 ? [-x / dx, (right - x) / dx] : [(right - x) / dx, -x / dx];
  const [enterY, leaveY] = dy > 0 ? [-y / dy, (bottom - y) / dy] : [(bottom - y) / dy, -y / dy];
  const [enter, leave] = [Math.max(enterX, enterY, 0), Math.min(leaveX, leaveY, 1)];
  const step = 1 / Math.max(Math.abs(dx), Math.abs(dy));
  const isSteep = Math.abs(dy) > Math.abs(dx);
  const count = Math.min((leave - enter) / step, right + bottom);
  for (let i = 0; i <= count; i++) {
    const atX = x + (enter + i * step) * dx;
    const atY = y + (enter + i * step) * dy;
    const at = (atY | 0) * width + (atX | 0);
    const share = isSteep ? atX - (atX | 0) : atY - (atY | 0);
    passes[at] += 1 - share;
    passes[at + (isSteep ? 1 : width)] += share;
  }
}

const coverOf = remembering(
  /** @type {(ends: Uint32Array, xs: Column, ys: Column, ...view: number[]) => Uint8Array} */
  (ends, xs, ys, width, height, scaleX, scaleY, shiftX, shiftY) => {
    const passes = new Float32Array(width * height);
    const every = Math.ceil(ends.length / 2 / MOST_LINKS);
    for (let i = 0; i < ends.length; i += 2 * every) {
      const [from, to] = [ends[i], ends[i + 1]];
      const dx = (xs[to] - xs[from]) * scaleX || 1e-9;
      const dy = (ys[to] - ys[from]) * scaleY || 1e-9;
      if (!Number.isFinite(xs[from] + ys[from] + xs[to] + ys[to] + dx + dy)) continue;
      addLine(
        passes,
        width,
        xs[from] * scaleX + shiftX - 0.5,
        ys[from] * scaleY + shiftY - 0.5,
        dx,
        dy,
      );
    }
    // The more they overlap, the fainter each is, so that a tangle does not turn solid.
    let [total, touched] = [0, 0];
    for (let at = 0; at < passes.length; at++) {
      total += passes[at];
      if (passes[at] > 0) touched++;
    }
    const half = 2 * Math.max(total / touched, 0.6) ** 1.2;
    const cover = new Uint8Array(passes.length);
    for (let at = 0; at < passes.length; at++) cover[at] = (255 * passes[at]) / (passes[at] + half);
    return cover;
  },
  2,
);

/** Where each row is. The last layer takes whatever the others leave, and so has them all. */
const placesIn = (/** @type {Scene} */ { groups }) => groups[groups.length - 1];

/**
 * @param {import("./sheet.js").Sheet} sheet
 * @param {Scene} scene
 * @param {Projection} view in the sheet's pixels
 */
export function washLinks(sheet, scene, { width, height, scaleX, scaleY, shiftX, shiftY }) {
  if (!scene.links?.ends.length) return;
  const { xs, ys } = placesIn(scene);
  const cover = coverOf(scene.links.ends, xs, ys, width, height, scaleX, scaleY, shiftX, shiftY);
  sheet.wash(palette().link, cover);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Projection} view
 * @param {(row: number) => number} radiusOf a node
 */
export function strokeLinks(pen, scene, { scaleX, scaleY, shiftX, shiftY }, radiusOf) {
  if (!scene.links) return;
  const { ends, arrows } = scene.links;
  const { xs, ys } = placesIn(scene);
  pen.strokeStyle = pen.fillStyle = palette().link;
  pen.lineWidth = arrows.length > 100 ? 1 : 1.5;
  pen.globalAlpha = clamp(12 / Math.sqrt(arrows.length), 0.5, 0.75);
  arrows.forEach((isDirected, link) => {
    const [from, to] = [ends[2 * link], ends[2 * link + 1]];
    const [x, y] = [xs[to] * scaleX + shiftX, ys[to] * scaleY + shiftY];
    const [dx, dy] = [(xs[from] - xs[to]) * scaleX, (ys[from] - ys[to]) * scaleY];
    const length = Math.hypot(dx, dy);
    if (!(length > 0 && length < Infinity)) return;
    pen.beginPath();
    pen.moveTo(x + dx, y + dy);
    pen.lineTo(x, y);
    pen.stroke();
    if (!isDirected) return;
    const [u, v, tip] = [dx / length, dy / length, radiusOf(to)];
    const head = clamp(tip, 5, 9);
    const [backX, backY] = [x + (tip + head) * u, y + (tip + head) * v];
    pen.beginPath();
    pen.moveTo(x + tip * u, y + tip * v);
    pen.lineTo(backX - 0.45 * head * v, backY + 0.45 * head * u);
    pen.lineTo(backX + 0.45 * head * v, backY - 0.45 * head * u);
    pen.fill();
  });
  pen.globalAlpha = 1;
}
