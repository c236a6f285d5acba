// The picture as a PNG file that can stand alone: each pane under its caption, and the legend.
import { palette } from "./colours.js";
import { formatColumn } from "./format.js";
import { trace } from "./marks.js";

const RATIO = 2; // pixels of the file to each of the page's
const CAPTION = 34;
const LINE = 24;
const INDENT = 16;
const RAMP = 80;

/**
 * Something that takes room in a line of the legend.
 * @typedef {{width: number, draw: (x: number, y: number) => void, startsLine?: boolean}} Piece
 */

/** @type {(pen: CanvasRenderingContext2D, words: string, ink?: string, most?: number) => Piece} */
function text(pen, words, ink, most = Infinity) {
  const font = `${ink ? 600 : 400} 13px Inter, system-ui, sans-serif`;
  pen.font = font;
  let shown = words;
  for (let length = Math.min(words.length, 300); length > 0; length--) {
    if (pen.measureText(shown).width <= most) break;
    shown = `${words.slice(0, length)}…`;
  }
  const draw = (/** @type {number} */ x, /** @type {number} */ y) => {
    Object.assign(pen, { font, fillStyle: ink ?? palette().label, textBaseline: "middle" });
    pen.fillText(shown, x, y);
  };
  return { width: words ? pen.measureText(shown).width + 6 : 0, draw };
}

/** @type {(pen: CanvasRenderingContext2D, key: Key) => Piece} */
function swatch(pen, { shape, inks, ends }) {
  const draw = (/** @type {number} */ x, /** @type {number} */ y) => {
    pen.fillStyle = inks[0];
    if (ends) {
      inks.forEach((ink, i) => {
        pen.fillStyle = ink;
        pen.fillRect(x + (RAMP * i) / inks.length, y - 4, RAMP * (1 - i / inks.length), 8);
      });
    } else if (shape === "line") {
      pen.fillRect(x, y - 1, 10, 2);
    } else {
      pen.beginPath();
      trace(pen, shape, x + 5, y, 5, 0);
      pen.fill();
      pen.strokeStyle = "#00000033";
      pen.stroke();
    }
  };
  return { width: (ends ? RAMP : 10) + 6, draw };
}

/** @type {(...pieces: Piece[]) => Piece} side by side, with a gap after them */
const joined = (...pieces) => ({
  width: pieces.reduce((sum, { width }) => sum + width, 8),
  draw: (x, y) => pieces.reduce((at, piece) => (piece.draw(at, y), at + piece.width), x),
});

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Look} look
 * @param {import("./legend.js").Legend[]} legends
 * @param {number} most the width of a line
 */
function legendPieces(pen, { x, y, colour }, legends, most) {
  const { selection, sides } = palette();
  const choices = Object.entries({
    x,
    y,
    ...(legends.length === 1 && colour !== "none" && { colour }),
  });
  const pieces = choices.map(([name, column]) =>
    joined(text(pen, name), text(pen, formatColumn(column), selection, most - 60)),
  );
  for (const { name, side, keys } of legends) {
    if (name) pieces.push({ ...text(pen, name, sides[side], most), startsLine: true });
    for (const key of keys) {
      const label = text(pen, key.label, undefined, most / 2);
      const [low, high] = (key.ends ?? []).map((end) => text(pen, end));
      pieces.push(
        low ? joined(label, low, swatch(pen, key), high) : joined(swatch(pen, key), label),
      );
    }
  }
  return pieces;
}

/**
 * @typedef {object} Sitter a pane, as it is shown
 * @property {string} name
 * @property {string} facts
 * @property {string} remark
 * @property {(ratio: number) => HTMLCanvasElement} portrait
 */

/**
 * @param {Sitter[]} panes
 * @param {Look} look
 * @param {import("./legend.js").Legend[]} legends
 * @returns {Promise<Blob>}
 */
export function snapshot(panes, look, legends) {
  const colours = palette();
  const pictures = panes.map((pane) => pane.portrait(RATIO));
  const [across, up] = [pictures[0].width / RATIO, pictures[0].height / RATIO];
  const width = across * panes.length;
  const canvas = document.createElement("canvas");
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

  const most = width - 2 * INDENT;
  const remarks = panes
    .filter((pane) => pane.remark)
    .map(({ name, remark }) => text(pen, `${name}: ${remark}`, undefined, most));
  let [x, line] = [0, 0];
  const placed = [...legendPieces(pen, look, legends, most), ...remarks].map((piece) => {
    if (x > 0 && (piece.startsLine || x + piece.width > most)) [x, line] = [0, line + 1];
    x += piece.width;
    return { piece, left: INDENT + x - piece.width, middle: CAPTION + up + 18 + line * LINE };
  });
  const height = CAPTION + up + 12 + (line + 1) * LINE;

  Object.assign(canvas, { width: RATIO * width, height: RATIO * height });
  pen.scale(RATIO, RATIO);
  pen.fillStyle = colours.paper;
  pen.fillRect(0, 0, width, height);
  panes.forEach(({ name, facts }, side) => {
    pen.drawImage(pictures[side], side * across, CAPTION, across, up);
    const after = text(pen, facts, undefined, across - 80);
    const title = text(pen, name, colours.sides[side], across - 2 * INDENT - after.width);
    joined(title, after).draw(side * across + INDENT, CAPTION / 2);
    pen.fillStyle = colours.edge;
    if (side > 0) pen.fillRect(side * across, 0, 1, CAPTION + up);
  });
  pen.fillRect(0, CAPTION + up, width, 1);
  for (const { piece, left, middle } of placed) piece.draw(left, middle);
  return new Promise((resolve, reject) =>
    canvas.toBlob((blob) => (blob ? resolve(blob) : reject(new Error("the picture is too large")))),
  );
}
