// The worlds, as a tree of forks.
import { find, html, show } from "./dom.js";
import { counted, formatTick, formatValue } from "./format.js";
import { openWorld, shownWorlds, state, watch } from "./state.js";

const MOST_INDENTS = 6; // deeper forks would leave no room for their names

/**
 * @param {World} world
 * @param {number} side its place among the shown worlds, or -1
 */
function entry(world, side) {
  const origin =
    world.forked_at === null
      ? formatValue(world.model ?? "no model")
      : `from ${formatTick(world.forked_at)}`;
  return html(
    "button",
    {
      class: side < 0 ? "world" : `world shown side-${side}`,
      "aria-current": side === 0 ? "true" : undefined,
      title: world.name,
      onclick: () => openWorld(world.name),
    },
    html("span", { class: "name" }, world.name),
    html("span", { class: "origin" }, origin),
    html("span", { class: world.running ? "age running" : "age" }, counted(world.tick, "tick")),
  );
}

function showTree() {
  const shown = shownWorlds();
  const ids = new Set(state.worlds.map((world) => world.world_id));
  // A fork whose parent is gone, or hidden from this token, stands as a root.
  const forksOf = Map.groupBy(state.worlds, ({ parent_id: id }) => (id && ids.has(id) ? id : ""));
  /** @type {(parent: string, depth: number) => HTMLElement[]} */
  const branches = (parent, depth) =>
    (forksOf.get(parent) ?? []).flatMap((world) => {
      const item = html("li", {}, entry(world, shown.indexOf(world)));
      const forks = branches(world.world_id, depth + 1);
      if (depth >= MOST_INDENTS) return [item, ...forks];
      if (forks.length > 0) item.append(html("ul", {}, ...forks));
      return item;
    });
  show(find("tree"), ...branches("", 0));
}

/** Scrolls the list, and never the page, to the chosen world. */
function revealChosen() {
  const tree = find("tree");
  const list = tree.getBoundingClientRect();
  const item = tree.querySelector("[aria-current]")?.getBoundingClientRect() ?? list;
  tree.scrollTop += Math.min(item.top - list.top, Math.max(item.bottom - list.bottom, 0));
}

export function startTree() {
  let worlds = state.worlds;
  let chosen = "";
  let revealed = "";
  watch(() => {
    if (worlds === state.worlds && chosen === `${state.world} ${state.compare}`) return;
    worlds = state.worlds;
    chosen = `${state.world} ${state.compare}`;
    showTree();
    const id = shownWorlds()[0]?.world_id;
    if (id !== revealed) requestAnimationFrame(revealChosen); // once the rest has been laid out
    revealed = id;
  });
}
