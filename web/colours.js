// The picture's own colours, in the light theme and the dark. All are #rrggbb.
import { state } from "./state.js";

export const SHADES = 48;

/** @param {string} ink #rrggbb */
export const channelsOf = (ink) => [1, 3, 5].map((at) => parseInt(ink.slice(at, at + 2), 16));

/** @param {number[]} channels */
const inkOf = (channels) =>
  `#${channels.map((value) => Math.round(value).toString(16).padStart(2, "0")).join("")}`;

/** @type {(ink: string, other: string, share: number) => string} with that share of the other */
function mix(ink, other, share) {
  const [from, to] = [ink, other].map(channelsOf);
  return inkOf(from.map((value, c) => value + (to[c] - value) * share));
}

/** @param {string} ink */
function luminance(ink) {
  const [red, green, blue] = channelsOf(ink).map((value) => (value / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/** @type {(a: string, b: string) => number} from 1, for none, to 21 */
function contrast(a, b) {
  const ratio = (luminance(a) + 0.05) / (luminance(b) + 0.05);
  return Math.max(ratio, 1 / ratio);
}

/** @param {string[]} stops */
export function blend(...stops) {
  return Array.from({ length: SHADES }, (_, i) => {
    const place = (i / (SHADES - 1)) * (stops.length - 1);
    const stop = Math.min(Math.floor(place), stops.length - 2);
    return mix(stops[stop], stops[stop + 1], place - stop);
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
  field: blend("#f4f1e4", "#b9d3b0", "#6aa9a0"),
  paper: "#f6f5f0",
  floor: "#fffefb",
  rule: "#e8e6dd",
  edge: "#c9c7bb",
  link: "#6f756b",
  label: "#60665d",
  sides: ["#146c50", "#a04a06"],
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
  field: blend("#171d1b", "#21463c", "#2f7570"),
  paper: "#0e1211",
  floor: "#131917",
  rule: "#1c2421",
  edge: "#38443f",
  link: "#8d9c95",
  label: "#93a19a",
  sides: ["#55cf9c", "#f7ab52"],
  selection: "#ffffff",
};

export const palette = () => (state.isDark ? DARK : LIGHT);

/**
 * A model chooses its colours for one theme. In the other, this keeps a mark from vanishing.
 * @param {string} ink
 */
export function seenOnFloor(ink) {
  const { floor } = palette();
  if (contrast(ink, floor) >= 1.6) return ink;
  // Scaling its channels keeps its hue, where mixing in white would turn it grey.
  const channels = channelsOf(ink).map((value) => value + 4);
  const gain = (state.isDark ? 140 : 190) / Math.max(...channels);
  const scaled = inkOf(channels.map((value) => value * gain));
  return contrast(scaled, floor) >= 1.6 ? scaled : mix(scaled, palette().selection, 0.35);
}

/** @param {string} ink of a mark, which this outline sets off from any ground */
export const outlineFor = (ink) => (luminance(ink) < 0.1 ? "#ffffffb0" : "#00000080");
