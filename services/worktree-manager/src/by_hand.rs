//! Handing a task's work to a person, and taking a commit of theirs.

use anyhow::Result;
use subcrew_proto as pb;

use crate::{assignment::Assignment, lease, names::Sha, pool, release};

pub async fn hand_out(job: &Assignment, request: &pb::HandOutJob) -> Result<pb::HandOutReport> {
    let start = Sha::parse(&request.start)?;
    let repository = job.repository(&start, &[]).await?;
    drop(pool::take_back(job).await?);
    let later = lease::later_work(job, &repository, &request.interrupted, &start).await?;
    let mut commit = later.unwrap_or(start);
    lease::follow_changes_by_hand(job, &repository, &mut commit).await?;
    let commit = commit.to_string();
    Ok(pb::HandOutReport { commit })
}

pub async fn hand_in(job: &Assignment, request: &pb::HandInJob) -> Result<pb::ImplementReport> {
    let (commit, base) = (Sha::parse(&request.commit)?, Sha::parse(&request.base)?);
    let repository = job.repository(&commit, &[&base]).await?;
    let mut suspects = request.conflicts.clone();
    if request.unmarked.is_empty() {
        let changed = repository.changed_files(&base, &commit).await?;
        suspects.extend(changed.into_iter().map(|file| file.path));
    }
    let tree = repository.tree_of(&commit).await?;
    let markers = (&*request.unmarked, &suspects[..]);
    let (work, edits) =
        release::describe(job, &repository, [&base, &commit, &tree], markers).await?;
    Ok(pb::ImplementReport {
        reply: String::new(),
        work: Some(work),
        edits,
    })
}
