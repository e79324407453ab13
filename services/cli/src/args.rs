//! The command line.

mod groups;
#[cfg(test)]
mod reference;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use subcrew_daemon::serve;

use crate::{
    commands::{
        admin, amend, backup, board, by_hand, completions, demo, doctor, eval, events, finish, gc,
        hand_over, init, logs, plan, recover, report, review, revise, run, runs, schedule, settle,
        show, status, steer, tell, up, usage, verify,
    },
    error::{Exit, Result},
    issues,
};

/// Runs a development plan with coding agents. Each task is implemented in its own worktree,
/// checked, reviewed twice and merged into a new branch.
#[derive(Parser)]
#[command(
    name = "subcrew",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  subcrew demo                 see a run, with a scripted agent
  subcrew init                 write subcrew.toml for this project
  subcrew plan check plan.md   see how a plan is read
  subcrew run plan.md          run it
  subcrew help run             see a command's flags and examples

Exit codes:
  0 done, 1 failed or cancelled, 2 bad input, 3 a person must act, 130 interrupted"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a small plan in a scratch repository, with a scripted agent
    Demo,
    /// Write a commented subcrew.toml for this project
    Init,
    /// Report what is missing, and how to get it
    Doctor,
    /// Check, convert or write a plan
    #[command(subcommand)]
    Plan(plan::Command),
    /// Start a run from HEAD and follow it
    #[command(after_help = "\
Examples:
  subcrew run plan.md
  subcrew run specs/001-login/tasks.md --only T001,T002
  subcrew run plan.md --yes --allow migration --detach
  subcrew run plan.md --parallelize
  subcrew run --goal \"Add a --json flag to list\"
  subcrew run --task \"Rename --dir to --folder\"

Ctrl-C detaches; the run goes on. An unchanged plan whose run is unfinished attaches to that run,
and an edited one offers to amend it.")]
    Run(run::Args),
    /// List this project's runs, newest first
    #[command(after_help = "Examples:\n  subcrew runs\n  subcrew runs --all --json")]
    Runs(runs::Args),
    /// Show a run as it is now
    #[command(after_help = "Examples:\n  subcrew status\n  subcrew status sc-1a2b --json")]
    Status(status::Args),
    /// Follow a run until it ends or needs a person
    #[command(after_help = "Examples:\n  subcrew wait\n  subcrew wait sc-1a2b --json")]
    Wait(status::Args),
    /// Answer a question, give a stuck task a ruling, or send a goal's plan back
    #[command(after_help = "Example:\n  subcrew answer sc-5e6f \"Keep the old flag as an alias\"")]
    Answer(steer::Decision<settle::Answer>),
    /// Start a plan, lift a gate, or give a stuck task one more round
    #[command(after_help = "Example:\n  subcrew approve sc-5e6f")]
    Approve(steer::Decision<settle::Approve>),
    /// Refuse an ask: its task fails, or for a plan the run is cancelled
    #[command(after_help = "Example:\n  subcrew deny sc-5e6f \"Out of scope\"")]
    Deny(steer::Decision<settle::Deny>),
    /// Give a task a ruling, or all open tasks of a run
    #[command(after_help = "\
Examples:
  subcrew tell 2 \"Use the existing retry helper\" --now
  subcrew tell sc-1a2b \"No new dependencies\"")]
    Tell(steer::Decision<tell::Args>),
    /// Read a run's plan and configuration again, show what differs, and take that in
    #[command(after_help = "Examples:\n  subcrew amend\n  subcrew amend sc-1a2b --yes")]
    Amend(amend::Args),
    /// Add a task to a run that is under way or has ended, and follow it
    #[command(after_help = "\
Examples:
  subcrew revise \"Also accept --folder in the config file\"
  subcrew revise sc-1a2b --detach -- \"--dir should warn\"")]
    Revise(steer::Decision<revise::Revise>),
    /// Stop a task's agent, and print the path of a worktree that holds its work
    #[command(after_help = "Example:\n  subcrew take 2")]
    Take(steer::Decision<steer::NodeArgs>),
    /// Send what the worktree of a taken task holds to the check and both reviews
    #[command(after_help = "Example:\n  subcrew submit 2")]
    Submit(steer::NodeArgs),
    /// Bring in what a run's base branch has gained, and follow the run
    #[command(after_help = "Examples:\n  subcrew sync\n  subcrew sync sc-1a2b --detach")]
    Sync(steer::Decision<revise::Sync>),
    /// Run the check and both reviews on a branch that anyone wrote; it changes nothing
    #[command(after_help = "\
