//! The sandbox of namespaces: bubblewrap's arguments.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::sync::OnceCell;

use crate::files::{Files, View};
use crate::scratch;

/// bubblewrap takes 9,000 arguments. Past this many links, a stand-in lacks some files.
const MOST_LINKS: usize = 1500;

/// What root needs to open any port, to unpack archives and to start a nested sandbox. None of these
/// changes a mount.
const CAPABILITIES: [&str; 7] = [
    "CAP_NET_BIND_SERVICE",
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_SETFCAP",
    "CAP_SETGID",
    "CAP_SETUID",
];

pub(crate) async fn wrapper(
    files: &Files,
    dir: &Path,
    open_network: bool,
) -> io::Result<Vec<OsString>> {
    let program = which::which("bwrap").map_err(|_| io::Error::other("`bwrap` is not in PATH"))?;
    let mut options = Vec::from_iter(
        "--dev /dev --proc /proc --unshare-pid --unshare-ipc --die-with-parent".split(' '),
    );
    options.extend((!open_network).then_some("--unshare-net"));
    if rustix::process::getuid().is_root() {
        options.extend(["--cap-drop", "ALL"]);
        options.extend(CAPABILITIES.iter().flat_map(|kept| ["--cap-add", kept]));
    }
    let size = has_sizes(&program).await.then(scratch::most_bytes);
    let mut args = vec![OsString::from(program)];
    args.extend(options.into_iter().map(OsString::from));
    args.extend(mounts(files, size));
    args.extend(["--chdir".into(), dir.into(), "--".into()]);
    Ok(args)
}

/// Before version 0.7, a temporary folder has the kernel's own bound: half of the memory.
async fn has_sizes(program: &Path) -> bool {
    static HAS: OnceCell<bool> = OnceCell::const_new();
    let ask = || async {
        let help = tokio::process::Command::new(program)
            .arg("--help")
            .output()
            .await;
        help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains("--size "))
    };
    *HAS.get_or_init(ask).await
}

/// The root starts empty.
fn mounts(files: &Files, size: Option<u64>) -> Vec<OsString> {
    let mut args = Vec::new();
    let mut push = |option: &str, paths: &[&Path]| {
        args.push(OsString::from(option));
        args.extend(paths.iter().map(OsString::from));
    };
    let mut emptied = vec![Path::new("/")];
    for (path, view) in &files.views {
        match view {
            View::Needed | View::Readable => push("--ro-bind-try", &[path, path]),
            View::Writable if path.starts_with("/dev") => push("--dev-bind", &[path, path]),
            View::Writable => push("--bind", &[path, path]),
            View::Private => {
                if let Some(size) = size {
                    push("--size", &[size.to_string().as_ref()]);
                }
                push("--tmpfs", &[path]);
            }
            View::StandIn => {
                let worktree = &files.worktrees[path];
                let Some(links) = links_around_mounts(files, path, worktree) else {
                    push("--ro-bind", &[worktree, path]);
                    continue;
                };
                push("--tmpfs", &[path]);
                for link in links {
                    push("--symlink", &[&worktree.join(&link), &path.join(&link)]);
                }
                emptied.push(path);
            }
            View::Secret | View::Checkout | View::State if path.is_dir() => {
                push("--tmpfs", &[path]);
                emptied.push(path);
            }
            View::Secret | View::Checkout | View::State => {
                push("--ro-bind", &[Path::new("/dev/null"), path]);
            }
        }
    }
    for (link, target) in &files.links {
        if !files.view(link).is_some_and(View::is_shown) && !link.starts_with("/dev") {
            push("--symlink", &[target, link]);
        }
    }
    for path in emptied {
        push("--remount-ro", &[path]);
    }
    args
}

/// A mount inside a stand-in needs a place that `worktree` lacks, and must not be given. The stand-in
/// is then made of links to these paths in `worktree`. `None`: nothing is mounted inside.
fn links_around_mounts(files: &Files, folder: &Path, worktree: &Path) -> Option<Vec<PathBuf>> {
    let paths = files.views.keys().chain(files.links.keys());
    let inside: BTreeSet<_> = paths
        .filter_map(|path| path.strip_prefix(folder).ok())
        .filter(|path| path.file_name().is_some())
        .collect();
    let on_the_way: BTreeSet<_> = inside.iter().flat_map(|path| path.ancestors()).collect();
    let is_covered = |path: &Path| path.ancestors().any(|above| inside.contains(above));
    let mut links = Vec::new();
    for opened in on_the_way.iter().filter(|path| !is_covered(path)) {
        let entries = fs::read_dir(worktree.join(opened)).into_iter().flatten();
        let paths = entries.flatten().map(|it| opened.join(it.file_name()));
        links.extend(paths.filter(|path| !on_the_way.contains(path.as_path())));
    }
    links.truncate(MOST_LINKS);
    (!inside.is_empty()).then_some(links)
}
