// Taking one of the gateway's offers. Each names the state that it was drawn in, and no press counts
// on a button that has only just come under the pointer.

/** @import {Offer} from "./answers.js" */
/** @import {Children} from "./dom.js" */
import { Refusal, call } from "./api.js";
import { h, redraw, render } from "./dom.js";
import { announce } from "./notice.js";
import { draft, setDraft, textField } from "./parts.js";
import { refresh, session } from "./session.js";

/** For so long, a button that has appeared, moved or changed its meaning takes no press. */
const SETTLING_MS = 600;
const PATIENCE_MS = 40_000;

/** @type {Set<string>} */
const underWay = new Set();
/** @type {WeakMap<Element, number>} */
const settling = new WeakMap();
/** @type {{offer: Offer, warning: string, about: string, field: string} | undefined} The open dialog's. */
let asked;

/**
 * Whether it was done. Only then is the draft in `field` dropped.
 * @param {"Decide" | "CreateMessage"} name
 * @param {object} request
 * @param {string} field
 * @param {string} done
 */
export async function send(name, request, field, done) {
  const key = JSON.stringify({ ...request, seen: 0 });
  if (underWay.has(key)) {
    return;
  }
  underWay.add(key);
  try {
    await call(name, request, AbortSignal.timeout(PATIENCE_MS));
    setDraft(field, "");
    announce(done);
  } catch (error) {
    const cause = error instanceof Refusal ? error.message : "The gateway does not answer, so this may not be done.";
    announce(cause + (draft(field) && " Your text is kept."), true);
  }
  underWay.delete(key);
  await refresh();
}

/**
 * @param {Offer} offer
 * @param {string} field
 * @param {string} about
 */
function decide({ action, target, seen, takes_text, done }, field, about) {
  const text = takes_text ? `${draft(field)}\n\n${about}`.trim() : "";
  return send("Decide", { action, target, seen, text }, field, done);
}

/**
 * Takes the offer, or first opens its dialog.
 * @param {Offer} offer
 * @param {{field?: string, others?: Offer[], about?: string}} [context] The field that it shares with
 * `others`, or what its own text is about.
 */
export function take(offer, { field = `${offer.label} ${offer.target}`, others = [], about = "" } = {}) {
  const sender = others.find((other) => other.text_prompt)?.label;
  const warning =
    draft(field).trim() && !offer.takes_text
      ? `Your text is not sent with this. To send it, go back and press “${sender}”.`
      : "";
  if (offer.confirm || warning) {
    asked = { offer, warning, about, field };
    redraw();
  } else {
    void decide(offer, field, about);
  }
}

/**
 * Nothing for a token that may only read.
 * @param {Offer[]} offers
 * @param {string} [field] The name of the field that they share, if they do.
 * @returns {Children}
 */
export function buttons(offers, field) {
  const hasText = Boolean(field && draft(field).trim());
  const button = (/** @type {Offer} */ offer) => {
    const sendsField = Boolean(field && offer.text_prompt);
    const onclick = (/** @type {MouseEvent & {target: Element}} */ { detail, target }) => {
      if (detail < 2 && settling.has(target)) {
        announce("That button had only just moved there, so nothing was done.");
      } else if (detail < 2) {
        take(offer, { field, others: offers });
      }
    };
    const style = hasText && offer.style !== "danger" ? sendsField && "primary" : offer.style;
    const disabled = Boolean(session.offline) || (sendsField && !hasText);
    const key = offer.action.replace("resume", "pause") + (field ? offer.label : "");
    const props = { key, type: "button", class: style, title: offer.effect, disabled, onclick };
    return h(
      "button",
      { ...props, "data-decides": `${offer.label} ${offer.target}`, "data-sends": sendsField },
      offer.label,
    );
  };
  return session.may_steer && h("div.buttons", {}, offers.map(button));
}

/**
 * Draws, and then holds back the buttons that this has brought to a new place.
 * @param {() => void} draw
 */
export function guarded(draw) {
  const places = () =>
    new Map(
      [...document.querySelectorAll("[data-decides]")].map((button) => {
        const { x, y } = button.getBoundingClientRect();
        return [button, `${button.getAttribute("data-decides")} ${Math.round(x)} ${Math.round(y)}`];
      }),
    );
  const before = places();
  draw();
  for (const [button, place] of places()) {
    if (before.get(button) !== place) {
      clearTimeout(settling.get(button));
      button.setAttribute("aria-disabled", "true");
      const release = () => settling.delete(button) && button.removeAttribute("aria-disabled");
      settling.set(button, setTimeout(release, SETTLING_MS));
    }
  }
}

/** The offer in it stays as it was when the dialog opened, whatever has happened since. */
export function drawDialog() {
  const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));
  if (!asked) {
    return render(dialog, []);
  }
  const { offer, warning, about, field } = asked;
  const close = () => {
    asked = undefined;
    dialog.close();
    redraw();
  };
  const onclick = (/** @type {MouseEvent} */ { detail }) => {
    if (detail < 2) {
      close();
      void decide(offer, field, about);
    }
  };
  const needsText = Boolean(offer.text_prompt);
  const disabled = Boolean(session.offline) || (needsText && !draft(field).trim());
  const props = { type: "button", class: offer.style === "danger" ? "solid" : "primary", "data-sends": true, onclick };
  const content = h(
    "form",
    {},
    h("h2", {}, offer.label + (needsText ? "" : "?")),
    h("p.subject", {}, offer.subject),
    h("p", {}, offer.effect),
    warning && h("p.warning.warn", {}, warning),
    about && h("pre.question", {}, about),
    offer.text_prompt && textField(field, offer.text_prompt),
    h(
      "div.buttons",
      {},
      h(
        "button",
        { type: "button", onclick: (/** @type {MouseEvent} */ { detail }) => detail < 2 && close() },
        "Go back",
      ),
      h("button", { ...props, disabled }, offer.label),
    ),
  );
  render(dialog, [content]);
  [dialog.ariaLabel, dialog.oncancel] = [offer.label, close];
  if (!dialog.open) {
    dialog.showModal();
  }
}