Examples:
  subcrew review
  subcrew review fix-login --base main --spec issue.md --json

Exit code 0 approves, and 1 rejects.")]
    Review(review::Args),
    /// Measure your reviewers, on changes with known defects or on a past run's commits
    #[command(after_help = "\
Examples:
  subcrew eval
  subcrew eval --only python --json
  subcrew eval --run sc-1a2b --config cheaper.toml

It calls your reviewers' models, up to twice for each change, and stops at limits.spend_usd.")]
    Eval(eval::Args),
    /// Start no more of a run's work; turns under way are finished
    #[command(after_help = "Examples:\n  subcrew pause\n  subcrew pause sc-1a2b")]
    Pause(steer::Decision<steer::RunArgs>),
    /// Let a paused run go on
    #[command(after_help = "Examples:\n  subcrew resume\n  subcrew resume sc-1a2b")]
    Resume(steer::Decision<steer::RunArgs>),
    /// Stop a run for good; what was merged is kept
    #[command(after_help = "Examples:\n  subcrew cancel\n  subcrew cancel sc-1a2b")]
    Cancel(steer::Decision<steer::RunArgs>),
    /// Start a failed task afresh
    #[command(after_help = "Example:\n  subcrew retry 2")]
    Retry(steer::Decision<steer::NodeArgs>),
    /// Leave a task out, and release those that wait for it
    #[command(after_help = "Example:\n  subcrew skip 2")]
    Skip(steer::Decision<steer::NodeArgs>),
    /// Show a task's brief, turns, checks, reviews and diff
    #[command(after_help = "Example:\n  subcrew show 2 | less")]
    Show(steer::NodeArgs),
    /// Print what a task's agents said and did
    #[command(after_help = "Example:\n  subcrew logs 2 -f")]
    Logs(logs::Args),
    /// Print the project's log
    #[command(after_help = "Example:\n  subcrew events -f --json | jq -r .type")]
    Events(events::Args),
    /// Print a run's report as Markdown
    #[command(after_help = "Example:\n  subcrew report > report.md")]
    Report(steer::RunArgs),
    /// Show where the project's money and time went
    #[command(
        after_help = "Examples:\n  subcrew usage\n  subcrew usage --since 7d --by model --json"
    )]
    Usage(usage::Args),
    /// Prove that each commit on a run's branch had its check, both approvals and its gates
    #[command(after_help = "Examples:\n  subcrew verify\n  subcrew verify sc-1a2b --json")]
    Verify(verify::Args),
    /// Keep, merge, propose or discard the branch of a run that has ended
    #[command(
        after_help = "Examples:\n  subcrew finish --merge\n  subcrew finish --merge --history squash\n  subcrew finish sc-1a2b --pr"
    )]
    Finish(finish::Args),
    /// Start a plan or a goal at set times
    #[command(subcommand)]
    Schedule(schedule::Command),
    /// Stop a run here, and put it on a branch for another installation to pick up
    #[command(after_help = "Example:\n  subcrew handoff")]
    Handoff(hand_over::Handoff),
    /// Go on with a run that was handed over, without redoing its finished tasks
    #[command(after_help = "Example:\n  subcrew pickup subcrew/handoff/sc-1a2b3c4d")]
    Pickup(hand_over::Pickup),
    /// Print the web board's address, and open it
    #[command(after_help = "Examples:\n  subcrew board\n  subcrew board sc-1a2b --no-open")]
    Board(board::Args),
    /// Offer issues, the forum and runs to a coding agent, as an MCP server on stdio
    #[command(after_help = "Example:\n  claude mcp add subcrew -- subcrew mcp")]
    Mcp,
    /// Read and change the graph of work by hand
    Issues(issues::Issues),
    /// Read and post the messages about the work
    Forum(issues::Forum),
    /// Free the disk space that finished runs left; unsaved work is kept
    #[command(after_help = "Examples:\n  subcrew gc\n  subcrew gc --all --json")]
    Gc(gc::Args),
    /// Start local mode's background process (other commands do so when they need it)
    #[command(
        after_help = "Examples:\n  subcrew up\n  subcrew up --foreground\n  subcrew up --install"
    )]
    Up(up::Args),
    /// Stop the background process; unfinished runs go on at its next start
    #[command(after_help = "Examples:\n  subcrew down\n  subcrew down --uninstall")]
    Down(up::DownArgs),
    /// Look after a cluster: projects, workers, queues, jobs and tokens
    #[command(after_help = admin::HELP)]
    Admin(admin::Args),
    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  subcrew completions bash > ~/.local/share/bash-completion/completions/subcrew
  subcrew completions zsh > ~/.zfunc/_subcrew
  subcrew completions fish > ~/.config/fish/completions/subcrew.fish")]
    Completions(completions::Args),
    /// Run one service as this process
    #[command(after_help = serve::HELP)]
    Serve(serve::Args),
    /// Save the log and its blobs in a file, while runs go on
    #[command(
        after_help = "Examples:\n  subcrew backup today.backup\n  SUBCREW_NATS_URL=nats://reader:PASSWORD@nats subcrew backup today.backup"
    )]
    Backup(backup::Args),
    /// Fill local mode's home from a backup, or an empty cluster before its services start
    #[command(
        after_help = "Examples:\n  subcrew restore today.backup\n  SUBCREW_NATS_URL=nats://scheduler:PASSWORD@nats subcrew restore today.backup"
    )]
    Restore(backup::RestoreArgs),
    /// Check local mode's log, and go on from what is left of a damaged one
    #[command(after_help = "Example:\n  subcrew recover")]
    Recover,
}

