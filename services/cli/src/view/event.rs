//! Draws events' lines, each under the name of its node.

use std::collections::HashMap;

use subcrew_proto::{self as pb, Outcome, event::Kind};
use subcrew_view::{
    event::{summary, tell},
    text::{counted, time},
};

use super::json;
use crate::terminal::{Page, Tone};

/// Lines of an agent's or a program's words under a line of progress.
const QUOTED_LINES: usize = 12;

/// Knows what the nodes are called.
#[derive(Default)]
pub struct Narrator {
    names: HashMap<String, String>,
}

impl Narrator {
    pub fn learn_names(&mut self, tasks: &[pb::Node]) {
        for task in tasks {
            if !self.names.contains_key(&task.id) {
                let name = match task.key.as_str() {
                    "" => task.title.clone(),
                    key => format!("task {key}"),
                };
                self.names.insert(task.id.clone(), name);
            }
        }
    }

    /// What is news in `events`, with or without each change of stage.
    pub fn progress(&self, events: &[pb::LoggedEvent], stages: bool) -> Page {
        let mut page = Page::new();
        for entry in events.chunk_by(|a, b| a.position == b.position) {
            // One command can take a node through several stages, of which the last counts.
            let last_stages: HashMap<_, _> = entry
                .iter()
                .filter_map(|logged| Some((staged_node(logged)?, logged.seq)))
                .collect();
            // The run's ending speaks for all the tasks that it calls off.
            let ends = entry
                .iter()
                .any(|logged| matches!(kind(logged), Some(Kind::RunEnding(_))));
            let called_off = |logged: &&pb::LoggedEvent| {
                ends && matches!(kind(logged), Some(Kind::NodeClosed(closed)) if closed.outcome() == Outcome::Skipped)
            };
            for logged in entry.iter().filter(|logged| !called_off(logged)) {
                if staged_node(logged).is_none_or(|node| stages && last_stages[node] == logged.seq)
                {
                    page.append(self.lines(logged));
                }
            }
        }
        page
    }

    /// Empty for an event that is only bookkeeping.
    fn lines(&self, logged: &pb::LoggedEvent) -> Page {
        let mut page = Page::new();
        let Some(event) = &logged.event else {
            return page;
        };
        let node = match &event.kind {
            Some(Kind::AskOpened(ask)) => &ask.about,
            _ => &event.node,
        };
        let name = self.names.get(node);
        // Asks and roots close too, which their own events have said.
        let repeats = name.is_none() && matches!(event.kind, Some(Kind::NodeClosed(_)));
        if let Some(news) = tell(logged, event).filter(|_| !repeats) {
            if let Some(name) = name {
                page.span(Tone::Strong, format!("{name}: "));
            }
            page.line(news.tone.into(), news.line);
            let lines: Vec<_> = news.more.trim().lines().collect();
            page.block(4, &lines[..lines.len().min(QUOTED_LINES)].join("\n"));
            if lines.len() > QUOTED_LINES {
                let rest = counted(lines.len() - QUOTED_LINES, "more line");
                page.line(Tone::Faint, format!("    ({rest}: subcrew show {node})"));
            }
        }
        page
    }

    /// One line for any event.
    pub fn log_line(logged: &pb::LoggedEvent) -> Page {
        let mut page = Page::new();
        if let Some(event) = &logged.event
            && let Some((kind, _)) = json::kind_and_data(event)
        {
            let said = summary(logged, event);
            let head = format!("{:>5} {} {} ", logged.seq, time(logged.time_ms), event.node);
            page.span(Tone::Faint, head).span(Tone::Strong, kind);
            page.text(format!(" {}", said.trim()).trim_end());
        }
        page
    }
}

fn kind(logged: &pb::LoggedEvent) -> Option<&Kind> {
    logged.event.as_ref()?.kind.as_ref()
}

fn staged_node(logged: &pb::LoggedEvent) -> Option<&str> {
    let event = logged.event.as_ref()?;
    matches!(event.kind, Some(Kind::StageEntered(_))).then_some(&event.node)
}
