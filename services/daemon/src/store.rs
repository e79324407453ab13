//! Local mode's log and blobs, which are kept twice: by NATS, and in the mirror.
//!
//! A start compares the two, and makes one that is damaged anew from the other. If both lack something, it
//! changes nothing and says so, until a person has it go on without.

mod aside;
mod stamp;

use std::{fmt, fs, path::PathBuf, time::Duration};

use anyhow::Context;
use subcrew_bus::{Backup, Bus, Contents, Copied, Inspection, Mirror};
use subcrew_client::{
    error::{Error, Result, causes, failed, usage},
    home::{Home, write_private},
};
use subcrew_projection::Projection;
use subcrew_proto as pb;
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{NatsServer, nats::Ready};
use aside::{Aside, copy_once, remove};
use stamp::LastStop;
pub(crate) use stamp::leave as leave_stamp;

/// A mirror up to this size is checked at every start. A larger one only after a crash or a reboot.
const SMALL_BYTES: u64 = 8 << 20;
/// A server that is not ready by now is taken to be stuck on its store.
const SLOWEST_START: Duration = Duration::from_secs(60);
/// Under the store. A server cuts a damaged log short as it loads it.
const LOG_FOLDER: &str = "jetstream/$G/streams/SUBCREW_LOG";
const PAUSE: &str = "pause";

/// A running `nats-server`, and a connection to it.
pub(crate) struct Server {
    pub bus: Bus,
    pub ready: Ready,
    pub stop: DropGuard,
    pub task: JoinHandle<anyhow::Result<()>>,
}

impl Server {
    async fn start(nats: &NatsServer, home: &Home) -> anyhow::Result<Self> {
        let (sender, mut started) = watch::channel(Ready::default());
        let stop = CancellationToken::new();
        let mut task = tokio::spawn(nats.clone().supervise(home.clone(), sender, stop.clone()));
        let stop = stop.drop_guard();
        let connect = async {
            if started.changed().await.is_err() {
                (&mut task).await??;
            }
            let ready = started.borrow().clone();
            anyhow::Ok((Bus::connect(&ready.url).await?, ready))
        };
        let connected = tokio::time::timeout(SLOWEST_START, connect).await;
        match connected.context("it does not become ready").flatten() {
            Ok((bus, ready)) => Ok(Self {
                bus,
                ready,
                stop,
                task,
            }),
            Err(error) => {
                drop(stop);
                subcrew_sandbox::process::end_all(&home.nats_lock()).await?;
                Err(error.context("local mode's nats-server failed"))
            }
        }
    }

    async fn end(self) {
        drop((self.bus, self.stop));
        let _ = self.task.await;
    }

    fn mirrored(self, mirror: Mirror) -> Self {
        let bus = self.bus.with_mirror(mirror);
        Self { bus, ..self }
    }
}

/// What neither copy has.
pub struct Loss {
    /// The log is whole up to this entry.
    pub kept: u64,
    /// The last entry that it is known to have had.
    had: u64,
    has_damaged_blobs: bool,
    /// Where the damaged files are kept, once the loss is accepted.
    pub folder: PathBuf,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { kept, had, .. } = self;
        match had > kept {
            true if kept + 1 == *had => write!(f, "the log has lost its last entry, number {had}"),
            true => write!(f, "the log has lost its entries {} to {had}", kept + 1),
            false if self.has_damaged_blobs => {
                write!(f, "some briefs, diffs or transcripts are lost")
            }
            false => write!(f, "the log may have lost entries after its first {kept}"),
        }
    }
}

/// Starts the home's server on a store that is whole. Its queues may be empty.
pub(crate) async fn open(nats: &NatsServer, home: &Home) -> Result<Server> {
    let last_stop = stamp::read(home);
    let is_large = fs::metadata(home.mirror()).is_ok_and(|it| it.len() > SMALL_BYTES);
    if is_large
        && last_stop == LastStop::Untouched
        && let Some(mirror) = Mirror::open(&home.mirror())
        && let Ok(server) = Server::start(nats, home).await
    {
        stamp::remove(home);
        let has_all = (server.bus.log_end().await).is_ok_and(|end| end >= mirror.end());
        if has_all && !server.ready.has_met_damage {
            return Ok(server.mirrored(mirror));
        }
        server.end().await;
    }
    Ok(check(nats, home, last_stop, false).await?.0)
}

