//! What differs between a run and its plan and configuration.

use subcrew_proto::{self as pb, TaskChangeKind, Word};

use crate::terminal::{Page, Tone};

pub fn amendment(amendment: &pb::Amendment) -> Page {
    let mut page = Page::new();
    let is_context = |it: &&pb::TaskChange| it.kind() == TaskChangeKind::NewContext && !it.restarts;
    let (context, own): (Vec<_>, Vec<_>) = amendment.tasks.iter().partition(is_context);
    for task in own {
        let what = match task.kind() {
            TaskChangeKind::Done => "reworded, but its work is done and stays".into(),
            kind if task.restarts => format!("{}, and starts afresh", kind.word()),
            kind => kind.word(),
        };
        page.span(Tone::Strong, format!("Task {} ({what}): ", task.key))
            .text(&task.title);
        lines(&mut page, &task.removed, &task.added);
    }
    if !context.is_empty() {
        let keys = Vec::from_iter(context.iter().map(|task| task.key.as_str()));
        let line = "The rest of the plan has changed, and so have the briefs of: ";
        page.labelled(Tone::Strong, line, &keys.join(", "));
    }
    for setting in &amendment.settings {
        page.line(Tone::Strong, &setting.name);
        lines(
            &mut page,
            std::slice::from_ref(&setting.before),
            std::slice::from_ref(&setting.after),
        );
    }
    page
}

fn lines(page: &mut Page, removed: &[String], added: &[String]) {
    for (tone, mark, lines) in [(Tone::Bad, '-', removed), (Tone::Good, '+', added)] {
        for line in lines.iter().filter(|line| !line.is_empty()) {
            page.line(tone, format!("  {mark} {line}"));
        }
    }
}
