// A run of 2,000 tasks, in 20 chains.

import assert from "node:assert/strict";
import { open, picture, press, scenario, shows, status, subcrew, tab } from "./browser.js";

await scenario(async () => {
  subcrew("run", "plan.md", "--yes", "--detach");
  const page = await open(subcrew("board", status().run));
  await shows(page, '[data-stage="implement"] .card', "implementer");
  await shows(page, ".totals", "of 2000 tasks merged");
  const pending = page.locator('[data-stage="pending"] .card');
  assert.equal(await pending.count(), 40);
  await page.locator("button.more").click();
  await pending.nth(79).waitFor();
  await picture(page, "large-board");

  // Among so many ids, some have a task's number in them by chance.
  const [filter, { id }] = [page.getByLabel("Filter tasks"), status().tasks[0]];
  await filter.fill(id.slice(0, 10));
  await pending.first().waitFor({ state: "detached" });
  await shows(page, ".card", "Part 1");
  await filter.fill(id.slice(4));
  await shows(page, "main", "No task matches");
  await filter.fill("7");
  await shows(page, ".exact", /^7 Part 7/);
  assert.equal(await page.locator(".card").count(), 1);
  await filter.fill("Task 437");
  await shows(page, ".exact", /^437 Part 437/);
  await filter.fill("");

  await tab(page, "Graph");
  await shows(page, ".caption", "101 tasks in a row");
  assert.ok((await page.locator(".node").count()) > 2000);
  await picture(page, "large-graph");
  await filter.fill("part 1999");
  await page.waitForFunction(() => Number(document.querySelector(".viewport")?.scrollLeft) > 20_000);
  await page.locator(".node:not(.dimmed)", { hasText: "Part 1999" }).click();
  await shows(page, ".neighbours", "Part 1979");

  // Only what changed is sent, and the rest stays.
  subcrew("skip", "1999");
  await shows(page, ".totals", "0 of 2000 tasks merged, 1 skipped");
  await tab(page, "Board");
  await shows(page, '[data-stage="closed"] .card', /Part 1999.*skipped/);
  await press(page, "Pause");
  await shows(page, ".totals", "Paused");
});
