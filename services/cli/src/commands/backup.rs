//! `backup` and `restore`: a cluster's log and blobs, straight from and to NATS.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::{Path, PathBuf},
};

use futures::StreamExt;
use subcrew_bus::{Backup, Bus, Copied, Streams};
use subcrew_daemon::variables;
use subcrew_proto::{self as pb, event::Kind};
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Result, causes, usage},
    signals,
    terminal::{self, Page},
};

#[derive(clap::Args)]
pub struct Args {
    /// The backup's file
    file: PathBuf,
}

pub async fn backup(Args { file }: Args) -> Result<()> {
    // It needs no scheduler, not even after NATS has restarted.
    let bus = connect(Streams::ExpectStored).await?;
    // The last backup stays until this one is whole. Only its owner can read a temporary file.
    let folder = file.parent().unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder).map_err(Error::file("write", &file))?;
    let writing = async { Ok(bus.back_up(draft.as_file()).await?) };
    let interrupted = Error::interrupted("Interrupted; nothing was written.");
    let copied = signals::interruptible(writing, interrupted).await?;
    let synced = draft.as_file().sync_all();
    let kept = synced.and_then(|()| Ok(draft.persist(&file)?));
    kept.map_err(Error::file("write", &file))?;
    say("Saved", &copied)
}

pub async fn restore(Args { file }: Args) -> Result<()> {
    let opened = File::open(&file).map_err(anyhow::Error::new);
    let backup = opened.and_then(Backup::verify).map_err(|error| {
        usage!("cannot restore {}: {error}", file.display())
            .hint("name a file that `subcrew backup` wrote, in this version or an older one")
    })?;
    let replicas = variables::replicas()?;
    let bus = connect(Streams::Create { replicas }).await?;
    let copied = bus.restore(backup).await.map_err(|error| {
        Error::from(error).hint("start NATS with an empty store, and no service, and try again")
    })?;
    tokio::select! {
        requested = request_open_jobs(&bus) => requested?,
        failed = subcrew_scheduler::serve(bus.clone(), None, CancellationToken::new()) => failed?,
    }
    say("Restored", &copied)
}

async fn connect(streams: Streams) -> Result<Bus> {
    let bus = Bus::connect_soon(&variables::nats()?, streams).await;
    bus.map_err(|error| Error::usage(causes(&error)).hint("check SUBCREW_NATS_URL"))
}

/// A backup holds no tickets, and the workers that held jobs are gone.
async fn request_open_jobs(bus: &Bus) -> Result<()> {
    let (end, mut log) = (bus.log_end().await?, bus.follow_log(0));
    // By project and job: the host that had claimed it, or none.
    let (mut open, mut position) = (BTreeMap::new(), 0);
    while position < end
        && let Some(logged) = log.next().await
    {
        position = logged.position;
        let key = |job| (logged.entry.project.clone(), job);
        for event in &logged.entry.events {
            match &event.kind {
                Some(Kind::JobRequested(it)) => open.insert(key(it.job), String::new()),
                Some(Kind::JobClaimed(it)) => open.insert(key(it.job), it.host.clone()),
                Some(Kind::JobEnded(it)) => open.remove(&key(it.job)),
                _ => None,
            };
        }
    }
    let hosts = open.into_iter().map(|((project, _), host)| (project, host));
    for (project, host) in BTreeSet::from_iter(hosts) {
        let release = pb::command::Kind::ReleaseHost(pb::ReleaseHost {
            host,
            last_alive_ms: 0,
        });
        let released = bus.command(&project, "restore", release).await;
        released.map_err(|refusal| Error::failed(refusal.message))?;
    }
    Ok(())
}

fn say(verb: &str, copied: &Copied) -> Result<()> {
    let Copied { entries, blobs, .. } = copied;
    let mut page = Page::of(format!(
        "{verb} {entries} entries of the log and {blobs} blobs."
    ));
    for name in &copied.damaged {
        page.text(format!(
            "Left out the blob {name:?}, whose content does not fit its name."
        ));
    }
    terminal::print(&page)
}
