//! `up` and `down`.

use subcrew_client::{home::Home, local};

use crate::{
    error::{Exit, Result},
    terminal::{self, Page, Tone},
};

#[derive(clap::Args)]
pub struct Args {
    /// Run it as this process, with its log on stderr, until SIGTERM or Ctrl-C
    #[arg(long)]
    foreground: bool,
    /// A command started this process, and waits for its report.
    #[arg(long, hide = true, requires = "foreground")]
    pub background: bool,
}

pub async fn up(args: Args) -> Result<Exit> {
    if args.foreground {
        subcrew_daemon::serve_all(args.background).await?;
    } else {
        let home = Home::locate()?;
        let (pid, home) = (local::ensure(&home).await?.pid, home.path().display());
        let line = format!("Local mode runs as process {pid}, with its state in {home}");
        terminal::print(Page::new().line(Tone::Plain, line))?;
    }
    Ok(Exit::Done)
}

pub async fn down() -> Result<Exit> {
    let line = match local::stop(&Home::locate()?).await? {
        true => "Local mode has stopped.",
        false => "Local mode was not running.",
    };
    terminal::print(Page::new().line(Tone::Plain, line))?;
    Ok(Exit::Done)
}
