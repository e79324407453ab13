// What the scenarios share. `tests/e2e/board.rs` runs each in a repository of its own, with a scripted agent.

/** @import {BrowserContextOptions, Locator, Page} from "playwright-core" */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

const { PATH = "", SPOOL = "", SUBCREW_PROGRAM = "", SUBCREW_HOME, SCREENSHOTS, FIREFOX, PAGE_FOLDER } = process.env;
/** Only a test that has already failed waits this long. */
const PATIENCE_MS = Number(process.env.PATIENCE ?? 120_000);

export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

/** @param {string[]} args */
export function subcrew(...args) {
  return execFileSync(SUBCREW_PROGRAM, args, { encoding: "utf8", maxBuffer: 1 << 26 }).trim();
}

/**
 * @typedef {{id: string, key: string, title: string, stage: string, outcome: string, waits: string, activity: string}} Task
 * @param {string[]} run
 * @returns {{run: string, seq: number, state: string, tasks: Task[], asks: {id: string, node: string}[], usage: {cost_usd: number}}}
 */
export function status(...run) {
  return JSON.parse(subcrew("status", "--json", ...run));
}

/**
 * Starts a run whose plan is accepted unseen, and returns its id.
 * @param {string} title
 * @param {[title: string, files: string, after?: string, text?: string][]} tasks
 * @param {string[]} [flags]
 */
export function start(title, tasks, flags = ["--yes"]) {
  const texts = tasks.map(
    ([name, files, after = "none", text = ""], index) =>
      `### Task ${index + 1}: ${name}\n**Files:** \`${files}\`\n\n**Depends on:** ${after}\n\n${text}\n`,
  );
  const path = join(SPOOL, `${title}.md`);
  writeFileSync(path, `# ${title}\n\n${texts.join("\n")}`);
  subcrew("run", path, "--detach", ...flags);
  return status().run;
}

/**
 * Scripts the agent, as `World::agent` does.
 * @param {string} arms
 */
export function agent(arms) {
  writeFileSync(join(SPOOL, "cases.sh"), `case "$turn" in\n${arms}\n*) usual ;;\nesac\n`);
}

/** @param {Record<string, string>} files What to commit in the user's checkout. */
export function commit(files) {
  Object.entries(files).forEach(([name, text]) => writeFileSync(name, text));
  execFileSync("git", ["add", "--", ...Object.keys(files)]);
  execFileSync("git", ["commit", "-qm", "Add files"]);
}

/** @param {NodeJS.Signals} name For local mode's background process. */
export function kill(name) {
  process.kill(JSON.parse(readFileSync(`${SUBCREW_HOME}/local.json`, "utf8")).pid, name);
}

/**
 * Waits until `check` no longer throws.
 * @param {() => Promise<unknown>} check
 */
export async function eventually(check) {
  for (const end = Date.now() + PATIENCE_MS; ; await new Promise((resume) => setTimeout(resume, 300))) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) {
        throw error;
      }
    }
  }
}

/**
 * Lets the agents that await these go on.
 * @param {string[]} names
 */
export function signal(...names) {
  names.forEach((name) => writeFileSync(join(SPOOL, name), ""));
}

const executablePath = PATH.split(delimiter)
  .map((folder) => join(folder, FIREFOX ?? "chromium"))
  .find(existsSync);
const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
// Playwright is held at 1.64, because 1.66 sends a command that Firefox ESR 153 lacks.
const browser = await (FIREFOX
  ? firefox.launch({ executablePath, channel: "moz-firefox", timeout: PATIENCE_MS })
  : chromium.launch({ executablePath, args, timeout: PATIENCE_MS }));

/** @type {string[]} */
const complaints = [];

/**
 * A page in a profile of its own. Its errors, its policy's violations and its calls elsewhere fail the test.
 * @param {string} address
 * @param {BrowserContextOptions} [options]
 */
export async function open(address, options) {
  const page = await browser.newPage({
    viewport: { width: 1440, height: 800 },
    ignoreHTTPSErrors: true,
    reducedMotion: "reduce",
    ...options,
  });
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
  if (PAGE_FOLDER) {
    await page.route(/\.(js|css)$/, (route) =>
      route.fulfill({ path: join(PAGE_FOLDER, route.request().url().replace(/.*\//, "")) }),
    );
  }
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
 * Goes to a part of a task's page, from a run's.
 * @param {Page} page
 * @param {string | RegExp} title
 * @param {string} part
 */
export async function visit(page, title, part) {
  await tab(page, "Board");
  await page
    .locator(".card", { has: page.locator(".title", { hasText: title }) })
    .first()
    .click();
  await tab(page, part);
}

/**
 * @param {Page | Locator} within
 * @param {string} name
 */
export function press(within, name) {
  return within.getByRole("button", { name, exact: true }).click();
}

/**
 * Presses the button of the open dialog that goes ahead.
 * @param {Page} page
 * @param {string} [text]
 */
export async function confirm(page, text) {
  if (text) {
    await page.locator("dialog textarea").fill(text);
  }
  await page.locator("dialog [data-sends]").click();
}

/**
 * The page is no wider than its screen.
 * @param {Page} page
 */
export async function fits(page) {
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.ok(width <= Number(page.viewportSize()?.width), `${page.url()} is ${width} wide`);
}

/**
 * If SCREENSHOTS names a folder, saves pictures there: as the page is, and on a phone in the dark.
 * @param {Page} page
 * @param {string} name
 */
export async function picture(page, name) {
  if (SCREENSHOTS) {
    await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), animations: "disabled" });
    const size = page.viewportSize() ?? PHONE.viewport;
    await page.setViewportSize(PHONE.viewport);
    await page.emulateMedia({ colorScheme: "dark" });
    await page.screenshot({ path: join(SCREENSHOTS, `${name}.phone.png`), animations: "disabled", fullPage: true });
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme: "light" });
  }
}
