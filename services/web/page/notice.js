// What has become of the last thing that the reader did. A failure stays until it is dismissed.

import { h, redraw } from "./dom.js";

const NOTICE_MS = 4000;

/** @type {{text: string, failed: boolean} | undefined} */
let last;

/**
 * @param {string} text
 * @param {boolean} [failed]
 */
export function announce(text, failed = false) {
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
