// The run that the address names, kept current through lost connections.

/** @import {Card, Head} from "./answers.js" */
import { stream } from "./api.js";
import { need } from "./needs.js";
import { session } from "./session.js";

/** @typedef {{head: Head, cards: Map<string, Card>}} Run */

/** @type {Run | undefined} It stays on the screen while the stream for another of its views opens. */
let last;

/**
 * @param {string} run
 * @param {string} extra What the gateway is to work out beside the cards.
 * @returns {import("./needs.js").Needed<Run>}
 */
export function watch(run, extra) {
  /** @type {import("./needs.js").Needed<Run>} */
  const { value, error } = need(`run ${run} ${extra}`, 0, async (give, signal) => {
    /** @type {Map<string, Card>} */
    const known = new Map();
    for await (const { head, order, cards } of stream("Watch", { run, extra }, signal)) {
      cards.forEach((card) => known.set(card.id, card));
      give({ head, cards: new Map(order.map((id) => [id, /** @type {Card} */ (known.get(id))])) });
    }
    throw new Error("the gateway ended the stream");
  });
  const kept = last?.head.id === run ? last : undefined;
  // A gateway that has lost its log answers no call, but its streams' clocks go on.
  last = session.offline ? (kept ?? value) : (value ?? kept);
  return { value: last, error };
}
