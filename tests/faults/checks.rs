//! What must hold after the faults. Each check returns what is wrong.

use std::collections::BTreeMap;

use serde_json::Value;
use subcrew_tests::world::text;

use crate::user::{TASKS, User, of_type};

/// The tables in which the projection differed from one built anew from the log. They are mended, so
/// events that are read afterwards are the log's own.
pub fn projection(user: &User) -> Vec<String> {
    let rebuilt = user.subcrew("100", &["admin", "rebuild", "--json"]);
    let rebuilt = rebuilt.exits(0).json();
    let tables = rebuilt["repaired"].as_array().unwrap().iter();
    let differs = |table| format!("the table {table} differs from a rebuilt one");
    tables.map(differs).collect()
}

/// Each acknowledged command is in the log once, and no other is there twice.
pub fn commands(user: &User, events: &[Value]) -> Vec<String> {
    let mut wrong = Vec::new();
    for command in user.acknowledged.lock().unwrap().iter() {
        let is_it = |it: &&Value| {
            it.pointer(command.field)
                .is_some_and(|it| *it == command.value)
        };
        let times = of_type(events, command.event).filter(is_it).count();
        if times == 0 {
            wrong.push(format!("{command:?} is not in the log"));
        }
    }
    let mut times = BTreeMap::<_, usize>::new();
    for event in events {
        let mark = match text(&event["type"]) {
            "run_started" => &event["run"],
            "ask_settled" => &event["node"],
            "node_created" if event["run"].is_null() => &event["data"]["title"],
            "message_posted" if event["run"].is_null() => &event["data"]["body"],
            _ => continue,
        };
        *times.entry(text(mark)).or_default() += 1;
    }
    let doubled = times.into_iter().filter(|(_, times)| *times > 1);
    wrong.extend(doubled.map(|(mark, times)| format!("{mark:?} is in the log {times} times")));
    wrong
}

pub fn runs(events: &[Value]) -> impl Iterator<Item = &str> {
    of_type(events, "run_started").map(|event| text(&event["run"]))
}

/// Each task has one merge in the log, and the remote's branch is those merges, with the tasks' files.
pub fn merges(user: &User, events: &[Value]) -> Vec<String> {
    let mut wrong = Vec::new();
    for run in runs(events) {
        let of_run = |kind| of_type(events, kind).filter(move |event| event["run"] == run);
        let branch = format!("subcrew/{run}");
        let files = user.at_origin(&["ls-tree", "--name-only", &branch]).stdout;
        for key in (1..=TASKS).map(|key| key.to_string()) {
            let is_task = |node: &Value| {
                of_run("node_created").any(|it| it["node"] == *node && it["data"]["key"] == key)
            };
            let times = of_run("merge_accepted").filter(|it| is_task(&it["node"]));
            let times = times.count();
            if times != 1 {
                wrong.push(format!("task {key} of {run} was merged {times} times"));
            }
            if !files.contains(&format!("task-{key}.txt")) {
                wrong.push(format!("{branch} lacks the work of task {key}"));
            }
        }
        let logged = of_run("merge_accepted").map(|it| text(&it["data"]["commit"]));
        let range = format!("main..{branch}");
        let pushed = user.at_origin(&["rev-list", "--first-parent", "--reverse", &range]);
        if !logged.eq(pushed.stdout.lines()) {
            wrong.push(format!("{branch} is not the merges that the log has"));
        }
    }
    wrong
}

pub fn verify<'a>(user: &User, runs: impl Iterator<Item = &'a str>) -> Vec<String> {
    let verified = runs.map(|run| (run, user.subcrew("100", &["verify", run])));
    let failed = verified.filter(|(_, outcome)| outcome.code != Some(0));
    let say = |(run, outcome)| format!("{run} fails to verify: {outcome:?}");
    failed.map(say).collect()
}
