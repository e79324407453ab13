//! The library, through its public interface.

mod briefs;
mod doubts;
mod formats;
mod input;
mod markdown;
mod newer_formats;
mod order;
mod progress;
mod relatives;
mod round_trip;
mod statuses;
mod tests_first;
mod wild;

use std::path::{Path, PathBuf};

use subcrew_plan::{
    Document, Format, Options, Plan, PlanError, Source, Task, TaskState, load, read,
};

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples")
}

fn sample_source(format: Format) -> Source {
    let name = match format {
        Format::Markdown => "markdown/plan.md".to_owned(),
        Format::Checklist => "checklist/TODO.md".to_owned(),
        Format::Phases => "phases/plan.md".to_owned(),
        Format::Cursor => "cursor/shelf_1a2b.plan.md".to_owned(),
        folder => folder.to_string(),
    };
    load(&samples().join(name)).expect("a sample loads")
}

fn sample(format: Format) -> Plan {
    read(&sample_source(format), &Options::default()).expect("a sample reads")
}

fn source(text: &str) -> Source {
    Source {
        documents: vec![Document {
            path: "p.md".to_owned(),
            text: text.to_owned(),
        }],
    }
}

fn plan(text: &str) -> Plan {
    read(&source(text), &Options::default()).expect("the plan reads")
}

fn files(files: &[(&str, &str)]) -> Plan {
    let document = |&(path, text): &(&str, &str)| Document {
        path: path.to_owned(),
        text: text.to_owned(),
    };
    let documents = files.iter().map(document).collect();
    read(&Source { documents }, &Options::default()).expect("the plan reads")
}

fn error(text: &str) -> PlanError {
    read(&source(text), &Options::default()).expect_err("the plan is refused")
}

fn task<'a>(plan: &'a Plan, key: &str) -> &'a Task {
    plan.tasks
        .iter()
        .find(|task| task.key == key)
        .expect("the task exists")
}

fn brief(plan: &Plan, key: &str) -> String {
    plan.brief(task(plan, key))
}

/// The plan on one line: `1x 2-<1 3<1,2` is a done task, a skipped one that waits for it, and an
/// open one that waits for both.
fn shape(plan: &Plan) -> String {
    let task = |task: &Task| {
        let state = match task.state {
            TaskState::Open => "",
            TaskState::Done => "x",
            TaskState::Skipped => "-",
        };
        let arrow = if task.blocked_by.is_empty() { "" } else { "<" };
        format!("{}{state}{arrow}{}", task.key, task.blocked_by.join(","))
    };
    plan.tasks.iter().map(task).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_holds(text: &str, present: &[&str], absent: &[&str]) {
    for words in present {
        assert!(text.contains(words), "{words:?} is missing from:\n{text}");
    }
    for words in absent {
        assert!(!text.contains(words), "{words:?} is in:\n{text}");
    }
}
