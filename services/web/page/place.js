// Where the reader is. It is kept in the address, so that links and the back button work.

import { redraw } from "./dom.js";

/** @typedef {{run: string, view: string, task: string, tab: string}} Place */

export const VIEWS = ["board", "graph", "timeline", "inbox"];

/** @returns {Place} */
function read() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [run = "", view = "", task = "", tab = ""] = ["run", "view", "task", "tab"].map((f) => fields.get(f) ?? "");
  return { run, view: VIEWS.includes(view) ? view : "board", task, tab };
}

export let place = read();

addEventListener("hashchange", () => {
  place = read();
  redraw();
});

/** @param {Partial<Place>} changes */
export function link(changes) {
  const fields = Object.entries({ ...place, task: "", tab: "", ...changes });
  return `#${new URLSearchParams(fields.filter(([, value]) => value))}`;
}

/** @param {Partial<Place>} changes */
export function go(changes) {
  location.hash = link(changes);
}
