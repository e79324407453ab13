// The keyboard's shortcuts. Tab and Enter need none: all that can be done is a link, a button or a field.

import { link, place } from "./place.js";

/** @type {Record<string, [number, number] | undefined>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) {
    return;
  }
  if (target instanceof HTMLElement && target.matches("input, textarea, select")) {
    if (key === "Escape") {
      target.blur();
    } else if (target.matches(".filter") && (key === "Enter" || key === "ArrowDown")) {
      event.preventDefault();
      (all(".exact")[0] ?? tasks()[0])?.focus();
    }
    return;
  }
  const direction = DIRECTIONS[key];
  if (/^[1-5]$/.test(key)) {
    all(".views .tabs a")[Number(key) - 1]?.click();
  } else if (key === "/") {
    event.preventDefault();
    all(".filter")[0]?.focus();
  } else if (key === "Escape" && place.task) {
    location.hash = link({});
  } else if (direction && tasks().length > 0) {
    event.preventDefault();
    nearest(direction)?.focus();
  }
}

/** @param {string} selector */
function all(selector) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector))];
}

function tasks() {
  return all("[data-task]:not(.dimmed)");
}

/**
 * The task next to the focused one, or the first if none has the focus.
 * @param {[number, number]} direction
 */
function nearest([dx, dy]) {
  const here = document.activeElement?.closest("[data-task]")?.getBoundingClientRect();
  if (!here) {
    return tasks()[0];
  }
  let [best, least] = [/** @type {HTMLElement | undefined} */ (undefined), Infinity];
  for (const task of tasks()) {
    const there = task.getBoundingClientRect();
    const [x, y] = [there.left - here.left, there.top - here.top];
    const [ahead, aside] = [x * dx + y * dy, Math.abs(x * dy + y * dx)];
    const distance = ahead + aside * (dy ? 100 : 0.5);
    if (ahead > 1 && distance < least) {
      [best, least] = [task, distance];
    }
  }
  return best;
}
