// Changing a live world. A change is the commands that one form sent. They wait for the world's
// next tick, so a strip under the tabs shows what waits, and how this page's changes went.
import { governs, holds, needs, whyNot } from "./actions.js";
import { ApiError, fromJson, get, pathOf, request, toJson } from "./api.js";
import { actionButton } from "./ask.js";
import { find, html, note, show } from "./dom.js";
import { counted, explain, formatTick, formatValue, sentence } from "./format.js";
import { findWorld, follow, shownWorlds, state, tickIn, update, watch } from "./state.js";
import { MOST_COMMANDS } from "./sync.js";

/** @typedef {{type: string, payload: Row}} Order a command that is yet to be sent */

const MOST_WAITING = 3; // in the strip, for each world

// ---- Who may, and when ----

/** @type {Record<string, [string, string[]]>} what each command does, and its roles beside admin */
const SENDERS = {
  update: ["Changing an entity", ["player", "coder", "maintainer"]],
  add_component: ["Adding a component", ["coder", "maintainer"]],
  remove_component: ["Removing a component", ["coder", "maintainer"]],
  despawn: ["Despawning", ["player", "maintainer"]],
  add_processor: ["Changing the rules", ["maintainer"]],
  set_params: ["Changing parameters", ["maintainer"]],
};

/**
 * @param {string} type
 * @param {World} world
 */
export function whyNotSend(type, world) {
  const [what, roles] = SENDERS[type];
  if (governs(world) || roles.some(holds)) return "";
  return needs(what, `${roles.join(", ")} or admin`);
}

/**
 * A command changes the present, so it is not offered beside the values of another tick.
 * @param {World} world
 */
export function isAtPresent(world) {
  const fresh = findWorld(world.world_id) ?? world;
  // Two worlds that run together are seldom at the same tick.
  const runsInStep = state.tick === null && shownWorlds().every((each) => each.running);
  return runsInStep || tickIn(fresh) === fresh.last_tick;
}

/**
 * @param {string} type
 * @param {World} world
 */
export function whyNotChange(type, world) {
  const advice = "Go to its last tick, or fork here and change the fork.";
  const past = `This is the past of ${world.name}, which cannot change. ${advice}`;
  return whyNotSend(type, world) || (isAtPresent(world) ? "" : past);
}

// ---- Sending and withdrawing ----

/** @type {{worldId: string, ids: string[], commands: Command[], warning: string | null}[]} */
let sent = [];

const isOfRules = (/** @type {string} */ type) => type.endsWith("_processor");
const isWaiting = (/** @type {Command} */ command) => command.status === "pending";
const hasFailed = (/** @type {Command} */ command) => command.status === "failed";
const isOpen = (/** @type {(typeof sent)[0]} */ { commands }) =>
  commands.length === 0 || commands.some(isWaiting);

/**
 * Queues all the commands, or none.
 * @param {World} world
 * @param {Order[]} commands
 */
export async function send(world, commands) {
  if (commands.length === 0) throw new Error("nothing has been changed");
  const path = pathOf(world, "/commands/batch");
  const reply = await request("POST", path, {}, toJson({ commands })).catch((error) => {
    // The user filled in a form, and knows of no list of commands.
    error.message = error.message.replace(/^commands: item \d+: (\w+: )?/, "");
    throw error;
  });
  const ids = fromJson(await reply.text());
  const warning = reply.headers.get("Tickwood-Warning");
  sent = sent.filter((change) => isOpen(change) || change.commands.some(hasFailed));
  sent.push({ worldId: world.world_id, ids, commands: [], warning });
  update({});
}

/**
 * @param {World} world
 * @returns {Promise<Command[]>}
 */
async function refreshCommands(world) {
  const commands = await get(pathOf(world, "/history"), { limit: MOST_COMMANDS });
  update({ commands: { ...state.commands, [world.world_id]: commands } });
  return commands;
}

/**
 * The commands that the world's next tick will apply, in their order.
 * @param {World} world
 */
export async function readDue(world) {
  const [commands, { tick }] = await Promise.all([refreshCommands(world), get(pathOf(world))]);
  const due = commands.filter((command) => isWaiting(command) && command.tick <= tick);
  return due.sort((a, b) => a.tick - b.tick || a.priority - b.priority);
}

/**
 * Commands that were sent together about one thing are one change. Half of a rule's replacement,
 * for one, would remove the rule.
 * @param {Command[]} commands
 */
export function waitingChanges(commands) {
  const keyOf = (/** @type {Command} */ { id, type, payload, actor, submitted_at: time }) =>
    toJson([actor, time, isOfRules(type) ? "rules" : (payload.entity_id ?? id)]);
  return [...Map.groupBy(commands.filter(isWaiting), keyOf).values()];
}

/** @param {Command[]} change */
const replacesRule = (change) =>
  isOfRules(change[0].type) && change.some(({ type }) => type !== change[0].type);

/**
 * A replacement adds the rules after it again, as the changes before it leave them. So it would
 * bring back one of those changes that was withdrawn.
 * @param {World} world
 * @param {Command[]} change
 */
function whyNotWithdraw(world, change) {
  const [{ id, type, actor }] = change;
  if (!governs(world) && actor !== state.me?.name)
    return needs("Withdrawing another’s command", "admin");
  if (!isOfRules(type)) return "";
  const waiting = waitingChanges(state.commands[world.world_id] ?? []);
  const place = waiting.findIndex((other) => other.some((command) => command.id === id));
  const later = place >= 0 && waiting.slice(place + 1).findLast(replacesRule);
  return later ? `“${describe(later)}” builds on this change. Withdraw that first.` : "";
}

