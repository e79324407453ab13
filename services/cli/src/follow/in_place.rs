//! An ask, put to the person at the terminal. The run goes on meanwhile.

use subcrew_proto::{
    self as pb, AskKind,
    Settlement::{self, Answer, Approve, Deny},
};

use super::{Watch, settle};
use crate::{
    error::Result,
    session::Session,
    terminal::{self, Page},
    view,
};

/// A way to settle an ask, picked by its word or that word's first letter.
struct Choice {
    word: &'static str,
    how: Settlement,
    /// What to ask for next, if it takes a text.
    text: Option<&'static str>,
}

fn choices(run: &pb::Run, ask: &pb::Ask) -> (&'static str, Vec<Choice>) {
    let plain = |word, how| Choice {
        word,
        how,
        text: None,
    };
    let worded = |word, how, text| Choice {
        word,
        how,
        text: Some(text),
    };
    let (yes, no) = (plain("yes", Approve), plain("no", Deny));
    let change = "What should change?";
    match ask.kind() {
        AskKind::Plan if run.goal.is_empty() => ("Start this plan?", vec![yes, no]),
        AskKind::Plan => (
            "Start this plan?",
            vec![yes, no, worded("feedback", Answer, change)],
        ),
        AskKind::Question => (
            "Answer it, or fail the task?",
            vec![
                worded("answer", Answer, "Your answer:"),
                plain("fail", Deny),
            ],
        ),
        AskKind::Gate => (
            "Lift the gate?",
            vec![yes, worded("change", Deny, change), plain("fail", Deny)],
        ),
        AskKind::Stuck | AskKind::Unspecified => (
            "One more round?",
            vec![
                yes,
                worded("ruling", Answer, "Your ruling:"),
                plain("fail", Deny),
            ],
        ),
        AskKind::Budget => ("Spend as much again?", vec![yes, plain("cancel", Deny)]),
    }
}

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
        chosen = choose(run, ask) => chosen,
        closed = until_closed(session, run, ask) => {
            terminal::forget_typed();
            terminal::say("\nIt was settled elsewhere.");
            return closed;
        }
    };
    match chosen {
        Some((how, text)) => settle(session, ask, how, text, false).await,
        None => Ok(()),
    }
}

async fn choose(run: &pb::Run, ask: &pb::Ask) -> Option<(Settlement, String)> {
    let (question, choices) = choices(run, ask);
    let words = choices
        .iter()
        .map(|choice| format!("[{}]{}", &choice.word[..1], &choice.word[1..]));
    let prompt = format!(
        "{question} {}, or [l]ater:",
        words.collect::<Vec<_>>().join(", ")
    );
    loop {
        let typed = terminal::ask(&prompt).await?.to_lowercase();
        let means = |word: &str| typed == word || typed == word[..1];
        if means("later") {
            return None;
        }
        match choices.iter().find(|choice| means(choice.word)) {
            Some(&Choice {
                how, text: None, ..
            }) => return Some((how, String::new())),
            Some(&Choice {
                how,
                text: Some(question),
                ..
            }) => match terminal::ask_text(question).await? {
                text if text.is_empty() => {}
                text => return Some((how, text)),
            },
            None => {}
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
