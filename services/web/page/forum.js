// A node's topic in the forum.

import { send } from "./actions.js";
import { h } from "./dom.js";
import { answer } from "./needs.js";
import { date, draft, empty, portion, prose, textField, whenLoaded } from "./parts.js";
import { session } from "./session.js";

const MESSAGES = 50;

/** @param {string} node */
export function forum(node) {
  const topic = `issue:${node}`;
  // One more than is shown tells whether there are earlier ones.
  const limit = portion(topic, Infinity, MESSAGES).count + 1;
  const list = whenLoaded(answer("ListMessages", { node }, `${session.seq} ${limit}`, { limit }), (all) => {
    const { count, button } = portion(topic, all.length, MESSAGES);
    const messages = all
      .slice(-count)
      .map(({ author, time_ms, body }, index) =>
        h(
          "article.panel",
          {},
          h("header", {}, h("strong", {}, author), h("time", {}, date(time_ms))),
          prose(`post ${index}`, body),
        ),
      );
    return count > 0
      ? [button && { ...button, children: ["Show earlier messages"] }, messages]
      : empty("No messages yet");
  });
  const onclick = () => send("CreateMessage", { topic, body: draft(topic) }, topic, "Posted.");
  const disabled = !draft(topic).trim() || Boolean(session.offline);
  const post = h("button.primary", { type: "button", "data-sends": true, disabled, onclick }, "Post");
  const note = h("span.note", {}, `As ${session.actor}. An open task's agents get it too.`);
  return [
    list,
    session.may_steer && h("form.panel", {}, textField(topic, "Message"), h("div.buttons", {}, post, note)),
  ];
}
