// One page stays open from before a run starts until it has succeeded, and does all that a person can.

import assert from "node:assert/strict";
import {
  PHONE,
  commit,
  confirm,
  fits,
  kill,
  open,
  picture,
  press,
  scenario,
  shows,
  signal,
  status,
  subcrew,
  tab,
  visit,
} from "./browser.js";
import { throughProxy } from "./proxy.js";

await scenario(async () => {
  const address = await throughProxy(subcrew("board"));
  const page = await open(address);
  let loads = 0;
  page.on("load", () => loads++);
  /** @type {(stage: string, text: string | RegExp) => Promise<void>} */
  const inColumn = (stage, text) => shows(page, `[data-stage="${stage}"] .card`, text);

  await shows(page, "h2", "No runs yet");
  subcrew("run", "plan.md", "--detach");
  await page.locator(".runs .card", { hasText: "1 ask" }).click();
  await inColumn("pending", /Add the search page.*it comes after 3, 4, 5/);
  await inColumn("pending", /Parse tag lists.*the plan is not approved yet/);
  await page.locator(".banner").click();
  await shows(page, ".ask", "Describe tags in the manual");
  await shows(page, ".ask .prose li", "A tag that is given twice counts once.");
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
  assert.match(await page.innerText(".caption"), /5 tasks in a row, 4 to go\s+(14|25)89Final review/);
  const critical = await page.locator(".node.critical .key").allInnerTexts();
  assert.match(critical.join(), /^(1,4|2,5),8,9$/);
  await picture(page, "graph");

  await tab(page, "Timeline");
  const bars = page.locator(".row", { hasText: "Parse tag lists" }).locator(".lease");
  await bars.first().waitFor();
  // Its merge may have gone along with another task's.
  assert.match(
    (await bars.allTextContents()).join(),
    /^(implementer,(check,)+spec reviewer,){2}quality reviewer(,merge)*$/,
  );
  const lefts = await bars.evaluateAll((all) => all.map((bar) => bar.getBoundingClientRect().left));
  assert.ok(lefts.every((left, index) => index === 0 || left > lefts[index - 1]));
  await picture(page, "timeline");

  await visit(page, "Parse tag lists", "Brief");
  await shows(page, ".prose", "A tag that is given twice counts once.");
  await picture(page, "brief");
  await tab(page, "Changes");
  await shows(page, ".line.added", "dict.fromkeys");
  await page.getByRole("link", { name: /First try.*1 finding/ }).click();
  await shows(page, '.line:has-text("return [word for word") + .finding', "gives the tag twice");
  await picture(page, "changes");
  await tab(page, "Forum");
  await shows(page, "article", "RESULT");
  await page.getByLabel("Message").fill("Well caught.");
  await press(page, "Post");
  await shows(page, "article", /user:tester.*Well caught/);
  await picture(page, "forum");

  await visit(page, "Normalise addresses", "Checks");
  await page.locator("summary", { hasText: "failed (exit 1)" }).first().click();
  await shows(page, ".output", "test_trailing_slash FAILED");
  await picture(page, "checks");

  await visit(page, "Filter bookmarks", "Transcript");
  await shows(page, ".output", "Reading the store.");
  signal("speak");
  await shows(page, ".output", "Writing the filter.");
  await picture(page, "transcript");

  const phone = await open(`${address}#run=${status().run}`, { ...PHONE, colorScheme: "dark" });
  for (const view of ["Board", "Graph", "Timeline", "Inbox"]) {
    await tab(phone, view);
    await shows(phone, "main", "Store tags");
    await fits(phone);
  }
  const ground = () => getComputedStyle(document.body).backgroundColor;
  await press(phone, "Theme: auto");
  await phone.getByLabel("Theme: light").waitFor();
  assert.equal(await phone.evaluate(ground), await page.evaluate(ground));
  await press(phone, "Theme: light");
  await phone.getByLabel("Theme: dark").waitFor();
  assert.notEqual(await phone.evaluate(ground), await page.evaluate(ground));

  await visit(page, "Add the search page", "History");
  await press(page, "Tell");
  await confirm(page, "Keep it plain.");
  await shows(page, ".part", /user:tester.*Keep it plain/);

  // What is being typed outlasts news, and a crash of the gateway.
  await tab(page, "Inbox");
  await page.getByLabel("Your answer").fill("Yes, one tag a folder.");
  await picture(page, "inbox");
  await press(page, "Pause");
  await shows(page, ".totals", "Paused");
  kill("SIGKILL");
  await shows(page, ".offline", /does not answer.*subcrew up/);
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
  const gate = phone.getByLabel(`Gate ${status().asks[0].id}`);
  await gate.waitFor();
  // The new ask has no text yet.
  await gate.locator("button:disabled", { hasText: "Send back" }).waitFor();
  await press(gate, "Approve");
  // Closing the page would abort a call that is on its way.
  await gate.getByText("Approved by user:tester").waitFor();
  await phone.close();

  await tab(page, "Inbox");
  await shows(page, ".ask", "There is no manual.");
  await press(page, "Fail the task");
  await confirm(page);
  await shows(page, ".totals .pill", "Failed");
  await picture(page, "failed");
  await press(page, "Retry");
  await shows(page, "dialog", /Task 9.*of run sc-.*Its work so far is not used/);
  await confirm(page);
  await shows(page, ".totals", /Succeeded.*9 of 9 tasks merged/);
  await tab(page, "Timeline");
  await shows(page, ".row .mishap", "implementer");
  await picture(page, "timeline-end");
  await tab(page, "Board");
  await page.locator(".card", { has: page.getByText("Final review", { exact: true }) }).click();
  await tab(page, "Changes");
  await shows(page, ".replies", /Final review.*approves/);
  await tab(page, "Graph");
  await shows(page, ".chain", /9Final review: .*Final review$/);
  await picture(page, "graph-end");

  // A remark on a merged line becomes a revision.
  await visit(page, "Parse tag lists", "Changes");
  await page.locator(".line", { hasText: "dict.fromkeys" }).locator("button").click();
  await page.locator("dialog textarea").fill("Sort the tags.");
  await picture(page, "revise");
  await confirm(page);
  await shows(page, ".totals", /Succeeded.*10 of 10 tasks merged/);
  await visit(page, "Sort the tags", "Brief");
  await shows(page, ".prose", /src.tags.py:6.*dict.fromkeys/s);

  commit({ NEWS: "The base has moved.\n" });
  await press(page, "Sync");
  await shows(page, "dialog", "What main has gained");
  await confirm(page);
  await tab(page, "Run");
  await shows(page, '[aria-label="Report"]', /succeeded.*on the base/s);
  await shows(page, '[aria-label="Goal"]', "people can tag their bookmarks");
  await shows(page, '[aria-label="Branch"]', "The work is on the branch subcrew/sc-");
  await picture(page, "run");
  subcrew("finish", "--discard");
  await shows(page, '[aria-label="Branch"]', "was discarded");
  await page.getByRole("button", { name: "Revise" }).waitFor({ state: "detached" });
  assert.equal(loads, 0);
});
