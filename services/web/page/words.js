// Numbers, times and names, as the command line words them too.

/** @import {Usage} from "./messages.js" */

/**
 * An enum's value in words: "spec review" for STAGE_SPEC_REVIEW, and nothing if it is unspecified.
 * @param {string} value
 */
export function word(value) {
  const name = value.replace(/^[A-Z]+_(?:(?:KIND|STATE)_)?/, "");
  return name === "UNSPECIFIED" ? "" : name.toLowerCase().replaceAll("_", " ");
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} sha */
export function short(sha) {
  return sha.slice(0, 10);
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  /** @param {number} value */
  const two = (value) => String(Math.floor(value) % 60).padStart(2, "0");
  if (seconds < 60) {
    return seconds < 1 ? "<1s" : `${seconds}s`;
  }
  return seconds < 3600
    ? `${Math.floor(seconds / 60)}m${two(seconds)}s`
    : `${Math.floor(seconds / 3600)}h${two(seconds / 60)}m`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} ms */
export function clock(ms) {
  return CLOCK.format(ms);
}

/** @param {number} ms */
export function date(ms) {
  return CALENDAR.format(ms);
}

/**
 * The cost or, from an agent that reports none, the tokens.
 * @param {Usage} [usage]
 */
export function spending(usage) {
  if (usage?.cost_usd !== undefined) {
    return `$${usage.cost_usd.toFixed(2)}`;
  }
  const tokens = usage ? Number(usage.input_tokens) + Number(usage.cached_tokens) + Number(usage.output_tokens) : 0;
  return tokens > 0 ? `${tokens.toLocaleString("en", { notation: "compact" })} tokens` : "";
}
