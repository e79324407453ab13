//! `plan write`: a run that ends once the planner has written its plan.

use std::{
    fs::OpenOptions,
    io::Write,
    path::{Path, PathBuf},
};

use subcrew_client::run_input::RunInput;
use subcrew_proto::RunState;

use crate::{
    commands::{report, run},
    error::{Error, Exit, Result, usage},
    follow::{self, Watch},
    project::Repository,
    terminal::{self, Page},
    view,
};

#[derive(clap::Args)]
pub struct Args {
    /// What should be true at the end
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goal: String,
    /// Where to save the plan
    #[arg(default_value = "plan.md")]
    path: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// The configuration [default: the nearest subcrew.toml, from this folder up, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn write(args: Args) -> Result<Exit> {
    let (input, path) = (RunInput::goal(&args.goal, true)?, args.path.display());
    check_place(&args.path, args.force)?;
    let (run, plan) = match by_the_planner(&input, args.config).await? {
        Ok(written) => written,
        Err((ending, exit)) => return terminal::print(&ending).and(Ok(exit)),
    };
    let mut open = OpenOptions::new();
    open.write(true).create(true).truncate(true);
    let file = open.create_new(!args.force).open(&args.path);
    let saved = file.and_then(|mut file| file.write_all(plan.as_bytes()));
    saved.map_err(|error| Error::file("write", &args.path)(error).hint(later(&run)))?;
    let line = format!("Wrote {path}. Edit it as you like; `subcrew run {path}` runs it.");
    terminal::print_line(line)?;
    Ok(Exit::Done)
}

fn later(run: &str) -> String {
    format!("`subcrew report {run} > FILE` saves the plan")
}

/// Follows a run that only plans. Gives its id and its plan or, if it has none yet, how it stands.
pub(super) async fn by_the_planner(
    input: &RunInput,
    config: Option<PathBuf>,
) -> Result<Result<(String, String), (Page, Exit)>> {
    let options = run::Args {
        config,
        ..Default::default()
    };
    let (mut session, started) = run::launch(&options, input, &Repository::here()?).await?;
    let run = follow::watch_until_still(&mut session, Watch::of(&started), false).await?;
    if run.state() != RunState::Succeeded {
        let mut ending = view::ending(&run, &[]);
        if run.state() == RunState::Waiting {
            ending.text(format!("Once the run has ended, {}.", later(&run.id)));
        }
        return Ok(Err((ending, follow::exit(&run))));
    }
    run.warnings.iter().for_each(terminal::warn);
    let plan = report::written_plan(&mut session, &run).await?;
    Ok(Ok((run.id, plan)))
}

/// Before the planner is paid for.
fn check_place(path: &Path, force: bool) -> Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let (fault, hint) = match folder {
        _ if path.is_dir() => ("is a folder", "name a file in it"),
        _ if path.symlink_metadata().is_ok() && !force => (
            "exists",
            "name another file, as in `subcrew plan write --goal TEXT FILE`, or replace it with --force",
        ),
        Some(folder) if !folder.is_dir() => ("is in no existing folder", "create the folder first"),
        _ => return Ok(()),
    };
    Err(usage!("{} {fault}", path.display()).hint(hint))
}
