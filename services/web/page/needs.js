// Views ask for what they need while they are drawn. It is fetched, and let go once no view asks.

/** @import {Answers} from "./answers.js" */
import { call, explain, persist } from "./api.js";
import { redraw } from "./dom.js";

/**
 * @template T
 * @typedef {{value?: T, error?: string}} Needed
 */

/** @type {Map<string, Needed<unknown> & {version: unknown, busy: boolean, asked: boolean, stop: AbortController}>} */
const needs = new Map();

/**
 * What `load` has given so far. It runs again when `version` changes, but never twice at once.
 * @template T
 * @param {string} name
 * @param {unknown} version
 * @param {(give: (value: T) => void, signal: AbortSignal, last?: T) => Promise<void>} load
 * @returns {Needed<T>}
 */
export function need(name, version, load) {
  const state = needs.get(name) ?? { version: Symbol(), busy: false, asked: true, stop: new AbortController() };
  needs.set(name, state);
  state.asked = true;
  if (state.version !== version && !state.busy) {
    const { signal } = state.stop;
    /** @param {object} news */
    const tell = (news) => {
      Object.assign(state, news);
      redraw();
    };
    Object.assign(state, { version, busy: true });
    void persist(
      signal,
      () => load((value) => tell({ value, error: undefined }), signal, /** @type {T} */ (state.value)),
      (error) => tell({ error: explain(error) }),
    ).then(() => tell({ busy: false }));
  }
  return /** @type {Needed<T>} */ (state);
}

/**
 * The answer to a call. While a new `version` of it is fetched, the last one stays.
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} request
 * @param {unknown} [version]
 * @param {object} [more] The part of the request that may change with `version`.
 * @returns {Needed<Answers[Name]>}
 */
export function answer(name, request, version, more) {
  return need(name + JSON.stringify(request), version, async (give, signal) => {
    give(await call(name, { ...request, ...more }, signal));
  });
}

/** Gives up every connection. What has come stays, and the rest is fetched again at the next drawing. */
export function suspend() {
  for (const [name, state] of needs) {
    if (state.busy) {
      state.stop.abort();
      needs.set(name, { ...state, version: Symbol(), busy: false, stop: new AbortController() });
    }
  }
}

/** Lets go of all that was not asked for since the last call. */
export function releaseUnneeded() {
  for (const [name, state] of needs) {
    if (!state.asked) {
      state.stop.abort();
      needs.delete(name);
    }
    state.asked = false;
  }
}
