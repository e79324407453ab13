// One page stays open from before a run starts until it has succeeded, and does all that a person can.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { PHONE, fits, open, picture, press, scenario, shows, signal, status, subcrew, tab } from "./browser.js";

await scenario(async () => {
  const address = subcrew("board");
  const page = await open(address);
  let loads = 0;
  page.on("load", () => loads++);
  /** @type {(stage: string, text: string | RegExp) => Promise<void>} */
  const inColumn = (stage, text) => shows(page, `[data-stage="${stage}"] .card`, text);
  /** @type {(title: string, part: string) => Promise<void>} */
  const visit = async (title, part) => {
    await tab(page, "Board");
    await page.locator(".card", { hasText: title }).click();
    await tab(page, part);
  };

  await shows(page, "h2", "No runs yet");
  subcrew("run", "plan.md", "--detach");
  await inColumn("pending", /Add the search page.*waits for tasks 3, 4, 5/);
  await page.locator(".banner").click();
  await shows(page, ".ask", "Describe tags in the manual");
  await picture(page, "plan");
  await press(page, "Approve and start");

  await tab(page, "Board");
  await inColumn("closed", /Parse tag lists.*success.*fix 1/);
  await inColumn("gate", /Store tags.*needs you/);
  await inColumn("implement", /Filter bookmarks.*implementer.*\ds/);
  await inColumn("implement", /Import a browser.*needs you/);
  await inColumn("spec review", /Rank search.*spec reviewer/);
  await inColumn("quality review", /Export.*quality reviewer.*fix 1/);
  await shows(page, ".totals", "2 of 9 tasks merged");
  await shows(page, ".banner", "2 asks need you");
  await picture(page, "board");

  await tab(page, "Graph");
  assert.match(await page.innerText(".caption"), /5 tasks in a row, 4 to go\s+[45]\s*8\s*9/);
  const critical = await page.locator(".node.critical .key").allInnerTexts();
  assert.match(critical.join(), /^(1,4|2,5),8,9$/);
  await picture(page, "graph");

  await tab(page, "Timeline");
  const bars = page.locator(".row", { hasText: "Parse tag lists" }).locator(".lease");
  // Its merge may have gone along with another task's.
  assert.match(
    (await bars.allTextContents()).join(),
    /^(implementer,check,spec reviewer,){2}quality reviewer(,merge)*$/,
  );
  const lefts = await bars.evaluateAll((all) => all.map((bar) => bar.getBoundingClientRect().left));
  assert.ok(lefts.every((left, index) => index === 0 || left > lefts[index - 1]));
  await picture(page, "timeline");

  await visit("Parse tag lists", "Brief");
  await shows(page, ".prose", "A tag that is given twice counts once.");
  await picture(page, "brief");
  await tab(page, "Changes");
  await shows(page, ".line.added", "dict.fromkeys");
  await page.getByRole("button", { name: /First try.*1 finding/ }).click();
  await shows(page, '.line:has-text("return [word for word") + .finding', "gives the tag twice");
  await picture(page, "changes");
  await tab(page, "Forum");
  await shows(page, "article", "RESULT");
  await page.getByLabel("Message").fill("Well caught.");
  await press(page, "Post");
  await shows(page, "article", "Well caught.");
  await picture(page, "forum");

  await visit("Normalise addresses", "Checks");
  await page.locator("summary", { hasText: "failed (exit 1)" }).first().click();
  await shows(page, ".output", "test_trailing_slash FAILED");
  await picture(page, "checks");

  await visit("Filter bookmarks", "Transcript");
  await shows(page, ".output", "Reading the store.");
  signal("speak");
  await shows(page, ".output", "Writing the filter.");
  await picture(page, "transcript");

  const phone = await open(address, { ...PHONE, colorScheme: "dark" });
  for (const view of ["Board", "Graph", "Timeline", "Inbox"]) {
    await tab(phone, view);
    await shows(phone, "main", "Store tags");
    await fits(phone);
    await picture(phone, `phone-${view.toLowerCase()}`);
  }
  const ground = () => getComputedStyle(document.body).backgroundColor;
  assert.notEqual(await phone.evaluate(ground), await page.evaluate(ground));
  await press(phone, "Theme: auto");
  await phone.getByLabel("Theme: light").waitFor();
  assert.equal(await phone.evaluate(ground), await page.evaluate(ground));

  // What is being typed outlasts news, and a crash of the gateway.
  await tab(page, "Inbox");
  await page.getByLabel("Your answer").fill("Yes, one tag a folder.");
  await picture(page, "inbox");
  await press(page, "Pause");
  await shows(page, ".totals", "Paused");
  process.kill(JSON.parse(readFileSync(`${process.env.SUBCREW_HOME}/local.json`, "utf8")).pid, "SIGKILL");
  await shows(page, ".connection", "Reconnecting");
  signal("go-on");
  assert.equal(status().state, "paused");
  await shows(page, ".connection", "Live");
  await press(page, "Resume");
  await press(page, "Answer");

  await phone.getByLabel("What should change?").fill("Give the column a default.");
  await press(phone, "Send back");

  await tab(page, "Board");
  await inColumn("gate", /Store tags.*needs you.*fix 1/);
  // The phone reconnects in its own time, and shows the old ask until then.
  const gate = phone.locator(".ask", { hasText: status().asks[0].id });
  await gate.waitFor();
  // The new ask has no text yet.
  await shows(phone, "button:disabled", "Send back");
  await press(phone, "Approve");
  // Closing the page would abort a call that is on its way.
  await gate.waitFor({ state: "detached" });
  await phone.close();

  await tab(page, "Inbox");
  await shows(page, ".ask", "There is no manual.");
  await press(page, "Deny");
  await page.getByRole("dialog").getByRole("button", { name: "Deny" }).click();
  await shows(page, ".totals .pill", "Failed");
  await picture(page, "failed");
  await press(page, "Retry");
  await shows(page, ".totals", /Succeeded.*9 of 9 tasks merged.*subcrew\/sc-/);
  await tab(page, "Timeline");
  await shows(page, ".row .mishap", "implementer");
  await picture(page, "timeline-end");
  await tab(page, "Board");
  await page.locator(".card", { has: page.getByText("Final review", { exact: true }) }).click();
  await tab(page, "Changes");
  await shows(page, ".replies", /Final review.*approve/);
  await tab(page, "Graph");
  await shows(page, ".chain", /9Final review: .*Final review$/);
  await picture(page, "graph-end");
  await tab(page, "Run");
  await shows(page, ".part", "The merged work is on subcrew/sc-");
  await picture(page, "run");
  assert.equal(loads, 0);
});
