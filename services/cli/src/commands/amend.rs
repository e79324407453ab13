//! `amend`: reads a run's plan and configuration again, shows what differs, and takes that in.

use std::{
    env,
    path::{self, PathBuf},
};

use subcrew_client::{
    run_input::{Loaded, RunInput},
    start,
};
use subcrew_proto::{self as pb, TaskChangeKind};

use super::by_hand;
use crate::{
    error::{Error, Exit, Result, usage},
    own_branches,
    project::Repository,
    project_of,
    session::{Client, Session},
    terminal, view,
};

#[derive(clap::Args, Default)]
pub struct Args {
    /// The run's id, or a unique prefix of it [default: the latest]
    pub run: Option<String>,
    /// Take the changes in without asking; this lifts no gate
    #[arg(long, short)]
    pub yes: bool,
    /// Add a revision for each merged task whose text has changed
    #[arg(long)]
    pub revise: bool,
    /// The plan [default: the file that the run read]
    #[arg(long, value_name = "PATH")]
    pub plan: Option<PathBuf>,
    /// The plan's format; it also confirms a reading that is in doubt [default: the one that the run was given]
    #[arg(long)]
    pub format: Option<subcrew_plan::Format>,
    /// The configuration [default: the file that the run read]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

pub async fn amend(mut args: Args) -> Result<Exit> {
    for file in args.plan.iter_mut().chain(&mut args.config) {
        *file = path::absolute(&file)?;
    }
    let reference = args.run.as_deref().unwrap_or_default();
    let (mut session, _) = project_of::checkout(reference).await?;
    let run = session.run(reference).await?;
    let mut request = read(&mut session, &run, &args).await?;
    let id = &run.id;
    let dry = pb::AmendRunRequest {
        dry: true,
        ..request.clone()
    };
    let amendment = session
        .call(dry, Client::amend_run)
        .await?
        .amendment
        .unwrap_or_default();
    terminal::print(&view::amendment(&amendment))?;
    let is_done = |it: &&pb::TaskChange| it.kind() == TaskChangeKind::Done;
    let done = Vec::from_iter(
        amendment
            .tasks
            .iter()
            .filter(is_done)
            .map(|it| it.key.as_str()),
    );
    let asks = !args.yes && terminal::is_attended();
    if asks && !done.is_empty() && !args.revise {
        let question = format!(
            "Add a revision for each of these merged tasks: {}?",
            done.join(", ")
        );
        request.revise = agrees(&question).await;
    }
    let is_more = amendment.tasks.len() > done.len() || !amendment.settings.is_empty();
    let changes = is_more || request.revise && !done.is_empty();
    if changes {
        own_branches::check_can_move(&session, &run)?;
    }
    if changes
        && !args.yes
        && !(asks && (!is_more && !args.revise || agrees("Take that in?").await))
    {
        terminal::say(format!(
            "Nothing was changed. `subcrew amend {id} --yes` takes that in."
        ));
        return Ok(if asks { Exit::Done } else { Exit::Waiting });
    }
    let offer = (!request.revise && !done.is_empty()).then(|| {
        let revise = format!("subcrew amend {id} --revise");
        (
            revise,
            "add a revision for each merged task whose text has changed",
        )
    });
    (request.write, request.seen) = (session.write(), Some(amendment.clone()));
    session.call(request, Client::amend_run).await?;
    let mut page = terminal::Page::of(match changes {
        true => format!("Amended run {id}."),
        false if done.is_empty() => {
            format!("Run {id} has its plan and its configuration as they are now.")
        }
        false => format!("Run {id} goes on as it was."),
    });
    let next = match session.run(id).await?.state().has_ended() {
        true => (
            format!("subcrew status {id}"),
            "see what can be done with it",
        ),
        false => (format!("subcrew wait {id}"), "follow the run"),
    };
    page.append(view::commands(offer.into_iter().chain([next]).collect()));
    terminal::print(&page).and(Ok(Exit::Done))
}

pub async fn agrees(question: &str) -> bool {
    let typed = terminal::ask(&format!("{question} [y/N]")).await;
    typed.is_some_and(|it| ["y", "yes"].contains(&it.to_lowercase().as_str()))
}

/// Reads the files where the run first did. A checkout that holds a task's work must not be that
/// place, or the task would set its own check.
async fn read(session: &mut Session, run: &pb::Run, args: &Args) -> Result<pb::AmendRunRequest> {
    let old = run.source.clone().unwrap_or_default();
    let checkout = PathBuf::from(session.find_project(&run.id).await?.checkout);
    let root = match session.is_local() && checkout.is_dir() {
        true => checkout,
        false => Repository::here()?.root()?,
    };
    for path in [&root].into_iter().chain(&args.plan).chain(&args.config) {
        if by_hand::is_in_a_worktree(path)? {
            return Err(usage!("{} is in the worktree of a task", path.display())
                .hint("amend the run from the files of your own checkout"));
        }
    }
    let folder = root.join(&old.directory);
    env::set_current_dir(&folder).map_err(Error::file("enter", &folder))?;
    let file = |given: &Option<PathBuf>, old: &str| {
        given.clone().or((!old.is_empty()).then(|| root.join(old)))
    };
    let plan = file(&args.plan, &old.plan_path).map(|path| {
        let chosen = pb::PlanSource {
            format: args.format.map_or(old.format.clone(), |it| it.to_string()),
            tag: old.tag.clone(),
            only: old.only.clone(),
            documents: Vec::new(),
        };
        Loaded::from_file(&path, subcrew_plan::decode(chosen).map_err(Error::usage)?.1)
    });
    let plan = plan.transpose()?;
    match &plan {
        Some(loaded) => loaded.plan.warnings.iter().for_each(terminal::warn),
        None => terminal::say(
            "The run has no plan file, so only its configuration is read. --plan names one.",
        ),
    }
    let options = start::Options {
        config: file(&args.config, &old.config_path),
        amends: true,
        ..Default::default()
    };
    let mut source = plan.as_ref().map_or(old.clone(), |it| it.source(&root));
    let encoded = plan.as_ref().map(Loaded::encode);
    let writes_code = run.tasks.iter().any(|task| task.flow() == pb::Flow::Code);
    let input = match plan {
        Some(loaded) if !writes_code => RunInput::plan(loaded, false)?,
        _ => RunInput::Root(run.id.clone()),
    };
    let (_, fresh) =
        start::prepare(&options, &input, &Repository::here()?, session.is_local()).await?;
    source.config_path = fresh.source.unwrap_or_default().config_path;
    (source.branch, source.directory) = (old.branch, old.directory);
    Ok(pb::AmendRunRequest {
        write: session.write(),
        run: run.id.clone(),
        config: fresh.config,
        plan: encoded,
        source: Some(source),
        revise: args.revise,
        environment: fresh.environment,
        ..Default::default()
    })
}
