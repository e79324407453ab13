//! The commits in which a run's work is merged or proposed: the user's own, past their commit-msg hook.

use std::{env, fs, path::Path, process::Command};

use subcrew_client::home::Home;
use subcrew_git::Sha;
use subcrew_history::{Committer, Hooks, Planned, Story, Unfit, Vetted, Work};
use subcrew_host::Host;
use subcrew_proto::{self as pb, Disposal, History, event::Kind};

use super::Finishing;
use crate::{
    error::{Error, Result, failed},
    terminal::{self, Page},
};

pub(super) const IN_THE_SANDBOX: &str =
    "the hook ran in the sandbox, with the checkout read-only, because it may call an agent's code";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Style {
    /// One ordinary commit a task, in a line
    Tasks,
    /// One commit
    Squash,
    /// The run's branch as it is
    Merges,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The commits to make [default: `finish.history` in subcrew.toml, or tasks]
    #[arg(long, value_name = "STYLE")]
    history: Option<Style>,
    /// Open each commit's message in your editor
    #[arg(long)]
    edit: bool,
    /// Do not run the commit-msg and pre-push hooks
    #[arg(long)]
    pub no_verify: bool,
}

impl Options {
    pub fn check(&self, disposal: Disposal) -> Result<()> {
        let is_given = self.history.is_some() || self.edit || self.no_verify;
        if is_given && !matches!(disposal, Disposal::Merge | Disposal::PullRequest) {
            return Err(Error::usage("only a merge or a pull request makes commits")
                .hint("add --merge or --pr"));
        }
        if self.edit && matches!(self.history, Some(Style::Merges)) {
            return Err(Error::usage("--history merges writes no message to edit")
                .hint("use --history tasks or squash"));
        }
        Ok(())
    }
}

/// The run's own configuration. An agent may have changed the file since.
pub(super) fn config(events: &[pb::LoggedEvent]) -> pb::Config {
    let mut kinds = events
        .iter()
        .rev()
        .filter_map(|it| it.event.as_ref()?.kind.as_ref());
    let config = kinds.find_map(|kind| match kind {
        Kind::RunStarted(started) => started.config.clone(),
        Kind::ConfigChanged(changed) => changed.config.clone(),
        _ => None,
    });
    config.unwrap_or_default()
}

impl Finishing {
    /// What the flag says, or else subcrew.toml now, or else the run's configuration.
    pub(super) fn history(&self, events: &[pb::LoggedEvent]) -> Result<History> {
        Ok(match self.commits.history {
            Some(Style::Tasks) => History::Tasks,
            Some(Style::Squash) => History::Squash,
            Some(Style::Merges) => History::Merges,
            None => {
                let own = self
                    .repository
                    .own_settings()?
                    .map(|it| it.config.history());
                let mut stated = own.into_iter().chain([config(events).history()]);
                (stated.find(|it| *it != History::Unspecified)).unwrap_or(History::Tasks)
            }
        })
    }

    pub(super) async fn work(&self, events: &[pb::LoggedEvent]) -> Result<Work> {
        Ok(Work::read(self.repository.common_dir(), Story::of(events)).await?)
    }

    pub(super) async fn hooks(&self, events: &[pb::LoggedEvent]) -> Result<Hooks> {
        let (host, root) = (
            Host::new("", Home::locate()?.path().into()),
            self.repository.root()?,
        );
        let checkout = (root.as_path(), self.repository.common_dir());
        Ok(Hooks::find(host, env::vars_os().collect(), checkout, config(events)).await?)
    }

    /// Writes the commits that `onto` lacks, and returns the last. It moves no branch.
    pub(super) async fn write_history(&mut self, onto: &str) -> Result<String> {
        let (_, events) = self.session.history(&self.run.id).await?;
        let (work, onto) = (self.work(&events).await?, Sha::parse(onto)?);
        let line = work.line(&onto, self.history(&events)?).await;
        let mut line = line.map_err(|error| match error.downcast_ref::<Unfit>() {
            Some(unfit) => failed!("no commits were made: {unfit}"),
            None => error.into(),
        })?;
        let root = self.repository.root()?;
        let committer = Committer::User {
            checkout: root.clone(),
            environment: env::vars_os().collect(),
        };
        line.sign_off(&committer).await?;

        let hooks = self.hooks(&events).await?;
        let is_vetted = !self.commits.no_verify && hooks.has("commit-msg");
        for planned in &mut line.commits {
            if self.commits.edit {
                planned.messages = vec![self.edited(&planned.messages[0], &root)?];
            }
            if is_vetted {
                planned.messages = vec![accepted(&hooks, planned).await?];
            }
        }
        let written = line.write(&committer).await.map_err(|error| {
            Error::from(error)
                .hint("nothing was changed; once `git commit` works here, run this again")
        })?;
        self.tip = line.tip(&written).to_string();
        Ok(self.tip.clone())
    }

    fn edited(&self, message: &str, root: &Path) -> Result<String> {
        let editor = self.repository.git.text(&["var", "GIT_EDITOR"])?;
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("COMMIT_EDITMSG");
        fs::write(&file, message)?;
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{editor} \"$@\""), "sh"]);
        let ended = command.arg(&file).current_dir(root).status()?;
        match fs::read_to_string(&file)?.trim() {
            message if ended.success() && !message.is_empty() => Ok(format!("{message}\n")),
            _ => Err(failed!("the editor `{editor}` left no message").hint("nothing was changed")),
        }
    }
}

/// The first of a commit's messages that the hook accepts, as the hook leaves it.
async fn accepted(hooks: &Hooks, planned: &Planned) -> Result<String> {
    let subject = |message: &str| message.lines().next().unwrap_or_default().to_owned();
    let first = subject(&planned.messages[0]);
    let vetted = hooks.vet(&planned.messages).await;
    let Vetted { message, refusal } =
        vetted.map_err(|error| Error::from(error).hint("--no-verify skips the commit-msg hook"))?;
    if let Some(message) = message {
        if let Some(words) = refusal {
            let taken = subject(&message);
            terminal::warn(format!(
                "the commit-msg hook refused the message {first:?}, and accepts {taken:?}"
            ));
            terminal::note(Page::new().block(4, &words));
        }
        return Ok(message);
    }
    terminal::note(Page::new().block(4, &refusal.unwrap_or_default()));
    Err(failed!("the commit-msg hook refuses the message {first:?}")
        .hint(IN_THE_SANDBOX)
        .hint("nothing was changed; --edit lets you write the messages, and --no-verify skips the hook"))
}
