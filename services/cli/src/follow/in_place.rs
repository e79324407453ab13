//! An ask, put to the person at the terminal. The run goes on meanwhile.

use subcrew_proto::{self as pb, AskKind, Settlement};

use super::{Watch, settle};
use crate::{
    error::Result,
    session::Session,
    terminal::{self, Page},
    view,
};

/// Returns once it is settled, here or elsewhere, or left for later.
pub async fn ask(session: &mut Session, run: &pb::Run, ask: &pb::Ask) -> Result<()> {
    let about = run.tasks.iter().find(|task| task.id == ask.node);
    terminal::note(
        Page::new()
            .blank()
            .append(view::question(ask, about))
            .blank(),
    );
    match ask.kind() {
        AskKind::Plan if run.goal.is_empty() => {}
        AskKind::Plan => terminal::say(format!(
            "`subcrew show {}` has the plan's whole text.",
            run.id
        )),
        // What was typed while the run went on answers nothing that had not been shown.
        _ => terminal::forget_typed(),
    }
    let chosen = tokio::select! {
        chosen = choose(ask) => chosen,
        closed = until_closed(session, run, ask) => {
            terminal::forget_typed();
            terminal::say("\nIt was settled elsewhere.");
            return closed;
        }
    };
    match chosen {
        Some((how, text)) => {
            session.seen_seq = run.seq;
            let settled = settle(session, ask, how, text, false).await;
            session.seen_seq = 0;
            settled
        }
        None => Ok(()),
    }
}

/// A choice is picked by its word, or by that word's first letter.
async fn choose(ask: &pb::Ask) -> Option<(Settlement, String)> {
    let pb::AskView { prompt, choices } = ask.view.as_ref()?;
    let words = choices.iter().filter_map(|it| it.word.split_at_checked(1));
    let words = Vec::from_iter(words.map(|(first, rest)| format!("[{first}]{rest}")));
    let prompt = format!("{prompt} {}, or [l]ater:", words.join(", "));
    loop {
        let typed = terminal::ask(&prompt).await?.to_lowercase();
        let means = |word: &str| typed == word || word.get(..1) == Some(&typed);
        if means("later") {
            return None;
        }
        let Some(choice) = choices.iter().find(|choice| means(&choice.word)) else {
            continue;
        };
        let Some(question) = &choice.text_prompt else {
            return Some((choice.settlement(), String::new()));
        };
        let colon = if question.ends_with('?') { "" } else { ":" };
        let text = terminal::ask_text(&format!("{question}{colon}")).await?;
        if !text.is_empty() {
            return Some((choice.settlement(), text));
        }
    }
}

async fn until_closed(session: &mut Session, run: &pb::Run, ask: &pb::Ask) -> Result<()> {
    let mut watch = Watch::new(&run.id);
    while watch
        .next(session)
        .await?
        .0
        .asks
        .iter()
        .any(|open| open.id == ask.id)
    {}
    Ok(())
}
