//! `up` and `down`.

mod service;

use subcrew_client::{home::Home, local};

use crate::{error::Result, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Run it as this process, with its log on stderr, until SIGTERM or Ctrl-C
    #[arg(long)]
    foreground: bool,
    /// Also start it after each reboot, as a systemd user service, so that schedules go on
    #[arg(long, conflicts_with = "foreground")]
    install: bool,
    /// A command started this process, and waits for its report.
    #[arg(long, hide = true, requires = "foreground")]
    pub background: bool,
}

#[derive(clap::Args)]
pub struct DownArgs {
    /// Also remove the service that `subcrew up --install` made
    #[arg(long)]
    uninstall: bool,
}

pub async fn up(args: Args) -> Result<()> {
    if args.foreground {
        return subcrew_daemon::serve_all(args.background).await;
    }
    let home = Home::locate()?;
    if args.install {
        service::install(&home)?;
    }
    let (pid, home) = (local::ensure(&home).await?.pid, home.path().display());
    terminal::print_line(format!(
        "Local mode runs as process {pid}, with its state in {home}"
    ))
}

pub async fn down(args: DownArgs) -> Result<()> {
    if args.uninstall {
        service::uninstall(&Home::locate()?)?;
    }
    let line = match local::stop(&Home::locate()?).await? {
        true => "Local mode has stopped.",
        false => "Local mode was not running.",
    };
    terminal::print_line(line)
}
