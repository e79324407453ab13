// A run's plan, whole.

import { h } from "./dom.js";
import { answer } from "./needs.js";
import { fold, portion, prose, whenLoaded } from "./parts.js";

const BLOCKS = 500;

/**
 * @param {string} blob
 * @param {boolean} open
 */
export function plan(blob, open) {
  return fold(`plan ${blob} ${open}`, open, h("strong", {}, "The whole plan"), () =>
    whenLoaded(answer("Plan", { blob }), (files) =>
      files.map(({ path, text }) => {
        const { count, button } = portion(`${blob} ${path}`, text.length, BLOCKS, "more paragraphs");
        return [
          files.length > 1 && h("header", {}, h("code", {}, path)),
          prose(`${blob} ${path}`, button ? text.slice(0, count) : text),
          button,
        ];
      }),
    ),
  );
}
