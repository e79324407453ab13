//! The secrets that a run's agents and checks are given.

use std::{collections::VecDeque, fs, path::Path};

use subcrew_agent::Agent;
use subcrew_proto as pb;
use subcrew_sandbox::{Environment, Mask};

/// A copied file that is larger holds data, not settings.
const LARGEST_FILE: u64 = 1 << 20;
/// A copied folder may be a whole data set, so only this much of it is read, from the top down.
const MOST_ENTRIES: usize = 1000;
const MOST_BYTES: u64 = 4 << 20;
const SETTINGS: [&str; 12] = [
    "cfg",
    "conf",
    "env",
    "ini",
    "json",
    "key",
    "pem",
    "properties",
    "tfvars",
    "toml",
    "yaml",
    "yml",
];

/// Masks the secrets of an environment, of the agents' logins, and of the files that are copied into
/// worktrees or named as readable.
pub fn mask(environment: &Environment, workspace: &pb::Workspace) -> Mask {
    let logins = Agent::usual().flat_map(|agent| agent.login_texts(environment));
    let checkout = Path::new(&workspace.checkout);
    let readable = workspace
        .readable
        .iter()
        .filter(|it| checkout.join(it).is_file());
    let copied: Vec<_> = (workspace.copy.iter().chain(readable))
        .flat_map(|path| files(&checkout.join(path)))
        .collect();
    Mask::new(&logins.chain(environment.clone()).collect(), &copied)
}

/// The contents of a file, or of the settings under a folder.
fn files(top: &Path) -> Vec<Vec<u8>> {
    let mut pending = VecDeque::from([top.to_owned()]);
    let (mut contents, mut room) = (Vec::new(), MOST_BYTES);
    for _ in 0..MOST_ENTRIES {
        let Some(path) = pending.pop_front() else {
            break;
        };
        match path.metadata() {
            Ok(found) if found.is_dir() => {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                pending.extend(entries.take(MOST_ENTRIES).map(|entry| entry.path()));
            }
            _ if path != top && !holds_settings(&path) => {}
            Ok(found) if found.is_file() && found.len() <= LARGEST_FILE.min(room) => {
                room -= found.len();
                contents.extend(fs::read(&path));
            }
            _ => {}
        }
    }
    contents
}

/// In source code every long assignment would pass for a secret, and be hidden from reviewers.
fn holds_settings(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_lowercase();
    let ending = name.trim_start_matches('.').rsplit_once('.');
    name.starts_with(".env") || ending.is_none_or(|(_, ending)| SETTINGS.contains(&ending))
}
