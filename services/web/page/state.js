// Draws a task's state. The gateway has chosen the words and the tone, in `task.view`.

/** @import {Live} from "./live.js" */
/** @import {Node as Task} from "./messages.js" */
import { h } from "./dom.js";
import { duration, spending, word } from "./words.js";

/** @param {Task} task */
export function isClosed(task) {
  return task.outcome !== "OUTCOME_UNSPECIFIED";
}

/** @param {Task} task */
export function hasFailed(task) {
  return task.view.tone === "TONE_BAD";
}

/** @param {Task} task */
export function tone(task) {
  return word(task.view.tone);
}

/**
 * Who has it now, or what it waits for.
 * @param {Task} task
 * @param {Live} live
 */
export function doing(task, live) {
  const lease = live.jobs.current(task.id);
  if (task.activity === "ACTIVITY_WORKING" && lease) {
    return lease.host === "local" ? lease.who : `${lease.who} on ${lease.host}`;
  }
  const countdown = task.activity === "ACTIVITY_BACKING_OFF" && duration(Number(task.retry_at_ms) - Date.now());
  return (task.view.wait ?? task.view.state) + (countdown ? ` in ${countdown}` : "");
}

/**
 * @param {Task} task
 * @param {string} text
 */
export function status(task, text) {
  const working = task.activity === "ACTIVITY_WORKING" && " working";
  return h("span.status", { class: tone(task) + (working || "") }, h("span", { title: task.view.why ?? text }, text));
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
    time > 0 &&
      h("span", { title: `Time worked on, after ${duration(Number(task.queued_ms))} in queues` }, duration(time)),
    cost && h("span", {}, cost),
  ];
}

/** @param {Task} task */
export function name(task) {
  return [task.key && h("span.key", {}, task.key), task.key && " ", task.title];
}
