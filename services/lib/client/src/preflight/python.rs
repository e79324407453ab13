//! Python environments in which the checkout itself is installed.
//!
//! Tests in such an environment import the checkout, or a copy of it, wherever they run. The folders of
//! that code are therefore put into `PYTHONPATH`, which a worktree gets with its own in their place.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::project::Repository;

/// Prints the import path, and the folders that packages were installed from.
const ASK: &str = "\
import sys
path = [folder for folder in sys.path if folder]
sys.path[:] = path
import importlib.metadata, json, urllib.parse
records = [json.loads(it.read_text('direct_url.json') or '{}') for it in importlib.metadata.distributions()]
urls = [urllib.parse.urlparse(it['url']) for it in records if 'dir_info' in it]
print(json.dumps([path, [urllib.parse.unquote(url.path) for url in urls]]))";

/// The `PYTHONPATH` that a run needs, if this shell's will not do.
pub fn import_path(check: &str, repository: &Repository) -> Option<OsString> {
    repository.git.find(&["ls-files", "--", ":(top)*.py"])?;
    let checkouts = repository.shared().ok()?;
    let in_checkout = |folder: &PathBuf| {
        let is_library = folder.iter().any(|part| part == "site-packages");
        let mut above = folder.ancestors();
        !is_library
            && checkouts
                .iter()
                .any(|checkout| folder.starts_with(checkout))
            && !above.any(subcrew_host::is_python_environment)
    };
    let real = |folders: Vec<PathBuf>| {
        let real = folders.into_iter().flat_map(|it| it.canonicalize());
        Vec::from_iter(real.filter(in_checkout))
    };
    let mut folders = Vec::new();
    for (imported, projects) in interpreters(check).iter().filter_map(|it| ask(it)) {
        folders.extend(real(imported));
        for project in real(projects) {
            if !folders.iter().any(|it| it.starts_with(&project)) {
                folders.push(code_of(project));
            }
        }
    }
    let own = env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
    let own: Vec<_> = own.iter().flat_map(env::split_paths).collect();
    folders.retain(|folder| !own.contains(folder));
    (!folders.is_empty()).then(|| env::join_paths(own.iter().chain(&folders)).ok())?
}

/// The shell's Python, and those beside the programs that the check names by their paths.
fn interpreters(check: &str) -> Vec<PathBuf> {
    let named = check.split([' ', '"', '\'']).map(Path::new);
    let beside = named.filter(|path| path.is_absolute() && path.is_file());
    let beside = beside.map(|program| program.with_file_name("python3"));
    beside.chain(["python3".into()]).collect()
}

fn ask(python: &Path) -> Option<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut command = Command::new(python);
    let output = command
        .args(["-B", "-c", ASK])
        .stdin(Stdio::null())
        .output();
    serde_json::from_slice(&output.ok()?.stdout).ok()
}

/// The folder that a project's packages lie in.
fn code_of(project: PathBuf) -> PathBuf {
    let has_python = |folder: &PathBuf| {
        let mut paths = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path());
        paths.any(|it| it.join("__init__.py").exists() || it.extension() == Some("py".as_ref()))
    };
    let usual = ["src", "python", "lib"].map(|name| project.join(name));
    usual.into_iter().find(has_python).unwrap_or(project)
}
