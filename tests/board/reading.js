// What people, agents and programs wrote reads as they wrote it.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import {
  agent,
  commit,
  confirm,
  eventually,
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

const FENCE = "```";
const GLOBS = String.raw`Cover src/**/*.ts and lib/**/*.ts, __init__.py, and \d+\.\d+ in Vec<T>.`;
writeFileSync(
  `${process.env.SPOOL}/plan`,
  `# Release notes

### Task 1: Write them
${GLOBS}

| flag | means |
|---|---|
| \`-a\` | all |

${FENCE}\`md
${FENCE}sh
make notes
${FENCE}
${FENCE}\`

Prose again.
`,
);
commit({
  "dos.txt": "one\ntwo\n",
  "check.sh": String.raw`echo Checking.; [ ! -e red ] || { seq -f 'line %g of a long output' 20000; printf '\033[1;31mFAILED\033[0m at the end\033[K\n'; exit 1; }`,
});
agent(String.raw`
planner*) reply plan PLANNED ;;
'implementer 1 0') seq -f 'step %g' 300; await more; seq -f 'later %g' 300; await done; touch red; say_done ;;
'implementer 1 1') rm red; mkdir tests; echo 'def test_it(): assert True' >tests/test_it.py; echo 'x = 1' >it.py; seq 5 >'release notes.md'; seq 5 >notes.md; printf 'one\r\ntwo' >dos.txt; say_done ;;
'spec-reviewer 1 1') if [ "$try" = 1 ]; then echo '- HIGH notes.md:2 made up'; else printf -- '- HIGH release notes.md:4 is wrong\nVERDICT: REJECT\n'; fi ;;
'implementer 1 2') yes "$(printf '%01000d' 1)" | head -n 8500 >z1.txt; echo >z2.txt; say_done ;;
'spec-reviewer 1 2') hang ;;`);

await scenario(async () => {
  subcrew("run", "--goal", "Write the release notes", "--detach");
  const page = await open(subcrew("board", status().run));
  const isAsWritten = async (/** @type {string} */ within) => {
    await shows(page, `${within} .prose p`, GLOBS);
    assert.deepEqual(await page.locator(`${within} .prose td`).allInnerTexts(), ["flag", "means", "-a", "all"]);
    assert.deepEqual(await page.locator(`${within} .prose pre`).allTextContents(), [
      `${FENCE}sh\nmake notes\n${FENCE}\n`,
    ]);
    await shows(page, `${within} .prose p`, "Prose again.");
  };
  await tab(page, "Inbox");
  await isAsWritten(".ask");
  await picture(page, "goal-plan");
  await press(page, "Approve and start");
  await tab(page, "Run");
  await shows(page, '[aria-label="Goal"]', "Write the release notes");
  await visit(page, "Write them", "Brief");
  await isAsWritten(".part");

  // A live transcript opens at its end. What the reader has selected stays, and stays where it is.
  await tab(page, "Transcript");
  await shows(page, ".output", "step 300");
  const pane = page.locator(".output");
  const distance = () => pane.evaluate((it) => it.scrollHeight - it.scrollTop - it.clientHeight);
  assert.ok((await distance()) < 8);
  const selected = () =>
    page.evaluate(() => [String(getSelection()).trim(), getSelection()?.getRangeAt(0).getBoundingClientRect().top]);
  await pane.evaluate((it) =>
    getSelection()?.selectAllChildren(/** @type {Element} */ (it.querySelector("pre > :last-child"))),
  );
  const before = await selected();
  signal("more");
  await shows(page, ".output", "later 300");
  assert.deepEqual(await selected(), before);
  await pane.evaluate((it) => {
    getSelection()?.removeAllRanges();
    it.scrollTop = it.scrollHeight;
  });
  signal("done");
  await shows(page, ".output", "Spec reviewer, fix 2");
  assert.ok((await distance()) < 8);

  await page.locator(".evidence summary", { hasText: "Its tests pass without its code" }).click();
  await shows(page, ".evidence", "Checking.");
  await shows(page, ".heading", "see evidence");

  await tab(page, "Checks");
  await page.locator("summary", { hasText: "failed (exit 1)" }).first().click();
  const red = page.locator(".output span", { hasText: /^FAILED$/ });
  assert.equal(await red.evaluate((it) => getComputedStyle(it).color), "rgb(189, 41, 54)");
  const failed = page.locator(".output", { has: page.getByText("FAILED") });
  assert.ok(await failed.evaluate((it) => it.scrollTop > 1000 && it.scrollHeight - it.scrollTop - it.clientHeight < 8));
  assert.match(await failed.innerText(), /line 20000 of a long output\nFAILED at the end\s*$/);
  await picture(page, "check-output");
  assert.doesNotMatch(await failed.innerText(), /^line 3000 of/m);
  await press(failed, "Show earlier output");
  await eventually(async () => assert.match(await failed.innerText(), /^line 3000 of/m));

  await tab(page, "Changes");
  await shows(page, ".diff .warning", /Not all of the change.*cut here, at 8 MiB.*git diff/);
  await shows(page, ".diff summary", /z1.txt.*incomplete/);
  await page.getByRole("link", { name: /Fix 1.*1 finding$/ }).click();
  const file = (/** @type {string} */ path) =>
    page.locator(".diff details", { has: page.locator("summary code").getByText(path, { exact: true }) });
  await file("release notes.md")
    .locator('.line:has(code:text-is("4")) + .finding:not(.void)', { hasText: "is wrong" })
    .waitFor();
  assert.deepEqual(await file("notes.md").locator(".finding.void header").allTextContents(), [
    "HighSpec review, which does not count",
  ]);
  assert.deepEqual(await file("dos.txt").locator(".added code").allTextContents(), ["oneCRLF", "twono line end"]);
  await picture(page, "findings");

  // While the task is open, a remark on a line is a ruling for its implementer.
  await file("dos.txt").locator(".added button").first().click();
  await confirm(page, "Keep line feeds.");
  await tab(page, "History");
  await shows(page, ".part", /Keep line feeds.*dos.txt:1/s);
  await picture(page, "history");
  subcrew("cancel");
});
