// A task's work, commit by commit: the diff with the reviewers' findings on their lines, and the replies.

/** @import {File, Line} from "./diff.js" */
/** @import {Finding, LoggedEvent, ReviewFinished, Node as Task} from "./messages.js" */
import { locate, readDiff } from "./diff.js";
import { h, redraw, remember } from "./dom.js";
import { needText } from "./needs.js";
import { empty, portion, whenLoaded } from "./parts.js";
import { prose } from "./prose.js";
import { capital, counted, short, word } from "./words.js";

const FILES = 30;
const LINES = 400;
const SIGNS = { added: "+", removed: "-", same: " ", hunk: "", note: "" };

/**
 * @typedef {{commit: string, round: number, diff?: string, reply: string, reviews: ReviewFinished[]}} Version
 * @typedef {Finding & {by: string, file?: File, line?: Line}} Remark
 */

/** @type {Map<string, string>} The commit that the reader chose, by task. */
const chosen = new Map();

/** @param {LoggedEvent[]} events */
function versionsOf(events) {
  /** @type {Map<string, Version>} */
  const versions = new Map();
  let round = 0;
  const at = (/** @type {string} */ commit) => {
    const version = versions.get(commit) ?? { commit, round, reply: "", reviews: [] };
    versions.set(commit, version);
    return version;
  };
  for (const { event } of events) {
    const { implementer_replied: replied, review_finished: review, consulted } = event;
    round = event.stage_entered?.round ?? round;
    if (replied?.work) {
      Object.assign(at(replied.work.commit), { diff: replied.work.diff_blob, reply: replied.reply });
    } else if (consulted && consulted.kind !== "JOB_KIND_ANSWER") {
      at("").reply = consulted.reply;
    } else if (review) {
      at(review.commit).reviews.push(review);
    }
  }
  return [...versions.values()];
}

/**
 * @param {Task} task
 * @param {LoggedEvent[]} events
 */
export function changes(task, events) {
  const versions = versionsOf(events);
  const version = versions.find(({ commit }) => commit === chosen.get(task.id)) ?? versions.at(-1);
  if (!version) {
    return empty("No work yet", "Its diff and its reviews appear here when its agent has replied.");
  }
  const choice = (/** @type {Version} */ { commit, round, diff, reviews }) => {
    const findings = reviews.flatMap((review) => review.findings).length;
    const onclick = () => {
      chosen.set(task.id, commit);
      redraw();
    };
    return h(
      "button",
      { key: commit, type: "button", "aria-pressed": String(commit === version.commit), onclick },
      round > 0 ? `Fix ${round} ` : diff === undefined ? "At " : "First try ",
      h("code", {}, short(commit)),
      findings > 0 && h("span.count.bad", {}, ` ${counted(findings, "finding")}`),
    );
  };
  const { commit, diff, reviews } = version;
  const reply = h(
    "details",
    { key: `reply ${commit}`, open: diff === undefined },
    h("summary", {}, h("strong", {}, "The agent's reply")),
    prose(version.reply),
  );
  return [
    commit && h("div.buttons.versions", { key: "versions" }, versions.map(choice)),
    h(
      "div.panel.replies",
      { key: "replies" },
      version.reply && reply,
      reviews.map((review) => verdict(review, diff === undefined)),
    ),
    diff !== undefined && whenLoaded(needText(diff), (text) => files(commit, text, reviews)),
  ];
}

/** @param {ReviewFinished} review */
function reviewer({ kind, lens }) {
  return `${word(kind)} review${word(lens) && ` (${word(lens)})`}`;
}

/**
 * @param {ReviewFinished} review
 * @param {boolean} open
 */
function verdict(review, open) {
  const said = word(review.verdict);
  const tone = review.void_reason ? "idle" : said === "approve" ? "good" : said === "reject" ? "bad" : "warn";
  return h(
    "details",
    { key: review.commit, open },
    h(
      "summary",
      {},
      h("strong", {}, capital(reviewer(review))),
      h("span.status", { class: tone }, review.void_reason ? `does not count: ${review.void_reason}` : said),
    ),
    h("div.prose.verbatim", {}, review.reply),
  );
}

/**
 * @param {string} commit
 * @param {string} text
 * @param {ReviewFinished[]} reviews
 */
function files(commit, text, reviews) {
  const { all, remarks } = remember("diff", [commit, text, reviews.length], () => {
    const all = readDiff(text);
    const remarks = reviews.flatMap((review) =>
      review.findings.map((finding) => ({ ...finding, by: reviewer(review), ...locate(finding.text, all) })),
    );
    return { all, remarks };
  });
  const last = all.findLastIndex((file) => remarks.some((remark) => remark.file === file));
  const { count, button } = portion(`files ${commit}`, all.length, Math.max(FILES, last + 1), "more files");
  return [
    remarks.filter(({ file }) => !file).map(finding),
    all.length === 0 && empty("This commit changes nothing"),
    all.slice(0, count).map((file) => fileDiff(commit, file, remarks)),
    button,
  ];
}

/**
 * @param {string} commit
 * @param {File} file
 * @param {Remark[]} all
 */
function fileDiff(commit, file, all) {
  const name = `${commit} ${file.path}`;
  const remarks = all.filter((remark) => remark.file === file);
  const last = file.lines.findLastIndex((line) => remarks.some((remark) => remark.line === line));
  const { count, button } = portion(name, file.lines.length, Math.max(LINES, last + 10), "more lines");
  const total = (/** @type {string} */ kind) => file.lines.filter((line) => line.kind === kind).length;
  const row = (/** @type {Line} */ line) => [
    h(
      "div.line",
      { class: line.kind },
      [line.before, line.after].map((number) => h("span.number", {}, number?.toString())),
      h("code", { "data-sign": SIGNS[line.kind] }, line.text),
    ),
    remarks.filter((remark) => remark.line === line).map(finding),
  ];
  return remember(name, [file, count], () =>
    h(
      "details.panel.file",
      { key: name, open: true },
      h(
        "summary",
        {},
        h("code", {}, file.path),
        h("span.note", {}, file.note),
        h("span.good", {}, `+${total("added")}`),
        h("span.bad", {}, `−${total("removed")}`),
      ),
      remarks.filter(({ line }) => !line).map(finding),
      file.lines.slice(0, count).map(row),
      button,
    ),
  );
}

/** @param {Remark} remark */
function finding({ severity, by, text }) {
  const level = word(severity);
  return h(
    "div.finding",
    { class: level === "low" ? "idle" : level === "medium" ? "warn" : "bad" },
    h("header", {}, h("strong", {}, capital(level)), h("span", {}, by)),
    h("p.verbatim", {}, text),
  );
}
