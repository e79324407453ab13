//! Why a node or a run waits.

use std::collections::HashMap;

use subcrew_proto::{self as pb, Activity, AskKind, RunState, WaitCause, Word};

use crate::{
    node::{handle, has_failed, is_open, name},
    text::time,
};

/// The `reason` of a `NodeHeldUp` or a `RunStateChanged`.
pub fn reason(wait: &pb::Wait) -> String {
    let node = wait.node.clone().unwrap_or_default();
    let (id, name) = (&node.id, name(&node));
    match wait.cause() {
        WaitCause::Unspecified => "it is held up".into(),
        WaitCause::Paused => "the run is paused".into(),
        WaitCause::SpendCap => "the run has reached its spend cap".into(),
        WaitCause::Agents => format!("it waits for an agent (limits.agents is {})", wait.agents),
        WaitCause::MergeQueue => "another merge is ahead of it".into(),
        WaitCause::BaseCheck => "its check has failed, and the base is still being checked".into(),
        WaitCause::NoFiles => "it declares no files, so it waits to run alone".into(),
        WaitCause::OtherRunsAlone => format!("{name} declares no files, so it runs alone"),
        WaitCause::SharedFiles => format!("it shares files with {name}"),
        WaitCause::InvalidNode => format!(
            "{id} was added by hand and cannot be run ({}); mend it, or skip it",
            wait.faults.join("; ")
        ),
        WaitCause::OutsideBlocker => format!(
            "{name} waits for {}, which is outside the run and not done",
            wait.blocker
        ),
        WaitCause::IncompleteGraph => {
            format!("its graph is not complete; see `subcrew issues validate {id} --strict`")
        }
    }
}

/// The cause in a few words, for a table or a card.
fn brief(cause: WaitCause) -> &'static str {
    match cause {
        WaitCause::Paused => "run is paused",
        WaitCause::SpendCap => "spend cap reached",
        WaitCause::Agents => "waits for an agent",
        WaitCause::MergeQueue => "waits to merge",
        WaitCause::BaseCheck => "waits for the base's check",
        WaitCause::NoFiles => "waits to run alone",
        WaitCause::OtherRunsAlone => "another task runs alone",
        WaitCause::SharedFiles => "another task has its files",
        WaitCause::Unspecified
        | WaitCause::InvalidNode
        | WaitCause::OutsideBlocker
        | WaitCause::IncompleteGraph => "held up",
    }
}

/// Why each of a run's tasks waits.
pub(crate) struct Waits<'a> {
    run: &'a pb::Run,
    /// The tasks that still block others, by id: those that are open or failed, or have such a part.
    unfinished: HashMap<&'a str, &'a pb::Node>,
}

impl<'a> Waits<'a> {
    pub fn of(run: &'a pb::Run) -> Self {
        let by_id: HashMap<_, _> = run.tasks.iter().map(|task| (&task.id, task)).collect();
        let mut unfinished = HashMap::new();
        for task in run.tasks.iter().filter(|it| is_open(it) || has_failed(it)) {
            let mut whole = Some(task);
            while let Some(task) = whole.filter(|it| unfinished.insert(&*it.id, *it).is_none()) {
                whole = by_id.get(&task.parent).copied();
            }
        }
        Self { run, unfinished }
    }

    /// In a few words, and as a sentence. None for a task that is closed or at work.
    pub fn words(&self, task: &pb::Node) -> Option<(String, String)> {
        let (brief, why) = match task.activity() {
            _ if !is_open(task) => return None,
            Activity::Working => return None,
            Activity::Queued => ("waits for a worker", "its job waits for a worker".into()),
            Activity::HeldUp => (brief(task.wait_cause()), task.detail.clone()),
            Activity::BackingOff => match (time(task.retry_at_ms), task.detail.lines().next()) {
                (due, Some(cause)) => ("retry", format!("it is tried again at {due}: {cause}")),
                (due, None) => ("retry", format!("it is tried again at {due}")),
            },
            Activity::Asking => {
                let ask = self.run.asks.iter().find(|ask| ask.node == task.id)?;
                let (kind, id) = (ask.kind().word(), &ask.id);
                (
                    "needs you",
                    format!("a person must settle the {kind} ask {id}"),
                )
            }
            Activity::Unspecified => return Some(self.idle(task)),
        };
        Some((brief.into(), why))
    }

    fn idle(&self, task: &pb::Node) -> (String, String) {
        let blockers = task.blocked_by.iter();
        let blockers = blockers.filter_map(|id| self.unfinished.get(id.as_str()));
        let handles = Vec::from_iter(blockers.map(|blocker| handle(blocker)));
        let (count, list) = (handles.len(), handles.join(", "));
        let brief = match count {
            0 => return self.behind_the_run(),
            1 => format!("waits for task {list}"),
            2 | 3 if list.len() <= 16 => format!("waits for tasks {list}"),
            _ => format!("waits for {count} tasks"),
        };
        (brief, format!("it comes after {list}"))
    }

    /// For a task that has no reason of its own to wait.
    fn behind_the_run(&self) -> (String, String) {
        let asks = |kind| self.run.asks.iter().any(|ask| ask.kind() == kind);
        let (brief, why) = match self.run.state() {
            RunState::Paused => (brief(WaitCause::Paused), "the run is paused"),
            RunState::Failed => ("run has failed", "the run has failed"),
            _ if asks(AskKind::Plan) => ("plan needs approval", "the plan is not approved yet"),
            _ if asks(AskKind::Budget) => (
                brief(WaitCause::SpendCap),
                "the run has reached its spend cap",
            ),
            _ => ("other tasks go first", "other work of the run comes first"),
        };
        (brief.into(), why.into())
    }
}