impl Args {
    /// Reads this process's arguments.
    pub fn read() -> clap::error::Result<Self> {
        Self::from_arg_matches_mut(&mut groups::grouped(Self::command()).try_get_matches()?)
    }

    pub fn is_background(&self) -> bool {
        matches!(&self.command, Command::Up(args) if args.background)
    }

    pub async fn execute(self) -> Result<Exit> {
        match self.command {
            Command::Completions(args) => completions::completions(args),
            Command::Demo => demo::demo().await,
            Command::Init => init::init(),
            Command::Status(args) => status::status(args).await,
            Command::Answer(args) => settle::answer(args).await,
            Command::Approve(args) => settle::approve(args).await,
            Command::Deny(args) => settle::deny(args).await,
            Command::Runs(args) => runs::runs(args).await,
            Command::Tell(args) => tell::tell(args).await,
            Command::Take(args) => by_hand::take(args).await,
            Command::Submit(args) => by_hand::submit(args).await,
            Command::Pause(args) => steer::pause(args).await,
            Command::Resume(args) => steer::resume(args).await,
            Command::Retry(args) => steer::retry(args).await,
            Command::Skip(args) => steer::skip(args).await,
            Command::Show(args) => show::show(args).await,
            Command::Logs(args) => logs::logs(args).await,
            Command::Events(args) => events::events(args).await,
            Command::Report(args) => report::report(args).await,
            Command::Usage(args) => usage::usage(args).await,
            Command::Finish(args) => return finish::finish(args).await,
            Command::Schedule(command) => schedule::schedule(command).await,
            Command::Handoff(args) => hand_over::handoff(args).await,
            Command::Board(args) => board::board(args).await,
            Command::Gc(args) => gc::gc(args).await,
            Command::Up(args) => up::up(args).await,
            Command::Down(args) => up::down(args).await,
            Command::Admin(args) => admin::admin(args).await,
            Command::Backup(args) => backup::backup(args).await,
            Command::Restore(args) => backup::restore(args).await,
            Command::Recover => recover::recover().await,
            // These choose their own exit codes.
            Command::Doctor => return doctor::doctor().await,
            Command::Plan(command) => return plan::plan(command).await,
            Command::Run(args) => return run::run(args).await,
            Command::Amend(args) => return amend::amend(args).await,
            Command::Revise(args) => return revise::revise(args).await,
            Command::Sync(args) => return revise::sync(args).await,
            Command::Review(args) => return review::review(args).await,
            Command::Eval(args) => return eval::eval(args).await,
            Command::Wait(args) => return status::wait(args).await,
            Command::Cancel(args) => return steer::cancel(args).await,
            Command::Verify(args) => return verify::verify(args).await,
            Command::Pickup(args) => return hand_over::pickup(args).await,
            Command::Mcp => return subcrew_mcp::serve().await,
            Command::Issues(args) => return Ok(issues::issues(args).await),
            Command::Forum(args) => return Ok(issues::forum(args).await),
            Command::Serve(args) => return serve::serve(args).await,
        }?;
        Ok(Exit::Done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Args::command().debug_assert();
    }

    #[test]
    fn a_text_may_begin_with_a_dash() {
        for text in ["--force is fine", "- first\n- second", "--force", "-1"] {
            let args = Args::parse_from(["subcrew", "answer", "sc-1", text]);
            assert!(matches!(args.command, Command::Answer(answer) if answer.args.text == text));
        }
    }
}
