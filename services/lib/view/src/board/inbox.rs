//! What needs a person: open asks and failed tasks, and what became of those that no longer do.

use serde::Serialize;
use subcrew_proto::{self as pb, AskKind, Outcome, Settlement, Word, event::Kind};

use super::offer::{self, Offer};
use crate::{
    event,
    node::heading,
    text::{capital, short},
};

#[derive(Default, Serialize)]
pub struct Item {
    /// The ask, or the task that has failed.
    pub id: String,
    kind: String,
    tone: &'static str,
    run: String,
    run_title: String,
    /// The task that it is about, or the run.
    node: String,
    name: String,
    question: String,
    risks: Vec<String>,
    offers: Vec<Offer>,
    /// A PlanSource.
    plan_blob: String,
    /// For a gate that was sent back before.
    returned: Option<Quote>,
    diffs: Vec<DiffOf>,
    /// Set once it no longer needs a person.
    settled: Option<Quote>,
}

#[derive(Serialize)]
struct Quote {
    words: String,
    text: String,
}

/// The change in `blob`, or what is new in it since that in `before`. With `paths`, only those files.
#[derive(Serialize)]
struct DiffOf {
    title: String,
    blob: String,
    before: String,
    paths: Vec<String>,
}

fn about(run: &pb::Run, node: &str, task: Option<&pb::Node>) -> Item {
    Item {
        run: run.id.clone(),
        run_title: run.title.clone(),
        node: node.into(),
        name: task.map(heading).unwrap_or_default(),
        ..Default::default()
    }
}

/// For a gate, `events` are those of the node that waits, and of its asks.
pub fn ask(run: &pb::Run, ask: &pb::Ask, events: &[pb::LoggedEvent]) -> Item {
    let task = run.tasks.iter().find(|task| task.id == ask.node);
    let mut item = Item {
        id: ask.id.clone(),
        kind: capital(&ask.kind().word()),
        tone: "warn",
        question: ask.question.trim().into(),
        risks: ask.risks.clone(),
        offers: offer::for_ask(run, ask, task),
        ..about(run, &ask.node, task)
    };
    match ask.kind() {
        AskKind::Plan => item.plan_blob.clone_from(&run.plan_blob),
        AskKind::Gate => add_gate(&mut item, ask, events),
        _ => {}
    }
    item
}

/// The lines concerned in full and, if a person has sent the gate back, their ruling and what it led to.
fn add_gate(item: &mut Item, ask: &pb::Ask, events: &[pb::LoggedEvent]) {
    // Each is a commit, and its diff.
    let (mut work, mut at_gate) = (("", ""), None);
    let (mut sent_back, mut is_open) = (None, false);
    for (logged, node, kind) in event::each(events) {
        match kind {
            Kind::ImplementerReplied(pb::ImplementerReplied { work: Some(it), .. }) => {
                work = (&it.commit, &it.diff_blob)
            }
            Kind::ReviewFinished(it) if it.commit != work.0 => work = (&it.commit, &it.diff_blob),
            Kind::AskOpened(it) if node != ask.id => {
                (at_gate, is_open) = ((it.kind() == AskKind::Gate).then_some(work), true)
            }
            Kind::AskSettled(it) if let Some(then) = at_gate => {
                sent_back =
                    (it.settlement() == Settlement::Deny).then_some((&logged.actor, &it.text, then))
            }
            // A ruling takes an open gate back too.
            Kind::RulingGiven(it)
                if !it.posted
                    && let Some(then) = at_gate.filter(|_| is_open) =>
            {
                sent_back = Some((&logged.actor, &it.text, then))
            }
            Kind::NodeClosed(_) => is_open = false,
            Kind::NodeReopened(_) => sent_back = None,
            _ => {}
        }
    }
    let ((commit, blob), has_work) = (work, !ask.gate.is_empty() && !work.1.is_empty());
    let diff = |title, before: &str, paths| DiffOf {
        title,
        blob: blob.into(),
        before: before.into(),
        paths,
    };
    if let Some((actor, text, (then, before))) = sent_back {
        let (now, then) = (short(commit), short(then));
        let words = match has_work {
            true if now != then => {
                format!("It is back, for the new commit {now}. At {then}, {actor} sent it back:")
            }
            true => format!("It is back, with the same commit. {actor} had sent it back:"),
            false => format!("It is asked again. {actor} had sent it back:"),
        };
        item.returned = Some(Quote {
            words,
            text: text.clone(),
        });
        if has_work && !before.is_empty() {
            item.diffs.push(diff(
                format!("What changed since {then}"),
                before,
                Vec::new(),
            ));
        }
    }
    if has_work {
        let paths = Vec::from_iter(ask.gate.iter().map(|risk| risk.path.clone()));
        item.diffs.push(match paths.contains(&String::new()) {
            true => diff(
                format!("The whole change, at {}", short(commit)),
                "",
                Vec::new(),
            ),
            false => diff(
                format!("The files concerned, at {}", short(commit)),
                "",
                paths,
            ),
        });
    }
}

pub fn failure(run: &pb::Run, task: &pb::Node) -> Item {
    Item {
        id: task.id.clone(),
        kind: "Failed".into(),
        tone: "bad",
        question: capital(task.detail.trim()),
        offers: offer::for_task(run, task),
        ..about(run, &task.id, Some(task))
    }
}

/// What became of an ask, or of a task that had failed. `events` are its own. None while it is as it was.
pub fn settled(node: &pb::Node, events: &[pb::LoggedEvent]) -> Option<Item> {
    let mut item = Item {
        id: node.id.clone(),
        kind: "Failed".into(),
        tone: "idle",
        run: node.run.clone(),
        node: node.id.clone(),
        name: heading(node),
        ..Default::default()
    };
    let mut is_ask = false;
    for (logged, _, kind) in event::each(events).filter(|it| it.1 == node.id) {
        let (actor, mut text) = (&logged.actor, String::new());
        let words = match kind {
            Kind::AskOpened(ask) => {
                (item.kind, item.node) = (capital(&ask.kind().word()), ask.about.clone());
                (item.question, is_ask) = (ask.question.trim().into(), true);
                None
            }
            Kind::AskSettled(it) => {
                text.clone_from(&it.text);
                Some(match it.settlement() {
                    Settlement::Approve => format!("Approved by {actor}"),
                    Settlement::Answer => format!("Answered by {actor}"),
                    _ if item.kind == "Gate" && !text.is_empty() => format!("Sent back by {actor}"),
                    _ => format!("Denied by {actor}"),
                })
            }
            Kind::NodeClosed(_) if is_ask && item.settled.is_some() => continue,
            Kind::NodeClosed(it) if is_ask => {
                text = capital(&it.reason);
                Some(format!("Withdrawn, after a step by {actor}"))
            }
            Kind::NodeClosed(it) => match it.outcome() {
                Outcome::Skipped => Some(format!("Skipped by {actor}")),
                Outcome::Failure | Outcome::NeedsWork => {
                    item.question = capital(it.reason.trim());
                    None
                }
                _ => continue,
            },
            Kind::NodeReopened(_) if !is_ask => Some(format!("Started afresh by {actor}")),
            _ => continue,
        };
        item.settled = words.map(|words| Quote { words, text });
    }
    item.settled.is_some().then_some(item)
}
