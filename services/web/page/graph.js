// What waits for what, and the chain that decides when the run can end.

/** @import {Live} from "./live.js" */
/** @import {Node as Task} from "./messages.js" */
import { h, redraw, remember } from "./dom.js";
import { HEIGHT, WIDTH, layOut, longestChain, reduce } from "./layout.js";
import { drafts } from "./parts.js";
import { link, place } from "./place.js";
import { isClosed, name, status, tone } from "./state.js";
import { counted } from "./words.js";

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
 * @param {Task[]} matches The tasks that pass the filter. The others are dimmed.
 * @param {Live} live
 */
export function graph(matches, live) {
  const tasks = [...live.tasks.values()];
  const shape = remember("shape", [live.tasks], () => JSON.stringify(blockersOf(tasks)));
  const { blockers, corners, path, width, height } = remember("layout", [shape], () => {
    const blockers = reduce(JSON.parse(shape));
    return { blockers, ...layOut(blockers) };
  });
  // Most tasks still to do; among equals, most tasks in all; among those, most time spent.
  const weight = (/** @type {Task} */ task) => (isClosed(task) ? 1 : 1e5) + live.jobs.time(task.id) / 1e10;
  const chain = remember("chain", [live.tasks, live.jobs.seq], () => longestChain(blockers, tasks.map(weight)));
  const edges = remember("edges", [blockers], () => {
    const paths = blockers.flatMap((own, node) => own.map((blocker) => path(blocker, node)));
    return h("path", { key: "all", d: paths.join("") });
  });
  const [critical, matching] = [new Set(chain), new Set(matches)];
  const node = (/** @type {Task} */ task, /** @type {number} */ index) => {
    const classes = [tone(task), critical.has(index) && "critical", !matching.has(task) && "dimmed"];
    const [{ x, y }, style] = [corners[index], classes.filter(Boolean).join(" ")];
    return remember(task.id, [task, x, y, style, place], () =>
      h(
        "a.card.node",
        {
          key: task.id,
          "data-task": task.id,
          class: style,
          href: link({ task: task.id }),
          title: task.title,
          style: `left: ${x}px; top: ${y}px; width: ${WIDTH}px; height: ${HEIGHT}px`,
        },
        h("span.title", {}, name(task)),
        status(task, (task.activity === "ACTIVITY_ASKING" && task.view.wait) || task.view.state),
      ),
    );
  };
  const criticalEdges = h("path.critical", {
    d: chain
      .slice(1)
      .map((to, from) => path(chain[from], to))
      .join(""),
  });
  // A large graph opens on the first match or, with no filter, on where the work has got to.
  const first =
    matches.length < tasks.length ? tasks.indexOf(matches[0]) : chain.find((index) => !isClosed(tasks[index]));
  remember("scroll", [drafts.get("filter")], () => requestAnimationFrame(() => scrollTo(corners[first ?? 0])));
  const at = tasks.findIndex(({ id }) => id === pointed);
  const around = blockers.flatMap((own, node) =>
    own.filter((blocker) => at === blocker || at === node).map((blocker) => path(blocker, node)),
  );
  return h(
    "div.graph",
    { key: "graph" },
    caption(chain.map((index) => tasks[index])),
    h(
      "div.viewport",
      { onpointerover: point, onkeyup: point },
      h(
        "div.canvas",
        { style: `width: ${width}px; height: ${height}px` },
        h(
          "svg",
          { width, height, "aria-hidden": "true" },
          edges,
          criticalEdges,
          h("path.pointed", { d: around.join("") }),
        ),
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

/**
 * The edges, and the order that holds without one: the parts of a task, and the lenses of a review,
 * come after what that waits for. A divided task is over when its parts and their join are.
 * @param {Task[]} tasks
 */
function blockersOf(tasks) {
  const indices = new Map(tasks.map((task, index) => [task.id, index]));
  const blockers = tasks.map((task) => task.blocked_by.flatMap((id) => indices.get(id) ?? []));
  const all = [...tasks.keys()];
  tasks.forEach((whole, index) => {
    const parts =
      whole.outcome === "OUTCOME_EXPANDED"
        ? all.filter((part) => tasks[part].parent === whole.id && !blockers[part].includes(index))
        : blockers[index].filter((blocker) => tasks[blocker].lens !== "LENS_UNSPECIFIED");
    const before = blockers[index].filter((blocker) => !parts.includes(blocker));
    for (const part of parts) {
      // A task that was added later, such as a fix, did not come before it.
      blockers[part] = [...new Set([...blockers[part], ...before.filter((blocker) => blocker < part)])];
    }
    blockers[index] = [...before, ...parts];
  });
  return blockers;
}

/** @param {Task[]} chain */
function caption(chain) {
  const left = chain.filter((task) => !isClosed(task));
  const named = (left.length > 0 ? left : chain).slice(0, NAMED);
  const step = (/** @type {Task} */ task) =>
    h("a", { key: task.id, href: link({ task: task.id }) }, task.key || task.title);
  return h(
    "p.caption",
    {},
    h("strong.legend.critical", {}, "Critical path"),
    h("span", {}, `${counted(chain.length, "task")} in a row, ${left.length.toLocaleString("en")} to go`),
    h("span.chain", {}, named.map(step), (left.length || chain.length) > NAMED && h("span", {}, "…")),
  );
}
