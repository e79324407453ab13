//! `pause`, `resume`, `cancel`, `retry` and `skip`.

use std::time::Duration;

use subcrew_proto::{self as pb, RunState};

use crate::{
    error::{Error, Exit, Result},
    follow::Watch,
    project_of,
    session::{Client, Session},
    terminal, view,
};

/// How long `cancel` waits for what was merged to be published.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct RunArgs {
    /// The run's id, or a unique prefix of it [default: the latest]
    pub run: Option<String>,
}

impl RunArgs {
    pub fn reference(&self) -> &str {
        self.run.as_deref().unwrap_or_default()
    }

    pub async fn session(&self) -> Result<Session> {
        project_of::session(self.reference()).await
    }
}

#[derive(clap::Args)]
pub struct NodeArgs {
    /// A task's key in the latest run, RUN/KEY, a node's id, or a unique prefix of one
    pub node: String,
}

/// A decision's arguments, and the state that it was made on.
#[derive(clap::Args)]
#[group(skip)]
pub struct Decision<T: clap::Args> {
    #[command(flatten)]
    pub args: T,
    /// Refuse it if what it concerns has moved on since this `seq` of `status --json`
    #[arg(long, value_name = "SEQ", value_parser = clap::value_parser!(u64).range(1..))]
    pub seen: Option<u64>,
}

impl<T: clap::Args> Decision<T> {
    /// A session with the project of the run or node `reference`, whose writes name that state.
    pub async fn session(&self, reference: &str) -> Result<Session> {
        let mut session = project_of::session(reference).await?;
        session.seen_seq = self.seen.unwrap_or(0);
        Ok(session)
    }
}

pub async fn pause(decision: Decision<RunArgs>) -> Result<()> {
    let mut session = decision.session(decision.args.reference()).await?;
    let request = pb::PauseRunRequest {
        write: session.write(),
        run: decision.args.run.unwrap_or_default(),
    };
    let id = session.call(request, Client::pause_run).await?.run;
    let tasks = session.run(&id).await?.tasks;
    let busy = match tasks
        .iter()
        .filter(|task| task.activity() == pb::Activity::Working)
        .count()
    {
        0 => String::new(),
        count => format!(
            " What is under way ({}) is finished first.",
            view::counted(count, "step")
        ),
    };
    let line = format!("Paused {id}.{busy} `subcrew resume {id}` lets it go on.");
    terminal::print_line(line)
}

pub async fn resume(decision: Decision<RunArgs>) -> Result<()> {
    let mut session = decision.session(decision.args.reference()).await?;
    let request = pb::ResumeRunRequest {
        write: session.write(),
        run: decision.args.run.unwrap_or_default(),
    };
    let id = session.call(request, Client::resume_run).await?.run;
    done("Resumed", &id, &id)
}

pub async fn cancel(decision: Decision<RunArgs>) -> Result<Exit> {
    let mut session = decision.session(decision.args.reference()).await?;
    let request = pb::CancelRunRequest {
        write: session.write(),
        run: decision.args.run.unwrap_or_default(),
    };
    let id = session.call(request, Client::cancel_run).await?.run;
    let mut watch = Watch::new(&id);
    let still = async {
        loop {
            let (run, _) = watch.next(&mut session).await?;
            if run.state() != RunState::Running {
                return Ok::<_, Error>(run);
            }
        }
    };
    let run = tokio::time::timeout(TIMEOUT, still).await.map_err(|_| {
        let cause = format!("run {id} starts no more work, but its branch is not published yet");
        Error::failed(cause).hint(format!("`subcrew status {id}` shows what holds it up"))
    })??;
    terminal::print(&view::ending(&run, &session.attention(&run).await?))?;
    Ok(match run.state() {
        RunState::Waiting => Exit::Waiting,
        _ => Exit::Done,
    })
}

pub async fn retry(decision: Decision<NodeArgs>) -> Result<()> {
    let mut session = decision.session(&decision.args.node).await?;
    let request = pb::RetryNodeRequest {
        write: session.write(),
        node: decision.args.node,
        environment: session.environment()?,
    };
    let retried = session.call(request, Client::retry_node).await?;
    done("Retrying", &retried.node, &retried.run)
}

pub async fn skip(decision: Decision<NodeArgs>) -> Result<()> {
    let mut session = decision.session(&decision.args.node).await?;
    let request = pb::SkipNodeRequest {
        write: session.write(),
        node: decision.args.node,
        environment: session.environment()?,
    };
    let skipped = session.call(request, Client::skip_node).await?;
    done("Skipped", &skipped.node, &skipped.run)
}

/// Says what was done to a run, a node or an ask, after which the run goes on.
pub fn done(verb: &str, id: &str, run: &str) -> Result<()> {
    let line = format!("{verb} {id}. `subcrew wait {run}` follows the run.");
    terminal::print_line(line)
}
