//! A run's report, as Markdown.

mod evidence;

use subcrew_proto::{self as pb, RunState, Word};

use crate::{
    attention,
    markdown::plain,
    path::Graph,
    run::totals,
    text::{duration, short},
    times::{HEADS, Row, Times},
    usage::{PLANNING, cost, planning, tokens},
};
use evidence::Evidence;

/// The run was `plan write`'s, so its plan is all that it has to show.
pub fn has_only_planned(run: &pb::Run) -> bool {
    let has_tasks = run.tasks.iter().any(|task| !task.key.is_empty());
    run.state() == RunState::Succeeded && !run.plan_blob.is_empty() && !has_tasks
}

/// What the research found, or else the work, with each task's evidence.
pub fn report(run: &pb::Run, events: &[pb::LoggedEvent]) -> String {
    if !run.report.is_empty() {
        return format!("{}\n", run.report.trim_end());
    }
    let (title, state) = (plain(&run.title), run.state().word());
    let totals = totals(run, run.updated_ms);
    let mut text = format!("# {title}\n\nRun `{}`, {state}: {totals}.\n", run.id);
    if !run.reason.is_empty() {
        text += &format!("\nCause: {}\n", plain(&run.reason));
    }
    if !run.branch.is_empty() {
        let (base, head) = (short(&run.base), short(&run.head));
        text += &format!("\nBranch `{}`, from `{base}` to `{head}`.\n", run.branch);
    }
    for warning in &run.warnings {
        text += &format!("\nWarning: {}\n", plain(warning));
    }
    for group in attention::of(run, events).chunk_by(|a, b| a.kind == b.kind) {
        text += &format!("\n## {}\n\n", group[0].kind.heading());
        for item in group {
            text += &format!("- **{}:** {}\n", plain(&item.source()), plain(&item.text));
        }
    }
    text + "\n## The run\n" + &evidence(run, events) + &time(run, events)
}

/// Where the time went, by task and by stage, and the critical path.
fn time(run: &pb::Run, events: &[pb::LoggedEvent]) -> String {
    let times = Times::of(run, events, run.updated_ms);
    let table = |first: &str, rows: Vec<Row>| {
        let line = |row: Row| format!("| {} | {} |\n", plain(&row.name), row.cells.join(" | "));
        let (heads, rows) = (
            HEADS.join(" | "),
            String::from_iter(rows.into_iter().map(line)),
        );
        format!("\n| {first} | {heads} |\n|---|--:|--:|--:|--:|\n{rows}")
    };
    let path = Graph::of(run, events).critical_path(run, &times);
    if path.is_empty() {
        return String::new();
    }
    let step = |&index: &usize| match &run.tasks[index] {
        task if task.key.is_empty() => plain(&task.title),
        task => plain(&task.key),
    };
    format!(
        "\n## Time\n\nThe critical path: {}.\n{}{}",
        Vec::from_iter(path.iter().map(step)).join(", "),
        table("task", times.by_task(run)),
        table("stage", times.by_stage()),
    )
}

/// The run's table, and what the log shows of each task.
pub(crate) fn evidence(run: &pb::Run, events: &[pb::LoggedEvent]) -> String {
    let evidence = Evidence::of(events);
    let mut text = evidence.list(&run.id);
    text += &table(run, &evidence);
    for task in &run.tasks {
        let list = evidence.list(&task.id);
        match (task.key.as_str(), plain(&task.title)) {
            _ if list.is_empty() => {}
            ("", title) => text += &format!("\n## {title}\n{list}"),
            (key, title) => text += &format!("\n## Task {}: {title}\n{list}", plain(key)),
        }
    }
    text
}

fn table(run: &pb::Run, evidence: &Evidence) -> String {
    let row = |task: &pb::Node| {
        let usage = task.usage.unwrap_or_default();
        let time = (usage.duration_ms > 0).then(|| duration(usage.duration_ms as i64));
        let cells = [
            plain(&task.key),
            plain(&task.title),
            crate::node::view(task).state,
            task.rounds.to_string(),
            plain(&evidence.gates(&task.id)),
            time.unwrap_or_default(),
            tokens(&usage).unwrap_or_default(),
            cost(&usage).unwrap_or_default(),
        ];
        format!("| {} |\n", cells.join(" | "))
    };
    let planning = planning(run).map(|usage| {
        let [tokens, cost] = [tokens(&usage), cost(&usage)].map(Option::unwrap_or_default);
        let time = duration(usage.duration_ms as i64);
        format!("|  | {PLANNING} |  |  |  | {time} | {tokens} | {cost} |\n")
    });
    match run
        .tasks
        .iter()
        .map(row)
        .chain(planning)
        .collect::<String>()
    {
        rows if rows.is_empty() => rows,
        rows => format!(
            "\n| task | title | state | fixes | gates | agent time | tokens | cost |\n\
             |---|---|---|--:|---|--:|--:|--:|\n{rows}"
        ),
    }
}
