// A check's output or the agents' transcripts, in a pane that opens at the end. It follows new text only
// while the reader is at the end and has selected nothing.

/** @import {Piece} from "./answers.js" */
import { stream } from "./api.js";
import { h, remember } from "./dom.js";
import { need } from "./needs.js";
import { capital, empty, portion, whenLoaded } from "./parts.js";

const PIECES = 600;

/** @typedef {Piece & {turn?: string}} Entry */

/** @type {Map<string, {first: number, count: number}>} By pane: what was drawn last. */
const windows = new Map();

/** @param {Element} pane */
function follows(pane) {
  const selection = getSelection();
  const isSelected = selection?.isCollapsed === false && pane.contains(selection.anchorNode);
  return !isSelected && pane.scrollHeight - pane.scrollTop - pane.clientHeight < 8;
}

/**
 * Draws, and then moves the panes that are new, or were at their ends, to their ends.
 * @param {() => void} draw
 */
export function following(draw) {
  const panes = () => [...document.querySelectorAll(".output")];
  const held = new Set(panes().filter((pane) => !follows(pane)));
  draw();
  panes().forEach((pane) => held.has(pane) || (pane.scrollTop = pane.scrollHeight));
}

/**
 * @param {string} name
 * @param {Entry[]} entries
 */
export function output(name, entries) {
  const { count, button } = portion(name, entries.length, PIECES);
  const [pane, last] = [document.querySelector(`[data-pane="${name}"]`), windows.get(name)];
  // Nothing is taken away above a reader, but more may be asked for.
  const isHeld = last && pane && !follows(pane) && count < 2 * last.count && last.first < entries.length;
  const first = isHeld ? last.first : entries.length - count;
  windows.set(name, { first, count: Math.max(count, PIECES) });
  const draw = (/** @type {Entry} */ { text, style, turn }, /** @type {number} */ index) =>
    h(turn ? "strong.turn.legend" : "span", { key: first + index, style, "data-who": turn }, text);
  const pieces = remember(name, [entries, entries.length, first], () => h("pre", {}, entries.slice(first).map(draw)));
  return h(
    "div.output",
    { key: name, "data-pane": name, tabindex: 0 },
    first > 0 && button && { ...button, children: ["Show earlier output"] },
    pieces,
  );
}

/** @param {Entry[]} entries */
function size(entries) {
  return entries.reduce((sum, { text, turn }) => sum + (turn ? 0 : text.length), 0);
}

/**
 * @param {string} node
 * @param {string} life The stream ends with the node or its run, so a retry needs a new one.
 */
export function transcript(node, life) {
  /** @type {import("./needs.js").Needed<Entry[]>} */
  const all = need(`transcript ${node}`, life, async (give, signal, last = []) => {
    /** @type {[Entry[], Map<number, number>]} */
    const [entries, starts] = [[], new Map()];
    // A new stream starts over. The reader keeps what they have until it has caught up.
    let behind = size(last);
    give(last);
    for await (const { lease, who, round, pieces } of stream("Transcript", { node }, signal)) {
      if (pieces) {
        pieces.forEach((piece) => entries.push(piece));
        behind -= size(pieces);
      } else {
        entries.length = starts.get(lease) ?? entries.length;
        starts.set(lease, entries.length);
        entries.push({ text: capital(who) + (round > 0 ? `, fix ${round}` : ""), style: "", turn: who });
      }
      give(behind > 0 ? last : entries);
    }
    give(entries);
  });
  return whenLoaded(all, (entries) =>
    entries.length > 0 ? h("div.panel", {}, output(node, entries)) : empty("No agent has had a turn yet"),
  );
}
