//! Hosts, their workers and the queues.

use std::time::Duration;

use serde_json::{Value, json};
use subcrew_proto::{self as pb, host::HeldJob};

use super::{Shown, age, listing, or_null, table};
use crate::{
    error::Result,
    session::{AdminClient, Session},
    terminal, view,
};

/// Between two looks at a draining host.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Drain {
    /// A name from `subcrew admin workers`
    host: String,
    /// Return only when it holds no job
    #[arg(long)]
    wait: bool,
}

async fn hosts(session: &mut Session) -> Result<Vec<pb::Host>> {
    let request = pb::ListHostsRequest {};
    Ok(session.call(request, AdminClient::list_hosts).await?.hosts)
}

fn held(host: &pb::Host) -> usize {
    host.workers.iter().map(|worker| worker.jobs.len()).sum()
}

fn json(host: &pb::Host) -> Value {
    let job = |job: &HeldJob| {
        json!({
            "project": job.project,
            "job": job.job,
            "run": or_null(&job.run),
            "node": job.node,
            "activity": job.activity,
            "since": view::time(job.since_ms),
        })
    };
    let worker = |worker: &pb::host::Worker| {
        json!({
            "pool": worker.pool,
            "version": worker.version,
            "slots": worker.slots,
            "jobs": Value::from_iter(worker.jobs.iter().map(job)),
        })
    };
    let workers = Value::from_iter(host.workers.iter().map(worker));
    json!({ "name": host.name, "drained": host.drained, "disk_full": host.disk_full, "workers": workers })
}

pub async fn workers() -> Result<Shown> {
    let hosts = hosts(&mut Session::without_project().await?).await?;
    let mut rows = Vec::new();
    for host in &hosts {
        let name = match (host.drained, host.disk_full) {
            (true, _) => format!("{} (drained)", host.name),
            (false, true) => format!("{} (disk full)", host.name),
            (false, false) => host.name.clone(),
        };
        if host.workers.is_empty() {
            rows.push(vec![name.clone(), "none alive".into()]);
        }
        for worker in &host.workers {
            let busy = format!("{}/{}", worker.jobs.len(), worker.slots);
            let (pool, version) = (worker.pool.clone(), worker.version.clone());
            rows.push(vec![name.clone(), pool, busy, version]);
            rows.extend(worker.jobs.iter().map(|job| {
                let HeldJob { project, node, .. } = job;
                let (number, activity, age) = (job.job, &job.activity, age(job.since_ms));
                vec![format!(
                    "  job {number} of project {project}: {activity} of {node}, for {age}"
                )]
            }));
        }
    }
    let heads = &["host", "worker", "busy", "version"];
    let page = table("workers", heads, rows);
    Ok(listing(&hosts, "hosts", json, page))
}

pub async fn queues() -> Result<Shown> {
    let mut session = Session::without_project().await?;
    let request = pb::ListQueuesRequest {};
    let answer = session.call(request, AdminClient::list_queues).await?;
    let queues = answer.queues;
    let json = |queue: &pb::Queue| {
        json!({
            "pool": queue.pool,
            "host": or_null(&queue.host),
            "waiting": queue.waiting,
            "taken": queue.taken,
        })
    };
    let row = |queue: &pb::Queue| {
        let host = or_null(&queue.host).unwrap_or("any").into();
        let (waiting, taken) = (queue.waiting.to_string(), queue.taken.to_string());
        vec![queue.pool.clone(), host, waiting, taken]
    };
    let heads = &["for", "on host", "waiting", "taken"];
    let page = table("queues", heads, queues.iter().map(row).collect());
    Ok(listing(&queues, "queues", json, page))
}

async fn set(session: &mut Session, host: String, undo: bool) -> Result<pb::Host> {
    let request = pb::DrainHostRequest { host, undo };
    let answer = session.call(request, AdminClient::drain_host).await?;
    Ok(answer.host.unwrap_or_default())
}

pub async fn drain(Drain { host: name, wait }: Drain) -> Result<Shown> {
    let mut session = Session::without_project().await?;
    let mut host = set(&mut session, name.clone(), false).await?;
    if wait && held(&host) > 0 {
        let jobs = view::counted(held(&host), "job");
        terminal::say(format!("Waiting for {jobs} on {name}."));
    }
    // One more look in any case: the host may have taken a job just before it heard of the drain.
    let mut is_busy = wait;
    while is_busy {
        tokio::time::sleep(POLL_INTERVAL).await;
        let mut hosts = hosts(&mut session).await?.into_iter();
        let gone = pb::Host {
            workers: Vec::new(),
            ..host
        };
        host = hosts.find(|host| host.name == name).unwrap_or(gone);
        is_busy = held(&host) > 0;
    }
    let jobs = view::counted(held(&host), "job");
    Ok(Shown::line(
        json(&host),
        format!(
            "{name} takes no more jobs, and holds {jobs}. To undo: subcrew admin undrain {name}"
        ),
    ))
}

pub async fn undrain(name: String) -> Result<Shown> {
    let host = set(&mut Session::without_project().await?, name, true).await?;
    let line = format!("{} takes jobs again.", host.name);
    Ok(Shown::line(json(&host), line))
}
