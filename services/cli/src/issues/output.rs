//! Which form a result or an error takes.

use std::{
    env,
    error::Error as _,
    io::{self, IsTerminal},
};

use clap::error::{ContextKind, ErrorKind};
use serde_json::{Value, json};

use crate::{
    error::{Error, Exit, Result},
    terminal::{self, Page, Shown, Tone},
};

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Output {
    /// Print one line of JSON
    #[arg(long, global = true)]
    json: bool,
    /// Indent JSON
    #[arg(long, global = true)]
    pretty: bool,
    #[arg(long, global = true, hide = true)]
    compact: bool,
    /// Scripts for mu pass it, and it means nothing here.
    #[arg(long = "allow-heartbeat-managed", global = true, hide = true)]
    _heartbeat: bool,
}

/// What a command has to say.
pub enum Reply {
    Either(Shown),
    Json(Value),
    /// JSON after which the command exits with 1.
    Faults(Value),
}

impl Output {
    pub fn is_json(self) -> bool {
        self.json && !self.compact
    }

    pub fn print(self, reply: Result<Reply>) -> Exit {
        let printed = reply.and_then(|reply| match reply {
            Reply::Either(shown) if !self.is_json() => {
                terminal::print(&shown.page).map(|()| Exit::Done)
            }
            Reply::Either(Shown { json: value, .. }) | Reply::Json(value) => {
                self.print_json(&value).map(|()| Exit::Done)
            }
            Reply::Faults(value) => self.print_json(&value).map(|()| Exit::Failed),
        });
        printed.unwrap_or_else(|error| self.refuse(&error))
    }

    fn print_json(self, value: &Value) -> Result<()> {
        if self.pretty {
            return terminal::print_json(value);
        }
        terminal::unless_closed(terminal::stream_json(value))
    }

    fn refuse(self, error: &Error) -> Exit {
        let text = error.with_hints();
        let is_lookup = error.kind == subcrew_client::error::Kind::Lookup;
        let as_json = self.pretty || is_lookup || !io::stdout().is_terminal();
        if !as_json || self.print_json(&json!({ "error": text })).is_err() {
            terminal::note(Page::new().span(Tone::Bad, "error: ").block(0, &text));
        }
        Exit::Failed
    }
}

/// Says what is wrong with the arguments, if they are those of `issues` or `forum`.
pub fn refuse_arguments(error: &clap::Error) -> Option<Exit> {
    let family = env::args_os().nth(1)?.into_string().ok();
    let family = family.filter(|word| word == "issues" || word == "forum")?;
    let about = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let cause = match (error.kind(), error.source()) {
        (ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand, _) => {
            let printed = terminal::print(Page::new().block(0, &error.to_string()));
            return Some(printed.map_or(Exit::Failed, |()| Exit::Done));
        }
        (ErrorKind::ValueValidation, Some(source)) => source.to_string(),
        (ErrorKind::InvalidSubcommand, _) => {
            format!(
                "unknown subcommand: {}",
                about(ContextKind::InvalidSubcommand)
            )
        }
        (ErrorKind::UnknownArgument, _) => {
            format!("unknown args: {}", about(ContextKind::InvalidArg))
        }
        (ErrorKind::MissingRequiredArgument, _) => {
            let missing = about(ContextKind::InvalidArg);
            let names = missing.split(['<', '>']).skip(1).step_by(2);
            format!(
                "missing {}",
                Vec::from_iter(names).join(", ").to_lowercase()
            )
        }
        _ => {
            let text = error.to_string();
            let first = text.split("\n\n").next().unwrap_or_default();
            first.trim_start_matches("error: ").into()
        }
    };
    let output = Output {
        pretty: env::args_os().any(|word| word == "--pretty"),
        ..Output::default()
    };
    Some(output.refuse(&Error::usage(cause).hint(format!("subcrew {family} --help"))))
}
