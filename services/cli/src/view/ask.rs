//! An ask, and the commands that settle it.

use subcrew_proto::{self as pb, AskKind, Word};

use super::words::handle;
use crate::terminal::{Page, Tone};

/// `about` is the task that waits, if it is one.
pub fn question(ask: &pb::Ask, about: Option<&pb::Node>) -> Page {
    let mut page = Page::new();
    let head = format!("Ask {} ({})", ask.id, ask.kind().word());
    page.span(Tone::Warning, head);
    if let Some(task) = about {
        page.span(
            Tone::Plain,
            format!(", task {}: {}", handle(task), task.title),
        );
    }
    page.blank();
    page.block(0, ask.question.trim_end());
    if !ask.risks.is_empty() {
        page.labelled(Tone::Warning, "Risks: ", &ask.risks.join(", "));
    }
    page
}

/// The question, and the commands that settle it.
pub fn ask(ask: &pb::Ask, about: Option<&pb::Node>, run: &pb::Run) -> Page {
    let mut page = Page::new();
    page.append(question(ask, about)).blank();
    let mut ways = ways_to_settle(ask, ask.node == run.id);
    if ask.kind() == AskKind::Plan && !run.goal.is_empty() {
        let answer = format!("subcrew answer {} TEXT", ask.id);
        ways.insert(1, (answer, "plan again, with this feedback"));
        ways.push((format!("subcrew show {}", run.id), "the plan's whole text"));
    }
    if let Some(task) = about.filter(|_| ask.kind() == AskKind::Stuck) {
        ways.push((format!("subcrew skip {}", task.id), "go on without it"));
        let show = format!("subcrew show {}", task.id);
        ways.push((show, "its checks, reviews and diff"));
    }
    page.append(commands(ways));
    page
}

fn ways_to_settle(ask: &pb::Ask, on_root: bool) -> Vec<(String, &'static str)> {
    let (approve, answer, deny) = (("approve", ""), ("answer", " TEXT"), ("deny", ""));
    let fails = if on_root {
        "the run fails"
    } else {
        "the task fails"
    };
    let ways = match ask.kind() {
        AskKind::Plan if ask.risks.is_empty() => vec![(approve, "start"), (deny, "cancel the run")],
        AskKind::Plan => vec![
            (approve, "start, and accept the risks shown"),
            (deny, "cancel the run"),
        ],
        AskKind::Question => vec![(answer, "the conversation goes on"), (deny, fails)],
        AskKind::Gate => vec![
            (approve, "lift the gate"),
            (
                ("deny", " TEXT"),
                match ask.gate.is_empty() {
                    true => "give the task a ruling, and be asked again",
                    false => "tell the implementer what to do instead",
                },
            ),
            (deny, fails),
        ],
        AskKind::Stuck | AskKind::Unspecified => vec![
            (approve, "one more round"),
            (answer, "one more round, with the text as a ruling"),
            (deny, fails),
        ],
        AskKind::Budget => vec![(approve, "spend as much again"), (deny, "cancel the run")],
    };
    let way = |((verb, text), effect)| (format!("subcrew {verb} {}{text}", ask.id), effect);
    ways.into_iter().map(way).collect()
}

/// Commands to copy, so never cut, each with what it does.
pub fn commands(commands: Vec<(String, &str)>) -> Page {
    let row = |(command, effect): (String, &str)| {
        vec![
            (Tone::Command, format!("  {command}")),
            (Tone::Faint, format!("# {effect}")),
        ]
    };
    let rows: Vec<_> = commands.into_iter().map(row).collect();
    let mut page = Page::new();
    page.table(&rows, usize::MAX);
    page
}
