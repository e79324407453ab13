//! A git that needs no store: a commit's name holds its tree, and a merge's follows from its parents.
//! So the oracle can tell from the log what a worker really checked or merged.

use std::hash::{DefaultHasher, Hash, Hasher};

const BASE_TREE: u64 = 1;

pub fn commit(tree: u64, salt: u64) -> String {
    format!("{tree:016x}{salt:024x}")
}

pub fn base() -> String {
    commit(BASE_TREE, 0)
}

pub fn tree(commit: &str) -> String {
    format!("{:0<40}", &commit[..16])
}

pub fn merge(head: &str, work: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (head, work).hash(&mut hasher);
    let hash = hasher.finish();
    match head == base() {
        // Nothing else is merged yet, so the work's tree stays as it is.
        true => format!("{}{hash:024x}", &work[..16]),
        false => commit(hash, hash),
    }
}
