// Reads git's unified diff, and finds the line that a reviewer's finding is about.

/**
 * @typedef {object} Line
 * @property {"hunk" | "added" | "removed" | "same" | "note"} kind
 * @property {string} text
 * @property {number} [before] Its number in the old file.
 * @property {number} [after] Its number in the new file.
 * @typedef {{path: string, note: string, deleted: boolean, lines: Line[]}} File
 */

/** @param {string} text */
export function readDiff(text) {
  /** @type {File[]} */
  const files = [];
  let [before, after] = [0, 0];
  for (const line of text.split("\n")) {
    const file = files.at(-1);
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    if (line.startsWith("diff --git ")) {
      // Unless a rename follows and says otherwise, the two names are the same.
      const names = line.slice("diff --git ".length);
      files.push({ path: unquote(names.slice((names.length + 1) / 2)).slice(2), note: "", deleted: false, lines: [] });
    } else if (!file || !line) {
      continue;
    } else if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      file.lines.push({ kind: "hunk", text: line });
    } else if (file.lines.length === 0) {
      readHeader(file, line);
    } else if (line.startsWith("+")) {
      file.lines.push({ kind: "added", text: line.slice(1), after: after++ });
    } else if (line.startsWith("-")) {
      file.lines.push({ kind: "removed", text: line.slice(1), before: before++ });
    } else if (line.startsWith(" ")) {
      file.lines.push({ kind: "same", text: line.slice(1), before: before++, after: after++ });
    } else {
      file.lines.push({ kind: "note", text: line });
    }
  }
  return files;
}

/**
 * @param {File} file
 * @param {string} line
 */
function readHeader(file, line) {
  const [, what, rest] =
    /^(new file|deleted file|new mode|(?:rename|copy) (?:from|to)|Binary files) (.*)/s.exec(line) ?? [];
  if (what?.endsWith(" to")) {
    file.path = unquote(rest);
  } else if (what) {
    const note = what.endsWith(" from") ? `from ${unquote(rest)}` : what === "new mode" ? line : what;
    file.note = [file.note, note.replace("Binary files", "binary")].filter(Boolean).join(", ");
    file.deleted ||= what === "deleted file";
  }
}

/**
 * Git writes an unusual name as a C string, with its bytes in octal.
 * @param {string} name
 */
function unquote(name) {
  if (!name.startsWith('"')) {
    return name;
  }
  const octets = (/** @type {string} */ run) => Uint8Array.from(run.split("\\").slice(1), (byte) => parseInt(byte, 8));
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, run, letter) => {
    return run ? new TextDecoder().decode(octets(run)) : letter === "t" ? "\t" : letter === "n" ? "\n" : letter;
  });
}

/**
 * The file that a finding's first `path:line` names, and the last of its lines that the diff shows.
 * @param {string} finding
 * @param {File[]} files
 * @returns {{file?: File, line?: Line}}
 */
export function locate(finding, files) {
  for (const { 1: first, 2: last = first, index } of finding.matchAll(/:(\d+)(?:-(\d+))?/g)) {
    const before = finding.slice(0, index).replace(/[`*]{1,3}$/, "");
    const isNamed = (/** @type {File} */ { path }) =>
      before.endsWith(path) && /(^|[\s(["'`*|])(\.\/)?$/.test(before.slice(0, -path.length));
    const file = files.find(isNamed);
    if (file) {
      const numberOf = (/** @type {Line} */ line) => (file.deleted ? line.before : line.after) ?? 0;
      return { file, line: file.lines.findLast((line) => numberOf(line) >= +first && numberOf(line) <= +last) };
    }
  }
  return {};
}
