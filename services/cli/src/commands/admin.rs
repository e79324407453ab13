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
    error::{Error, Result},
    session::{AdminClient, Session},
    terminal::{self, Page, Shown},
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

/// For scripts, the items are an array under `key`.
fn listing<T>(items: &[T], key: &str, json: impl Fn(&T) -> Value, page: Page) -> Shown {
    let items = Value::from_iter(items.iter().map(json));
    Shown::new(json!({ key: items }), page)
}

/// With no rows, people are told that there are no `things`.
fn table(things: &str, heads: &[&str], rows: Vec<Vec<String>>) -> Page {
    match rows.is_empty() {
        true => Page::of(format!("There are no {things}.")),
        false => Page::listing(heads, rows),
    }
}

fn age(ms: i64) -> String {
    view::duration(clock::now_ms() - ms)
}

pub async fn admin(Args { command, json }: Args) -> Result<()> {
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
    shown.print(json)
}

async fn all_projects(session: &mut Session) -> Result<Vec<pb::Project>> {
    let request = pb::ListProjectsRequest::default();
    let answer = session.call(request, AdminClient::list_projects).await?;
    Ok(answer.projects)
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
    let heads = &["project", "runs", "unfinished", "asks", "idle", "remote"];
    let page = table("projects", heads, projects.iter().map(row).collect());
    Ok(listing(&projects, "projects", json, page))
}

async fn rebuild() -> Result<Shown> {
    let mut session = Session::without_project().await?;
    let request = pb::RebuildProjectionRequest {};
    let started = session.call(request, AdminClient::rebuild_projection);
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
