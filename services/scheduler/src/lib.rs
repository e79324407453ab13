//! The scheduler: turns commands into events, as the log's only writer.
//!
//! Any number may run. None leads: an append names the position that it expects, and the loser of a
//! race catches up and decides again. The scheduler never runs git, SQL or an agent.

mod inbox;
mod measures;
mod project;
mod snapshot;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, mem, path::PathBuf};

use anyhow::{Result, bail};
use futures::StreamExt;
use subcrew_bus::{Bus, Request};
use subcrew_domain::{Board, from_forge, from_worker};
use subcrew_proto as pb;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use project::{Handle, News};
use snapshot::Snapshot;

/// `snapshot` is a file that shortens the next start. It may be deleted at any time.
pub async fn serve(bus: Bus, snapshot: Option<PathBuf>, shutdown: CancellationToken) -> Result<()> {
    tokio::select! {
        () = shutdown.cancelled() => Ok(()),
        () = bus.relay_jobs() => bail!("the job relay stopped"),
        failed = bus.make_consumers() => failed.and_then(|()| bail!("consumers are no longer made")),
        () = bus.keep_streams() => bail!("the streams are no longer kept"),
        () = measures::queues(&bus) => bail!("the queues are no longer measured"),
        stopped = dispatch(&bus, snapshot) => stopped,
    }
}

struct Projects<'a> {
    bus: &'a Bus,
    handles: HashMap<String, Handle>,
    tasks: JoinSet<Result<()>>,
}

impl Projects<'_> {
    fn handle(&mut self, id: &str) -> &Handle {
        if !self.handles.contains_key(id) {
            self.start(id.into(), Board::default());
        }
        &self.handles[id]
    }

    fn start(&mut self, id: String, board: Board) {
        let handle = project::start(self.bus.clone(), id.clone(), board, &mut self.tasks);
        self.handles.insert(id, handle);
    }

    async fn take(&mut self, request: Request<pb::Command>) {
        let (bus, project) = (self.bus, &request.message.project);
        match subcrew_bus::check_project(project) {
            Ok(()) => self.handle(project).inbox.take(bus, request).await,
            Err(error) => tracing::warn!("dropped a command: {error}"),
        }
    }

    /// For a service that may send only some commands.
    async fn take_if(
        &mut self,
        allowed: fn(pb::Command) -> Result<pb::Command, pb::Refusal>,
        mut request: Request<pb::Command>,
    ) {
        match allowed(mem::take(&mut request.message)) {
            Ok(command) => {
                request.message = command;
                self.take(request).await;
            }
            Err(refusal) => {
                tracing::warn!("refused a service's command: {}", refusal.message);
                let kind = Some(pb::answer::Kind::Refusal(refusal));
                self.bus.reply(&request, &pb::Answer { kind }).await;
            }
        }
    }

    /// Each project gives its board once it has taken in what it was sent so far.
    fn save(&self, position: u64, path: PathBuf) -> impl Future<Output = Result<()>> + use<> {
        let asked = self
            .handles
            .iter()
            .map(|(id, handle)| (id.clone(), handle.board()));
        let asked: Vec<_> = asked.collect();
        async move {
            let mut snapshot = Snapshot {
                position,
                ..Snapshot::default()
            };
            for (id, board) in asked {
                snapshot.boards.insert(id, board.await?);
            }
            snapshot.save(path).await
        }
    }
}

/// Hands entries and commands to their projects, which work side by side.
async fn dispatch(bus: &Bus, path: Option<PathBuf>) -> Result<()> {
    // First, or senders that find no scheduler would still be backing off when it is ready.
    let mut commands = bus.commands().await?;
    let mut worker_commands = bus.worker_commands().await?;
    let mut forge_commands = bus.forge_commands().await?;
    let snapshot = match &path {
        Some(path) => Snapshot::load(path, bus).await,
        None => Snapshot::default(),
    };
    let mut log = bus.follow_log(snapshot.position);
    let mut projects = Projects {
        bus,
        handles: HashMap::new(),
        tasks: JoinSet::new(),
    };
    for (id, board) in snapshot.boards {
        projects.start(id, board);
    }
    let (mut due, mut saving) = (snapshot::due_after(snapshot.position), JoinSet::new());
    // A snapshot in the midst of a replay would only slow it.
    due = due.max(bus.log_end().await.unwrap_or(0));
    loop {
        tokio::select! {
            Some(stopped) = projects.tasks.join_next() => return stopped?,
            Some(saved) = saving.join_next() => if let Err(error) = saved? {
                tracing::warn!("cannot save a snapshot: {error:#}");
            },
            Some(logged) = log.next() => {
                let position = logged.position;
                // A project that has stopped is reported by the first branch.
                let _ = projects.handle(&logged.entry.project).news.send(News::Entry(logged));
                if let Some(path) = path.as_ref().filter(|_| position >= due && saving.is_empty()) {
                    due = snapshot::due_after(position);
                    saving.spawn(projects.save(position, path.clone()));
                }
            }
            Some(request) = commands.next() => projects.take(request).await,
            Some(request) = worker_commands.next() => projects.take_if(from_worker, request).await,
            Some(request) = forge_commands.next() => projects.take_if(from_forge, request).await,
        }
    }
}
