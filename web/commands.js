// The tab that lists the commands sent to the shown worlds, newest first.
import { html, note } from "./dom.js";
import { formatTick, formatValue, sentence } from "./format.js";
import { definePanel, sideHeading } from "./panel.js";
import { scrubTo, shownTick, shownWorlds, state } from "./state.js";
import { MOST_COMMANDS } from "./sync.js";

const commandsOf = (/** @type {World} */ world) => state.commands[world.world_id] ?? [];

/** @param {Command} command */
function entry({ type, payload, actor, tick, applied_tick: applied, error }) {
  const when =
    applied === null
      ? `waits for ${formatTick(tick)}`
      : html("button", { class: "link", onclick: () => scrubTo(applied) }, formatTick(applied));
  return html(
    "li",
    { class: applied === shownTick() ? "selected" : undefined },
    html("header", {}, html("b", {}, type), html("span", {}, `by ${formatValue(actor)}`), when),
    html("code", {}, formatValue(payload)),
    error && html("p", { class: "problem" }, sentence(error)),
  );
}

/** @param {World} world */
function list(world) {
  const commands = commandsOf(world);
  if (commands.length === 0)
    return [
      note(
        "No commands have been sent to this world. Those that are will be marked on the timeline.",
      ),
    ];
  return [
    html("ol", { class: "commands" }, ...commands.map(entry).reverse()),
    commands.length === MOST_COMMANDS && note(`These are the latest ${MOST_COMMANDS}.`),
  ];
}

export function startCommands() {
  const summary = (/** @type {World} */ world) => [
    world.name,
    commandsOf(world).map(({ id, status }) => id + status),
  ];
  definePanel(
    "commands",
    () => [shownTick(), shownWorlds().map(summary)],
    async (worlds) => worlds.flatMap((world, side) => [sideHeading(worlds, side), ...list(world)]),
  );
}
