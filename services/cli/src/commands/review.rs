//! `review`: the check and both reviews for a branch that anyone wrote.

use std::path::PathBuf;

use subcrew_client::{branch_review, view::review::Review};

use super::run;
use crate::{
    error::{Exit, Result},
    project::Repository,
    session::Session,
    terminal::Shown,
    view,
};

#[derive(clap::Args)]
pub struct Args {
    /// The branch or commit [default: what is checked out]
    branch: Option<String>,
    /// What it is to be merged into [default: main, master or origin's own]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// A file that says what the change is meant to do [default: its commits' messages]
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// The configuration [default: the nearest subcrew.toml, from this folder up]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

pub async fn review(args: Args) -> Result<Exit> {
    let repository = Repository::here()?;
    let (branch, base) = (args.branch.as_deref(), args.base.as_deref());
    let (spec, config) = (args.spec.as_deref(), args.config.as_deref());
    let input = branch_review::input(&repository, branch, base, spec, config)?;
    let options = run::Args {
        config: args.config,
        json: args.json,
        ..Default::default()
    };
    run::carry_out(&options, &input, &repository).await
}

pub async fn print(session: &mut Session, run: &str, json: bool) -> Result<()> {
    let (run, events) = session.history(run).await?;
    let review = Review::of(&run, &events);
    let line_at = |path: &str, number: u32| {
        let file = format!("{}:{path}", run.reviews);
        let text = Repository::here()
            .ok()?
            .git
            .find(&["cat-file", "blob", &file])?;
        Some(text.lines().nth(number.checked_sub(1)? as usize)?.into())
    };
    Shown::new(review.json(), view::review(&review, line_at)).print(json)
}
