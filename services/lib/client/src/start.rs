//! Starts a run, once everything that can be checked on this machine has been.

use std::path::PathBuf;

use subcrew_config::Settings;
use subcrew_git::UserGit;
use subcrew_proto as pb;
use subcrew_sandbox::Kind;
use subcrew_view::text::short;

use crate::{
    error::{Result, usage},
    notice::{self, Notice},
    preflight::{self, Contained},
    project::{Project, Repository, utf8},
    run_input::{RunInput, from_root},
    server::Server,
    session::{Client, Session},
    variables,
};

#[derive(Default)]
pub struct Options {
    /// The configuration, in place of the project's own.
    pub config: Option<PathBuf>,
    /// The risk classes whose gates are lifted beforehand.
    pub allow: Vec<String>,
    pub accept_plan: bool,
    /// Start it although the same has an unfinished run.
    pub another: bool,
    /// The request is only made for its configuration, so its base does not matter.
    pub amends: bool,
}

/// The request, and a session to send it in.
pub async fn connect(
    options: &Options,
    input: &RunInput,
    repository: &Repository,
) -> Result<(Session, pb::StartRunRequest)> {
    let server = Server::configured()?;
    let (project, request) = prepare(options, input, repository, server.is_none()).await?;
    let session = match server {
        Some(server) => Session::with(server, project)?,
        None => Session::local(project).await?,
    };
    Ok((session, request))
}

/// Makes the request, or finds why the run could not work. `local`: it would run on this machine.
pub async fn prepare(
    options: &Options,
    input: &RunInput,
    repository: &Repository,
    local: bool,
) -> Result<(Project, pb::StartRunRequest)> {
    if let RunInput::Plan { loaded, .. } = input
        && let Some(doubt) = loaded.plan.doubt().filter(|_| options.accept_plan)
    {
        return Err(usage!("nothing is started unseen, as {doubt}"));
    }
    repository.git.version()?;
    repository.root()?;
    preflight::repository(repository)?;
    let settings = match input.runs_the_check() {
        true => repository.settings(options.config.as_deref())?,
        false => repository.settings_for_reading(options.config.as_deref())?,
    };
    prepare_with(settings, options, input, repository, local).await
}

/// The same with settings that need not be a file's.
pub async fn prepare_with(
    settings: Settings,
    options: &Options,
    input: &RunInput,
    repository: &Repository,
    local: bool,
) -> Result<(Project, pb::StartRunRequest)> {
    let (root, base) = (repository.root()?, repository.head()?);
    preflight::filters(repository, local)?;
    let mut config = settings.config;
    preflight::prompts(&config)?;
    preflight::spend_cap(&config)?;

    let mut warnings = input.warnings();
    if local {
        preflight::agent_scripts(&mut config, &root)?;
        if input.runs_the_check() {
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
        preflight::copied_files(&workspace, &root)?;
        warnings.extend(preflight::submodules(repository, &root));
        warnings.extend(preflight::readable_paths(&workspace, &root));
        let contained = preflight::sandbox(workspace.sandbox()).await?;
        if let Contained::Not(warning) = &contained {
            warnings.push(warning.clone());
        }
        let is_sandboxed = matches!(contained, Contained::By(_));
        for examined in preflight::agents(&config, &input.roles(), is_sandboxed).await {
            examined.found?;
        }
        workspace.checkout = utf8(&root)?;
        workspace.shared = repository.shared()?;
        workspace.ignored = repository.own_ignores();
        workspace.untracked = preflight::untracked(&workspace, &config.check, repository);
        if !matches!(contained, Contained::By(Kind::Bubblewrap)) {
            preflight::named_folders(&workspace, &config.check)?;
        }
        environment = variables::for_checks(repository, &config.check);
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
        let needed = match input {
            RunInput::HandOver(over) => &over.parsed.head,
            RunInput::Review { review, .. } => &review.commit,
            _ => &base,
        };
        if !options.amends {
            check_base(&repository.git, &project.remote, needed)?;
        }
        project
    };
    config.workspace = Some(workspace);
    warnings.iter().for_each(notice::warn);
    if local {
        preflight::withheld(&config)
            .into_iter()
            .for_each(notice::say);
    }

    let source = pb::RunSource {
        config_path: (options.config.iter())
            .map(|it| from_root(&root, it))
            .collect(),
        branch: repository.git.branch().unwrap_or_default(),
        directory: repository.directory()?,
        ..match input {
            RunInput::Plan { loaded, .. } => loaded.source(&root),
            _ => Default::default(),
        }
    };
    let request = pb::StartRunRequest {
        source: Some(source),
        another: options.another,
        remote: project.remote.clone(),
        base: match input {
            RunInput::HandOver(over) => over.base.clone(),
            RunInput::Review { base, .. } => base.clone(),
            _ => base,
        },
        allow: options.allow.clone(),
        config: Some(config),
        accept_plan: options.accept_plan,
        environment,
        ..input.request()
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
        None if request.review.is_some() => "review",
        None if !request.task.is_empty() => "task",
        None if request.root.is_empty() => "goal",
        None => "graph",
    };
    let started = session.call(request, Client::start_run).await?;
    let (run, base) = (&started.run, short(&base));
    if started.edited {
        return Ok(started);
    }
    if started.attached {
        notice::say(format!(
            "Attached to {run}, this {ordered}'s unfinished run. It keeps its base and its \
             configuration until `subcrew sync` or `subcrew amend`; --new starts a second run."
        ));
        return Ok(started);
    }
    let line = format!("Started run {run} from {base}: {title}");
    notice::give(Notice::Heading, line.trim_end_matches([':', ' ']));
    unseen.iter().for_each(notice::warn);
    Ok(started)
}

/// For a plan file that has changed since its unfinished `run` read it.
pub fn edited_plan(run: &str) -> crate::error::Error {
    usage!("this plan has changed since its run {run} read it")
        .hint(format!("`subcrew amend {run}` takes the changes into that run, and keeps what is merged"))
        .hint("`subcrew run --new` with the same arguments starts a second run, which does everything again")
}

/// Refuses a base that the remote is known to lack. If this machine cannot ask the remote, the first
/// host that needs the commit finds out, and a person is asked.
pub fn check_base(git: &UserGit, remote: &str, base: &str) -> Result<()> {
    let tip = format!("--negotiation-tip={base}");
    // It lists the commits that both sides have, and changes nothing. No password is asked for.
    let ask = [
        "-c",
        "core.askPass=false",
        "-c",
        "credential.interactive=false",
    ];
    let fetch = ["fetch", "--negotiate-only", &tip, "--", remote];
    match git.text(&[&ask[..], &fetch].concat()) {
        Ok(common) if !common.lines().any(|commit| commit == base) => Err(usage!(
            "{remote} lacks the base commit {}, so the cluster's hosts cannot fetch it",
            short(base)
        )
        .hint("push it, as with `git push origin HEAD`, and run this again")),
        _ => Ok(()),
    }
}
