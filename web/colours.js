// The picture's colours, and the legend that explains them.
import { html } from "./dom.js";
import { formatColumn, formatNumber } from "./format.js";
import { DIRECTION } from "./looks.js";
import { clamp, state } from "./state.js";

const SHADES = 48;

/** @param {string} ink #rrggbb */
export const channelsOf = (ink) => [1, 3, 5].map((at) => parseInt(ink.slice(at, at + 2), 16));

/** @param {string[]} stops */
function blend(...stops) {
  return Array.from({ length: SHADES }, (_, i) => {
    const place = (i / (SHADES - 1)) * (stops.length - 1);
    const stop = Math.min(Math.floor(place), stops.length - 2);
    const [from, to] = [stops[stop], stops[stop + 1]].map(channelsOf);
    const mixed = from.map((value, c) => Math.round(value + (to[c] - value) * (place - stop)));
    return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
  });
}

const LIGHT = {
  /** @type {Record<string, string>} */
  inks: {
    plain: "#1b8560",
    absent: "#b3b6ae",
    red: "#d6455d",
    blue: "#2f6fdd",
    yellow: "#e09b00",
    wool: "#ffffff",
    fur: "#43203a",
  },
  categories: [
    "#ee9434",
    "#3572d6",
    "#1f9d6b",
    "#d6455d",
    "#8a5cd6",
    "#15a3b8",
    "#a6761d",
    "#d95fb0",
  ],
  ramp: blend("#43399e", "#2378bd", "#17a08a", "#8fb525", "#ec9a0c"),
  wheel: blend("#2f6fdd", "#9550d0", "#dd4670", "#e58a13", "#3f9f3c", "#109faf", "#2f6fdd"),
  ground: blend("#7dbb6c", "#b9cf8e", "#d5d0a2", "#dccba6"),
  paper: "#f6f5f0",
  floor: "#fffefb",
  rule: "#e8e6dd",
  edge: "#c9c7bb",
  label: "#73776c",
  outline: "#00000055",
  selection: "#16201a",
};

/** @type {typeof LIGHT} */
const DARK = {
  inks: {
    plain: "#62d6a2",
    absent: "#59615e",
    red: "#ff6b81",
    blue: "#6aa5ff",
    yellow: "#ffd84d",
    wool: "#f6f3ea",
    fur: "#ff7a59",
  },
  categories: [
    "#f7ab52",
    "#5b9cf8",
    "#4fd19b",
    "#ff6b81",
    "#b18cff",
    "#45cfe3",
    "#d6c15a",
    "#f58bd0",
  ],
  ramp: blend("#6f63e8", "#3b9be8", "#35cdb0", "#a5e05a", "#ffdf57"),
  wheel: blend("#5b9cf8", "#b983ff", "#ff6f98", "#ffb24d", "#86dc6a", "#3fd3d9", "#5b9cf8"),
  ground: blend("#2f7545", "#34502f", "#2f3424", "#29251d"),
  paper: "#0e1211",
  floor: "#131917",
  rule: "#1c2421",
  edge: "#38443f",
  label: "#83918a",
  outline: "#00000088",
  selection: "#ffffff",
};

export const palette = () => (state.isDark ? DARK : LIGHT);

/**
 * @param {{least: number, most: number}} range
 * @param {ArrayLike<number>} values
 */
function widened({ least, most }, values = []) {
  for (let i = 0; i < values.length; i++) {
    if (values[i] < least && values[i] > -Infinity) least = values[i];
    if (values[i] > most && values[i] < Infinity) most = values[i];
  }
  return { least, most };
}

/**
 * The model's label and colour for each value from 0 up, if it has them.
 * @param {Look} look
 */
const namedColours = ({ palette = [] }) => (Array.isArray(palette) ? [] : Object.entries(palette));

/**
 * The values that a colour has had so far. It only widens, and compared worlds share it, so that a
 * colour means the same from tick to tick and from side to side.
 */
export class Scale {
  least = Infinity;
  most = -Infinity;
  ground = { least: Infinity, most: -Infinity };

