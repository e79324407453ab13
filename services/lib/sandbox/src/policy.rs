//! What a program may have, and the kinds of sandbox that enforce it.

use std::fmt;
use std::path::PathBuf;

use crate::Network;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SandboxMode {
    /// Start nothing without a sandbox.
    #[default]
    Required,
    /// Use a sandbox where one holds.
    Auto,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Namespaces: the program has a file system, processes and a network of its own.
    Bubblewrap,
    /// Landlock and seccomp, which need no namespaces and no privileges.
    Landlock,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Bubblewrap => "bubblewrap",
            Kind::Landlock => "Landlock",
        })
    }
}

/// What a program may have beyond the system, the toolchains and a private temporary folder. All else
/// is hidden. Where paths lie inside each other, the longest decides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sandbox {
    pub mode: SandboxMode,
    /// `None`: the best one that holds on this machine.
    pub kind: Option<Kind>,
    pub readable: Vec<PathBuf>,
    /// One that is missing is created as a folder.
    pub writable: Vec<PathBuf>,
    /// Files that hold credentials. They are hidden even among the system's files.
    pub credentials: Vec<PathBuf>,
    /// subcrew's own state, and the user's checkouts. They are hidden even inside something writable.
    pub state: Vec<PathBuf>,
    pub checkouts: Vec<PathBuf>,
    /// Checkouts at whose path bubblewrap shows a worktree, read-only: each with that worktree.
    pub stand_ins: Vec<(PathBuf, PathBuf)>,
    /// What stays readable inside a checkout, such as its Python environment.
    pub kept: Vec<PathBuf>,
    /// The folder of the user's checkout that corresponds to the one in which the program starts.
    pub origin: Option<PathBuf>,
    /// The folder that the program gets as `HOME`, and so as its package caches. `None`: an empty one
    /// that is thrown away.
    pub home: Option<PathBuf>,
    pub network: Network,
    /// The variables that were taken out of its environment, to name one if the program misses it.
    pub withheld: Vec<String>,
}
