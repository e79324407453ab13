// What the scenarios share. `tests/e2e/board.rs` runs each in a repository of its own, with a scripted agent.

/** @import {BrowserContextOptions, Page} from "playwright-core" */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const { PATH = "", SPOOL = "", SUBCREW_PROGRAM = "", SCREENSHOTS } = process.env;
/** Only a test that has already failed waits this long. */
const PATIENCE_MS = 120_000;

export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

/** @param {string[]} args */
export function subcrew(...args) {
  return execFileSync(SUBCREW_PROGRAM, args, { encoding: "utf8", maxBuffer: 1 << 26 }).trim();
}

/** @returns {{state: string, tasks: {id: string, key: string}[], asks: {id: string}[]}} */
export function status() {
  return JSON.parse(subcrew("status", "--json"));
}

/**
 * Lets the agents that await these go on.
 * @param {string[]} names
 */
export function signal(...names) {
  names.forEach((name) => writeFileSync(join(SPOOL, name), ""));
}

const browser = await chromium.launch({
  executablePath: PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  timeout: PATIENCE_MS,
});

/** @type {string[]} */
const complaints = [];

/**
 * A page in a profile of its own. Its errors, its policy's violations and its calls elsewhere fail the test.
 * @param {string} address
 * @param {BrowserContextOptions} [options]
 */
export async function open(address, options) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 680 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => complaints.push(String(error.stack)));
  page.on("dialog", (dialog) => complaints.push(`a dialog: ${dialog.message()}`));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) {
      complaints.push(message.text());
    }
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(address).origin) {
      complaints.push(`a request to ${request.url()}`);
    }
  });
  await page.goto(address);
  return page;
}

/**
 * Runs a scenario. If it fails, what the pages show is printed.
 * @param {() => Promise<void>} steps
 */
export async function scenario(steps) {
  try {
    await steps();
    assert.deepEqual(complaints, []);
  } catch (error) {
    for (const page of browser.contexts().flatMap((context) => context.pages())) {
      console.error(page.url(), (await page.innerText("body")).slice(0, 3000), complaints);
    }
    throw error;
  } finally {
    await browser.close();
  }
}

/**
 * Waits until an element that matches `selector` has this text.
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} hasText
 */
export function shows(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().waitFor();
}

/**
 * Goes to a view, or to a part of a task's page.
 * @param {Page} page
 * @param {string} hasText
 */
export async function tab(page, hasText) {
  await page.locator(".tabs a", { hasText }).click();
  await shows(page, ".tabs [aria-current]", hasText);
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

/**
 * The page is no wider than its screen.
 * @param {Page} page
 */
export async function fits(page) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), page.viewportSize()?.width);
}

/**
 * Saves a picture in the folder that SCREENSHOTS names, if it names one.
 * @param {Page} page
 * @param {string} name
 */
export async function picture(page, name) {
  if (SCREENSHOTS) {
    await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), animations: "disabled" });
  }
}
