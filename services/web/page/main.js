// The web board. It holds no rule, and draws what the gateway says.

/** @import {Run} from "./live.js" */
import { drawDialog, guarded } from "./actions.js";
import { drawWith, h, redraw, remember, render } from "./dom.js";
import { filter } from "./filter.js";
import { graph } from "./graph.js";
import { header } from "./header.js";
import { home, projects, signIn } from "./home.js";
import { inbox } from "./inbox.js";
import { card, kanban } from "./kanban.js";
import { onKey } from "./keys.js";
import { watch } from "./live.js";
import { answer, releaseUnneeded, suspend } from "./needs.js";
import { notice } from "./notice.js";
import { following } from "./output.js";
import { empty, whenLoaded } from "./parts.js";
import { link, place } from "./place.js";
import { entitle, refresh, session } from "./session.js";
import { nodePage } from "./task.js";
import { timeline } from "./timeline.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let drawn = place;

/** @param {Run} run */
function view(run) {
  if (run.head.id !== place.run) {
    return location.replace(link({ ...place, run: run.head.id }));
  }
  if (place.task || place.view === "run") {
    return nodePage(run, place.task || run.head.id);
  }
  if (place.view === "inbox") {
    return inbox("", run.head.asks.join());
  }
  const found = filter([...run.cards.values()]);
  const { matches, exact } = found;
  if (found.typed && matches.length === 0) {
    return empty("No task matches", "The filter looks at keys, titles, states, files and the start of ids.");
  }
  if (run.cards.size === 0 && place.view !== "timeline") {
    return empty(run.head.vacancy);
  }
  const rest = place.view === "board" && matches.filter((it) => it !== exact);
  const shown = rest
    ? rest.length > 0 && kanban(run.head.columns, rest)
    : (place.view === "graph" ? graph : timeline)(run, found);
  return [exact && card(exact, "exact"), shown];
}

/** @param {import("./needs.js").Needed<Run>} run */
function content(run) {
  if (session.refused) {
    return signIn(session.refused);
  }
  if (session.projects) {
    return projects(session.projects);
  }
  if (place.task && !place.run) {
    return whenLoaded(
      answer("Story", { node: place.task }),
      ({ run }) => void location.replace(link({ ...place, run })),
    );
  }
  return place.run
    ? whenLoaded(run, view)
    : whenLoaded({ value: session.home ?? undefined, error: session.offline }, home);
}

/** @param {string | undefined} offline Why. */
function banner(offline) {
  if (offline) {
    const remedy = [
      "This page is out of date, and keeps trying. On your own machine, ",
      h("code", {}, "subcrew up"),
      " starts the gateway and ",
      h("code", {}, "subcrew board"),
      " gives its address; in a cluster, ask an admin.",
    ];
    return h("p.banner.offline", { role: "alert" }, h("strong", {}, offline), h("span", {}, remedy));
  }
  const isElsewhere = place.run && !session.refused && (place.task || place.view !== "inbox");
  return (
    isElsewhere &&
    Boolean(session.home?.needs) &&
    h("a.banner", { href: link({ view: "inbox" }) }, h("strong", {}, session.home?.needs_words))
  );
}

function draw() {
  const extra = !place.task && ["graph", "timeline"].includes(place.view) ? place.view : "nothing";
  const run = place.run && session.home && !session.refused ? watch(place.run, extra) : {};
  // The inbox and the title need not wait for the next look.
  remember("news", [`${run.value?.head.asks} ${run.value?.head.state}`], refresh);
  const offline = session.offline ?? (run.value && run.error);
  const focused = document.activeElement?.closest("[data-task]")?.getAttribute("data-task");
  const main = h("main", { key: `${place.run} ${place.view} ${place.task}`, tabindex: -1 }, content(run));
  const page = h("div", {}, header(run.value?.head, !offline), banner(offline), main, notice());
  app.classList.toggle("stale", Boolean(offline));
  guarded(() => following(() => render(app, page.children)));
  drawDialog();
  releaseUnneeded();
  entitle(run.value?.head.title ?? "");

  // The focus follows a card to its next column, and comes back to it from its page.
  const hasMoved = drawn.task !== place.task || drawn.view !== place.view;
  const wanted = hasMoved ? drawn.task : focused;
  if (document.activeElement === document.body && (hasMoved || focused)) {
    const card = app.querySelector(`[data-task="${CSS.escape(wanted ?? "")}"]`);
    /** @type {HTMLElement | null} */ (card ?? app.querySelector("main"))?.focus();
  }
  drawn = place;
}

// A browser allows six connections to a host, so a tab that nobody sees gives up its streams.
document.addEventListener("visibilitychange", () => (document.hidden ? suspend() : redraw()));
addEventListener("keydown", onKey);
void refresh();
drawWith(draw);
