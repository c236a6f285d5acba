// Reads whole columns of a world. Moving the bytes is most of the wait for a large one, so the
// server is told which arrays are here already, and sends only those that have changed.
import { pathOf, request } from "./api.js";

const MOST_DOUBLES = 20_000; // entities; a larger world comes as f32 where that is fine enough

export class ColumnReader {
  /** @type {Map<string, Column>} the latest reply's arrays, by their digests */
  #held = new Map();

  /**
   * The ids come too, under entity_id. A column that the tick does not know is all NaN.
   * @param {World} world
   * @param {number | null} tick
   * @param {string[]} names
   */
  async read(world, tick, names) {
    const held = this.#held;
    const reply = await request("GET", pathOf(world, "/columns"), {
      tick,
      columns: names.join(),
      precision: world.entity_count > MOST_DOUBLES ? "f32" : "f64",
      drawing: true,
      held: [...held.keys()].join(),
    });
    const bytes = await reply.arrayBuffer();
    const size = new DataView(bytes).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, size)));
    /** @type {Columns} */
    const columns = Object.create(null);
    this.#held = new Map();
    ["entity_id", ...names].forEach((name, i) => {
      const { type, offset, digest } = header.columns[i];
      const Numbers = type === "f64" ? Float64Array : Float32Array;
      columns[name] =
        this.#held.get(digest) ??
        held.get(digest) ??
        new Numbers(bytes, 4 + size + offset, header.count);
      this.#held.set(digest, columns[name]);
    });
    return { tick: /** @type {number} */ (header.tick), columns };
  }
}
