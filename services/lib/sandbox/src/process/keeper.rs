//! The keeper process.
//!
//! Its arguments are `FLAG`, the lock file, how the program is contained, the sandbox's scratch folder,
//! and the program's own. Its environment, folder, stdout and stderr are the program's. Its stdin is a
//! socket that brings the program's input (pieces of a length and the bytes; an empty one is the last), asks
//! for the end by closing, and takes the `Report`.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{self, SignalKind};
use tokio_util::sync::CancellationToken;

use super::{lock, table};
use crate::{entry, remove_folder};

pub(super) const FLAG: &str = "--keep-process-tree";
pub(super) const BARE: &str = "bare";
/// The program is bubblewrap, whose end kills all that is inside without a grace.
pub(super) const WRAPPED: &str = "wrapped";
pub(super) const RESTRICTED: &str = "restricted";
/// Among the arguments, it stands for those that start the sandbox's first process.
pub(super) const FIRST_PROCESS: &str = "--first-process";

/// Between SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_secs(1);
/// Between looks at a tree that is being ended.
pub(super) const STEP: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Code(i32),
    Signal(i32),
    /// The tree was ended on request.
    Stopped,
    Failed(String),
}

/// Call this first in `main`. In a keeper, or a sandbox's first process, it never returns.
pub fn keep_if_asked() {
    let args: Vec<OsString> = std::env::args_os().collect();
    entry::enter_if_asked(&args);
    if let [_, flag, lock, kind, scratch, argv @ ..] = args.as_slice()
        && flag == FLAG
    {
        let served = command(argv, (kind != BARE).then_some(scratch))
            .and_then(|command| serve(Path::new(lock), command, kind == WRAPPED));
        if kind != BARE {
            let _ = remove_folder(Path::new(scratch));
        }
        std::process::exit(served.is_err().into());
    }
}

fn command(argv: &[OsString], scratch: Option<&OsString>) -> io::Result<Command> {
    let mut argv = argv.to_vec();
    if let Some((scratch, place)) = scratch.zip(argv.iter().position(|it| it == FIRST_PROCESS)) {
        // The sandbox does not show this binary, so it is started by a handle that stays open.
        let binary = std::fs::File::open("/proc/self/exe")?;
        rustix::io::fcntl_setfd(&binary, rustix::io::FdFlags::empty())?;
        let handle = std::mem::ManuallyDrop::new(binary).as_raw_fd();
        let first = [
            format!("/proc/self/fd/{handle}"),
            entry::FLAG.into(),
            handle.to_string(),
        ];
        argv.splice(
            place..=place,
            first
                .map(OsString::from)
                .into_iter()
                .chain([scratch.clone()]),
        );
    }
    let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(args);
    Ok(command)
}

fn serve(lock: &Path, command: Command, wrapped: bool) -> io::Result<()> {
    let mut control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // Out of reach of the terminal's signals; and no child can prompt on it, or type into it.
    rustix::process::setsid()?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let report = runtime.block_on(keep(control.try_clone()?, lock, command, wrapped));
    // A thread may still be waiting for the lock.
    runtime.shutdown_background();
    let report = report.unwrap_or_else(|error| Report::Failed(error.to_string()));
    control.write_all(&serde_json::to_vec(&report)?)
}

async fn keep(
    mut control: UnixStream,
    lock: &Path,
    command: Command,
    wrapped: bool,
) -> io::Result<Report> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, on_signal) = (unix::signal(kind)?, stop.clone().drop_guard());
        tokio::spawn(async move {
            signal.recv().await;
            drop(on_signal);
        });
    }
    let first = read_input(&mut control)?;
    let (pieces, input) = mpsc::channel();
    let input = (!first.is_empty()).then_some(input);
    let on_close = stop.clone().drop_guard();
    std::thread::spawn(move || {
        let mut piece = first;
        while !piece.is_empty() {
            let _ = pieces.send(piece);
            piece = read_input(&mut control).unwrap_or_default();
        }
        drop(pieces);
        let _ = io::copy(&mut control, &mut io::sink());
        drop(on_close);
    });

    let Some(held) = stop.run_until_cancelled(lock::hold(lock)).await else {
        return Ok(Report::Stopped);
    };
    let _held = held?;
    let mut tree = Tree::start(command, input, wrapped)?;
    let report = stop.run_until_cancelled(tree.main_exit()).await;
    tree.end(report.is_some()).await;
    Ok(report.unwrap_or(Report::Stopped))
}

fn read_input(control: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    control.read_exact(&mut length)?;
    let mut input = vec![0; u64::from_be_bytes(length) as usize];
    control.read_exact(&mut input)?;
    Ok(input)
}

struct Tree {
    main: Pid,
    wrapped: bool,
    main_exit: Option<Report>,
    child_exits: unix::Signal,
}

impl Tree {
    fn start(
        mut command: Command,
        input: Option<Receiver<Vec<u8>>>,
        wrapped: bool,
    ) -> io::Result<Tree> {
        // Orphans then become the keeper's children, whatever group or session they moved to.
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let child_exits = unix::signal(SignalKind::child())?;
        let stdin = if input.is_none() {
            Stdio::null()
        } else {
            Stdio::piped()
        };
        let mut child = command.stdin(stdin).process_group(0).spawn().map_err(|e| {
            io::Error::other(format!(
                "cannot start {}: {e}",
                command.get_program().display()
            ))
        })?;
        if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
            // A program need not read its input.
            std::thread::spawn(move || input.iter().try_for_each(|piece| stdin.write_all(&piece)));
        }
        Ok(Tree {
            main: Pid::from_child(&child),
            wrapped,
            main_exit: None,
            child_exits,
        })
    }

    async fn main_exit(&mut self) -> Report {
        loop {
            self.reap();
            if let Some(report) = self.main_exit.take() {
                return report;
            }
            self.child_exits.recv().await;
        }
    }

    /// Collects the children that have exited, and says whether any of the tree is left.
    fn reap(&mut self) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.main => {
                    let code = status.exit_status().map(Report::Code);
                    self.main_exit = code.or(status.terminating_signal().map(Report::Signal));
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) if table::AVAILABLE => return false,
                Err(_) => return rustix::process::test_kill_process_group(self.main).is_ok(),
            }
        }
    }

    async fn end(&mut self, has_exited: bool) {
        // A sandbox that has exited takes its last process along, which spares a search for it.
        if self.wrapped && has_exited {
            let _ = tokio::time::timeout(STEP, self.until_gone()).await;
        }
        let (mut signal, mut patience) = (Signal::TERM, GRACE);
        while self.reap() {
            self.signal(signal);
            let _ = tokio::time::timeout(patience, self.until_gone()).await;
            (signal, patience) = (Signal::KILL, STEP);
        }
    }

    async fn until_gone(&mut self) {
        while self.reap() {
            let _ = tokio::time::timeout(STEP, self.child_exits.recv()).await;
        }
    }

    fn signal(&self, signal: Signal) {
        if !table::AVAILABLE {
            let _ = rustix::process::kill_process_group(self.main, signal);
            return;
        }
        let keeper = rustix::process::getpid();
        let spared = (self.wrapped && signal == Signal::TERM).then_some(self.main);
        for process in table::family(|process| process.parent == Some(keeper)) {
            if Some(process.pid) != spared {
                process.signal(signal);
            }
        }
    }
}
