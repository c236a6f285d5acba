// The slider over all stored ticks, marked with commands, forks and the first difference.
import { find, html, show } from "./dom.js";
import { formatCount, formatTick } from "./format.js";
import {
  nextTick,
  scrubTo,
  shownTick,
  shownWorlds,
  state,
  tickRange,
  update,
  watch,
} from "./state.js";

/**
 * @param {number} tick
 * @returns {string} how far along the timeline it is
 */
function along(tick) {
  const { first, last } = tickRange();
  return `${last > first ? (100 * (tick - first)) / (last - first) : 0}%`;
}

/**
 * The lists of commands and of worlds say the same, so the keyboard passes these by.
 * @param {string} kind
 * @param {number} tick
 * @param {string} what
 */
function mark(kind, tick, what) {
  const { first, last } = tickRange();
  if (tick < first || tick > last) return null;
  const onclick = () => {
    scrubTo(tick);
    if (kind.startsWith("command")) update({ panel: "commands" });
  };
  const title = `${what} at ${formatTick(tick)}`;
  return html("button", {
    class: `mark ${kind}`,
    style: { left: along(tick) },
    title,
    tabindex: -1,
    onclick,
  });
}

/**
 * @param {World} world
 * @param {number} side
 */
function marksOf(world, side) {
  const applied = Map.groupBy(state.commands[world.world_id] ?? [], (each) => each.applied_tick);
  const commands = [...applied].map(([tick, group]) => {
    const types = [...new Set(group.map((command) => command.type))].join(", ");
    const kind = group.some((command) => command.status === "failed") ? "failed" : `side-${side}`;
    return tick !== null && mark(`command ${kind}`, tick, types);
  });
  const forks = state.worlds
    .filter((other) => other === world || other.parent_id === world.world_id)
    .filter((other) => other.forked_at !== state.partedAt)
    .map(({ name, forked_at: tick }) => tick !== null && mark("fork", tick, `${name} forked`));
  return [...commands, ...forks];
}

/** The box follows the shown tick, except while the user is in it. */
function bindTickBox() {
  const box = find("tick", HTMLInputElement);
  const showTick = () => void (box.valueAsNumber = shownTick());
  const go = () => Number.isInteger(box.valueAsNumber) && scrubTo(box.valueAsNumber);
  box.onchange = go;
  box.onblur = showTick;
  box.onkeydown = ({ key }) => {
    if (key === "Escape") box.value = ""; // or leaving would go to what was typed
    if (key !== "Enter") return;
    go();
    box.blur();
  };
  watch(() => document.activeElement === box || showTick());
}

export function startTimeline() {
  const slider = find("slider", HTMLInputElement);
  // One step to the right must not fall back from a dropped tick.
  slider.oninput = () =>
    scrubTo(slider.valueAsNumber === shownTick() + 1 ? nextTick() : slider.valueAsNumber);
  bindTickBox();
  watch(() => {
    const { first, last } = tickRange();
    const tick = shownTick();
    Object.assign(slider, { min: first, max: last, value: tick, ariaValueText: formatTick(tick) });
    slider.style.setProperty("--done", along(tick));
    show(find("last-tick"), last < 0 ? "not run yet" : `of ${formatCount(last)}`);
    const parting = state.partedAt !== null && mark("parting", state.partedAt, "first difference");
    show(find("marks"), ...shownWorlds().flatMap(marksOf), parting);
  });
}
