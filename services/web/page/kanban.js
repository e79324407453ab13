// The tasks in a column for each stage.

/** @import {Live} from "./live.js" */
/** @import {Node as Task} from "./messages.js" */
import { h } from "./dom.js";
import { portion } from "./parts.js";
import { link } from "./place.js";
import { doing, facts, hasFailed, isClosed, name, status, tone } from "./state.js";
import { capital } from "./words.js";

const CARDS = 40;

/**
 * @param {Task[]} tasks
 * @param {Live} live
 */
export function kanban(tasks, live) {
  const byStage = Map.groupBy(tasks, (task) => task.view.stage);
  return h(
    "div.kanban",
    { key: "kanban" },
    live.run?.view.columns.map((stage) => column(stage, byStage.get(stage) ?? [], live)),
  );
}

/**
 * @param {string} stage
 * @param {Task[]} tasks
 * @param {Live} live
 */
function column(stage, tasks, live) {
  // Of a long column only the top is drawn, so that is where the news belongs.
  const urgent = (/** @type {Task} */ task) => Number(hasFailed(task) || tone(task) === "warn");
  const latest = (/** @type {Task} */ task) => (isClosed(task) ? Number(task.since_ms) : 0);
  const sorted = tasks.toSorted((a, b) => urgent(b) - urgent(a) || latest(b) - latest(a));
  const { count, button } = portion(`column ${stage}`, tasks.length, CARDS);
  return h(
    "section.column",
    { key: stage, "aria-label": capital(stage), "data-stage": stage, class: tasks.length === 0 && "vacant" },
    h("h2", {}, capital(stage), h("span.count", {}, ` ${tasks.length.toLocaleString("en")}`)),
    h(
      "div.cards",
      {},
      sorted.slice(0, count).map((task) => card(task, live)),
      button,
    ),
  );
}

/**
 * @param {Task} task
 * @param {Live} live
 */
function card(task, live) {
  return h(
    "a.card",
    { key: task.id, "data-task": task.id, class: tone(task), href: link({ task: task.id }) },
    h("span.title", {}, name(task)),
    status(task, doing(task, live)),
    hasFailed(task) && h("span.detail", {}, task.detail),
    h("span.facts", {}, facts(task, live)),
  );
}
