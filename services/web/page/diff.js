// A diff, with the reviewers' findings on their lines.

/** @import {Diff, File, Finding, Line} from "./answers.js" */
import { h, remember, spell } from "./dom.js";
import { fold, portion } from "./parts.js";

const FILES = 30;
const LINES = 400;
const SIGNS = { added: "+", removed: "-", same: " ", hunk: "" };
/** Characters with no width, which would make two lines that differ look the same. */
const UNSEEN = /[\r\u200b\u2060\ufeff]/g;

/**
 * @param {string} name
 * @param {Diff} diff
 * @param {(file: File, line: Line) => void} [remark] What pressing a line's number does.
 */
export function diff(name, { files, notice, findings }, remark) {
  const hasFindings = (/** @type {File} */ file) => [file, ...file.lines].some((it) => it.findings.length > 0);
  const least = remember(`files ${name}`, [files], () => Math.max(FILES, files.findLastIndex(hasFindings) + 1));
  const { count, button } = portion(name, files.length, least, "more files");
  return h(
    "div.diff",
    { key: name },
    notice && h("p.warning.warn", {}, `Not all of the change is shown. ${notice}`),
    findings.map(finding),
    files.length === 0 && !notice && h("p.loading", {}, "No file differs."),
    files.slice(0, count).map((file, index) => fileDiff(`${name} ${index}`, file, remark)),
    button,
  );
}

/**
 * @param {string} name
 * @param {File} file
 * @param {(file: File, line: Line) => void} [remark]
 */
function fileDiff(name, file, remark) {
  const { least, added, removed } = remember(`totals ${name}`, [file], () => {
    const [added, removed] = ["added", "removed"].map((kind) => file.lines.filter((line) => line.kind === kind).length);
    return {
      least: Math.max(LINES, file.lines.findLastIndex((line) => line.findings.length > 0) + 10),
      added,
      removed,
    };
  });
  const { count, button } = portion(name, file.lines.length, least, "more lines");
  const row = (/** @type {Line} */ line) => {
    const numbers = [line.before, line.after].map((number) => h("span", {}, number > 0 && String(number)));
    const props = {
      type: "button",
      tabindex: -1,
      title: "Say what should change here",
      onclick: () => remark?.(file, line),
    };
    const isChanged = line.kind === "added" || line.kind === "removed";
    const ends = [isChanged && /[ \t]$/.test(line.text) && "trailing space", line.ending];
    const marks = ends.map((end) => end && h("span.ending", {}, end));
    return [
      h(
        "div.line",
        { class: line.kind },
        remark && line.before + line.after > 0 ? h("button.numbers", props, numbers) : h("span.numbers", {}, numbers),
        h("code", { "data-sign": SIGNS[line.kind] }, line.text.replace(UNSEEN, spell), marks),
      ),
      line.findings.map(finding),
    ];
  };
  const head = [
    h("code", {}, file.path),
    h("span.note", {}, file.notes.join(", ")),
    h("span.good", {}, `+${added}`),
    h("span.bad", {}, `−${removed}`),
  ];
  const rows = () => remember(name, [file, count, Boolean(remark)], () => file.lines.slice(0, count).map(row));
  return fold(name, true, head, () => [file.findings.map(finding), rows(), button]);
}

/** @param {Finding} finding */
function finding({ severity, tone, by, text, void: isVoid }) {
  return h(
    "div.finding",
    { class: tone + (isVoid ? " void" : "") },
    h("header", {}, h("strong", {}, severity), h("span", {}, by)),
    h("p.verbatim", {}, text),
  );
}
