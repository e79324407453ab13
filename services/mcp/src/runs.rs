//! The tools that start a run, watch it and add to it.

use std::{path::PathBuf, time::Duration};

use rmcp::{handler::server::wrapper::Parameters, schemars, tool, tool_router};
use serde::Deserialize;
use serde_json::Value;
use subcrew_client::{
    branch_review,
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
        /// The path of a plan: a file or a folder, in any format that `subcrew plan check` reads
        plan: Option<PathBuf>,
        /// With a plan: its format, such as "checklist". It confirms a reading that is in doubt
        format: Option<String>,
        /// With a plan: run only these tasks or phases
        #[serde(default)]
        only: Vec<String>,
        /// In place of a plan: a goal, for which a planner writes one
        goal: Option<String>,
        /// In place of a plan: the id of the root of a graph of issues
        root: Option<String>,
        /// In place of a plan: the text of one task
        task: Option<String>,
        /// Start a second run although the same, or an earlier version of the plan, has an unfinished one
        #[serde(default)]
        new: bool,
        /// Begin without a person's approval of the plan. This lifts no gate
        #[serde(default)]
        accept_plan: bool,
    }

    struct Status {
        /// The run's id; by default the latest
        #[serde(default)]
        run: String,
    }

    struct List {
        /// Those of every project
        #[serde(default)]
        all: bool,
    }

    struct Tell {
        /// A task's key or id, RUN/KEY, or a run's id for all its open tasks
        node: String,
        text: String,
        /// End the turn that is under way, and go on with the text at once
        #[serde(default)]
        now: bool,
    }

    struct Revise {
        /// The run's id; by default the latest
        #[serde(default)]
        run: String,
        /// What should change
        text: String,
    }

    struct Review {
        /// By default, what is checked out
        branch: Option<String>,
        /// What it is to be merged into; by default the main branch
        base: Option<String>,
        /// The path of a file that says what it is meant to do; by default its commits' messages do
        spec: Option<PathBuf>,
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
    /// Start a run from HEAD, of exactly one of a plan, a goal, a task and a root, and return at once. It
    /// starts agents that cost money, and goes on after this session. If the same has an unfinished
    /// run, that one is returned.
    #[tool]
    async fn run_start(&self, Parameters(given): Parameters<Start>) -> Answer {
        answer(async || start(given).await).await
    }

    /// A run as it is now: its state, its tasks, and the asks that wait for a person.
    #[tool(annotations(read_only_hint = true))]
    async fn run_status(&self, Parameters(Status { run }): Parameters<Status>) -> Answer {
        answer(async move || status(&mut as_agent(&run).await?, &run).await).await
    }

    /// The project's runs, newest first.
    #[tool(annotations(read_only_hint = true))]
    async fn run_list(&self, Parameters(List { all }): Parameters<List>) -> Answer {
        answer(async move || Ok(view::json::runs(&Session::open().await?.runs(all).await?))).await
    }

    /// Advise the implementer of a task that is open. It has another turn with the text before its
    /// work is merged. Advice does not change the task, and reviewers do not see it: for that, the
    /// user runs `subcrew tell`.
    #[tool]
    async fn run_tell(&self, Parameters(given): Parameters<Tell>) -> Answer {
        answer(async move || {
            let mut session = as_agent(&given.node).await?;
            let told = session.tell(given.node, given.text, given.now).await?;
            status(&mut session, &told.run).await
        })
        .await
    }

    /// Add a task to a run that is under way or has ended, on the same branch, and return at once. It
    /// starts agents that cost money.
    #[tool]
    async fn run_revise(&self, Parameters(given): Parameters<Revise>) -> Answer {
        answer(async move || {
            let mut session = as_agent(&given.run).await?;
            let revised = session.revise(given.run, given.text).await?;
            status(&mut session, &revised.run).await
        })
        .await
    }

    /// Bring in what a run's base branch has gained, and return at once. A conflict or a red check
    /// becomes a task.
    #[tool]
    async fn run_sync(&self, Parameters(Status { run }): Parameters<Status>) -> Answer {
        answer(async move || {
            let mut session = as_agent(&run).await?;
            let synced = session.sync(run, String::new()).await?;
            status(&mut session, &synced.run).await
        })
        .await
    }

    /// Start the check and both reviews of a branch that anyone wrote, and return at once. Nothing is
    /// changed. When run_wait says that it has ended, its `review` has the findings.
    #[tool]
    async fn run_review(&self, Parameters(given): Parameters<Review>) -> Answer {
        answer(async move || {
            let (branch, base) = (given.branch.as_deref(), given.base.as_deref());
            let (repository, spec) = (Repository::here()?, given.spec.as_deref());
            let input = branch_review::input(&repository, branch, base, spec, None)?;
            launch(&start::Options::default(), &input).await
        })
        .await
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

async fn as_agent(reference: &str) -> Result<Session> {
    let (mut session, _) = Session::open_for(reference).await?;
    session.by_agent = true;
    Ok(session)
}

async fn status(session: &mut Session, run: &str) -> Result<Value> {
    let run = session.run(run).await?;
    let mut json = view::json::ending(&run, &session.attention(&run).await?);
    json["base_moved"] = session.base_gain(&run).into();
    if !run.reviews.is_empty() {
        let (run, events) = session.history(&run.id).await?;
        json["review"] = view::review::Review::of(&run, &events).json();
    }
    Ok(json)
}

async fn start(given: Start) -> Result<Value> {
    let input = match (given.plan, given.goal, given.task, given.root, given.only) {
        (Some(path), None, None, None, only) => {
            let options = subcrew_plan::Options {
                only,
                format: (given.format.map(|it| it.parse()).transpose())
                    .map_err(|why: String| Error::usage(why))?,
                ..Default::default()
            };
            RunInput::plan(Loaded::from_file(&path, options)?, false)?
        }
        (None, Some(goal), None, None, only) if only.is_empty() => RunInput::goal(&goal, false)?,
        (None, None, Some(task), None, only) if only.is_empty() => RunInput::task(&task)?,
        (None, None, None, Some(root), only) if only.is_empty() => RunInput::root(&root)?,
        _ => {
            let cause =
                "give exactly one of plan, goal, task and root, and `only` with a plan alone";
            return Err(Error::usage(cause));
        }
    };
    if matches!(&input, RunInput::Plan { loaded, .. } if !has_work(&loaded.plan)) {
        return Err(Error::usage(NOTHING_LEFT));
    }
    let options = start::Options {
        accept_plan: given.accept_plan,
        another: given.new,
        ..Default::default()
    };
    launch(&options, &input).await
}

async fn launch(options: &start::Options, input: &RunInput) -> Result<Value> {
    let repository = Repository::here()?;
    let (mut session, request) = start::connect(options, input, &repository).await?;
    session.by_agent = true;
    let uncommitted = preflight::uncommitted(&request, &repository);
    let started = start::start(&mut session, request, &repository).await?;
    if started.edited {
        return Err(start::edited_plan(&started.run));
    }
    let mut run = view::json::run(&session.run(&started.run).await?);
    run["attached"] = started.attached.into();
    run["notes"] = uncommitted.into_iter().collect();
    Ok(run)
}

async fn wait(given: Wait, stop: CancellationToken) -> Result<Value> {
    let (mut session, mut watch) = (as_agent(&given.run).await?, Watch::new(&given.run));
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
    status(&mut session, &run.id).await
}
