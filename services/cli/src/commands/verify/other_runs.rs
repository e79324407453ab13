//! The commits that `finish --merge` of other runs has put on a run's branch.

use std::collections::{BTreeMap, BTreeSet};

use subcrew_domain::proof;
use subcrew_git::Sha;
use subcrew_history::{Finding, Story, Work};
use subcrew_proto::{self as pb, Disposal, event::Kind};

use crate::{error::Result, project::Repository, session::Session};

/// By commit, the run whose verified work it is. A trailer only says which run to ask.
pub async fn find(
    session: &mut Session,
    repository: &Repository,
    run: &pb::Run,
    tip: &str,
) -> Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    let trailers = "--format=%(trailers:key=Subcrew-Run,valueonly)";
    let range = format!("{}..{tip}", run.head);
    let named = repository
        .git
        .find(&["log", "--first-parent", trailers, &range, "--"]);
    for id in BTreeSet::from_iter(named.iter().flat_map(|it| it.split_whitespace())) {
        let Ok((other, logged)) = session.history(id).await else {
            continue;
        };
        let events = || logged.iter().filter_map(|it| it.event.as_ref());
        let merges = events().filter_map(|event| match &event.kind {
            Some(Kind::RunFinished(it)) if it.disposal() == Disposal::Merge => Some(it),
            _ => None,
        });
        let merges = Vec::from_iter(merges.filter(|it| it.target == run.branch));
        let work = Work::read(repository.common_dir(), Story::of(&logged)).await?;
        if merges.is_empty() || !proof::prove(events(), &work.merges()).holds() {
            continue;
        }
        let mut commits = Vec::from_iter(events().filter_map(|event| match &event.kind {
            Some(Kind::ErrandEnded(it)) if !it.tree.is_empty() => Some(it.commit.clone()),
            _ => None,
        }));
        let trace = work.trace(&Sha::parse(tip)?).await?;
        if !trace.has_faults() && trace.commits.last().is_some_and(|it| it.is_checked) {
            let own = trace
                .commits
                .iter()
                .filter(|it| it.finding != Finding::Synced);
            commits.extend(own.map(|it| it.commit.to_string()));
        }
        found.extend(commits.into_iter().map(|it| (it, other.id.clone())));
    }
    Ok(found)
}
