// What a person does to a run: asked about first where it cannot be undone, and reported after.

/** @import {Answers} from "./messages.js" */
import { Refusal, write } from "./api.js";
import { h, redraw, render } from "./dom.js";

const NOTICE_MS = 4000;

/** @type {{text: string, failed: boolean} | undefined} */
let last;
/** @type {Set<string>} */
const underWay = new Set();

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} [key] Buttons with the same one take each other's place, and keep the focus.
 * @property {keyof Answers} call
 * @property {object} request
 * @property {string} done What to say afterwards.
 * @property {string} [warning] What cannot be undone.
 */

/**
 * Whether it was done.
 * @param {Action} action
 */
export async function act({ label, call, request, done, warning }) {
  const name = call + JSON.stringify(request);
  if (underWay.has(name) || (warning && !(await confirmed(label, warning)))) {
    return false;
  }
  underWay.add(name);
  try {
    await write(call, request);
    tell(done, false);
    return true;
  } catch (error) {
    tell(error instanceof Refusal ? error.message : "The gateway does not answer, so this may not be done.", true);
    return false;
  } finally {
    underWay.delete(name);
  }
}

/**
 * @param {Action} action
 * @param {string} [style]
 */
export function button(action, style) {
  return h(
    "button",
    { key: action.key ?? action.label, type: "button", class: style, onclick: () => act(action) },
    action.label,
  );
}

/**
 * @param {string} label
 * @param {string} warning
 * @returns {Promise<boolean>}
 */
function confirmed(label, warning) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const choices = [h("button", { autofocus: true }, "Go back"), h("button.danger.solid", { value: "yes" }, label)];
  dialog.ariaLabel = label;
  render(dialog, [h("h2", {}, `${label}?`), h("p", {}, warning), h("form.buttons", { method: "dialog" }, choices)]);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/**
 * @param {string} text
 * @param {boolean} failed
 */
function tell(text, failed) {
  const told = (last = { text, failed });
  redraw();
  if (!failed) {
    setTimeout(() => last === told && dismiss(), NOTICE_MS);
  }
}

function dismiss() {
  last = undefined;
  redraw();
}

export function notice() {
  const close = last?.failed && h("button", { type: "button", onclick: dismiss }, "Dismiss");
  return h(
    "div.notices",
    { key: "notices", role: "status" },
    last && h("div.notice", { class: last.failed && "bad" }, h("span", {}, last.text), close),
  );
}
