//! `gc`. It works on this machine's state folder, beside whatever runs there.

use std::{
    collections::{BTreeMap, HashSet},
    time::{Duration, UNIX_EPOCH},
};

use serde_json::json;
use subcrew_client::{home::Home, local};
use subcrew_daemon::store;
use subcrew_host::Host;
use subcrew_proto::{self as pb, event::Kind};
use subcrew_worktree_manager::{FinishedRun, Freed, collect_garbage, remove_set_aside};

use crate::{
    clock,
    error::{Error, Result},
    project::Repository,
    session::{Client, Session},
    terminal::{self, Page, Shown},
    view::counted,
};

#[derive(clap::Args)]
pub struct Args {
    /// Free only idle worktrees and clones, but of every project. It needs no repository or server
    #[arg(long)]
    all: bool,
    /// Also free the transcripts, diffs and all transit refs of runs that ended longer ago than this, such as 30d
    #[arg(long, value_name = "AGE", conflicts_with = "all")]
    older_than: Option<humantime::Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn gc(args: Args) -> Result<()> {
    let home = Home::locate()?;
    home.check_format()?;
    let hosts = Host::all(home.path()).map_err(Error::file("read", home.path()))?;
    let (mut freed, mut conversation_files) = (Freed::default(), 0);
    let (before_ms, mut blobs) = (args.older_than.map(clock::ms_before), 0);
    if args.all {
        for host in &hosts {
            for project in host.projects()? {
                collect_garbage(host, &project, &[], &mut freed).await?;
            }
        }
    } else {
        let alone = "`subcrew gc --all` frees idle worktrees without a repository or a server";
        let read = finished_runs(before_ms).await;
        let (project, runs) = read.map_err(|error| error.hint(alone))?;
        let (runs, conversations): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        let ids = Vec::from_iter(runs.iter().map(|it| it.run.as_str()));
        freed.worktrees += super::by_hand::remove_submitted(&Repository::here()?, &ids)?;
        let conversations = conversations.into_iter().flatten().collect();
        for host in &hosts {
            conversation_files += host.forget_conversations(&conversations)?;
            // Each host would count the same refs again.
            freed.unmerged_refs = 0;
            collect_garbage(host, &project, &runs, &mut freed).await?;
            if let Some(before_ms) = before_ms {
                let before = UNIX_EPOCH + Duration::from_millis(before_ms as u64);
                remove_set_aside(host, &project, before, &mut freed).await?;
            }
        }
        if let Some(before_ms) = before_ms {
            let bytes;
            (blobs, bytes) = free_blobs(&home, before_ms).await?;
            freed.bytes += bytes;
        }
    }
    let json = json!({
        "bytes": freed.bytes,
        "worktrees": freed.worktrees,
        "transit_refs": freed.transit_refs,
        "conversation_files": conversation_files,
        "blobs": blobs,
        "kept_worktrees": freed.kept_worktrees,
        "kept_transit_refs": freed.unmerged_refs,
    });
    Shown::new(json, page(&freed, conversation_files, blobs)).print(args.json)
}

/// Of every project in the home. Local mode is restarted for it.
async fn free_blobs(home: &Home, before_ms: i64) -> Result<(usize, u64)> {
    let mut session = Session::without_project().await?;
    if !session.is_local() {
        terminal::say(
            "A cluster's transcripts and diffs go by way of `subcrew backup --without-older-than`.",
        );
        return Ok((0, 0));
    }
    for listed in session.runs(true).await? {
        let (run, state) = (&listed.run.id, listed.run.state());
        let works = |task: &pb::Node| task.activity() == pb::Activity::Working;
        let is_paused = state == pb::RunState::Paused;
        if state == pb::RunState::Running
            || is_paused
                && crate::project_of::session(run)
                    .await?
                    .run(run)
                    .await?
                    .tasks
                    .iter()
                    .any(works)
        {
            terminal::warn(format!(
                "transcripts and diffs stay, since freeing them would interrupt run {run}"
            ));
            return Ok((0, 0));
        }
    }
    let kept_down = local::stop_and_keep_down(home).await?;
    let freed = store::free_blobs(home, before_ms).await;
    drop(kept_down);
    local::ensure(home).await.and(freed)
}

fn page(freed: &Freed, conversation_files: usize, blobs: usize) -> Page {
    let parts = [
        (freed.worktrees, "worktree"),
        (freed.transit_refs, "transit ref"),
        (conversation_files, "conversation file"),
        (blobs, "blob"),
    ];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = parts.map(|(count, noun)| counted(count, noun)).collect();
    let size = format!("{:.1} MB", freed.bytes as f64 / 1e6);
    let mut page = Page::of(match (parts.is_empty(), freed.bytes) {
        (true, 0) => "Nothing to free.".into(),
        (true, _) => format!("Freed {size}."),
        (false, _) => format!("Freed {size}: {}.", parts.join(", ")),
    });
    if freed.kept_worktrees > 0 {
        let kept = counted(freed.kept_worktrees, "worktree");
        page.text(format!("Kept {kept} for open runs or unsaved work."));
    }
    if freed.unmerged_refs > 0 {
        let kept = counted(freed.unmerged_refs, "transit ref");
        page.text(format!(
            "Kept {kept} with work that no branch holds: `git for-each-ref refs/subcrew/`."
        ));
    }
    page
}

/// What the log has said of a run so far.
#[derive(Default)]
struct Traces {
    run: FinishedRun,
    conversations: HashSet<String>,
    has_ended: bool,
    last_event_ms: i64,
}

/// The project's id, and its finished runs with their conversations.
async fn finished_runs(
    before_ms: Option<i64>,
) -> Result<(String, Vec<(FinishedRun, HashSet<String>)>)> {
    let mut session = Session::open().await?;
    let request = pb::ReadEventsRequest {
        project: session.project(),
        ..pb::ReadEventsRequest::default()
    };
    let read = async |client: &mut Client, request| {
        let mut batches = client.read_events(request).await?.into_inner();
        let mut runs = BTreeMap::<String, Traces>::new();
        while let Some(batch) = batches.message().await? {
            for logged in batch.events {
                let run = logged.event.as_ref().map(|event| event.run.clone());
                runs.entry(run.unwrap_or_default())
                    .or_default()
                    .read(logged);
            }
        }
        Ok(tonic::Response::new(runs))
    };
    let runs = session.call(request, read).await?.into_values();
    let finished = runs.filter(|traces| traces.has_ended);
    let finished = finished.map(|mut traces| {
        traces.run.is_expired = before_ms > Some(traces.last_event_ms);
        (traces.run, traces.conversations)
    });
    Ok((session.project(), finished.collect()))
}

impl Traces {
    fn read(&mut self, logged: pb::LoggedEvent) {
        self.run.story.note(&logged);
        self.last_event_ms = logged.time_ms;
        let event = logged.event.unwrap_or_default();
        match event.kind {
            Some(Kind::RunStarted(started)) => {
                (self.run.run, self.run.remote) = (event.run, started.remote);
                self.run.base = started.base;
            }
            Some(Kind::BranchPublished(published)) => {
                (self.run.branch, self.run.head) = (published.branch, published.head);
            }
            Some(Kind::RunFinished(finished)) if finished.disposal() == pb::Disposal::Merge => {
                self.run.targets.push(finished.target);
            }
            Some(Kind::JobClaimed(claim)) => _ = self.conversations.insert(claim.conversation),
            Some(Kind::RunStateChanged(change)) => self.has_ended = change.state().has_ended(),
            Some(Kind::RunReopened(_)) => self.has_ended = false,
            _ => {}
        }
    }
}