  /** @param {Scene} scene */
  widen({ look, columns }) {
    const range = look.colour === DIRECTION ? { least: -Math.PI, most: Math.PI } : this;
    Object.assign(
      this,
      widened(widened(range, [...namedColours(look).keys()]), columns[look.colour]),
    );
    this.ground = widened(this.ground, columns[look.layers[0].ground?.column ?? ""]);
  }

  /** @param {Look} look */
  hasCategories(look) {
    const count = this.isNamed(look) ? Infinity : palette().categories.length;
    return look.colourIsWhole && !Array.isArray(look.palette) && this.most - this.least < count;
  }

  /** @param {Look} look */
  isNamed(look) {
    return look.colourIsWhole && this.least === 0 && this.most < namedColours(look).length;
  }

  /** @param {Look} look */
  inks(look) {
    const { categories, wheel, ramp } = palette();
    if (Array.isArray(look.palette)) return blend(...look.palette);
    if (this.isNamed(look)) return namedColours(look).map(([, ink]) => ink);
    return this.hasCategories(look) ? categories : look.colour === DIRECTION ? wheel : ramp;
  }

  /**
   * @param {Scene} scene
   * @param {Layer} layer
   * @returns {Colouring}
   */
  colouring({ look, columns, rows }, { ground, ink }) {
    // The ground takes the chosen colour if it has that field. It is always the first layer.
    const hasField =
      look.colour.includes("__") && Number.isFinite(columns[look.colour]?.[rows[0][0]]);
    if (ground && !hasField) {
      const levels = columns[ground.column];
      const longest = ground.most;
      if (longest === undefined) {
        const { least, most } = this.ground;
        const inks = ground.stops ? blend(...ground.stops) : palette().ground.toReversed();
        const stretch = (SHADES - 1) / (most - least || 1);
        return {
          inks,
          pick: (row) => clamp(((levels[row] - least) * stretch + 0.5) | 0, 0, SHADES - 1),
        };
      }
      // Grown grass stands apart from all that is still growing.
      const pick = (/** @type {number} */ row) =>
        levels[row] > 0
          ? Math.round((SHADES - 1) * Math.min(0.25 + (0.75 * levels[row]) / longest, 1))
          : 0;
      return { inks: palette().ground, pick };
    }
    const values = columns[look.colour];
    if (!values) return { inks: [palette().inks[ink ?? "plain"]], pick: () => 0 };
    const inks = this.inks(look);
    const { least, most } = this;
    const stretch = this.hasCategories(look) ? 1 : (SHADES - 1) / (most - least || 1);
    const absent = inks.length;
    return {
      inks: [...inks, palette().inks.absent],
      pick: (row) =>
        Number.isFinite(values[row]) ? ((values[row] - least) * stretch + 0.5) | 0 : absent,
    };
  }

  /** @param {Scene} scene */
  legend({ look }) {
    /** @type {(shape: string, ink: string, label: string) => HTMLElement} */
    const key = (shape, background, label) =>
      html("span", { class: "key" }, html("i", { class: shape, style: { background } }), label);
    if (look.colour === "none") {
      return look.layers.map(({ component, shape, ink }) =>
        component ? key(shape, ink ? palette().inks[ink] : palette().ground[0], component) : null,
      );
    }
    if (this.least > this.most) return [`nothing here has ${formatColumn(look.colour)}`];
    const inks = this.inks(look);
    if (this.hasCategories(look)) {
      const used = inks.slice(0, this.most - this.least + 1);
      const labels = this.isNamed(look) ? namedColours(look).map(([label]) => label) : [];
      const { shape } = look.layers[look.hasCells ? 1 : 0];
      const labelOf = (/** @type {number} */ value) =>
        look.labels
          ? Object.keys(look.labels).find((name) => look.labels?.[name] === value)
          : undefined;
      return used.map((ink, i) =>
        key(shape, ink, labels[i] ?? labelOf(this.least + i) ?? String(this.least + i)),
      );
    }
    const [low, high] =
      look.colour === DIRECTION
        ? ["−180°", "180°"]
        : [this.least, this.most].map((value) => formatNumber(value, 3));
    return [html("span", {}, low), key("ramp", `linear-gradient(to right, ${inks.join()})`, high)];
  }
}
