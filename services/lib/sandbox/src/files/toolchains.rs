//! The programs that a launch can name, and the files that they need, wherever they are installed.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::system;
use crate::home::Home;
use crate::process::Launch;
use crate::script::has_script_ending;
use crate::{Sandbox, is_script, variable};

/// Variables that name a toolchain or certificates.
const VARIABLES: &str = "ANDROID_HOME ANDROID_NDK_HOME ANDROID_SDK_ROOT ASDF_DATA_DIR ASDF_DIR \
    AWS_CA_BUNDLE CARGO_HTTP_CAINFO CODEX_CA_CERTIFICATE CONDA_PREFIX CUDA_HOME CURL_CA_BUNDLE \
    DOTNET_ROOT FNM_DIR GEM_HOME GEM_PATH GIT_EXEC_PATH GIT_SSL_CAINFO GOROOT GRADLE_HOME JAVA_HOME \
    LD_PRELOAD M2_HOME MAVEN_HOME MISE_DATA_DIR NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS NVM_DIR PIP_CERT \
    PIP_CONSTRAINT PLAYWRIGHT_BROWSERS_PATH PYENV_ROOT PYTHONHOME RBENV_ROOT REQUESTS_CA_BUNDLE \
    RUSTUP_HOME SDKMAN_DIR SSL_CERT_DIR SSL_CERT_FILE UV_PYTHON_INSTALL_DIR VIRTUAL_ENV VOLTA_HOME";

/// Variables that list folders of libraries, which may be other projects of the user's.
const LIBRARIES: &str = "CLASSPATH CPATH LD_LIBRARY_PATH LIBRARY_PATH NODE_PATH PERL5LIB PIP_FIND_LINKS PKG_CONFIG_PATH PYTHONPATH";
/// How far such a folder is searched for credentials.
const DEEPEST: usize = 4;
const MOST_ENTRIES: usize = 5000;

/// A folder that has `bin` and one of these is an installation, and is shown whole.
const MARKS: [&str; 9] = [
    "pyvenv.cfg",
    "conda-meta",
    "include/node",
    "pkg/tool",
    "lib/rustlib",
    "lib/modules",
    "bin/m2.conf",
    "bin/flutter",
    "init.d/readme.txt",
];
/// Of any other, programs find their parts in these.
const BESIDE_BIN: [&str; 3] = ["lib", "lib64", "libexec"];

/// How the names of credentials start.
const CREDENTIALS: [&str; 9] = [
    ".condarc",
    ".env",
    ".netrc",
    ".npmrc",
    ".pypirc",
    "auth.json",
    "auth.toml",
    "credentials",
    "secrets.",
];
/// More that an installation keeps for its owner: npm's settings, and other projects' packages.
const NOT_THE_TOOLCHAINS: [&str; 3] = ["etc/npmrc", "envs", "store"];

/// Folders that hold far more than one program's files.
const TOO_WIDE: [&str; 9] = [
    "/dev", "/home", "/media", "/mnt", "/proc", "/run", "/srv", "/tmp", "/var/tmp",
];
const MOST_SCRIPTS_BESIDE: usize = 100;

#[derive(Default)]
pub(crate) struct Toolchains {
    pub needed: BTreeSet<PathBuf>,
    /// Paths that lead into a checkout. Only the way there is shown.
    pub in_checkouts: BTreeSet<PathBuf>,
    /// What lies among the needed files, and may hold a login.
    pub credentials: Vec<PathBuf>,
    /// The folders of scripts.
    pub listed: Vec<PathBuf>,
    /// The user's home folder, and their checkouts. No folder that holds one of them is shown.
    users: Vec<PathBuf>,
}

