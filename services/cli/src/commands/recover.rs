//! `recover`: checks local mode's store, accepts a loss, and finds the merges that only git still knows.

use std::collections::BTreeMap;

use subcrew_client::{home::Home, local};
use subcrew_daemon::store;
use subcrew_git::UserGit;

use crate::{
    error::{Error, Kind, Result},
    project::Repository,
    server::Server,
    session::Session,
    terminal::{self, Page},
};

pub async fn recover() -> Result<()> {
    if Server::configured()?.is_some() {
        return Err(
            Error::usage("this is for local mode, and SUBCREW_SERVER is set")
                .hint("a cluster has replicas, and `subcrew restore`"),
        );
    }
    let home = Home::locate()?.prepare()?;
    let kept_down = local::stop_and_keep_down(&home).await?;
    let loss = store::recover(&home).await?;
    drop(kept_down);
    let mut page = Page::new();
    match &loss {
        Some(loss) => page.text(format!(
            "Going on without what was lost: {loss}. The damaged files are kept in {}.",
            loss.folder.display()
        )),
        None => page.text("The log is whole."),
    };
    // First, so that it is said even if the rest fails.
    terminal::print(&page)?;

    let (mut session, mut page) = (Session::without_project().await?, Page::new());
    let mut repositories = BTreeMap::new();
    for listed in session.runs(true).await? {
        if loss.is_some() && !listed.run.state().has_ended() {
            let (run, title) = (&listed.run.id, &listed.run.title);
            page.text(format!(
                "Run {run} is paused, as it may have been cancelled or changed since: {title}. \
                 `subcrew resume {run}` does again what the log lacks."
            ));
        }
        repositories.insert(listed.project.id, listed.project.remote);
    }
    if Repository::here().is_ok() {
        let here = Session::open().await?;
        repositories.insert(here.project(), here.remote().into());
    }
    for (project, git_dir) in repositories {
        session = session.in_project(project);
        let git = UserGit::here().in_folder(git_dir.as_ref());
        for (run, merge) in newest_merges(&git) {
            let is_lost = match session.run(&run).await {
                Ok(known) => loss.is_some() && !git.contains(&known.head, &merge),
                Err(error) if error.kind == Kind::Lookup => true,
                Err(error) => return Err(error),
            };
            let branch = format!("subcrew/recovered/{run}-{}", crate::view::short(&merge));
            if is_lost && git.change(&["branch", &branch, &merge]).is_ok() {
                page.text(format!(
                    "Git has merged work of run {run} that the log lacks. It is on the branch {branch}, in {git_dir}."
                ));
            }
        }
    }
    terminal::print(&page)
}

/// For each run, the last merge of a task that has a transit ref. It was reviewed, and passed the check.
fn newest_merges(git: &UserGit) -> BTreeMap<String, String> {
    let format = "--format=%(refname:lstrip=2) %(objectname) \
                  %(trailers:key=Subcrew-Reviewed,valueonly,separator=%x2C) %(parent)";
    let listed = git.find(&["for-each-ref", format, "refs/subcrew/"]);
    let listed = listed.unwrap_or_default();
    let merges = listed.lines().filter_map(|line| {
        let [name, commit, reviewed, _, second] = Vec::from_iter(line.split(' '))[..] else {
            return None;
        };
        let (run, lease) = (name.split('/').next()?, name.rsplit('/').next()?);
        (reviewed == second).then_some((lease.parse::<u32>().ok()?, run, commit))
    });
    let mut merges = Vec::from_iter(merges);
    merges.sort();
    let newest = merges.into_iter();
    BTreeMap::from_iter(newest.map(|(_, run, commit)| (run.into(), commit.into())))
}
