// The board's counts, reasons and times against those of `status` and `report`, through runs that divide,
// fail, pause, lose their process and are cancelled.

/** @import {Page} from "playwright-core" */
import assert from "node:assert/strict";
import {
  agent,
  commit,
  confirm,
  eventually,
  kill,
  open,
  picture,
  press,
  scenario,
  shows,
  signal,
  start,
  status,
  subcrew,
  tab,
  visit,
} from "./browser.js";

// Each check of a task that writes a `slow-` file takes two seconds, once the test lets the first one go on.
commit({
  "check.sh":
    'if [ "$(ls | grep -c ^slow-)" = 1 ]; then until [ -e "$SPOOL/checks" ]; do sleep 0.1; done; sleep 2; fi\n',
});
agent(String.raw`
'implementer 1 0') printf '### Task 1: Left\nA.\n\n### Task 2: Right\nB.\nSTATUS: EXPAND\n' ;;
'implementer 1.'*) await parts; mkdir -p parts; echo $task >parts/$task; say_done ;;
'spec-reviewer none 0') if [ "$try" = 1 ]; then reject 'the parts do not fit'; else approve; fi ;;
'implementer none '*) await fix; mkdir -p parts; echo fixed >parts/fixed; say_done ;;
'implementer 3 0') await shared; implement ;;
'implementer 5 0') printf 'No way.\nSTATUS: BLOCKED\n' ;;`);

/**
 * The rows of one of the report's tables of times.
 * @param {string} run
 * @param {string} first
 */
