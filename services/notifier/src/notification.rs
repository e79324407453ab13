//! What an entry of the log has to tell people.

use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde_json::{Value, json};
use subcrew_proto::{self as pb, AskKind, RunState, Word, event::Kind};

/// A question is cut to this many characters. `subcrew status` shows it whole.
const LONGEST_TEXT: usize = 6000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Ask,
    Gate,
    Milestone,
    Ending,
}

impl Type {
    pub const WORDS: [(&str, Self); 4] = [
        ("ask", Self::Ask),
        ("gate", Self::Gate),
        ("milestone", Self::Milestone),
        ("ending", Self::Ending),
    ];
}

/// As JSON, it is an interface: fields are added, never changed.
#[derive(Clone, Debug, Serialize)]
pub struct Notification {
    /// The same on every try, at every endpoint, and after a restore.
    pub id: String,
    #[serde(skip)]
    pub kind: Type,
    #[serde(skip)]
    time: SystemTime,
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
        let timestamp = humantime::format_rfc3339_millis(self.time).to_string();
        json!({"type": self.kind, "timestamp": timestamp, "data": self})
    }

    fn new(entry: &pb::Entry, index: usize, kind: Type, title: &str, text: &str) -> Self {
        let name = format!("{}/{}/{index}", entry.project, entry.command_id);
        let run = &entry.events[index].run;
        Self {
            id: format!("msg_{}", &subcrew_bus::blob_name(name.as_bytes())[..32]),
            kind,
            time: SystemTime::UNIX_EPOCH + Duration::from_millis(entry.time_ms.max(0) as u64),
            project: entry.project.clone(),
            run: run.clone(),
            node: run.clone(),
            title: plain(title),
            text: plain(text),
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

/// The title and the paragraph of a progress note.
///
/// The rules write one on a run's root after the event that it tells of. A message that was posted
/// by hand, under whatever name, is its command's first event; and a packet starts with a label.
fn note(entry: &pb::Entry, index: usize) -> Option<(&str, &str)> {
    let event = &entry.events[index];
    let Some(Kind::MessagePosted(message)) = &event.kind else {
        return None;
    };
    let label = message.body.split(':').next()?;
    let is_packet = label.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_on_root = event.node == event.run && !event.run.is_empty();
    let is_first = index == 0
        || entry
            .joined
            .iter()
            .any(|it| it.first_event as usize == index);
    let is_note = !is_first && is_on_root && message.author == "subcrew" && !is_packet;
    message.body.split_once("\n\n").filter(|_| is_note)
}

/// The note that tells of the event at `index`, and its own index.
fn note_on(entry: &pb::Entry, index: usize) -> Option<(usize, (&str, &str))> {
    let restates = |at: &usize| {
        matches!(
            entry.events[*at].kind,
            Some(Kind::MessagePosted(_) | Kind::StageEntered(_) | Kind::StatusChanged(_))
        )
    };
    let mut following = (index + 1..entry.events.len()).take_while(restates);
    following.find_map(|at| Some((at, note(entry, at)?)))
}

/// An ask or an ending takes in its progress note, so that each thing is told once.
pub fn of(entry: &pb::Entry) -> Vec<Notification> {
    let (mut found, mut told) = (Vec::new(), None);
    for (index, event) in entry.events.iter().enumerate() {
        let mut own_note = || {
            let (at, note) = note_on(entry, index)?;
            told = Some(at);
            Some(note)
        };
        match &event.kind {
            Some(Kind::AskOpened(opened)) => {
                let context = own_note().map_or("", |(_, paragraph)| paragraph);
                found.push(ask(entry, index, opened, context));
            }
            Some(Kind::RunStateChanged(to)) if to.state().has_ended() => {
                let (title, text) = own_note().unwrap_or(("The run has ended", ""));
                found.push(Notification {
                    state: Some(to.state().word()),
                    ..Notification::new(entry, index, Type::Ending, title, text)
                });
            }
            _ if told == Some(index) => {}
            _ => found.extend(milestone(entry, index)),
        }
    }
    found
}

/// A progress note, or a turn in a run's life that has none.
fn milestone(entry: &pb::Entry, index: usize) -> Option<Notification> {
    let told =
        |title: &str, text: &str| Notification::new(entry, index, Type::Milestone, title, text);
    let event = &entry.events[index];
    let run = &event.run;
    Some(match event.kind.as_ref()? {
        // A run that waits on an ask has no reason, and its ask is told.
        Kind::RunStateChanged(to) if !to.reason.is_empty() => {
            let (title, next) = match to.state() {
                RunState::Paused => ("The run is paused", "resume"),
                _ => ("The run cannot go on", "status"),
            };
            let text = format!("{title}: {}. Next comes `subcrew {next} {run}`.", to.reason);
            Notification {
                state: Some(to.state().word()),
                ..told(title, &text)
            }
        }
        Kind::RunResumed(_) => told("The run is resumed", "Its tasks can start again."),
        Kind::ScheduleFired(fired) => {
            let (title, effect) = match fired.run.as_str() {
                "" => (
                    "A scheduled run is left out",
                    "its last run has not ended".into(),
                ),
                run => (
                    "A scheduled run has started",
                    format!("it has started the run {run}"),
                ),
            };
            let text = format!("The schedule {} was due, and {effect}.", fired.name);
            Notification {
                run: fired.run.clone(),
                node: fired.run.clone(),
                ..told(title, &text)
            }
        }
        _ => note(entry, index).map(|(title, text)| told(title, text))?,
    })
}

fn ask(entry: &pb::Entry, index: usize, opened: &pb::AskOpened, context: &str) -> Notification {
    let (kind, title) = match opened.kind() {
        AskKind::Gate => (Type::Gate, "A gate waits for a person"),
        AskKind::Plan => (Type::Ask, "A plan waits for approval"),
        AskKind::Question => (Type::Ask, "A question waits for an answer"),
        _ => (Type::Ask, "A person is needed"),
    };
    let id = &entry.events[index].node;
    let context = match context {
        "" => format!("Some work waits on the ask {id}: `subcrew status` shows how to settle it."),
        note => note.into(),
    };
    let text = format!("{context}\n\n{}", opened.question);
    Notification {
        node: opened.about.clone(),
        ask: Some(Ask {
            id: id.clone(),
            kind: opened.kind().word(),
            question: plain(&opened.question),
            risks: opened.risks.clone(),
        }),
        ..Notification::new(entry, index, kind, title, &text)
    }
}

#[cfg(test)]
mod tests {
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

    fn message(body: &str) -> Kind {
        Kind::MessagePosted(pb::MessagePosted {
            body: body.into(),
            author: "subcrew".into(),
            ..Default::default()
        })
    }

    #[test]
    fn neither_a_packet_nor_a_message_by_hand_is_a_milestone() {
        let accepted = || Kind::PlanAccepted(Default::default());
        let note = || message("Work has begun\n\nIn \"A\", it has.");
        assert_eq!(on_root(vec![accepted(), note()])[0].kind, Type::Milestone);
        assert!(on_root(vec![note()]).is_empty());
        assert!(on_root(vec![accepted(), message("RESULT: plan\n\nwords")]).is_empty());
    }

    #[test]
    fn pauses_standstills_and_schedules_are_milestones() {
        let state = |state: RunState, reason: &str| {
            let (state, reason) = (state.into(), reason.into());
            Kind::RunStateChanged(pb::RunStateChanged { state, reason })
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
