//! Notes on a run's progress, for its forum topic and for notifications.

use subcrew_proto::{self as pb, Flow, Lens, MilestoneKind, RunState, event::Kind};

use crate::{node::name, text::capital};

pub struct Note {
    pub title: String,
    pub text: String,
}

impl Note {
    pub fn new(title: &str, text: impl Into<String>) -> Self {
        let (title, text) = (capital(title), text.into());
        Self { title, text }
    }
}

/// One paragraph with the context, what moved, its effect, the overall progress and the next step.
pub fn note(milestone: &pb::Milestone) -> Note {
    let node = milestone.node.clone().unwrap_or_default();
    let task = |verb: &str, effect: &str| {
        let moved = format!("{} {verb} {effect}", long_name(&node));
        (format!("{} {verb}", short_name(&node)), moved, None)
    };
    let ending = |title: &str| {
        let left = match &milestone.branch {
            Some(branch) => format!("what was merged is on the branch {branch}"),
            None => "nothing was merged, so there is no branch".into(),
        };
        let next = format!("Next, see the result with `subcrew status {}`.", node.id);
        (title.into(), format!("{title}, and {left}"), Some(next))
    };
    let (title, moved, next): (String, String, _) = match milestone.kind() {
        MilestoneKind::Unspecified => task("has moved on", "in the run"),
        MilestoneKind::WorkBegun => (
            "work has begun".into(),
            "the plan is accepted, so its tasks can start".into(),
            None,
        ),
        MilestoneKind::PhaseEnded => (
            format!("{} is complete", milestone.phase),
            "all its tasks are in, and the next phase starts from a summary of them".into(),
            None,
        ),
        MilestoneKind::TaskMerged => task(
            "is merged",
            "after its check and both reviews, so later work builds on it",
        ),
        MilestoneKind::TaskUnchanged => task(
            "needs no change",
            "as its check and its spec review confirm, so later work can go on",
        ),
        MilestoneKind::TaskReported => task(
            "has reported",
            "with its sources, for the work that follows",
        ),
        MilestoneKind::TaskDivided => task(
            "is divided",
            "into smaller tasks, each with its own reviews",
        ),
        MilestoneKind::TaskFailed => task("has failed", "so what depends on it cannot start"),
        MilestoneKind::ReviewApproved => {
            task("has approved", "and confirms that the parts fit together")
        }
        MilestoneKind::AskOpened => (
            "a person is needed".into(),
            format!("some work waits on the ask {} ({})", node.id, node.title),
            Some("Next, settle it: `subcrew status` shows how.".into()),
        ),
        MilestoneKind::RunSucceeded => ending("the run has succeeded"),
        MilestoneKind::RunFailed => ending("the run has failed"),
        MilestoneKind::RunCancelled => ending("the run was cancelled"),
    };
    let next = next.unwrap_or_else(|| match &milestone.next {
        Some(next) => format!("Next comes {}.", long_name(next)),
        None if milestone.plan_accepted => "Next, the run is wrapped up.".into(),
        None => "Next, the plan is written.".into(),
    });
    let overall = match milestone.total {
        0 => "No step is planned".into(),
        total => format!("{} of {total} steps are closed", milestone.closed),
    };
    let run = &milestone.run_title;
    Note::new(&title, format!("In \"{run}\", {moved}. {overall}. {next}"))
}

/// People know a node that has no key by its title, not by its id.
fn short_name(node: &pb::NodeLabel) -> String {
    let is_final_review = node.flow() == Flow::FinalReview && node.lens() == Lens::Unspecified;
    match node.key.is_empty() && !is_final_review {
        true => format!("\"{}\"", node.title),
        false => name(node),
    }
}

fn long_name(node: &pb::NodeLabel) -> String {
    match node.key.is_empty() {
        true => short_name(node),
        false => format!("{} ({})", name(node), node.title),
    }
}

/// For an event that is worth a notification but leaves no note in the forum.
pub fn of_event(event: &pb::Event) -> Option<Note> {
    Some(match event.kind.as_ref()? {
        // A run that waits on an ask has no reason, and the ask has its own notification.
        Kind::RunStateChanged(to) if !to.reason.is_empty() => {
            let (title, next) = match to.state() == RunState::Paused {
                true => ("The run is paused", "resume"),
                false => ("The run cannot go on", "status"),
            };
            let (reason, run) = (&to.reason, &event.run);
            let text = format!("{title}: {reason}. Next comes `subcrew {next} {run}`.");
            Note::new(title, text)
        }
        Kind::RunResumed(_) => Note::new("The run is resumed", "Its tasks can start again."),
        Kind::ScheduleFired(fired) if fired.looks_for_issues => return None,
        Kind::ScheduleFired(pb::ScheduleFired { name, run, .. }) => match run.as_str() {
            "" => Note::new(
                "A scheduled run is left out",
                format!("The schedule {name} was due, and its last run has not ended."),
            ),
            run => Note::new(
                "A scheduled run has started",
                format!("The schedule {name} was due, and it has started the run {run}."),
            ),
        },
        kind => return crate::forge::note(kind),
    })
}
