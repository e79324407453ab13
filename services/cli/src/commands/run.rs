//! `run`: check everything that can be checked here, start the run, and follow it.

mod issue;

use std::path::PathBuf;

use subcrew_client::{
    run_input::{Loaded, NOTHING_LEFT, RunInput, has_work},
    start,
};
use subcrew_proto as pb;

use super::{amend, plan::PlanArgs};
use crate::{
    error::{Error, Exit, Result},
    follow::{self, Watch},
    project::Repository,
    session::Session,
    signals, terminal, view,
};

const OF_A_PLAN: [&str; 5] = ["path", "format", "tag", "only", "parallelize"];

#[derive(clap::Args, Default)]
#[command(override_usage = "\
subcrew run [OPTIONS] <PATH>
       subcrew run [OPTIONS] --goal <TEXT>
       subcrew run [OPTIONS] --task <TEXT>
       subcrew run [OPTIONS] --issue <REF>
       subcrew run [OPTIONS] --root <ID>")]
pub struct Args {
    #[command(flatten)]
    pub plan: Option<PlanArgs>,
    /// In place of a plan: have the planner write one for this goal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = OF_A_PLAN)]
    pub goal: Option<String>,
    /// In place of a plan: do this one task, with no planner
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = OF_A_PLAN, conflicts_with_all = ["goal", "root"])]
    pub task: Option<String>,
    /// In place of a plan: run the graph under this root, built with `subcrew issues`
    #[arg(long, value_name = "ID", conflicts_with = "goal", conflicts_with_all = OF_A_PLAN)]
    pub root: Option<String>,
    /// In place of a plan: take this issue of the forge as the goal; a number, OWNER/NAME#NUMBER or an address
    #[arg(long, value_name = "REF", conflicts_with_all = ["goal", "task", "root"], conflicts_with_all = OF_A_PLAN)]
    pub issue: Option<String>,
    /// With --issue: go on to a pull request, and watch it until it is merged or closed
    #[arg(long, requires = "issue", conflicts_with_all = ["goal", "task", "root"], conflicts_with_all = OF_A_PLAN)]
    pub pr: bool,
    /// Have the planner propose which of the plan's tasks can run side by side
    #[arg(long)]
    pub parallelize: bool,
    /// Accept the plan unseen; this lifts no gate
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub allow: Allow,
    /// Start a second run although this plan has an unfinished one
    #[arg(long)]
    pub new: bool,
    /// Start the run and return
    #[arg(long)]
    pub detach: bool,
    /// The configuration [default: the nearest subcrew.toml, from this folder up]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args, Default)]
pub struct Allow {
    /// Lift the gates on these risk classes beforehand: auth, public-api, migration, destructive,
    /// external-contract, overlap, shared, unclear
    #[arg(long = "allow", value_name = "CLASS,...", value_delimiter = ',', value_parser = risk_class)]
    pub classes: Vec<String>,
}

impl Args {
    fn options(&self) -> start::Options {
        start::Options {
            config: self.config.clone(),
            allow: self.allow.classes.clone(),
            // Whoever types a task has seen all of its plan.
            accept_plan: self.yes || self.task.is_some(),
            another: self.new,
            amends: false,
        }
    }
}

fn risk_class(typed: &str) -> Result<String, String> {
    let class = typed.trim().to_lowercase().replace('_', "-");
    subcrew_analysis::risks::RiskClass::parse(&class).and(Ok(class))
}

pub async fn run(args: Args) -> Result<Exit> {
    if let Some(reference) = &args.issue {
        return issue::run(&args, reference).await;
    }
    let input = match (&args.plan, &args.root) {
        (Some(plan), _) => RunInput::plan(load(plan)?, args.parallelize)?,
        (_, Some(root)) => RunInput::root(root)?,
        _ if let Some(text) = &args.task => RunInput::task(text)?,
        _ => RunInput::goal(args.goal.as_deref().unwrap_or_default(), false)?,
    };
    let repository = Repository::here()?;
    if let RunInput::Plan { loaded, .. } = &input
        && !has_work(&loaded.plan)
    {
        return nothing_left(loaded, &repository, args.json);
    }
    carry_out(&args, &input, &repository).await
}

