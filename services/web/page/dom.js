// Describes a page as values, and changes the document to match. Elements that stay are kept, and
// with them focus, scrolling and typed text. A string only ever becomes a text node or an attribute.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props
 * @typedef {{tag: string, props: Props, children: (View | string)[]}} View
 * @typedef {View | string | false | null | undefined | void | Children[]} Children
 */

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path"]);
/** Characters that would hide or reorder the text around them. */
const UNSEEN = /(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** @type {WeakMap<Node, View>} */
const shown = new WeakMap();

/**
 * An element. `name` is a tag with its classes, as in "a.card". Of the props, `key` tells it from its
 * siblings, and one that starts with "on" is an event handler.
 * @param {string} name
 * @param {Props} props
 * @param {Children[]} children
 * @returns {View}
 */
export function h(name, props = {}, ...children) {
  const [tag = "div", ...classes] = name.split(".");
  if (classes.length > 0) {
    props = { ...props, class: [...classes, props.class || ""].join(" ").trim() };
  }
  return { tag, props, children: flatten(children, []) };
}

/**
 * @param {Children} children
 * @param {(View | string)[]} flat
 */
function flatten(children, flat) {
  if (Array.isArray(children)) {
    children.forEach((child) => flatten(child, flat));
  } else if (children) {
    flat.push(typeof children === "string" ? children.replace(UNSEEN, spell) : children);
  }
  return flat;
}

/** @param {string} character */
export function spell(character) {
  return `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;
}

/**
 * @param {Element} parent
 * @param {(View | string)[]} views
 */
export function render(parent, views) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const kind = identity(shown.get(node) ?? "");
    const alike = spare.get(kind) ?? [];
    alike.push(node);
    spare.set(kind, alike);
  }
  const nodes = views.map((view) => update(spare.get(identity(view))?.pop() ?? create(view), view));
  spare.forEach((unused) => unused.forEach((node) => node.remove()));
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) {
      next = node.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}

/** @param {View | string} view */
function identity(view) {
  return typeof view === "string" ? "" : `${view.tag} ${view.props.key ?? ""}`;
}

/** @param {View | string} view */
function create(view) {
  if (typeof view === "string") {
    return document.createTextNode("");
  }
  return SVG_TAGS.has(view.tag) ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
}

/**
 * @param {ChildNode} node
 * @param {View | string} view
 */
function update(node, view) {
  const before = shown.get(node);
  if (typeof view === "string") {
    if (node.nodeValue !== view) {
      node.nodeValue = view;
    }
  } else if (before !== view) {
    const element = /** @type {HTMLElement} */ (node);
    shown.set(node, view);
    render(element, view.children);
    for (const name of Object.keys({ ...before?.props, ...view.props })) {
      if (name !== "key" && before?.props[name] !== view.props[name]) {
        set(element, name, view.props[name]);
      }
    }
  }
  return node;
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {Props[string]} value
 */
function set(element, name, value) {
  if (name.startsWith("on") || name === "value") {
    // Setting a field to what it holds already would move its cursor.
    void (Reflect.get(element, name) === value || Reflect.set(element, name, value));
  } else if (name === "style") {
    // The content security policy forbids the attribute.
    element.style.cssText = String(value ?? "");
  } else if (value === undefined || value === null || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : String(value));
  }
}

/** @type {Map<string, {inputs: unknown[], value: unknown}>} */
let remembered = new Map();
let rememberedBefore = remembered;

/**
 * What `make` gave in the last drawing, if its inputs are the same.
 * @template T
 * @param {string} name
 * @param {unknown[]} inputs
 * @param {() => T} make
 */
export function remember(name, inputs, make) {
  const old = rememberedBefore.get(name);
  const kept = old?.inputs.every((input, index) => input === inputs[index]) ? old : { inputs, value: make() };
  remembered.set(name, kept);
  return /** @type {T} */ (kept.value);
}

/** @type {(() => void) | undefined} */
let draw;
let pending = false;

/** @param {() => void} drawing */
export function drawWith(drawing) {
  draw = drawing;
  redraw();
}

/** Draws once, at the next frame, however often it is called. */
export function redraw() {
  if (!pending) {
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      [rememberedBefore, remembered] = [remembered, new Map()];
      draw?.();
    });
  }
}
