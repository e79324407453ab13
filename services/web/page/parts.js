// Small pieces of the page that several views use.

/** @import {Children, Props} from "./dom.js" */
/** @import {Needed} from "./needs.js" */
import { h, redraw } from "./dom.js";

/** @type {Map<string, number>} How many times each list was extended. */
const extended = new Map();
/** @type {Map<string, string>} What was typed and not yet sent. */
export const drafts = new Map();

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
 * A field whose text outlives its view. Ctrl-Enter submits its form.
 * @param {string} name
 * @param {Props} props
 */
export function textField(name, props) {
  return h("textarea", {
    ...props,
    rows: 2,
    value: drafts.get(name) ?? "",
    oninput: (/** @type {{target: HTMLTextAreaElement}} */ { target }) => {
      drafts.set(name, target.value);
      redraw();
    },
    onkeydown: (/** @type {KeyboardEvent & {target: HTMLTextAreaElement}} */ event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.value.trim()) {
        event.target.form?.requestSubmit();
      }
    },
  });
}

/**
 * A program's output or an agent's transcript, of which the end matters most.
 * @param {string} name
 * @param {string} text
 */
export function output(name, text) {
  const { count, button } = portion(name, text.length, 100_000, "earlier characters");
  // eslint-disable-next-line no-control-regex -- These are a terminal's colour codes.
  const plain = text.slice(text.length - count).replace(/\x1b\[[\d;]*[mK]/g, "");
  return [button, h("pre.output", {}, plain)];
}
