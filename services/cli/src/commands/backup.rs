//! `backup` and `restore`: the log and its blobs, of a cluster's NATS or of local mode.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use subcrew_bus::{Backup, Bus, Copied, Streams};
use subcrew_client::{home::Home, local};
use subcrew_daemon::{store, variables};
use subcrew_proto::{self as pb, command::Kind};
use tokio_util::sync::CancellationToken;

use crate::{
    clock,
    error::{Error, Result, causes, usage},
    server::Server,
    signals,
    terminal::{self, Page},
};

#[derive(clap::Args)]
pub struct Args {
    /// The backup's file
    file: PathBuf,
    /// Leave out the transcripts and diffs of runs that ended longer ago than this, such as 30d
    #[arg(long, value_name = "AGE")]
    without_older_than: Option<humantime::Duration>,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// The backup's file
    file: PathBuf,
    /// In local mode, set aside the log that the home has, for all its projects
    #[arg(long)]
    replace: bool,
}

/// None if the variables name a cluster.
fn local_home() -> Result<Option<Home>> {
    let is_local = variables::text("SUBCREW_NATS_URL").is_none() && Server::configured()?.is_none();
    is_local.then(Home::locate).transpose()
}

pub async fn backup(args: Args) -> Result<()> {
    let (file, before_ms) = (args.file, args.without_older_than.map(clock::ms_before));
    let bus = match local_home()? {
        Some(home) => Bus::connect(&local::ensure(&home).await?.nats).await?,
        // It needs no scheduler, not even after NATS has restarted.
        None => connect(Streams::ExpectStored).await?,
    };
    // The last backup stays until this one is whole. Only its owner can read a temporary file.
    let folder = file.parent().unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder).map_err(Error::file("write", &file))?;
    let writing = async { Ok(bus.back_up(draft.as_file(), before_ms).await?) };
    let interrupted = Error::interrupted("Interrupted; nothing was written.");
    let copied = signals::interruptible(writing, interrupted).await?;
    let synced = draft.as_file().sync_all();
    let kept = synced.and_then(|()| Ok(draft.persist(&file)?));
    kept.map_err(Error::file("write", &file))?;
    say("Saved", &copied)
}

pub async fn restore(RestoreArgs { file, replace }: RestoreArgs) -> Result<()> {
    let opened = File::open(&file).map_err(anyhow::Error::new);
    let backup = opened.and_then(Backup::verify).map_err(|error| {
        usage!("cannot restore {}: {error}", file.display())
            .hint("name a file that `subcrew backup` wrote, in this version or an older one")
    })?;
    if let Some(home) = local_home()? {
        return restore_home(&home.prepare()?, backup, replace).await;
    }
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

async fn restore_home(home: &Home, backup: Backup, replace: bool) -> Result<()> {
    if !replace {
        store::check_is_unused(home)?;
    }
    let kept_down = local::stop_and_keep_down(home).await?;
    let (copied, old) = store::restore(home, backup)?;
    drop(kept_down);
    if let Some(old) = old {
        terminal::say(format!(
            "The log that was here is kept in {}.",
            old.display()
        ));
    }
    local::ensure(home).await?;
    say("Restored", &copied)
}

async fn connect(streams: Streams) -> Result<Bus> {
    let bus = Bus::connect_soon(&variables::nats()?, streams).await;
    bus.map_err(|error| Error::usage(causes(&error)).hint("check SUBCREW_NATS_URL"))
}

/// A backup holds no tickets, and the workers that held jobs are gone.
async fn request_open_jobs(bus: &Bus) -> Result<()> {
    for project in bus.projects().await? {
        let recover = Kind::RecoverLog(pb::RecoverLog { pause: false });
        let recovered = bus.command(&project, "restore", recover).await;
        recovered.map_err(|refusal| Error::failed(refusal.message))?;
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
