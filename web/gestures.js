// Panning, zooming and picking in a picture, by pointer and by keyboard.

const DRAG = 4; // pixels that a press may wander and still be a click
const KEY_STEP = 60;

/**
 * @typedef {object} Controls
 * @property {(dx: number, dy: number) => void} pan
 * @property {(factor: number, x?: number, y?: number) => void} zoom
 * @property {(x: number, y: number, reach?: number) => void} pick
 * @property {() => void} fit
 */

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Controls} controls
 */
export function bindGestures(canvas, { pan, zoom, pick, fit }) {
  /** @type {Map<number, PointerEvent>} the latest event of each finger or button that is down */
  const pressed = new Map();
  let travelled = 0;

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    travelled = pressed.size > 0 ? DRAG : 0;
    pressed.set(event.pointerId, event);
  };
  canvas.onpointermove = (event) => {
    const before = pressed.get(event.pointerId);
    if (!before) return;
    pressed.set(event.pointerId, event);
    const [dx, dy] = [event.x - before.x, event.y - before.y];
    travelled += Math.hypot(dx, dy);
    const other = [...pressed.values()].find((each) => each !== event);
    if (other) {
      const spread = (/** @type {PointerEvent} */ { x, y }) =>
        Math.hypot(x - other.x, y - other.y) || 1;
      const { left, top } = canvas.getBoundingClientRect();
      zoom(spread(event) / spread(before), other.x - left, other.y - top);
    } else if (travelled >= DRAG) {
      pan(dx, dy);
    }
  };
  canvas.onpointerup = (event) => {
    if (pressed.delete(event.pointerId) && travelled < DRAG) pick(event.offsetX, event.offsetY);
  };
  canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
  canvas.ondblclick = fit;
  canvas.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 500)), event.offsetX, event.offsetY);
  };

  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => pan(KEY_STEP, 0),
    ArrowRight: () => pan(-KEY_STEP, 0),
    ArrowUp: () => pan(0, KEY_STEP),
    ArrowDown: () => pan(0, -KEY_STEP),
    Enter: () => pick(canvas.clientWidth / 2, canvas.clientHeight / 2, Infinity),
  };
  canvas.onkeydown = (event) => {
    if (!keys[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
}