impl Toolchains {
    pub fn of(launch: &Launch, sandbox: &Sandbox, home: &Home) -> Toolchains {
        let users = home.users.iter().chain(&sandbox.checkouts);
        let mut found = Toolchains {
            users: users.flat_map(|path| path.canonicalize()).collect(),
            ..Toolchains::default()
        };
        let holds_home =
            |folder: &Path| home.users.as_ref().is_some_and(|it| it.starts_with(folder));
        let paths = |name| {
            let value = variable(&launch.env, name);
            value.into_iter().flat_map(std::env::split_paths)
        };
        for path in VARIABLES.split_whitespace().flat_map(paths) {
            found.show(&path);
        }
        for folder in LIBRARIES.split_whitespace().flat_map(paths) {
            found.libraries(&folder);
        }
        for folder in &home.toolchains {
            found.show(folder);
        }
        // An agent could put a link to anything in these.
        let is_the_users = |path: &PathBuf| {
            let mut own = sandbox.state.iter().chain([&launch.dir]);
            !own.any(|folder| path.starts_with(folder))
        };
        let kept = sandbox.kept.iter().map(|folder| folder.join("bin"));
        for folder in paths("PATH").chain(kept).filter(is_the_users) {
            found.folder_of_programs(&folder);
        }
        found.programs(named_in(launch).into_iter().filter(is_the_users));
        // A command that was linked or installed from the checkout must not run the checkout's code.
        let checkouts = Vec::from_iter(sandbox.checkouts.iter().flat_map(|it| it.canonicalize()));
        let is_outside = |path: &PathBuf| {
            let real = path.canonicalize().unwrap_or_default();
            !checkouts
                .iter()
                .any(|it| real.starts_with(it) && !holds_home(it))
        };
        (found.needed, found.in_checkouts) = found.needed.into_iter().partition(is_outside);
        found.listed.retain(is_outside);
        let arguments = launch.argv.iter().map(PathBuf::from);
        found.programs(
            arguments
                .filter(|path| path.is_absolute())
                .filter(is_the_users),
        );
        found.needed.retain(is_the_users);
        found
    }

    fn programs(&mut self, paths: impl Iterator<Item = PathBuf>) {
        for path in paths {
            self.program(&path);
            self.scripts_beside(&path);
        }
    }

    fn is_too_wide(&self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else {
            return true;
        };
        let wide = TOO_WIDE.iter().map(Path::new);
        let mut wide = wide.chain(self.users.iter().map(PathBuf::as_path));
        real.starts_with("/proc")
            || real.starts_with("/dev")
            || wide.any(|it| it.starts_with(&real))
    }

    /// Says whether it is new, and the user's own.
    fn show(&mut self, path: &Path) -> bool {
        if !path.is_absolute()
            || self.is_too_wide(path)
            || !self.needed.insert(path.into())
            || is_the_systems(path)
        {
            return false;
        }
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        self.credentials.extend(
            entries
                .map(|it| it.path())
                .filter(|it| holds_credentials(it)),
        );
        let others = NOT_THE_TOOLCHAINS.iter().map(|name| path.join(name));
        self.credentials
            .extend(others.filter(|it| it.exists() && !is_executable(it)));
        true
    }

    fn libraries(&mut self, folder: &Path) {
        if !self.show(folder) {
            return;
        }
        self.credentials.retain(|it| it.parent() != Some(folder));
        let entries = WalkDir::new(folder).max_depth(DEEPEST).into_iter();
        let entries =
            entries.filter_entry(|it| !it.path().parent().is_some_and(|it| it.ends_with(".git")));
        let paths = entries
            .flatten()
            .take(MOST_ENTRIES)
            .map(|it| it.into_path());
        self.credentials
            .extend(paths.filter(|it| it.ends_with(".git") || holds_credentials(it)));
    }

    fn folder_of_programs(&mut self, folder: &Path) {
        let real = folder.canonicalize().ok().filter(|_| folder.is_absolute());
        let Some(real) = real.filter(|it| !self.needed.contains(folder) && !self.is_too_wide(it))
        else {
            return;
        };
        // Thousands of links lie in the system's own, and lead to its own files.
        if ["/usr/bin", "/usr/sbin", "/nix"]
            .iter()
            .any(|it| real.starts_with(it))
        {
            self.show(folder);
            return;
        }
        self.installation(&real);
        // A version manager such as pyenv, wherever it is installed.
        let manager = real.parent().filter(|_| real.ends_with("shims"));
        if let Some(manager) =
            manager.filter(|it| it.join("versions").is_dir() || it.join("installs").is_dir())
        {
            self.show(manager);
        }
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let (programs, others): (Vec<_>, Vec<_>) = (entries.map(|it| it.path()))
            .partition(|it| is_executable(it) || has_script_ending(it));
        // Any folder can be in `PATH`, and only its programs are shown, by the fewest rules.
        let is_installed =
            is_the_systems(&real) || self.needed.iter().any(|it| real.starts_with(it));
        if is_installed || others.len() <= programs.len() {
            self.show(folder);
            let others = others
                .into_iter()
                .filter(|it| !is_installed && !it.is_symlink());
            self.credentials.extend(others);
        } else {
            self.needed.extend(programs.iter().cloned());
        }
        for link in programs.iter().filter(|it| it.is_symlink()) {
            self.program(link);
        }
    }

