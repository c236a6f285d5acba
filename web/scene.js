// Reads what a picture needs of a world at one tick, and gives each entity its layer and its place.
import { CELL, DIRECTION, LAYOUT, SPEED } from "./looks.js";
import { findLinks, layOut, LINK_COLUMNS } from "./network.js";
import { remembering } from "./remember.js";
import { oldestTick, samplesOf } from "./samples.js";

const TRAIL_TICKS = 4096;
const MOST_TRAILS = 32;
const FARTHEST = 1e300; // past this, the distance between two places could itself be infinite

/** The component that a field belongs to. Only it tells a NaN from a field that is not there. */
const holderOf = (/** @type {string} */ column) => column.match(/^(.+?)__/)?.[1] ?? "";

/** @param {Look} look */
function columnsNeeded({ x, y, colour, heading = ["", ""], layers, hasCells, network }) {
  const isDerived = colour === SPEED || colour === DIRECTION;
  const names = [x, y, holderOf(x), holderOf(y), ...(isDerived ? heading : [colour])];
  names.push(...(hasCells ? CELL : []), ...(network ? [...LINK_COLUMNS, ...network.directed] : []));
  for (const { component, ground, radius, weight, shape } of layers) {
    names.push(component ?? "", ground?.column ?? "", weight ?? "");
    if (typeof radius === "string") names.push(radius);
    if (shape === "arrow") names.push(...heading);
  }
  return [...new Set(names)].filter((name) => !["", "none", "entity_id", ...LAYOUT].includes(name));
}

const derive = remembering(
  /** @type {(colour: string, xs: Column, ys: Column) => Column} */
  (colour, xs, ys) => {
    const values = new Float64Array(xs.length);
    for (let i = 0; i < xs.length; i++) {
      values[i] =
        colour === SPEED ? Math.sqrt(xs[i] * xs[i] + ys[i] * ys[i]) : Math.atan2(ys[i], xs[i]);
    }
    return values;
  },
);

/** Gives each row to the first layer that will take it. A layer with no component takes all. */
const sortIntoLayers = remembering(
  /** @type {(count: number, ...presences: (Column | undefined)[]) => Uint32Array[]} */
  (count, ...presences) => {
    const taken = new Uint8Array(count);
    return presences.map((has) => {
      const rows = new Uint32Array(count);
      let found = 0;
      for (let row = 0; row < count; row++) {
        if (taken[row] || (has && !has[row])) continue;
        taken[row] = 1;
        rows[found++] = row;
      }
      return rows.subarray(0, found);
    });
  },
);

/** Moves each agent from the middle of its cell, always the same way, so that few hide another. */
const spread = remembering(
  /** @type {(places: Column, ids: Column, rows: Uint32Array, axis: number) => Column} */
  (places, ids, rows, axis) => {
    const step = [0.7548776662, 0.569840291][axis]; // their multiples fill a square evenly
    const moved = new Float64Array(places.length).fill(NaN);
    for (const row of rows) moved[row] = places[row] + 0.52 * (((ids[row] * step) % 1) - 0.5);
    return moved;
  },
);

/** The rows that can be drawn and the box around them, and how many others should have been. */
const locate = remembering(
  /** @type {(rows: Uint32Array, xs: Column, ys: Column, hasX?: Column, hasY?: Column) => Placed} */
  (rows, xs, ys, hasX, hasY) => {
    const isPlaced = (/** @type {number} */ row) =>
      Math.abs(xs[row]) < FARTHEST && Math.abs(ys[row]) < FARTHEST;
    let left = Infinity;
    let right = -Infinity;
    let bottom = Infinity;
    let top = -Infinity;
    let placed = 0;
    const lost = { infinite: 0, notNumbers: 0 };
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      if (isPlaced(row)) {
        placed++;
        if (xs[row] < left) left = xs[row];
        if (xs[row] > right) right = xs[row];
        if (ys[row] < bottom) bottom = ys[row];
        if (ys[row] > top) top = ys[row];
      } else if ((!hasX || hasX[row]) && (!hasY || hasY[row])) {
        if (!Number.isNaN(xs[row]) && !Number.isNaN(ys[row])) lost.infinite++;
        else if (hasX && hasY) lost.notNumbers++;
      }
    }
    return {
      rows: placed === rows.length ? rows : rows.filter(isPlaced),
      bounds: placed > 0 ? { left, right, bottom, top } : null,
      lost,
    };
  },
);

/** @type {(a: Box, b: Box) => Box} */
export const union = (a, b) => ({
  left: Math.min(a.left, b.left),
  right: Math.max(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
  top: Math.max(a.top, b.top),
});

/**
 * @param {Look} look
 * @param {Columns} columns
 * @returns {Group[]}
 */
function groupsOf(look, columns) {
  const ids = columns.entity_id;
  const presences = look.layers.map(({ component }) => columns[component ?? ""]);
  return sortIntoLayers(ids.length, ...presences).map((rows, index) => {
    const layer = look.layers[index];
    const areCells = look.hasCells && layer.ground;
    const names = areCells ? CELL : [look.x, look.y];
    const [xs, ys] = names.map((name, axis) =>
      look.spreads && !areCells ? spread(columns[name], ids, rows, axis) : columns[name],
    );
    const [hasX, hasY] = names.map((name) => columns[holderOf(name)]);
    return { layer, xs, ys, ...locate(rows, xs, ys, hasX, hasY) };
  });
}

/**
 * @param {World} world
 * @param {Look} look
 * @param {number} tick
 */
async function readTrails(world, { x, y }, tick) {
  const samples = samplesOf(world, "/export", { format: "json", columns: `${x},${y}` });
  const rows = await samples.over(Math.max(oldestTick(world), tick - TRAIL_TICKS), tick, 256);
  const byEntity = Map.groupBy(rows, (row) => Number(row.entity_id));
  return new Map([...byEntity].map(([id, path]) => [id, path.flatMap((row) => [row[x], row[y]])]));
}

/**
 * @param {import("./columns.js").ColumnReader} reader
 * @param {World} world
 * @param {Look} look
 * @param {number | null} when
 * @returns {Promise<Scene>}
 */
export async function loadScene(reader, world, look, when) {
  const { tick, columns } = await reader.read(world, when, columnsNeeded(look));
  const { x, y, colour, heading, network } = look;
  const ids = columns.entity_id;
  if (heading && (colour === SPEED || colour === DIRECTION))
    columns[colour] = derive(colour, columns[heading[0]], columns[heading[1]]);

  const [sources, targets] = LINK_COLUMNS.map((name) => columns[name]);
  const directed = network?.directed.map((name) => columns[name]) ?? [];
  const links = network ? findLinks(ids, sources, targets, ...directed) : null;
  if (links && LAYOUT.some((name) => [x, y, colour].includes(name)))
    [columns[LAYOUT[0]], columns[LAYOUT[1]]] = await layOut(world.world_id, ids, links);

  const groups = groupsOf(look, columns);
  const boxes = groups.flatMap((group) => group.bounds ?? []);
  const bounds = boxes.length > 0 ? boxes.reduce(union) : null;
  const hasTrails = look.trails && ids.length <= MOST_TRAILS && tick > 0;
  const trails = hasTrails ? await readTrails(world, look, tick).catch(() => new Map()) : new Map();
  return { look, tick, ids, columns, groups, bounds, trails, links };
}
