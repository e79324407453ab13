// Calls to the gateway.

/** @import {Answers, Streams} from "./answers.js" */
import { Impostor, accepted, credential, project } from "./token.js";

/** The gateway sends something every 15 seconds, so a stream that is silent for this long is lost. */
const SILENCE_MS = 45_000;
const LONGEST_PAUSE_MS = 3000;

/** The gateway's answer to a call that it will not do. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {string} presented
   */
  constructor(status, message, presented) {
    super(message.charAt(0).toUpperCase() + message.slice(1).replace(/\.?$/, "."));
    this.status = status;
    this.presented = presented;
  }
}

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof Impostor) {
    return "Another program answers on the gateway's port, and is sent no token.";
  }
  return error instanceof Refusal ? error.message : "The gateway does not answer.";
}

/**
 * @param {string} name
 * @param {object} request
 * @param {AbortSignal} [signal]
 */
async function post(name, request, signal) {
  const presented = await credential(signal);
  if (!/^[ -~]+$/.test(presented)) {
    throw new Refusal(401, presented ? "that is no token" : "the board needs a token", presented);
  }
  const response = await fetch(`board/api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${presented}` },
    body: JSON.stringify({ project, ...request }),
    signal,
  });
  if (response.ok) {
    accepted(presented, response.headers);
    return response;
  }
  // Any other kind of answer is a proxy's.
  const isOwn = response.headers.get("content-type")?.startsWith("text/plain");
  throw isOwn ? new Refusal(response.status, await response.text(), presented) : new Error(response.statusText);
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Name]>}
 */
export async function call(name, request, signal) {
  return (await post(name, request, signal)).json();
}

/**
 * Ends when the stream is complete, and throws if it breaks off.
 * @template {keyof Streams} Name
 * @param {Name} name
 * @param {object} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Streams[Name]>}
 */
export async function* stream(name, request, signal) {
  const own = new AbortController();
  let watchdog = setTimeout(() => own.abort(), SILENCE_MS);
  try {
    const { body } = await post(name, request, AbortSignal.any([signal, own.signal]));
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let read; (read = await reader?.read()) && !read.done;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => own.abort(), SILENCE_MS);
      const lines = (unfinished + read.value).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines.filter((line) => line.startsWith("data:"))) {
        yield JSON.parse(line.slice("data:".length));
      }
    }
  } finally {
    clearTimeout(watchdog);
    own.abort();
  }
}

/**
 * Tries `work` until it succeeds or `signal` calls it off.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 * @param {(error: unknown) => void} failed
 */
export async function persist(signal, work, failed) {
  for (let pause = 250; !signal.aborted; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      return await work();
    } catch (error) {
      if (!signal.aborted) {
        failed(error);
      }
    }
    await new Promise((resume) => setTimeout(resume, pause));
  }
}
