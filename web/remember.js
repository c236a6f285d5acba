// Most columns are the very same arrays from one picture to the next (see columns.js), so what is
// worked out from them need not be worked out again.

/**
 * A function that gives its earlier answer when its arguments are identical to those of late.
 * @template {unknown[]} A
 * @template R
 * @param {(...args: A) => R} work depends on nothing but its arguments, which never change
 * @param {number} most answers to keep; by default, enough for the layers of two worlds
 * @returns {(...args: A) => R}
 */
export function remembering(work, most = 8) {
  /** @type {{args: A, answer: R}[]} the latest first */
  let known = [];
  return (...args) => {
    const found = known.find(
      (each) => each.args.length === args.length && each.args.every((arg, i) => arg === args[i]),
    ) ?? { args, answer: work(...args) };
    known = [found, ...known.filter((each) => each !== found)].slice(0, most);
    return found.answer;
  };
}
