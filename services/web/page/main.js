// The web board: one run of a project, live. It holds no rule, and shows what the gateway says.

/** @import {RunSummary, Run, Node as Task} from "./messages.js" */
import { notice } from "./actions.js";
import { call } from "./api.js";
import { drawWith, h, redraw, render } from "./dom.js";
import { graph } from "./graph.js";
import { hasEnded, header } from "./header.js";
import { inbox } from "./inbox.js";
import { kanban } from "./kanban.js";
import { onKey } from "./keys.js";
import { Live } from "./live.js";
import { need, releaseUnneeded } from "./needs.js";
import { drafts, empty } from "./parts.js";
import { link, place } from "./place.js";
import { taskPage } from "./task.js";
import { timeline } from "./timeline.js";
import { project } from "./token.js";
import { capital } from "./words.js";

const RUNS = 50;
const RUNS_EVERY_MS = 5000;

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let live = new Live(place.run);
let drawn = place;

/** The project's runs, newest first. */
function runs() {
  /** @type {import("./needs.js").Needed<RunSummary[]>} */
  const listed = need("runs", Math.floor(Date.now() / RUNS_EVERY_MS), async (give) => {
    give((await call("ListRuns", { project, limit: RUNS })).runs);
  });
  return listed.value ?? [];
}

/**
 * Watches the run that the address names. If it names none, a new run takes over from one that has ended.
 * @param {RunSummary[]} runs
 */
function watch(runs) {
  const { run } = live;
  const isOutdated = run && hasEnded(run) && runs.findIndex(({ id }) => id === run.id) > 0;
  if (live.reference !== place.run || (isOutdated && !place.run && !place.task)) {
    live.stop();
    live = new Live(place.run);
    live.start();
  }
}

/** @param {Task} task */
function matches(task) {
  const words = (drafts.get("filter") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const text = words.length > 0 ? [task.key, task.title, task.view.state, ...task.files].join(" ").toLowerCase() : "";
  // The middle of an id holds a number or a word only by chance.
  return words.every((word) => text.includes(word) || task.id.startsWith(word));
}

/** @param {Run} run */
function view(run) {
  if (place.task) {
    return taskPage(run, live);
  }
  if (place.view === "inbox") {
    return inbox(run, live);
  }
  const tasks = run.tasks.filter(matches);
  if (place.view === "timeline") {
    return timeline(tasks, live);
  }
  if (run.tasks.length === 0) {
    return empty(hasEnded(run) ? "This run had no tasks" : run.goal ? "The planner is at work" : "Reading the plan");
  }
  if (tasks.length === 0) {
    return empty("No task matches", "The filter looks at keys, titles, stages, files and the start of ids.");
  }
  return place.view === "graph" ? graph(tasks, live) : kanban(tasks, live);
}

/** @param {Run} run */
function callToAct({ asks }) {
  const first = asks[0]?.question.trim().split("\n", 1)[0];
  return (
    first !== undefined &&
    !place.task &&
    place.view !== "inbox" &&
    h(
      "a.banner",
      { href: link({ view: "inbox" }) },
      h("strong", {}, asks.length === 1 ? "1 ask needs you" : `${asks.length} asks need you`),
      h("span", {}, first),
    )
  );
}

function content() {
  const { run, refusal } = live;
  const command = h("code", {}, "subcrew board");
  if (!project || refusal?.status === 401) {
    return empty("This address does not open the board", [
      "Run ",
      command,
      " in the project's folder for one that does.",
    ]);
  }
  if (refusal) {
    return empty(
      refusal.status === 404 && !place.run ? "No runs yet" : "The gateway refuses",
      capital(refusal.message),
    );
  }
  return run ? view(run) : h("p.loading", { role: "status" }, "Connecting…");
}

function draw() {
  const listed = project && live.refusal?.status !== 401 ? runs() : [];
  watch(listed);
  const { run } = live;
  const focused = document.activeElement?.closest("[data-task]")?.getAttribute("data-task");
  const main = h("main", { key: `${place.view} ${place.task}`, tabindex: -1 }, content());
  render(app, h("div", {}, header(live, listed), run && callToAct(run), main, notice()).children);
  releaseUnneeded();
  document.title = run ? `${run.asks.length > 0 ? `(${run.asks.length}) ` : ""}${run.title} · subcrew` : "subcrew";

  // The focus follows a card to its next column, and comes back to it from its page.
  const hasMoved = drawn.task !== place.task || drawn.view !== place.view;
  const wanted = hasMoved ? drawn.task : focused;
  if (document.activeElement === document.body && (hasMoved || focused)) {
    const card = app.querySelector(`[data-task="${CSS.escape(wanted ?? "")}"]`);
    /** @type {HTMLElement | null} */ (card ?? app.querySelector("main"))?.focus();
  }
  drawn = place;
}

// A browser allows six connections to a host, so a tab that nobody sees gives up its own.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) {
    live.stop();
    releaseUnneeded();
  } else {
    live.start();
    redraw();
  }
});
addEventListener("keydown", onKey);
setInterval(redraw, 1000);
if (!document.hidden) {
  live.start();
}
drawWith(draw);
