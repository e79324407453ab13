//! The views of files as Landlock's rules, which can only grant.

use std::fs;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Files, View};

/// What a program may do with a path and all beneath it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Rule(pub PathBuf, pub Right);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Right {
    /// See the names in folders.
    List,
    Read,
    Write,
}

fn right(view: View) -> Option<Right> {
    match view {
        View::Needed | View::Readable => Some(Right::Read),
        View::Writable => Some(Right::Write),
        View::Private | View::Secret | View::Checkout | View::StandIn | View::State => None,
    }
}

impl Files {
    pub fn rules(&self) -> Vec<Rule> {
        let listed = self.listed.iter();
        let mut rules = Vec::from_iter(listed.map(|it| Rule(it.clone(), Right::List)));
        for (path, view) in &self.views {
            if let Some(right) = right(*view) {
                self.grant(path, right, &mut rules);
            }
        }
        // Such a name cannot be sent to the sandbox's first process.
        rules.retain(|Rule(path, _)| path.to_str().is_some());
        rules
    }

    /// A folder that holds something with fewer rights is granted entry by entry.
    fn grant(&self, path: &Path, granted: Right, rules: &mut Vec<Rule>) {
        let after = (self.views).range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
        let mut inside = after.take_while(|(other, _)| other.starts_with(path));
        if inside.all(|(_, view)| right(*view) >= Some(granted)) {
            return rules.push(Rule(path.into(), granted));
        }
        rules.push(Rule(path.into(), Right::List));
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if !is_link && !self.views.contains_key(&entry.path()) {
                self.grant(&entry.path(), granted, rules);
            }
        }
    }
}
