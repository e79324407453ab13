//! Index entries that git cannot update from a file: nested repositories, and paths of another kind.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Origin, Worktree, agent_git, listing::Listing};
use crate::{disk, git::Object, names::Sha};

/// How deep repositories may lie within each other.
const MAX_NESTING: usize = 32;
/// Git looks into a nested repository only if the index has a file there. This stands in for one.
const PLACEHOLDER: &str = ".subcrew-placeholder";

impl Worktree<'_> {
    /// Goes from a survey to one in which all that differs is a plain file, or gone.
    pub(super) async fn settle(&self, mut listing: Listing, origin: &Origin) -> Result<Listing> {
        for _ in 0..MAX_NESTING {
            let corrections = self.corrections(&listing, origin);
            if corrections.is_empty() {
                return Ok(listing);
            }
            self.set_entries(corrections).await?;
            listing = self.survey().await?;
        }
        bail!("the worktree has repositories nested more than {MAX_NESTING} deep")
    }

    /// Input for `update-index --index-info`, about the entries that git cannot update from a file.
    fn corrections(&self, listing: &Listing, origin: &Origin) -> Vec<u8> {
        // Any object will do where the entry is not to stay.
        let any = &origin.commit;
        let line = |mode, object: &Sha, path: &Path| {
            let object = object.clone();
            Object { mode, object }.at(path)
        };
        let removal = |path: &Path| line(0, any, path);
        let mut corrections = Vec::new();
        for entry in &listing.tracked {
            let path = &entry.path;
            if origin.is_private(path)
                || entry.gitlink().is_some() && self.is_stray_repository(path)
            {
                corrections.extend(removal(path));
            } else if let (Some(commit), true) = (entry.gitlink(), entry.unmerged) {
                // The stages come in order, so the base's side wins.
                corrections.extend(removal(path));
                corrections.extend(line(Object::SUBMODULE, commit, path));
            }
        }
        for path in &listing.changed {
            let exists = self.found(path).is_some();
            if disk::is_obstructed(&self.root, path) || exists && !self.is_file(path) {
                corrections.extend(removal(path));
            }
        }
        for folder in listing
            .nested
            .iter()
            .filter(|path| !origin.is_private(path))
        {
            corrections.extend(line(Object::FILE, any, &folder.join(PLACEHOLDER)));
        }
        corrections
    }

    /// A repository that the agent committed as if it were a submodule. Its files are wanted.
    fn is_stray_repository(&self, path: &Path) -> bool {
        let declared = agent_git::read(&self.root.join(".gitmodules")).unwrap_or_default();
        let mut values = declared.lines().filter_map(|line| line.split_once('='));
        self.root.join(path).join(".git").exists()
            && !values.any(|(_, value)| Path::new(value.trim().trim_matches('"')) == path)
    }

    pub(super) fn is_file(&self, path: &Path) -> bool {
        self.found(path)
            .is_some_and(|it| it.is_file() || it.is_symlink())
            && !disk::is_obstructed(&self.root, path)
    }
}
