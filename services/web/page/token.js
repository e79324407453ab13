// The token, and whom it may be shown to.
//
// It is only ever in this page's memory. Storage can be read by the page of any program that takes the
// gateway's port, so that has only tickets, which are worthless once the gateway's process has ended.

/** One for each of a cluster's gateways. */
const TICKETS = 8;

const address = new URL(location.href);
export const project = address.searchParams.get("project") ?? "";
let token = "";
let seal = "";
let isLeaving = false;
/** A token or a ticket from the address or the field, until it has been tried. */
let offered = address.searchParams.get("token") ?? "";
address.searchParams.delete("token");
history.replaceState(null, "", address);
// Earlier versions of the page left secrets here.
Object.keys(localStorage)
  .filter((name) => /^(token|seal) /.test(name))
  .forEach((name) => localStorage.removeItem(name));

/** Another program answers on the gateway's port. */
export class Impostor extends Error {}

/** This project's, and then those from a sign-in before a project was chosen. */
function tickets() {
  return [...new Set([project, ""])].flatMap((name) => localStorage.getItem(`tickets ${name}`) ?? []).join();
}

/** @param {string} typed */
export function offer(typed) {
  offered = typed;
}

/**
 * What to present with the next call. In local mode, the gateway first proves that it knows the seal.
 * @param {AbortSignal} [signal]
 */
export async function credential(signal) {
  if (seal && !(await isProven(signal))) {
    throw new Impostor();
  }
  return offered || token || tickets();
}

/**
 * Keeps what comes with the answer to a call that was allowed.
 * @param {string} presented
 * @param {Headers} headers
 */
export function accepted(presented, headers) {
  if (isLeaving || (offered && presented !== offered)) {
    return;
  }
  [token, offered] = [headers.get("subcrew-token") ?? presented, ""];
  // Only there does a browser offer its cryptography, as on loopback.
  seal = (isSecureContext && headers.get("subcrew-seal")) || "";
  const ticket = headers.get("subcrew-ticket") ?? "";
  const process = ticket.slice(0, ticket.lastIndexOf("."));
  const others = tickets()
    .split(",")
    .filter((other) => other && !other.startsWith(process));
  localStorage.setItem(`tickets ${project}`, [ticket, ...others].slice(0, TICKETS).join());
}

/**
 * Whether the refusal was of something offered, in place of which an earlier sign-in can be tried.
 * @param {string} presented
 */
export function fallBack(presented) {
  const wasOffered = offered !== "" && presented === offered;
  if (wasOffered && (token || tickets())) {
    offered = "";
  }
  return wasOffered && !offered;
}

export function signOut() {
  isLeaving = true;
  [project, ""].forEach((name) => localStorage.removeItem(`tickets ${name}`));
  sessionStorage.clear();
  location.reload();
}

// Another tab has signed out, and this one would store a ticket again.
addEventListener("storage", ({ key, newValue }) => key === `tickets ${project}` && !newValue && signOut());

/** @param {AbortSignal} [signal] */
async function isProven(signal) {
  const challenge = crypto.randomUUID();
  const response = await fetch("board/proof", { method: "POST", body: challenge, signal });
  if (response.status >= 500) {
    throw new Error("a proxy cannot reach the gateway");
  }
  const encoder = new TextEncoder();
  const hmac = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", encoder.encode(seal), hmac, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(challenge)));
  return (await response.text()) === Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
