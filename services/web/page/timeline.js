// Where the time went: a row for each task, with its work, its waits and its totals; then the totals by stage.

/** @import {Card, Row, Span, Track} from "./answers.js" */
/** @import {Run} from "./live.js" */
import { h } from "./dom.js";
import { capital, clock, empty, name, portion } from "./parts.js";
import { link } from "./place.js";

const ROWS = 100;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
/** A time in which nothing ran takes at most this much room, beside all the time in which something did. */
const LONGEST_GAP = 0.08;
const WAITS = ["waiting", "person", "outage"];

/**
 * @param {Run} run
 * @param {{typed: string, matches: Card[]}} found
 */
export function timeline({ head }, { typed, matches }) {
  if (!head.time) {
    return h("p.loading", {}, "Loading…");
  }
  const { heads, stages, own } = head.time;
  /** @type {{card?: Card, track: Track}[]} */
  const tracks = [
    ...(typed ? [] : [{ track: own }]),
    ...matches.flatMap((card) => (card.track?.spans.length ? { card, track: card.track } : [])),
  ];
  const { count, button } = portion("timeline", tracks.length, ROWS, "more tasks");
  const rows = tracks.slice(0, count);
  const spans = rows.flatMap(({ track }) => track.spans);
  if (spans.length === 0) {
    return empty("Nothing has run yet");
  }
  const work = spans.filter(({ kind }) => kind === "work");
  const moments = spans.map((span) => ({ ...span, start_ms: span.end_ms }));
  const { at, timeAt, gaps } = axis([...work, ...moments]);
  /** @type {(from: number, to: number) => string} */
  const stretch = (from, to) =>
    `left: ${(100 * at(from)).toFixed(3)}%; width: ${(100 * (at(to) - at(from))).toFixed(3)}%`;
  const bar = (/** @type {Span} */ { kind, what, host, start_ms, end_ms, length, open, cut_short }) => {
    const title = `${capital(what)}${host && ` on ${host}`}: ${clock(start_ms)}, ${length}${open ? " so far" : ""}${cut_short ? ", cut short" : ""}`;
    const props = { role: "img", title, style: stretch(start_ms, end_ms) };
    const state = cut_short ? "mishap" : open && "open";
    return kind === "work"
      ? h("span.lease", { ...props, "data-who": what, class: state }, h("span", {}, what))
      : h("span.wait", { ...props, class: kind });
  };
  const cells = (/** @type {string[]} */ all) =>
    h(
      "span.cells",
      {},
      all.map((cell, index) => h("span", { "data-head": heads[index] }, cell)),
    );
  const row = (/** @type {(typeof rows)[number]} */ { card, track }) =>
    h(
      "a.row",
      {
        key: card?.id,
        "data-task": card?.id,
        href: link({ ...(card ? { task: card.id } : { view: "run" }), tab: "transcript" }),
      },
      h("span.title", {}, card ? name(card) : track.totals.name),
      h("span.track", {}, track.spans.map(bar)),
      cells(track.totals.cells),
    );
  const stage = (/** @type {Row} */ { name, cells }) =>
    h(
      "tr",
      {},
      [name, ...cells].map((cell) => h("td", {}, cell)),
    );
  return h(
    "div.timeline",
    { key: "timeline" },
    h(
      "p.caption",
      {},
      [...new Set(work.map(({ what }) => what))].sort().map((who) => h("span.legend", { "data-who": who }, who)),
      work.some((span) => span.cut_short) && h("span.legend.mishap", { "data-who": "" }, "cut short"),
      WAITS.map(
        (kind, index) =>
          spans.some((span) => span.kind === kind) && h("span.legend", { class: kind }, heads[index + 1]),
      ),
    ),
    h(
      "div.chart",
      {},
      h(
        "div.row.axis",
        {},
        h("span"),
        h(
          "span.ticks",
          {},
          TICKS.map((share) => h("span", {}, clock(timeAt(share)))),
        ),
        cells(heads),
      ),
      h(
        "div.gaps",
        {},
        gaps.map(([from, to]) => h("span.gap", { style: stretch(from, to) })),
      ),
      rows.map(row),
    ),
    button,
    h(
      "div.panel.prose.stages",
      {},
      h(
        "table",
        {},
        h(
          "tr.head",
          {},
          ["stage", ...heads].map((it) => h("td", {}, it)),
        ),
        stages.map(stage),
      ),
    ),
  );
}

/**
 * Maps times to shares of the width and back. A long wait, as for a person, is shortened.
 * @param {Span[]} work
 */
function axis(work) {
  /** @type {[number, number][]} */
  const busy = [];
  for (const { start_ms: start, end_ms: end } of work.toSorted((a, b) => a.start_ms - b.start_ms)) {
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
    at: (/** @type {number} */ time) => Math.max(0, Math.min(1, interpolate(times, shares, time))),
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
