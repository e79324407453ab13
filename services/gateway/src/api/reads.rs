//! Runs, nodes, events and blobs.

use std::time::Duration;

use prost::Message;
use subcrew_projection::Page;
use subcrew_proto::*;

use super::{Api, CHUNK, Sink};
use crate::{
    access::Caller,
    error::{Error, Result},
};

/// The least time between two updates of a watched run. What happens in it is sent as one.
const COALESCE: Duration = Duration::from_millis(20);
/// A watcher of a large run hears less often, so that following it costs a fixed share of the time.
const COALESCE_A_TASK: Duration = Duration::from_micros(200);

pub async fn get_run(api: &Api, request: GetRunRequest) -> Result<GetRunResponse> {
    let mut snapshot = api.read(&request.project).await?;
    let run = snapshot.resolve_run(&request.run).await?;
    let run = Some(snapshot.run(&run).await?);
    Ok(GetRunResponse { run })
}

pub async fn list_runs(api: &Api, request: ListRunsRequest) -> Result<ListRunsResponse> {
    let page = Page::new(request.limit, &request.page_token)?;
    let mut snapshot = api.read(&request.project).await?;
    let (runs, next_page_token) = snapshot.runs(&page).await?;
    Ok(ListRunsResponse {
        seq: snapshot.seq().await?,
        runs,
        next_page_token,
    })
}

pub async fn get_usage(api: &Api, request: GetUsageRequest) -> Result<GetUsageResponse> {
    let mut snapshot = api.read(&request.project).await?;
    let now_ms = api.bus.clock().now_ms();
    Ok(snapshot
        .usage(request.by(), request.since_ms, now_ms)
        .await?)
}

pub async fn find_project(
    api: &Api,
    caller: Caller,
    request: FindProjectRequest,
) -> Result<FindProjectResponse> {
    let mut all = api.read_all().await?;
    let found = all.find_project(&request.id, &request.near, caller.projects());
    let (project, run) = found.await?;
    drop(all);
    let started = api.read(&project).await?.start_of(&run).await?;
    let workspace = started.config.and_then(|config| config.workspace);
    let (mut remote, mut checkout) = (started.remote, workspace.unwrap_or_default().checkout);
    if let Some(places) = api.local.as_ref().map(|it| it.host.places(&project)) {
        places.follow(&mut remote);
        places.follow(&mut checkout);
    }
    Ok(FindProjectResponse {
        project,
        remote,
        checkout,
    })
}

pub async fn get_node(api: &Api, request: GetNodeRequest) -> Result<GetNodeResponse> {
    let mut snapshot = api.read(&request.project).await?;
    let node = snapshot.resolve_node(&request.node).await?.id;
    Ok(GetNodeResponse {
        node: Some(snapshot.node(&node).await?),
        events: snapshot.node_events(&node).await?,
    })
}

/// A watched run, and the number of the last event that its watcher has.
pub struct Watch {
    project: String,
    run: String,
    after: u64,
}

impl Watch {
    pub async fn start(api: &Api, request: WatchRunRequest) -> Result<Self> {
        let mut snapshot = api.read(&request.project).await?;
        let run = snapshot.resolve_run(&request.run).await?;
        let (last, _) = snapshot.last_event(&run).await?;
        Ok(Self {
            project: request.project,
            run,
            after: request.after_seq.map_or(last, |after| after.min(last)),
        })
    }

    pub async fn send(mut self, api: Api, sink: Sink<WatchRunResponse>) -> Result<()> {
        let mut changes = api.projection.changes(&self.project);
        let mut first = true;
        loop {
            let mut snapshot = api.projection.snapshot(&self.project).await?;
            let mut events = snapshot.run_events(&self.run, self.after).await?;
            if events.is_empty() && !first {
                drop(snapshot);
                changes.next().await;
                continue;
            }
            let run = snapshot.run(&self.run).await?;
            // Each response has the whole run. With as many bytes of events, that at most doubles the cost.
            let (pause, room) = (COALESCE_A_TASK * run.tasks.len() as u32, run.encoded_len());
            let mut bytes: usize = events.iter().map(Message::encoded_len).sum();
            while let Some(last) = events.last().filter(|it| it.seq < run.seq && bytes < room) {
                let more = snapshot.run_events(&self.run, last.seq).await?;
                bytes += more.iter().map(Message::encoded_len).sum::<usize>();
                events.extend(more);
            }
            drop(snapshot);
            first = false;
            self.after = events.last().map_or(self.after, |event| event.seq);
            let caught_up = self.after == run.seq;
            let run = Some(run);
            sink.send(WatchRunResponse { run, events }).await?;
            if caught_up {
                tokio::time::sleep(pause.max(COALESCE)).await;
            }
        }
    }
}

/// The number of the last event so far. The request's run becomes a whole id.
pub async fn end_of_events(api: &Api, request: &mut ReadEventsRequest) -> Result<u64> {
    let mut snapshot = api.read(&request.project).await?;
    if !request.run.is_empty() {
        request.run = snapshot.resolve_run(&request.run).await?;
    }
    Ok(snapshot.seq().await?)
}

/// Unless it follows, the stream stops with the page that reaches the event `end`.
pub async fn send_events(
    api: Api,
    request: ReadEventsRequest,
    end: u64,
    sink: Sink<ReadEventsResponse>,
) -> Result<()> {
    let (project, mut after) = (&request.project, request.after_seq);
    let mut changes = api.projection.changes(project);
    while request.follow || after < end {
        let mut snapshot = api.projection.snapshot(project).await?;
        let events = match request.run.as_str() {
            "" => snapshot.events(after).await?,
            run => snapshot.run_events(run, after).await?,
        };
        drop(snapshot);
        match events.last() {
            Some(last) => {
                after = last.seq;
                sink.send(ReadEventsResponse { events }).await?;
            }
            None if request.follow => changes.next().await,
            None => break,
        }
    }
    Ok(())
}

pub async fn blob(api: &Api, name: &str) -> Result<Vec<u8>> {
    if name.is_empty() {
        return Ok(Vec::new());
    }
    if name.len() != 64 || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let message = "a blob's name is a SHA-256 in 64 hex digits, as a `*_blob` field holds it";
        return Err(Error::Invalid(message.into()));
    }
    let name = name.to_ascii_lowercase();
    if !api.bus.has_blob(&name).await.map_err(Error::bus)? {
        return Err(Error::NotFound(format!("there is no blob {name}")));
    }
    api.bus.blob(&name).await.map_err(Error::bus)
}

pub async fn send_blob(blob: Vec<u8>, sink: Sink<ReadBlobResponse>) -> Result<()> {
    for chunk in blob.chunks(CHUNK) {
        let data = chunk.to_vec();
        sink.send(ReadBlobResponse { data }).await?;
    }
    Ok(())
}
