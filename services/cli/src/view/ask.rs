//! An ask, and the commands that settle it.

use subcrew_proto::{self as pb, AskKind, Word};
use subcrew_view::node::handle;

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
    let choices = ask.view.iter().flat_map(|view| &view.choices);
    let mut ways = Vec::from_iter(choices.map(|choice| {
        let text = choice.text_prompt.as_ref().map_or("", |_| " TEXT");
        let verb = choice.settlement().word();
        (format!("subcrew {verb} {}{text}", ask.id), &*choice.effect)
    }));
    if ask.kind() == AskKind::Plan && !run.goal.is_empty() {
        ways.push((format!("subcrew show {}", run.id), "the plan's whole text"));
    }
    if let Some(task) = about.filter(|_| ask.kind() == AskKind::Stuck) {
        if task.view.as_ref().is_some_and(|view| view.can_skip) {
            if task.flow() == pb::Flow::Code && run.reviews.is_empty() {
                ways.push((decision("take", task, run), "do it by hand"));
            }
            ways.push((decision("skip", task, run), "go on without it"));
        }
        let show = format!("subcrew show {}", task.id);
        ways.push((show, "its checks, reviews and diff"));
    }
    page.append(commands(ways));
    page
}

/// A command on a task that is refused if the task has moved on by the time it is given.
pub fn decision(verb: &str, task: &pb::Node, run: &pb::Run) -> String {
    format!("subcrew {verb} {} --seen {}", task.id, run.seq)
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
