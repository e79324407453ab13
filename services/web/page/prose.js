// Markdown, as far as it helps reading. Links, images and HTML stay the text that they are.

/** @import {Children} from "./dom.js" */
import { h, remember } from "./dom.js";

/** @param {string} text */
export function prose(text) {
  return remember(`prose ${text}`, [], () => h("div.prose", {}, blocks(text.split(/\r?\n/))));
}

/** @param {string[]} lines */
function blocks(lines) {
  /** @type {Children[]} */
  const drawn = [];
  let parted = false;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at];
    const fence = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    const [, hashes, title] = /^(#{1,6}) +(.*)/.exec(line) ?? [];
    const [, indent, item] = /^( *)[-*] +(.*)/.exec(line) ?? [];
    const apart = parted && "apart";
    parted = !line.trim();
    if (fence) {
      const code = [];
      while (++at < lines.length && !lines[at].trim().startsWith(fence)) {
        code.push(lines[at]);
      }
      drawn.push(h("pre", {}, code.join("\n")));
    } else if (title) {
      drawn.push(h(hashes.length < 3 ? "h3" : "h4", {}, inline(title)));
    } else if (item) {
      drawn.push(h("p.item", { class: apart, style: `--indent: ${Math.min(indent.length, 12)}ch` }, inline(item)));
    } else if (!parted) {
      drawn.push(h("p", { class: apart }, inline(line)));
    }
  }
  return drawn;
}

/** @param {string} text */
function inline(text) {
  return text.split(/(`[^`]+`|\*\*[^*]+\*\*)/).map((piece, index) => {
    if (index % 2 === 0) {
      return piece;
    }
    return piece.startsWith("`") ? h("code", {}, piece.slice(1, -1)) : h("strong", {}, piece.slice(2, -2));
  });
}
