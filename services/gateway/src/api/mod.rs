//! What the services share, and `SubcrewService`.

/// Implements a gRPC service. Each listed call is authorized, and then answered by the function of its
/// name. That takes a `Write`, the `Api`, or the `Api` and the `Caller`, as the list says, and the
/// request. Whatever follows the list goes into the `impl` as it is.
macro_rules! service {
    ($service:ident [$($call:ident($with:ident, $request:ident) -> $response:ident,)*] $($other:tt)*) => {
        #[tonic::async_trait]
        impl $service for Api {
            $(async fn $call(&self, call: Request<pb::$request>) -> Reply<pb::$response> {
                let (_caller, request) = authorize(call)?;
                let answer = service!(@$with $call, self, _caller, request);
                Ok(tonic::Response::new(self.until_shutdown(answer).await?))
            })*
            $($other)*
        }
    };
    (@Write $call:ident, $api:expr, $caller:expr, $request:expr) => {
        $call(Write::new($api, $caller, $request.write.clone())?, $request)
    };
    (@Api $call:ident, $api:expr, $caller:expr, $request:expr) => {
        $call($api, $request)
    };
    (@Caller $call:ident, $api:expr, $caller:expr, $request:expr) => {
        $call($api, $caller, $request)
    };
}

mod admin;
mod command;
mod environments;
mod forge;
mod issues;
mod reads;
mod schedules;
mod steering;
mod tokens;
mod transcript;
mod writes;

use std::sync::Arc;

use subcrew_bus::Bus;
use subcrew_projection::{ACCESS, Projection, Snapshot};
use subcrew_proto::{self as pb, subcrew_service_server::SubcrewService};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use self::{
    command::Write,
    forge::{inspect_forge, propose_run},
    reads::{find_project, get_node, get_run, get_usage, list_runs},
    schedules::*,
    steering::*,
    writes::*,
};
use crate::{
    access::{Access, authorize},
    environments::Environments,
    error::{Error, Result, check_length},
};

/// The most bytes of a blob or a transcript in one response.
const CHUNK: usize = 256 << 10;

#[derive(Clone)]
pub struct Api {
    pub access: Access,
    pub bus: Bus,
    pub projection: Projection,
    pub local: Option<Arc<Environments>>,
    pub tickets: subcrew_web::Tickets,
    pub shutdown: CancellationToken,
}

type Reply<T> = Result<Response<T>, Status>;
type Responses<T> = ReceiverStream<Result<T, Status>>;

/// Where a streaming call puts its responses.
struct Sink<T>(mpsc::Sender<Result<T, Status>>);

impl<T> Sink<T> {
    /// Waits while the client is behind.
    async fn send(&self, response: T) -> Result<()> {
        let sent = self.0.send(Ok(response)).await;
        sent.map_err(|_| Error::Unavailable("the client has left".into()))
    }
}

fn check_project(project: &str) -> Result<()> {
    check_length("the project's id", project)?;
    if project == ACCESS {
        return Err(Error::Invalid(format!("{ACCESS} is no project's id")));
    }
    subcrew_bus::check_project(project).map_err(|error| Error::Invalid(error.to_string()))
}

impl Api {
    /// The project, with everything that was written before this call.
    async fn read(&self, project: &str) -> Result<Snapshot> {
        check_project(project)?;
        let position = self.bus.last_position(project).await.map_err(Error::bus)?;
        Ok(self.projection.snapshot_from(project, position).await?)
    }

    /// The same for what spans projects.
    async fn read_all(&self) -> Result<Snapshot> {
        let position = self.bus.log_end().await.map_err(Error::bus)?;
        Ok(self.projection.snapshot_from(ACCESS, position).await?)
    }

    async fn until_shutdown<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let stopping = || Error::Unavailable("the gateway is shutting down; try again".into());
        let done = self.shutdown.run_until_cancelled(work).await;
        done.unwrap_or_else(|| Err(stopping()))
    }

    /// Runs `produce` until it ends, the client leaves or the gateway shuts down.
    fn stream<T, F>(&self, produce: impl FnOnce(Self, Sink<T>) -> F) -> Response<Responses<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let (sender, receiver) = mpsc::channel(1);
        let (api, work) = (self.clone(), produce(self.clone(), Sink(sender.clone())));
        tokio::spawn(async move {
            let ending = tokio::select! {
                ending = api.until_shutdown(work) => ending,
                () = sender.closed() => return,
            };
            if let Err(error) = ending {
                // This fails only if nobody is left to tell.
                let _ = sender.send(Err(error.into())).await;
            }
        });
        Response::new(receiver.into())
    }
}

