//! The commit that carries a run to another installation. It stands on top of the work, and nothing
//! is ever built on it, so its files reach no result.

use std::time::Duration;

use anyhow::{Context, Result};
use subcrew_proto::{self as pb, HAND_OVER_FILE, HAND_OVER_NOTE, hand_over_job::CutOff};
use tokio::time::{Instant, sleep};

use crate::{
    assignment::Assignment,
    fault::{needs_person, unless_cancelled},
    git::{Repository, Update},
    names::{Id, Sha, branch_ref, transit_ref},
};

/// How long the turns that a hand-over cuts off get to be ended and saved. One that had no worktree
/// yet, or whose host is down, never is.
const SAVING: Duration = Duration::from_secs(20);
const LOOK_AGAIN: Duration = Duration::from_millis(250);

pub async fn push(job: &Assignment, request: &pb::HandOverJob) -> Result<pb::HandOverReport> {
    let mut over = request
        .hand_over
        .clone()
        .context("the job has no hand-over")?;
    let (name, head) = (branch_ref(&request.branch)?, Sha::parse(&over.head)?);
    let repository = job.repository(&head, &[]).await?;
    let deadline = Instant::now() + SAVING;
    for turns in &request.cut_off {
        let left = left_by(turns, &job.holder.run, &repository, deadline);
        if let Some(commit) = unless_cancelled(&job.cancel, left).await?
            && !repository.is_ancestor(&commit, &head).await?
            && let Some(task) = over.tasks.iter_mut().find(|task| task.key == turns.key)
        {
            task.progress.get_or_insert_default().saved = commit.to_string();
        }
    }
    // The branch only ever moves forward, so what anyone has added to it stays.
    let earlier = repository.remote_ref(&name).await?;
    let progress = over.tasks.iter().flat_map(|task| &task.progress);
    let begun = progress.filter(|progress| !progress.saved.is_empty());
    let saved = begun.map(|progress| Sha::parse(&progress.saved));
    let mut parents = vec![head.clone()];
    for parent in saved.chain(earlier.clone().map(Ok)) {
        parents.extend(Some(parent?).filter(|parent| !parents.contains(parent)));
    }
    repository
        .fetch(&parents.iter().collect::<Vec<_>>())
        .await?;

    // A person's answer may quote a secret.
    let mask = job.mask()?;
    let progress = over.tasks.iter_mut().flat_map(|task| &mut task.progress);
    for ruling in progress.flat_map(|progress| &mut progress.rulings) {
        ruling.answer = mask.text(&ruling.answer);
    }
    let note = mask.text(&request.note);
    let json = serde_json::to_string_pretty(&over)? + "\n";
    let files = [(HAND_OVER_FILE, &*json), (HAND_OVER_NOTE, &*note)];
    let commit = repository
        .commit_texts(&parents, &files, &request.message, &job.holder.author)
        .await?;
    let update = Update::Move {
        from: earlier.as_ref(),
        to: &commit,
    };
    repository.push(&[(name, update)]).await?;
    Ok(pb::HandOverReport {
        commit: commit.to_string(),
    })
}

/// What the newest of these turns has saved or, once the deadline has passed, the newest that has.
async fn left_by(
    turns: &CutOff,
    run: &Id,
    repository: &Repository,
    deadline: Instant,
) -> Result<Option<Sha>> {
    let node = Id::parse(&turns.node)?;
    let leases = turns.leases.iter();
    let names: Vec<_> = leases.map(|&n| transit_ref(run, &node, n)).collect();
    loop {
        let refs = repository.remote_refs(&names).await?;
        let is_saved = names.first().is_none_or(|newest| refs.contains_key(newest));
        if is_saved || Instant::now() >= deadline {
            let left = names.iter().find_map(|name| refs.get(name));
            repository.fetch(left.as_slice()).await?;
            return Ok(left.cloned());
        }
        sleep(LOOK_AGAIN).await;
    }
}

/// Refuses a message that no hand-over of `head` on a branch of the remote has, or a later base than it
/// names. Either could leave out a gate.
pub async fn vouch_for(
    repository: &Repository,
    message: &str,
    base: &Sha,
    head: &Sha,
) -> Result<()> {
    fn trailers(message: &str) -> Vec<&str> {
        Vec::from_iter(message.lines().filter(|line| line.starts_with("Subcrew-")))
    }
    let branches = ["refs/heads/*".into(), "refs/remotes/*".into()];
    let tips = repository.remote_refs(&branches).await?;
    repository.fetch(&Vec::from_iter(tips.values())).await?;
    let tips = String::from_iter(tips.values().map(|tip| format!("{tip}\n")));
    let git = repository.git("log").args(["-z", "--format=%B", "--stdin"]);
    let git = git.arg(format!("--grep=^Subcrew-Head: {head}$"));
    let found = git.input(format!("{head}\n{tips}")).run().await?;
    let (found, given) = (String::from_utf8_lossy(&found), trailers(message));
    if !found.split('\0').any(|real| trailers(real) == given) {
        return Err(needs_person(format!(
            "no branch of the project's repository has a hand-over of {head} with the message that \
             this run was started with; push that branch, or cancel and pick it up with its own message"
        )));
    }
    for named in given
        .iter()
        .filter_map(|it| it.strip_prefix("Subcrew-Base: "))
    {
        if !repository.is_ancestor(base, &Sha::parse(named)?).await? {
            return Err(needs_person(format!(
                "the run's base {base} is later than the hand-over's, {named}, and would hide work \
                 from the gates; cancel, and pick it up from that base"
            )));
        }
    }
    Ok(())
}
