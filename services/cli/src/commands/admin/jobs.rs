//! A project's open jobs.

use serde_json::json;
use subcrew_proto::{self as pb, Word};

use super::{Shown, age, all_projects, listing, or_null, table};
use crate::{
    error::{Error, Result},
    session::{AdminClient, Session},
    view,
};

#[derive(clap::Args)]
pub struct InProject {
    /// An id from `subcrew admin projects` [default: this repository's]
    #[arg(long, value_name = "ID")]
    project: Option<String>,
}

#[derive(clap::Args)]
pub struct Job {
    /// Its number, from `subcrew admin jobs` or `subcrew admin workers`
    job: u32,
    #[command(flatten)]
    project: InProject,
}

impl InProject {
    async fn session(self) -> Result<Session> {
        let Some(id) = self.project.filter(|id| id != ".") else {
            return Session::open().await;
        };
        let mut session = Session::without_project().await?;
        let projects = all_projects(&mut session).await?;
        if !projects.iter().any(|project| project.id == id) {
            let cause = format!("your token has no project {id:?}");
            return Err(Error::usage(cause).hint("`subcrew admin projects` lists their ids"));
        }
        Ok(session.in_project(id))
    }
}

pub async fn list(project: InProject) -> Result<Shown> {
    let mut session = project.session().await?;
    let request = pb::ListJobsRequest {
        project: session.project(),
        ..Default::default()
    };
    let jobs = session.call(request, AdminClient::list_jobs).await?.jobs;
    let json = |job: &pb::OpenJob| {
        json!({
            "job": job.job,
            "kind": job.kind().word(),
            "run": or_null(&job.run),
            "node": job.node,
            "host": or_null(&job.host),
            "since": view::time(job.since_ms),
        })
    };
    let row = |job: &pb::OpenJob| {
        vec![
            job.job.to_string(),
            job.kind().word(),
            job.run.clone(),
            job.node.clone(),
            or_null(&job.host).unwrap_or("(queued)").into(),
            age(job.since_ms),
        ]
    };
    let heads = &["job", "kind", "run", "node", "host", "for"];
    let page = table("open jobs", heads, jobs.iter().map(row).collect());
    Ok(listing(&jobs, "jobs", json, page))
}

pub async fn retry(Job { job, project }: Job) -> Result<Shown> {
    let mut session = project.session().await?;
    let write = session.write();
    let request = pb::RetryJobRequest { write, job };
    session.call(request, AdminClient::retry_job).await?;
    let line = format!("Ended job {job}. Its work is queued again, under a new number.");
    Ok(Shown::line(json!({ "job": job }), line))
}

pub async fn cancel(Job { job, project }: Job) -> Result<Shown> {
    let mut session = project.session().await?;
    let write = session.write();
    let request = pb::CancelJobRequest { write, job };
    session.call(request, AdminClient::cancel_job).await?;
    let line = format!("Ended job {job}. `subcrew status` shows what its run now asks.");
    Ok(Shown::line(json!({ "job": job }), line))
}
