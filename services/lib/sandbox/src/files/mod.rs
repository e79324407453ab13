//! Which files a sandbox shows, and how. Both kinds enforce the same [`Files`].

mod rules;
mod system;
mod toolchains;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::home::Home;
use crate::process::Launch;
use crate::{Kind, Sandbox, variable};
pub(crate) use rules::{Right, Rule};
pub(crate) use toolchains::{Toolchains, named_in};

/// The kernel gives up after as many.
const MOST_LINKS_IN_A_PATH: usize = 40;

/// How a path appears. Of two wishes for one path, the later in this list wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum View {
    /// Read-only because programs need it: the system, or a toolchain.
    Needed,
    /// Empty, writable, and thrown away.
    Private,
    /// Hidden, unless the user has named a folder around it.
    Secret,
    Writable,
    /// Hidden.
    Checkout,
    Readable,
    /// Read-only, and really a worktree, but for the paths in it that have views of their own.
    StandIn,
    /// Hidden.
    State,
}

impl View {
    /// Whether a program sees what is really there.
    pub fn is_shown(self) -> bool {
        matches!(self, View::Needed | View::Readable | View::Writable)
    }
}

#[derive(Default)]
pub(crate) struct Files {
    /// By real path. The order puts a folder before what it holds. What lies in none is hidden.
    pub views: BTreeMap<PathBuf, View>,
    /// The symbolic links on the way to them, and what each holds.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// The worktree behind each stand-in.
    pub worktrees: BTreeMap<PathBuf, PathBuf>,
    /// Folders of which a program must see the names, to find the scripts in them.
    pub listed: Vec<PathBuf>,
}

impl Files {
    pub fn of(
        launch: &Launch,
        sandbox: &Sandbox,
        home: &Home,
        kind: Kind,
        scratch: &Path,
    ) -> io::Result<Files> {
        for path in sandbox.writable.iter().chain(&sandbox.home) {
            create_if_missing(path)?;
        }
        let mut files = Files::default();
        let toolchains = Toolchains::of(launch, sandbox, home);
        files.add(View::Needed, system::FOLDERS);
        files.add(View::Needed, &toolchains.needed);
        files.add(View::Needed, home.needed());
        files.add(View::Needed, &sandbox.kept);
        files.add(View::Needed, [&launch.dir]);
        files.add(View::Secret, system::private_files());
        files.add(View::Secret, system::other_projects(&toolchains.needed));
        files.add(View::Secret, variable(&launch.env, "HOME"));
        files.add(View::Secret, &toolchains.credentials);
        files.add(View::Secret, &home.credentials);
        files.add(View::Secret, &sandbox.credentials);
        files.add(View::Writable, sandbox.writable.iter().chain(&sandbox.home));
        files.add(View::Checkout, &sandbox.checkouts);
        let is_only_readable = |path: &&PathBuf| !sandbox.writable.contains(path);
        files.add(
            View::Readable,
            sandbox.readable.iter().filter(is_only_readable),
        );
        files.add(View::State, &sandbox.state);
        match kind {
            Kind::Bubblewrap => {
                files.add(View::Private, [Path::new("/tmp"), Path::new("/var/tmp")]);
                files.add(View::Private, [scratch]);
                files.add(View::Needed, [crate::entry::socket(scratch)]);
                for (checkout, worktree) in &sandbox.stand_ins {
                    files.add(View::StandIn, [checkout]);
                    let real = (checkout.canonicalize()?, worktree.canonicalize()?);
                    files.worktrees.extend([real]);
                }
            }
            Kind::Landlock => {
                files.add(View::Needed, ["/proc"]);
                files.add(View::Writable, system::DEVICES);
                files.add(View::Writable, [scratch]);
            }
        }
        for path in &toolchains.in_checkouts {
            let mut links = Vec::new();
            resolve(path, &mut links);
            let is_outside = |link: &Path| !sandbox.checkouts.iter().any(|it| link.starts_with(it));
            files
                .links
                .extend(links.into_iter().filter(|(link, _)| is_outside(link)));
        }
        files.listed = toolchains.listed;
        files.drop_needless_wishes();
        Ok(files)
    }

    /// How a real path appears. `None`: it is hidden, as all is that nobody asked for.
    pub fn view(&self, path: &Path) -> Option<View> {
        path.ancestors()
            .find_map(|above| self.views.get(above).copied())
    }

    /// Paths that are relative or do not exist are passed over.
    fn add(&mut self, view: View, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let mut links = Vec::new();
            let Some(real) = resolve(path.as_ref(), &mut links) else {
                continue;
            };
            if real.parent().is_none() {
                // The host's own /proc and /dev must not come back with it.
                let entries = fs::read_dir("/").into_iter().flatten().flatten();
                let mut folders = Vec::from_iter(entries.map(|entry| entry.path()));
                folders
                    .retain(|it| !it.ends_with("proc") && !it.ends_with("dev") && !it.is_symlink());
                if matches!(view, View::Readable | View::Writable) {
                    self.add(view, folders);
                }
                continue;
            }
            if view != View::Secret {
                self.links.extend(links);
            }
            let wish = self.views.entry(real).or_insert(view);
            *wish = view.max(*wish);
        }
    }

    fn drop_needless_wishes(&mut self) {
        for (path, view) in std::mem::take(&mut self.views) {
            let around = self.view(&path);
            let is_needless = match view {
                View::Needed => around.is_some_and(View::is_shown),
                View::Secret => around != Some(View::Needed),
                _ => false,
            };
            if !is_needless {
                self.views.insert(path, view);
            }
        }
    }
}

fn create_if_missing(path: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    fs::create_dir_all(path).map_err(|error| {
        let cause = format!("cannot create the writable {}: {error}", path.display());
        io::Error::new(error.kind(), cause)
    })
}

/// The real path of what exists at the absolute `path`. `links` gets each link on the way, and its text.
fn resolve(path: &Path, links: &mut Vec<(PathBuf, PathBuf)>) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components().filter(|_| path.is_absolute()) {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        match fs::read_link(&real) {
            Ok(text) if links.len() < MOST_LINKS_IN_A_PATH => {
                let target = real.parent()?.join(&text);
                links.push((real, text));
                real = resolve(&target, links)?;
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
            _ => return None,
        }
    }
    real.is_absolute().then_some(real)
}
