//! Why a task waits.

use std::collections::HashMap;

use subcrew_proto::{self as pb, Activity, AskKind, Outcome, RunState, Word};

use super::words::{handle, time};

pub struct Waits<'a> {
    run: &'a pb::Run,
    open: HashMap<&'a str, &'a str>,
}

impl<'a> Waits<'a> {
    pub fn of(run: &'a pb::Run) -> Self {
        Self {
            run,
            open: open_tasks(run),
        }
    }

    /// The handles of the tasks that it still waits for.
    pub fn blockers(&self, task: &pb::Node) -> Vec<&'a str> {
        let blockers = task.blocked_by.iter();
        blockers
            .filter_map(|id| self.open.get(id.as_str()).copied())
            .collect()
    }

    /// For a task with no reason of its own: a word or two, and a sentence.
    pub fn of_run(&self) -> (&'static str, &'static str) {
        let asks = |kind| self.run.asks.iter().any(|ask| ask.kind() == kind);
        match self.run.state() {
            RunState::Paused => ("paused", "the run is paused"),
            RunState::Failed => ("run failed", "the run has failed"),
            _ if asks(AskKind::Plan) => ("needs approval", "the plan is not approved yet"),
            _ if asks(AskKind::Budget) => ("spend cap", "the run has reached its spend cap"),
            _ => ("in line", "other work of the run comes first"),
        }
    }

    /// None for a task that is closed or at work.
    pub fn why(&self, task: &pb::Node) -> Option<String> {
        Some(match task.activity() {
            _ if task.outcome() != Outcome::Unspecified => return None,
            Activity::Working => return None,
            Activity::Queued => "its job waits for a worker".into(),
            Activity::HeldUp => task.detail.clone(),
            Activity::BackingOff => match (time(task.retry_at_ms), task.detail.lines().next()) {
                (due, Some(cause)) => format!("it is tried again at {due}: {cause}"),
                (due, None) => format!("it is tried again at {due}"),
            },
            Activity::Asking => {
                let ask = self.run.asks.iter().find(|ask| ask.node == task.id)?;
                format!(
                    "a person must settle the {} ask {}",
                    ask.kind().word(),
                    ask.id
                )
            }
            Activity::Unspecified => match self.blockers(task).join(", ") {
                none if none.is_empty() => self.of_run().1.into(),
                blockers => format!("it comes after {blockers}"),
            },
        })
    }
}

/// The handles of the tasks that have not released those that wait for them, by id.
fn open_tasks(run: &pb::Run) -> HashMap<&str, &str> {
    let is_open = |t: &&pb::Node| matches!(t.outcome(), Outcome::Unspecified | Outcome::Failure);
    let has_open_part = |whole: &pb::Node| {
        let parts = format!("{}.", whole.key);
        let mut open = run.tasks.iter().filter(is_open);
        whole.outcome() == Outcome::Expanded && open.any(|part| part.key.starts_with(&parts))
    };
    let open = run.tasks.iter().filter(|t| is_open(t) || has_open_part(t));
    open.map(|task| (task.id.as_str(), handle(task))).collect()
}
