// The dialogs that change a live world's parameters and rules.
import { ApiError, get, pathOf, toJson } from "./api.js";
import { ask } from "./ask.js";
import { readDue, send } from "./changes.js";
import { codeBox } from "./codebox.js";
import { html, note } from "./dom.js";
import { formatValue } from "./format.js";
import { offerParams, parseTyped, splitParam } from "./values.js";

/** @typedef {import("./changes.js").Order} Order */

/**
 * The parameters and the rules as the waiting commands will leave them. A form starts from these,
 * so that a second change builds on the first.
 * @param {World} world
 */
async function readComing(world) {
  const due = await readDue(world);
  /** @type {Model} */
  const { params, processors } = await get(pathOf(world, "/model"));
  let rules = processors;
  for (const { type, payload } of due) {
    if (type === "remove_processor") rules = rules.filter(({ name }) => name !== payload.name);
    if (type === "add_processor") {
      const given = payload.processor;
      const native = processors.find(({ name }) => name === given) ?? { name: given, native: true };
      const rule = { priority: 0, ...(typeof given === "string" ? native : given) };
      if (!rules.some(({ name }) => name === rule.name)) rules = [...rules, rule];
    }
    for (const [key, value] of Object.entries(type === "set_params" ? payload.params : {})) {
      const name = Object.keys(params).find((each) => each.toLowerCase() === key.toLowerCase());
      if (!name) continue;
      const { declared } = splitParam(params[name]);
      params[name] = declared ? { ...declared, default: value } : value;
    }
  }
  return { params, rules };
}

/** @param {World} world */
export async function editParams(world) {
  const boxes = html("div", { class: "boxes params" });
  const read = offerParams(boxes, (await readComing(world)).params);
  ask({
    title: `Parameters of ${world.name}`,
    body: [note("What you change applies in the next tick. The past stays as it is."), boxes],
    verb: "Send",
    submit() {
      const params = read();
      const orders = [{ type: "set_params", payload: { params } }];
      return send(world, Object.keys(params).length > 0 ? orders : []);
    },
  });
}

// ---- Rules ----

/** @type {(rule: Rule) => Order} */
const removal = ({ name }) => ({ type: "remove_processor", payload: { name } });

/** @type {(rule: Rule) => Order} */
const addition = (rule) => ({
  type: "add_processor",
  payload: { processor: rule.native ? rule.name : rule },
});

/**
 * The commands that put `rule` in the place of the one called `old`. A rule that is added runs
 * last among those of its priority, so the ones that ran after it are added again too.
 * @param {Rule[]} rules
 * @param {string | undefined} old
 * @param {Rule} rule
 */
function replacement(rules, old, rule) {
  // The server finds these out only in the tick, when the old rule would be gone.
  if (rule.name !== old && rules.some(({ name }) => name === rule.name))
    throw new Error(`there is a rule "${rule.name}" already`);
  if (old === undefined) return [addition(rule)];
  const place = rules.findIndex(({ name }) => name === old);
  if (place < 0) throw new Error(`the rule "${old}" has been removed meanwhile`);
  const priority = Number(toJson(rule.priority ?? 0));
  const keepsPlace = rules[place].priority === priority;
  const later = rules.slice(place + 1).filter((each) => keepsPlace && each.priority === priority);
  return [...[rules[place], ...later].map(removal), ...[rule, ...later].map(addition)];
}

/** @param {string} text */
const readNames = (text) => text.split(/[\s,]+/).filter(Boolean);

/** @type {{key: keyof Rule, hint?: string, width?: string, read?: (text: string) => unknown}[]} */
const RULE_BOXES = [
  { key: "name" },
  { key: "with", hint: "components", read: readNames },
  { key: "without", hint: "components", read: readNames },
  { key: "order", hint: "all at once" },
  { key: "where", hint: "a condition", width: "wide" },
  { key: "priority", hint: "0", read: parseTyped },
  { key: "interval", hint: "1", read: parseTyped },
  { key: "offset", hint: "0", read: parseTyped },
];

/** @type {(rule: Partial<Rule>, key: keyof Rule) => string} */
export const textOf = (rule, key) => [rule[key] ?? []].flat().join(key === "do" ? "\n" : ", ");

/** @type {(rule?: Partial<Rule>) => string} the same for a rule as sent, and as the world has it */
const wording = (rule = {}) =>
  toJson([textOf(rule, "do").trim(), textOf(rule, "where").trim(), textOf(rule, "order").trim()]);

/**
 * @param {World} world
 * @param {string} [old] the rule's name; without it, a new one
 */
export async function editRule(world, old) {
  const start = (await readComing(world)).rules.find(({ name }) => name === old);
  if (old !== undefined && !start) throw new Error(`a waiting command removes or renames "${old}"`);
  const boxes = RULE_BOXES.map(({ key, hint, width, read = (text) => text }) => {
    const text = textOf(start ?? {}, key);
    // One line would let a comment in a condition swallow the lines after it.
    const props = { name: key, placeholder: hint, spellcheck: false, autocomplete: "off" };
    const box = html(text.trim().includes("\n") ? "textarea" : "input", props);
    box.value = text.trim();
    box.required = key === "name";
    return { key, box, read, label: html("label", { class: width }, key, box) };
  });
  const code = codeBox("do");
  code.write(textOf(start ?? {}, "do"));

  /** @param {Row} reply a refusal, whose pointer leads to a member of the rule */
  const showPlace = (reply) => {
    const key = reply.pointer?.split("/")[5];
    if (key === "do") return code.mark(reply);
    const box = boxes.find((each) => each.key === key)?.box;
    if (!box) return;
    box.ariaInvalid = "true";
    box.focus();
    if (reply.line === 1 && ["where", "order"].includes(key))
      box.setSelectionRange(reply.column - 1, reply.column - 1);
  };
  let known = start; // the rule as it was when the user last heard of it
  const submit = async () => {
    for (const { box } of boxes) box.ariaInvalid = null;
    code.unmark();
    const members = boxes
      .filter(({ box }) => box.value.trim())
      .map(({ key, box, read }) => [key, read(box.value.trim())]);
    const rule = { ...Object.fromEntries(members), do: code.area.value };
    const { rules } = await readComing(world);
    const orders = replacement(rules, old, rule);
    const [seen, present] = [known, rules.find(({ name }) => name === old)];
    known = present;
    if (wording(present) !== wording(seen))
      throw new Error(`the rule "${old}" was changed meanwhile; send again to replace that too`);
    await send(world, orders).catch((error) => {
      if (error instanceof ApiError) showPlace(error.reply);
      throw error;
    });
  };
  ask({
    title: `${old === undefined ? "A new rule" : `The rule ${formatValue(old)}`} in ${world.name}`,
    kind: "wide",
    body: [
      html("div", { class: "boxes rule" }, ...boxes.map(({ label }) => label)),
      code.node,
      note("It runs from the next tick on. Ctrl+Enter sends it, and Esc leaves the text."),
    ],
    verb: "Send",
    submit,
  });
  if (start) code.area.focus();
}

/**
 * @param {World} world
 * @param {Rule} rule
 */
export function removeRule(world, rule) {
  ask({
    title: `Remove the rule ${formatValue(rule.name)} from ${world.name}?`,
    kind: "grave",
    body: [note("It stops running in the next tick. Earlier ticks keep it.")],
    verb: "Remove",
    submit: () => send(world, [removal(rule)]),
  });
}
