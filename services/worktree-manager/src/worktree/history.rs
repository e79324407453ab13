//! Whether an agent's own commits may be kept. If not, their files go into one commit of the manager's.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use subcrew_analysis::leftovers::{LARGEST_FILE, MOST_NEW_FILES};

use super::{Origin, Scope, Worktree};
use crate::{
    git::{self, Git, fields},
    names::Sha,
};

const LONGEST_MESSAGE: usize = 16 << 10;

/// The commits up to `tip` that came after the `known` ones.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub tip: &'a Sha,
    pub known: &'a [&'a Sha],
}

impl History<'_> {
    pub(super) fn select(self, git: Git) -> Git {
        let known = self.known.iter().map(|commit| format!("^{commit}"));
        git.arg(self.tip.as_str()).args(known).arg("--")
    }
}

impl Worktree<'_> {
    /// False if any of the commits has a copied file, one that is `left_out`, one that did not pass
    /// through its filter, or more than the limits allow.
    pub(super) async fn may_keep(
        &self,
        history: History<'_>,
        origin: &Origin,
        scope: &Scope,
        left_out: &BTreeSet<PathBuf>,
    ) -> Result<bool> {
        let names = [
            "-z",
            "-c",
            "--root",
            "--name-only",
            "--no-renames",
            "--format=",
        ];
        let touched = history.select(self.repository.git("log").args(names)).run();
        let limit = format!("--filter=blob:limit={}", LARGEST_FILE + 1);
        let huge = self.repository.git("rev-list").arg(limit);
        let huge = huge.args(["--objects", "--quiet", "--filter-print-omitted"]);
        let (touched, huge) = tokio::try_join!(touched, history.select(huge).run())?;
        let touched: BTreeSet<_> = fields(&touched).map(git::path).collect();

        let filters = self.conversions(&touched).await?.filters;
        Ok(
            (scope.may_be_large || huge.is_empty() && touched.len() <= MOST_NEW_FILES)
                && !(touched.iter()).any(|path| origin.is_private(path) || left_out.contains(path))
                && !(filters.values()).any(|filter| self.needs_filter(filter)),
        )
    }

    /// The messages of the commits, oldest first.
    pub(super) async fn messages(&self, history: History<'_>) -> Result<String> {
        let git = self.repository.git("log");
        let git = git.args(["--reverse", "--no-merges", "--format=%B"]);
        let output = history.select(git).limit(LONGEST_MESSAGE).output().await?;
        let text = String::from_utf8_lossy(&output.stdout);
        // No mask would know a secret that is cut short.
        let is_cut = output.stdout.len() == LONGEST_MESSAGE;
        let whole = text.trim_end_matches(|it| is_cut && it != '\n');
        Ok(whole.trim().into())
    }
}
