//! The scheduler: turns commands into events, as the log's only writer.
//!
//! Any number may run. None leads: an append names the position that it expects, and the loser of a
//! race catches up and decides again. The scheduler never runs git, SQL or an agent.

mod measures;
mod project;

use std::collections::HashMap;

use anyhow::{Result, bail};
use futures::StreamExt;
use subcrew_bus::Bus;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use project::Inbox;

pub async fn serve(bus: Bus, shutdown: CancellationToken) -> Result<()> {
    tokio::select! {
        () = shutdown.cancelled() => Ok(()),
        () = bus.relay_jobs() => bail!("the job relay stopped"),
        () = bus.keep_streams() => bail!("the streams are no longer kept"),
        () = measures::queues(&bus) => bail!("the queues are no longer measured"),
        stopped = dispatch(&bus) => stopped,
    }
}

/// Hands entries and commands to their projects, which work side by side.
async fn dispatch(bus: &Bus) -> Result<()> {
    let mut log = bus.follow_log(0);
    let mut commands = bus.commands().await?;
    let mut inboxes = HashMap::<String, Inbox>::new();
    let mut projects = JoinSet::new();
    loop {
        let mut inbox = |id: &str, projects: &mut JoinSet<_>| {
            let start = || project::start(bus.clone(), id.to_owned(), projects);
            inboxes.entry(id.to_owned()).or_insert_with(start).clone()
        };
        tokio::select! {
            Some(stopped) = projects.join_next() => return stopped?,
            Some(logged) = log.next() => {
                // A project that has stopped is reported by the branch above.
                let _ = inbox(&logged.entry.project, &mut projects).entries.send(logged);
            }
            Some(request) = commands.next() => {
                match subcrew_bus::check_project(&request.message.project) {
                    // Past the inbox's size a command is dropped, and its sender repeats it.
                    Ok(()) => drop(inbox(&request.message.project, &mut projects).commands.try_send(request)),
                    Err(error) => tracing::warn!("dropped a command: {error}"),
                }
            }
        }
    }
}
