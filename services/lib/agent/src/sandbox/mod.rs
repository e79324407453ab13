//! The sandbox, built with bubblewrap.

mod caches;
mod mounts;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Once;
use std::time::Duration;
use std::{fs, io};

use tokio::sync::OnceCell;

use crate::process::Launch;
use crate::{Environment, scripts_in, variable};
use mounts::{Mounts, View};

/// Scratch space, and sockets whose servers would act outside the sandbox for whoever connects.
const PRIVATE: [&str; 8] = [
    "/tmp",
    "/var/tmp",
    "/run/user",
    "/run/dbus",
    "/run/systemd/private",
    "/run/docker.sock",
    "/run/containerd",
    "/run/podman",
];
const PRIVATE_VARIABLES: [&str; 3] = ["TMPDIR", "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK"];

/// What root needs to unpack archives and to start a nested sandbox. None changes a mount.
const ROOT_KEEPS: [&str; 6] = [
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_SETFCAP",
    "CAP_SETGID",
    "CAP_SETUID",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SandboxMode {
    /// Use the sandbox where one can start.
    #[default]
    Auto,
    /// Start nothing without it.
    Required,
    Off,
}

/// What a sandbox shows, beyond a read-only system, a private `/tmp` and the toolchains' caches.
/// Where paths lie inside each other, the longest decides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sandbox {
    pub mode: SandboxMode,
    /// Replaced by empty folders: subcrew's home.
    pub hidden: Vec<PathBuf>,
    /// Shown read-only, even inside something hidden.
    pub readable: Vec<PathBuf>,
    /// One that is missing is created as a folder.
    pub writable: Vec<PathBuf>,
    /// Read-only even inside something writable: the user's checkout.
    pub protected: Vec<PathBuf>,
    /// Folders that show the files of another, read-only: each with the one that stands in for it.
    pub stand_ins: Vec<(PathBuf, PathBuf)>,
    /// What stays as it is inside such a folder.
    pub kept: Vec<PathBuf>,
    pub caches: Caches,
}

/// What a sandbox has in place of the toolchains' caches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Caches {
    /// The user's own.
    #[default]
    Shared,
    /// The user's own, with all that is written to them thrown away. That takes an overlay, and where
    /// there is none they are shared.
    Borrowed,
    /// Others, which lie in this folder.
    Own(PathBuf),
}

/// Starts a sandbox, unless one has started before. An error says why not, and how to get one.
pub async fn probe_sandbox() -> Result<(), String> {
    bubblewrap().await.map(drop)
}

/// Whether a launch in this mode gets a sandbox, inside which no second one can start.
pub(crate) async fn forbids_nesting(mode: SandboxMode) -> bool {
    static FORBIDS: OnceCell<bool> = OnceCell::const_new();
    if mode == SandboxMode::Off {
        return false;
    }
    let Ok(program) = bubblewrap().await else {
        return false;
    };
    let nest = || async {
        let mut both = base(program);
        both.push(program.into());
        both.extend(["--unshare-user", "--unshare-net", "--ro-bind", "/", "/"].map(Into::into));
        try_out(both).await.is_err()
    };
    *FORBIDS.get_or_init(nest).await
}

/// They need bubblewrap 0.11 and Linux 5.11.
async fn has_overlays(program: &Path) -> bool {
    static WORKS: OnceCell<bool> = OnceCell::const_new();
    let mut wrapper = base(program);
    wrapper.extend(["--overlay-src", "/var/tmp", "--tmp-overlay", "/var/tmp"].map(Into::into));
    *WORKS
        .get_or_init(|| async { try_out(wrapper).await.is_ok() })
        .await
}

/// A failure is not remembered: installing bubblewrap takes effect without a restart.
async fn bubblewrap() -> Result<&'static PathBuf, String> {
    static WORKING: OnceCell<PathBuf> = OnceCell::const_new();
    let probe = || async {
        if !cfg!(target_os = "linux") {
            return Err("the sandbox needs Linux; run subcrew in a Linux virtual machine".into());
        }
        let program = which::which("bwrap").map_err(|_| {
            "bubblewrap (`bwrap`) is not in PATH; install it, for example with \
             `sudo apt-get install bubblewrap`"
        })?;
        try_out(base(&program)).await.map_err(|words| {
            format!(
                "bubblewrap cannot start here ({words}); it needs unprivileged user namespaces, \
                 which AppArmor or a container's security profile may have to allow"
            )
        })?;
        Ok(program)
    };
    WORKING.get_or_try_init(probe).await
}