/**
 * @param {World} world
 * @param {Command[]} change
 */
export function withdrawButton(world, change) {
  const withdraw = async () => {
    try {
      // A rule's removal comes first, so a tick in between cannot leave the world without it.
      for (const { id } of change) await request("DELETE", pathOf(world, `/commands/${id}`));
    } finally {
      await refreshCommands(world);
    }
  };
  const props = { class: "link", "aria-label": `Withdraw: ${describe(change)}` };
  return actionButton("Withdraw", withdraw, () => whyNotWithdraw(world, change), props);
}

// ---- The strip ----

/** @param {Command[]} change */
function describe(change) {
  const [{ type, payload }] = change;
  const { entity_id: entity, params, processor } = payload;
  if (type === "set_params") {
    const settings = Object.entries(params).map(([name, value]) => `${name} to ${toJson(value)}`);
    return formatValue(`Set ${settings.join(", ")}`);
  }
  if (isOfRules(type)) {
    const isMixed = replacesRule(change);
    const verb = isMixed ? "Change" : processor ? "Add" : "Remove";
    const more = !isMixed && change.length > 1 ? ` and ${change.length - 1} more` : "";
    return formatValue(`${verb} the rule ${payload.name ?? processor.name ?? processor}${more}`);
  }
  if (entity === undefined) return type;
  return `${change.some((command) => command.type === "despawn") ? "Despawn" : "Change"} entity ${entity}`;
}

/**
 * @param {World} world
 * @param {Command[]} change
 */
function outcome(world, change) {
  const { tick, applied_tick: applied, status, error } = change.find(hasFailed) ?? change[0];
  if (change.some(isWaiting)) {
    const isStill = !world.running && !state.isPlaying && tick <= world.tick && !whyNot.run();
    const hint = isStill ? ": step or play to apply it" : "";
    return { kind: "waiting", text: `Waits for ${formatTick(Math.max(tick, world.tick))}${hint}.` };
  }
  if (status === "withdrawn") return { kind: status, text: "Withdrawn." };
  const when = formatTick(applied ?? tick);
  if (status === "applied") return { kind: status, text: `Applied in ${when}.` };
  const rest = change.some((each) => each.status === "applied") ? "The rest applied. " : "";
  return { kind: status, text: html("span", {}, `Failed in ${when}. ${rest}`, explain(error)) };
}

/**
 * @param {World} world
 * @param {Command[]} change
 * @param {(typeof sent)[0]} [own]
 */
function line(world, change, own) {
  const { kind, text } = outcome(world, change);
  const side = shownWorlds().length > 1 ? shownWorlds().indexOf(world) : -1;
  const dismiss = () => {
    sent = sent.filter((other) => other !== own);
    update({});
  };
  return html(
    "li",
    { class: kind },
    html(
      "span",
      { class: "what" },
      side >= 0 && html("b", { class: `side-${side}` }, `${world.name}: `),
      describe(change),
      !own && ` (by ${formatValue(change[0].actor)})`,
    ),
    kind === "waiting"
      ? withdrawButton(world, change)
      : html("button", { class: "plain", "aria-label": "Dismiss", onclick: dismiss }, "×"),
    note(text),
    own?.warning && note(sentence(own.warning)),
  );
}

/** @param {World} world */
function lines(world) {
  const own = sent.filter(({ worldId }) => worldId === world.world_id);
  const ids = new Set(own.flatMap((change) => change.ids));
  const commands = state.commands[world.world_id] ?? [];
  const others = waitingChanges(commands.filter(({ id }) => !ids.has(id)));
  const hidden = others.length - MOST_WAITING;
  const link = { class: "link", onclick: () => update({ panel: "commands" }) };
  return [
    hidden > 0 && html("li", {}, html("button", link, counted(hidden, "more waits", "more wait"))),
    ...others.slice(-MOST_WAITING).map((change) => line(world, change)),
    ...own.map((change) => change.commands.length > 0 && line(world, change.commands, change)),
  ];
}

/** Each command is read by its id, since a busy world's list may no longer have it. */
async function readOutcomes() {
  for (const change of sent.filter(isOpen)) {
    const world = findWorld(change.worldId);
    if (!world) continue;
    const read = (/** @type {string} */ id) => get(pathOf(world, `/commands/${id}`));
    change.commands = await Promise.all(change.ids.map(read));
    await refreshCommands(world);
  }
}

export function startChanges() {
  // By the clock too, since someone else may withdraw a command.
  const standing = () => {
    const open = sent.filter(isOpen).filter(({ worldId }) => findWorld(worldId));
    const withdrawn = (/** @type {string} */ id) =>
      state.commands[id]?.filter(({ status }) => status === "withdrawn").length;
    const keys = open.map(({ worldId: id, ids }) => [ids, findWorld(id)?.tick, withdrawn(id)]);
    return open.length > 0 && [keys, Math.floor(performance.now() / 1000)];
  };
  // The next second tries again, and sync.js reports a server that is away.
  follow(standing, readOutcomes, (error) => error instanceof ApiError || reportError(error));
  watch(() => show(find("changes"), ...shownWorlds().flatMap(lines)));
}
