//! The sandbox.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::process::Launch;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SandboxMode {
    /// Use the sandbox where one can start.
    #[default]
    Auto,
    /// Start nothing without it.
    Required,
    Off,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sandbox {
    pub mode: SandboxMode,
    /// Replaced by empty folders: subcrew's home.
    pub hidden: Vec<PathBuf>,
    /// Shown read-only, even inside something hidden.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Read-only even inside something writable: the user's checkout.
    pub protected: Vec<PathBuf>,
}

/// Whether a sandbox can start here; if not, why.
pub async fn probe_sandbox() -> Result<(), String> {
    Err("this build of subcrew has no sandbox".into())
}

/// The arguments that go before `argv` to run it in the launch's sandbox, if it gets one.
pub(crate) async fn wrapper(launch: &Launch, _: &[OsString]) -> io::Result<Option<Vec<OsString>>> {
    if launch.sandbox.as_ref().map(|sandbox| sandbox.mode) == Some(SandboxMode::Required) {
        probe_sandbox().await.map_err(io::Error::other)?;
    }
    Ok(None)
}
