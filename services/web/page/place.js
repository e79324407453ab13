// Where the reader is. It is kept in the address, so that links and the back button work. An address
// that names no run is the page of all runs, so no link ever comes to mean another run.

import { redraw } from "./dom.js";

/** @typedef {{run: string, view: string, task: string, tab: string, commit: string}} Place */

export const VIEWS = ["board", "graph", "timeline", "inbox", "run"];

/** @returns {Place} */
function read() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [run, view, task, tab, commit] = ["run", "view", "task", "tab", "commit"].map((name) => fields.get(name) ?? "");
  return { run, view: VIEWS.includes(view) ? view : "board", task, tab, commit };
}

export let place = read();

addEventListener("hashchange", () => {
  place = read();
  redraw();
});

/** @param {Partial<Place>} changes */
export function link(changes) {
  const fields = Object.entries({ ...place, task: "", tab: "", commit: "", ...changes });
  return `#${new URLSearchParams(fields.filter(([, value]) => value))}`;
}
