//! The words for the ways to settle an ask. [`Offers`] says which ways there are.

use subcrew_proto::{self as pb, AskKind, Effect, Offers, Settlement};

use crate::milestone::Note;

const WHAT_CHANGE: &str = "What should change?";

/// `on_root` says that the node that waits is the run itself.
pub fn view(ask: &pb::Ask, offers: Offers, on_root: bool) -> pb::AskView {
    let mut choices = Vec::new();
    for &(settlement, effect) in offers.table() {
        choices.push(choice(ask, on_root, settlement, effect));
        // The same settlement, but without a text.
        if effect == Effect::RequestChanges {
            choices.push(choice(ask, on_root, settlement, Effect::FailNode));
        }
    }
    let prompt = match offers.kind {
        AskKind::Plan => "Start this plan?".into(),
        AskKind::Question if offers.hand_made => "Approve, answer or fail it?".into(),
        AskKind::Question => "Answer it, or fail the task?".into(),
        AskKind::Gate => "Lift the gate?".into(),
        AskKind::Budget => "Spend as much again?".into(),
        AskKind::Stuck if offers.cause == pb::StuckCause::Taken => {
            "Give it back to its implementer?".into()
        }
        AskKind::Stuck | AskKind::Unspecified => {
            format!("{}?", choices.first().map_or("Go on", |it| &it.label))
        }
    };
    pb::AskView { prompt, choices }
}

#[rustfmt::skip]
fn choice(ask: &pb::Ask, on_root: bool, settlement: Settlement, effect: Effect) -> pb::Choice {
    let (answers, ruling) = (settlement == Settlement::Answer, Some("Your ruling"));
    // At a gate, a text would send the work back instead.
    let takes_reason = matches!(effect, Effect::FailNode | Effect::FailAsk | Effect::CancelRun) && ask.kind() != AskKind::Gate;
    let (word, label, effect, text_prompt) = match effect {
        Effect::AcceptPlan if ask.risks.is_empty() => ("yes", "Approve and start", "start", None),
        Effect::AcceptPlan => ("yes", "Approve, with its risks", "start, and accept the risks shown", None),
        Effect::ReturnPlan => ("feedback", "Plan again", "plan again, with this feedback", Some(WHAT_CHANGE)),
        Effect::RaiseBudget => ("yes", "Approve as much again", "spend as much again", None),
        Effect::CancelRun if ask.kind() == AskKind::Plan => ("no", "Deny the plan", "cancel the run", None),
        Effect::CancelRun => ("cancel", "Stop the run", "cancel the run", None),
        Effect::LiftGate => ("yes", "Approve", "lift the gate", None),
        Effect::RequestChanges if ask.gate.is_empty() => {
            ("change", "Send back", "give the task a ruling, and be asked again", Some(WHAT_CHANGE))
        }
        Effect::RequestChanges => ("change", "Send back", "tell the implementer what to do instead", Some(WHAT_CHANGE)),
        Effect::AnswerAgent => ("answer", "Answer", "the conversation goes on", Some("Your answer")),
        Effect::RepeatJob if answers => ("ruling", "Give this ruling", "try again, with the text as a ruling", ruling),
        Effect::RepeatJob => ("yes", "Try again", "try again", None),
        Effect::AllowResearch => ("yes", "Allow more research", "allow one more round of research", None),
        Effect::AllowLargeFiles => ("yes", "Commit the files", "commit the files in spite of their size", None),
        Effect::AnotherRound if answers => ("ruling", "Give this ruling", "one more round, with the text as a ruling", ruling),
        Effect::AnotherRound => ("yes", "One more round", "one more round", None),
        Effect::Release if answers => ("answer", "Answer", "what it blocks goes on, with the answer", Some("Your answer")),
        Effect::Release => ("yes", "Approve", "what it blocks goes on", None),
        Effect::GiveBack if answers => ("ruling", "Give it back with this ruling", "its implementer goes on, with the text as a ruling", ruling),
        Effect::GiveBack => ("yes", "Give it back", "its implementer goes on, without what was not submitted", None),
        Effect::FailNode if on_root => ("fail", "Fail the run", "the run fails", None),
        Effect::FailNode => ("fail", "Fail the task", "the task fails, and those that wait for it cannot start", None),
        Effect::FailAsk => ("fail", "Deny", "what it blocks cannot start", None),
    };
    let (settlement, text_prompt) = (settlement.into(), text_prompt.map(String::from));
    pb::Choice { settlement, word: word.into(), label: label.into(), effect: effect.into(), text_prompt, takes_reason }
}

/// Tells a person that the ask `id` is open. `milestone` is the note that came with it, if any did.
pub fn notification(id: &str, opened: &pb::AskOpened, milestone: Option<Note>) -> Note {
    let title = match opened.kind() {
        AskKind::Gate => "A gate waits for a person",
        AskKind::Plan => "A plan waits for approval",
        AskKind::Question => "A question waits for an answer",
        AskKind::Stuck | AskKind::Budget | AskKind::Unspecified => "A person is needed",
    };
    let context = milestone.map_or_else(
        || format!("Some work waits on the ask {id}: `subcrew status` shows how to settle it."),
        |note| note.text,
    );
    Note::new(title, format!("{context}\n\n{}", opened.question))
}
