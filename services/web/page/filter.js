// Finding tasks.

/** @import {Card} from "./answers.js" */
import { h } from "./dom.js";
import { draft, setDraft } from "./parts.js";
import { place } from "./place.js";

export function filterField() {
  const name = `filter ${place.run}`;
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => setDraft(name, target.value);
  return h("input.filter", {
    type: "search",
    placeholder: "Filter tasks",
    "aria-label": "Filter tasks",
    value: draft(name),
    oninput,
  });
}

/**
 * The cards that have every word typed, and among them the one whose key that is. A number counts only whole,
 * and `7` is also the key `007` or `T007`.
 * @param {Card[]} cards
 */
export function filter(cards) {
  const typed = draft(`filter ${place.run}`)
    .trim()
    .toLowerCase()
    .replace(/^task\s+|^#/, "");
  const has = (/** @type {Card} */ card, /** @type {string} */ word) =>
    /^\d+$/.test(word)
      ? card.words.split(/\D+/).map(unpadded).includes(unpadded(word))
      : card.words.includes(word) || card.id.startsWith(word);
  const matches = cards.filter((card) => typed.split(/\s+/).every((word) => has(card, word)));
  const exact =
    matches.find((card) => card.key.toLowerCase() === typed) ??
    matches.find((card) => unpadded(card.key.replace(/^[a-z]/i, "")) === unpadded(typed));
  return { typed, matches, exact: typed ? exact : undefined };
}

/** @param {string} number */
function unpadded(number) {
  return number.replace(/^0+(?=\d)/, "");
}
