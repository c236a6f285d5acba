// Finds a network's links in a scene, and places its nodes if the model gives them no position.

const MOST_SPRUNG = 600; // nodes; each round of springs costs the square of their number
const ROUNDS = 120;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

export const LINK_COLUMNS = ["twlink__source", "twlink__target"];

/**
 * @param {Scene["columns"]} columns
 * @returns {number[]} the rows of each link's two ends, one after the other
 */
export function findLinks(columns) {
  const ids = columns.entity_id;
  const [sources, targets] = LINK_COLUMNS.map((name) => columns[name]);
  const rowOf = new Map([...ids].map((id, row) => [id, row]));
  return [...sources].flatMap((source, row) => {
    const [from, to] = [rowOf.get(source), rowOf.get(targets[row])];
    return from === undefined || to === undefined ? [] : [from, to];
  });
}

/**
 * Fruchterman and Reingold's method: all nodes repel each other, links pull, and so does the middle.
 * @param {number[]} nodes rows
 * @param {number[]} links
 * @param {Float64Array} xs
 * @param {Float64Array} ys
 */
function relax(nodes, links, xs, ys) {
  for (let round = 0; round < ROUNDS; round++) {
    const [pushX, pushY] = [xs, ys].map((places) => places.map((place) => -1.2 * place));
    /** @type {(a: number, b: number, strength: (squared: number) => number) => void} */
    const part = (a, b, strength) => {
      const [dx, dy] = [xs[a] - xs[b], ys[a] - ys[b]];
      const push = strength(dx * dx + dy * dy + 1e-3);
      pushX[a] += dx * push;
      pushY[a] += dy * push;
      pushX[b] -= dx * push;
      pushY[b] -= dy * push;
    };
    const repel = (/** @type {number} */ squared) => 1 / squared;
    const pull = (/** @type {number} */ squared) => -Math.sqrt(squared);
    for (let i = 0; i < nodes.length; i++) {
      for (let j = 0; j < i; j++) part(nodes[i], nodes[j], repel);
    }
    for (let i = 0; i < links.length; i += 2) part(links[i], links[i + 1], pull);
    const longest = 0.2 * Math.sqrt(nodes.length) * (1 - round / ROUNDS) ** 2;
    for (const row of nodes) {
      const share = Math.min(longest / Math.hypot(pushX[row], pushY[row]), 1);
      xs[row] += share * pushX[row];
      ys[row] += share * pushY[row];
    }
  }
}

/** @type {{key: string, places: Map<number, number[]>}} */
let latest = { key: "", places: new Map() };

/**
 * The same nodes and links are always in the same places.
 * @param {Scene["columns"]} columns
 * @param {number[]} links
 * @param {(row: number) => boolean} isNode
 * @returns {Float64Array[]} x and y
 */
export function layOut({ entity_id: ids }, links, isNode) {
  const [xs, ys] = [ids, ids].map((column) => column.map(() => NaN));
  const nodes = [...ids.keys()].filter(isNode).sort((a, b) => ids[a] - ids[b]);
  const key = [nodes, links].map((rows) => rows.map((row) => ids[row])).join(";");
  nodes.forEach((row, i) => {
    const spiral = [Math.cos, Math.sin].map((of) => Math.sqrt(i + 0.5) * of(i * GOLDEN_ANGLE));
    [xs[row], ys[row]] = (key === latest.key && latest.places.get(ids[row])) || spiral;
  });
  if (key !== latest.key && nodes.length <= MOST_SPRUNG) {
    relax(nodes, links, xs, ys);
    latest = { key, places: new Map(nodes.map((row) => [ids[row], [xs[row], ys[row]]])) };
  }
  return [xs, ys];
}
