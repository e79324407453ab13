// The pages that show no single run: all of them, the choice of a project, and signing in.

/** @import {Answers, Home} from "./answers.js" */
import { h } from "./dom.js";
import { inbox } from "./inbox.js";
import { date, empty, portion, status } from "./parts.js";
import { link } from "./place.js";
import { refresh } from "./session.js";
import { offer } from "./token.js";

const RUNS = 12;

/** @param {Home} home */
export function home({ runs, totals }) {
  if (runs.length === 0) {
    return empty("No runs yet", ["Start one with ", h("code", {}, "subcrew run PLAN"), "."]);
  }
  const { count, button } = portion("runs", runs.length, RUNS, "earlier runs");
  const cards = runs
    .slice(0, count)
    .map(({ id, title, state, tone, started_ms, spending, needs }) =>
      h(
        "a.card",
        { key: id, "data-task": id, href: link({ run: id, view: "board" }) },
        h("span.title", {}, title),
        h("span.facts", {}, status(tone, state), needs && h("span.fixes", {}, needs)),
        h("span.facts", {}, h("code", {}, id), h("time", {}, date(started_ms)), spending && h("span", {}, spending)),
      ),
    );
  return h(
    "div.home",
    {},
    h("section.runs", {}, h("h2", {}, "Runs ", h("span.note", {}, totals)), cards, button),
    h("section", {}, h("h2", {}, "Inbox"), inbox("")),
  );
}

/** @param {Answers["ListProjects"]} all */
export function projects(all) {
  const cards = all.map(({ id, remote }) => {
    const href = `?${new URLSearchParams({ project: id })}`;
    return h("a.card", { href }, h("span.title", {}, remote || id), h("code.facts", {}, id));
  });
  return all.length > 0 ? h("section.runs.task", {}, h("h2", {}, "Projects"), cards) : empty("No projects yet");
}

/** @param {string} cause */
export function signIn(cause) {
  const onsubmit = (/** @type {Event & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    offer(String(new FormData(event.target).get("token")).trim());
    void refresh();
  };
  return h(
    "form.panel.sign-in",
    { onsubmit },
    h("h2", {}, "Sign in"),
    h("p.warning.warn", { role: "alert" }, cause),
    h(
      "p",
      {},
      "Paste a token that an admin has given you, or run ",
      h("code", {}, "subcrew board"),
      " in the project's folder for a new address.",
    ),
    h("input", { name: "token", type: "password", required: true, placeholder: "Token", "aria-label": "Token" }),
    h("div.buttons", {}, h("button.primary", {}, "Sign in")),
  );
}
