//! `runs`: a project's runs, or every project's.

use subcrew_client::runs::Listed;
use subcrew_proto::Word;
use subcrew_view::usage::cost;

use crate::{
    clock,
    error::Result,
    session::Session,
    terminal::{Page, Shown},
    view,
};

#[derive(clap::Args)]
pub struct Args {
    /// List the runs of every project
    #[arg(long)]
    all: bool,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

pub async fn runs(args: Args) -> Result<()> {
    let mut session = match args.all {
        true => Session::without_project().await?,
        false => Session::open().await?,
    };
    let (runs, now_ms) = (session.runs(args.all).await?, clock::now_ms());
    let row = |Listed { project, run }: &Listed| {
        let project = project
            .remote
            .trim_end_matches(".git")
            .trim_end_matches('/');
        vec![
            run.id.clone(),
            run.state().word(),
            run.open_asks.to_string(),
            format!("{} ago", view::duration(now_ms - run.started_ms)),
            cost(&run.usage.unwrap_or_default()).unwrap_or("-".into()),
            if args.all {
                project.into()
            } else {
                String::new()
            },
            run.title.clone(),
        ]
    };
    let heads = [
        "RUN",
        "STATE",
        "ASKS",
        "STARTED",
        "COST",
        if args.all { "PROJECT" } else { "" },
        "TITLE",
    ];
    let page = match runs.is_empty() {
        true => Page::of("There are no runs yet. `subcrew run PLAN` starts one."),
        false => Page::listing(&heads, runs.iter().map(row)),
    };
    Shown::new(view::json::runs(&runs), page).print(args.json)
}
