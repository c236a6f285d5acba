// A picture's pixels, written one by one. For a crowd that is many times quicker than the canvas's
// own drawing, with or without a GPU.
import { channelsOf } from "./colours.js";
import { clamp } from "./state.js";

const SMALLEST_GAPPED_CELL = 7; // pixels

/** @param {string[]} inks as the pixels that have them */
const pixelsOf = (inks) =>
  new Int32Array(new Uint8Array(inks.flatMap((ink) => [...channelsOf(ink), 255])).buffer);

/**
 * How many pixels each line of a mark leaves out, at either end.
 * @param {Layer["shape"]} shape
 * @param {number} side
 */
function insetsOf(shape, side) {
  return Int32Array.from({ length: side }, (_, line) => {
    const [r, up] = [side / 2, Math.abs(line + 0.5 - side / 2)];
    return shape === "diamond" ? Math.floor(up) : Math.round(r - Math.sqrt(r * r - up * up));
  });
}

export class Sheet {
  /** @type {Int32Array | null} */
  #owners = null;
  /** @type {unknown[]} what they were worked out from */
  #ownersKey = [];

  /**
   * @param {number} width in the screen's own pixels
   * @param {number} height
   */
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.image = new ImageData(width, height);
    this.pixels = new Int32Array(this.image.data.buffer);
  }

  /** @type {(ink: string, left: number, top: number, right: number, bottom: number) => void} */
  fill(ink, left, top, right, bottom) {
    const { width, height, pixels } = this;
    const [pixel] = pixelsOf([ink]);
    const [from, to] = [left, right].map((x) => clamp(Math.round(x), 0, width));
    const [first, end] = [top, bottom].map((y) => clamp(Math.round(y), 0, height));
    for (let line = first; line < end; line++)
      pixels.fill(pixel, line * width + from, line * width + to);
  }

  /**
   * Writes to the pixels of squares of one unit, which meet exactly.
   * @param {Int32Array} target
   * @param {Batch} batch
   * @param {Projection} view in this sheet's pixels
   * @param {Int32Array | null} inks or null, to write each square's row
   */
  #squares(target, { rows, xs, ys, colouring, layer }, { scaleX, scaleY, shiftX, shiftY }, inks) {
    const { width, height } = this;
    const { shades } = colouring;
    const isGapped = !layer.ground && scaleX >= SMALLEST_GAPPED_CELL * devicePixelRatio;
    const gap = isGapped ? Math.round(devicePixelRatio) : 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      const x = (xs[row] - 0.5) * scaleX + shiftX + 0.5;
      const y = (ys[row] + 0.5) * scaleY + shiftY + 0.5;
      const farX = (xs[row] + 0.5) * scaleX + shiftX + 0.5;
      const farY = (ys[row] - 0.5) * scaleY + shiftY + 0.5;
      if (farX < 0 || farY < 0 || x >= width || y >= height) continue;
      const left = x < 0 ? 0 : x | 0;
      const top = y < 0 ? 0 : y | 0;
      const right = farX > width ? width : (farX | 0) - gap;
      const bottom = farY > height ? height : (farY | 0) - gap;
      const value = inks ? inks[shades[row]] : row;
      target[top * width + left] = value; // however small it is
      if (right - left < 2 && bottom - top < 2) continue;
      for (let line = top; line < bottom; line++) {
        for (let at = line * width + left, end = line * width + right; at < end; at++)
          target[at] = value;
      }
    }
  }

  /**
   * @param {Batch} batch
   * @param {Projection} view in this sheet's pixels
   */
  cells(batch, view) {
    const { pixels } = this;
    const { rows, xs, ys, colouring } = batch;
    const inks = pixelsOf(colouring.inks);
    if (!batch.isField) return this.#squares(pixels, batch, view, inks);
    // A grid's own cells never move, so it pays to remember which of them is at each pixel.
    const owners = (this.#owners ??= new Int32Array(pixels.length));
    const key = [rows, xs, ys, batch.layer.ground?.column, ...Object.values(view)];
    if (key.some((part, i) => part !== this.#ownersKey[i]))
      this.#squares(owners.fill(-1), batch, view, null);
    this.#ownersKey = key;
    const { shades } = colouring;
    for (let at = 0; at < owners.length; at++)
      if (owners[at] >= 0) pixels[at] = inks[shades[owners[at]]];
  }

  /**
   * Dots or diamonds. An arrow becomes a dot.
   * @param {Batch} batch
   * @param {Projection} view in this sheet's pixels
   * @param {number | ((row: number) => number)} radius in the same
   */
  marks({ rows, xs, ys, colouring, layer }, { scaleX, scaleY, shiftX, shiftY }, radius) {
    const { width, height, pixels } = this;
    const { shades } = colouring;
    const inks = pixelsOf(colouring.inks);
    const sideOf = (/** @type {number} */ r) => clamp(Math.round(2 * r), 1, 4 * width) | 0;
    if (typeof radius === "number" && sideOf(radius) === 1) {
      // The densest crowds come this way, so it is worth a loop of its own.
      for (let i = 0; i < rows.length; i++) {
        const row = rows[i];
        const x = xs[row] * scaleX + shiftX;
        const y = ys[row] * scaleY + shiftY;
        if (x >= 0 && y >= 0 && x < width && y < height)
          pixels[(y | 0) * width + (x | 0)] = inks[shades[row]];
      }
      return;
    }
    /** @type {Int32Array[]} by side */
    const outlines = [];
    let side = typeof radius === "number" ? sideOf(radius) : 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      if (typeof radius !== "number") side = sideOf(radius(row));
      const x = xs[row] * scaleX + shiftX + 0.5 - side / 2;
      const y = ys[row] * scaleY + shiftY + 0.5 - side / 2;
      if (x < 1 - side || y < 1 - side || x >= width || y >= height) continue;
      const left = Math.floor(x) | 0;
      const top = Math.floor(y) | 0;
      const ink = inks[shades[row]];
      const insets = (outlines[side] ??= insetsOf(layer.shape, side));
      for (let line = Math.max(top, 0); line < Math.min(top + side, height); line++) {
        const end = line * width + Math.min(left + side - insets[line - top], width);
        for (let at = line * width + Math.max(left + insets[line - top], 0); at < end; at++)
          pixels[at] = ink;
      }
    }
  }

  /**
   * Lays an ink over all that is there.
   * @param {string} ink
   * @param {Uint8Array} cover how thickly at each pixel, up to 255
   */
  wash(ink, cover) {
    const { pixels } = this;
    const [pixel] = pixelsOf([ink]);
    // Every other channel at once, with room between them for the products.
    const [even, odd] = [pixel & 0xff00ff, (pixel >>> 8) & 0xff00ff];
    for (let at = 0; at < cover.length; at++) {
      const share = cover[at];
      if (share === 0) continue;
      const low = Math.imul(even, share) + Math.imul(pixels[at] & 0xff00ff, 256 - share);
      const high = Math.imul(odd, share) + Math.imul((pixels[at] >>> 8) & 0xff00ff, 256 - share);
      pixels[at] = ((low >>> 8) & 0xff00ff) | (high & 0xff00ff00);
    }
  }
}
