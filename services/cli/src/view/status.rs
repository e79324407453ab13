//! A run's tasks, as `status` and the live display show them.

use std::collections::BTreeMap;

use subcrew_proto::{self as pb, Activity, Outcome, Stage};
use subcrew_view::{
    attention::Item,
    node::handle,
    run::totals,
    usage::{PLANNING, cost, planning, tokens},
};

use super::{
    duration,
    ending::{attention, headline, next_steps},
};
use crate::terminal::{Cell, Page, Tone};

/// Lines of an agent's last words. `show` has them whole.
const DETAIL_LINES: usize = 8;

pub fn status(run: &pb::Run, items: &[Item], now_ms: i64, width: usize) -> Page {
    let mut page = Page::new();
    page.line(Tone::Strong, &run.title)
        .append(headline(run, now_ms))
        .warnings(&run.warnings);
    if !run.schedule.is_empty() {
        page.labelled(Tone::Plain, "Schedule: ", &run.schedule);
    }
    if !run.allowed.is_empty() {
        page.labelled(Tone::Plain, "Allowed risks: ", &run.allowed.join(", "));
    }
    if !run.tasks.is_empty() {
        page.blank().table(&table(run, now_ms), width);
    }
    page.append(holds(run));
    // A task that was called off with its run has only the run's reason to give.
    let has_news = |task: &&pb::Node| {
        let settled = matches!(task.outcome(), Outcome::Success | Outcome::Skipped);
        !settled
            && task.activity() != Activity::HeldUp
            && !task.detail.is_empty()
            && task.detail != run.reason
    };
    for task in run.tasks.iter().filter(has_news) {
        let lines: Vec<_> = task.detail.trim().lines().collect();
        let last = &lines[lines.len().saturating_sub(DETAIL_LINES)..];
        let label = format!("Task {}: ", handle(task));
        page.blank()
            .labelled(Tone::Strong, &label, &last.join("\n"));
    }
    page.append(attention(run, items)).append(next_steps(run));
    page
}

/// One line for each reason for which tasks are held up.
fn holds(run: &pb::Run) -> Page {
    let mut reasons = BTreeMap::<&str, Vec<&str>>::new();
    for task in run
        .tasks
        .iter()
        .filter(|task| task.activity() == Activity::HeldUp)
    {
        reasons.entry(&task.detail).or_default().push(handle(task));
    }
    let mut page = Page::new();
    if !reasons.is_empty() {
        page.blank();
    }
    for (reason, tasks) in reasons {
        page.labelled(
            Tone::Strong,
            &format!("Held up ({}): ", tasks.join(", ")),
            reason,
        );
    }
    page
}

fn table(run: &pb::Run, now_ms: i64) -> Vec<Vec<Cell>> {
    let row = |task: &pb::Node| {
        let usage = task.usage.unwrap_or_default();
        let spent = (usage.duration_ms > 0).then(|| duration(usage.duration_ms as i64));
        vec![
            (Tone::Strong, handle(task).into()),
            state(task),
            (Tone::Plain, now(task, now_ms)),
            (Tone::Plain, task.rounds.to_string()),
            (Tone::Plain, spent.unwrap_or_default()),
            (Tone::Plain, tokens(&usage).unwrap_or_default()),
            (Tone::Plain, cost(&usage).unwrap_or_default()),
            (Tone::Plain, task.title.clone()),
        ]
    };
    let mut rows: Vec<_> = run.tasks.iter().map(row).collect();
    rows.extend(planning(run).map(|usage| {
        let spent = duration(usage.duration_ms as i64);
        let [tokens, cost] = [tokens(&usage), cost(&usage)].map(Option::unwrap_or_default);
        let cells = ["", "", "", "", &spent, &tokens, &cost, PLANNING];
        cells.map(|cell| (Tone::Plain, cell.to_owned())).into()
    }));
    let heads = [
        "TASK", "STAGE", "NOW", "FIXES", "TIME", "TOKENS", "COST", "TITLE",
    ];
    let head = heads.iter().enumerate().map(|(column, head)| {
        let used = rows.iter().any(|row| !row[column].1.is_empty());
        (Tone::Faint, if used { head } else { "" }.into())
    });
    rows.insert(0, head.collect());
    rows
}

/// At most `height` lines. If not every task fits, those under way come first, then those to come.
pub fn live(run: &pb::Run, now_ms: i64, height: usize, width: usize) -> Page {
    let room = height.saturating_sub(2).max(1);
    let mut shown: Vec<_> = run.tasks.iter().enumerate().collect();
    shown.sort_by_key(|(_, task)| match (task.activity(), task.outcome()) {
        (Activity::Working, _) => 0,
        (Activity::Asking | Activity::BackingOff, _) | (_, Outcome::Failure) => 1,
        (_, Outcome::Unspecified) if task.stage() != Stage::Pending => 2,
        (_, Outcome::Unspecified) => 3,
        _ => 4,
    });
    shown.truncate(room);
    shown.sort_by_key(|(index, _)| *index);

    let row = |(_, task): &(usize, &pb::Node)| {
        let round = (task.rounds > 0).then(|| format!("fix {}", task.rounds));
        vec![
            (Tone::Strong, task.key.clone()),
            state(task),
            (Tone::Warning, round.unwrap_or_default()),
            (Tone::Faint, now(task, now_ms)),
            (Tone::Plain, task.title.clone()),
        ]
    };
    let mut rows: Vec<_> = shown.iter().map(row).collect();
    let mut summary = match run.tasks.as_slice() {
        [] if run.goal.is_empty() => "preparing the plan".into(),
        [] => "planning".into(),
        _ => totals(run, now_ms),
    };
    if run.tasks.len() > room {
        summary += &format!(" ({} more not shown)", run.tasks.len() - room);
    }
    rows.push(vec![(Tone::Faint, summary)]);
    let mut page = Page::new();
    page.table(&rows, width);
    page
}

/// A node's stage, or its outcome once it has one.
pub fn state(node: &pb::Node) -> Cell {
    let view = node.view.clone().unwrap_or_default();
    (view.tone().into(), view.state)
}

/// How long a task's job has run, or what the task waits for.
fn now(task: &pb::Node, now_ms: i64) -> String {
    let wait = task.view.as_ref().map_or("", |view| view.wait());
    match task.activity() {
        Activity::Working => duration(now_ms - task.job_since_ms),
        Activity::BackingOff => format!("{wait} in {}", duration(task.retry_at_ms - now_ms)),
        _ => wait.into(),
    }
}
