//! What a push changes, and why one was refused.

use crate::{Output, Sha, needs_person};

/// A change to one ref of the remote.
pub enum Update<'a> {
    /// Whatever it holds.
    Set(&'a Sha),
    /// Only to a descendant of what it holds.
    FastForward(&'a Sha),
    /// Only from this commit; `None` is a ref that does not exist.
    Move {
        from: Option<&'a Sha>,
        to: &'a Sha,
    },
    Delete {
        from: &'a Sha,
    },
}

/// The last arguments of a `git push`.
pub fn args(remote: &str, updates: &[(String, Update)]) -> Vec<String> {
    let (mut options, mut refspecs) = (Vec::new(), Vec::new());
    for (name, update) in updates {
        let (refspec, expected) = match update {
            Update::Set(to) => (format!("+{to}:{name}"), None),
            Update::FastForward(to) => (format!("{to}:{name}"), None),
            Update::Move { from, to } => {
                (format!("{to}:{name}"), Some(from.map_or("", Sha::as_str)))
            }
            Update::Delete { from } => (format!(":{name}"), Some(from.as_str())),
        };
        options.extend(expected.map(|from| format!("--force-with-lease={name}:{from}")));
        refspecs.push(refspec);
    }
    [options, vec!["--".into(), remote.into()], refspecs].concat()
}

/// The remote's own hooks or rules have turned a push down. They may take one that holds something else.
#[derive(Debug, thiserror::Error)]
#[error("the remote refuses {name}: {words}")]
pub struct Rejected {
    name: String,
    pub words: String,
}

/// Why a push has failed. With `--porcelain`, git gives the reason for each ref on stdout.
pub fn failure(output: &Output) -> anyhow::Error {
    refusal(output).unwrap_or_else(|| output.error())
}

fn refusal(output: &Output) -> Option<anyhow::Error> {
    let report = String::from_utf8_lossy(&output.stdout);
    let line = report.lines().find_map(|line| line.strip_prefix("!\t"))?;
    let (refspec, reason) = line.split_once('\t')?;
    let name = refspec.rsplit(':').next()?;
    let name = name.strip_prefix("refs/heads/").unwrap_or(name);
    let is_for_good = reason.contains("declined") || reason.contains("hidden ref");
    Some(
        if reason.contains("checked out") || reason.contains("current branch") {
            needs_person(format!(
                "the branch {name} is checked out, so subcrew does not touch it; \
             switch that checkout to another branch, or run `git switch --detach` there"
            ))
        } else if reason.contains("stale info") {
            needs_person(format!(
                "{name} is not where subcrew left it; keep what it holds under another name, \
             and put it back, or delete it if this run has not published it yet"
            ))
        } else if is_for_good || output.says(&["exists; cannot create"]) {
            let (name, words) = (name.into(), format!("{reason} {}", output.stderr));
            Rejected { name, words }.into()
        } else {
            output
                .error()
                .context(format!("{name} was not pushed: {reason}"))
        },
    )
}
