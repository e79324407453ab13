// The token, and whom it may be shown to.

const address = new URL(location.href);
export const project = address.searchParams.get("project") ?? "";
const TOKEN = `token ${project}`;
const SEAL = `seal ${project}`;
const offered = address.searchParams.get("token");
if (offered) {
  // It would otherwise travel with every link that is copied. Storage, unlike a cookie, is not
  // shared with other ports of this host.
  localStorage.setItem(TOKEN, offered);
  localStorage.removeItem(SEAL);
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

/**
 * Local mode's answers carry a secret, by which it is known again.
 * @param {Response} response
 */
export function keepSeal({ headers }) {
  const seal = headers.get("subcrew-seal");
  // Only there does a browser offer its cryptography, as on loopback.
  if (seal && isSecureContext) {
    localStorage.setItem(SEAL, seal);
  }
}

/**
 * The token for the next call. If another program has the gateway's port, it is forgotten, because a
 * reload would let that program read the storage.
 * @param {AbortSignal} [signal]
 */
export async function takeToken(signal) {
  const [token, seal] = [localStorage.getItem(TOKEN), localStorage.getItem(SEAL)];
  if (token && seal && !(await isProven(seal, signal))) {
    if (localStorage.getItem(TOKEN) === token) {
      localStorage.removeItem(TOKEN);
    }
    return null;
  }
  return token;
}

/**
 * @param {string} seal
 * @param {AbortSignal} [signal]
 */
async function isProven(seal, signal) {
  const challenge = crypto.randomUUID();
  const answer = await (await fetch("board/proof", { method: "POST", body: challenge, signal })).text();
  const encoder = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", encoder.encode(seal), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(challenge)));
  return answer === Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
