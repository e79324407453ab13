//! `AdminService`.

use subcrew_bus::{HeldJob, HostState, WorkerState};
use subcrew_projection::{BATCH, Page};
use subcrew_proto::{self as pb, admin_service_server::AdminService, command::Kind};
use tonic::Request;

use super::{Api, Reply, Responses, Sink, command::Write, tokens};
use crate::{
    access::authorize,
    error::{Error, Result, check_length},
};

#[tonic::async_trait]
impl AdminService for Api {
    type RebuildProjectionStream = Responses<pb::RebuildProjectionResponse>;

    async fn list_projects(
        &self,
        call: Request<pb::ListProjectsRequest>,
    ) -> Reply<pb::ListProjectsResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let page = Page::new(request.limit, &request.page_token)?;
            let mut snapshot = self.read_all().await?;
            let (projects, next_page_token) = snapshot.projects(caller.projects(), &page).await?;
            Ok(pb::ListProjectsResponse {
                projects,
                next_page_token,
            })
        })
        .await
    }

    async fn list_hosts(
        &self,
        call: Request<pb::ListHostsRequest>,
    ) -> Reply<pb::ListHostsResponse> {
        authorize(call)?;
        self.reply(async {
            let hosts = self.hosts().await?;
            Ok(pb::ListHostsResponse { hosts })
        })
        .await
    }

    async fn list_queues(
        &self,
        call: Request<pb::ListQueuesRequest>,
    ) -> Reply<pb::ListQueuesResponse> {
        authorize(call)?;
        self.reply(async {
            let queues = self.bus.queues().await.map_err(Error::bus)?;
            let queues = queues.into_iter().map(queue).collect();
            Ok(pb::ListQueuesResponse { queues })
        })
        .await
    }

    async fn drain_host(
        &self,
        call: Request<pb::DrainHostRequest>,
    ) -> Reply<pb::DrainHostResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let (name, drained) = (request.host, !request.undo);
            check_length("the host's name", &name)?;
            // A misspelt name would leave the host that was meant at work.
            let mut hosts = self.hosts().await?.into_iter();
            if !hosts.any(|host| host.name == name) {
                return Err(Error::NotFound(format!(
                    "no host {name:?} is alive or drained; `subcrew admin workers` lists them"
                )));
            }
            let set = self.bus.set_drained(&name, drained).await;
            set.map_err(Error::bus)?;
            let by = caller.actor(String::new());
            tracing::info!(host = name, drained, by, "a host's drain was set");
            let mut hosts = self.hosts().await?.into_iter();
            let host = hosts.find(|host| host.name == name).unwrap_or_default();
            let host = Some(pb::Host { name, ..host });
            Ok(pb::DrainHostResponse { host })
        })
        .await
    }

    async fn list_jobs(&self, call: Request<pb::ListJobsRequest>) -> Reply<pb::ListJobsResponse> {
        let (_, request) = authorize(call)?;
        self.reply(async {
            let page = Page::new(request.limit, &request.page_token)?;
            let (jobs, next_page_token) = self.read(&request.project).await?.jobs(&page).await?;
            Ok(pb::ListJobsResponse {
                jobs,
                next_page_token,
            })
        })
        .await
    }

    async fn retry_job(&self, call: Request<pb::RetryJobRequest>) -> Reply<pb::RetryJobResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let job = request.job;
            write.send(Kind::RetryJob(pb::RetryJob { job })).await?;
            Ok(pb::RetryJobResponse {})
        })
        .await
    }

    async fn cancel_job(
        &self,
        call: Request<pb::CancelJobRequest>,
    ) -> Reply<pb::CancelJobResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let job = request.job;
            write.send(Kind::CancelJob(pb::CancelJob { job })).await?;
            Ok(pb::CancelJobResponse {})
        })
        .await
    }

    async fn rebuild_projection(
        &self,
        call: Request<pb::RebuildProjectionRequest>,
    ) -> Reply<Self::RebuildProjectionStream> {
        let by = authorize(call)?.0.actor(String::new());
        tracing::info!(by, "rebuilding the projection");
        Ok(self.stream(rebuild))
    }

    async fn create_token(
        &self,
        call: Request<pb::CreateTokenRequest>,
    ) -> Reply<pb::CreateTokenResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(tokens::create(self, caller, request)).await
    }

    async fn list_tokens(
        &self,
        call: Request<pb::ListTokensRequest>,
    ) -> Reply<pb::ListTokensResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(tokens::list(self, caller, request)).await
    }

    async fn revoke_token(
        &self,
        call: Request<pb::RevokeTokenRequest>,
    ) -> Reply<pb::RevokeTokenResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(tokens::revoke(self, caller, request)).await
    }
}

impl Api {
    async fn hosts(&self) -> Result<Vec<pb::Host>> {
        let hosts = self.bus.hosts().await.map_err(Error::bus)?;
        Ok(hosts.into_iter().map(host).collect())
    }
}

async fn rebuild(api: Api, sink: Sink<pb::RebuildProjectionResponse>) -> Result<()> {
    let mut rebuild = api.projection.rebuild(api.bus.follow_log(0));
    let mut response = pb::RebuildProjectionResponse::default();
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
    let last = pb::RebuildProjectionResponse {
        position: rebuild.position,
        end: rebuild.position,
        done: true,
        repaired,
    };
    sink.send(last).await
}

fn host(host: HostState) -> pb::Host {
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
    pb::Host {
        disk_full: host.is_disk_full(),
        name: host.name,
        drained: host.drained,
        workers: host.workers.into_iter().map(worker).collect(),
    }
}

fn queue(queue: subcrew_bus::Queue) -> pb::Queue {
    pb::Queue {
        pool: queue.pool.name().into(),
        host: queue.host,
        waiting: queue.waiting as u64,
        taken: queue.taken as u64,
    }
}
