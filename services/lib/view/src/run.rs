//! A run's progress, and the views of its tasks and asks.

use std::collections::BTreeSet;

use subcrew_proto::{
    self as pb, Activity, AskKind, Disposal, Flow, Lens, Outcome, RunState, Stage, Tone,
};

use crate::{
    node::{self, has_failed, is_open, label},
    text::{counted, duration},
    usage::spending,
    wait::Waits,
};

/// Sets the `view` of the run and of each of its tasks. Its asks have theirs from [`crate::ask::view`].
pub fn fill_views(run: &mut pb::Run) {
    let views = task_views(run);
    for (task, view) in run.tasks.iter_mut().zip(views) {
        task.view = Some(view);
    }
    let columns = columns(run).into_iter().map(label).collect();
    run.view = Some(pb::RunView {
        tone: state(run.state()).0.into(),
        tally: tally(run),
        columns,
        code_stages: run.stages().map(label).collect(),
    });
}

/// The stages of a change to code always have a column. Others have one while a task is in them.
fn columns(run: &pb::Run) -> Vec<Stage> {
    let mut others = BTreeSet::from_iter(run.tasks.iter().map(|task| task.stage()));
    let mut columns = vec![Stage::Pending];
    columns.extend(
        [Stage::Research, Stage::Synthesis]
            .into_iter()
            .filter(|it| others.contains(it)),
    );
    columns.extend(run.stages());
    others.retain(|stage| !columns.contains(stage) && *stage != Stage::Closed);
    columns.extend(others.into_iter().chain([Stage::Closed]));
    columns
}

fn task_views(run: &pb::Run) -> Vec<pb::NodeView> {
    let waits = Waits::of(run);
    // A graph that was built by hand has no keys, nor has a goal's research.
    let has_plan = run.tasks.iter().any(|task| !task.key.is_empty());
    let is_counted = |task: &pb::Node| match has_plan {
        // A divided task counts by its parts.
        _ if task.outcome() == Outcome::Expanded => false,
        _ if task.flow() == Flow::Sync => false,
        true => !task.key.is_empty() || task.origin() == pb::Origin::Added,
        false => task.lens() == Lens::Unspecified && !task.tags.iter().any(|it| it == "kind:synth"),
    };
    // These only choose what is offered: the scheduler has the last word.
    let goes_on = run.state() != RunState::Cancelled;
    let is_stalled = |task: &pb::Node| {
        let is_stuck = |ask: &pb::Ask| ask.node == task.id && ask.kind() == AskKind::Stuck;
        task.activity() == Activity::BackingOff || run.asks.iter().any(is_stuck)
    };
    let view = |task: &pb::Node| {
        let (wait, why) = waits.words(task).unzip();
        let is_review = matches!(task.flow(), Flow::Join | Flow::FinalReview);
        pb::NodeView {
            wait,
            why,
            counted: is_counted(task),
            can_retry: goes_on && (has_failed(task) || is_stalled(task)),
            can_skip: goes_on && (has_failed(task) || is_open(task)) && !is_review,
            ..node::view(task)
        }
    };
    run.tasks.iter().map(view).collect()
}

/// The tone, and the end of the sentence "Run sc-1 …".
pub fn state(state: RunState) -> (Tone, &'static str) {
    match state {
        RunState::Unspecified => (Tone::Idle, "is starting"),
        RunState::Running => (Tone::Busy, "is running"),
        RunState::Waiting => (Tone::Warn, "is waiting for you"),
        RunState::Paused => (Tone::Warn, "is paused"),
        RunState::Succeeded => (Tone::Good, "succeeded"),
        RunState::Failed => (Tone::Bad, "failed"),
        RunState::Cancelled => (Tone::Bad, "was cancelled"),
    }
}

fn tally(run: &pb::Run) -> String {
    let is_counted = |task: &&pb::Node| task.view.as_ref().is_some_and(|view| view.counted);
    let tasks = || run.tasks.iter().filter(is_counted);
    let merges_nothing =
        |task: &pb::Node| task.no_change || matches!(task.flow(), Flow::Research | Flow::Ask);
    let done = match tasks().any(merges_nothing) || !run.reviews.is_empty() {
        true => "done",
        false => "merged",
    };
    let count = |outcome| tasks().filter(|task| task.outcome() == outcome).count();
    let failed = tasks().filter(|task| has_failed(task)).count();
    let others = [(failed, "failed"), (count(Outcome::Skipped), "skipped")];
    let others = others.into_iter().filter(|(count, _)| *count > 0);
    let others: String = others.map(|(n, word)| format!(", {n} {word}")).collect();
    let all = counted(tasks().count(), "task");
    format!("{} of {all} {done}{others}", count(Outcome::Success))
}

/// The tally, the time and the spending, as of `now_ms`.
pub fn totals(run: &pb::Run, now_ms: i64) -> String {
    let running = run.state() == RunState::Running;
    let until = if running { now_ms } else { run.since_ms };
    let mut parts = vec![tally(run), duration(until - run.started_ms)];
    parts.extend(spending(run.usage));
    parts.join(", ")
}

/// What the run was given as its goal or its one task, or else what its plan says that it is for.
pub fn goal<'a>(run: &'a pb::Run, events: &'a [pb::LoggedEvent]) -> &'a str {
    let said = crate::event::each(events).filter_map(|(.., kind)| match kind {
        pb::event::Kind::RunStarted(started) => Some(&started.task),
        pb::event::Kind::PlanRead(plan) => Some(&plan.goal),
        _ => None,
    });
    let mut all = [&run.goal].into_iter().chain(said);
    all.find(|it| !it.is_empty()).map_or("", |it| it)
}

/// Where the work of a run that has ended is. A reopened run has a branch too, but one that lags behind.
pub fn branch_fate(run: &pb::Run) -> Option<String> {
    let (branch, target) = (&run.branch, &run.target);
    if !run.state().has_ended() || branch.is_empty() || run.head == run.base {
        return None;
    }
    Some(match run.disposal() {
        Disposal::Discard => format!("The branch {branch} was discarded."),
        Disposal::Merge => format!("The branch {branch} was merged into {target}."),
        Disposal::PullRequest if run.forge.is_some() => {
            format!("The work is also on the branch {branch}.")
        }
        Disposal::PullRequest => format!("The branch {branch} was proposed: {target}"),
        Disposal::Keep | Disposal::Unspecified => match run.state() {
            RunState::Succeeded => format!("The work is on the branch {branch}"),
            _ => format!("What was merged is on the branch {branch}"),
        },
    })
}

/// What a plan will take. Each wave has the keys of tasks that can run side by side.
pub fn outlook(waves: &[Vec<&str>], least_turns: usize) -> String {
    const LISTED: usize = 40;
    let mut order = Vec::from_iter(waves.iter().take(LISTED).map(|wave| wave.join(" + ")));
    order.extend((waves.len() > LISTED).then(|| "and so on".into()));
    let sides = match waves.iter().any(|wave| wave.len() > 1) {
        true => "Tasks joined by + can run side by side.\n",
        false if waves.len() > 1 => {
            "One at a time. Tasks run side by side if neither waits for the other, and they declare different files.\n"
        }
        false => "",
    };
    let (order, turns) = (order.join(", "), counted(least_turns, "agent turn"));
    format!("Order: {order}\n{sides}That takes at least {turns}.\n")
}
