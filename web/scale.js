// Which colour each value has, and the keys of the legend that say so. Both come from one place, so
// that they cannot disagree.
import { blend, palette, seenOnFloor, SHADES } from "./colours.js";
import { formatColumn, formatNumber } from "./format.js";
import { DIRECTION } from "./looks.js";
import { remembering } from "./remember.js";

const MOST_CATEGORIES = 8;

/** The index of each row's ink, of `count`. A row without a finite value gets the one after. */
const shadesOf = remembering(
  /** @type {(values: Column, least: number, stretch: number, rounding: number, count: number) => Uint16Array} */
  (values, least, stretch, rounding, count) => {
    const shades = new Uint16Array(values.length);
    for (let row = 0; row < values.length; row++) {
      const shade = (values[row] - least) * stretch + rounding;
      if (shade >= 0 && shade < count) shades[row] = shade;
      else shades[row] = !Number.isFinite(values[row]) ? count : shade >= count ? count - 1 : 0;
    }
    return shades;
  },
);

const zeros = remembering((/** @type {number} */ count) => new Uint16Array(count), 2);

/**
 * What some rows of a column hold. `whole` lists the values, if they are few and whole.
 * @typedef {{least: number, most: number, lacking: boolean, infinite: boolean, whole: number[]}} Survey
 */

const survey = remembering(
  /** @type {(values: Column, rows: Uint32Array, isWhole: boolean) => Survey} */
  (values, rows, isWhole) => {
    let least = Infinity;
    let most = -Infinity;
    let [lacking, infinite] = [false, false];
    for (let i = 0; i < rows.length; i++) {
      const value = values[rows[i]];
      if (Number.isFinite(value)) {
        if (value < least) least = value;
        if (value > most) most = value;
      } else if (Number.isNaN(value)) lacking = true;
      else infinite = true;
    }
    const seen = new Uint8Array(MOST_CATEGORIES);
    if (isWhole && most - least < MOST_CATEGORIES) {
      for (let i = 0; i < rows.length; i++)
        if (values[rows[i]] >= least) seen[values[rows[i]] - least] = 1;
    }
    const whole = [...seen.keys()].filter((i) => seen[i]).map((i) => least + i);
    return { least, most, lacking, infinite, whole };
  },
);

/** @type {(end: number, span: number) => string} with the digits that matter beside the span */
function formatEnd(end, span) {
  if (!(span > 0)) return formatNumber(end, 3);
  const digits = 3 + Math.floor(Math.log10(Math.abs(end))) - Math.floor(Math.log10(span));
  return digits > 0 ? formatNumber(end, Math.min(digits, 17)) : "0";
}

/** The values that a column has had so far. */
class Range {
  least = Infinity;
  most = -Infinity;
  /** @type {Set<number>} */
  whole = new Set();

  /** @param {{least: number, most: number, whole?: number[]}} found */
  widen({ least, most, whole = [] }) {
    this.least = Math.min(this.least, least);
    this.most = Math.max(this.most, most);
    for (const value of whole) this.whole.add(value);
  }

  /**
   * @param {string[]} inks
   * @param {string} label
   * @param {Layer["shape"]} shape
   * @returns {Shading}
   */
  along(inks, label, shape) {
    const { least, most } = this;
    const [low, high] = [least, most].map((end) => formatEnd(end, most - least));
    const key =
      most > least
        ? { shape, label, inks, ends: [low, high] }
        : { shape, label: `${label} ${low}`.trim(), inks: [inks[0]] };
    const stretch = (SHADES - 1) / (most - least || 1);
    return { inks, least, stretch, keys: most >= least ? [key] : [] };
  }
}

/**
 * A value has ink number (value - least) * stretch + rounding, cut to a whole.
 * @typedef {{inks: string[], keys: Key[], least: number, stretch: number, rounding?: number, hasKinds?: boolean}} Shading
 */

/** @type {(look: Look, layer: Layer) => boolean} */
const takesColour = ({ colour, colourIsOfCells, layers }, { ground }) =>
  colour !== "none" && (!layers[0].ground || colourIsOfCells === Boolean(ground));

/**
 * The model's label and colour for each value from 0 up, if it has them.
 * @param {Look} look
 */
const namedColours = ({ palette = [], colourIsWhole }) =>
  Array.isArray(palette) || !colourIsWhole ? [] : Object.entries(palette);

/** @type {(look: Look, value: number) => string} */
function nameOf({ colour, colourIsTag, labels = {} }, value) {
  if (colourIsTag) return value ? colour : `not ${colour}`;
  return Object.keys(labels).find((name) => labels[name] === value) ?? String(value);
}

/**
 * A scale only widens, and compared worlds share one, so that a colour means the same from tick to
 * tick and from side to side.
 */
