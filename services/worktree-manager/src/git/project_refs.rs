//! The project's branches and tags, which every worktree gets. Tests ask git for such things as
//! `origin/main` or the last release.

use std::{fs, path::PathBuf};

use anyhow::Result;

use super::Repository;
use crate::{
    disk,
    names::{Id, Sha},
};

const WANTED: [&str; 3] = ["refs/heads/", "refs/remotes/", "refs/tags/"];
const OWN_BRANCHES: &str = "refs/heads/subcrew/";

/// A ref, and the object or the other ref that it points to.
pub enum ProjectRef {
    Direct(String, Sha),
    Symbolic(String, String),
}

impl Repository {
    fn refs_file(&self, run: &Id) -> PathBuf {
        self.dir.join("refs-of-runs").join(run.as_str())
    }

    /// The refs as they were when this host first needed them for `run`. The clone has their objects.
    pub async fn project_refs(&self, run: &Id) -> Result<Vec<ProjectRef>> {
        let file = self.refs_file(run);
        if let Ok(listed) = fs::read_to_string(&file) {
            return Ok(self.read_refs(&listed));
        }
        let listed = self.remote.listing(&self.dir, &["--symref"], &[]).await?;
        let is_wanted = |line: &&str| {
            let name = line.rsplit('\t').next().unwrap_or_default();
            let is_listed = name == "HEAD" || WANTED.iter().any(|it| name.starts_with(it));
            is_listed && !name.starts_with(OWN_BRANCHES) && !name.ends_with("^{}")
        };
        let listed = Vec::from_iter(listed.lines().filter(is_wanted)).join("\n");
        let refs = self.read_refs(&listed);
        let objects = refs.iter().filter_map(|found| match found {
            ProjectRef::Direct(_, object) => Some(object),
            ProjectRef::Symbolic(..) => None,
        });
        self.fetch(&Vec::from_iter(objects)).await?;
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        disk::replace(&file, &self.dir, listed.as_bytes())?;
        Ok(refs)
    }

    /// Those of the user's own repository keep their names. Those of a cluster's remote are named as
    /// in a clone of it.
    fn read_refs(&self, listed: &str) -> Vec<ProjectRef> {
        let is_origin = !self.user.checkout.is_absolute();
        let tracking = |name: &str| {
            let branch = name.strip_prefix("refs/heads/").filter(|_| is_origin)?;
            Some(format!("refs/remotes/origin/{branch}"))
        };
        let mut refs = Vec::new();
        for (value, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            let is_remotes = name.starts_with("refs/remotes/");
            match (value.strip_prefix("ref: "), Sha::parse(value)) {
                _ if is_origin && is_remotes => {}
                (Some(target), _) if name == "HEAD" => {
                    let head = "refs/remotes/origin/HEAD";
                    refs.extend(tracking(target).map(|it| ProjectRef::Symbolic(head.into(), it)));
                }
                (Some(target), _)
                    if is_remotes && name.ends_with("/HEAD") && !name.contains("..") =>
                {
                    refs.push(ProjectRef::Symbolic(name.into(), target.into()));
                }
                (None, Ok(object)) if name != "HEAD" => {
                    refs.extend(tracking(name).map(|it| ProjectRef::Direct(it, object.clone())));
                    refs.push(ProjectRef::Direct(name.into(), object));
                }
                _ => {}
            }
        }
        refs
    }
}
