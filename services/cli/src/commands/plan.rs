//! `plan check` and `plan convert`. Without `--with-agent`, neither needs a server or a repository.

mod convert;
mod write;

use std::path::PathBuf;

use subcrew_client::run_input::{Loaded, has_work};
use subcrew_plan::{Format, Options, Plan};

use crate::{
    error::{Exit, Result},
    terminal::Shown,
    view,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a plan's tasks, their order, what can run side by side, and warnings
    #[command(after_help = "\
Examples:
  subcrew plan check plan.md
  subcrew plan check .taskmaster/tasks/tasks.json --tag master --json")]
    Check {
        #[command(flatten)]
        plan: PlanArgs,
        /// Print one JSON document, with each task's brief
        #[arg(long)]
        json: bool,
    },
    /// Print a plan of any format as a Markdown plan
    #[command(after_help = "\
Examples:
  subcrew plan convert .beads/issues.jsonl > plan.md
  subcrew plan convert --with-agent notes.txt > plan.md")]
    Convert(convert::Args),
    /// Have the planner write a plan for a goal, and save it to edit
    #[command(after_help = "Example:\n  subcrew plan write --goal \"Add a --json flag to list\"")]
    Write(write::Args),
}

#[derive(clap::Args, Default)]
pub struct PlanArgs {
    /// The plan: a file, or a folder with a file for each task
    pub path: PathBuf,
    /// markdown, phases, speckit, kiro, openspec, gsd, cursor, taskmaster, ralph, beads, backlog,
    /// slices or checklist; it also confirms a reading that is in doubt [default: by content]
    #[arg(long)]
    pub format: Option<Format>,
    /// Which task list of a Task Master file to read
    #[arg(long)]
    pub tag: Option<String>,
    /// Keep only these tasks or phases, separated by commas
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    pub only: Vec<String>,
}

impl PlanArgs {
    pub fn load(&self) -> Result<Loaded> {
        let options = Options {
            format: self.format,
            tag: self.tag.clone(),
            only: self.only.clone(),
        };
        Loaded::from_file(&self.path, options)
    }
}

pub async fn plan(command: Command) -> Result<Exit> {
    match command {
        Command::Check { plan, json } => check(&plan.load()?.plan, json)?,
        Command::Write(args) => return write::write(args).await,
        Command::Convert(args) => return convert::convert(args).await,
    }
    Ok(Exit::Done)
}

fn check(plan: &Plan, json: bool) -> Result<()> {
    let tasks = subcrew_plan::tasks(plan);
    let waves = subcrew_domain::waves(&tasks);
    let mut warnings = plan.warnings.clone();
    if has_work(plan)
        && let Err(why) = subcrew_domain::check_runnable(&tasks)
    {
        warnings.push(format!("`subcrew run` will refuse this plan: {why}"));
    }
    let page = view::plan(plan, &subcrew_domain::outlook(&tasks), &warnings);
    Shown::new(view::json::plan(plan, &waves, &warnings), page).print(json)
}
