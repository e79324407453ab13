// The asks that wait for a person, each with the ways to settle it, and the tasks that have failed.

/** @import {Live} from "./live.js" */
/** @import {Ask, Choice, Run, Node as Task} from "./messages.js" */
import { act, button } from "./actions.js";
import { h } from "./dom.js";
import { drafts, empty, portion, textField } from "./parts.js";
import { link } from "./place.js";
import { hasFailed, name } from "./state.js";
import { capital, word } from "./words.js";

const ASKS = 20;

/**
 * @param {Run} run
 * @param {Live} live
 */
export function inbox(run, live) {
  const failed = run.tasks.filter((task) => hasFailed(task) && task.view.can_retry);
  const all = [
    ...run.asks.map((ask) => () => askCard(ask, live.tasks.get(ask.node))),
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
 * @param {Task} [task] The one that waits, if it is to be named.
 */
export function askCard(ask, task) {
  const text = drafts.get(ask.id)?.trim() ?? "";
  const withText = ask.view.choices.find((choice) => choice.text_prompt);
  /** @type {(choice: Choice, text: string) => import("./actions.js").Action} */
  const settle = ({ label, settlement }, text) => {
    return { label, call: "SettleAsk", request: { ask: ask.id, settlement, text }, done: "The ask is settled." };
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    void (withText && act(settle(withText, text)));
  };
  const offer = (/** @type {Choice} */ choice) => {
    if (choice === withText) {
      return h("button", { type: "submit", class: text && "primary", disabled: !text }, choice.label);
    }
    if (choice.settlement !== "SETTLEMENT_DENY") {
      // Approving would drop what was typed, so it stands back once there is a text.
      return button(settle(choice, ""), text ? "" : "primary");
    }
    // What was typed goes along as the reason, unless that would make it another choice.
    const reason = withText?.settlement === choice.settlement ? "" : text;
    return button({ ...settle(choice, reason), warning: `${capital(choice.effect)}.` }, "danger");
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
      withText && textField(ask.id, { placeholder: withText.text_prompt, "aria-label": withText.text_prompt }),
      h("div.buttons", {}, ask.view.choices.map(offer)),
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
 */
export function remedies(task) {
  const request = { node: task.id };
  const warning = "The task is left out, and those that wait for it go on without it.";
  return h(
    "div.buttons",
    {},
    task.view.can_retry && button({ label: "Retry", call: "RetryNode", request, done: "Retrying." }, "primary"),
    task.view.can_skip && button({ label: "Skip", call: "SkipNode", request, done: "Skipped.", warning }),
  );
}
