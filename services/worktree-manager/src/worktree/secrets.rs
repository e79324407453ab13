//! The secrets that a turn's work would add to the project.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;
use subcrew_sandbox::{Mask, Secret};

use super::{
    Worktree,
    conversions::Conversions,
    history::History,
    search::{self, Findings, Place, identity},
};
use crate::{
    disk,
    git::{Author, Files, Object},
    names::Sha,
};

/// What counts as a secret in a task's work.
#[derive(Clone)]
pub struct Secrets {
    pub mask: Mask,
    /// What this commit holds already is none.
    pub base: Sha,
    /// Nor is what the commit holds that the turn began with.
    pub start: Sha,
    /// Nor is anything in this name and address, which every commit has.
    pub author: Author,
}

impl Worktree<'_> {
    /// Reads them as they are on disk, which takes no git. Of a file that is to be encrypted, only the
    /// name counts.
    pub(super) async fn secrets_in_files(
        &self,
        paths: Vec<&PathBuf>,
        conversions: &Conversions,
        secrets: &Secrets,
    ) -> Result<Findings> {
        let is_encrypted = |path: &PathBuf| {
            let filter = conversions.filters.get(path);
            filter.is_some_and(|it| self.repository.user.encrypts(it))
        };
        let files = Vec::from_iter(paths.into_iter().map(|it| (it.clone(), is_encrypted(it))));
        let mask = secrets.mask.clone();
        let read = move |root: &Path| {
            let mut found = Findings::default();
            for (path, is_encrypted) in files {
                let place = Place::File(path.clone());
                search::in_name(&path, &mask).for_each(|it| found.add(&place, it));
                let path = root.join(path);
                if path.is_symlink() || path.is_file() && !is_encrypted {
                    search::in_file(&path, &mask, |it| found.add(&place, it))?;
                }
            }
            Ok(found)
        };
        let found = disk::off_thread(&self.root, read).await?;
        self.only_new(found, secrets).await
    }

    /// Reads them as the manager's index has them.
    pub(super) async fn secrets_in_index(
        &self,
        paths: BTreeSet<&PathBuf>,
        secrets: &Secrets,
    ) -> Result<Findings> {
        let mut found = Findings::default();
        if paths.is_empty() {
            return Ok(found);
        }
        let mut entries = self.tracked().await?.tracked;
        entries.retain(|entry| entry.gitlink().is_none() && paths.contains(&entry.path));
        // A path may hold a line's end, so each is given by its number.
        let numbered = entries.iter().enumerate();
        let objects = numbered.map(|(n, entry)| format!("{} {n}\n", entry.object.object));
        let objects = String::from_iter(objects).into();
        search::in_objects(self.repository, objects, &secrets.mask, |place, secret| {
            if let Place::CommittedFile(number) = place
                && let Ok(number) = number.to_string_lossy().parse::<usize>()
            {
                found.add(&Place::File(entries[number].path.clone()), secret);
            }
        })
        .await?;
        self.only_new(found, secrets).await
    }

    /// Reads every object that a push of the commits would send.
    pub(super) async fn secrets_in_history(
        &self,
        history: History<'_>,
        secrets: &Secrets,
    ) -> Result<Findings> {
        let list = self.repository.git("rev-list").arg("--objects");
        let (objects, mut found) = (history.select(list).run().await?, Findings::default());
        let in_every_commit = format!("{} {}", secrets.author.ident(), secrets.start);
        search::in_objects(self.repository, objects, &secrets.mask, |place, secret| {
            let is_usual = || in_every_commit.contains(&*String::from_utf8_lossy(&secret.value));
            if *place != Place::Message || !is_usual() {
                found.add(place, secret);
            }
        })
        .await?;
        self.only_new(found, secrets).await
    }

    /// Drops the values that the base holds, or the commit that the turn began with.
    async fn only_new(&self, mut found: Findings, secrets: &Secrets) -> Result<Findings> {
        let (mask, mut new) = (&secrets.mask, found.values());
        let names = found.files();
        let names = BTreeSet::from_iter(names.iter().filter_map(|path| path.file_name()));
        let mut read = BTreeSet::new();
        for commit in [&secrets.base, &secrets.start] {
            if new.is_empty() || !read.insert(commit.to_string()) {
                continue;
            }
            let mut files = Files::clone(&*self.repository.files(commit).await?);
            (files.keys().flat_map(|path| search::in_name(path, mask))).for_each(strike(&mut new));
            files
                .retain(|_, it| it.mode != Object::SUBMODULE && read.insert(it.object.to_string()));
            // A file that was edited or moved is the likeliest place, and spares reading the rest.
            let (likely, rest): (Vec<_>, Vec<_>) = files.iter().partition(|(path, _)| {
                path.file_name().is_some_and(|it| names.contains(it)) || !self.is_file(path)
            });
            for files in [&likely, &rest] {
                if !new.is_empty() {
                    let objects = files.iter().map(|(_, it)| format!("{}\n", it.object));
                    let (objects, mut strike) = (String::from_iter(objects), strike(&mut new));
                    search::in_objects(self.repository, objects.into(), mask, |_, it| strike(it))
                        .await?;
                }
            }
            if !new.is_empty() {
                let likely = likely.into_iter().map(|(path, _)| path.clone()).collect();
                self.behind_pointers(commit, likely, mask, &mut new).await?;
            }
        }
        found.retain(&new);
        Ok(found)
    }

    /// Strikes from `values` those that the files hold which a filter such as Git LFS keeps elsewhere.
    async fn behind_pointers(
        &self,
        commit: &Sha,
        paths: BTreeSet<PathBuf>,
        mask: &Mask,
        values: &mut BTreeSet<Vec<u8>>,
    ) -> Result<()> {
        let user = &self.repository.user;
        for (path, filter) in self.conversions(&paths).await?.filters {
            if user.has_filter(&filter) && !user.encrypts(&filter) {
                let mut name = OsString::from(format!("{commit}:"));
                name.push(path);
                let git = self.filtering_git("cat-file").arg("--filters").arg(name);
                let read = git.stream(|output| search::in_stream(output, mask, strike(values)));
                if let Err(error) = read.await {
                    tracing::debug!("{error:#}");
                }
            }
        }
        Ok(())
    }
}

fn strike(values: &mut BTreeSet<Vec<u8>>) -> impl FnMut(Secret) {
    |secret| {
        values.remove(identity(&secret.value));
    }
}
