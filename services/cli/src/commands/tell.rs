//! `tell`: a ruling that nobody asked for.

use subcrew_proto::{Activity, Stage};
use subcrew_view::node::handle;

use super::steer::Decision;
use crate::{error::Result, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A task, or a run's id for all its open tasks
    #[arg(value_name = "NODE|RUN")]
    node: String,
    /// The ruling, which binds the implementer and the reviewers
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// End the turn that is under way, keep its work, and go on with the text
    #[arg(long)]
    now: bool,
}

pub async fn tell(decision: Decision<Args>) -> Result<()> {
    let mut session = decision.session(&decision.args.node).await?;
    let args = decision.args;
    let told = session.tell(args.node, args.text, args.now).await?;
    let run = session.run(&told.run).await?;
    let task = run.tasks.iter().find(|task| task.id == told.node);
    let ask = run
        .asks
        .iter()
        .find(|ask| task.is_some() && ask.node == told.node);
    let when = match task.map(|task| (task.stage(), task.activity())) {
        None => "Each gets it before it is merged.",
        Some((Stage::Pending, _)) => "It finds that in its brief when it starts.",
        Some((_, Activity::Working)) if !args.now => {
            "It gets that at its next turn, before any merge; --now would have ended the turn under way."
        }
        Some(_) => "Its implementer goes on with that.",
    };
    let whom = task.map_or("the run's open tasks".into(), |it| {
        format!("task {}", handle(it))
    });
    terminal::print_line(match ask {
        Some(ask) => format!(
            "Told {whom}. It still waits for the ask {}; `subcrew status {}` shows how to settle that.",
            ask.id, run.id
        ),
        None => format!(
            "Told {whom}. {when} `subcrew wait {}` follows the run.",
            run.id
        ),
    })
}
