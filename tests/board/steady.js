// What a reader has before them stays there, and what it offers still holds, while the run moves on.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import {
  PHONE,
  agent,
  commit,
  confirm,
  eventually,
  open,
  press,
  scenario,
  shows,
  signal,
  status,
  subcrew,
  tab,
  visit,
} from "./browser.js";

const PLAN = `${process.env.SPOOL}/tasks.md`;
writeFileSync(PLAN, "# Tasks: Steady\n\n## Phase 1: Setup\n\n- [ ] T007 Store tags in tags.txt\n");
commit({
  "check.sh": "[ ! -e red ] || { cat red; seq 500; exit 1; }",
  "same.txt": "mark\nspace\nreturn here\n",
});
agent(String.raw`
'implementer T007 0') seq -f 'step %g' 400; echo first >red; say_done ;;
'implementer T007 1') await again; echo second >red; say_done ;;
'implementer T007 2') rm red; printf '\357\273\277mark\nspace \nreturn\r here\n' >same.txt
    mkdir migrations; seq 300 >migrations/1.sql; say_done ;;
'implementer r1 0') hang ;;`);

await scenario(async () => {
  subcrew("run", PLAN, "--yes", "--detach");
  const page = await open(subcrew("board", status().run));
  const scroll = (/** @type {string} */ selector) => page.locator(selector).evaluate((it) => (it.scrollTop = 500));
  const scrolled = (/** @type {string} */ selector) => page.locator(selector).evaluate((it) => it.scrollTop);
  const looksAway = async () => {
    const watches = page.waitForResponse(/Watch/);
    await page.evaluate(() => {
      for (const value of [true, false]) {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }
    });
    await watches;
  };

  await page.getByLabel("Filter tasks").fill("Task 7");
  await shows(page, ".exact", "T007");
  await page.getByLabel("Filter tasks").fill("");

  // The next check does not close the one that is being read.
  await visit(page, "Store tags", "Checks");
  await shows(page, ".output", "first");
  signal("again");
  await shows(page, ".part .status", /passed/);
  assert.equal(await page.locator(".output", { hasText: "first" }).count(), 1);

  await tab(page, "Changes");
  await shows(page, ".part .added", "mark");
  assert.deepEqual((await page.locator(".part .added code").allTextContents()).slice(-3), [
    "<U+FEFF>mark",
    "space trailing space",
    "return<U+000D> here",
  ]);

  // A look at another tab loses neither the place in a gate's diff nor the cursor.
  await tab(page, "Inbox");
  await shows(page, ".ask .line", "300");
  await page.getByLabel("What should change?").focus();
  await scroll(".ask .diff");
  await looksAway();
  assert.equal(await scrolled(".ask .diff"), 500);
  assert.equal(await page.locator("textarea:focus").count(), 1);

  // Nor does a transcript slide away when it is read anew, as at its task's end.
  await visit(page, "Store tags", "Transcript");
  await shows(page, ".output", "Quality reviewer");
  await scroll(".output");
  await looksAway();
  subcrew("approve", "T007");
  await shows(page, ".totals", "Succeeded");
  assert.equal(await scrolled(".output"), 500);

  // On a phone, no column of the totals is out of sight.
  const phone = await open(subcrew("board", status().run), PHONE);
  await tab(phone, "Timeline");
  assert.ok(await phone.locator(".stages table").evaluate((it) => it.scrollWidth <= it.clientWidth));
  await phone.close();

  // A remark on a line is made on the run as it is now.
  await tab(page, "Changes");
  await shows(page, ".part .added", "mark");
  subcrew("finish", "--keep");
  await eventually(async () => {
    await page.locator(".part .added button").first().click();
    await confirm(page, "Count from zero.");
    await page.locator(".totals .pill", { hasText: "Running" }).waitFor({ timeout: 5000 });
  });

  // Offline, an open dialog cannot be confirmed, and no clock goes on even if the run's stream does.
  await press(page, "Cancel run");
  await page.route(/ListRuns/, (route) => route.abort());
  await page.locator("dialog [data-sends]:disabled").waitFor();
  const tally = await page.innerText(".tally");
  await page.waitForRequest(/ListRuns/);
  await page.waitForRequest(/ListRuns/);
  assert.equal(await page.innerText(".tally"), tally);
  subcrew("cancel");
});