function reported(run, first) {
  const lines = subcrew("report", run).split(`| ${first} | work |`)[1].split("\n\n")[0].split("\n").slice(2);
  return lines.map((line) =>
    line
      .replaceAll("\\", "")
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
}

/**
 * Waits until the header and every card say what `status` does. Only a running run's clock may differ.
 * @param {Page} page
 * @param {string} run
 */
async function agrees(page, run) {
  await tab(page, "Board");
  await eventually(async () => {
    const [text, { state, tasks }] = [subcrew("status", run), status(run)];
    const [pill, tally] = [await page.innerText(".totals .pill"), await page.innerText(".tally")];
    assert.equal(pill.toLowerCase(), state);
    assert.ok(
      text.includes(state === "running" ? `: ${tally.replace(/[^ ]*$/, "")}` : `: ${tally}.`),
      `${tally} in ${text}`,
    );
    const cards = await page.locator(".card").evaluateAll((all) =>
      all.map((card) => ({
        id: card.getAttribute("data-task"),
        stage: card.closest("[data-stage]")?.getAttribute("data-stage"),
        says: card.querySelector(".status")?.textContent ?? "",
        time: card.querySelector(".facts > :not(.fixes)")?.textContent ?? "",
        isCut: [...card.querySelectorAll(".status, .status span")].some((it) => it.scrollWidth > it.clientWidth + 1),
      })),
    );
    assert.equal(cards.length, tasks.length);
    for (const task of tasks) {
      const card = cards.find(({ id }) => id === task.id);
      const row = text.split("\n").find((line) => line.startsWith(`${task.key ?? task.id} `)) ?? "";
      assert.ok(card && !card.isCut && card.stage === task.stage.replace("-", " "), task.title);
      assert.ok(row.includes(` ${card.time} `), `${card.time} in ${row}`);
      assert.ok(
        task.activity === "working" || card.says === task.waits || row.includes(`  ${card.says}  `),
        `${card.says} in ${row}`,
      );
    }
  });
  if (status(run).state !== "running") {
    await tab(page, "Timeline");
    const table = (/** @type {string} */ rows, /** @type {string} */ cells) =>
      page
        .locator(rows)
        .evaluateAll(
          (all, cells) => all.map((row) => [...row.querySelectorAll(cells)].map((it) => it.textContent)),
          cells,
        );
    await eventually(async () => {
      assert.deepEqual(await table("a.row", ".title, .cells > *"), reported(run, "task"));
      assert.deepEqual(await table(".stages tr:not(.head)", "td"), reported(run, "stage"));
    });
  }
}

/** @param {string} cell */
function seconds(cell) {
  const [, minutes = 0, rest = 0] = /^(?:(\d+)m)?(\d+)s/.exec(cell) ?? [];
  return 60 * Number(minutes) + Number(rest);
}

await scenario(async () => {
  const run = start(
    "Figures",
    [
      ["Divide", "parts/"],
      ["After", "task-2.txt", "Task 1"],
      ["Share", "task-3.txt"],
      ["Share too", "task-3.txt"],
      ["Stuck", "task-5.txt"],
    ],
    [],
  );
  const page = await open(subcrew("board", run));
  const go = async (/** @type {string} */ run) => {
    await page.goto(page.url().replace(/#.*/, `#run=${run}`));
  };
  await shows(page, ".card", "the plan is not approved yet");
  await agrees(page, run);
  subcrew("approve", status().asks[0].id);
  await tab(page, "Board");
  await shows(page, ".card", /After.*it comes after 1 \(whose parts are not all done\)/);
  await shows(page, ".card", /Share too.*it shares files with task 3/);
  await shows(page, ".card", /Stuck.*needs you/);
  await agrees(page, run);
  await picture(page, "reasons");

  // The join rejects, and the critical path runs through the fix.
  signal("parts", "shared");
  await shows(page, ".card", /Fix the findings.*implementer/);
  await shows(page, ".totals", "4 of 6 tasks merged");
  await tab(page, "Graph");
  await shows(page, ".chain", /^1\.11\.2Fix the findings of .*Join the parts of task 112Final review$/);
  await picture(page, "graph-join");

  // The process is down for a while. That is no work of the fix.
  kill("SIGKILL");
  const killed = Date.now();
  await shows(page, ".connection", "Offline");
  await eventually(async () => assert.ok(Date.now() - killed > 3000));
  subcrew("pause", run);
  signal("fix");
  await shows(page, ".totals", "Paused");
  await agrees(page, run);
  const [, , , , outage] = reported(run, "task").find(([name]) => name.startsWith("Fix the findings")) ?? [];
  assert.ok(seconds(outage) >= 3, outage);
  await page.locator(".row", { hasText: "Fix the findings" }).locator(".wait.outage").waitFor();

  // A failed task is on the critical path, however long the other chains are.
  subcrew("deny", "5");
  await tab(page, "Graph");
  await shows(page, ".chain", /^5Final review$/);
  subcrew("resume", run);
  await shows(page, ".totals", /Failed.*5 of 6 tasks merged, 1 failed/);
  await agrees(page, run);
  await picture(page, "timeline-failed");
  await tab(page, "Run");
  await shows(page, '[aria-label="Cause"]', /5 Stuck.*its ask was denied/);
  await shows(page, '[aria-label="Report"]', "The critical path: 5, Final review.");
  await picture(page, "run-failed");

  // Checks queue, and only their own time is work. The run is cancelled with 3 of 5 merged.
  agent(`'implementer '[123]' 0') echo >slow-$task; say_done ;;\n'implementer 4 0') hang ;;`);
  const queue = start("Queue", [
    ["A", "slow-1"],
    ["B", "slow-2"],
    ["C", "slow-3"],
    ["D", "d"],
    ["E", "e", "Task 4"],
  ]);
  await go(queue);
  await tab(page, "Board");
  await page.locator(".card", { hasText: "other checks on its host come first" }).nth(1).waitFor();
  signal("checks");
  await shows(page, ".totals", "3 of 5 tasks merged");
  await press(page, "Cancel run");
  await shows(page, "dialog", new RegExp(`Run ${queue}, “Queue”`));
  await confirm(page);
  await shows(page, ".totals", /Cancelled.*3 of 5 tasks merged/);
  await agrees(page, queue);
  const [, work, waiting] = reported(queue, "stage").find(([name]) => name === "check") ?? [];
  assert.ok(seconds(work) >= 6 && seconds(waiting) >= 6, `${work} ${waiting}`);
  const checks = await page.locator('a.row[data-task] [data-who="check"]').evaluateAll((all) =>
    all
      .filter((it) => /, ([2-9]|\d\d)s/.test(String(it.getAttribute("title"))))
      .map((it) => it.getBoundingClientRect())
      .map(({ left, right }) => [left, right]),
  );
  checks.sort((a, b) => a[0] - b[0]);
  assert.ok(
    checks.length >= 3 && checks.every(([left], index) => index === 0 || left > checks[index - 1][1] - 10),
    `checks overlap: ${checks}`,
  );
  await picture(page, "timeline-queue");

  // A graph of two that was built by hand. One lens rejects it.
  agent(String.raw`
implementer*) if [ "$(grep -c '^final-reviewer' "$SPOOL/turns")" = 0 ]; then echo "$SUBCREW_NODE" >"$SUBCREW_NODE.txt"; say_done; else printf 'No.\nSTATUS: BLOCKED\n'; fi ;;
final-reviewer*) case $SUBCREW_PURPOSE in security) reject 'it leaks' ;; spec) echo "- LOW $(changed):1 a small thing"; approve ;; *) approve ;; esac ;;`);
  const create = (/** @type {string} */ title, /** @type {string} */ tags, /** @type {string[]} */ ...more) =>
    JSON.parse(
      subcrew(
        "issues",
        "create",
        title,
        "-b",
        "Acceptance: works",
        "--tags",
        `proto:hierarchical-work-v1,${tags}`,
        "--json",
        ...more,
      ),
    ).id;
  const root = create("By hand", "kind:root,node:root");
  subcrew("issues", "update", root, "--remove-tag", "node:agent");
  const [first, second] = ["First", "Second"].map((title) => create(title, "kind:spawn,ctx:clean", "--parent", root));
  subcrew("issues", "dep", first, "blocks", second);
  subcrew("run", "--root", root, "--yes", "--detach");
  await go(root);
  await shows(page, ".totals", /Waiting.*2 of \d tasks merged/);
  await agrees(page, root);
  await tab(page, "Board");
  await shows(page, ".card.bad", /Final review: security.*rejected/);
  await shows(page, ".card.good", /Final review: spec.*success/);
  await visit(page, /^Final review$/, "Changes");
  await shows(page, ".line + .finding", /Final review of (security.*it leaks|spec.*a small thing)/);
  assert.equal(await page.locator(".finding").count(), 2);
  assert.deepEqual(
    (await page.locator(".diff summary code").allInnerTexts()).sort(),
    [`${first}.txt`, `${second}.txt`].sort(),
  );
  await picture(page, "final-review");
});