service! {
    SubcrewService [
        start_run(Write, StartRunRequest) -> StartRunResponse,
        cancel_run(Write, CancelRunRequest) -> CancelRunResponse,
        settle_ask(Write, SettleAskRequest) -> SettleAskResponse,
        retry_node(Write, RetryNodeRequest) -> RetryNodeResponse,
        skip_node(Write, SkipNodeRequest) -> SkipNodeResponse,
        pause_run(Write, PauseRunRequest) -> PauseRunResponse,
        resume_run(Write, ResumeRunRequest) -> ResumeRunResponse,
        allow_risks(Write, AllowRisksRequest) -> AllowRisksResponse,
        finish_run(Write, FinishRunRequest) -> FinishRunResponse,
        run_errand(Write, RunErrandRequest) -> RunErrandResponse,
        tell_node(Write, TellNodeRequest) -> TellNodeResponse,
        amend_run(Write, AmendRunRequest) -> AmendRunResponse,
        revise_run(Write, ReviseRunRequest) -> ReviseRunResponse,
        take_node(Write, TakeNodeRequest) -> TakeNodeResponse,
        submit_work(Write, SubmitWorkRequest) -> SubmitWorkResponse,
        sync_run(Write, SyncRunRequest) -> SyncRunResponse,
        find_project(Caller, FindProjectRequest) -> FindProjectResponse,
        inspect_forge(Api, InspectForgeRequest) -> InspectForgeResponse,
        propose_run(Write, ProposeRunRequest) -> ProposeRunResponse,
        add_schedule(Write, AddScheduleRequest) -> AddScheduleResponse,
        remove_schedule(Write, RemoveScheduleRequest) -> RemoveScheduleResponse,
        list_schedules(Api, ListSchedulesRequest) -> ListSchedulesResponse,
        get_run(Api, GetRunRequest) -> GetRunResponse,
        list_runs(Api, ListRunsRequest) -> ListRunsResponse,
        get_usage(Api, GetUsageRequest) -> GetUsageResponse,
        get_node(Api, GetNodeRequest) -> GetNodeResponse,
    ]

    type WatchRunStream = Responses<pb::WatchRunResponse>;
    type ReadEventsStream = Responses<pb::ReadEventsResponse>;
    type ReadBlobStream = Responses<pb::ReadBlobResponse>;
    type ReadTranscriptStream = Responses<pb::ReadTranscriptResponse>;

    async fn get_info(&self, call: Request<pb::GetInfoRequest>) -> Reply<pb::GetInfoResponse> {
        let (caller, _) = authorize(call)?;
        Ok(Response::new(pb::GetInfoResponse {
            version: env!("CARGO_PKG_VERSION").into(),
            actor: caller.actor(String::new()),
            may_steer: caller.may_steer(),
        }))
    }

    async fn watch_run(&self, call: Request<pb::WatchRunRequest>) -> Reply<Self::WatchRunStream> {
        let watch = reads::Watch::start(self, authorize(call)?.1);
        let watch = self.until_shutdown(watch).await?;
        Ok(self.stream(|api, sink| watch.send(api, sink)))
    }

    async fn read_events(
        &self,
        call: Request<pb::ReadEventsRequest>,
    ) -> Reply<Self::ReadEventsStream> {
        let mut request = authorize(call)?.1;
        let end = reads::end_of_events(self, &mut request);
        let end = self.until_shutdown(end).await?;
        Ok(self.stream(|api, sink| reads::send_events(api, request, end, sink)))
    }

    async fn read_blob(&self, call: Request<pb::ReadBlobRequest>) -> Reply<Self::ReadBlobStream> {
        let (_, request) = authorize(call)?;
        let blob = reads::blob(self, &request.blob);
        let blob = self.until_shutdown(blob).await?;
        Ok(self.stream(|_, sink| reads::send_blob(blob, sink)))
    }

    async fn read_transcript(
        &self,
        call: Request<pb::ReadTranscriptRequest>,
    ) -> Reply<Self::ReadTranscriptStream> {
        let mut request = authorize(call)?.1;
        let node = async {
            let mut snapshot = self.read(&request.project).await?;
            Ok(snapshot.resolve_node(&request.node).await?)
        };
        request.node = self.until_shutdown(node).await?.id;
        Ok(self.stream(|api, sink| transcript::send(api, request, sink)))
    }
}