/// Starts the run, and follows it unless it is detached.
pub async fn carry_out(args: &Args, input: &RunInput, repository: &Repository) -> Result<Exit> {
    let (mut session, started) = launch(args, input, repository).await?;
    if started.edited {
        offer_amendment(&started.run, args).await?;
    }
    // Otherwise the plan's ask says it.
    if let RunInput::Plan {
        loaded,
        parallelize: false,
    } = input
        && args.yes
        && !started.attached
    {
        terminal::say(subcrew_domain::outlook(&subcrew_plan::tasks(&loaded.plan)).trim_end());
    }
    if args.detach {
        return detach(&mut session, &started, args).await;
    }
    follow::follow(&mut session, Watch::of(&started), args.yes, args.json).await
}

/// The plan's file has a run with work to keep, which read an earlier version of it.
async fn offer_amendment(run: &str, args: &Args) -> Result<()> {
    let question = format!("This plan has changed since its run {run} read it. Amend that run?");
    if !terminal::is_attended() || args.json || !amend::agrees(&question).await {
        return Err(start::edited_plan(run));
    }
    let options = amend::Args {
        run: Some(run.into()),
        plan: args.plan.as_ref().map(|plan| plan.path.clone()),
        format: args.plan.as_ref().and_then(|plan| plan.format),
        config: args.config.clone(),
        ..Default::default()
    };
    amend::amend(options).await.map(drop)
}

/// Starts the run, or attaches to it, wherever this shell's runs take place.
pub async fn launch(
    args: &Args,
    input: &RunInput,
    repository: &Repository,
) -> Result<(Session, pb::StartRunResponse)> {
    let start = async {
        let (mut session, request) = start::connect(&args.options(), input, repository).await?;
        let started = start::start(&mut session, request, repository).await?;
        Ok((session, started))
    };
    let interrupted = Error::interrupted("Interrupted.")
        .hint("`subcrew status` shows whether the run had started");
    signals::interruptible(start, interrupted).await
}

async fn detach(
    session: &mut Session,
    started: &pb::StartRunResponse,
    args: &Args,
) -> Result<Exit> {
    if started.attached && args.yes {
        follow::accept_plan(session, &started.run).await?;
    }
    let next = if args.options().accept_plan || started.attached {
        "follows it"
    } else {
        "shows the plan, which waits for your approval"
    };
    terminal::say(format!("`subcrew wait {}` {next}.", started.run));
    if args.json {
        terminal::print_json(&view::json::run(&session.run(&started.run).await?))?;
    } else {
        terminal::print_line(&started.run)?;
    }
    Ok(Exit::Done)
}

fn load(plan: &PlanArgs) -> Result<Loaded> {
    let is_sentence = !plan.path.exists() && plan.path.to_string_lossy().contains(' ');
    plan.load().map_err(|error| match is_sentence {
        true => error.hint("if that is a goal and not a file, put `--goal` before it"),
        false => error,
    })
}

fn nothing_left(loaded: &Loaded, repository: &Repository, json: bool) -> Result<Exit> {
    // Ticked criteria are not finished work.
    if let Some(doubt) = loaded.plan.doubt() {
        return Err(Error::usage(format!("no task is open, but {doubt}")));
    }
    loaded.plan.warnings.iter().for_each(terminal::warn);
    if json {
        terminal::say(NOTHING_LEFT);
        let head = repository.head().unwrap_or_default();
        terminal::print_json(&view::json::run(&pb::Run {
            title: loaded.plan.title.clone(),
            state: pb::RunState::Succeeded.into(),
            reason: NOTHING_LEFT.into(),
            base: head.clone(),
            head,
            warnings: loaded.plan.warnings.clone(),
            ..Default::default()
        }))?;
    } else {
        terminal::print_line(NOTHING_LEFT)?;
    }
    Ok(Exit::Done)
}
