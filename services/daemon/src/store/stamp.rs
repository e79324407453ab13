//! What the stored files looked like when local mode last stopped in good order.

use std::{fs, os::unix::fs::MetadataExt, path::PathBuf};

use serde_json::{Value, json};
use subcrew_client::home::Home;
use walkdir::WalkDir;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastStop {
    /// A crash, a power cut, or a version that left no stamp.
    Unknown,
    /// In good order, but files have changed since.
    Changed,
    /// In good order, and no file has changed, but the machine has restarted.
    Rebooted,
    Untouched,
}

fn path(home: &Home) -> PathBuf {
    home.nats_dir().join("stamp")
}

fn files(home: &Home) -> Value {
    let roots = [home.nats_store(), home.mirror()];
    let roots = roots.into_iter().chain(home.database_files());
    let found = roots.flat_map(|root| WalkDir::new(root).sort_by_file_name());
    let found = found.flatten().flat_map(|entry| entry.metadata());
    let describe = |it: fs::Metadata| json!([it.ino(), it.len(), it.ctime(), it.ctime_nsec()]);
    found.filter(fs::Metadata::is_file).map(describe).collect()
}

/// Without a stamp the next start only takes longer, so a failure is of no account.
pub fn leave(home: &Home) {
    let stamp = json!({"boot": subcrew_host::boot_id(), "files": files(home)});
    let _ = fs::write(path(home), stamp.to_string());
}

pub fn read(home: &Home) -> LastStop {
    let text = fs::read(path(home)).unwrap_or_default();
    match serde_json::from_slice::<Value>(&text) {
        Err(_) => LastStop::Unknown,
        Ok(stamp) if stamp["files"] != files(home) => LastStop::Changed,
        Ok(stamp) if stamp["boot"] != subcrew_host::boot_id() => LastStop::Rebooted,
        Ok(_) => LastStop::Untouched,
    }
}

pub fn remove(home: &Home) {
    let _ = fs::remove_file(path(home));
}
