//! `schedule add`, `list` and `remove`.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use subcrew_client::{
    forge::Forge,
    run_input::{RunInput, has_work},
    start,
};
use subcrew_proto as pb;

use super::{plan::PlanArgs, run::Allow};
use crate::{
    error::{Error, Result, usage},
    project::Repository,
    remote::Remote,
    session::{Client, Session},
    terminal::{self, Shown},
    view::schedules,
};

const NAME_WORDS: usize = 4;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a run of a plan or a goal at each due time
    #[command(
        override_usage = "\
subcrew schedule add [OPTIONS] --cron <EXPRESSION> <PATH>
       subcrew schedule add [OPTIONS] --cron <EXPRESSION> --goal <TEXT>
       subcrew schedule add [OPTIONS] --cron <EXPRESSION> --label <NAME>",
        after_help = "\
Examples:
  subcrew schedule add upkeep.md --cron '30 2 * * 1-5' --tz Europe/Berlin
  subcrew schedule add --goal 'Remove dead code' --cron @weekly --name tidy --yes
  subcrew schedule add --label subcrew --cron '*/10 * * * *' --yes

The plan and the configuration are kept as they are now. In local mode, runs start only while the
background process is up."
    )]
    Add(Box<Add>),
    /// Show each schedule with its next and last run
    List {
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Remove a schedule; a run that it has started goes on
    Remove {
        /// Its name, as `subcrew schedule list` shows it
        name: String,
    },
}

#[derive(clap::Args)]
pub struct Add {
    #[command(flatten)]
    plan: Option<PlanArgs>,
    /// In place of a plan: have the planner write one for this goal, each time
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["path", "format", "tag", "only"])]
    goal: Option<String>,
    /// In place of a plan: start a run, and watch a pull request, for each new issue with this label
    #[arg(long, value_name = "NAME", conflicts_with_all = ["goal", "path", "format", "tag", "only"])]
    label: Option<String>,
    /// Minute, hour, day, month and weekday; or a word such as @daily
    #[arg(long, value_name = "EXPRESSION")]
    cron: String,
    /// The time zone, such as Europe/Berlin [default: this machine's]
    #[arg(long, value_name = "ZONE", aliases = ["time-zone", "timezone"])]
    tz: Option<String>,
    /// What to call the schedule [default: from the title]
    #[arg(long)]
    name: Option<String>,
    /// The branch whose tip each run starts from [default: the current one]
    #[arg(long)]
    branch: Option<String>,
    /// With a goal or a label: accept each plan unseen, as a plan file always is; this lifts no gate
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    allow: Allow,
    /// The configuration [default: the nearest subcrew.toml, from this folder up]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the schedule as one JSON document
    #[arg(long)]
    json: bool,
}

pub async fn schedule(command: Command) -> Result<()> {
    match command {
        Command::Add(args) => add(*args).await,
        Command::List { json } => list(json).await,
        Command::Remove { name } => remove(name).await,
    }
}

async fn add(args: Add) -> Result<()> {
    let input = match &args.plan {
        Some(plan) => RunInput::plan(plan.load()?, false)?,
        None if let Some(label) = &args.label => {
            RunInput::goal(&format!("Issues labelled {label}"), false)?
        }
        None => RunInput::goal(args.goal.as_deref().unwrap_or_default(), false)?,
    };
    if matches!(&input, RunInput::Plan { loaded, .. } if !has_work(&loaded.plan)) {
        return Err(
            Error::usage("every task of the plan is finished or skipped")
                .hint("schedule a plan with open tasks"),
        );
    }
    let repository = Repository::here()?;
    let mut search = None;
    if let Some(label) = &args.label {
        search = Some(label_search(&args, label, &repository).await?);
    }
    let base = search.as_ref().and_then(|it| it.pull_request.as_ref());
    let branch = base
        .map(|it| it.base.clone())
        .or(args.branch)
        .or_else(|| repository.git.branch())
        .ok_or_else(|| {
            Error::usage("no branch is checked out")
                .hint("name the one that runs start from with --branch")
        })?;
    let options = start::Options {
        accept_plan: args.yes || args.plan.is_some(),
        allow: args.allow.classes,
        config: args.config,
        ..Default::default()
    };
    let (mut session, start) = start::connect(&options, &input, &repository).await?;
    if search.is_none() && Remote::of(&repository, &session)?.tip(&branch)?.is_none() {
        return Err(usage!("{} has no branch {branch}", session.remote())
            .hint("name another with --branch, or push it"));
    }
    let here = || TimeZone::system().iana_name().unwrap_or("UTC").to_owned();
    let request = pb::AddScheduleRequest {
        write: session.write(),
        name: args.name.unwrap_or_else(|| name_from(&start.title)),
        cron: args.cron,
        time_zone: args.tz.map_or_else(here, |zone| zone.trim().into()),
        branch,
        start: Some(start),
        search,
    };
    let added = session.call(request, Client::add_schedule).await?;
    let added = added.schedule.unwrap_or_default();
    Shown::new(schedules::json(&added), schedules::added(&added)).print(args.json)?;
    if !options.accept_plan {
        terminal::say(
            "Each run waits until its plan is approved. With --yes it would go straight on.",
        );
    }
    if session.is_local() {
        terminal::say(
            "Runs start only while local mode is up, and get the environment of this shell. After a \
             reboot or `subcrew down`, run `subcrew up`; due times that were missed then bring one run. \
             `subcrew up --install` does that at each boot.",
        );
    }
    Ok(())
}

async fn label_search(args: &Add, label: &str, repository: &Repository) -> Result<pb::LabelSearch> {
    let settings = repository.settings(args.config.as_deref())?;
    let forge = Forge::find(&mut Session::open().await?, repository, settings).await?;
    forge.check_may_push()?;
    let usual = forge.pull_request(repository, repository.git.branch());
    Ok(pb::LabelSearch {
        label: label.trim().into(),
        pull_request: Some(pb::PullRequestSpec {
            watch: true,
            base: args.branch.clone().unwrap_or(usual.base),
            ..usual
        }),
    })
}

fn name_from(title: &str) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words
        .filter(|word| (1..16).contains(&word.len()))
        .take(NAME_WORDS)
        .collect();
    match words.is_empty() {
        true => "schedule".into(),
        false => words.join("-").to_lowercase(),
    }
}

async fn list(json: bool) -> Result<()> {
    let mut session = Session::open().await?;
    let request = pb::ListSchedulesRequest {
        project: session.project(),
    };
    let answer = session.call(request, Client::list_schedules).await?;
    let all = answer.schedules;
    let page = schedules::list(&all, terminal::width());
    Shown::new(all.iter().map(schedules::json).collect(), page).print(json)
}

async fn remove(name: String) -> Result<()> {
    let mut session = Session::open().await?;
    let line = format!("Removed the schedule {name}.");
    let request = pb::RemoveScheduleRequest {
        write: session.write(),
        name,
    };
    session.call(request, Client::remove_schedule).await?;
    terminal::print_line(line)
}
