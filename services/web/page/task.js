// The page of a task, and that of the run itself.

/** @import {Card, Entry, Story} from "./answers.js" */
/** @import {Children} from "./dom.js" */
/** @import {Run} from "./live.js" */
import { buttons } from "./actions.js";
import { changes } from "./changes.js";
import { h, remember } from "./dom.js";
import { forum } from "./forum.js";
import { inbox } from "./inbox.js";
import { answer } from "./needs.js";
import { output, transcript } from "./output.js";
import { capital, date, empty, facts, fold, name, portion, prose, status, whenLoaded } from "./parts.js";
import { link, place } from "./place.js";
import { plan } from "./plan.js";
import { session } from "./session.js";

const NEIGHBOURS = 12;
const ENTRIES = 200;

/**
 * @param {Run} run
 * @param {string} id A task's, or the run's own.
 */
export function nodePage(run, id) {
  const [card, asks] = [run.cards.get(id), run.head.asks.join()];
  const version = `${card?.seq ?? session.seq} ${run.head.state} ${asks}`;
  // On its own, a key would mean the latest run's task.
  const node = id.startsWith("sc-") ? id : `${run.head.id}/${id}`;
  const page = (/** @type {Story} */ story) => {
    if (story.run !== run.head.id || story.id !== id) {
      location.replace(link({ ...place, run: story.run, task: story.id }));
      return false;
    }
    const isRoot = id === run.head.id;
    /** @type {Record<string, () => Children>} */
    const tabs = {
      ...(isRoot
        ? { overview: () => overview(run) }
        : { brief: () => brief(story), changes: () => changes(story, version) }),
      checks: () => (story.checks.length > 0 ? entries("check", story.checks) : empty("Not checked yet")),
      transcript: () => transcript(id, `${card?.stage === "closed"} ${run.head.state}`),
      history: () =>
        story.history.length > 0
          ? h("div.panel.replies", {}, entries("history", story.history))
          : empty("Nothing has happened yet"),
      forum: () => forum(id),
    };
    const chosen = Object.hasOwn(tabs, place.tab) ? place.tab : Object.keys(tabs)[0];
    const tab = (/** @type {string} */ tab) =>
      h("a", { href: link({ task: place.task, tab }), "aria-current": tab === chosen && "page" }, capital(tab));
    return [
      !isRoot && heading(story, card, run),
      story.evidence.length > 0 &&
        h("section.panel.replies.evidence", { "aria-label": "Evidence" }, entries("evidence", story.evidence)),
      !isRoot && inbox(id, asks),
      h("nav.tabs", { "aria-label": "Parts" }, Object.keys(tabs).map(tab)),
      h("section.part", { key: chosen, "aria-label": capital(chosen) }, tabs[chosen]()),
    ];
  };
  // Its offers name the run's state, which `finish` moves with no event of the task's.
  const story = answer("Story", { node }, `${version} ${run.head.running || session.seq}`);
  return h("div.task", { key: id }, whenLoaded(story, page));
}

/**
 * @param {Story} story
 * @param {Card | undefined} card It has none once it is no longer one of the run's tasks.
 * @param {Run} run
 */
function heading(story, card, run) {
  const neighbours = (/** @type {string} */ label, /** @type {string[]} */ ids) => {
    const all = ids.flatMap((id) => run.cards.get(id) ?? []);
    const { count, button } = portion(`${label} ${story.id}`, all.length, NEIGHBOURS);
    const chip = (/** @type {Card} */ it) =>
      h("a.chip.status", { key: it.id, class: it.tone, href: link({ task: it.id }) }, h("span", {}, name(it)));
    return count > 0 && h("p.neighbours", { key: label }, h("span", {}, label), all.slice(0, count).map(chip), button);
  };
  const steps = story.way.map(([stage, tone, isHere]) =>
    h("li", { class: tone, "aria-current": isHere && "step" }, stage),
  );
  return h(
    "header.heading",
    {},
    h("a.back", { href: link({}) }, capital(place.view)),
    h("div.summary", {}, h("h2", {}, card ? name(card) : story.title), buttons(story.offers)),
    h(
      "div.totals",
      {},
      card
        ? [status(card.tone, card.status, card.working && "working"), facts(card)]
        : "It is not one of the run's tasks.",
      h("code", {}, story.id),
    ),
    steps.length > 0 && h("ol.way", {}, steps),
    card?.detail && h("pre.detail", { class: card.tone }, card.detail),
    neighbours("After", story.after),
    neighbours("Before", story.before),
  );
}

/**
 * Checks, evidence or history. Of the checks, the newest with an output opens, and stays open when another comes.
 * @param {string} kind
 * @param {Entry[]} all
 */
function entries(kind, all) {
  const newest = kind === "check" && all.find((entry) => entry.output_blob);
  const { count, button } = portion(kind, all.length, ENTRIES, "earlier ones");
  const drawn = all.slice(0, count).map((entry, index) => {
    const { title, result, tone, time_ms, text, output_blob: blob } = entry;
    const key = `${kind}-${time_ms}-${all.length - index}-${blob}`;
    const head = [
      result ? [h("strong", {}, title), status(tone, result)] : status(tone, title, "sentence"),
      time_ms > 0 && h("time", {}, date(time_ms)),
    ];
    const printed = () =>
      whenLoaded(answer("Output", { blob }), (pieces) =>
        pieces.length > 0 ? output(key, pieces) : h("p.prose.note", {}, "It printed nothing."),
      );
    const isOpen = remember(`open ${key}`, [], () => entry === newest);
    return blob
      ? fold(key, isOpen, head, printed)
      : h("div.panel", { key }, h("header", {}, head), text && h("p.prose.verbatim", {}, text));
  });
  return [drawn, button];
}

/** @param {Story} story */
function brief({ files, brief }) {
  return [
    files.length > 0 &&
      h(
        "p.neighbours",
        {},
        h("span", {}, "Files"),
        files.map((file) => h("code.tag", {}, file)),
      ),
    brief.length > 0 ? h("div.panel", {}, prose("brief", brief)) : empty("It has no brief"),
  ];
}

/** @param {Run} run */
function overview({ head, cards }) {
  const panel = (/** @type {string} */ title, /** @type {Children} */ body) =>
    h("section.panel", { key: title, "aria-label": title }, h("header", {}, h("strong", {}, title)), body);
  const failures = [...cards.values()].filter((card) => card.tone === "bad" && card.detail);
  const failure = (/** @type {Card} */ card) => [
    h("a.title", { href: link({ task: card.id }) }, name(card)),
    h("pre", {}, card.detail),
  ];
  return whenLoaded(
    answer("Overview", { run: head.id }, `${session.seq} ${head.state}`),
    ({ goal, branch, report, plan_blob }) => [
      goal.length > 0 && panel("Goal", prose("goal", goal)),
      (head.reason || failures.length > 0) &&
        panel("Cause", h("div.prose", {}, h("p", {}, head.reason), failures.map(failure))),
      branch && panel("Branch", h("p.prose", {}, branch)),
      plan_blob && plan(plan_blob, false),
      panel("Report", prose("report", report)),
    ],
  );
}
