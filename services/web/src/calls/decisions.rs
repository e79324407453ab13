//! What a person does: taking one of `view`'s offers, and posting to the forum.

use axum::Json;
use serde::Deserialize;
use serde_json::json;
use subcrew_proto::{self as pb, Settlement};
use subcrew_view::board::offer::Action;

use super::Answer;
use crate::browser::Browser;

#[derive(Deserialize)]
pub struct Decision {
    project: String,
    action: Action,
    target: String,
    seen: u64,
    text: String,
}

pub async fn decide(browser: Browser, Json(decision): Json<Decision>) -> Answer {
    let Decision {
        project,
        action,
        target,
        seen,
        text,
    } = decision;
    let write = Some(pb::Write {
        project,
        seen_seq: seen,
        ..Default::default()
    });
    let mut runs = browser.runs();
    macro_rules! send {
        ($call:ident, $request:ident { $($fields:tt)* }) => {{
            #[allow(clippy::needless_update)]
            let request = pb::$request { write, $($fields)*, ..Default::default() };
            runs.$call(request).await?;
        }};
    }
    let settlement = match action {
        Action::Approve => Settlement::Approve,
        Action::Answer => Settlement::Answer,
        _ => Settlement::Deny,
    };
    match action {
        Action::Approve | Action::Answer | Action::Deny => {
            send!(
                settle_ask,
                SettleAskRequest {
                    ask: target,
                    settlement: settlement.into(),
                    text
                }
            )
        }
        Action::Tell | Action::TellNow => {
            send!(
                tell_node,
                TellNodeRequest {
                    node: target,
                    text,
                    now: action == Action::TellNow
                }
            )
        }
        Action::Retry => send!(retry_node, RetryNodeRequest { node: target }),
        Action::Skip => send!(skip_node, SkipNodeRequest { node: target }),
        Action::Pause => send!(pause_run, PauseRunRequest { run: target }),
        Action::Resume => send!(resume_run, ResumeRunRequest { run: target }),
        Action::Cancel => send!(cancel_run, CancelRunRequest { run: target }),
        Action::Revise => send!(revise_run, ReviseRunRequest { run: target, text }),
        Action::Sync => send!(sync_run, SyncRunRequest { run: target }),
    }
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
pub struct Post {
    project: String,
    topic: String,
    body: String,
}

/// It is signed with the name that the log has for the token.
pub async fn create_message(browser: Browser, Json(post): Json<Post>) -> Answer {
    let Post {
        project,
        topic,
        body,
    } = post;
    let author = browser
        .runs()
        .get_info(pb::GetInfoRequest {})
        .await?
        .into_inner()
        .actor;
    let request = pb::CreateMessageRequest {
        write: Some(pb::Write {
            project,
            ..Default::default()
        }),
        post: Some(pb::PostMessage {
            topic,
            body,
            author,
        }),
    };
    browser.issues().create_message(request).await?;
    Ok(Json(json!({})))
}
