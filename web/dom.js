// Building the page. Strings only ever become text nodes and attribute values, so nothing that a
// world holds can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {{style?: Record<string, string>, onclick?: (event: MouseEvent) => void} & Row} Props */

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} node
 * @param {Props} props
 * @param {Child[]} children
 */
function build(node, { style = {}, onclick, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.onclick = onclick ?? null;
  node.append(...toNodes(children));
  return node;
}

/** @param {Child[]} children */
function toNodes(children) {
  return children.flatMap((child) =>
    !child ? [] : typeof child === "string" ? new Text(child) : child,
  );
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export function html(tag, props = {}, ...children) {
  return build(document.createElement(tag), props, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export function svg(tag, props = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/**
 * Makes `parent` hold the like of `children`. It keeps the nodes that are there, so that focus,
 * scrolling and a click in progress survive the many redraws of a running world.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const wanted = toNodes(children);
  const present = [...parent.childNodes];
  wanted.forEach((node, i) => {
    const old = present[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Element) copy(/** @type {any} */ (node), /** @type {any} */ (old));
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
  for (const old of present.slice(wanted.length)) old.remove();
}

/**
 * @param {HTMLElement} from
 * @param {HTMLElement} to
 */
function copy(from, to) {
  for (const name of to.getAttributeNames()) {
    if (!from.hasAttribute(name)) to.removeAttribute(name);
  }
  for (const { name, value } of from.attributes) {
    if (to.getAttribute(name) === value) continue;
    // The Content-Security-Policy forbids setting a style as an attribute.
    if (name === "style") to.style.cssText = value;
    else to.setAttribute(name, value);
  }
  to.onclick = from.onclick;
  show(to, ...from.childNodes);
}

/**
 * An element of index.html.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function find(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof (type ?? HTMLElement))) throw new Error(`index.html has no #${id}`);
  return /** @type {T} */ (node);
}

/** @param {string} id */
export const input = (id) => find(id, HTMLInputElement);

/**
 * @param {HTMLSelectElement} select
 * @param {string[][]} options a value and its label
 * @param {string} chosen
 */
export function showOptions(select, options, chosen) {
  show(select, ...options.map(([value, label]) => html("option", { value }, label)));
  if (select.value !== chosen) select.value = chosen;
}

/** @param {Child[]} children */
export const note = (...children) => html("p", { class: "note" }, ...children);
