//! `status` and `wait`.

use crate::{
    clock,
    error::{Exit, Result},
    follow::{self, Watch},
    project_of,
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
    let reference = args.run.unwrap_or_default();
    let mut session = project_of::session(&reference).await?;
    let run = session.run(&reference).await?;
    let (attention, gain) = (session.attention(&run).await?, session.base_gain(&run));
    let mut page = view::status(&run, &attention, clock::now_ms(), terminal::width());
    page.append(view::base_moved(&run, gain));
    let mut json = view::json::ending(&run, &attention);
    json["base_moved"] = gain.into();
    Shown::new(json, page).print(args.json)
}

pub async fn wait(args: Args) -> Result<Exit> {
    let reference = args.run.unwrap_or_default();
    let mut session = project_of::session(&reference).await?;
    follow::follow(&mut session, Watch::new(&reference), false, args.json).await
}
