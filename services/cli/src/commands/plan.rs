//! `plan check` and `plan convert`. Neither needs a server, a repository or an agent.

mod write;

use std::path::PathBuf;

use subcrew_client::run_input::{Loaded, has_work};
use subcrew_plan::{Format, Options, Plan};

use crate::{
    error::{Exit, Result},
    terminal::{self, Shown},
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
    #[command(after_help = "Example:\n  subcrew plan convert .beads/issues.jsonl > plan.md")]
    Convert(PlanArgs),
    /// Have the planner write a plan for a goal, and save it to edit
    #[command(after_help = "Example:\n  subcrew plan write --goal \"Add a --json flag to list\"")]
    Write(write::Args),
}

#[derive(clap::Args, Default)]
pub struct PlanArgs {
    /// The plan: a file, or a folder of slices
    pub path: PathBuf,
    /// markdown, speckit, kiro, taskmaster, beads, slices or checklist [default: by content]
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
        Command::Convert(plan) => {
            let plan = plan.load()?.plan;
            plan.warnings.iter().for_each(terminal::warn);
            terminal::print_document(&plan.to_markdown())?;
        }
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
