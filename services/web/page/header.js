// The top of every page: the run, how far it is, what can be done to it, and the views.

/** @import {Head} from "./answers.js" */
import { buttons } from "./actions.js";
import { h, redraw } from "./dom.js";
import { filterField } from "./filter.js";
import { capital, date, status } from "./parts.js";
import { VIEWS, link, place } from "./place.js";
import { session } from "./session.js";
import { signOut } from "./token.js";

const THEMES = ["auto", "light", "dark"];

/**
 * @param {Head | undefined} head
 * @param {boolean} isLive
 */
export function header(head, isLive) {
  const who = !session.refused && session.actor && session.actor + (session.may_steer ? "" : " (reads only)");
  return h(
    "header.top",
    {},
    h(
      "div.bar",
      {},
      h(
        "a.brand",
        { href: "#", title: "All runs" },
        h("img", { src: "board/icon.svg", alt: "" }),
        h("span", {}, "subcrew"),
      ),
      head && chooser(head),
      h("span.connection", { role: "status" }, who && (isLive ? status("good", "Live") : status("bad", "Offline"))),
      who && [h("span.who", {}, who), h("button.plain", { type: "button", onclick: signOut }, "Sign out")],
      themeButton(),
    ),
    head && h("div.summary", {}, h("h1", {}, head.title), buttons(head.offers), totals(head, isLive)),
    head && navigation(),
  );
}

/** @param {Head} head */
function chooser(head) {
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) =>
    (location.hash = link({ run: target.value }));
  const options = session.home?.runs.map(({ id, title, state, started_ms, needs }) => {
    const words = [title.slice(0, 60), id === head.id ? head.state : state, needs, date(started_ms), id];
    return h("option", { key: id, value: id }, words.filter(Boolean).join(" · "));
  });
  // The key has it choose again once its list has the run.
  return h(
    "select",
    { key: options?.length, "aria-label": "Run", value: head.id, onchange },
    h("option", { value: "" }, "All runs"),
    options,
  );
}

function themeButton() {
  const theme = (document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto");
  const onclick = () => {
    localStorage.setItem("theme", THEMES[THEMES.indexOf(theme) + 1] ?? "auto");
    redraw();
  };
  const label = `Theme: ${theme}`;
  return h("button.theme", { key: "theme", type: "button", title: label, "aria-label": label, onclick });
}

/**
 * @param {Head} head
 * @param {boolean} isLive
 */
function totals({ state, tone, running, shares, totals, reason, pull_request: pull }, isLive) {
  const bars = shares.map(([shade, count]) => h("i", { class: shade, style: `flex-grow: ${count}` }));
  const address = pull?.url && { href: pull.url, target: "_blank", rel: "noreferrer" };
  return h(
    "div.totals",
    {},
    isLive ? status(tone, state, running ? "pill working" : "pill") : status("idle", `Last seen: ${state}`, "pill"),
    h("span.progress", { "aria-hidden": "true" }, bars),
    h("span.tally", {}, totals),
    pull && h(address ? "a.pull" : "span.pull", address || {}, status(pull.tone, pull.words)),
    reason && h("span.reason", {}, reason),
  );
}

function navigation() {
  const needs = session.home?.needs ?? 0;
  const tab = (/** @type {string} */ view) =>
    h(
      "a",
      { href: link({ view }), "aria-current": view === place.view && "page" },
      capital(view),
      view === "inbox" && needs > 0 && h("span.count.warn", {}, ` ${needs}`),
    );
  const hasCards = !place.task && VIEWS.indexOf(place.view) < VIEWS.indexOf("inbox");
  return h("div.views", {}, h("nav.tabs", { "aria-label": "Views" }, VIEWS.map(tab)), hasCards && filterField());
}
