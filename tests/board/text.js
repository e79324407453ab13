// Markup in a plan, a diff, a check's output and agents' words stays text, on a phone too. After that,
// a second run is steered by keyboard alone.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { PHONE, fits, open, picture, press, scenario, shows, status, subcrew, tab } from "./browser.js";

const MARKUP = process.env.MARKUP ?? "";

await scenario(async () => {
  subcrew("run", "plan.md", "--yes", "--detach");
  const address = subcrew("board");
  const phone = await open(address, PHONE);
  await shows(phone, ".runs .card", /1 ask.*\$0\.\d\d/);
  await shows(phone, ".ask", /Budget.*May the run spend another \$0\.0005/);
  await picture(phone, "budget");
  await press(phone, "Approve as much again");
  await shows(phone, ".outcome", "Approved by user:tester");
  // That would not go far.
  writeFileSync("subcrew.toml", readFileSync("subcrew.toml", "utf8").replace("0.0005", "5"));
  subcrew("amend", "--yes");
  await phone.locator(".runs .card").tap();
  /** @param {string} selector */
  const isText = async (selector) => {
    await shows(phone, selector, MARKUP);
    assert.equal(await phone.locator("#app :is(script, b, iframe, [onerror]), main img").count(), 0);
    await fits(phone);
  };
  await shows(phone, ".totals", /Succeeded.*\$0\.\d\d/);
  assert.ok(status().usage.cost_usd > 0.0005);
  assert.ok(subcrew("status").includes(`succeeded: ${await phone.innerText(".tally")}.`));
  await isText("h1");
  await shows(phone, ".card .facts", /\$0\.\d\d/);
  for (const view of ["Timeline", "Graph", "Board"]) {
    await tab(phone, view);
    await isText("[data-task]");
  }
  await phone.locator(".card", { hasText: MARKUP }).tap();
  await isText(".prose");
  for (const [part, selector] of Object.entries({ Checks: ".output", Transcript: ".output", Forum: "article" })) {
    await tab(phone, part);
    await isText(selector);
  }
  await tab(phone, "Changes");
  await isText(".line.added");
  await isText(".line + .finding");
  await shows(phone, ".diff summary", '<b>"é.txt');
  await shows(phone, ".line.added", "safe<U+202E>txt.exe");
  await picture(phone, "phone-changes");
  await phone.close();

  // The policy would stop a script even if one got into the page.
  const page = await open(address, { colorScheme: "dark" });
  await shows(page, ".runs", "Succeeded");
  const other = await page.context().browser()?.newPage();
  await other?.goto(address);
  await assert.rejects(async () => other?.evaluate(() => (document.body.innerHTML = "<b>")), /TrustedHTML/);
  await other?.close();

  writeFileSync("plan.md", "# Second\n\n### Task 1: One\nA.\n\n### Task 2: Two\nB.\n\n### Task 3: Three\nC.\n");
  subcrew("run", "plan.md", "--detach");
  await shows(page, ".ask", "Second");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await shows(page, ".banner", "1 ask needs you");
  await shows(page, ".kanban", "Three");
  /** @type {(key: string, focused: string | RegExp) => Promise<void>} */
  const key = async (key, focused) => {
    await page.keyboard.press(key);
    await shows(page, ":focus", focused);
  };
  /** @param {string} label */
  const tabTo = async (label) => {
    for (let presses = 0; (await page.evaluate(() => document.activeElement?.textContent)) !== label; presses++) {
      assert.ok(presses < 40, `Tab does not reach ${label}`);
      await page.keyboard.press("Tab");
    }
    await page.locator(":focus:not([aria-disabled])").waitFor();
  };
  await key("ArrowDown", "1 One");
  await key("ArrowDown", "2 Two");
  await key("Enter", "Brief");
  await tabTo("Skip");
  await key("Enter", "Go back");
  await key("Tab", "Skip");
  await page.keyboard.press("Enter");
  await shows(page, ".heading .status", "skipped");
  await key("Escape", /2 Two.*skipped/);
  await key("ArrowLeft", "1 One");
  await page.keyboard.press("/");
  await page.keyboard.type("thr");
  await page.locator(".card").nth(1).waitFor({ state: "detached" });
  await key("Enter", "3 Three");
  await page.keyboard.press("2");
  await page.locator(".node.dimmed").first().waitFor();
  await tabTo("Cancel run");
  await key("Enter", "Go back");
  await picture(page, "cancel");
  await page.keyboard.press("Escape");
  assert.equal(status().state, "waiting");
  await key("Enter", "Go back");
  await key("Tab", "Cancel run");
  await page.keyboard.press("Enter");
  await shows(page, ".totals", "Cancelled");

  // The token has left the address, and a reload still works. The address alone opens nothing.
  assert.doesNotMatch(page.url(), /token/);
  await page.reload();
  await shows(page, "h1", "Second");
  assert.match(String(await page.textContent("option:checked")), /^Second · Cancelled · .*20\d\d/);
  await page.getByLabel("Run", { exact: true }).selectOption({ index: 2 });
  await shows(page, "h1", MARKUP);
  await shows(await open(page.url()), ".sign-in", "The board needs a token");
});
