// What needs a person, in all runs. A card that no longer does stays in its place, and says why.

/** @import {Item} from "./answers.js" */
import { buttons } from "./actions.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { answer } from "./needs.js";
import { draft, empty, fold, portion, setDraft, status, textField, whenLoaded } from "./parts.js";
import { link, place } from "./place.js";
import { plan } from "./plan.js";
import { session } from "./session.js";

const ITEMS = 20;

/** @type {string[]} The cards that were shown, in their order. They outlast a reload. */
let shown = JSON.parse(sessionStorage.getItem("shown") ?? "[]");
/** @type {Map<string, Item>} As each was last drawn. */
const cards = new Map();

/** @param {(id: string) => boolean} isKept */
function keep(isKept) {
  shown = shown.filter(isKept);
  sessionStorage.setItem("shown", JSON.stringify(shown));
}

// Cards go once the reader has moved on, but for those with a text that was not sent.
addEventListener("hashchange", () => keep((id) => draft(id) !== ""));

/**
 * @param {string} node Only the asks about this one. Empty: all.
 * @param {string} [news] Changes when the asks of the run on the screen do.
 */
export function inbox(node, news) {
  const limit = portion("inbox", Infinity, ITEMS).count;
  const version = `${session.seq} ${news} ${limit} ${place.view}`;
  const found = answer("Inbox", { run: place.run, node }, version, { limit, shown });
  if (node && !found.value) {
    return false;
  }
  return whenLoaded(found, ({ items, more }) => {
    for (const item of items) {
      const before = cards.get(item.id);
      cards.set(item.id, item.settled && before ? { ...before, settled: item.settled } : item);
      if (!item.settled && !shown.includes(item.id)) {
        shown.push(item.id);
        keep(() => true);
      }
    }
    const listed = new Set(items.map(({ id }) => id));
    const own = shown
      .flatMap((id) => (listed.has(id) && cards.get(id)) || [])
      .filter((item) => !node || item.node === node);
    const none =
      !node &&
      empty(
        "Nothing needs you",
        "Every run's plans to approve, questions, gates, and stuck and failed tasks arrive here.",
      );
    return h(
      "div.inbox",
      { key: "inbox" },
      own.length > 0 ? own.map(card) : none,
      more > 0 && portion("inbox", limit + more, ITEMS).button,
    );
  });
}

/** @param {Item} item */
function card(item) {
  const { id, kind, run, node, returned, settled } = item;
  const prompt = item.offers.find((offer) => offer.text_prompt)?.text_prompt;
  const changes = item.diffs.map(({ title, ...of }) =>
    fold(`${id} ${title}`, true, h("strong", {}, title), () =>
      whenLoaded(answer("Diff", of), (found) => diff(`${id} ${title} files`, found)),
    ),
  );
  const form = session.may_steer
    ? [prompt && textField(id, prompt), buttons(item.offers, prompt ? id : undefined)]
    : h("p.note", {}, "Your token may only read, so somebody else must decide.");
  return h(
    "article.panel.ask",
    { key: id, class: settled && "settled", "aria-label": `${kind} ${id}` },
    h(
      "header",
      {},
      status(settled ? "idle" : item.tone, kind, "pill"),
      node !== run &&
        h("a.title", { href: link({ run, task: node, tab: changes.length > 0 ? "changes" : "" }) }, item.name),
      item.risks.map((risk) => h("span.tag", {}, risk)),
      h("a.run", { href: link({ run, view: "board" }) }, `${item.run_title} `, h("code", {}, run)),
    ),
    returned && h("div.warning.warn", {}, h("strong", {}, returned.words), h("p.verbatim", {}, returned.text)),
    h("pre.question", { tabindex: 0 }, item.question),
    changes,
    item.plan_blob && plan(item.plan_blob, true),
    h("form", { class: prompt && "with-text" }, settled ? outcome(id, settled) : form),
  );
}

/**
 * @param {string} id
 * @param {NonNullable<Item["settled"]>} settled
 */
function outcome(id, { words, text }) {
  const onclick = (/** @type {MouseEvent} */ { detail }) => {
    if (detail < 2) {
      keep((other) => other !== id);
      setDraft(id, "");
    }
  };
  return [
    h("div.outcome", { role: "status" }, h("strong", {}, words), h("button", { type: "button", onclick }, "Dismiss")),
    text && h("p.verbatim", {}, text),
    draft(id) && [h("p.note", {}, "Your text was not sent:"), textField(id, "Your unsent text")],
  ];
}
