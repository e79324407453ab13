//! Turns wishes about paths, which may overlap, into bubblewrap's ordered mounts.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// bubblewrap takes 9,000 arguments. Past this many links, a stand-in lacks some files.
const MOST_LINKS: usize = 1500;

/// How a path appears. Of two wishes for one path, the later in this list wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum View {
    /// A script, or its folder: read-only, if something private would cover it.
    Beside,
    /// Read-only, if anything else would cover it.
    Needed,
    /// Empty, writable, and thrown away.
    Private,
    Readable,
    /// Writable, and really another folder or file.
    OwnCache,
    /// Writable, and what is written is thrown away.
    Overlay,
    Writable,
    Protected,
    /// Read-only, and really another folder, but for the paths in it that have wishes of their own.
    StandIn,
    Hidden,
}

#[derive(Default)]
pub(super) struct Mounts {
    /// By real path. The order puts a folder before what it holds.
    wishes: BTreeMap<PathBuf, View>,
    /// The symbolic links on the way to them, and where each leads.
    links: BTreeMap<PathBuf, PathBuf>,
    /// What really lies behind the paths that are replaced.
    sources: BTreeMap<PathBuf, PathBuf>,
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

    /// Has `source` appear at `path`.
    pub fn replace(&mut self, view: View, path: &Path, source: &Path) {
        if let (Ok(real), Ok(source)) = (path.canonicalize(), source.canonicalize()) {
            self.add(view, [path]);
            self.sources.insert(real, source);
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
            let source = || self.sources[path].as_path();
            match (view, around(&mounted, path)) {
                (View::Beside, Some(View::Private))
                | (
                    View::Needed,
                    Some(View::Private | View::Hidden | View::OwnCache | View::StandIn),
                )
                | (View::Readable | View::Protected, _) => push("--ro-bind-try", &[path, path]),
                (View::Beside | View::Needed, _) => continue,
                // Binding the root again would bring back the host's /proc and /dev.
                (_, _) if path.parent().is_none() => continue,
                (View::Writable, _) => push("--bind", &[path, path]),
                (View::Overlay, Some(View::Overlay)) => continue,
                (View::Overlay, _) => {
                    push("--overlay-src", &[path]);
                    push("--tmp-overlay", &[path]);
                }
                (View::OwnCache, _) => push("--bind", &[source(), path]),
                (View::StandIn, _) => match self.links_around_wishes(path, source()) {
                    None => push("--ro-bind", &[source(), path]),
                    Some(links) => {
                        push("--tmpfs", &[path]);
                        for link in links {
                            push("--symlink", &[&source().join(&link), &path.join(&link)]);
                        }
                    }
                },
                (View::Private | View::Hidden, _) if path.is_dir() => push("--tmpfs", &[path]),
                (View::Private | View::Hidden, _) => {
                    push("--ro-bind", &[Path::new("/dev/null"), path]);
                }
            }
            mounted.insert(path.as_path(), view);
        }
        for (link, target) in &self.links {
            let around = around(&mounted, link);
            if matches!(around, Some(View::Private | View::Hidden | View::StandIn)) {
                push("--symlink", &[target, link]);
            }
        }
        for (path, view) in mounted {
            if matches!(view, View::Hidden | View::StandIn) && path.is_dir() {
                push("--remount-ro", &[path]);
            }
        }
        args
    }

    /// A mount inside a stand-in needs a place that `source` lacks, and must not be given. The stand-in
    /// is then made of links to these paths in `source`. `None`: nothing is mounted inside.
    fn links_around_wishes(&self, folder: &Path, source: &Path) -> Option<Vec<PathBuf>> {
        let wishes = self
            .wishes
            .iter()
            .filter(|(_, view)| **view != View::Beside);
        let paths = wishes.map(|(path, _)| path).chain(self.links.keys());
        let inside: BTreeSet<_> = paths
            .filter_map(|path| path.strip_prefix(folder).ok())
            .filter(|path| path.file_name().is_some())
            .collect();
        let on_the_way: BTreeSet<_> = inside.iter().flat_map(|path| path.ancestors()).collect();
        let is_covered = |path: &Path| path.ancestors().any(|above| inside.contains(above));
        let mut links = Vec::new();
        for opened in on_the_way.iter().filter(|path| !is_covered(path)) {
            let entries = fs::read_dir(source.join(opened)).into_iter().flatten();
            let paths = entries.flatten().map(|it| opened.join(it.file_name()));
            links.extend(paths.filter(|path| !on_the_way.contains(path.as_path())));
        }
        links.truncate(MOST_LINKS);
        (!inside.is_empty()).then_some(links)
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
