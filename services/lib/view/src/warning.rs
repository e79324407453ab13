//! Words for files that were not committed, and for what workers saw beside their jobs.

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, UnsavedCause};

const MOST_NAMES: usize = 20;
const UNGUARDED: &str = "while an agent or a check ran without a sandbox";

/// A line for each file, with the reason why it is not in the commit.
pub fn unsaved(files: &[pb::Unsaved]) -> String {
    let line = |file: &pb::Unsaved| {
        let megabytes = file.bytes.div_ceil(1 << 20);
        let why = match file.cause() {
            UnsavedCause::Secret if file.line == 0 => format!("its name holds {}", file.kind),
            UnsavedCause::Secret => format!("it holds {}", file.kind),
            UnsavedCause::SecretInHistory => {
                format!("it held {} in a commit, which is not kept", file.kind)
            }
            UnsavedCause::Ignored | UnsavedCause::Unspecified => "git ignores it".into(),
            UnsavedCause::Submodule => "it lies in a submodule, which is read-only".into(),
            UnsavedCause::Refused => {
                return format!("the project's remote refuses this work: {}", file.kind);
            }
            UnsavedCause::Copied => "it is a copy from the user's checkout".into(),
            UnsavedCause::NoFilter => "the filter that encrypts it is not set up in git".into(),
            UnsavedCause::TooLarge if file.files > 1 => {
                format!("{} new files, of {megabytes} MiB", file.files)
            }
            UnsavedCause::TooLarge => format!("a file of {megabytes} MiB"),
        };
        match file.line {
            0 => format!("{}: {why}", file.path),
            line => format!("{}:{line}: {why}", file.path),
        }
    };
    Vec::from_iter(files.iter().map(line)).join("\n")
}

/// What a person can do about work that still holds a secret.
pub fn secret_stays(files: &[pb::Unsaved]) -> String {
    format!(
        "{}\n\nNo approval lets a secret into a commit; it only gives the implementer another round. \
         Answer with what to do instead, such as to read the value from the environment, or to have a \
         test make its key at run time. Or edit the file in the task's worktree, and approve. If the \
         value is harmless and must be in the repository, commit it yourself and run `subcrew sync`: \
         what the base holds does not count.",
        unsaved(files)
    )
}

pub fn left_out(files: &[pb::Unsaved]) -> String {
    let names = names(files.iter().map(|file| &file.path));
    format!("an implementer's changes to these files are in no commit, as it was told: {names}")
}

pub fn branches_moved(branches: &[String]) -> String {
    format!(
        "your branches moved {UNGUARDED}: {}. If you did not move them, it did, and nobody has \
         reviewed that; `git reflog` has the way back",
        names(branches.iter())
    )
}

pub fn checkout_changed(files: &[String]) -> String {
    let names = names(files.iter());
    format!(
        "files of your checkout changed {UNGUARDED}: {names}. If you did not change them, it did"
    )
}

pub fn set_aside(refs: &[String]) -> String {
    format!(
        "changes that were made by hand in a task's worktree are not in the commit that went on; \
         they are saved as {}",
        names(refs.iter())
    )
}

pub fn worktree_damaged(folders: &[String]) -> String {
    format!(
        "a power cut may have damaged a task's worktree, so the task goes on from its last saved \
         commit; the files are set aside in {}",
        names(folders.iter())
    )
}

pub fn format_failed(endings: &[String]) -> String {
    let ending = names(endings.iter());
    format!(
        "`format` failed after an implementer's turn ({ending}), so that work went on as it was"
    )
}

pub fn hook_refused(task: &str, outputs: &[String]) -> String {
    format!(
        "a commit hook of the project refuses the work of {task} or its message, and subcrew has saved \
         that work all the same. The hook said: {}",
        names(outputs.iter())
    )
}

fn names<'a>(all: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = all.len().saturating_sub(MOST_NAMES);
    let shown = Vec::from_iter(all.take(MOST_NAMES).map(|name| shorten(name, 300))).join(", ");
    match more {
        0 => shown,
        _ => format!("{shown}, and {more} more"),
    }
}

/// What a person can do about commits on a run's branch that are not the run's.
pub fn branch_moved(branch: &str, left_at: &str) -> String {
    format!(
        "{branch} is not where subcrew left it. Keep what it holds under another name with \
         `git branch NAME {branch}`, and put it back with `git branch --force {branch} {left_at}`"
    )
}