    fn program(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else {
            return;
        };
        if !self.is_too_wide(path) {
            self.needed.insert(path.into());
        }
        if let Some(folder) = real.parent().filter(|_| real.is_file()) {
            self.installation(folder);
        }
    }

    /// Shows what the programs in the real `folder` load.
    fn installation(&mut self, folder: &Path) {
        if is_the_systems(folder) {
            return;
        }
        let packages = folder.ancestors().filter(|it| it.ends_with("node_modules"));
        if let Some(packages) = packages.last() {
            self.show(packages);
            return;
        }
        let holds_programs = ["bin", "sbin", "shims"]
            .iter()
            .any(|it| folder.ends_with(it));
        let Some(top) = folder.parent().filter(|_| holds_programs) else {
            return;
        };
        if self.needed.contains(top) || self.is_too_wide(top) {
            return;
        }
        if MARKS.iter().any(|mark| top.join(mark).exists()) {
            self.show(top);
            // A Python environment borrows its interpreter.
            self.program(&top.join("bin/python"));
        } else if !top.join(".git").exists() {
            for name in BESIDE_BIN {
                self.show(&top.join(name));
            }
        }
    }

    /// A script may load others. What else lies in its folder stays hidden.
    fn scripts_beside(&mut self, script: &Path) {
        let real = script.canonicalize().unwrap_or_default();
        let Some(folder) = real.parent().filter(|_| is_script(&real)) else {
            return;
        };
        let is_checkout = folder.join(".git").exists();
        if self.is_too_wide(folder) && !is_checkout {
            return;
        }
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let files = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()));
        let scripts = files.map(|it| it.path()).filter(|it| has_script_ending(it));
        self.needed.extend(scripts.take(MOST_SCRIPTS_BESIDE));
        self.listed.push(folder.into());
    }
}

/// The scripts and programs that a launch's shell line names by their whole path, or from `~`.
pub(crate) fn named_in(launch: &Launch) -> Vec<PathBuf> {
    let line = match &launch.argv[..] {
        [_, flag, line, ..] if flag == "-c" || flag == "-lc" => line.to_string_lossy(),
        _ => return Vec::new(),
    };
    let home = variable(&launch.env, "HOME").map(Path::new);
    let paths = crate::script::words(&line).filter_map(|word| {
        let mut from_home = ["~/", "$HOME/", "${HOME}/"].into_iter();
        match from_home.find_map(|start| word.strip_prefix(start)) {
            Some(rest) => Some(home?.join(rest)),
            None => Some(PathBuf::from(word)).filter(|path| path.is_absolute()),
        }
    });
    paths
        .filter(|path| path.is_file() && (is_script(path) || is_executable(path)))
        .collect()
}

/// Users install things of their own in `/opt` and `/usr/local`.
fn is_the_systems(path: &Path) -> bool {
    let is_users = path.starts_with("/opt")
        || path.starts_with("/usr/local") && !path.starts_with("/usr/local/bin");
    !is_users && system::FOLDERS.iter().any(|it| path.starts_with(it))
}

/// A program, or a module, may have such a name too.
fn holds_credentials(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_code = || {
        has_script_ending(path)
            || name.ends_with(".pyc")
            || is_executable(path) && !name.starts_with('.')
    };
    CREDENTIALS.iter().any(|start| name.starts_with(start)) && path.is_file() && !is_code()
}

fn is_executable(path: &Path) -> bool {
    (path.metadata()).is_ok_and(|found| found.is_file() && found.mode() & 0o100 != 0)
}