/// Checks and mends the store, and accepts a loss. Local mode must be down.
pub async fn recover(home: &Home) -> Result<Option<Loss>> {
    let nats = NatsServer::find().await?;
    let (server, loss) = check(&nats, home, stamp::read(home), true).await?;
    server.end().await;
    Ok(loss)
}

async fn check(
    nats: &NatsServer,
    home: &Home,
    last_stop: LastStop,
    accepts_loss: bool,
) -> Result<(Server, Option<Loss>)> {
    let (path, store) = (home.mirror(), home.nats_store());
    let (has_mirror, has_store) = (path.exists(), store.exists());
    let contents = Contents::read(&path).map_err(Error::file("read", &path))?;
    let as_found = home.nats_dir().join("log-as-found");
    if !contents.is_whole() {
        copy_once(&store.join(LOG_FOLDER), &as_found)?;
    }
    let server = Server::start(nats, home).await;
    let inspected = match &server {
        Ok(server) => (server.bus.inspect(&contents).await).map(|found| (&server.bus, found)),
        // It is not the store that keeps this one from starting.
        Err(error) if !has_store => return Err(Error::failed(causes(error))),
        Err(error) => Err(anyhow::anyhow!(causes(error))),
    };
    let readable = inspected.as_ref().ok().map(|(bus, found)| (*bus, found));
    let found = readable.map(|(_, found)| found);

    let aside = Aside::new(home);
    let mut loss = None;
    if !contents.is_whole() && (has_mirror || has_store) {
        // A mirror that is cut short within its heading cannot tell what the server had yet to flush.
        let may_lag = has_mirror && !nats.syncs() && last_stop == LastStop::Unknown;
        loss = find_loss(home, &contents, found, may_lag, &aside).await;
    }
    if let Some(loss) = &loss {
        if !accepts_loss {
            let error = refusal(home, loss, inspected.as_ref().err());
            if let Ok(server) = server {
                server.end().await;
            }
            return Err(error);
        }
        copy_once(&path, &aside.0.join("mirror"))?;
        aside.take(home.database_files().into_iter().chain([as_found.clone()]))?;
        write_private(&rewound(home), PAUSE)?;
    }
    stamp::remove(home);
    if has_mirror && matches!(last_stop, LastStop::Unknown | LastStop::Changed) {
        // SQLite would not notice a wrong byte. The gateway fills it again from the log.
        home.database_files().iter().try_for_each(|it| remove(it))?;
    }
    let mirror = Mirror::complete(&path, &contents, readable).await?;
    if has_mirror && !contents.is_whole() {
        tracing::warn!("the log's mirror was damaged, and is written again");
    }

    let is_whole = loss.is_none() && found.is_some_and(|it| it.is_whole);
    let is_unique = loss.is_some() || found.is_none_or(|it| it.is_foreign);
    drop(inspected);
    if let Ok(server) = server {
        if is_whole
            && !server.ready.has_met_damage
            && (!has_store || server.bus.empty_queues().await.is_ok())
        {
            remove(&as_found)?;
            return Ok((server.mirrored(mirror), None));
        }
        server.end().await;
    }
    tracing::warn!("NATS's store was damaged or behind, and is filled again from the log's mirror");
    match is_unique {
        true => aside.take([store])?,
        false => remove(&store)?,
    }
    let server = Server::start(nats, home).await?;
    server.bus.fill_from(&path, &[]).await?;
    remove(&as_found)?;
    Ok((server.mirrored(mirror), loss))
}

