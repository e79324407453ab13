// The page of a task, or of a run's root.

/** @import {Children} from "./dom.js" */
/** @import {Live} from "./live.js" */
/** @import {Answers, LoggedEvent, Run, Node as Task} from "./messages.js" */
import { call } from "./api.js";
import { changes } from "./changes.js";
import { checks } from "./checks.js";
import { h } from "./dom.js";
import { forum } from "./forum.js";
import { askCard, remedies } from "./inbox.js";
import { need, needText } from "./needs.js";
import { empty, portion, whenLoaded } from "./parts.js";
import { link, place } from "./place.js";
import { prose } from "./prose.js";
import { doing, facts, isClosed, name, status, tone } from "./state.js";
import { project } from "./token.js";
import { transcript } from "./transcript.js";
import { capital, word } from "./words.js";

const NEIGHBOURS = 12;

/**
 * @param {Run} run
 * @param {Live} live
 */
export function taskPage(run, live) {
  const id = place.task;
  /** @type {import("./needs.js").Needed<Answers["GetNode"]>} */
  const story = need(`node ${id}`, live.version(id), async (give) =>
    give(await call("GetNode", { project, node: id })),
  );
  return h(
    "div.task",
    { key: id },
    whenLoaded(story, ({ node, events }) => page(live.tasks.get(id) ?? node, events, run, live)),
  );
}

/**
 * @param {Task} task
 * @param {LoggedEvent[]} events
 * @param {Run} run
 * @param {Live} live
 */
function page(task, events, run, live) {
  const isRoot = task.id === run.id;
  const own = events.filter(({ event }) => event.node === task.id);
  const asks = run.asks.filter((ask) => ask.node === task.id);
  /** @type {Record<string, () => Children>} */
  const tabs = {
    ...(isRoot
      ? { overview: () => overview(run) }
      : { brief: () => brief(task, own), changes: () => changes(task, own) }),
    checks: () => checks(own),
    transcript: () => transcript(task, `${isClosed(task)} ${run.state}`),
    forum: () => forum(task, live.version(task.id)),
  };
  const chosen = Object.hasOwn(tabs, place.tab) ? place.tab : Object.keys(tabs)[0];
  const tab = (/** @type {string} */ tab) =>
    h("a", { href: link({ task: task.id, tab }), "aria-current": tab === chosen && "page" }, capital(tab));
  return [
    !isRoot && heading(task, run, live),
    asks.map((ask) => askCard(ask)),
    h("nav.tabs", { "aria-label": "Parts of the task" }, Object.keys(tabs).map(tab)),
    h("section.part", { key: chosen, "aria-label": capital(chosen) }, tabs[chosen]()),
  ];
}

/**
 * @param {Task} task
 * @param {Run} run
 * @param {Live} live
 */
function heading(task, run, live) {
  const blockers = task.blocked_by.flatMap((id) => live.tasks.get(id) ?? []);
  const dependents = [...live.tasks.values()].filter((other) => other.blocked_by.includes(task.id));
  return h(
    "header.heading",
    {},
    h("a.back", { href: link({}) }, capital(place.view)),
    h("div.summary", {}, h("h2", { tabindex: -1 }, name(task)), remedies(task)),
    h("div.totals", {}, status(task, doing(task, live)), facts(task, live), h("code", {}, task.id)),
    way(task, run.view.code_stages),
    task.detail && h("pre.detail", { class: tone(task) }, task.detail),
    neighbours("After", blockers),
    neighbours("Before", dependents),
  );
}

/**
 * How far a task that changes code has come.
 * @param {Task} task
 * @param {string[]} stages
 */
function way(task, stages) {
  const reached = task.outcome === "OUTCOME_SUCCESS" ? stages.length : stages.indexOf(task.view.stage);
  const step = (/** @type {string} */ stage, /** @type {number} */ index) => {
    const [isPast, isHere] = [index < reached, index === reached];
    return h("li", { class: isHere ? tone(task) : isPast && "good", "aria-current": isHere && "step" }, capital(stage));
  };
  return reached >= 0 && task.flow === "FLOW_CODE" && h("ol.way", {}, stages.map(step));
}

/**
 * @param {string} label
 * @param {Task[]} tasks
 */
function neighbours(label, tasks) {
  const { count, button } = portion(`${label} ${place.task}`, tasks.length, NEIGHBOURS);
  const chip = (/** @type {Task} */ task) =>
    h("a.chip.status", { key: task.id, class: tone(task), href: link({ task: task.id }) }, h("span", {}, name(task)));
  return count > 0 && h("p.neighbours", { key: label }, h("span", {}, label), tasks.slice(0, count).map(chip), button);
}

/**
 * @param {Task} task
 * @param {LoggedEvent[]} events
 */
function brief(task, events) {
  const created = events.find(({ event }) => event.node_created)?.event.node_created;
  const body = (events.findLast(({ event }) => event.node_edited)?.event.node_edited ?? created)?.body;
  const text = created?.brief_blob ? needText(created.brief_blob) : { value: body ?? "" };
  return [
    task.files.length > 0 &&
      h(
        "p.neighbours",
        {},
        h("span", {}, "Files"),
        task.files.map((file) => h("code.tag", {}, file)),
      ),
    whenLoaded(text, (text) => (text ? h("div.panel", {}, prose(text)) : empty("It has no brief"))),
  ];
}

/** @param {Run} run */
function overview(run) {
  const parts = [
    ["Goal", run.goal],
    [capital(word(run.state)), run.reason],
    ["Warnings", run.warnings.map((warning) => `- ${warning}`).join("\n")],
    ["Report", run.report],
    ["Branch", run.branch && `The merged work is on \`${run.branch}\`. \`subcrew finish ${run.id}\` disposes of it.`],
  ].filter(([, text]) => text);
  return parts.length > 0
    ? parts.map(([title, text]) => h("div.panel", { key: title }, h("header", {}, h("strong", {}, title)), prose(text)))
    : empty("Nothing to report yet", "The forum has the run's progress notes.");
}
