// Each run of the project's check on a node's work, newest first.

/** @import {CheckResult, LoggedEvent} from "./messages.js" */
import { h, redraw } from "./dom.js";
import { needText } from "./needs.js";
import { empty, output, whenLoaded } from "./parts.js";
import { clock, duration, short } from "./words.js";

/** @type {Map<string, boolean>} Those that the reader has opened or closed. Only open ones are fetched. */
const opened = new Map();

/**
 * @param {LoggedEvent} logged
 * @returns {{title: string, check?: CheckResult, note?: string, failed?: boolean} | undefined}
 */
function describe({ event }) {
  const { check_finished: finished, check_repeated: repeated, merge_failed: failed, merge_accepted: merged } = event;
  if (repeated) {
    return { title: `Check of ${short(repeated.commit)}, which was then run again`, check: repeated.result };
  }
  if (finished) {
    const note = finished.reused ? "this tree had passed before" : "the project has no check";
    return { title: `Check of ${short(finished.commit)}`, check: finished.result, note };
  }
  if (failed) {
    const note = `conflicts in ${failed.conflicts.join(", ")}`;
    return { title: `Merge into ${short(failed.head)}`, check: failed.check, note, failed: true };
  }
  const note = merged?.checked_with ? `checked as part of ${short(merged.checked_with)}` : "needed no check";
  return merged && { title: `Merge ${short(merged.commit)}`, check: merged.check, note };
}

/** @param {LoggedEvent[]} events */
export function checks(events) {
  const all = events.toReversed().flatMap((logged) => {
    const described = describe(logged);
    return described ? [{ ...logged, ...described }] : [];
  });
  const newest = all.find(({ check }) => check);
  const entry = (/** @type {(typeof all)[number]} */ { seq, time_ms, title, check, note, failed }) => {
    const result = check && `${check.passed ? "passed" : `failed (${check.ending})`} in ${duration(check.duration_ms)}`;
    const head = [
      h("strong", {}, title),
      h("span.status", { class: check?.passed ? "good" : check || failed ? "bad" : "idle" }, result ?? note),
      h("time", {}, clock(Number(time_ms))),
    ];
    if (!check) {
      return h("div.panel", { key: seq }, h("header", {}, head));
    }
    const open = opened.get(seq) ?? seq === newest?.seq;
    const ontoggle = (/** @type {{target: HTMLDetailsElement}} */ { target }) => {
      opened.set(seq, target.open);
      redraw();
    };
    const text = open && whenLoaded(needText(check.output_blob), (text) => output(seq, text || "(no output)"));
    return h("details.panel", { key: seq, open, ontoggle }, h("summary", {}, head), text);
  };
  return all.length > 0 ? all.map(entry) : empty("Not checked yet");
}