/// For a mirror that is not whole. `found` is absent if the store cannot be read at all.
async fn find_loss(
    home: &Home,
    mirror: &Contents,
    found: Option<&Inspection>,
    may_lag: bool,
    aside: &Aside,
) -> Option<Loss> {
    let kept = found.map_or(mirror.entries, |it| it.entries);
    let had = match mirror.flushed {
        Some(flushed) => flushed,
        None => (found.map_or(0, |it| it.store_end)).max(projected(home).await.unwrap_or(0)),
    };
    // What follows the mirror's last flush was never acknowledged.
    let needs_store = mirror
        .flushed
        .is_none_or(|flushed| flushed > mirror.entries);
    let has_damaged_blobs = needs_store && found.is_some_and(|it| it.has_damaged_blobs);
    let is_unknown = mirror.flushed.is_none() && (may_lag || found.is_none());
    (had > kept || has_damaged_blobs || is_unknown).then(|| Loss {
        kept,
        had,
        has_damaged_blobs,
        folder: aside.0.clone(),
    })
}

/// The last entry that the gateway has seen.
async fn projected(home: &Home) -> Option<u64> {
    let projection = Projection::open(&home.database_url().ok()?).await.ok()?;
    projection.close().await;
    Some(projection.position())
}

fn refusal(home: &Home, loss: &Loss, unreadable: Option<&anyhow::Error>) -> Error {
    let cause = unreadable.map_or(String::new(), |error| format!(" ({})", causes(error)));
    let home = home.path().display();
    failed!("the state in {home} is damaged: {loss}{cause}. Nothing is started or removed")
        .hint("`subcrew recover` goes on from what is left, and puts the work that git still has on branches")
        .hint("or go back to a backup, with `subcrew restore --replace FILE`")
}

/// It is there from when the log goes back until every project has been told.
fn rewound(home: &Home) -> PathBuf {
    home.path().join("rewound")
}

/// The command that each project is to get first, if the log has gone back.
pub(crate) fn pending_recovery(home: &Home) -> Option<pb::RecoverLog> {
    let pause = fs::read(rewound(home)).ok()? == PAUSE.as_bytes();
    Some(pb::RecoverLog { pause })
}

pub(crate) fn end_recovery(home: &Home) -> Result<()> {
    remove(&rewound(home))
}

/// Refuses a home that has a history.
pub fn check_is_unused(home: &Home) -> Result<()> {
    let is_used = match Mirror::open(&home.mirror()) {
        Some(mirror) => mirror.end() > 0,
        None => home.nats_store().exists(),
    };
    match is_used {
        true => Err(
            usage!("the log in {} is not empty", home.path().display()).hint(
                "--replace sets it aside, for all projects; or set SUBCREW_HOME to a new folder",
            ),
        ),
        false => Ok(()),
    }
}

/// Puts a backup in the log's place, for the next start to load. Local mode must be down. Also returns
/// where the old log is kept, if there was one.
pub fn restore(home: &Home, backup: Backup) -> Result<(Copied, Option<PathBuf>)> {
    let (aside, restored) = (Aside::new(home), home.path().join("restored"));
    let copied = Mirror::write_from(&restored, backup)?;
    write_private(&rewound(home), "")?;
    let old = [home.nats_dir(), home.mirror()].into_iter();
    aside.take(old.chain(home.database_files()))?;
    fs::rename(&restored, home.mirror()).map_err(Error::file("move", &restored))?;
    Ok((copied, Some(aside.0).filter(|it| it.exists())))
}

/// Removes the transcripts and diffs of runs that ended before this time, and what nothing names. Returns
/// how many blobs that were, and their bytes in both copies. Local mode must be down.
pub async fn free_blobs(home: &Home, before_ms: i64) -> Result<(usize, u64)> {
    // The mirror must have everything, as the store is made anew from it.
    let nats = NatsServer::find().await?;
    let (server, _) = check(&nats, home, stamp::read(home), false).await?;
    let needed = async {
        let end = server.bus.log_end().await?;
        let needed = server.bus.needed_blobs(end, before_ms).await?;
        anyhow::Ok((needed, server.bus.backlogs().await?))
    };
    let needed = needed.await;
    server.end().await;
    let (needed, backlogs) = needed?;
    let (count, bytes) = Mirror::keep_blobs(&home.mirror(), &needed)?;
    if count > 0 {
        remove(&home.nats_store())?;
        let server = Server::start(&nats, home).await?;
        let filled = server.bus.fill_from(&home.mirror(), &backlogs).await;
        server.end().await;
        filled?;
    }
    stamp::leave(home);
    Ok((count, 2 * bytes))
}
