//! `gc`. It works on this machine's state folder, beside whatever runs there.

use std::collections::{BTreeMap, HashSet};

use serde_json::json;
use subcrew_client::home::Home;
use subcrew_host::Host;
use subcrew_proto::{self as pb, event::Kind};
use subcrew_worktree_manager::{FinishedRun, Freed, collect_garbage};

use crate::{
    error::{Error, Result},
    project::Repository,
    session::{Client, Session},
    terminal::{Page, Shown},
    view::counted,
};

#[derive(clap::Args)]
pub struct Args {
    /// Free only idle worktrees and clones, but of every project. It needs no repository or server
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn gc(args: Args) -> Result<()> {
    let home = Home::locate()?;
    home.check_format()?;
    let hosts = Host::all(home.path()).map_err(Error::file("read", home.path()))?;
    let (mut freed, mut conversation_files) = (Freed::default(), 0);
    if args.all {
        for host in &hosts {
            for project in host.projects()? {
                collect_garbage(host, &project, &[], &mut freed).await?;
            }
        }
    } else {
        let alone = "`subcrew gc --all` frees idle worktrees without a repository or a server";
        let read = finished_runs().await;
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
        }
    }
    let json = json!({
        "bytes": freed.bytes,
        "worktrees": freed.worktrees,
        "transit_refs": freed.transit_refs,
        "conversation_files": conversation_files,
        "kept_worktrees": freed.kept_worktrees,
        "kept_transit_refs": freed.unmerged_refs,
    });
    Shown::new(json, page(&freed, conversation_files)).print(args.json)
}

fn page(freed: &Freed, conversation_files: usize) -> Page {
    let parts = [
        (freed.worktrees, "worktree"),
        (freed.transit_refs, "transit ref"),
        (conversation_files, "conversation file"),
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
}

/// The project's id, and its finished runs with their conversations.
async fn finished_runs() -> Result<(String, Vec<(FinishedRun, HashSet<String>)>)> {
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
    let finished = finished.map(|traces| (traces.run, traces.conversations));
    Ok((session.project(), finished.collect()))
}

impl Traces {
    fn read(&mut self, logged: pb::LoggedEvent) {
        self.run.story.note(&logged);
        let event = logged.event.unwrap_or_default();
        match event.kind {
            Some(Kind::RunStarted(started)) => {
                (self.run.run, self.run.remote) = (event.run, started.remote);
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
