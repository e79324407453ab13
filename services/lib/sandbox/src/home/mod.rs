//! The home folder that a sandboxed program gets in place of the user's.
//!
//! It holds links to the user's toolchains, and copies of their tools' settings without the
//! credentials. Whatever a tool caches lands there too, so no list of caches is needed, and the
//! user's own stay untouched.

mod furnish;
mod settings;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::environment::{self, set, variable};
use crate::process::Launch;
use crate::{Endpoint, Environment, Sandbox, files};
pub(crate) use furnish::{Contents, Item};

/// Where toolchains are installed in a home folder. With `/*`, tools can add more of their own.
const TOOLCHAINS: &str = ".asdf .bun/bin .cache/Cypress/* .cache/ms-playwright/* .cache/puppeteer/* \
    .cargo/bin/* .cargo/env .deno/bin .dotnet/sdk .fnm .ghcup .gradle/jdks/* .local/lib/* .local/pipx/venvs \
    .local/share/fnm .local/share/mise/installs/* .local/share/pipx/venvs .local/share/uv/python/* \
    .local/share/uv/tools/* .nix-profile .nvm .opam .pyenv .rbenv .rustup .rvm .sdkman .volta go/bin/* sdk";

/// Variables that move a part of the home folder, the longest part first.
const MOVED: [(&str, &str); 6] = [
    (".local/share", "XDG_DATA_HOME"),
    (".cache", "XDG_CACHE_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".cargo", "CARGO_HOME"),
    (".gradle", "GRADLE_USER_HOME"),
    ("go", "GOPATH"),
];

/// Further variables that would lead a tool to write outside the sandbox's home.
const LEADING_OUT: &str = "BUN_INSTALL BUN_INSTALL_CACHE_DIR CCACHE_DIR COREPACK_HOME DENO_DIR GOBIN \
    GOCACHE GOMODCACHE GOTMPDIR NPM_CONFIG_CACHE PIP_CACHE_DIR PNPM_HOME POETRY_CACHE_DIR SCCACHE_DIR TEMP \
    TMP UV_CACHE_DIR XDG_RUNTIME_DIR XDG_STATE_HOME YARN_CACHE_FOLDER YARN_GLOBAL_FOLDER npm_config_cache";

/// Builds must write these, so a readable folder around them does not bring the user's along.
const CACHES: &str = ".cache .cargo/git .cargo/registry .gradle/caches .gradle/daemon .gradle/native \
    .gradle/wrapper .local/share/pnpm .local/state .m2/repository .npm go/pkg";

/// The system's profile resets `PATH` in a login shell, and the user's own is not there to mend that.
const PROFILE: &str = "export PATH=\"${SUBCREW_PATH:-$PATH}\"\n";

#[derive(Default)]
pub(crate) struct Home {
    /// The user's real home folder.
    pub users: Option<PathBuf>,
    pub contents: Contents,
    pub toolchains: Vec<PathBuf>,
    /// Settings that hold no credentials, and the certificates that settings name.
    harmless: Vec<PathBuf>,
    /// Settings that hold credentials.
    pub credentials: Vec<PathBuf>,
    pub mirrors: Vec<Endpoint>,
    /// The user's proxy, if a tool's settings name one.
    pub proxy: Option<String>,
}

impl Home {
    pub fn of(launch: &Launch, sandbox: &Sandbox, scratch: &Path) -> Home {
        let env = &launch.env;
        let mut home = Home {
            users: variable(env, "HOME").map(PathBuf::from),
            contents: Contents {
                folder: sandbox.home.clone().unwrap_or(scratch.join("home")),
                items: BTreeMap::new(),
            },
            mirrors: environment::mirrors(env)
                .flat_map(Endpoint::in_text)
                .collect(),
            ..Home::default()
        };
        for name in TOOLCHAINS.split_whitespace() {
            home.link_toolchain(env, name);
        }
        home.copy_settings(env);
        (home.contents.items).insert(".profile".into(), Item::File(PROFILE.into()));
        for path in sandbox.readable.iter().chain(&files::named_in(launch)) {
            home.link_named(env, sandbox, path, false);
        }
        for path in &sandbox.writable {
            home.link_named(env, sandbox, path, true);
        }
        home
    }

    pub fn needed(&self) -> &[PathBuf] {
        &self.harmless
    }

    /// Leads the tools to this folder, which they find at `home`, and to `temporary`.
    pub fn move_in(&self, env: &mut Environment, sandbox: &Sandbox, home: &Path, temporary: &Path) {
        let moving = MOVED.iter().map(|(_, name)| *name);
        let names = Vec::from_iter(moving.chain(LEADING_OUT.split_whitespace()));
        env.retain(|(name, value)| {
            let is_granted = (sandbox.writable.iter()).any(|it| Path::new(value).starts_with(it));
            let leads_out = names.iter().any(|it| name == it) && Path::new(value).is_absolute();
            !(leads_out && !is_granted || settings::is_moved_by(name))
        });
        let path = variable(env, "PATH").unwrap_or_default().to_owned();
        set(env, "SUBCREW_PATH", path);
        set(env, "HOME", home);
        set(env, "TMPDIR", temporary);
        // Its usual port may be that of the user's own server.
        set(env, "SCCACHE_SERVER_UDS", temporary.join("sccache"));
        // A link would let a change to an installed package reach the cache.
        set(env, "UV_LINK_MODE", "copy");
        // The JVM reads none of the variables above.
        for (name, folder) in [("user.home", home), ("java.io.tmpdir", temporary)] {
            add_java_property(env, name, &format!("\"{}\"", folder.display()));
        }
    }

    /// Where the user really has what is usually at `name` in a home folder.
    fn source(&self, env: &Environment, name: &str) -> Option<PathBuf> {
        let moved = MOVED.iter().find_map(|(usual, setting)| {
            let rest = Path::new(name).strip_prefix(usual).ok()?;
            Some(Path::new(variable(env, setting)?).join(rest))
        });
        moved.or(Some(self.users.as_ref()?.join(name)))
    }

    /// The reverse of [`Home::source`].
    fn usual_name(&self, env: &Environment, path: &Path) -> Option<PathBuf> {
        let moved = MOVED.iter().find_map(|(usual, setting)| {
            let rest = path.strip_prefix(variable(env, setting)?).ok()?;
            Some(Path::new(usual).join(rest))
        });
        let name = moved.or_else(|| Some(path.strip_prefix(self.users.as_ref()?).ok()?.into()))?;
        let is_plain = !name.iter().any(|part| part == "..");
        is_plain.then(|| name.components().collect())
    }

    fn link_toolchain(&mut self, env: &Environment, name: &str) {
        let (name, by_entry) = name
            .strip_suffix("/*")
            .map_or((name, false), |it| (it, true));
        let Some(source) = self.source(env, name).filter(|it| it.exists()) else {
            return;
        };
        match by_entry {
            true => entries(&source)
                .filter(|entry| !entry.as_os_str().as_encoded_bytes().starts_with(b"."))
                .for_each(|entry| self.link(Path::new(name).join(&entry), source.join(&entry))),
            false => self.link(name.into(), source.clone()),
        }
        self.toolchains.push(source);
    }

    /// Has `~/name` lead to a path that the user has named, as it does outside.
    fn link_named(&mut self, env: &Environment, sandbox: &Sandbox, path: &Path, writable: bool) {
        let is_own = sandbox.state.iter().any(|state| path.starts_with(state));
        let Some(name) = self.usual_name(env, path).filter(|_| !is_own) else {
            return;
        };
        let mut caches = CACHES.split_whitespace().map(Path::new);
        let holds_cache = !writable && caches.clone().any(|cache| cache.starts_with(&name));
        if !writable && caches.any(|cache| cache == name) {
            return;
        }
        if holds_cache || name.as_os_str().is_empty() {
            for entry in entries(path) {
                self.link_named(env, sandbox, &path.join(entry), writable);
            }
        } else {
            self.link(name, path.into());
        }
    }

    fn link(&mut self, name: PathBuf, target: PathBuf) {
        // Such a name cannot be sent to the sandbox's first process.
        if name.to_str().and(target.to_str()).is_some() {
            self.contents.items.insert(name, Item::Link(target));
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().into())
}

pub(crate) fn add_java_property(env: &mut Environment, name: &str, value: &str) {
    let mut options = variable(env, "JAVA_TOOL_OPTIONS")
        .unwrap_or_default()
        .to_owned();
    options.push(format!(" -D{name}={value}"));
    set(env, "JAVA_TOOL_OPTIONS", options);
}
