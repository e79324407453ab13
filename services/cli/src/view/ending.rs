//! What became of a run, and what to do next.

use subcrew_proto::{self as pb, Disposal, RunState};
use subcrew_view::{
    attention::Item,
    node::{handle, has_failed},
    run::totals,
};

use super::{
    ask::{ask, commands, decision},
    counted, has_only_planned, short,
};
use crate::terminal::{Page, Tone};

/// Of each kind of thing to read.
const LISTED: usize = 10;

pub fn ending(run: &pb::Run, items: &[Item]) -> Page {
    let mut page = Page::new();
    if !run.report.is_empty() {
        page.block(0, run.report.trim_end()).blank();
    }
    page.append(headline(run, run.updated_ms))
        .warnings(&run.warnings);
    for task in failed(run) {
        let head = format!("Task {} failed: {}", handle(task), task.title);
        page.line(Tone::Bad, head).block(2, &task.detail);
    }
    page.append(attention(run, items)).append(next_steps(run));
    page
}

/// What a person should read before they take the work.
pub fn attention(run: &pb::Run, items: &[Item]) -> Page {
    let mut page = Page::new();
    for group in items.chunk_by(|a, b| a.kind == b.kind) {
        page.blank().line(Tone::Warning, group[0].kind.heading());
        for item in group.iter().take(LISTED) {
            page.labelled(Tone::Strong, &format!("  {}: ", item.source()), &item.text);
        }
        if let more @ 1.. = group.len().saturating_sub(LISTED) {
            page.line(
                Tone::Faint,
                format!("  ({more} more: subcrew report {})", run.id),
            );
        }
    }
    page
}

/// `gain` is the number of commits that the run's base branch has, and the run lacks.
pub fn base_moved(run: &pb::Run, gain: usize) -> Page {
    let mut page = Page::new();
    if let Some(source) = run.source.as_ref().filter(|_| gain > 0) {
        let (branch, commits) = (&source.branch, counted(gain, "commit"));
        let line = format!("The base branch has moved: {branch} has {commits} that the run lacks.");
        let sync = (
            format!("subcrew sync {}", run.id),
            "bring that in, and check the result",
        );
        page.blank()
            .line(Tone::Warning, line)
            .append(commands(vec![sync]));
    }
    page
}

pub fn headline(run: &pb::Run, now_ms: i64) -> Page {
    let (tone, state) = subcrew_view::run::state(run.state());
    let mut page = Page::new();
    page.span(tone.into(), format!("Run {} {state}", run.id));
    match run.tasks.as_slice() {
        [] => page.text("."),
        _ => page.text(format!(": {}.", totals(run, now_ms))),
    };
    if !run.reason.is_empty() && run.state() != RunState::Succeeded {
        page.labelled(Tone::Plain, "Cause: ", &run.reason);
    }
    page
}

/// The open asks, then the commands that make sense now.
pub fn next_steps(run: &pb::Run) -> Page {
    let mut page = Page::new();
    for open in &run.asks {
        let about = run.tasks.iter().find(|task| task.id == open.node);
        page.blank().append(ask(open, about, run));
    }
    let mut next = Vec::new();
    if let Some(task) = failed(run).next()
        && let Some(view) = task.view.as_ref().filter(|view| view.can_retry)
    {
        next.extend([
            (format!("subcrew show {}", task.id), "see why it failed"),
            (decision("retry", task, run), "start it afresh"),
        ]);
        if view.can_skip {
            next.push((decision("take", task, run), "do it by hand"));
            next.push((decision("skip", task, run), "go on without it"));
        }
    }
    let save = format!("subcrew report {} > FILE", run.id);
    match run.state() {
        state if !run.reviews.is_empty() && state.has_ended() => {
            next = vec![(format!("subcrew wait {}", run.id), "see its findings")];
        }
        _ if has_only_planned(run) => next.push((save, "save the plan that it wrote")),
        _ if !run.report.is_empty() => next.push((save, "save the report")),
        RunState::Waiting => next.push((format!("subcrew wait {}", run.id), "then follow the run")),
        RunState::Paused => next.push((format!("subcrew resume {}", run.id), "let it go on here")),
        RunState::Running => next.push((format!("subcrew wait {}", run.id), "follow the run")),
        _ => {}
    }
    if !next.is_empty() {
        page.blank().append(commands(next));
    }
    page.append(super::forge::standing(run));
    if let Some(fate) = subcrew_view::run::branch_fate(run) {
        page.blank().append(branch(run, fate));
    }
    page
}

/// Where the work is, and the ways to finish that are left.
fn branch(run: &pb::Run, fate: String) -> Page {
    let (base, branch, mut page) = (short(&run.base), &run.branch, Page::new());
    let succeeded = run.state() == RunState::Succeeded;
    let finish = |way| format!("subcrew finish {} --{way}", run.id);
    let mut next = vec![
        (
            format!("git log --first-parent {base}..{branch}"),
            "a commit a task",
        ),
        (format!("git diff {base} {branch}"), "the whole change"),
    ];
    next.push((
        format!("subcrew revise {} TEXT", run.id),
        "have something changed",
    ));
    match run.disposal() {
        Disposal::Discard => {
            next = vec![(
                format!("git branch {branch} {}", run.head),
                "get the work back",
            )];
        }
        Disposal::Merge | Disposal::PullRequest => {}
        Disposal::Keep | Disposal::Unspecified => {
            next.push(match succeeded {
                true => (finish("merge"), "check it as merged, and take it"),
                false => (format!("git merge {branch}"), "take it"),
            });
            next.push((finish("pr"), "open a pull request"));
        }
    }
    page.text(fate).append(commands(next));
    page
}

fn failed(run: &pb::Run) -> impl Iterator<Item = &pb::Node> {
    run.tasks.iter().filter(|task| has_failed(task))
}
