//! `demo`. The services run in this process, in a home of their own, so nothing is left running.

use std::{fs, path::Path};

use subcrew_client::{home::Home, run_input::RunInput, start};
use subcrew_daemon::{NatsServer, Stack};
use subcrew_git::UserGit;
use subcrew_proto as pb;

use super::plan::PlanArgs;
use crate::{
    error::{Error, Result},
    follow::{self, Watch},
    project::Repository,
    session::Session,
    signals,
    terminal::{self, Page, Tone},
    view,
};

const FILES: [(&str, &str); 4] = [
    ("plan.md", include_str!("../../demo/plan.md")),
    ("subcrew.toml", include_str!("../../demo/subcrew.toml")),
    ("check.sh", include_str!("../../demo/check.sh")),
    ("agent.sh", include_str!("../../demo/agent.sh")),
];

const OPENING: &str = "\
This demo runs a three-task plan with a scripted agent: no model is called.
The services, the worktrees, the check and the merges are real.
Tasks 1 and 2 run side by side. A review rejects task 2 once, and it is fixed.";

pub async fn demo() -> Result<()> {
    let stop_requested = signals::stop_requested()?;
    UserGit::here().version()?;
    NatsServer::find().await?;
    let scratch = |prefix| {
        let dir = tempfile::Builder::new().prefix(prefix).tempdir();
        dir.map_err(Error::file("make a folder in", &std::env::temp_dir()))
    };
    let (dir, state) = (scratch("subcrew-demo-")?.keep(), scratch("subcrew-home-")?);
    let repository = create_repository(&dir)?;
    terminal::say(format!(
        "{OPENING}\nThe repository is {}\n\n",
        dir.display()
    ));

    let home = Home::at(state.path())?.prepare()?;
    let mut stack = Stack::default();
    let ended = tokio::select! {
        ended = run_plan(&mut stack, &home, &repository, &dir) => ended,
        () = stop_requested => Err(Error::interrupted("The demo was interrupted.")),
    };
    stack.stop(ended.is_ok()).await;
    conclude(&ended?, &repository.git, &dir)
}

fn create_repository(dir: &Path) -> Result<Repository> {
    for (name, text) in FILES {
        let path = dir.join(name);
        fs::write(&path, text).map_err(Error::file("write", &path))?;
    }
    let git = UserGit::isolated(dir.into());
    git.text(&["init", "--initial-branch=main"])?;
    git.text(&["config", "user.name", "subcrew"])?;
    git.text(&["config", "user.email", "subcrew@localhost"])?;
    git.text(&["add", "."])?;
    git.text(&["commit", "--message=Start the project"])?;
    Ok(Repository::find(git)?)
}

async fn run_plan(
    stack: &mut Stack,
    home: &Home,
    repository: &Repository,
    dir: &Path,
) -> Result<pb::Run> {
    let plan = PlanArgs {
        path: dir.join("plan.md"),
        ..PlanArgs::default()
    };
    let options = start::Options {
        accept_plan: true,
        ..Default::default()
    };
    let input = RunInput::plan(plan.load()?, false)?;
    let (project, request) = start::prepare(&options, &input, repository, true).await?;
    let mut session = Session::with(stack.start(home).await?.server(), project)?;
    let work = async {
        let started = start::start(&mut session, request, repository).await?;
        follow::until_still(&mut session, Watch::from_start(&started.run), true).await
    };
    stack.unless_failure(work).await?
}

fn conclude(run: &pb::Run, git: &UserGit, dir: &Path) -> Result<()> {
    if run.state() != pb::RunState::Succeeded {
        let asks = run.asks.iter().map(|ask| ask.question.as_str());
        let why: Vec<_> = asks.chain([run.reason.as_str()]).collect();
        let cause = format!("the demo did not succeed: {}", why.join("\n").trim());
        return Err(Error::failed(cause).hint("`subcrew doctor` reports what is missing"));
    }
    let log = ["log", "--graph", "--oneline", "--no-decorate", &run.branch];
    terminal::print(
        Page::new()
            .blank()
            .append(view::ending(run, &[]))
            .blank()
            .line(Tone::Strong, format!("Its history, in {}", dir.display()))
            .block(2, &git.text(&log)?)
            .blank()
            .text("In your own project: `subcrew init`, then `subcrew run PLAN`."),
    )
}
