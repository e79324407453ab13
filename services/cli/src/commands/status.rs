//! `status` and `wait`.

use crate::{
    clock,
    error::{Exit, Result},
    follow::{self, Watch},
    session::Session,
    terminal::{self, Shown},
    view,
};

#[derive(clap::Args)]
pub struct Args {
    /// The run's id, or a unique prefix of it [default: the latest]
    run: Option<String>,
    /// Print the run as one JSON document
    #[arg(long)]
    json: bool,
}

pub async fn status(args: Args) -> Result<()> {
    let mut session = Session::open().await?;
    let run = session.run(&args.run.unwrap_or_default()).await?;
    let page = view::status(&run, clock::now_ms(), terminal::width());
    Shown::new(view::json::run(&run), page).print(args.json)
}

pub async fn wait(args: Args) -> Result<Exit> {
    let mut session = Session::open().await?;
    let watch = Watch::new(&args.run.unwrap_or_default());
    follow::follow(&mut session, watch, false, args.json).await
}
