//! `AdminService`.

use subcrew_bus::{HeldJob, HostState, WorkerState};
use subcrew_projection::{BATCH, Page};
use subcrew_proto::{self as pb, admin_service_server::AdminService, command::Kind, *};
use tonic::Request;

use super::{Api, Reply, Responses, Sink, command::Write, tokens::*};
use crate::{
    access::{Caller, authorize},
    error::{Error, Result, check_length},
};

service! {
    AdminService [
        list_projects(Caller, ListProjectsRequest) -> ListProjectsResponse,
        list_hosts(Api, ListHostsRequest) -> ListHostsResponse,
        list_queues(Api, ListQueuesRequest) -> ListQueuesResponse,
        drain_host(Caller, DrainHostRequest) -> DrainHostResponse,
        list_jobs(Api, ListJobsRequest) -> ListJobsResponse,
        retry_job(Write, RetryJobRequest) -> RetryJobResponse,
        cancel_job(Write, CancelJobRequest) -> CancelJobResponse,
        create_token(Caller, CreateTokenRequest) -> CreateTokenResponse,
        list_tokens(Caller, ListTokensRequest) -> ListTokensResponse,
        revoke_token(Caller, RevokeTokenRequest) -> RevokeTokenResponse,
    ]

    type RebuildProjectionStream = Responses<RebuildProjectionResponse>;

    async fn rebuild_projection(
        &self,
        call: Request<RebuildProjectionRequest>,
    ) -> Reply<Self::RebuildProjectionStream> {
        let by = authorize(call)?.0.actor(String::new());
        tracing::info!(by, "rebuilding the projection");
        Ok(self.stream(rebuild))
    }
}

async fn list_projects(
    api: &Api,
    caller: Caller,
    request: ListProjectsRequest,
) -> Result<ListProjectsResponse> {
    let page = Page::new(request.limit, &request.page_token)?;
    let mut snapshot = api.read_all().await?;
    let (mut projects, next_page_token) = snapshot.projects(caller.projects(), &page).await?;
    if let Some(local) = &api.local {
        for project in &mut projects {
            local.host.places(&project.id).follow(&mut project.remote);
        }
    }
    Ok(ListProjectsResponse {
        projects,
        next_page_token,
    })
}

async fn list_hosts(api: &Api, _: ListHostsRequest) -> Result<ListHostsResponse> {
    let hosts = api.hosts().await?;
    Ok(ListHostsResponse { hosts })
}

async fn list_queues(api: &Api, _: ListQueuesRequest) -> Result<ListQueuesResponse> {
    let queues = api.bus.queues().await.map_err(Error::bus)?;
    let queues = queues.into_iter().map(queue).collect();
    Ok(ListQueuesResponse { queues })
}

async fn drain_host(
    api: &Api,
    caller: Caller,
    request: DrainHostRequest,
) -> Result<DrainHostResponse> {
    let (name, drained) = (request.host, !request.undo);
    check_length("the host's name", &name)?;
    // A misspelt name would leave the host that was meant at work.
    let mut hosts = api.hosts().await?.into_iter();
    if !hosts.any(|host| host.name == name) {
        return Err(Error::NotFound(format!(
            "no host {name:?} is alive or drained; `subcrew admin workers` lists them"
        )));
    }
    let set = api.bus.set_drained(&name, drained).await;
    set.map_err(Error::bus)?;
    let by = caller.actor(String::new());
    tracing::info!(host = name, drained, by, "a host's drain was set");
    let mut hosts = api.hosts().await?.into_iter();
    let host = hosts.find(|host| host.name == name).unwrap_or_default();
    let host = Some(Host { name, ..host });
    Ok(DrainHostResponse { host })
}

async fn list_jobs(api: &Api, request: ListJobsRequest) -> Result<ListJobsResponse> {
    let page = Page::new(request.limit, &request.page_token)?;
    let (jobs, next_page_token) = api.read(&request.project).await?.jobs(&page).await?;
    Ok(ListJobsResponse {
        jobs,
        next_page_token,
    })
}

async fn retry_job(write: Write, request: RetryJobRequest) -> Result<RetryJobResponse> {
    let job = request.job;
    write.send(Kind::RetryJob(RetryJob { job })).await?;
    Ok(RetryJobResponse {})
}

async fn cancel_job(write: Write, request: CancelJobRequest) -> Result<CancelJobResponse> {
    let job = request.job;
    write.send(Kind::CancelJob(CancelJob { job })).await?;
    Ok(CancelJobResponse {})
}

impl Api {
    async fn hosts(&self) -> Result<Vec<Host>> {
        let hosts = self.bus.hosts().await.map_err(Error::bus)?;
        Ok(hosts.into_iter().map(host).collect())
    }
}

async fn rebuild(api: Api, sink: Sink<RebuildProjectionResponse>) -> Result<()> {
    let mut rebuild = api.projection.rebuild(api.bus.follow_log(0));
    let mut response = RebuildProjectionResponse::default();
    loop {
        (response.position, response.end) = (rebuild.position, api.projection.position());
        sink.send(response.clone()).await?;
        // A busy log is never quite caught up with while it moves.
        if response.position + BATCH as u64 >= response.end {
            break;
        }
        rebuild.step(response.end).await?;
    }
    let repaired = rebuild.finish().await?;
    let last = RebuildProjectionResponse {
        position: rebuild.position,
        end: rebuild.position,
        done: true,
        repaired,
    };
    sink.send(last).await
}

fn host(host: HostState) -> Host {
    let job = |job: HeldJob| pb::host::HeldJob {
        project: job.project,
        job: job.job,
        run: job.run,
        node: job.node,
        activity: job.activity,
        since_ms: job.since_ms,
    };
    let worker = |worker: WorkerState| pb::host::Worker {
        pool: worker.pool,
        version: worker.version,
        slots: worker.slots,
        jobs: worker.jobs.into_iter().map(job).collect(),
    };
    Host {
        disk_full: host.is_disk_full(),
        name: host.name,
        drained: host.drained,
        workers: host.workers.into_iter().map(worker).collect(),
    }
}

fn queue(queue: subcrew_bus::Queue) -> Queue {
    Queue {
        pool: queue.pool.name().into(),
        host: queue.host,
        waiting: queue.waiting as u64,
        taken: queue.taken as u64,
    }
}
