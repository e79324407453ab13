// The tasks in a column for each stage.

/** @import {Card} from "./answers.js" */
import { h } from "./dom.js";
import { capital, facts, name, portion, status } from "./parts.js";
import { link } from "./place.js";

const CARDS = 40;

/**
 * @param {string[]} stages
 * @param {Card[]} cards
 */
export function kanban(stages, cards) {
  const byStage = Map.groupBy(cards, (card) => card.stage);
  const column = (/** @type {string} */ stage) => {
    const own = (byStage.get(stage) ?? []).toSorted((a, b) => b.rank - a.rank);
    const { count, button } = portion(`column ${stage}`, own.length, CARDS);
    return h(
      "section.column",
      { key: stage, "aria-label": capital(stage), "data-stage": stage, class: own.length === 0 && "vacant" },
      h("h2", {}, capital(stage), h("span.count", {}, ` ${own.length.toLocaleString("en")}`)),
      h(
        "div.cards",
        {},
        own.slice(0, count).map((it) => card(it)),
        button,
      ),
    );
  };
  return h("div.kanban", { key: "kanban" }, stages.map(column));
}

/**
 * @param {Card} card
 * @param {string} [style]
 */
export function card(card, style = "") {
  return h(
    "a.card",
    { key: card.id, "data-task": card.id, class: `${card.tone} ${style}`, href: link({ task: card.id }) },
    h("span.title", {}, name(card)),
    status(card.tone, card.status, card.working && "working"),
    card.detail && h("span.detail", {}, card.detail),
    h("span.facts", {}, facts(card)),
  );
}
