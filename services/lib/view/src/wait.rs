//! Why a node or a run waits.

use std::collections::HashMap;

use subcrew_proto::{self as pb, Activity, AskKind, RunState, WaitCause, Word};

use crate::{
    node::{handle, has_failed, is_open, name},
    text::time,
};

/// Of the tasks that one waits for.
const NAMED: usize = 12;

/// The `reason` of a `NodeHeldUp` or a `RunStateChanged`.
pub fn reason(wait: &pb::Wait) -> String {
    words(wait).1
}

/// In a few words, for a table or a card, and as a sentence.
#[rustfmt::skip]
fn words(wait: &pb::Wait) -> (&'static str, String) {
    let node = wait.node.clone().unwrap_or_default();
    let (id, name, faults) = (&node.id, name(&node), wait.faults.join("; "));
    let pb::Wait { agents, blocker, .. } = wait;
    match wait.cause() {
        WaitCause::Unspecified => ("held up", "it is held up".into()),
        WaitCause::Paused => ("run is paused", "the run is paused".into()),
        WaitCause::SpendCap => ("spend cap reached", "the run has reached its spend cap".into()),
        WaitCause::Agents => ("waits for an agent", format!("it waits for an agent (limits.agents is {agents})")),
        WaitCause::MergeQueue => ("waits to merge", "another merge is ahead of it".into()),
        WaitCause::BaseCheck => ("waits for the base's check", "its check has failed, and the base is still being checked".into()),
        WaitCause::OtherChecks => ("waits for other checks", "other checks on its host come first".into()),
        WaitCause::NoFiles => ("waits to run alone", "it declares no files, so it waits to run alone".into()),
        WaitCause::OtherRunsAlone => ("another task runs alone", format!("{name} declares no files, so it runs alone")),
        WaitCause::SharedFiles => ("another task has its files", format!("it shares files with {name}")),
        WaitCause::Added => ("added by hand", "it was added by hand, and starts once nothing else of the run can move".into()),
        WaitCause::TasksUnderWay => ("waits for tasks under way", "its merge did not pass, and is tried again once the tasks under way are merged".into()),
        WaitCause::InvalidNode => ("cannot be run", format!("{id} was added by hand and cannot be run ({faults}); mend it, or skip it")),
        WaitCause::OutsideBlocker => ("held up", format!("{name} waits for {blocker}, which is outside the run and not done")),
        WaitCause::IncompleteGraph => ("held up", format!("its graph is not complete; see `subcrew issues validate {id} --strict`")),
    }
}

/// In a few words and as a sentence, for a cause with no further facts.
pub fn of_cause(cause: WaitCause) -> (&'static str, String) {
    let cause = cause.into();
    words(&pb::Wait {
        cause,
        ..Default::default()
    })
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
            Activity::HeldUp => (of_cause(task.wait_cause()).0, task.detail.clone()),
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
        let blockers = Vec::from_iter(blockers.copied());
        let handles = Vec::from_iter(blockers.iter().map(|blocker| handle(blocker)));
        let (count, list) = (handles.len(), handles.join(", "));
        let brief = match count {
            0 => return self.behind_the_run(),
            1 => format!("waits for task {list}"),
            2 | 3 if list.len() <= 16 => format!("waits for tasks {list}"),
            _ => format!("waits for {count} tasks"),
        };
        let named = blockers.iter().take(NAMED).map(|it| self.blocker(it));
        let more = (count > NAMED).then(|| format!("and {} more", count - NAMED));
        let list = Vec::from_iter(named.chain(more)).join(", ");
        (brief, format!("it comes after {list}"))
    }

    /// Its key or else its title and, if it is closed, why it still blocks.
    fn blocker(&self, task: &pb::Node) -> String {
        let name = match task.key.as_str() {
            "" => format!("\"{}\"", task.title),
            key => key.into(),
        };
        match task.outcome() {
            _ if has_failed(task) => format!("{name} (which has failed)"),
            pb::Outcome::Expanded => format!("{name} (whose parts are not all done)"),
            _ => name,
        }
    }

    /// For a task that has no reason of its own to wait.
    fn behind_the_run(&self) -> (String, String) {
        let asks = |kind| self.run.asks.iter().any(|ask| ask.kind() == kind);
        let (brief, why) = match self.run.state() {
            RunState::Paused => of_cause(WaitCause::Paused),
            RunState::Failed => ("run has failed", "the run has failed".into()),
            _ if asks(AskKind::Plan) => {
                ("plan needs approval", "the plan is not approved yet".into())
            }
            _ if asks(AskKind::Budget) => of_cause(WaitCause::SpendCap),
            _ => (
                "others go first",
                "other work of the run comes first".into(),
            ),
        };
        (brief.into(), why)
    }
}
