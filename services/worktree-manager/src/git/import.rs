//! Commits that are made without a worktree or an index.

use anyhow::Result;

use super::{Author, Object, Repository, directory::quoted, repository::commit_message};
use crate::names::Sha;

/// What a commit is to have at a path.
pub enum Entry<'a> {
    Text(&'a str),
    Object(&'a Object),
    Nothing,
}

impl Repository {
    /// A commit that has the files of its first parent, and these texts at these paths.
    pub async fn commit_texts(
        &self,
        parents: &[Sha],
        files: &[(&str, &str)],
        message: &str,
        author: &Author,
    ) -> Result<Sha> {
        let files = files.iter().map(|&(path, text)| (path, Entry::Text(text)));
        self.commit_entries(parents, files.collect(), message, author)
            .await
    }

    pub async fn commit_entries(
        &self,
        parents: &[Sha],
        mut entries: Vec<(&str, Entry<'_>)>,
        message: &str,
        author: &Author,
    ) -> Result<Sha> {
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        let (who, message) = (author.ident(), data(&commit_message(message)));
        let mut script = format!("commit refs/unwritten\nmark :1\ncommitter {who} now\n{message}");
        for (number, parent) in parents.iter().enumerate() {
            script += &format!("{} {parent}\n", if number == 0 { "from" } else { "merge" });
        }
        // A folder may take the name of a file that goes.
        entries.sort_by_key(|(_, entry)| !matches!(entry, Entry::Nothing));
        for (path, entry) in entries {
            let path = quoted(path);
            script += &match entry {
                Entry::Text(text) => format!("M 100644 inline {path}\n{}", data(text)),
                Entry::Object(it) => format!("M {:o} {} {path}\n", it.mode, it.object),
                Entry::Nothing => format!("D {path}\n"),
            };
        }
        // The reset keeps the ref from being written.
        script += "get-mark :1\nreset refs/unwritten\n";
        let git = self.git("fast-import").setting("core.fsync=none");
        let git = git.args(["--quiet", "--date-format=now"]);
        git.input(script).sha().await
    }
}
