// What part of a world is in view. Compared worlds share one camera.
import { union } from "./scene.js";

const MARGIN = 28; // pixels, for the axes' labels
const LEAST_CELLS = 24;

/** @param {Box} box */
const sizeOf = (box) => [box.right - box.left, box.top - box.bottom];

/**
 * The box, grown about its middle by a factor and to at least a size.
 * @param {Box} box
 * @param {number} factor
 * @param {number} least
 */
function grown(box, factor, least) {
  const [x, y] = sizeOf(box).map((size) => (Math.max(size * factor, least) || 2) / 2 - size / 2);
  return { left: box.left - x, right: box.right + x, bottom: box.bottom - y, top: box.top + y };
}

export class Camera {
  /** @type {Box} */
  #box = { left: -1, right: 1, bottom: -1, top: 1 };
  #isMap = true;
  /** @type {"fit" | "follow" | "held"} */
  #mode = "fit";

  /** Hands it back from the user. */
  reset() {
    this.#mode = "fit";
  }

  /**
   * Keeps everything in view, unless the user has moved it. It moves only when it must, since a
   * frame that fitted every tick would hide the motion.
   * @param {Scene[]} scenes
   */
  frame(scenes) {
    const boxes = scenes.flatMap(({ look, bounds, trails }) => {
      return [look.edges ?? [], bounds ?? [], ...[...trails.values()].map(cornersOf)].flat();
    });
    if (this.#mode === "held" || boxes.length === 0) return;
    const { look } = scenes[0];
    const content = boxes.reduce(union);
    const least = look.layers[0].shape === "cell" ? LEAST_CELLS : 0;
    const fitted = look.edges ? content : grown(content, 1.12, least);
    const [now, needed, both] = [this.#box, fitted, union(this.#box, content)].map(sizeOf);
    const escapes = both[0] > now[0] || both[1] > now[1];
    const isLost = needed[0] < now[0] / 2 && needed[1] < now[1] / 2;
    if (this.#mode === "fit" || look.edges || escapes || isLost) this.#box = fitted;
    this.#isMap = look.isMap;
    this.#mode = "follow";
  }

  /**
   * @param {number} width
   * @param {number} height
   * @returns {Projection}
   */
  project(width, height) {
    const { left, right, bottom, top } = this.#box;
    let scaleX = Math.max(width - 2 * MARGIN, 1) / (right - left);
    let scaleY = Math.max(height - 2 * MARGIN, 1) / (top - bottom);
    if (this.#isMap) scaleX = scaleY = Math.min(scaleX, scaleY);
    const shiftX = width / 2 - (scaleX * (left + right)) / 2;
    const shiftY = height / 2 + (scaleY * (bottom + top)) / 2;
    return { width, height, scaleX, scaleY: -scaleY, shiftX, shiftY };
  }

  /**
   * @param {Projection} view
   * @param {number} dx pixels
   * @param {number} dy
   */
  pan(view, dx, dy) {
    const { left, right, bottom, top } = this.#box;
    const [x, y] = [dx / view.scaleX, dy / view.scaleY];
    this.#hold({ left: left - x, right: right - x, bottom: bottom - y, top: top - y });
  }

  /**
   * @param {Projection} view
   * @param {number} factor
   * @param {number} atX the pixel that stays put
   * @param {number} atY
   */
  zoom(view, factor, atX = view.width / 2, atY = view.height / 2) {
    const x = (atX - view.shiftX) / view.scaleX;
    const y = (atY - view.shiftY) / view.scaleY;
    const [left, right] = [this.#box.left, this.#box.right].map((edge) => x + (edge - x) / factor);
    const [bottom, top] = [this.#box.bottom, this.#box.top].map((edge) => y + (edge - y) / factor);
    const hasDigitsLeft = right - left > 1e-9 * Math.abs(x) && top - bottom > 1e-9 * Math.abs(y);
    if (hasDigitsLeft || factor < 1) this.#hold({ left, right, bottom, top });
  }

  /** @param {Box} box */
  #hold(box) {
    if (sizeOf(box).every((size) => size > 0 && size < Infinity)) this.#box = box;
    this.#mode = "held";
  }
}

/** @param {number[]} path x, y, x, y and so on */
function cornersOf(path) {
  const [xs, ys] = [0, 1].map((axis) =>
    path.filter((value, i) => i % 2 === axis && Number.isFinite(value)),
  );
  const box = {
    left: Math.min(...xs),
    right: Math.max(...xs),
    bottom: Math.min(...ys),
    top: Math.max(...ys),
  };
  return xs.length > 0 && ys.length > 0 ? [box] : [];
}
