// Reads what a picture needs of a world at one tick.
import { getColumns } from "./api.js";
import { CELL, DIRECTION, LAYOUT, SPEED } from "./looks.js";
import { findLinks, layOut, LINK_COLUMNS } from "./network.js";
import { oldestTick, samplesOf } from "./samples.js";

const TRAIL_TICKS = 4096;
const MOST_TRAILS = 32;
const MOST_WITH_LINKS = 20000; // entities

/** @param {Look} look */
function columnsNeeded({ x, y, colour, heading = ["", ""], layers, hasCells, hasLinks }) {
  const isDerived = colour === SPEED || colour === DIRECTION;
  const names = [x, y, ...(isDerived ? heading : [colour])];
  names.push(...(hasCells ? CELL : []), ...(hasLinks ? LINK_COLUMNS : []));
  for (const { component, ground, radius, weight, shape } of layers) {
    names.push(component ?? "", ground?.column ?? "", weight ?? "");
    if (typeof radius === "string") names.push(radius);
    if (shape === "arrow") names.push(...heading);
  }
  return [...new Set(names)].filter((name) => !["", "none", "entity_id", ...LAYOUT].includes(name));
}

/**
 * @param {Look} look
 * @param {Scene["columns"]} columns gains the speed or the direction, if that is the colour
 */
function deriveColour({ colour, heading }, columns) {
  if (!heading || (colour !== SPEED && colour !== DIRECTION)) return;
  const [xs, ys] = heading.map((name) => columns[name]);
  const values = (columns[colour] = new Float64Array(xs.length));
  for (let i = 0; i < xs.length; i++) {
    values[i] =
      colour === SPEED ? Math.sqrt(xs[i] * xs[i] + ys[i] * ys[i]) : Math.atan2(ys[i], xs[i]);
  }
}

/**
 * @param {Look} look
 * @param {Scene["columns"]} columns gains the places of cells, and of agents within theirs
 */
function placeOnGrid({ x, y, hasCells, spreads }, columns) {
  const ids = columns.entity_id;
  // Multiples of these fractions fill a square evenly.
  const steps = [0.7548776662, 0.569840291];
  [x, y].forEach((name, axis) => {
    const cells = hasCells ? columns[CELL[axis]] : [];
    columns[name] = columns[name].map((place, row) =>
      Number.isFinite(cells[row])
        ? cells[row]
        : place + (spreads ? 0.5 * (((ids[row] * steps[axis]) % 1) - 0.5) : 0),
    );
  });
}

/**
 * @param {Look} look
 * @param {Scene["columns"]} columns gains the layout, if the look has a use for it
 */
function placeNetwork({ x, y, colour }, columns) {
  const links = columns.entity_id.length <= MOST_WITH_LINKS ? findLinks(columns) : [];
  if (LAYOUT.some((name) => [x, y, colour].includes(name))) {
    const isNode = (/** @type {number} */ row) => Number.isNaN(columns[LINK_COLUMNS[0]][row]);
    [columns[LAYOUT[0]], columns[LAYOUT[1]]] = layOut(columns, links, isNode);
  }
  return links;
}

/**
 * Gives each entity that has a place to the first layer that will take it.
 * @param {Look} look
 * @param {Scene["columns"]} columns
 */
function sortIntoLayers(look, columns) {
  const xs = columns[look.x];
  const ys = columns[look.y];
  const taken = new Uint8Array(xs.length);
  let [left, right, bottom, top] = [Infinity, -Infinity, Infinity, -Infinity];
  const rows = look.layers.map(({ component }) => {
    const has = component ? columns[component] : null;
    const found = new Uint32Array(xs.length);
    let count = 0;
    for (let i = 0; i < xs.length; i++) {
      if (taken[i] || (has && !has[i]) || !Number.isFinite(xs[i] + ys[i])) continue;
      taken[i] = 1;
      found[count++] = i;
      if (xs[i] < left) left = xs[i];
      if (xs[i] > right) right = xs[i];
      if (ys[i] < bottom) bottom = ys[i];
      if (ys[i] > top) top = ys[i];
    }
    return found.subarray(0, count);
  });
  return { rows, bounds: left <= right ? { left, right, bottom, top } : null };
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
 * @param {World} world
 * @param {Look} wanted
 * @param {number | null} when
 * @returns {Promise<Scene>}
 */
export async function loadScene(world, wanted, when) {
  // What belongs to no named layer is still drawn.
  const hasRest = wanted.layers.some((layer) => !layer.component);
  /** @type {Look} */
  const look = hasRest ? wanted : { ...wanted, layers: [...wanted.layers, { shape: "dot" }] };
  const { tick, columns } = await getColumns(world, when, columnsNeeded(look));
  deriveColour(look, columns);
  if (look.hasCells || look.spreads) placeOnGrid(look, columns);
  const links = look.hasLinks ? placeNetwork(look, columns) : [];
  const ids = columns.entity_id;
  const hasTrails = look.trails && ids.length <= MOST_TRAILS && tick > 0;
  const trails = hasTrails ? await readTrails(world, look, tick).catch(() => new Map()) : new Map();
  return { look, tick, ids, columns, trails, links, ...sortIntoLayers(look, columns) };
}
