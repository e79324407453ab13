//! What the user has done to a run's branch or to its base, which must be seen before more is built on them.

use subcrew_proto as pb;

use crate::{
    error::{Error, Result, usage},
    project::Repository,
    remote::Remote,
    session::Session,
    terminal,
    view::short,
};

/// A run that goes on will move its branch. It is better to hear now than when its turns are paid for.
pub fn check_can_move(session: &Session, run: &pb::Run) -> Result<()> {
    let has_left_one = run.state().has_ended() && !run.branch.is_empty();
    let Some(repository) = Repository::here().ok().filter(|_| has_left_one) else {
        return Ok(());
    };
    let (branch, git) = (&run.branch, &repository.git);
    let remote = Remote::of(&repository, session)?;
    match remote.tip(branch)? {
        None if remote.bring(&run.head).is_err() => {
            Err(usage!("git no longer has the commits of run {}", run.id).hint("start a new run"))
        }
        Some(tip) if tip != run.head && !git.contains(&run.head, &tip) => Err(Error::usage(
            subcrew_view::warning::branch_moved(branch, &run.head),
        )),
        _ if git.branch().as_ref() == Some(branch) => {
            terminal::warn(format!(
                "{branch} is checked out; switch to another branch, so that the run can move it"
            ));
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Refuses a merge with `branch` that would bring back commits which were amended, rebased or dropped there.
pub fn check_base_stands(
    repository: &Repository,
    run: &pb::Run,
    base: &str,
    branch: &str,
) -> Result<()> {
    let (git, name) = (&repository.git, format!("refs/heads/{branch}"));
    let earlier = git.find(&["rev-list", "--walk-reflogs", &name, "--"]);
    if !earlier.is_some_and(|it| it.contains(base)) || git.contains(&name, base) {
        return Ok(());
    }
    let gone = git.text(&[
        "log",
        "--format=  %h %s",
        "-10",
        &format!("{name}..{base}"),
        "--",
    ])?;
    let (base, head) = (short(base), short(&run.head));
    let tasks = format!("git rev-list --reverse --first-parent {base}..{head}");
    Err(usage!(
        "{branch} has been rewritten, and run {} would bring back:\n{gone}",
        run.id
    )
    .hint(format!(
        "if these may come back, run `git merge {base}` there first"
    ))
    .hint(format!(
        "`git cherry-pick -m 1 $({tasks})` takes the tasks alone, unchecked"
    )))
}
