// A node's work, commit by commit: the replies, and the diff.

/** @import {Changes, File, Line, Story} from "./answers.js" */
import { take } from "./actions.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { answer } from "./needs.js";
import { empty, fold, prose, status, whenLoaded } from "./parts.js";
import { link, place } from "./place.js";
import { session } from "./session.js";

/** @type {Story} The last one drawn. A diff's rows are drawn only once, and must offer what holds now. */
let current;

/**
 * @param {Story} story
 * @param {string} version
 */
export function changes(story, version) {
  current = story;
  const none = empty("No work yet", "The diff and the reviews appear here once an agent has replied.");
  return whenLoaded(answer("Changes", { node: story.id, commit: place.commit }, version), (found) =>
    found ? shown(story, found) : none,
  );
}

/**
 * @param {Story} story
 * @param {Changes} changes
 */
function shown(story, { versions, chosen, reply, reviews, diff: files }) {
  const { commit, short } = versions[chosen];
  const remark = (/** @type {File} */ { path }, /** @type {Line} */ { before, after, text }) => {
    const about = `This is about ${path}:${after || before}${after ? "" : ", which is removed"} in ${short}:\n\n    ${text}`;
    return current.remark && take(current.remark, { about });
  };
  const choices = versions.map((it, index) =>
    h(
      "a",
      { key: it.commit, href: link({ ...place, commit: it.commit }), "aria-current": index === chosen && "true" },
      `${it.label} `,
      h("code", {}, it.short),
      it.findings > 0 && h("span.count.bad", {}, ` ${it.findings} ${it.findings > 1 ? "findings" : "finding"}`),
    ),
  );
  const name = `${story.id} ${commit}`;
  return [
    commit && h("nav.versions", { key: "versions", "aria-label": "Commits" }, choices),
    h(
      "div.panel.replies",
      { key: "replies" },
      reply.length > 0 &&
        fold(`reply ${name}`, !files, h("strong", {}, "The agent's reply"), () => prose("reply", reply)),
      reviews.map(({ by, tone, verdict, reply }, index) =>
        fold(`review ${name} ${index}`, !files, [h("strong", {}, by), status(tone, verdict)], () =>
          h("div.prose.verbatim", {}, reply),
        ),
      ),
    ),
    files && diff(name, files, story.remark && session.may_steer ? remark : undefined),
  ];
}
