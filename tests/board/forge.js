// A run whose pull request is open, and watched.

import assert from "node:assert/strict";
import { confirm, open, picture, press, scenario, shows, status, subcrew } from "./browser.js";

await scenario(async () => {
  const page = await open(subcrew("board", status().run));
  await shows(page, "a.pull", "The pull request is open");
  assert.ok(subcrew("status").includes(`The pull request is open: ${await page.getAttribute("a.pull", "href")}\n`));
  await picture(page, "pull-request");
  await press(page, "Stop watching");
  await confirm(page);
  await shows(page, "a.pull", "The pull request is no longer looked after");
});
