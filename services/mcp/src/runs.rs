//! The tools that start and watch a run.

use std::{path::PathBuf, time::Duration};

use rmcp::{handler::server::wrapper::Parameters, schemars, tool, tool_router};
use serde::Deserialize;
use serde_json::Value;
use subcrew_client::{
    error::{Error, Result},
    preflight,
    project::Repository,
    run_input::{Loaded, NOTHING_LEFT, RunInput, has_work},
    session::Session,
    start, view,
    watch::Watch,
};
use subcrew_proto::RunState;
use tokio_util::sync::CancellationToken;

use crate::{Answer, Tools, answer};

/// Some clients give up on a tool after a minute.
const USUAL_WAIT_SECONDS: u16 = 50;

parameters! {
    struct Start {
        /// The path of a plan: Markdown, Spec Kit, Kiro, Task Master, Beads or a checklist
        plan: Option<PathBuf>,
        /// With a plan: run only these tasks or phases
        #[serde(default)]
        only: Vec<String>,
        /// In place of a plan: a goal, for which a planner writes one
        goal: Option<String>,
        /// In place of a plan: the id of the root of a graph of issues
        root: Option<String>,
        /// Begin without a person's approval of the plan. This lifts no gate
        #[serde(default)]
        accept_plan: bool,
    }

    struct Status {
        /// The run's id; by default the latest
        #[serde(default)]
        run: String,
    }

    struct Wait {
        /// The run's id; by default the latest
        #[serde(default)]
        run: String,
        /// The longest wait; by default 50
        seconds: Option<u16>,
    }
}

#[tool_router(router = runs, vis = "pub(super)")]
impl Tools {
    /// Start a run from HEAD, of exactly one of a plan, a goal and a root, and return at once. It
    /// starts agents that cost money, and goes on after this session. If the same has an unfinished
    /// run, that one is returned.
    #[tool]
    async fn run_start(&self, Parameters(given): Parameters<Start>) -> Answer {
        answer(async || start(given).await).await
    }

    /// A run as it is now: its state, its tasks, and the asks that wait for a person.
    #[tool(annotations(read_only_hint = true))]
    async fn run_status(&self, Parameters(Status { run }): Parameters<Status>) -> Answer {
        answer(async move || Ok(view::json::run(&Session::open().await?.run(&run).await?))).await
    }

    /// Wait until a run ends or needs a person, and give it as run_status does. If its state is still
    /// "running", the time was up: call again.
    #[tool(annotations(read_only_hint = true))]
    async fn run_wait(
        &self,
        Parameters(given): Parameters<Wait>,
        stop: CancellationToken,
    ) -> Answer {
        answer(async || wait(given, stop).await).await
    }
}

async fn start(given: Start) -> Result<Value> {
    let input = match (given.plan, given.goal, given.root, given.only) {
        (Some(path), None, None, only) => {
            let options = subcrew_plan::Options {
                only,
                ..Default::default()
            };
            RunInput::plan(Loaded::from_file(&path, options)?, false)?
        }
        (None, Some(goal), None, only) if only.is_empty() => RunInput::goal(&goal, false)?,
        (None, None, Some(root), only) if only.is_empty() => RunInput::root(&root)?,
        _ => {
            let cause = "give exactly one of plan, goal and root, and `only` with a plan alone";
            return Err(Error::usage(cause));
        }
    };
    if matches!(&input, RunInput::Plan { loaded, .. } if !has_work(&loaded.plan)) {
        return Err(Error::usage(NOTHING_LEFT));
    }
    let options = start::Options {
        accept_plan: given.accept_plan,
        ..Default::default()
    };
    let repository = Repository::here()?;
    let (mut session, request) = start::connect(&options, &input, &repository).await?;
    session.by_agent = true;
    let uncommitted = preflight::uncommitted(&request, &repository);
    let started = start::start(&mut session, request, &repository).await?;
    let mut run = view::json::run(&session.run(&started.run).await?);
    run["attached"] = started.attached.into();
    run["notes"] = uncommitted.into_iter().collect();
    Ok(run)
}

async fn wait(given: Wait, stop: CancellationToken) -> Result<Value> {
    let (mut session, mut watch) = (Session::open().await?, Watch::new(&given.run));
    let (mut run, _) = watch.next(&mut session).await?;
    let until_still = async {
        while run.state() == RunState::Running {
            (run, _) = watch.next(&mut session).await?;
        }
        Ok::<_, Error>(())
    };
    let longest = Duration::from_secs(given.seconds.unwrap_or(USUAL_WAIT_SECONDS).into());
    tokio::select! {
        still = until_still => still?,
        () = tokio::time::sleep(longest) => {}
        () = stop.cancelled() => {}
    }
    Ok(view::json::run(&run))
}
