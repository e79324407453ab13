// Who ran when: a row for each task, and in it a bar for each job.

/** @import {Lease} from "./jobs.js" */
/** @import {Live} from "./live.js" */
/** @import {Node as Task} from "./messages.js" */
import { h } from "./dom.js";
import { empty, portion } from "./parts.js";
import { link } from "./place.js";
import { name } from "./state.js";
import { capital, clock, duration } from "./words.js";

const ROWS = 100;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
/** A time in which nothing ran takes at most this much room, beside all the time in which something did. */
const LONGEST_GAP = 0.08;

/**
 * @param {Task[]} matches
 * @param {Live} live
 */
export function timeline(matches, live) {
  const matching = new Set(matches);
  const all = [...live.jobs.leases].flatMap(([id, leases]) => {
    const task = live.tasks.get(id);
    const isShown = task ? matching.has(task) : id === live.run?.id && matches.length === live.tasks.size;
    return isShown ? [{ id, task, leases }] : [];
  });
  if (all.length === 0) {
    return empty("Nothing has run yet");
  }
  const { count, button } = portion("timeline", all.length, ROWS, "earlier tasks");
  const rows = all.slice(all.length - count);
  const now = Date.now();
  const leases = rows.flatMap((row) => row.leases);
  const { at, timeAt, gaps } = axis(leases, now);
  /** @type {(from: number, to: number) => string} */
  const span = (from, to) => `left: ${(100 * at(from)).toFixed(3)}%; width: ${(100 * (at(to) - at(from))).toFixed(3)}%`;
  const bar = (/** @type {Lease} */ { who, host, start, end, mishap }) => {
    const time = `${clock(start)}, ${duration((end ?? now) - start)}${end ? "" : " so far"}`;
    const label = `${capital(who)} on ${host}: ${time}${mishap ? ` (${mishap.slice(0, 200)})` : ""}`;
    const state = mishap ? "mishap" : end === undefined && "open";
    const props = { role: "img", title: label, "data-who": who, class: state, style: span(start, end ?? now) };
    return h("span.lease", props, h("span", {}, host === "local" ? who : `${who} on ${host}`));
  };
  const row = (/** @type {(typeof rows)[number]} */ { id, task, leases }) =>
    h(
      "a.row",
      { key: id, "data-task": id, href: link({ task: id, tab: "transcript" }) },
      h("span.title", {}, task ? name(task) : "The run itself"),
      h("span.track", {}, leases.map(bar)),
    );
  const gap = (/** @type {[number, number]} */ [from, to]) =>
    h("span.gap", { style: span(from, to), title: `Nothing ran for ${duration(to - from)}` }, duration(to - from));
  const ticks = TICKS.map((share) => h("span", {}, clock(timeAt(share))));
  const kinds = [...new Set(leases.map(({ who }) => who))].sort();
  return h(
    "div.timeline",
    { key: "timeline" },
    h(
      "p.caption",
      {},
      kinds.map((who) => h("span.legend", { "data-who": who }, who)),
      leases.some(({ mishap }) => mishap) && h("span.legend.mishap", { "data-who": "" }, "cut short"),
    ),
    button,
    h("div.chart", {}, h("div.ticks", {}, ticks), h("div.gaps", {}, gaps.map(gap)), rows.map(row)),
  );
}

/**
 * Maps times to shares of the width and back. A long wait, as for a person, is shortened.
 * @param {Lease[]} leases
 * @param {number} now
 */
function axis(leases, now) {
  /** @type {[number, number][]} */
  const busy = [];
  for (const { start, end = Math.max(now, start) } of leases.toSorted((a, b) => a.start - b.start)) {
    const last = busy.at(-1);
    if (last && start <= last[1]) {
      last[1] = Math.max(last[1], end);
    } else {
      busy.push([start, end]);
    }
  }
  const longest = Math.max(1000, LONGEST_GAP * busy.reduce((sum, [from, to]) => sum + to - from, 0));
  const idle = busy.slice(1).map(([to], index) => /** @type {[number, number]} */ ([busy[index][1], to]));
  const gaps = idle.filter(([from, to]) => to - from > longest);
  // Between two neighbours in these lists, time passes evenly.
  const times = [busy[0][0], ...gaps.flat(), busy[busy.length - 1][1] + 1];
  const places = [0];
  times.slice(1).forEach((time, index) => places.push(places[index] + (index % 2 ? longest : time - times[index])));
  const shares = places.map((place) => place / places[places.length - 1]);
  return {
    gaps,
    at: (/** @type {number} */ time) => interpolate(times, shares, time),
    timeAt: (/** @type {number} */ share) => interpolate(shares, times, share),
  };
}

/**
 * @param {number[]} from
 * @param {number[]} to
 * @param {number} value
 */
function interpolate(from, to, value) {
  const index = Math.min(
    Math.max(
      0,
      from.findLastIndex((point) => point <= value),
    ),
    from.length - 2,
  );
  return to[index] + ((value - from[index]) / (from[index + 1] - from[index] || 1)) * (to[index + 1] - to[index]);
}
