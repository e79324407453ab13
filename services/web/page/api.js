// Calls to the gateway.

/** @import {Answers} from "./messages.js" */
import { keepSeal, project, takeToken } from "./token.js";

/** The gateway sends something every 15 seconds, so a stream that is silent for this long is lost. */
const SILENCE_MS = 45_000;
const LONGEST_PAUSE_MS = 3000;

/**
 * What each stream is made of. A `run` has only the tasks that changed, and `order` has the ids of all.
 * @typedef {object} Pieces
 * @property {Answers["WatchRun"] & {order: string[]}} WatchRun
 * @property {Answers["ReadEvents"]} ReadJobEvents
 * @property {Answers["ReadBlob"]} ReadBlob
 * @property {Answers["ReadTranscript"]} ReadTranscript
 */

/** The gateway's answer to a call that it will not do. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Refusal ? error.message : "The gateway does not answer.";
}

/**
 * @param {string} name
 * @param {object} request
 * @param {AbortSignal} [signal]
 */
async function post(name, request, signal) {
  const token = await takeToken(signal);
  if (!token) {
    throw new Refusal(401, "the board needs a token");
  }
  const response = await fetch(`board/api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${token}` },
    body: JSON.stringify(request),
    signal,
  });
  if (!response.ok) {
    throw new Refusal(response.status, await response.text());
  }
  keepSeal(response);
  return response;
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} request
 * @returns {Promise<Answers[Name]>}
 */
export async function call(name, request) {
  return (await post(name, request)).json();
}

/**
 * @param {keyof Answers} name
 * @param {object} request
 */
export function write(name, request) {
  return call(name, { ...request, write: { project, actor: "user:board" } });
}

/**
 * Ends when the stream is complete, and throws if it breaks off.
 * @template {keyof Pieces} Name
 * @param {Name} name
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Pieces[Name]>}
 */
export async function* stream(name, request, signal) {
  const own = new AbortController();
  let watchdog = 0;
  try {
    const { body } = await post(name, request, AbortSignal.any(signal ? [signal, own.signal] : [own.signal]));
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    while (reader) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => own.abort(), SILENCE_MS);
      const { done, value } = await reader.read();
      if (done) {
        return;
      }
      const lines = (unfinished + value).split("\n");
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

/** @param {string} base64 */
export function bytes(base64) {
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

/** @param {string} blob */
export async function readText(blob) {
  const decoder = new TextDecoder();
  let text = "";
  for await (const { data } of stream("ReadBlob", { blob })) {
    text += decoder.decode(bytes(data), { stream: true });
  }
  return text + decoder.decode();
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