export class Scale {
  #colour = new Range();
  #ground = new Range();

  /** @param {Scene} scene */
  widen({ look, columns, groups }) {
    if (look.colour === DIRECTION) this.#colour.widen({ least: -Math.PI, most: Math.PI });
    for (const { layer, rows } of groups) {
      if (takesColour(look, layer))
        this.#colour.widen(survey(columns[look.colour], rows, look.colourIsWhole));
      else if (layer.ground) this.#ground.widen(survey(columns[layer.ground.column], rows, false));
    }
  }

  /** @type {(look: Look, layer: Layer) => Shading} */
  #shadeColour(look, { shape }) {
    const { least, most, whole } = this.#colour;
    const { categories, wheel, ramp } = palette();
    const isOnFloor = !look.colourIsOfCells && !look.layers[0].ground;
    // Beside the ground's ramp, another needs a name too.
    const name = look.layers[0].ground && !look.colourIsOfCells ? formatColumn(look.colour) : "";
    const own = (/** @type {string} */ ink) => (isOnFloor ? seenOnFloor(ink) : ink);
    if (Array.isArray(look.palette))
      return this.#colour.along(blend(...look.palette.map(own)), name, shape);

    const named = namedColours(look);
    if (named.length > 0 && least <= most && least >= 0 && most < named.length) {
      const inks = named.map(([, ink]) => own(ink));
      const keys = named.map(([label], i) => ({ shape, label, inks: [inks[i]] }));
      return { inks, least: 0, stretch: 1, keys, hasKinds: true };
    }
    if (look.colourIsWhole && least <= most && most - least < MOST_CATEGORIES) {
      // A value keeps its colour when a lower one turns up.
      const first = least - Number(look.colour === "entity_id");
      const inks = categories.map((_, i) => categories.at((first + i) % MOST_CATEGORIES) ?? "");
      const keys = [...whole]
        .sort((a, b) => a - b)
        .map((value) => ({ shape, label: nameOf(look, value), inks: [inks[value - least]] }));
      return { inks, least, stretch: 1, keys, hasKinds: true };
    }
    if (look.colour !== DIRECTION) return this.#colour.along(ramp, name, shape);
    const keys = [{ shape, label: name, inks: wheel, ends: ["−180°", "180°"] }];
    return { ...this.#colour.along(wheel, "", shape), keys };
  }

  /** @type {(ground: NonNullable<Layer["ground"]>, component?: string) => Shading} */
  #shadeGround({ column, most, stops }, component = "") {
    if (most === undefined) {
      const label = formatColumn(column.replace(/__value$/, ""));
      return this.#ground.along(stops ? blend(...stops) : palette().field, label, "cell");
    }
    // Grown grass stands apart from all that is still growing.
    const inks = palette().ground.filter((_, i) => i === 0 || i >= SHADES / 4);
    /** @type {Key} */
    const key = {
      shape: "cell",
      label: component,
      inks: [...Array(8).fill(inks[0]), ...inks],
      ends: ["grown", "eaten"],
    };
    return {
      inks,
      least: 0,
      stretch: (inks.length - 1) / (most || 1),
      rounding: 0.9999,
      keys: [key],
    };
  }

  /**
   * @param {Scene} scene
   * @param {Group} group
   * @returns {Colouring}
   */
  colouring({ look, columns }, { layer, rows }) {
    const { shape, ground, component, ink = "plain" } = layer;
    const isColoured = takesColour(look, layer);
    if (!isColoured && !ground) {
      const inks = [palette().inks[ink]];
      const rest = look.hasCells ? "agents" : "others";
      const label = component ?? (look.layers.length > 1 && rows.length > 0 ? rest : "");
      const keys = label ? [{ shape, label, inks }] : [];
      return { inks, shades: zeros(columns.entity_id.length), hasKinds: true, keys };
    }
    const isGround = ground && !isColoured;
    const column = isGround ? ground.column : look.colour;
    const values = columns[column];
    const shading = isGround
      ? this.#shadeGround(ground, component)
      : this.#shadeColour(look, layer);

    const { lacking, infinite } = survey(values, rows, !isGround && look.colourIsWhole);
    const grey = palette().inks.absent;
    const reasons = [infinite && "infinite", lacking && "no"].filter(Boolean).join(" or ");
    const others = reasons
      ? [{ shape, label: `${reasons} ${formatColumn(column)}`, inks: [grey] }]
      : [];
    const keys = rows.length > 0 ? [...shading.keys, ...others] : [];
    const { inks, least, stretch, rounding = 0.5, hasKinds = false } = shading;
    const shades = shadesOf(values, least, stretch, rounding, inks.length);
    return { inks: [...inks, grey], shades, hasKinds, keys };
  }
}