async fn try_out(wrapper: Vec<OsString>) -> Result<(), String> {
    let mut command = tokio::process::Command::new(&wrapper[0]);
    command.args(&wrapper[1..]).args(["/bin/sh", "-c", ":"]);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    match tokio::time::timeout(Duration::from_secs(30), output).await {
        Ok(Ok(output)) if output.status.success() => Ok(()),
        Ok(Ok(output)) => Err(String::from_utf8_lossy(&output.stderr).trim().into()),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err("it hangs".into()),
    }
}

fn base(program: &Path) -> Vec<OsString> {
    let options = "--ro-bind / / --dev /dev --proc /proc \
                   --unshare-pid --unshare-ipc --die-with-parent";
    let mut options: Vec<&str> = options.split(' ').collect();
    if rustix::process::getuid().is_root() {
        options.extend(["--cap-drop", "ALL"]);
        options.extend(ROOT_KEEPS.iter().flat_map(|kept| ["--cap-add", kept]));
    }
    let options = options.into_iter().map(OsString::from);
    std::iter::once(program.into()).chain(options).collect()
}

/// The arguments that go before the launch's own to run it in its sandbox, if it gets one.
/// `scratch` names further folders that start empty and are thrown away.
pub(crate) async fn wrapper(
    launch: &Launch,
    scratch: &[PathBuf],
) -> io::Result<Option<Vec<OsString>>> {
    let Some(sandbox) = (launch.sandbox.as_ref()).filter(|s| s.mode != SandboxMode::Off) else {
        return Ok(None);
    };
    let program = match bubblewrap().await {
        Ok(program) => program,
        Err(cause) if sandbox.mode == SandboxMode::Required => {
            let cause = format!("sandbox.mode is \"required\", but {cause}");
            return Err(io::Error::other(cause));
        }
        Err(cause) => {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| tracing::warn!("running without a sandbox: {cause}"));
            return Ok(None);
        }
    };
    let mut args = base(program);
    let overlays = sandbox.caches == Caches::Borrowed && has_overlays(program).await;
    args.extend(mounts(launch, sandbox, scratch, overlays)?.arguments());
    args.extend(["--chdir".into(), launch.dir.clone().into(), "--".into()]);
    Ok(Some(args))
}

fn mounts(
    launch: &Launch,
    sandbox: &Sandbox,
    scratch: &[PathBuf],
    overlays: bool,
) -> io::Result<Mounts> {
    let value = |name| variable(&launch.env, name);
    let mut mounts = Mounts::default();
    mounts.add(View::Private, PRIVATE);
    mounts.add(
        View::Private,
        PRIVATE_VARIABLES.into_iter().filter_map(value),
    );
    mounts.add(View::Private, scratch);

    let named = launch.argv.iter().map(Path::new);
    let named: Vec<_> = named.filter(|path| path.is_absolute()).collect();
    let files = named.iter().filter(|path| path.is_file());
    mounts.add(View::Beside, files.filter_map(|file| file.parent()));
    mounts.add(View::Needed, named);
    if let [_, flag, line, ..] = &launch.argv[..]
        && (flag == "-c" || flag == "-lc")
    {
        for script in scripts_in(&line.to_string_lossy(), &launch.dir) {
            mounts.add(View::Beside, Path::new(script).ancestors().take(2));
        }
    }
    mounts.add(View::Needed, [&launch.dir]);
    mounts.add(View::Needed, value("HOME"));
    let path = value("PATH").into_iter().flat_map(std::env::split_paths);
    mounts.add(View::Needed, path);

    mounts.add(View::Needed, &sandbox.kept);
    for (folder, stand_in) in &sandbox.stand_ins {
        mounts.replace(View::StandIn, folder, stand_in);
    }

    for path in writable(&launch.env, sandbox)? {
        let is_named = sandbox.writable.iter().any(|named| path.starts_with(named));
        match &sandbox.caches {
            Caches::Own(folder) if !is_named => {
                mounts.replace(View::OwnCache, &path, &caches::own(folder, &path)?);
            }
            Caches::Borrowed if overlays && !is_named && path.is_dir() => {
                mounts.add(View::Overlay, [path]);
            }
            _ => mounts.add(View::Writable, [path]),
        }
    }
    mounts.add(View::Readable, &sandbox.readable);
    mounts.add(View::Protected, &sandbox.protected);
    mounts.add(View::Hidden, &sandbox.hidden);
    Ok(mounts)
}

/// The paths named as writable and the toolchains' caches, all of which exist afterwards.
pub(crate) fn writable(env: &Environment, sandbox: &Sandbox) -> io::Result<Vec<PathBuf>> {
    for path in sandbox.writable.iter().filter(|path| !path.exists()) {
        fs::create_dir_all(path).map_err(|error| {
            let cause = format!("cannot create the writable {}: {error}", path.display());
            io::Error::new(error.kind(), cause)
        })?;
    }
    Ok([sandbox.writable.clone(), caches::caches(env, sandbox)].concat())
}
