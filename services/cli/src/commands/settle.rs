//! `answer`, `approve` and `deny`.

use subcrew_proto::Settlement;

use super::steer::{Decision, done};
use crate::{error::Result, session::Session};

#[derive(clap::Args)]
pub struct Approve {
    /// The ask's id, or the task that has it open
    id: String,
}

#[derive(clap::Args)]
pub struct Answer {
    /// The ask's id, or the task that has it open
    id: String,
    /// The answer, which binds the task's agents; for a goal's plan, what the planner is to change
    #[arg(allow_hyphen_values = true)]
    pub text: String,
}

#[derive(clap::Args)]
pub struct Deny {
    /// The ask's id, or the task that has it open
    id: String,
    /// Why; at a gate, what the implementer is to do instead
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
}

pub async fn approve(decision: Decision<Approve>) -> Result<()> {
    let id = &decision.args.id;
    let session = decision.session(id).await?;
    settle(session, id, Settlement::Approve, "", "Approved").await
}

pub async fn answer(decision: Decision<Answer>) -> Result<()> {
    let Answer { id, text } = &decision.args;
    let session = decision.session(id).await?;
    settle(session, id, Settlement::Answer, text, "Answered").await
}

pub async fn deny(decision: Decision<Deny>) -> Result<()> {
    let Deny { id, text } = &decision.args;
    let (session, text) = (decision.session(id).await?, text.as_deref());
    settle(
        session,
        id,
        Settlement::Deny,
        text.unwrap_or_default(),
        "Denied",
    )
    .await
}

async fn settle(
    mut session: Session,
    id: &str,
    how: Settlement,
    text: &str,
    verb: &str,
) -> Result<()> {
    let settled = session.settle(id, how, text.into(), false).await?;
    done(verb, &settled.ask, &settled.run)
}
