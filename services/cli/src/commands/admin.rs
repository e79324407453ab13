//! `admin`: projects, hosts, jobs, the projection and tokens.

mod hosts;
mod jobs;
mod tokens;

use std::time::Duration;

use serde_json::{Value, json};
use subcrew_proto as pb;
use tokio::time::Instant;

use crate::{
    clock,
    error::{Error, Exit, Result},
    session::Session,
    terminal::{self, Cell, Page, Tone},
    view::{self, json::or_null},
};

pub const HELP: &str = "\
Examples:
  subcrew admin workers
  subcrew admin drain build-3 --wait
  subcrew admin jobs
  subcrew admin retry 41
  subcrew admin token create ci --role operator --project . --expires 90d

All but `projects` need an admin's token.";

/// Between two notes of a rebuild's progress.
const QUIET: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the projects that your token may read
    Projects,
    /// List each host's workers, and the jobs that they hold
    #[command(alias = "hosts")]
    Workers,
    /// Show how many jobs wait in each queue
    Queues,
    /// Let a host finish its jobs and take no more, also after a restart
    Drain(hosts::Drain),
    /// Let a drained host take jobs again
    Undrain {
        /// A name from `subcrew admin workers`
        host: String,
    },
    /// List a project's jobs that are queued or under way
    Jobs(jobs::InProject),
    /// End a job, and queue its work again; what an agent has written is kept
    Retry(jobs::Job),
    /// End a job, and ask a person what becomes of its task
    Cancel(jobs::Job),
    /// Build the gateway's tables again from the log, while runs and reads go on
    Rebuild,
    /// Issue, list and revoke tokens
    #[command(subcommand, alias = "tokens")]
    Token(tokens::Command),
}

/// A result, for scripts and for people.
struct Shown {
    json: Value,
    page: Page,
}

impl Shown {
    fn line(json: Value, line: impl AsRef<str>) -> Self {
        let mut page = Page::new();
        page.line(Tone::Plain, line);
        Self { json, page }
    }

    /// With no rows, people are told that there are no `things`.
    fn table(json: Value, things: &str, heads: &[&str], rows: Vec<Vec<String>>) -> Self {
        if rows.is_empty() {
            return Self::line(json, format!("There are no {things}."));
        }
        let heads = heads.iter().map(|&head| (Tone::Faint, head.into()));
        let plain = |row: Vec<String>| row.into_iter().map(|text| (Tone::Plain, text)).collect();
        let mut all: Vec<Vec<Cell>> = vec![heads.collect()];
        all.extend(rows.into_iter().map(plain));
        let mut page = Page::new();
        page.table(&all, terminal::width());
        Self { json, page }
    }
}

fn age(ms: i64) -> String {
    view::duration(clock::now_ms() - ms)
}

pub async fn admin(Args { command, json }: Args) -> Result<Exit> {
    let shown = match command {
        Command::Projects => projects().await,
        Command::Workers => hosts::workers().await,
        Command::Queues => hosts::queues().await,
        Command::Drain(drain) => hosts::drain(drain).await,
        Command::Undrain { host } => hosts::undrain(host).await,
        Command::Jobs(project) => jobs::list(project).await,
        Command::Retry(job) => jobs::retry(job).await,
        Command::Cancel(job) => jobs::cancel(job).await,
        Command::Rebuild => rebuild().await,
        Command::Token(command) => tokens::token(command).await,
    }?;
    match json {
        true => terminal::print_json(&shown.json)?,
        false => terminal::print(&shown.page)?,
    }
    Ok(Exit::Done)
}

async fn all_projects(session: &mut Session) -> Result<Vec<pb::Project>> {
    let request = pb::ListProjectsRequest::default();
    let listed = session.call_admin(request, async |c, r| c.list_projects(r).await);
    Ok(listed.await?.projects)
}

async fn projects() -> Result<Shown> {
    let projects = all_projects(&mut Session::without_project().await?).await?;
    let json = |project: &pb::Project| {
        json!({
            "id": project.id,
            "remote": or_null(&project.remote),
            "runs": project.runs,
            "unfinished_runs": project.unfinished_runs,
            "open_asks": project.open_asks,
            "events": project.seq,
            "updated": view::time(project.updated_ms),
        })
    };
    let row = |project: &pb::Project| {
        vec![
            project.id.clone(),
            project.runs.to_string(),
            project.unfinished_runs.to_string(),
            project.open_asks.to_string(),
            age(project.updated_ms),
            project.remote.clone(),
        ]
    };
    Ok(Shown::table(
        json!({ "projects": Value::from_iter(projects.iter().map(json)) }),
        "projects",
        &["project", "runs", "unfinished", "asks", "idle", "remote"],
        projects.iter().map(row).collect(),
    ))
}

async fn rebuild() -> Result<Shown> {
    let mut session = Session::without_project().await?;
    let request = pb::RebuildProjectionRequest {};
    let started = session.call_admin(request, async |c, r| c.rebuild_projection(r).await);
    let (mut progress, mut noted) = (started.await?, Instant::now());
    let last = loop {
        let next = progress.message().await;
        let next = next.map_err(|status| session.explain(&status))?;
        let now = next.ok_or_else(|| Error::failed("the gateway left before the end"))?;
        if now.done {
            break now;
        }
        if noted.elapsed() > QUIET {
            terminal::say(format!("{} of {} entries", now.position, now.end));
            noted = Instant::now();
        }
    };
    let found = match last.repaired.join(", ") {
        tables if tables.is_empty() => "The tables in use were the same.".into(),
        tables => format!("These tables differed, and were replaced: {tables}."),
    };
    Ok(Shown::line(
        json!({ "position": last.position, "repaired": last.repaired }),
        format!("Rebuilt up to log position {}. {found}", last.position),
    ))
}
