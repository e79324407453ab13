// Two people decide on the same run: one on the board, and a colleague in a terminal. Then come tokens,
// and a gateway that is frozen, down, and replaced by another program.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import {
  agent,
  confirm,
  eventually,
  kill,
  open,
  picture,
  press,
  scenario,
  shows,
  start,
  status,
  subcrew,
  tab,
  visit,
} from "./browser.js";

agent(String.raw`
'implementer '[1-4]' 0') mkdir -p db/migrations; seq -f "ALTER TABLE t$task ADD c%g TEXT;" 40 >db/migrations/$task.sql; say_done ;;
'implementer 3 1') sed -i.old 's/c30 TEXT/c30 TEXT DEFAULT 0/' db/migrations/3.sql; rm db/migrations/3.sql.old; say_done ;;
'implementer '[56]' '*) if [ "$try" = 1 ] && [ "$SUBCREW_ROUND" = 0 ]; then printf 'No way.\nSTATUS: BLOCKED\n'; else hang; fi ;;`);

await scenario(async () => {
  const run = start(
    "Gates",
    ["One", "Two", "Three", "Four", "Five", "Six"].map((name) => [name, `${name}.txt`]),
  );
  const address = subcrew("board", run);
  const page = await open(address);
  const ids = Object.fromEntries(status().tasks.map((task) => [task.key, task.id]));
  const asked = () =>
    status(run)
      .asks.map((ask) => Object.keys(ids).find((key) => ids[key] === ask.node))
      .sort()
      .join();
  const card = (/** @type {string} */ hasText) =>
    page.locator(".ask:not(.settled)", { has: page.locator(".title", { hasText }) });
  await shows(page, ".banner", "6 asks need you");
  await tab(page, "Inbox");

  // A double click settles one ask, and no card moves.
  await card("1 One").getByText("c40 TEXT").first().waitFor();
  await page.waitForFunction(() => !document.querySelector(".loading"));
  const tops = () =>
    page.locator(".ask").evaluateAll((all) => all.map((it) => /** @type {HTMLElement} */ (it).offsetTop));
  const before = await tops();
  await card("1 One").getByRole("button", { name: "Approve" }).dblclick({ delay: 250 });
  await shows(page, ".settled", /1 One.*Approved by user:tester/s);
  assert.equal(asked(), "2,3,4,5,6");
  assert.deepEqual(await tops(), before);

  // Nor does a double click, or a second one soon after, undo a pause.
  await page.getByRole("button", { name: "Pause" }).dblclick({ delay: 250 });
  await shows(page, ".totals", "Paused");
  assert.equal(status().state, "paused");
  let decisions = 0;
  page.on("request", (request) => (decisions += Number(request.url().includes("Decide"))));
  await page.evaluate(() => {
    const button = /** @type {HTMLElement} */ (document.querySelector('[data-decides^="Resume"]'));
    new MutationObserver((_, observer) => {
      if (button.textContent === "Pause") {
        button.click();
        observer.disconnect();
      }
    }).observe(button, { characterData: true, subtree: true });
  });
  await press(page, "Resume");
  await page.locator('[data-decides^="Pause"]:not([aria-disabled])').waitFor();
  assert.equal(decisions, 1);
  assert.notEqual(status().state, "paused");

  // A colleague is first. Who decided what, and the draft, stay: also through a reload.
  await card("2 Two").getByLabel("What should change?").fill("My careful words.");
  subcrew("approve", "2");
  for (const reload of [true, false]) {
    await shows(page, ".settled", /Approved by user:tester.*Your text was not sent/s);
    assert.equal(await page.getByLabel("Your unsent text").inputValue(), "My careful words.");
    await (reload ? page.reload() : picture(page, "settled"));
  }

  // A text is used, or its writer is told.
  await card("3 Three").getByLabel("What should change?").fill("Give c30 a default.");
  for (const label of ["Approve", "Fail the task"]) {
    await press(card("3 Three"), label);
    await shows(page, "dialog", /Task 3, “Three”, of run sc-.*Your text is not sent.*Send back/);
    await press(page, "Go back");
  }
  await press(card("3 Three"), "Send back");
  await card("5 Five").getByLabel("Your ruling").fill("It cannot be done.");
  await press(card("5 Five"), "One more round");
  await shows(page, "dialog", /Your text is not sent.*Give this ruling/);
  await picture(page, "confirm");
  await press(page, "Go back");
  await press(card("5 Five"), "Fail the task");
  await confirm(page);
  await card("5 Five").getByText("Its ask was denied: It cannot be done.").waitFor();

  // The gate returns, and says so.
  await shows(
    page,
    ".ask .warning",
    /back, for the new commit \w+\. At \w+, user:tester sent it back:Give c30 a default/,
  );
  const news = card("3 Three").locator("details", { hasText: "What changed since" }).first();
  await news.locator(".line.added").waitFor();
  assert.deepEqual(await news.locator(".line:is(.added, .removed)").allTextContents(), [
    "30ALTER TABLE t3 ADD c30 TEXT;",
    "30ALTER TABLE t3 ADD c30 TEXT DEFAULT 0;",
  ]);
  await news.scrollIntoViewIfNeeded();
  await picture(page, "gate-returned");

  // A skip that was meant for a failed task does not hit a working one, from the board or a terminal.
  const printed = /subcrew (skip \S+ --seen \d+)/.exec(
    subcrew("status")
      .split("\n")
      .findLast((line) => line.includes(`skip ${ids[5]}`)) ?? "",
  );
  await press(card("5 Five"), "Skip");
  await shows(page, "dialog", /Task 5, “Five”, of run sc-.*“Gates”.*It has failed/);
  subcrew("retry", "5");
  await confirm(page);
  await shows(page, ".notice.bad", /Task 5 has moved on since you looked: it is at the stage/);
  await shows(page, ".settled", "Started afresh by user:tester");
  assert.throws(() => subcrew(...String(printed?.[1]).split(" ")), {
    status: 2,
    stderr: /has moved on since you looked/,
  });
  assert.equal(status().tasks[4].outcome, null);
  await press(page.locator(".notice"), "Dismiss");
  subcrew("deny", "6");

  // A link keeps its run when another starts, and the other's ask is in this inbox.
  await visit(page, "Five", "Brief");
  const copied = page.url();
  const second = start("Later", [["Else", "else.txt"]], []);
  await page.reload();
  await shows(page, ".heading", "Five");
  assert.equal(await page.innerText("h1"), "Gates");
  await shows(page, ".banner", "3 asks and 1 failed task need you");
  assert.equal(await page.title(), "(4) Gates · subcrew");
  for (const other of [copied.replace(run, second), copied.replace(`run=${run}&`, ""), copied.replace(ids[5], "5")]) {
    await page.goto(other);
    await page.waitForURL(copied);
  }
  await tab(page, "Inbox");
  await shows(page, ".ask", /Plan.*Later/);
  await tab(page, "Board");
  await page.getByLabel("Filter tasks").fill("failed");
  await eventually(async () => assert.deepEqual(await page.locator(".card .title").allInnerTexts(), ["6 Six"]));
  await page.getByLabel("Filter tasks").fill("");
  await page.locator(".brand").click();
  await shows(page, ".runs", /2 runs.*Later.*Waiting.*1 ask.*Gates.*2 asks and 1 failed task/);
  await shows(page, ".ask", "Four");
  await picture(page, "home");

  // A bad address signs nobody out.
  await page.goto(address.replace(/token=[^#]*/, "token=wrong"));
  await shows(page, ".notice.bad", /was not used.*not this gateway's/);
  await shows(page, "h1", "Gates");

  // A colleague who has only a token.
  const token = (/** @type {string} */ owner, /** @type {string} */ role) =>
    subcrew("admin", "token", "create", owner, "--role", role);
  const guest = await open(new URL(address).origin);
  const signIn = async (/** @type {string} */ secret) => {
    await guest.getByLabel("Token").fill(secret);
    await press(guest, "Sign in");
  };
  await signIn("sct_mistyped");
  await shows(guest, ".sign-in", "not this gateway's");
  await picture(guest, "sign-in");
  await signIn(token("reader", "viewer"));
  await guest.locator(".runs .card").click();
  await shows(guest, ".who", "user:reader (reads only)");
  await shows(guest, ".ask", "Your token may only read");
  await guest.goto(copied.replace("tab=brief", "tab=forum"));
  await shows(guest, "article", "START");
  assert.equal(await guest.locator("[data-decides], textarea").count(), 0);
  await press(guest, "Sign out");
  await signIn(token("operator", "operator"));
  await guest.getByLabel("Message").fill("Seen.");
  await press(guest, "Post");
  await shows(guest, "article", /user:operator.*Seen/);
  const { tokens } = /** @type {{tokens: {id: string, owner: string}[]}} */ (
    JSON.parse(subcrew("admin", "token", "list", "--json"))
  );
  subcrew("admin", "token", "revoke", String(tokens.find(({ owner }) => owner === "operator")?.id));
  await shows(guest, ".sign-in", "was revoked");
  await guest.close();

  // A frozen gateway is plainly offline, and no clock goes on.
  await shows(page, ".card", /Five.*implementer, (\d+m)?\d+s/);
  kill("SIGSTOP");
  try {
    await page.waitForFunction(() => document.querySelector(".offline") !== null);
    const frozen = await page.innerText("#app");
    assert.match(frozen, /Offline.*Last seen: Running.*does not answer.*subcrew up/s);
    assert.equal(await page.locator("[data-decides]:enabled").count(), 0);
    await picture(page, "offline");
    await page.waitForRequest(/proof/);
    assert.equal(await page.innerText(".tally"), /\d+ of .*/.exec(frozen)?.[0]);
  } finally {
    kill("SIGCONT");
  }
  await shows(page, ".connection", "Live");

  // Another program takes the port. Nothing that it hears, or that its page can read, opens the board again.
  const secret = String((await (await page.waitForRequest(/ListRuns/)).allHeaders()).authorization).replace(
    "Bearer ",
    "",
  );
  assert.match(secret, /^sct_/);
  subcrew("cancel", run);
  subcrew("down");
  /** @type {string[]} */
  const heard = [];
  const other = createServer((request, response) => {
    heard.push(JSON.stringify([request.url, request.headers]));
    response.end("Another program");
  });
  await once(other.listen(Number(new URL(address).port), "127.0.0.1").unref(), "listening");
  await shows(page, ".offline", "Another program answers");
  await page.goto(address);
  const stored = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, document.cookie]));
  const all = heard.join() + stored;
  assert.ok(!all.includes(secret));
  const tickets = new Set(all.match(/ticket\.[\w.]+/g));
  assert.ok(tickets.size >= 2);
  const fresh = new URL(subcrew("board"));
  const opens = async (/** @type {string} */ presented) => (await fetch(`${fresh.origin}/?token=${presented}`)).status;
  assert.deepEqual(await Promise.all([secret, ...tickets].map(opens)), [200, ...[...tickets].map(() => 401)]);
});
