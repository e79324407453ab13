//! Turns wishes about paths, which may overlap, into bubblewrap's ordered mounts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// How a path appears. Of two wishes for one path, the later in this list wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum View {
    /// A script, or its folder: read-only, if something private would cover it.
    Beside,
    /// Read-only, if something private or hidden would cover it.
    Needed,
    /// Empty, writable, and thrown away.
    Private,
    Readable,
    Writable,
    Protected,
    Hidden,
}

#[derive(Default)]
pub(super) struct Mounts {
    /// By real path. The order puts a folder before what it holds.
    wishes: BTreeMap<PathBuf, View>,
    /// The symbolic links on the way to them, and where each leads.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Mounts {
    /// Paths that are relative or do not exist are passed over.
    pub fn add(&mut self, view: View, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let path = path.as_ref();
            let Some(real) = path.canonicalize().ok().filter(|_| path.is_absolute()) else {
                continue;
            };
            if real != path {
                self.links.extend(path.ancestors().filter_map(link));
            }
            let wish = self.wishes.entry(real).or_insert(view);
            *wish = view.max(*wish);
        }
    }

    pub fn arguments(&self) -> Vec<OsString> {
        let mut args = Vec::new();
        let mut push = |option: &str, paths: &[&Path]| {
            args.push(OsString::from(option));
            args.extend(paths.iter().map(OsString::from));
        };
        let mut mounted = BTreeMap::new();
        for (path, &view) in &self.wishes {
            match (view, around(&mounted, path)) {
                (View::Beside, Some(View::Private))
                | (View::Needed, Some(View::Private | View::Hidden))
                | (View::Readable | View::Protected, _) => push("--ro-bind-try", &[path, path]),
                (View::Beside | View::Needed, _) => continue,
                // Binding the root again would bring back the host's /proc and /dev.
                (_, _) if path.parent().is_none() => continue,
                (View::Writable, _) => push("--bind", &[path, path]),
                (View::Private | View::Hidden, _) if path.is_dir() => push("--tmpfs", &[path]),
                (View::Private | View::Hidden, _) => {
                    push("--ro-bind", &[Path::new("/dev/null"), path]);
                }
            }
            mounted.insert(path.as_path(), view);
        }
        for (link, target) in &self.links {
            if matches!(around(&mounted, link), Some(View::Private | View::Hidden)) {
                push("--symlink", &[target, link]);
            }
        }
        for (path, view) in mounted {
            if view == View::Hidden && path.is_dir() {
                push("--remount-ro", &[path]);
            }
        }
        args
    }
}

/// The view of the nearest mount that holds `path`.
fn around(mounted: &BTreeMap<&Path, View>, path: &Path) -> Option<View> {
    path.ancestors()
        .find_map(|above| mounted.get(above).copied())
}

/// The real place and the real target of a symbolic link.
fn link(path: &Path) -> Option<(PathBuf, PathBuf)> {
    if !path.is_symlink() {
        return None;
    }
    let place = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
    Some((place, path.canonicalize().ok()?))
}
