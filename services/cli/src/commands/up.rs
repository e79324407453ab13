//! `up` and `down`.

use subcrew_client::{home::Home, local};

use crate::{error::Result, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Run it as this process, with its log on stderr, until SIGTERM or Ctrl-C
    #[arg(long)]
    foreground: bool,
    /// A command started this process, and waits for its report.
    #[arg(long, hide = true, requires = "foreground")]
    pub background: bool,
}

pub async fn up(args: Args) -> Result<()> {
    if args.foreground {
        return subcrew_daemon::serve_all(args.background).await;
    }
    let home = Home::locate()?;
    let (pid, home) = (local::ensure(&home).await?.pid, home.path().display());
    terminal::print_line(format!(
        "Local mode runs as process {pid}, with its state in {home}"
    ))
}

pub async fn down() -> Result<()> {
    let line = match local::stop(&Home::locate()?).await? {
        true => "Local mode has stopped.",
        false => "Local mode was not running.",
    };
    terminal::print_line(line)
}
