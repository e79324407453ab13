// The asks that wait for a person, each with the ways to settle it, and the tasks that have failed.

/** @import {Live} from "./live.js" */
/** @import {Ask, Run, Task} from "./messages.js" */
import { act, button } from "./actions.js";
import { h } from "./dom.js";
import { drafts, empty, portion, textField } from "./parts.js";
import { link } from "./place.js";
import { hasFailed, isClosed, name } from "./standing.js";
import { capital, word } from "./words.js";

const ASKS = 20;

/**
 * The labels of the ways to settle an ask. With `denyWith`, a denial takes the text to the implementer.
 * @typedef {{approve?: string, answer?: string, denyWith?: string, hint?: string, denial: string}} Ways
 */

/**
 * @param {Ask} ask
 * @param {Run} run
 * @returns {Ways}
 */
function ways(ask, run) {
  const fails = ask.node === run.id ? "The run fails." : "The task fails, and those that wait for it cannot start.";
  const cancels = "The run is cancelled.";
  switch (word(ask.kind)) {
    case "plan": {
      const approve = ask.risks.length > 0 ? "Approve, with its risks" : "Approve and start";
      return { approve, denial: cancels, ...(run.goal && { answer: "Plan again", hint: "What should change?" }) };
    }
    case "question":
      return { answer: "Answer", hint: "Your answer", denial: fails };
    case "gate":
      return { approve: "Approve", denyWith: "Send back", hint: "Or say what to do instead", denial: fails };
    case "budget":
      return { approve: "Approve as much again", denial: cancels };
    default:
      return {
        approve: "One more round",
        answer: "Give this ruling",
        hint: "A ruling, if it needs one",
        denial: fails,
      };
  }
}

/**
 * @param {Run} run
 * @param {Live} live
 */
export function inbox(run, live) {
  // Once a run has failed, trying again is what is left to do. After other ends, nothing is.
  const failed = run.state === "RUN_STATE_CANCELLED" ? [] : run.tasks.filter(hasFailed);
  const all = [
    ...run.asks.map((ask) => () => askCard(ask, run, live.tasks.get(ask.node))),
    ...failed.map((task) => () => failure(task)),
  ];
  if (all.length === 0) {
    return empty("Nothing needs you", "Plans to approve, questions, gates and stuck tasks arrive here.");
  }
  const { count, button } = portion("inbox", all.length, ASKS);
  return h(
    "div.inbox",
    { key: "inbox" },
    all.slice(0, count).map((draw) => draw()),
    button,
  );
}

/**
 * @param {Ask} ask
 * @param {Run} run
 * @param {Task} [task] The one that waits, if it is to be named.
 */
export function askCard(ask, run, task) {
  const { approve, answer, denyWith, hint, denial } = ways(ask, run);
  const text = drafts.get(ask.id)?.trim() ?? "";
  /** @type {(label: string, how: string, text: string, done: string) => import("./actions.js").Action} */
  const settle = (label, how, text, done) => {
    return { label, call: "SettleAsk", request: { ask: ask.id, settlement: `SETTLEMENT_${how}`, text }, done };
  };
  const reply = answer
    ? settle(answer, "ANSWER", text, "Answered.")
    : settle(denyWith ?? "", "DENY", text, "Sent back.");
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    void act(reply);
  };
  const kind = capital(word(ask.kind));
  return h(
    "article.panel.ask",
    { key: ask.id, "aria-label": `${kind} ${ask.id}` },
    h(
      "header",
      {},
      h("span.status.pill.warn", {}, kind),
      task && h("a.title", { href: link({ task: task.id }) }, name(task)),
      ask.risks.map((risk) => h("span.tag", {}, risk)),
      h("code", {}, ask.id),
    ),
    h("pre.question", { tabindex: 0 }, ask.question.trim()),
    h(
      "form",
      { onsubmit },
      hint && textField(ask.id, { placeholder: hint, "aria-label": hint }),
      h(
        "div.buttons",
        {},
        // Approving would drop what was typed, so it stands back once there is a text.
        approve && button(settle(approve, "APPROVE", "", "Approved."), text ? "" : "primary"),
        hint && h("button", { type: "submit", class: text && "primary", disabled: !text }, reply.label),
        button({ ...settle("Deny", "DENY", denyWith ? "" : text, "Denied."), warning: denial }, "danger"),
      ),
    ),
  );
}

/** @param {Task} task */
function failure(task) {
  return h(
    "article.panel",
    { key: task.id, "aria-label": `Failure ${task.id}` },
    h(
      "header",
      {},
      h("span.status.pill.bad", {}, "Failed"),
      h("a.title", { href: link({ task: task.id }) }, name(task)),
    ),
    h("pre.question", { tabindex: 0 }, task.detail),
    remedies(task),
  );
}

/**
 * Retrying and skipping, where they may apply. The schedulers have the last word.
 * @param {Task} task
 * @param {Ask} [ask] Its open ask.
 */
export function remedies(task, ask) {
  const request = { node: task.id };
  const isStalled = task.activity === "ACTIVITY_BACKING_OFF" || ask?.kind === "ASK_KIND_STUCK";
  const warning = "The task is left out, and those that wait for it go on without it.";
  return h(
    "div.buttons",
    {},
    (hasFailed(task) || isStalled) &&
      button({ label: "Retry", call: "RetryNode", request, done: "Retrying." }, "primary"),
    (hasFailed(task) || !isClosed(task)) &&
      button({ label: "Skip", call: "SkipNode", request, done: "Skipped.", warning }),
  );
}
