// The dialog that changes an entity: its values, which components it has, and whether it lives on.
import { get, pathOf } from "./api.js";
import { actionButton, ask } from "./ask.js";
import { readDue, send, whyNotChange, whyNotSend } from "./changes.js";
import { html, note } from "./dom.js";
import { counted, formatTick } from "./format.js";
import { longForm, readChanged, valueBox } from "./values.js";

/** @typedef {import("./changes.js").Order} Order */

/**
 * A nested struct's fields, each under its path, as in position.x.
 * @param {object} value
 * @param {object} declared the component's fields in the model
 * @returns {Row}
 */
export function leavesOf(value, declared, path = "") {
  const members = Object.entries(value).map(([name, member]) => {
    const isNested = Object.keys(declared).some((leaf) => leaf.startsWith(`${path}${name}.`));
    const hasMembers = isNested && typeof member === "object";
    return hasMembers ? leavesOf(member, declared, `${path}${name}.`) : { [path + name]: member };
  });
  return Object.assign({}, ...members);
}

/**
 * A button that strikes out some fields, until it is pressed again.
 * @param {string} text
 * @param {string} name in full, for those who cannot see what it stands beside
 * @param {HTMLFieldSetElement} fields
 * @param {() => string} obstacle
 */
function striker(text, name, fields, obstacle) {
  const toggle = () => {
    fields.disabled = !fields.disabled;
    button.ariaPressed = String(fields.disabled);
  };
  const props = { class: "link", "aria-label": name, "aria-pressed": false };
  const button = actionButton(text, toggle, obstacle, props);
  return button;
}

/**
 * @param {World} world
 * @param {string} name
 * @param {Model["components"][string]} declared
 * @param {Row} [values] without them, the component is being added
 */
function componentPart(world, name, declared, values) {
  const defaults = Object.entries(declared).map(([field, each]) => [field, longForm(each).value]);
  const boxes = (values ? Object.entries(leavesOf(values, declared)) : defaults).map(
    ([field, value]) => valueBox(field, value, declared[field]),
  );
  const node = html("fieldset", { name });
  const obstacle = () => whyNotSend("remove_component", world);
  node.append(
    html(
      "legend",
      {},
      html("b", {}, name),
      !values && html("i", {}, "to be added"),
      striker("Remove", `Remove ${name}`, node, obstacle),
    ),
    html("div", { class: "boxes" }, ...boxes.map((box) => box.label)),
  );
  return { name, node, isNew: !values, read: () => readChanged(boxes) };
}

/**
 * Only what the user changed is sent, so a field that the world changes meanwhile is left alone.
 * @param {number} entity
 * @param {ReturnType<typeof componentPart>[]} parts
 * @returns {Order[]}
 */
function ordersFor(entity, parts) {
  const kept = parts.filter((part) => !part.node.disabled);
  const updated = kept.filter((part) => !part.isNew && Object.keys(part.read()).length > 0);
  const added = kept.filter((part) => part.isNew);
  const removed = parts.filter((part) => part.node.disabled && !part.isNew);
  /** @type {(type: string, key: string, items: unknown[]) => Order[]} */
  const order = (type, key, items) =>
    items.length > 0 ? [{ type, payload: { entity_id: entity, [key]: items } }] : [];
  const valuesOf = (/** @type {(typeof parts)[0]} */ part) => ({ [part.name]: part.read() });
  return [
    ...order("update", "components", updated.map(valuesOf)),
    ...order("add_component", "components", added.map(valuesOf)),
    ...order(
      "remove_component",
      "component_types",
      removed.map((part) => part.name),
    ),
  ];
}

/**
 * @param {World} world
 * @param {number} entity
 */
async function editEntity(world, entity) {
  const due = (await readDue(world)).filter(({ payload }) => payload.entity_id === entity);
  /** @type {[Model, {tick: number, components: Record<string, Row>}]} */
  const [model, { tick, components }] = await Promise.all([
    get(pathOf(world, "/model")),
    get(pathOf(world, `/entities/${entity}`)),
  ]);
  const declared = new Map(Object.entries(model.components));
  /** @type {(name: string, values?: Row) => ReturnType<typeof componentPart>} */
  const partFor = (name, values) => componentPart(world, name, declared.get(name) ?? {}, values);
  const parts = Object.entries(components).map(([name, values]) => partFor(name, values));

  const lacking = [...declared.keys()].filter((name) => !Object.hasOwn(components, name));
  const options = lacking.map((name) => html("option", {}, name));
  const choice = html("select", { "aria-label": "A component to add" }, ...options);
  const add = () => {
    const part = partFor(choice.value);
    parts.push(part);
    adder.before(part.node);
    choice.selectedOptions[0].remove();
    adder.hidden = choice.length === 0;
    /** @type {HTMLElement} */ (part.node.elements[1] ?? part.node.elements[0]).focus();
  };
  const adder = html(
    "div",
    { class: "one-line", hidden: lacking.length > 0 ? undefined : "" },
    choice,
    actionButton("Add component", add, () => whyNotSend("add_component", world)),
  );
  const whole = html("fieldset", { class: "entity" }, ...parts.map((part) => part.node), adder);

  const waiting = `They leave out ${counted(due.length, "waiting command")}, which will apply first.`;
  ask({
    title: `Entity ${entity} in ${world.name}`,
    body: [
      note(
        `These are its values at ${formatTick(tick)}. What you change applies in the next tick. `,
        due.length > 0 && waiting,
      ),
      whole,
    ],
    aside: striker("Despawn it", "Despawn it", whole, () => whyNotSend("despawn", world)),
    verb: "Send",
    submit() {
      const despawn = { type: "despawn", payload: { entity_id: entity } };
      return send(world, whole.disabled ? [despawn] : ordersFor(entity, parts));
    },
  });
  /** @type {HTMLElement | null} */ (whole.querySelector("[name]:not(fieldset)"))?.focus();
}

/**
 * @param {World[]} worlds
 * @param {number} side
 * @param {number} entity
 */
export function editButton(worlds, side, entity) {
  const world = worlds[side];
  return actionButton(
    worlds.length > 1 ? `Edit in ${world.name}` : "Edit",
    () => editEntity(world, entity),
    () => whyNotChange("update", world),
    { class: worlds.length > 1 ? `small sided side-${side}` : "small" },
  );
}
