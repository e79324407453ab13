//! What an entry of the log has to tell people.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use subcrew_proto::{self as pb, AskKind, MilestoneKind, Word, event::Kind};
use subcrew_view::{self as view, milestone::Note};

/// A question is cut to this many characters. `subcrew status` shows it whole.
const LONGEST_TEXT: usize = 6000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Ask,
    Gate,
    Milestone,
    Ending,
}

/// As JSON, it is an interface: fields are added, never changed.
#[derive(Clone, Debug, Serialize)]
pub struct Notification {
    /// The same on every try, at every endpoint, and after a restore.
    pub id: String,
    #[serde(skip)]
    pub kind: Type,
    #[serde(skip)]
    time_ms: i64,
    pub project: String,
    pub run: String,
    /// The node that waits, or else the run's root.
    pub node: String,
    pub title: String,
    pub text: String,
    ask: Option<Ask>,
    /// The run's, if that has changed.
    state: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Ask {
    id: String,
    kind: String,
    question: String,
    risks: Vec<String>,
}

impl Notification {
    /// In the form that Standard Webhooks recommends.
    pub fn payload(&self) -> Value {
        let timestamp = view::text::time(self.time_ms);
        json!({"type": self.kind, "timestamp": timestamp, "data": self})
    }

    fn new(entry: &pb::Entry, index: usize, kind: Type, note: &Note) -> Self {
        let name = format!("{}/{}/{index}", entry.project, entry.command_id);
        let run = &entry.events[index].run;
        Self {
            id: format!("msg_{}", &subcrew_bus::blob_name(name.as_bytes())[..32]),
            kind,
            time_ms: entry.time_ms,
            project: entry.project.clone(),
            run: run.clone(),
            node: run.clone(),
            title: plain(&note.title),
            text: plain(&note.text),
            ask: None,
            state: None,
        }
    }
}

/// Text that a terminal or a variable can hold.
fn plain(text: &str) -> String {
    let shown = text
        .chars()
        .filter(|c| !c.is_control() || *c == '\n' || *c == '\t');
    shorten(shown.map(String::from), LONGEST_TEXT)
}

/// As many whole pieces as fit in `most` UTF-16 units, which is how chat services count.
pub fn shorten(pieces: impl Iterator<Item = String>, most: usize) -> String {
    let (mut text, mut units) = (String::new(), 0);
    for piece in pieces {
        units += piece.encode_utf16().count();
        if units >= most {
            return text + "…";
        }
        text += &piece;
    }
    text
}

fn milestone(event: &pb::Event) -> Option<&pb::Milestone> {
    match &event.kind {
        Some(Kind::MessagePosted(message)) => message.milestone.as_ref(),
        _ => None,
    }
}

/// Such a milestone goes into the notification of its ask or ending, so that nothing is told twice.
fn is_told_with_its_event(milestone: &pb::Milestone) -> bool {
    use MilestoneKind::{AskOpened, RunCancelled, RunFailed, RunSucceeded};
    matches!(
        milestone.kind(),
        AskOpened | RunSucceeded | RunFailed | RunCancelled
    )
}

pub fn of(entry: &pb::Entry) -> Vec<Notification> {
    let indices = 0..entry.events.len();
    indices.filter_map(|index| of_event(entry, index)).collect()
}

fn of_event(entry: &pb::Entry, index: usize) -> Option<Notification> {
    let event = &entry.events[index];
    let new = |kind, note| Notification::new(entry, index, kind, &note);
    let own_note = || {
        let is_own = |it: &&pb::Milestone| {
            is_told_with_its_event(it) && it.node.as_ref().is_some_and(|node| node.id == event.node)
        };
        let mut later = entry.events[index..].iter().filter_map(milestone);
        later.find(is_own).map(view::milestone::note)
    };
    let plain_milestone = || Some(new(Type::Milestone, view::milestone::of_event(event)?));
    Some(match event.kind.as_ref()? {
        Kind::AskOpened(opened) => {
            let is_gate = opened.kind() == AskKind::Gate;
            let note = view::ask::notification(&event.node, opened, own_note());
            Notification {
                node: opened.about.clone(),
                ask: Some(Ask {
                    id: event.node.clone(),
                    kind: opened.kind().word(),
                    question: plain(&opened.question),
                    risks: opened.risks.clone(),
                }),
                ..new(if is_gate { Type::Gate } else { Type::Ask }, note)
            }
        }
        Kind::RunStateChanged(to) => Notification {
            state: Some(to.state().word()),
            ..match to.state().has_ended() {
                true => new(
                    Type::Ending,
                    own_note().unwrap_or(Note::new("The run has ended", "")),
                ),
                false => plain_milestone()?,
            }
        },
        Kind::ScheduleFired(fired) => Notification {
            run: fired.run.clone(),
            node: fired.run.clone(),
            ..plain_milestone()?
        },
        Kind::MessagePosted(_) => {
            let milestone = milestone(event).filter(|it| !is_told_with_its_event(it))?;
            new(Type::Milestone, view::milestone::note(milestone))
        }
        _ => plain_milestone()?,
    })
}

#[cfg(test)]
mod tests {
    use subcrew_proto::RunState;

