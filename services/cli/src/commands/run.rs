//! `run`: check everything that can be checked here, start the run, and follow it.

mod order;

use std::path::PathBuf;

use subcrew_proto as pb;
use subcrew_sandbox::Kind;

use super::plan::{Loaded, PlanArgs, has_work};
use crate::{
    error::{Error, Exit, Result},
    follow::{self, Watch},
    git::Git,
    preflight::{self, Contained},
    project::{Project, Repository, utf8},
    server::Server,
    session::Session,
    signals,
    terminal::{self, Page, Tone},
    view,
};
pub use order::{HandedOver, Order};

pub const NOTHING_LEFT: &str =
    "Nothing is left to run: every task of the plan is finished or skipped.";
const OF_A_PLAN: [&str; 5] = ["path", "format", "tag", "only", "parallelize"];

#[derive(clap::Args, Default)]
#[command(override_usage = "\
subcrew run [OPTIONS] <PATH>
       subcrew run [OPTIONS] --goal <TEXT>
       subcrew run [OPTIONS] --root <ID>")]
pub struct Args {
    #[command(flatten)]
    pub plan: Option<PlanArgs>,
    /// In place of a plan: have the planner write one for this goal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = OF_A_PLAN)]
    pub goal: Option<String>,
    /// In place of a plan: run the graph under this root, built with `subcrew issues`
    #[arg(long, value_name = "ID", conflicts_with = "goal", conflicts_with_all = OF_A_PLAN)]
    pub root: Option<String>,
    /// Have the planner propose which of the plan's tasks can run side by side
    #[arg(long)]
    pub parallelize: bool,
    /// Accept the plan unseen; this lifts no gate
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub allow: Allow,
    /// Start the run and return
    #[arg(long)]
    pub detach: bool,
    /// The configuration [default: the nearest subcrew.toml, from this folder up]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args, Default)]
pub struct Allow {
    /// Lift the gates on these risk classes beforehand: auth, public-api, migration, destructive,
    /// external-contract, overlap, shared, unclear
    #[arg(long = "allow", value_name = "CLASS,...", value_delimiter = ',', value_parser = risk_class)]
    pub classes: Vec<String>,
}

fn risk_class(typed: &str) -> Result<String, String> {
    let class = typed.trim().to_lowercase().replace('_', "-");
    subcrew_analysis::risks::RiskClass::parse(&class).and(Ok(class))
}

pub async fn run(args: Args) -> Result<Exit> {
    let order = match (&args.plan, &args.root) {
        (Some(plan), _) => Order::plan(plan, args.parallelize)?,
        (_, Some(root)) => Order::root(root)?,
        _ => Order::goal(args.goal.as_deref().unwrap_or_default(), false)?,
    };
    let repository = Repository::find(Git::here())?;
    if let Order::Plan { loaded, .. } = &order
        && !has_work(&loaded.plan)
    {
        return nothing_left(loaded, &repository, args.json);
    }
    carry_out(&args, &order, &repository).await
}

/// Starts the run, and follows it unless it is detached.
pub async fn carry_out(args: &Args, order: &Order, repository: &Repository) -> Result<Exit> {
    let (mut session, started) = launch(args, order, repository).await?;
    // Otherwise the plan's ask says it.
    if let Order::Plan {
        loaded,
        parallelize: false,
    } = order
        && args.yes
        && !started.attached
    {
        terminal::say(subcrew_domain::outlook(&subcrew_planner::tasks(&loaded.plan)).trim_end());
    }
    if args.detach {
        return detach(&mut session, &started, args).await;
    }
    follow::follow(&mut session, Watch::of(&started), args.yes, args.json).await
}

/// Starts the run, or attaches to it, wherever this shell's runs take place.
pub async fn launch(
    args: &Args,
    order: &Order,
    repository: &Repository,
) -> Result<(Session, pb::StartRunResponse)> {
    let start = async {
        let (mut session, request) = connect(args, order, repository).await?;
        let started = start(&mut session, request, repository).await?;
        Ok((session, started))
    };
    let interrupted = Error::interrupted("Interrupted.")
        .hint("`subcrew status` shows whether the run had started");
    signals::interruptible(start, interrupted).await
}

/// The request, and a session to send it in.
pub async fn connect(
    args: &Args,
    order: &Order,
    repository: &Repository,
) -> Result<(Session, pb::StartRunRequest)> {
    let server = Server::configured()?;
    let (project, request) = prepare(args, order, repository, server.is_none()).await?;
    let session = match server {
        Some(server) => Session::with(server, project)?,
        None => Session::local(project).await?,
    };
    Ok((session, request))
}

/// Makes the request, or finds why the run could not work. `local`: it would run on this machine.
pub async fn prepare(
    args: &Args,
    order: &Order,
    repository: &Repository,
    local: bool,
) -> Result<(Project, pb::StartRunRequest)> {
    repository.git.version()?;
    let root = repository.root()?;
    let base = preflight::repository(repository)?;
    preflight::filters(repository, local)?;
    let settings = match order.may_write_code() {
        true => repository.settings(args.config.as_deref())?,
        false => repository.settings_for_reading(args.config.as_deref())?,
    };
    let mut config = settings.config;
    preflight::prompts(&config)?;

    let mut warnings = order.warnings();
    warnings.extend(preflight::spend_cap(&config, &order.roles()));
    if local {
        preflight::agent_scripts(&mut config, &root)?;
        if order.may_write_code() {
            preflight::first_program(&config)?;
        }
        warnings.extend(preflight::left_behind(&config, repository, &root));
    }
    let mut workspace = config.workspace.take().unwrap_or_default();
    let configured = |key, default: &str| {
        let value = repository.git.find(&["config", "--get", key]);
        value.unwrap_or_else(|| default.into())
    };
    workspace.author_name = configured("user.name", "subcrew");
    workspace.author_email = configured("user.email", "subcrew@localhost");
    let mut environment = Vec::new();
    let project = if local {
        for role in order.roles() {
            preflight::agent(&config, role)?;
        }
        preflight::copied_files(&workspace, &root)?;
        warnings.extend(preflight::submodules(repository, &root));
        warnings.extend(preflight::readable_paths(&workspace, &root));
        let contained = preflight::sandbox(workspace.sandbox()).await?;
        if let Contained::Not(warning) = &contained {
            warnings.push(warning.clone());
        }
        workspace.checkout = utf8(&root)?;
        workspace.shared = repository.shared()?;
        workspace.ignored = repository.own_ignores();
        workspace.untracked = preflight::untracked(&workspace, &config.check, repository);
        if !matches!(contained, Contained::By(Kind::Bubblewrap)) {
            preflight::named_folders(&workspace, &config.check)?;
        }
        environment = crate::variables::for_checks(repository, &config.check);
        repository.local_project()?
    } else {
        if !std::mem::take(&mut workspace.copy).is_empty() {
            warnings.push("`copy` is ignored: a cluster cannot read this checkout".into());
        }
        let beside = workspace
            .readable
            .extract_if(.., |path| !path.starts_with('/'));
        warnings.extend(beside.map(|path| {
            format!("{path} in `sandbox.readable` is ignored: a cluster cannot read this checkout")
        }));
        let project = repository.cluster_project(settings.remote)?;
        let needed = match order {
            Order::HandOver(over) => &over.says.head,
            _ => &base,
        };
        crate::remote::check_base(&repository.git, &project.remote, needed)?;
        project
    };
    config.workspace = Some(workspace);
    warnings.iter().for_each(terminal::warn);
    if local {
        preflight::withheld(&config)
            .into_iter()
            .for_each(terminal::say);
    }

    let request = pb::StartRunRequest {
        remote: project.remote.clone(),
        base: match order {
            Order::HandOver(over) => over.base.clone(),
            _ => base,
        },
        allow: args.allow.classes.clone(),
        config: Some(config),
        accept_plan: args.yes,
        environment,
        ..order.request()
    };
    Ok((project, request))
}

pub async fn start(
    session: &mut Session,
    mut request: pb::StartRunRequest,
    repository: &Repository,
) -> Result<pb::StartRunResponse> {
    request.write = session.write();
    let unseen = preflight::uncommitted(&request, repository);
    let (title, base) = (request.title.clone(), request.base.clone());
    let ordered = match &request.plan {
        Some(_) if !request.inherited_head.is_empty() => "hand-over",
        Some(_) => "plan",
        None if request.root.is_empty() => "goal",
        None => "graph",
    };
    let started = session
        .call(request, async |c, r| c.start_run(r).await)
        .await?;
    let (run, base) = (&started.run, view::short(&base));
    if started.attached {
        terminal::say(format!(
            "Attached to {run}, this {ordered}'s unfinished run. It keeps the base and the \
             configuration that it started with; to start afresh, `subcrew cancel {run}` first."
        ));
        return Ok(started);
    }
    let line = format!("Started run {run} from {base}: {title}");
    terminal::note(Page::new().line(Tone::Strong, line.trim_end_matches([':', ' '])));
    unseen.iter().for_each(terminal::warn);
    Ok(started)
}

async fn detach(
    session: &mut Session,
    started: &pb::StartRunResponse,
    args: &Args,
) -> Result<Exit> {
    if started.attached && args.yes {
        follow::accept_plan(session, &started.run).await?;
    }
    let next = if args.yes || started.attached {
        "follows it"
    } else {
        "shows the plan, which waits for your approval"
    };
    terminal::say(format!("`subcrew wait {}` {next}.", started.run));
    if args.json {
        terminal::print_json(&view::json::run(&session.run(&started.run).await?))?;
    } else {
        terminal::print(Page::new().line(Tone::Plain, &started.run))?;
    }
    Ok(Exit::Done)
}

fn nothing_left(loaded: &Loaded, repository: &Repository, json: bool) -> Result<Exit> {
    loaded.plan.warnings.iter().for_each(terminal::warn);
    if json {
        terminal::say(NOTHING_LEFT);
        let head = repository.head().unwrap_or_default();
        terminal::print_json(&view::json::run(&pb::Run {
            title: loaded.plan.title.clone(),
            state: pb::RunState::Succeeded.into(),
            reason: NOTHING_LEFT.into(),
            base: head.clone(),
            head,
            warnings: loaded.plan.warnings.clone(),
            ..Default::default()
        }))?;
    } else {
        terminal::print(Page::new().line(Tone::Plain, NOTHING_LEFT))?;
    }
    Ok(Exit::Done)
}
