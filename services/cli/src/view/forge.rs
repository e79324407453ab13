//! How a run stands on its forge.

use subcrew_proto::{self as pb, PullRequestState};

use super::ask::commands;
use crate::terminal::{Page, Tone};

/// Empty for a run that has no pull request, and waits for none.
pub fn standing(run: &pb::Run) -> Page {
    let (forge, mut page) = (run.forge.clone().unwrap_or_default(), Page::new());
    let (url, state) = (&forge.pull_request_url, forge.state());
    let is_live = matches!(state, PullRequestState::Wanted | PullRequestState::Open);
    match subcrew_view::forge::standing(&forge) {
        Some(words) if url.is_empty() => page.blank().text(format!("{words}.")),
        Some(words) => page.blank().text(format!("{words}: {url}")),
        None => &mut page,
    };
    if let Some(fault) = &forge.fault {
        page.labelled(Tone::Warning, "On the forge: ", &fault.words);
    }
    if is_live && forge.attended && run.state().has_ended() {
        page.append(commands(vec![
            (
                format!("subcrew finish {} --pr --watch", run.id),
                "follow it",
            ),
            (format!("subcrew cancel {}", run.id), "stop watching it"),
        ]));
    }
    page
}
