// Names for what the page makes.
import { findWorld } from "./state.js";

/**
 * A name like `base` that a world could have, and that is not taken.
 * @param {string} base
 * @param {(name: string) => unknown} isTaken
 */
export function freeName(base, isTaken = findWorld) {
  const stem =
    base
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[_.-]+/, "")
      .slice(0, 58) || "world";
  let name = stem;
  for (let i = 2; isTaken(name); i++) name = `${stem}-${i}`;
  return name;
}
