// Small pieces of the page that several views use.

/** @import {Card, Tree} from "./answers.js" */
/** @import {Children, View} from "./dom.js" */
/** @import {Needed} from "./needs.js" */
import { h, redraw, remember } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const [clock, date] = [CLOCK.format, CALENDAR.format];

/** @type {Map<string, number>} How many times each list was extended. */
const extended = new Map();
/** @type {Map<string, boolean>} The folds that the reader has opened or closed. */
const opened = new Map();

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * What was typed and not yet sent. It outlasts its view, and a reload.
 * @param {string} name
 */
export function draft(name) {
  return sessionStorage.getItem(`draft ${name}`) ?? "";
}

/**
 * @param {string} name
 * @param {string} text
 */
export function setDraft(name, text) {
  sessionStorage.setItem(`draft ${name}`, text);
  redraw();
}

/**
 * Ctrl-Enter presses the button of its form that sends it.
 * @param {string} name
 * @param {string} label
 */
export function textField(name, label) {
  return h("textarea", {
    rows: 2,
    placeholder: label,
    "aria-label": label,
    value: draft(name),
    oninput: (/** @type {{target: HTMLTextAreaElement}} */ { target }) => setDraft(name, target.value),
    onkeydown: (/** @type {KeyboardEvent & {target: HTMLTextAreaElement}} */ { key, ctrlKey, metaKey, target }) => {
      if (key === "Enter" && (ctrlKey || metaKey)) {
        /** @type {HTMLElement | null | undefined} */ (target.form?.querySelector("[data-sends]"))?.click();
      }
    },
  });
}

/**
 * How much of a long list to draw, and the button that shows as much again.
 * @param {string} name
 * @param {number} length
 * @param {number} atFirst
 * @param {string} [which]
 */
export function portion(name, length, atFirst, which = "more") {
  const times = extended.get(name) ?? 0;
  const count = Math.min(length, atFirst * 2 ** times);
  const onclick = () => {
    extended.set(name, times + 1);
    redraw();
  };
  const [next, left] = [Math.min(count, length - count), length - count].map((n) => n.toLocaleString("en"));
  const label = `Show ${next} ${which}${next === left ? "" : ` of ${left}`}`;
  return { count, button: count < length && h("button.more", { key: "more", type: "button", onclick }, label) };
}

/**
 * A panel whose body is drawn, and so fetched, only while it is open.
 * @param {string} name
 * @param {boolean} openAtFirst
 * @param {Children} head
 * @param {() => Children} body
 */
export function fold(name, openAtFirst, head, body) {
  const open = opened.get(name) ?? openAtFirst;
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    opened.set(name, !open);
    redraw();
  };
  return h("details.panel", { key: name, open }, h("summary", { onclick }, head), open && body());
}

/**
 * @param {string} title
 * @param {Children} [text]
 */
export function empty(title, text) {
  return h("div.empty", { key: "empty" }, h("h2", {}, title), text && h("p", {}, text));
}

/**
 * @template T
 * @param {Needed<T>} needed
 * @param {(value: T) => Children} show
 */
export function whenLoaded({ value, error }, show) {
  return value === undefined ? h("p.loading", { role: "status" }, error ?? "Loading…") : show(value);
}

/**
 * Markdown, as the gateway has read it.
 * @param {string} name
 * @param {Tree[]} trees
 */
export function prose(name, trees) {
  /** @type {(tree: Tree) => View | string} */
  const draw = (tree) =>
    typeof tree === "string" ? tree : h(tree.tag, { start: tree.start }, tree.children.map(draw));
  return remember(`prose ${name}`, [trees], () => h("div.prose", {}, trees.map(draw)));
}

/**
 * @param {string} tone
 * @param {string} text
 * @param {string | false} [more] Further classes.
 */
export function status(tone, text, more) {
  return h("span.status", { class: `${tone} ${more || ""}` }, h("span", {}, text));
}

/** @param {Card} card */
export function name({ key, title }) {
  return [key && h("span.key", {}, key), key && " ", title];
}

/** @param {Card} card */
export function facts({ fixes, weak_tests, facts }) {
  return [
    fixes > 0 && h("span.fixes", {}, `fix ${fixes}`),
    weak_tests && h("span.fixes", {}, "see evidence"),
    facts.map((fact) => h("span", {}, fact)),
  ];
}
