//! What a person should read before they take a run's work. The ending and the report lead with it.

use std::collections::{HashMap, HashSet};

use subcrew_analysis::{reply, text::shorten};
use subcrew_proto::{
    self as pb, Advice, Flow, ImplementerStatus, Outcome, ReviewKind, Severity, Verdict,
    event::Kind as Event,
};

use crate::{evidence, text::short};

const TEXT_BYTES: usize = 1200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Concern,
    Evidence,
    Ruling,
    Skipped,
    Finding,
    ByHand,
}

impl Kind {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Concern => "The implementers' concerns",
            Self::Evidence => "Evidence against the tests",
            Self::Ruling => "Rulings",
            Self::Skipped => "Skipped tasks",
            Self::Finding => "Open LOW findings",
            Self::ByHand => "Work by hand",
        }
    }

    /// As JSON has it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Concern => "concern",
            Self::Evidence => "evidence",
            Self::Ruling => "ruling",
            Self::Skipped => "skipped",
            Self::Finding => "finding",
            Self::ByHand => "by-hand",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub kind: Kind,
    pub node: String,
    /// Such as "task 2".
    pub about: String,
    /// Who ruled, skipped or wrote it.
    pub by: Option<String>,
    pub text: String,
}

impl Item {
    /// "task 2, by user:sam".
    pub fn source(&self) -> String {
        match &self.by {
            Some(by) => format!("{}, by {by}", self.about),
            None => self.about.clone(),
        }
    }
}

/// By kind, and then in the order of the events, which are all of the run's.
pub fn of(run: &pb::Run, events: &[pb::LoggedEvent]) -> Vec<Item> {
    let tasks: HashMap<_, _> = run.tasks.iter().map(|task| (&task.id, task)).collect();
    let (mut items, mut asks) = (Vec::<Item>::new(), HashMap::new());
    let mut is_planned = false;
    for entry in events.chunk_by(|a, b| a.position == b.position) {
        let kinds = entry.iter().filter_map(|it| {
            let event = it.event.as_ref()?;
            Some((&it.actor, &event.node, event.kind.as_ref()?))
        });
        let is_cancel = kinds.clone().any(|(.., kind)| {
            matches!(kind, Event::RunEnding(it) if it.state() == pb::RunState::Cancelled)
        });
        for (actor, node, kind) in kinds {
            // A later reply or review of a task speaks for its earlier ones.
            let outdated: &[_] = match kind {
                Event::NodeReopened(_) => {
                    &[Kind::Concern, Kind::Evidence, Kind::Finding, Kind::ByHand]
                }
                Event::WorkSubmitted(_) => &[Kind::Evidence, Kind::Finding],
                Event::ImplementerReplied(it) if has_concerns(it) => &[Kind::Concern],
                Event::ReviewFinished(it) if it.kind() == ReviewKind::Final => &[Kind::Finding],
                _ => &[],
            };
            if !outdated.is_empty() {
                items.retain(|it| it.node != *node || !outdated.contains(&it.kind));
            }
            let mut add = |kind, node: &String, by: Option<&str>, text: &str| {
                items.push(Item {
                    kind,
                    node: node.clone(),
                    about: tasks.get(node).map_or("the run".into(), |task| name(task)),
                    by: by.map(String::from),
                    text: shorten(text, TEXT_BYTES),
                });
            };
            match kind {
                Event::PlanRead(_) => is_planned = true,
                Event::CheckFinished(_) if let Some(found) = evidence::in_event(kind) => {
                    for line in evidence::lines(found).iter().filter(|it| it.bad) {
                        add(Kind::Evidence, node, None, &line.text);
                    }
                }
                Event::AskOpened(ask) => drop(asks.insert(node, ask)),
                Event::AskSettled(settled) if !settled.text.is_empty() => {
                    let about = asks.get(node).map_or(node, |ask| &ask.about);
                    add(Kind::Ruling, about, Some(actor), &settled.text);
                }
                Event::RulingGiven(given) if !given.by_agent => {
                    add(Kind::Ruling, node, Some(actor), &given.text)
                }
                Event::Consulted(it) if it.advice() == Advice::Answered => add(
                    Kind::Ruling,
                    node,
                    Some("the planner"),
                    reply::words(&it.reply),
                ),
                Event::ImplementerReplied(it) if has_concerns(it) => {
                    add(Kind::Concern, node, None, concerns(reply::words(&it.reply)))
                }
                Event::ImplementerReplied(it) if !it.by_person.is_empty() => {
                    let commit = it.work.as_ref().map_or("", |work| short(&work.commit));
                    add(
                        Kind::ByHand,
                        node,
                        Some(&it.by_person),
                        &format!("commit {commit}"),
                    );
                }
                Event::ReviewFinished(it) if it.verdict() == Verdict::Approve => {
                    for low in it
                        .findings
                        .iter()
                        .filter(|it| it.severity() == Severity::Low)
                    {
                        add(Kind::Finding, node, None, &low.text);
                    }
                }
                Event::NodeClosed(closed) if is_planned && !is_cancel && !closed.withdrawn => {
                    if let Some(task) = tasks.get(node).filter(|it| is_skipped(it, closed)) {
                        add(Kind::Skipped, node, Some(actor), &task.title);
                    }
                }
                _ => {}
            }
        }
    }
    // What was said of work that is in no branch no longer matters.
    let is_in = |node| {
        tasks
            .get(node)
            .is_some_and(|it| it.outcome() == Outcome::Success)
    };
    let mut findings = HashSet::new();
    let mut items = Vec::from_iter(
        items
            .iter()
            .filter(|item| match item.kind {
                Kind::Ruling | Kind::Skipped => true,
                Kind::Concern | Kind::Evidence | Kind::ByHand => is_in(&item.node),
                Kind::Finding => is_in(&item.node) && findings.insert(&item.text),
            })
            .cloned(),
    );
    items.sort_by_key(|item| item.kind);
    items
}

fn name(task: &pb::Node) -> String {
    crate::node::name(&pb::NodeLabel {
        id: task.id.clone(),
        key: task.key.clone(),
        flow: task.flow,
        lens: task.lens,
        title: String::new(),
    })
}

fn has_concerns(replied: &pb::ImplementerReplied) -> bool {
    replied.status() == ImplementerStatus::DoneWithConcerns
}

fn is_skipped(task: &pb::Node, closed: &pb::NodeClosed) -> bool {
    let is_task = matches!(task.flow(), Flow::Code | Flow::Research | Flow::Unspecified);
    is_task && closed.outcome() == Outcome::Skipped
}

/// A long report, from the line on which it comes to its concerns.
fn concerns(report: &str) -> &str {
    let found = report.to_ascii_lowercase().find("concern");
    let start = found.and_then(|at| report[..at].rfind('\n'));
    match start {
        Some(start) if report.len() > TEXT_BYTES => &report[start..],
        _ => report,
    }
}
