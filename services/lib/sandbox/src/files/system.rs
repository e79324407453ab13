//! The operating system's own files.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use walkdir::WalkDir;

/// Not `/run`, `/var` or `/srv`: they hold servers' sockets and data.
pub(super) const FOLDERS: &[&str] = &[
    "/bin",
    "/etc",
    "/etc/resolv.conf",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/nix/var/nix/profiles",
    "/opt",
    "/run/current-system",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
];

/// For Landlock: the devices that hold nothing of the user's.
pub(super) const DEVICES: &[&str] = &[
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

/// Where a cluster's services have their credentials.
const OWN_SETTINGS: &str = "/etc/subcrew";

/// What this user can read in `/etc` and others cannot, such as the machine's keys for root.
pub(super) fn private_files() -> Vec<PathBuf> {
    let mut found = vec![PathBuf::from(OWN_SETTINGS)];
    for folder in ["/etc", "/usr/local/etc"] {
        find_private(folder, &mut found);
    }
    found
}

fn find_private(folder: &str, found: &mut Vec<PathBuf>) {
    let mut entries = WalkDir::new(folder).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        let Some(entry) = entry.ok().filter(|it| !it.path_is_symlink()) else {
            continue;
        };
        let is_private = |it: std::fs::Metadata| it.mode() & 0o004 == 0 && it.len() > 0;
        if entry.metadata().is_ok_and(is_private) {
            if entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
            if rustix::fs::access(entry.path(), rustix::fs::Access::READ_OK).is_ok() {
                found.push(entry.into_path());
            }
        }
    }
}

/// The projects that people keep among the system's folders, but for those that hold a toolchain.
pub(super) fn other_projects(toolchains: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let places = ["/opt", "/usr/src", "/usr/local/src"].into_iter();
    let entries = places.flat_map(|place| WalkDir::new(place).min_depth(1).max_depth(2));
    let folders = entries.flatten().filter(|entry| entry.file_type().is_dir());
    let is_project = |folder: &PathBuf| {
        [".git", ".env"]
            .iter()
            .any(|mark| folder.join(mark).exists())
            && !toolchains.iter().any(|it| it.starts_with(folder))
    };
    folders
        .map(|it| it.into_path())
        .filter(is_project)
        .collect()
}
