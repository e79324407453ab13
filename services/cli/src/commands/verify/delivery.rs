//! Where a run's work has gone in other commits than its own, and the proof of those by their trees.

use subcrew_git::{Sha, UserGit};
use subcrew_history::Work;
use subcrew_proto::{self as pb, Disposal, event::Kind};

use crate::{
    error::{Result, usage},
    terminal,
    view::{Delivery, short},
};

/// Looks in `within`. Without it: in the branch that the run was merged into, in the current branch, which
/// may have a squash of it, and in the commits of its pull request.
pub async fn find(
    git: &UserGit,
    work: &Work,
    run: &pb::Run,
    events: &[pb::Event],
    within: Option<String>,
) -> Result<Option<Delivery>> {
    let trace = async |place: &str, name: &str, head: Option<&str>| -> Result<_> {
        let Some(tip) = git.commit(name) else {
            return Ok(None);
        };
        let trace = work.trace(&Sha::parse(&tip)?).await?;
        Ok(Some(Delivery {
            place: place.into(),
            is_whole: head.is_none_or(|head| trace.proves(head)),
            trace,
        }))
    };
    if let Some(name) = within {
        let missing = || usage!("{name} is no branch or commit here").hint("fetch it first");
        return trace(&name, &name, Some(&run.head))
            .await?
            .ok_or_else(missing)
            .map(Some);
    }
    let finished = last_finish(events);
    if let Some((finished, head)) = finished.filter(|it| it.0.disposal() == Disposal::Merge) {
        let target = &finished.target;
        let found = trace(target, &format!("refs/heads/{target}"), Some(head)).await?;
        match found.filter(|it| it.is_whole || it.trace.has_all() || !it.trace.commits.is_empty()) {
            None => terminal::warn(format!(
                "the run was merged into {target}, which lacks its work here"
            )),
            found => return Ok(found),
        }
    }
    if let Some(branch) = git.branch().filter(|it| !it.starts_with("subcrew/")) {
        let found = trace(&branch, "HEAD", None).await?;
        if found
            .as_ref()
            .is_some_and(|it| !it.trace.commits.is_empty())
        {
            return Ok(found);
        }
    }
    match finished {
        Some((finished, head)) if !finished.commit.is_empty() => {
            let place = format!("The history up to {}", short(&finished.commit));
            trace(&place, &finished.commit, Some(head)).await
        }
        _ => Ok(None),
    }
}

/// The last merge or pull request, and the run's head at that time.
fn last_finish(events: &[pb::Event]) -> Option<(&pb::RunFinished, &str)> {
    let (mut head, mut last) = ("", None);
    for kind in events.iter().filter_map(|event| event.kind.as_ref()) {
        match kind {
            Kind::BranchPublished(published) => head = &published.head,
            Kind::RunFinished(finished) if !finished.target.is_empty() => {
                last = Some((finished, head))
            }
            _ => {}
        }
    }
    last
}
