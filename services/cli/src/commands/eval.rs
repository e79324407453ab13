//! `eval`. Its services run in this process, in a home of their own, so it leaves no run behind.

use std::{
    env,
    path::{Path, PathBuf},
    time::Instant,
};

use subcrew_client::home::Home;
use subcrew_config::Settings;
use subcrew_daemon::{NatsServer, Stack};
use subcrew_eval::{Batch, Change, Judging, Stop, past, set};
use subcrew_git::UserGitError;
use tokio::signal::unix::{SignalKind, signal};

use super::amend::agrees;
use crate::{
    error::{Error, Exit, Result, usage},
    preflight,
    project::{CONFIG_FILE, Repository},
    remote::Remote,
    session::Session,
    signals,
    terminal::{self, Shown},
    view,
};

#[derive(clap::Args)]
pub struct Args {
    /// In place of the bundled changes: review this run's commits again, and compare
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
    /// Of the bundled changes, only these languages, kinds or names
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        conflicts_with = "run"
    )]
    only: Vec<String>,
    /// The configuration [default: the nearest subcrew.toml, from this folder up]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Start without asking
    #[arg(long, short)]
    yes: bool,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

pub async fn eval(args: Args) -> Result<Exit> {
    NatsServer::find().await?;
    let scratch = |prefix| {
        let dir = tempfile::Builder::new().prefix(prefix).tempdir();
        dir.map_err(Error::file("make a folder in", &env::temp_dir()))
    };
    let (projects, state) = (scratch("subcrew-eval-")?, scratch("subcrew-home-")?);
    let config = args.config.as_deref();
    let only = Vec::from_iter(args.only.iter().map(|it| it.trim().to_lowercase()));
    let batches = match &args.run {
        Some(run) => vec![of_run(run, config).await?],
        None => set::batches(projects.path(), &users_settings(config)?, &only)?,
    };
    let judging = Judging::prepare(batches).await?;
    terminal::say(view::eval::outlook(&judging));
    if !args.yes && terminal::is_attended() && !agrees("Start?").await {
        return Err(Error::failed("nothing was started"));
    }

    let (began, stop_requested) = (Instant::now(), signals::stop_requested()?);
    let mut hang_up = signal(SignalKind::hangup())?;
    let (home, mut stack) = (Home::at(state.path())?.prepare()?, Stack::default());
    let judge = async {
        let server = stack.start(&home).await?.server();
        let tell = |change: &_, judged: &_| terminal::say(view::eval::progress(change, judged));
        stack.unless_failure(judging.run(&server, tell)).await?
    };
    let ended = tokio::select! {
        ended = judge => ended,
        _ = hang_up.recv() => Err(Error::interrupted("").into()),
        () = stop_requested => Err(Error::interrupted("Interrupted.").into()),
    };
    stack.stop(true).await;

    let (score, took) = (judging.score(), began.elapsed());
    if !matches!(ended, Err(Stop::Error(_))) || !score.changes.is_empty() {
        let (json, page) = view::eval::result(&score, args.run.as_deref(), took);
        Shown::new(json, page).print(args.json)?;
    }
    match ended {
        Ok(()) if score.red_checks().next().is_some() => Ok(Exit::Failed),
        Ok(()) => Ok(Exit::Done),
        Err(Stop::Error(error)) => Err(error),
        Err(Stop::SpendCap) => {
            terminal::warn("stopped at the spend cap; raise limits.spend_usd to measure the rest");
            Ok(Exit::Waiting)
        }
    }
}

/// Outside a project, those of `file` or of this folder, or else the defaults.
fn users_settings(file: Option<&Path>) -> Result<Settings> {
    let (mut settings, root) = match Repository::here() {
        Err(UserGitError::NoRepository) => {
            let own = Some(Path::new(CONFIG_FILE)).filter(|it| it.exists());
            let read = |path| subcrew_config::load_without_check(path, "");
            let settings = file.or(own).map_or_else(subcrew_config::defaults, read);
            (
                settings.map_err(|error| Error::usage(&error).hints(error.hint()))?,
                env::current_dir()?,
            )
        }
        found => {
            let repository = found?;
            (repository.settings_for_reading(file)?, repository.root()?)
        }
    };
    preflight::agent_scripts(&mut settings.config, &root)?;
    Ok(settings)
}

async fn of_run(reference: &str, config: Option<&Path>) -> Result<Batch> {
    let (repository, mut session) = (Repository::here()?, Session::open().await?);
    let (mut settings, run) = (
        repository.settings_for_reading(config)?,
        session.run(reference).await?,
    );
    let mut changes = past::changes(&mut session, &run.id, &mut settings.config).await?;
    let remote = Remote::of(&repository, &session)?;
    changes.retain(|Change { name, commit, .. }| {
        let brought = remote.bring(commit);
        brought
            .inspect_err(|error| terminal::warn(format!("{name} is left out: {}", error.cause)))
            .is_ok()
    });
    if changes.is_empty() {
        return Err(
            usage!("run {} has no reviewed commit", run.id).hint("`subcrew runs` lists the others")
        );
    }
    Ok(Batch {
        repository,
        settings,
        changes,
    })
}
