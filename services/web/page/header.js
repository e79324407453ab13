// The top of every page: the run, how far it is, what can be done to it, and the views.

/** @import {Live} from "./live.js" */
/** @import {RunSummary, Run} from "./messages.js" */
import { button } from "./actions.js";
import { h, redraw } from "./dom.js";
import { drafts } from "./parts.js";
import { VIEWS, go, link, place } from "./place.js";
import { tone } from "./state.js";
import { capital, duration, spending, word } from "./words.js";

const THEMES = ["auto", "light", "dark"];

/** @param {Run} run */
export function hasEnded(run) {
  return ["succeeded", "failed", "cancelled"].includes(word(run.state));
}

/**
 * @param {Live} live
 * @param {RunSummary[]} runs
 */
export function header(live, runs) {
  const { run } = live;
  const connection = live.connected ? "Live" : "Reconnecting…";
  return h(
    "header.top",
    {},
    h(
      "div.bar",
      {},
      h("span.brand", {}, h("img", { src: "board/icon.svg", alt: "" }), h("span", {}, "subcrew")),
      run && chooser(run, runs),
      h("span.status.connection", { role: "status", class: live.connected ? "good" : "warn" }, run && connection),
      themeButton(),
    ),
    run && h("div.summary", {}, h("h1", {}, run.title), steering(run), totals(run)),
    run && navigation(run),
  );
}

/**
 * @param {Run} run
 * @param {RunSummary[]} runs
 */
function chooser(run, runs) {
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => go({ run: target.value });
  const all = runs.some(({ id }) => id === run.id) ? runs : [run, ...runs];
  const options = all.map(({ id, title }) => h("option", { key: id, value: id }, `${id}  ${title.slice(0, 60)}`));
  return h("select", { "aria-label": "Run", value: run.id, onchange }, options);
}

function themeButton() {
  const theme = (document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto");
  const onclick = () => {
    localStorage.setItem("theme", THEMES[THEMES.indexOf(theme) + 1] ?? "auto");
    redraw();
  };
  const label = `Theme: ${theme}`;
  return h("button.theme", { type: "button", title: label, "aria-label": label, onclick });
}

/** @param {Run} run */
function totals(run) {
  const state = word(run.state);
  const planned = run.tasks.filter((task) => task.view.counted);
  const share = (/** @type {string} */ shade) =>
    h("i", { class: shade, style: `flex-grow: ${planned.filter((task) => tone(task) === shade).length}` });
  const until = state === "running" ? Date.now() : Number(run.since_ms);
  const facts = [planned.length > 0 && run.view.tally, duration(until - Number(run.started_ms)), spending(run.usage)];
  return h(
    "div.totals",
    {},
    h("span.status.pill", { class: word(run.view.tone) + (state === "running" ? " working" : "") }, capital(state)),
    h("span.progress", { "aria-hidden": "true" }, ["good", "bad", "warn", "busy", "idle"].map(share)),
    facts.map((fact) => fact && h("span", {}, fact)),
    run.branch && h("code", { title: "The run's branch" }, run.branch),
    run.reason && h("span.reason", { title: run.reason }, capital(run.reason)),
  );
}

/** @param {Run} run */
function steering(run) {
  const request = { run: run.id };
  const warning = "The run stops for good, and its agents with it. What was merged is kept on its branch.";
  const pause =
    run.state === "RUN_STATE_PAUSED"
      ? button({ key: "pause", label: "Resume", call: "ResumeRun", request, done: "The run goes on." }, "primary")
      : button({
          key: "pause",
          label: "Pause",
          call: "PauseRun",
          request,
          done: "Paused. Jobs under way are finished first.",
        });
  const cancel = button({ label: "Cancel run", call: "CancelRun", request, done: "Cancelled.", warning }, "danger");
  return h("div.buttons", {}, !hasEnded(run) && [pause, cancel]);
}

/** @param {Run} run */
function navigation(run) {
  const onRoot = place.task === run.id;
  const tab = (/** @type {string} */ view) =>
    h(
      "a",
      { href: link({ view }), "aria-current": !onRoot && view === place.view && "page" },
      capital(view),
      view === "inbox" && run.asks.length > 0 && h("span.count.warn", {}, ` ${run.asks.length}`),
    );
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    drafts.set("filter", target.value);
    redraw();
  };
  const filter = { type: "search", placeholder: "Filter tasks", "aria-label": "Filter tasks", oninput };
  return h(
    "div.views",
    {},
    h(
      "nav.tabs",
      { "aria-label": "Views" },
      VIEWS.map(tab),
      h("a", { href: link({ task: run.id }), "aria-current": onRoot && "page" }, "Run"),
    ),
    !place.task && place.view !== "inbox" && h("input.filter", { ...filter, value: drafts.get("filter") ?? "" }),
  );
}
