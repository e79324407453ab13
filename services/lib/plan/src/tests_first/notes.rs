//! What the briefs of a tests-first plan say about its new order.

use std::sync::Arc;

use super::{
    Group,
    roles::{Role, expects_failure},
};
use crate::{Task, draft::Draft, text::clip};

/// What a brief spends on the tests that its code must pass, and the least that is worth it for one.
const DEMANDS_BYTES: usize = 8 << 10;
const DEMAND_BYTES: usize = 200;

const FOR_A_TEST: &str = "\
The plan was written for this test to come before its code, and to fail. But no work is merged while a \
test fails, so it comes after its code, and **it must now pass**. This overrides all that is said above \
about failing, about unfixed code, and about leaving the code alone.

Write the test from the task and the requirements, not from what the code happens to do. It must be one \
that would fail without that code. If it fails because the code is wrong or missing, mend the code, in \
whichever file: that is part of this task. Never skip or weaken the test, or mark it as expected to fail. \
If an earlier task has written just this test, the task needs no change.";

const FOR_A_RUN_OF_TESTS: &str = "\
The plan was written for its tests to come before their code, and to fail at first. But no work is merged \
while a test fails, so the tests and this task come after the code. Wherever the task expects a test to \
fail, **it must now pass**.";

const FOR_CODE: &str = "\
The plan was written for its tests to come first. But no work is merged while a test fails, so the tasks \
below come after this one, whatever is said above, and writing their new tests is no part of this task. They \
are here so that your code fits what they will demand, as far as they concern it. Where one of them changes \
an existing test that your code would break, update that test as it says, and no further.";

pub fn write(draft: &mut Draft, roles: &[Role], groups: &[Group]) {
    let (for_a_test, for_a_run): (Arc<str>, Arc<str>) =
        (FOR_A_TEST.into(), FOR_A_RUN_OF_TESTS.into());
    let is_test = |at: usize| matches!(roles[at], Role::FailingTest(_));
    for group in groups {
        let tests = group.moved.iter().filter(|&&at| is_test(at));
        let tests: Vec<_> = tests.map(|&at| &draft.tasks[at]).collect();
        let for_code: Arc<str> = format!("{FOR_CODE}\n\n{}", demands(&tests)).into();
        for &at in &group.code {
            draft.tasks[at].note = for_code.clone();
        }
        for &at in &group.moved {
            draft.tasks[at].note = if is_test(at) { &for_a_test } else { &for_a_run }.clone();
        }
    }
    // The code of these is done already, or is no part of the run.
    for at in (0..roles.len()).filter(|&at| is_test(at)) {
        let task = &mut draft.tasks[at];
        if task.is_open() && task.note.is_empty() && expects_failure(&task.text) {
            task.note = for_a_test.clone();
            let text = format!(
                "task {} orders a failing test, and no open task after it has the code; its implementer \
                 is told to make the test pass",
                task.key
            );
            draft.warn(draft.places[at], text);
        }
    }
}

/// What the tests are to show, without the orders about how to see them fail.
fn demands(tests: &[&Task]) -> String {
    let orders = pattern!(
        r"(?i)unfixed|do not (?:attempt|fix|implement)|counterexamples? found|mark (?:the )?task|\bcommit\b|\bgit add\b|after implementation"
    );
    let share = (DEMANDS_BYTES / tests.len().max(1)).max(DEMAND_BYTES);
    let demand = |test: &&Task| {
        let below = test.text.lines().skip(1);
        let details = below.filter(|line| !orders.is_match(line) && !expects_failure(line));
        let lines: Vec<_> = [&*test.title].into_iter().chain(details).collect();
        format!(
            "<later-test>\n{}\n</later-test>",
            clip(lines.join("\n").trim(), share)
        )
    };
    let mut listed: Vec<_> = tests
        .iter()
        .take(DEMANDS_BYTES / DEMAND_BYTES)
        .map(demand)
        .collect();
    let unlisted = tests.len() - listed.len();
    listed.extend((unlisted > 0).then(|| format!("There are {unlisted} more.")));
    listed.join("\n\n")
}
