//! `answer`, `approve` and `deny`.

use subcrew_proto::Settlement;

use super::steer::done;
use crate::{error::Result, project_of};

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

pub async fn approve(args: Approve) -> Result<()> {
    settle(&args.id, Settlement::Approve, String::new(), "Approved").await
}

pub async fn answer(args: Answer) -> Result<()> {
    settle(&args.id, Settlement::Answer, args.text, "Answered").await
}

pub async fn deny(args: Deny) -> Result<()> {
    let text = args.text.unwrap_or_default();
    settle(&args.id, Settlement::Deny, text, "Denied").await
}

async fn settle(id: &str, how: Settlement, text: String, verb: &str) -> Result<()> {
    let settled = project_of::session(id)
        .await?
        .settle(id, how, text, false)
        .await?;
    done(verb, &settled.ask, &settled.run)
}
