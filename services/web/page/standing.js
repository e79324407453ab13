// How a task stands, in a word and a colour that every view shares.

/** @import {Live} from "./live.js" */
/** @import {Task} from "./messages.js" */
import { h } from "./dom.js";
import { duration, handle, some, spending, word } from "./words.js";

/** @typedef {"idle" | "busy" | "good" | "warn" | "bad"} Tone */

/** @param {Task} task */
export function isClosed(task) {
  return task.outcome !== "OUTCOME_UNSPECIFIED";
}

/** @param {Task} task */
export function hasFailed(task) {
  return task.outcome === "OUTCOME_FAILURE" || task.outcome === "OUTCOME_NEEDS_WORK";
}

/**
 * @param {Task} task
 * @returns {Tone}
 */
export function tone(task) {
  if (isClosed(task)) {
    return task.outcome === "OUTCOME_SUCCESS" ? "good" : hasFailed(task) ? "bad" : "idle";
  }
  if (task.activity === "ACTIVITY_ASKING" || task.activity === "ACTIVITY_BACKING_OFF") {
    return "warn";
  }
  return task.stage === "STAGE_PENDING" ? "idle" : "busy";
}

/**
 * Its stage, or its outcome once it has one.
 * @param {Task} task
 */
export function stage(task) {
  return task.no_change ? "no change" : word(task.outcome) || word(task.stage);
}

/**
 * Who has it now, or what it waits for.
 * @param {Task} task
 * @param {Live} live
 */
export function doing(task, live) {
  const lease = live.jobs.current(task.id);
  switch (isClosed(task) ? "" : task.activity) {
    case "":
      return stage(task);
    case "ACTIVITY_WORKING":
      return lease ? `${lease.who}${lease.host === "local" ? "" : ` on ${lease.host}`}` : "working";
    case "ACTIVITY_QUEUED":
      return "queued";
    case "ACTIVITY_HELD_UP":
      return task.detail;
    case "ACTIVITY_ASKING":
      return "needs you";
    case "ACTIVITY_BACKING_OFF":
      return `retry in ${duration(Number(task.retry_at_ms) - Date.now())}`;
    default: {
      const blockers = task.blocked_by.flatMap((id) => live.tasks.get(id) ?? []);
      const open = blockers.filter((blocker) => !isClosed(blocker) || hasFailed(blocker));
      return open.length > 0 ? `after ${some(open.map(handle))}` : "in line";
    }
  }
}

/**
 * @param {Task} task
 * @param {string} text
 */
export function status(task, text) {
  const working = task.activity === "ACTIVITY_WORKING" && " working";
  return h("span.status", { class: tone(task) + (working || "") }, h("span", { title: text }, text));
}

/**
 * Its round, time and cost, as far as it has any.
 * @param {Task} task
 * @param {Live} live
 */
export function facts(task, live) {
  const time = live.jobs.time(task.id);
  const cost = spending(task.usage);
  return [
    task.rounds > 0 && h("span.fixes", {}, `fix ${task.rounds}`),
    time > 0 && h("span", { title: "Time worked on" }, duration(time)),
    cost && h("span", {}, cost),
  ];
}

/** @param {Task} task */
export function name(task) {
  return [task.key && h("span.key", {}, task.key), task.key && " ", task.title];
}
