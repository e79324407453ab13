//! The toolchains' download and build caches, which every sandbox may write. Agents get caches of
//! their own in the same places, so that no check builds on a package that an agent has edited.
//!
//! Only the caches: beside them lie programs and settings (`~/.cargo/bin`, `~/.cargo/config.toml`,
//! shell fragments in `~/.cache`) that the user's next command would run.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::{Environment, Sandbox, variable};

/// A program, the variable that moves its folder, the folder's usual place, and the parts of it that
/// are caches (all of it, if none is named). A part that starts with a dot is a lock file.
type Cache = (
    &'static str,
    &'static str,
    &'static str,
    &'static [&'static str],
);

#[rustfmt::skip]
const CACHES: &[Cache] = &[
    ("cargo",    "CARGO_HOME",            ".cargo",                  &["registry", "git", ".package-cache", ".package-cache-mutate"]),
    ("sccache",  "SCCACHE_DIR",           ".cache/sccache",          &[]),
    ("ccache",   "CCACHE_DIR",            ".cache/ccache",           &[]),
    ("npm",      "npm_config_cache",      ".npm",                    &[]),
    ("npm",      "",                      ".cache/node-gyp",         &[]),
    ("corepack", "COREPACK_HOME",         ".cache/node/corepack",    &[]),
    ("yarn",     "YARN_CACHE_FOLDER",     ".cache/yarn",             &[]),
    ("yarn",     "YARN_GLOBAL_FOLDER",    ".yarn/berry",             &[]),
    ("pnpm",     "",                      ".cache/pnpm",             &[]),
    ("pnpm",     "PNPM_HOME",             ".local/share/pnpm",       &["store"]),
    ("bun",      "BUN_INSTALL_CACHE_DIR", ".bun/install/cache",      &[]),
    ("deno",     "DENO_DIR",              ".cache/deno",             &[]),
    ("python3",  "PIP_CACHE_DIR",         ".cache/pip",              &[]),
    ("uv",       "UV_CACHE_DIR",          ".cache/uv",               &[]),
    ("poetry",   "POETRY_CACHE_DIR",      ".cache/pypoetry",         &[]),
    ("go",       "GOCACHE",               ".cache/go-build",         &[]),
    ("go",       "GOPATH",                "go",                      &["pkg"]),
    ("go",       "GOMODCACHE",            "",                        &[]),
    ("mvn",      "",                      ".m2/repository",          &[]),
    ("gradle",   "GRADLE_USER_HOME",      ".gradle",                 &["caches", "daemon", "native", "wrapper"]),
];

/// The caches that exist. A missing one is created if its program is installed.
pub(super) fn caches(env: &Environment, sandbox: &Sandbox) -> Vec<PathBuf> {
    let home = variable(env, "HOME").map(Path::new);
    // A checkout that holds the whole home folder would leave no cache at all.
    let protected = sandbox.protected.iter();
    let protected = protected.filter(|path| !home.is_some_and(|home| home.starts_with(path)));
    let mut found = Vec::new();
    for (program, setting, usual, parts) in CACHES {
        let set = variable(env, setting).or_else(|| variable(env, &setting.to_uppercase()));
        let folder = match (set, usual.strip_prefix(".cache/"), home) {
            (Some(set), ..) => PathBuf::from(set),
            (_, Some(name), _) if let Some(all) = variable(env, "XDG_CACHE_HOME") => {
                Path::new(all).join(name)
            }
            (_, _, Some(home)) if !usual.is_empty() => home.join(usual),
            _ => continue,
        };
        if folder.is_relative() || protected.clone().any(|path| folder.starts_with(path)) {
            continue;
        }
        let wanted = || {
            let mut path = variable(env, "PATH")
                .into_iter()
                .flat_map(std::env::split_paths);
            folder.exists() || path.any(|dir| dir.join(program).exists())
        };
        for part in if parts.is_empty() { &[""] } else { *parts } {
            let path = folder.join(part);
            let create = || match part.starts_with('.') {
                true => File::create_new(&path).map(drop),
                false => fs::create_dir_all(&path),
            };
            if path.exists() || (wanted() && create().is_ok()) {
                found.push(path);
            }
        }
    }
    found
}

/// The file or folder in `folder` that takes the place of `cache`. It exists afterwards.
pub(super) fn own(folder: &Path, cache: &Path) -> io::Result<PathBuf> {
    // One flat name for each, so that no agent can put a link on the way to another.
    let parts = cache.iter().skip(1).map(|part| part.to_string_lossy());
    let own = folder.join(Vec::from_iter(parts).join("+"));
    fs::create_dir_all(folder)?;
    match cache.is_dir() {
        true => fs::create_dir_all(&own)?,
        false => drop(File::options().append(true).create(true).open(&own)?),
    }
    Ok(own)
}