    use super::*;

    fn on_root(kinds: Vec<Kind>) -> Vec<Notification> {
        let event = |kind| pb::Event {
            run: "sc-1".into(),
            node: "sc-1".into(),
            kind: Some(kind),
        };
        of(&pb::Entry {
            events: kinds.into_iter().map(event).collect(),
            ..Default::default()
        })
    }

    fn message(kind: Option<MilestoneKind>) -> Kind {
        let milestone = |kind: MilestoneKind| pb::Milestone {
            kind: kind.into(),
            node: Some(pb::NodeLabel {
                id: "sc-1".into(),
                ..Default::default()
            }),
            ..Default::default()
        };
        Kind::MessagePosted(pb::MessagePosted {
            body: "Work has begun\n\nIn \"A\", it has.".into(),
            author: "subcrew".into(),
            milestone: kind.map(milestone),
            ..Default::default()
        })
    }

    #[test]
    fn a_message_is_a_milestone_by_its_field_and_an_ending_is_told_once() {
        let failed = pb::RunStateChanged {
            state: RunState::Failed.into(),
            ..Default::default()
        };
        let told = on_root(vec![
            message(Some(MilestoneKind::WorkBegun)),
            message(None),
            Kind::RunStateChanged(failed),
            message(Some(MilestoneKind::RunFailed)),
        ]);
        let told = Vec::from_iter(told.iter().map(|it| (it.kind, &*it.title)));
        assert_eq!(
            told,
            [
                (Type::Milestone, "Work has begun"),
                (Type::Ending, "The run has failed")
            ]
        );
    }

    #[test]
    fn pauses_standstills_and_schedules_are_milestones() {
        let state = |state: RunState, reason: &str| {
            let (state, reason) = (state.into(), reason.into());
            Kind::RunStateChanged(pb::RunStateChanged {
                state,
                reason,
                wait: None,
            })
        };
        let fired = |run: &str| {
            Kind::ScheduleFired(pb::ScheduleFired {
                name: "nightly".into(),
                run: run.into(),
                ..Default::default()
            })
        };
        let told = on_root(vec![
            state(RunState::Paused, "a person paused it"),
            Kind::RunResumed(pb::RunResumed {}),
            state(RunState::Running, ""),
            state(RunState::Waiting, ""),
            state(RunState::Waiting, "sc-2 is blocked"),
            fired("sc-3"),
            fired(""),
        ]);
        let titles: Vec<_> = told.iter().map(|it| [&*it.title, &*it.run]).collect();
        let expected = [
            ["The run is paused", "sc-1"],
            ["The run is resumed", "sc-1"],
            ["The run cannot go on", "sc-1"],
            ["A scheduled run has started", "sc-3"],
            ["A scheduled run is left out", ""],
        ];
        assert_eq!(titles, expected);
        assert!(told.iter().all(|it| it.kind == Type::Milestone));
    }

    #[test]
    fn a_question_loses_its_control_characters_and_is_bounded() {
        let told = on_root(vec![Kind::AskOpened(pb::AskOpened {
            question: format!("a\0\x1b[2Jb\n{}", "🙂".repeat(100_000)),
            ..Default::default()
        })]);
        assert!(told[0].text.contains("a[2Jb\n🙂"));
        assert!(told[0].text.encode_utf16().count() <= LONGEST_TEXT);
    }
}
