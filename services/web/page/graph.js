// What waits for what, and the chain that decides when the run can end.

/** @import {Card} from "./answers.js" */
/** @import {Run} from "./live.js" */
import { h, redraw, remember } from "./dom.js";
import { HEIGHT, WIDTH, layOut } from "./layout.js";
import { name, status } from "./parts.js";
import { link, place } from "./place.js";

/** How many of the critical path's tasks are named above the graph. */
const NAMED = 12;

/** The task under the pointer or with the focus. Its edges stand out. */
let pointed = "";

/** @param {{target: Element}} event */
function point({ target }) {
  pointed = target.closest("[data-task]")?.getAttribute("data-task") ?? "";
  redraw();
}

/**
 * @param {Run} run
 * @param {{typed: string, matches: Card[], exact?: Card}} found The tasks that do not match are dimmed.
 */
export function graph({ head, cards }, { typed, matches, exact }) {
  if (!head.path) {
    return h("p.loading", {}, "Loading…");
  }
  const tasks = [...cards.values()];
  const indices = new Map(tasks.map((task, index) => [task.id, index]));
  const places = (/** @type {string[]} */ ids) => ids.flatMap((id) => indices.get(id) ?? []);
  const blockers = tasks.map((task) => places(task.after ?? []));
  const { corners, path, width, height, edges } = remember("layout", [JSON.stringify(blockers)], () => {
    const laid = layOut(blockers);
    return { ...laid, edges: blockers.flatMap((own, node) => own.map((blocker) => laid.path(blocker, node))).join("") };
  });
  const chain = places(head.path.tasks);
  const [critical, matching] = [new Set(chain), new Set(matches)];
  const node = (/** @type {Card} */ task, /** @type {number} */ index) => {
    const classes = [task.tone, critical.has(index) && "critical", !matching.has(task) && "dimmed"];
    const [{ x, y }, style] = [corners[index], classes.filter(Boolean).join(" ")];
    const box = `left: ${x}px; top: ${y}px; width: ${WIDTH}px; height: ${HEIGHT}px`;
    return remember(task.id, [task, x, y, style, place], () =>
      h(
        "a.card.node",
        {
          key: task.id,
          "data-task": task.id,
          class: style,
          href: link({ task: task.id }),
          title: `${task.title}: ${task.status}`,
          style: box,
        },
        h("span.title", {}, name(task)),
        status(task.tone, task.tone === "warn" ? task.status : task.state, task.working && "working"),
      ),
    );
  };
  // A large graph opens on the first match or, with no filter, on where the work has got to.
  const reached = Math.max(
    0,
    chain.findIndex((index) => tasks[index].tone !== "good"),
  );
  const first = typed ? tasks.indexOf(exact ?? matches[0]) : chain[reached];
  remember("scroll", [typed], () => requestAnimationFrame(() => scrollTo(corners[first ?? 0])));
  const at = indices.get(pointed);
  const around = blockers.flatMap((own, node) =>
    own.filter((it) => at === it || at === node).map((it) => path(it, node)),
  );
  const from = Math.max(0, Math.min(reached, chain.length - NAMED));
  const steps = chain
    .slice(from, from + NAMED)
    .map((index) => h("a", { href: link({ task: tasks[index].id }) }, tasks[index].key || tasks[index].title));
  const gap = h("span", {}, "…");
  const lines = [
    h("path", { d: edges }),
    h("path.critical", {
      d: chain
        .slice(1)
        .map((to, index) => path(chain[index], to))
        .join(""),
    }),
    h("path.pointed", { d: around.join("") }),
  ];
  return h(
    "div.graph",
    { key: "graph" },
    h(
      "p.caption",
      {},
      h("strong.legend.critical", {}, "Critical path"),
      h("span", {}, head.path.words),
      h("span.chain", {}, from > 0 && gap, steps, from + NAMED < chain.length && gap),
    ),
    h(
      "div.viewport",
      { onpointerover: point, onkeyup: point },
      h(
        "div.canvas",
        { style: `width: ${width}px; height: ${height}px` },
        h("svg", { width, height, "aria-hidden": "true" }, lines),
        tasks.map(node),
      ),
    ),
  );
}

/** @param {{x: number, y: number}} corner */
function scrollTo({ x, y }) {
  const viewport = document.querySelector(".viewport:not(:focus-within)");
  viewport?.scrollTo(x + (WIDTH - viewport.clientWidth) / 2, y + (HEIGHT - viewport.clientHeight) / 2);
}
