// A view returns a description of its elements, and `patch` changes only what differs. So focus,
// selections and scrolling outlast an update. Text only ever becomes a text node or an attribute.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Props */
/** @typedef {{tag: string, props: Props, children: (Tag | string)[]}} Tag */
/** @typedef {Tag | string | false | null | undefined | Children} Child */
/** @typedef {Array<Child>} Children */

const SVG_TAGS = new Set(["svg", "path"]);
/** Control characters, and those that reorder the text after them. */
const INVISIBLE = /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu;

/** @type {WeakMap<Node, Tag | string>} */
const drawn = new WeakMap();

/**
 * @param {Children} children
 * @param {(Tag | string)[]} flat
 */
function flatten(children, flat = []) {
  for (const child of children) {
    if (Array.isArray(child)) flatten(child, flat);
    else if (child) flat.push(child);
  }
  return flat;
}

/**
 * A child with a `key` keeps its element wherever it moves. Others go by their place and tag.
 * @param {string} tag
 * @param {Props} props
 * @param {Children} children
 * @returns {Tag}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props, children: flatten(children) };
}

/** @param {string} text */
function visible(text) {
  return text.replace(INVISIBLE, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {Props[string]} value
 */
function setProp(element, name, value) {
  if (name === "key") return;
  // The content security policy allows styles only through this interface.
  if (name === "style") element.style.cssText = String(value ?? "");
  else if (/^(on|value$|checked$)/.test(name)) Reflect.set(element, name, value);
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/**
 * @param {Node} node
 * @param {Tag | string} wanted
 */
function update(node, wanted) {
  const before = drawn.get(node);
  if (before === wanted) return;
  drawn.set(node, wanted);
  if (typeof wanted === "string") {
    node.nodeValue = visible(wanted);
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  // First, since a list's value needs its options.
  patch(element, wanted.children);
  const old = typeof before === "object" ? before.props : {};
  for (const name in old) if (!(name in wanted.props)) setProp(element, name, undefined);
  for (const name in wanted.props) {
    if (old[name] !== wanted.props[name]) setProp(element, name, wanted.props[name]);
  }
}

/** @param {Tag | string | undefined} child */
function kindOf(child) {
  return typeof child === "object" ? `${child.tag} ${child.props.key ?? ""}` : typeof child;
}

/** @param {Tag | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode("");
  return SVG_TAGS.has(child.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", child.tag)
    : document.createElement(child.tag);
}

/**
 * Moving an element takes the focus from it.
 * @param {Element} parent
 * @param {Node} node
 * @param {Node | null} place
 */
function move(parent, node, place) {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  parent.insertBefore(node, place);
  if (node.contains(focused)) focused?.focus({ preventScroll: true });
}

/**
 * @param {Element} parent
 * @param {(Tag | string)[]} children
 */
export function patch(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (let node = parent.lastChild; node; node = node.previousSibling) {
    const kind = kindOf(drawn.get(node));
    const same = spare.get(kind);
    if (same) same.push(node);
    else spare.set(kind, [node]);
  }
  const nodes = children.map((child) => {
    const node = spare.get(kindOf(child))?.pop() ?? create(child);
    update(node, child);
    return node;
  });
  for (const unused of spare.values()) for (const node of unused) node.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = node.nextSibling;
    else move(parent, node, place);
  }
}

/** Asks for the page to be drawn again. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}
