//! Runs a program so that nothing it starts outlives it.
//!
//! Each launch has a keeper: this binary, started again. The keeper holds the launch's lock while
//! any of the tree lives, and ends the tree when the program exits or when its socket to the
//! launching process closes, which the kernel sees to even after `kill -9`.

mod keeper;
mod lock;
mod outlet;
mod supervise;
pub(crate) mod table;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use keeper::keep_if_asked;
pub use lock::end_all;
pub use outlet::Outlet;
pub(crate) use supervise::keep;
pub use supervise::{Stream, Wiring, supervise};

use crate::{Blocked, Environment, Mask, Sandbox, variable};

/// Not `Debug`: its environment holds secrets.
#[derive(Clone)]
pub struct Launch {
    pub argv: Vec<OsString>,
    pub dir: PathBuf,
    pub env: Environment,
    /// Launches that name the same file take turns: each waits until the tree before it is gone.
    pub lock: PathBuf,
    pub sandbox: Option<Sandbox>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ran {
    pub exit: Exit,
    pub blocked: Blocked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exit::Code(code) => write!(f, "exited with code {code}"),
            Exit::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Exit::TimedOut => f.write_str("timed out"),
            Exit::Cancelled => f.write_str("was cancelled"),
        }
    }
}

/// Runs a program with stdin closed, and returns once its whole process tree is gone.
///
/// Its stdout and stderr, merged and masked, go to `output`, which must be read meanwhile or
/// dropped. Dropping the future ends the tree too.
pub async fn run(
    launch: Launch,
    timeout: Option<Duration>,
    mask: &Mask,
    output: mpsc::Sender<Bytes>,
    cancel: &CancellationToken,
) -> io::Result<Ran> {
    let (sender, mut chunks) = mpsc::channel::<(Stream, Vec<u8>)>(1);
    let output = Outlet::new(output, timeout, cancel);
    let forward = async {
        let mut masking = mask.stream();
        while let Some((_, chunk)) = chunks.recv().await {
            output.send(masking.push(&chunk)).await;
        }
        output.send(masking.finish()).await;
    };
    let supervised = supervise(launch, Wiring::Merged, timeout, sender, cancel);
    tokio::join!(supervised, forward).0
}

/// The file that `argv` names, for a child with this environment in this folder.
pub fn locate(argv: &[OsString], env: &Environment, dir: &Path) -> io::Result<PathBuf> {
    let Some(program) = argv.first() else {
        let cause = "the command is empty";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    };
    which::which_in(program, variable(env, "PATH"), dir).map_err(|_| {
        let name = program.to_string_lossy();
        let cause = if name.contains('/') {
            format!("`{name}` is not an executable file")
        } else {
            format!("`{name}` was not found in PATH")
        };
        io::Error::new(io::ErrorKind::NotFound, cause)
    })
}
