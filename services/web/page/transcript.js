// What a node's agents say and do, turn by turn, as it happens.

/** @import {Node as Task} from "./messages.js" */
import { bytes, stream } from "./api.js";
import { h } from "./dom.js";
import { need } from "./needs.js";
import { empty, output, whenLoaded } from "./parts.js";
import { project } from "./token.js";
import { capital, word } from "./words.js";

/** @typedef {{role: string, round: number, text: string, decoder: TextDecoder}} Turn */

/**
 * @param {Task} task
 * @param {string} life The stream ends with the node or its run, so a retry needs a new one.
 */
export function transcript(task, life) {
  /** @type {import("./needs.js").Needed<Map<number, Turn>>} */
  const turns = need(`transcript ${task.id}`, life, async (give, signal) => {
    /** @type {Map<number, Turn>} */
    const turns = new Map();
    const request = { project, node: task.id, follow: true };
    for await (const { lease, role, round, data } of stream("ReadTranscript", request, signal)) {
      const turn = turns.get(lease);
      if (data && turn) {
        turn.text += turn.decoder.decode(bytes(data), { stream: true });
      } else {
        turns.set(lease, { role, round, text: "", decoder: new TextDecoder() });
      }
      keepAtEnd();
      give(turns);
    }
    give(turns);
  });
  const none = empty("No agent has had a turn yet");
  const panel = (/** @type {[number, Turn]} */ [lease, { role, round, text }]) =>
    h(
      "section.panel",
      { key: lease },
      h(
        "header",
        {},
        h("strong.legend", { "data-who": word(role) }, capital(word(role))),
        round > 0 && h("span.fixes", {}, `fix ${round}`),
      ),
      output(`turn ${lease}`, text.trimEnd() || "…"),
    );
  // A stream that waits for the first turn has nothing to say.
  return turns.value || turns.error ? whenLoaded(turns, (all) => (all.size > 0 ? [...all].map(panel) : none)) : none;
}

/** A reader who has scrolled to the end stays there as the text grows. */
function keepAtEnd() {
  // On a small screen it is the whole page that scrolls.
  const pane = [document.querySelector("main"), document.scrollingElement].find((pane) => pane?.scrollTop);
  if (pane && pane.scrollHeight - pane.scrollTop - pane.clientHeight < 24) {
    // The drawing comes first.
    requestAnimationFrame(() => requestAnimationFrame(() => pane.scrollTo(0, pane.scrollHeight)));
  }
}
