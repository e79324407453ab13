// A node's topic in the forum.

/** @import {ForumMessage, Node as Task} from "./messages.js" */
import { act } from "./actions.js";
import { call } from "./api.js";
import { h, redraw } from "./dom.js";
import { need } from "./needs.js";
import { drafts, empty, portion, textField, whenLoaded } from "./parts.js";
import { prose } from "./prose.js";
import { project } from "./token.js";
import { date } from "./words.js";

const MESSAGES = 50;

/**
 * @param {Task} task
 * @param {string} version
 */
export function forum(task, version) {
  const topic = `issue:${task.id}`;
  // One more than is shown tells whether there are earlier ones.
  const limit = portion(topic, Infinity, MESSAGES).count + 1;
  /** @type {import("./needs.js").Needed<ForumMessage[]>} */
  const messages = need(topic, `${version} ${limit}`, async (give) => {
    give((await call("ListMessages", { project, topic, limit })).messages);
  });
  const list = (/** @type {ForumMessage[]} */ all) => {
    const { count, button } = portion(topic, all.length, MESSAGES);
    const earlier = button && { ...button, children: ["Show earlier messages"] };
    return count > 0 ? [earlier, all.slice(-count).map(message)] : empty("No messages yet");
  };
  const body = drafts.get(topic) ?? "";
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const request = { post: { topic, body, author: "operator" } };
    if (await act({ label: "Post", call: "CreateMessage", request, done: "Posted." })) {
      drafts.delete(topic);
      redraw();
    }
  };
  return [
    whenLoaded(messages, list),
    h(
      "form.panel",
      { onsubmit },
      textField(topic, { placeholder: "A note for people. The run's agents do not read it.", "aria-label": "Message" }),
      h("div.buttons", {}, h("button.primary", { type: "submit", disabled: !body.trim() }, "Post")),
    ),
  ];
}

/** @param {ForumMessage} message */
function message({ author, body, created_ms }) {
  return h(
    "article.panel",
    {},
    h("header", {}, h("strong", {}, author), h("time", {}, date(Number(created_ms)))),
    prose(body),
  );
}
