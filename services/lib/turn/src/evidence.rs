//! A reply's citations, held against the commit and against what its agent really saw.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Component, Path},
};

use subcrew_agent::Seen;
use subcrew_proto as pb;

use crate::Reply;

/// What there is to cite of a path.
#[derive(Clone, Copy)]
enum Content {
    Text {
        lines: u32,
    },
    /// Nothing that a reviewer could open and read: a deleted, empty or binary file, a link or a
    /// submodule. The diff is all the evidence there is.
    Unreadable {
        lines: u32,
    },
}

impl Reply {
    /// The text and its citations. The worktree must not have been released yet.
    pub async fn verified(self, leased: pb::Leased) -> anyhow::Result<(String, Vec<pb::Citation>)> {
        let verified = tokio::task::spawn_blocking(move || {
            let (worktree, change) = (Path::new(&leased.path), leased.change.unwrap_or_default());
            let citations = verify(&self.text, worktree, &change, self.seen.as_deref());
            (self.text, citations)
        });
        Ok(verified.await?)
    }
}

/// `worktree` holds the commit. If a reviewer changed it, the review is void anyway.
fn verify(
    reply: &str,
    worktree: &Path,
    change: &pb::Change,
    seen: Option<&[Seen]>,
) -> Vec<pb::Citation> {
    let reply = reply.replace(&format!("{}/", worktree.display()), "");
    let changed: Vec<_> = change.files.iter().map(|file| file.path.as_str()).collect();
    let mut citations = subcrew_analysis::reply::citations(&reply, &changed);
    let mut contents = HashMap::new();
    for cited in &mut citations {
        let content = contents.entry(cited.path.clone()).or_insert_with(|| {
            match change.files.iter().find(|file| file.path == cited.path) {
                Some(file) if file.deleted => Some(Content::Unreadable {
                    lines: file.base_lines.max(1),
                }),
                _ => content(worktree, Path::new(&cited.path)).ok(),
            }
        });
        let Some(content @ (Content::Text { lines } | Content::Unreadable { lines })) = *content
        else {
            continue;
        };
        // Readers show the empty line after a file's last line end, so a range may include it.
        cited.exists =
            (1..=lines).contains(&cited.first) && (cited.first..=lines + 1).contains(&cited.last);
        if let (true, Content::Text { .. }, Some(seen)) = (cited.exists, content, seen) {
            cited.unread = !covers(seen, &cited.path, cited.first, cited.last.min(lines));
        }
    }
    citations
}

fn content(worktree: &Path, path: &Path) -> io::Result<Content> {
    let inside = |part| matches!(part, Component::Normal(name) if name != ".git");
    if !path.components().all(inside) {
        return Err(io::ErrorKind::NotFound.into());
    }
    let path = worktree.join(path);
    let unreadable = Content::Unreadable { lines: 1 };
    if !fs::symlink_metadata(&path)?.is_file() {
        return Ok(unreadable);
    }
    let mut file = BufReader::new(File::open(path)?);
    let start = file.fill_buf()?;
    // git's own test for a binary file.
    if start.is_empty() || start.contains(&0) {
        return Ok(unreadable);
    }
    let mut lines = 0;
    while file.skip_until(b'\n')? > 0 {
        lines += 1;
    }
    Ok(Content::Text { lines })
}

fn covers(seen: &[Seen], path: &str, first: u32, last: u32) -> bool {
    let mut ranges: Vec<_> = seen.iter().filter(|seen| seen.path == path).collect();
    ranges.sort_by_key(|range| range.first);
    let unseen = ranges
        .iter()
        .fold(first, |next, range| match range.first <= next {
            true => next.max(range.last.saturating_add(1)),
            false => next,
        });
    unseen > last
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the one citation in `reply` exists, is in the change, and is unread.
    fn facts(reply: &str, seen: Option<&[(u32, u32)]>) -> (bool, bool, bool) {
        let dir = tempfile::tempdir().unwrap();
        let worktree = dir.path().join("work");
        fs::create_dir(&worktree).unwrap();
        fs::write(dir.path().join("outside.py"), "1\n").unwrap();
        for (name, text) in [
            ("a.py", "1\n2\n3\n4\n"),
            ("old.py", "1\n"),
            ("empty.py", ""),
        ] {
            fs::write(worktree.join(name), text).unwrap();
        }
        let file = |path: &str, base_lines| pb::change::File {
            path: path.into(),
            deleted: base_lines > 0,
            base_lines,
        };
        let change = pb::Change {
            files: vec![file("a.py", 0), file("empty.py", 0), file("gone.py", 7)],
            ..Default::default()
        };
        let range = |&(first, last)| Seen {
            path: "a.py".into(),
            first,
            last,
        };
        let seen: Option<Vec<_>> = seen.map(|seen| seen.iter().map(range).collect());
        let reply = reply.replace("ROOT", worktree.to_str().unwrap());
        let [cited] = &verify(&reply, &worktree, &change, seen.as_deref())[..] else {
            panic!("{reply} has not one citation");
        };
        (cited.exists, cited.in_change, cited.unread)
    }

    #[test]
    fn a_citation_must_name_lines_of_the_commit() {
        for real in [
            "a.py:4",
            "a.py:2-5",
            "ROOT/a.py:1",
            "empty.py:1",
            "gone.py:7",
        ] {
            assert_eq!(facts(real, None), (true, true, false), "{real}");
        }
        for invented in ["a.py:0", "a.py:5", "a.py:1-99", "a.py:3-2", "gone.py:8"] {
            assert_eq!(facts(invented, None), (false, true, false), "{invented}");
        }
        assert_eq!(facts("old.py:1", None), (true, false, false));
        assert_eq!(facts("../outside.py:1", None), (false, false, false));
    }

    #[test]
    fn every_cited_line_must_have_been_seen_where_it_could_be() {
        assert_eq!(
            facts("a.py:1-4", Some(&[(3, 4), (1, 2)])),
            (true, true, false)
        );
        assert_eq!(
            facts("a.py:1-4", Some(&[(1, 2), (4, 4)])),
            (true, true, true)
        );
        assert_eq!(facts("a.py:3", Some(&[])), (true, true, true));
        assert_eq!(facts("gone.py:1", Some(&[])), (true, true, false));
    }
}
