//! `plan convert`: by a format's reader, or by a run that ends once the planner has converted the document.

use std::path::PathBuf;

use subcrew_client::run_input::RunInput;

use super::{PlanArgs, write};
use crate::{
    error::{Exit, Result},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    /// Have the planner convert a document of no known format; nothing of it may be lost
    #[arg(long, conflicts_with_all = ["format", "tag", "only"])]
    with_agent: bool,
    /// With --with-agent: the configuration [default: the nearest subcrew.toml, if there is one]
    #[arg(long, value_name = "FILE", requires = "with_agent")]
    config: Option<PathBuf>,
}

pub async fn convert(args: Args) -> Result<Exit> {
    if !args.with_agent {
        let plan = args.plan.load()?.plan;
        plan.warnings.iter().for_each(terminal::warn);
        terminal::print_document(&plan.to_markdown())?;
        return Ok(Exit::Done);
    }
    let input = RunInput::document(&args.plan.path)?;
    let (_, plan) = match write::by_the_planner(&input, args.config).await? {
        Ok(written) => written,
        // Standard output is for the plan, and is most often a file.
        Err((ending, exit)) => {
            terminal::note(&ending);
            return Ok(exit);
        }
    };
    terminal::print_document(&plan)?;
    terminal::say(
        "Every line of the document is in this plan. Read it: `subcrew run` asks you to approve it, \
         and --yes does not until you delete its first line.",
    );
    Ok(Exit::Done)
}
