//! What a person can do to a run, a task or an ask, and what to tell them first. The scheduler has the last word.

use serde::{Deserialize, Serialize};
use subcrew_proto::{
    self as pb, Activity, Disposal, Effect, Flow, PullRequestState, RunState, Settlement, Stage,
    event::Kind,
};

use crate::{
    event,
    node::{has_failed, is_open, label},
    text::capital,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Approve,
    Answer,
    Deny,
    Retry,
    Skip,
    Tell,
    TellNow,
    #[default]
    Pause,
    Resume,
    Cancel,
    Revise,
    Sync,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Offer {
    pub action: Action,
    /// The ask, the task or the run.
    pub target: String,
    /// The state that it is offered in, as a `Write` names it.
    pub seen: u64,
    pub label: String,
    /// "primary", "danger" or nothing.
    pub style: &'static str,
    /// What it concerns, in words that cannot be mistaken for another task or run.
    pub subject: String,
    pub effect: String,
    /// The person is asked once more.
    pub confirm: bool,
    /// Set if it needs a text: how to ask for that.
    pub text_prompt: Option<String>,
    /// A text that was typed goes along with it.
    pub takes_text: bool,
    pub done: String,
}

impl Offer {
    fn that(&self, action: Action, label: &str, effect: &str, done: &str) -> Self {
        Self {
            action,
            label: label.into(),
            effect: effect.into(),
            done: done.into(),
            ..self.clone()
        }
    }

    fn styled(self, style: &'static str) -> Self {
        Self { style, ..self }
    }

    fn confirmed(self) -> Self {
        Self {
            confirm: true,
            ..self
        }
    }

    fn with_text(self, prompt: &str) -> Self {
        Self {
            text_prompt: Some(prompt.into()),
            takes_text: true,
            ..self.confirmed()
        }
    }
}

/// What all offers on the run, or on one of its tasks, have in common.
fn on(run: &pb::Run, task: Option<&pb::Node>) -> Offer {
    let of_run = format!("run {}, “{}”", run.id, run.title);
    let subject = match task {
        None => capital(&of_run),
        Some(task) if task.key.is_empty() => format!("“{}”, of {of_run}", task.title),
        Some(task) => format!("Task {}, “{}”, of {of_run}", task.key, task.title),
    };
    Offer {
        target: task.map_or(&run.id, |task| &task.id).clone(),
        seen: run.seq,
        subject,
        ..Default::default()
    }
}

fn has_implementer(task: &pb::Node) -> bool {
    is_open(task) && matches!(task.flow(), Flow::Code | Flow::Research)
}

fn can_grow(run: &pb::Run) -> bool {
    run.reviews.is_empty() && run.disposal() != Disposal::Discard
}

/// None for a run that takes no more work. Its plan must have been approved.
pub fn revise(run: &pb::Run) -> Option<Offer> {
    let effect = "A new task makes the change on the run's branch, and is checked and reviewed like any other.";
    let offer = on(run, None).that(Action::Revise, "Revise", effect, "The revision is added.");
    can_grow(run).then(|| offer.with_text("What should change?"))
}

/// `events` are all of the run's.
#[rustfmt::skip]
pub fn for_run(run: &pb::Run, events: &[pb::LoggedEvent]) -> Vec<Offer> {
    let (on, mut offers) = (on(run, None), Vec::new());
    let is_under_way = !run.state().has_ended();
    let is_accepted = event::each(events).any(|it| matches!(it.2, Kind::PlanAccepted(_)));
    if is_under_way && run.reviews.is_empty() && (!is_accepted || run.tasks.iter().any(has_implementer)) {
        let effect = "Every open task gets this ruling before it is merged. It binds implementers and reviewers.";
        offers.push(on.that(Action::Tell, "Tell all", effect, "The open tasks are told.").with_text("Your ruling"));
    }
    offers.extend(revise(run).filter(|_| is_accepted));
    let base = run.source.as_ref().map_or("", |source| &source.branch);
    if is_accepted && can_grow(run) && !base.is_empty() && run.state() != RunState::Cancelled {
        let effect = format!("What {base} has gained is merged into the run, and checked. A conflict becomes a task.");
        offers.push(on.that(Action::Sync, "Sync", &effect, "The sync is under way.").confirmed());
    }
    let is_live = |it: &pb::ForgeStatus| it.attended && matches!(it.state(), PullRequestState::Wanted | PullRequestState::Open);
    if is_under_way {
        offers.push(match run.state() {
            RunState::Paused => on.that(Action::Resume, "Resume", "", "The run goes on.").styled("primary"),
            _ => on.that(Action::Pause, "Pause", "", "Paused. Jobs under way are finished first."),
        });
        let effect = "The run stops, and its agents with it. What was merged is kept on its branch.";
        offers.push(on.that(Action::Cancel, "Cancel run", effect, "Cancelled.").styled("danger").confirmed());
    } else if run.forge.as_ref().is_some_and(is_live) {
        let effect = "The pull request stays open, and feedback on it no longer becomes work.";
        offers.push(on.that(Action::Cancel, "Stop watching", effect, "It is no longer watched.").confirmed());
    }
    offers
}

#[rustfmt::skip]
pub fn for_task(run: &pb::Run, task: &pb::Node) -> Vec<Offer> {
    let (on, mut offers) = (on(run, Some(task)), Vec::new());
    let view = task.view.clone().unwrap_or_default();
    if has_implementer(task) && !run.state().has_ended() && run.reviews.is_empty() {
        let effect = "Its implementer gets this ruling before any merge, and its reviewers are bound by it. Work that is past its implementer goes back there.";
        offers.push(on.that(Action::Tell, "Tell", effect, "The task is told.").with_text("Your ruling"));
        if task.activity() == Activity::Working && task.stage() == Stage::Implement {
            let effect = "The turn under way is ended. Its work is kept, and its implementer goes on with this ruling.";
            offers.push(on.that(Action::TellNow, "Interrupt", effect, "The task is told.").with_text("Your ruling"));
        }
    }
    // For such an ask, a retry would only do what its own first choice does.
    let repeats_its_job = run.asks.iter().filter(|ask| ask.node == task.id).any(|ask| {
        let offers = pb::Offers { kind: ask.kind(), cause: ask.cause(), ..Default::default() };
        matches!(offers.effect(Settlement::Approve), Some(Effect::RepeatJob | Effect::AllowResearch))
    });
    if view.can_retry && task.activity() == Activity::BackingOff {
        offers.push(on.that(Action::Retry, "Try now", "", "It is tried again.").styled("primary"));
    } else if view.can_retry && !repeats_its_job {
        let effect = "It starts afresh from the run's head, with a new agent. Its work so far is not used.";
        offers.push(on.that(Action::Retry, "Retry", effect, "It starts afresh.").styled("primary").confirmed());
    }
    if view.can_skip && run.reviews.is_empty() {
        let state = match task.stage() {
            _ if has_failed(task) => "It has failed.".into(),
            Stage::Pending => "It has not started.".into(),
            stage => format!("It is at the stage {}, and its work so far is not used.", label(stage)),
        };
        let effect = format!("{state} The tasks that wait for it go on without it.");
        offers.push(on.that(Action::Skip, "Skip", &effect, "Skipped.").confirmed());
    }
    offers
}

/// They share one field for a text.
pub fn for_ask(run: &pb::Run, ask: &pb::Ask, about: Option<&pb::Node>) -> Vec<Offer> {
    let offer = |choice: &pb::Choice| {
        let needs_text = choice.text_prompt.is_some();
        let (action, style) = match choice.settlement() {
            Settlement::Approve => (Action::Approve, "primary"),
            Settlement::Deny if needs_text => (Action::Deny, ""),
            Settlement::Deny => (Action::Deny, "danger"),
            Settlement::Answer | Settlement::Unspecified => (Action::Answer, ""),
        };
        let effect = format!("{}.", capital(&choice.effect));
        let drops_work = action == Action::Approve && ask.cause() == pb::StuckCause::Taken;
        Offer {
            target: ask.id.clone(),
            style,
            confirm: drops_work || action == Action::Deny && !needs_text,
            text_prompt: choice.text_prompt.clone(),
            takes_text: needs_text || choice.takes_reason,
            ..on(run, about).that(action, &choice.label, &effect, "The ask is settled.")
        }
    };
    ask.view
        .iter()
        .flat_map(|it| &it.choices)
        .map(offer)
        .collect()
}
