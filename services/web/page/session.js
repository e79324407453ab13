// Who is signed in, whether the gateway answers, and the project's runs. They are asked for every few seconds.

/** @import {Answers} from "./answers.js" */
import { Refusal, call, explain } from "./api.js";
import { redraw } from "./dom.js";
import { announce } from "./notice.js";
import { fallBack, project } from "./token.js";

const EVERY_MS = 2000;
/** A gateway that takes longer counts as frozen. */
const PATIENCE_MS = 8000;

/**
 * `refused` says why the token does not open the board, and `offline` why the gateway is out of reach.
 * @type {Partial<Answers["ListRuns"]> & {projects?: Answers["ListProjects"], refused?: string, offline?: string}}
 */
export const session = {};

let [timer, turn] = [0, 0];

/** Asks now, and goes on asking. */
export async function refresh() {
  clearTimeout(timer);
  const [own, signal] = [++turn, AbortSignal.timeout(PATIENCE_MS)];
  /** @type {typeof session} */
  const news = { refused: undefined, offline: undefined };
  try {
    if (project) {
      const listed = await call("ListRuns", { known: session.seq }, signal);
      Object.assign(news, listed, { home: listed.home ?? session.home });
    } else {
      news.projects = await call("ListProjects", {}, signal);
    }
  } catch (error) {
    if (!(error instanceof Refusal) || error.status >= 500) {
      news.offline = explain(error);
    } else if (fallBack(error.presented)) {
      announce(`The token that you gave was not used. ${error.message}`, true);
      return refresh();
    } else {
      news.refused = error.message;
    }
  }
  if (own === turn) {
    Object.assign(session, news);
    timer = setTimeout(refresh, EVERY_MS);
    // A hidden tab draws nothing, but its title still calls.
    entitle();
    redraw();
  }
}

let subject = "";

/** @param {string} [shown] What the page is about. */
export function entitle(shown = subject) {
  subject = shown;
  const needs = session.refused ? 0 : session.home?.needs;
  document.title = [session.offline ? "(offline)" : needs && `(${needs})`, shown && `${shown} ·`, "subcrew"]
    .filter(Boolean)
    .join(" ");
}
