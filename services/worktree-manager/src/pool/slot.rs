//! One place in the pool, held by one task at a time.

use std::{fs, io, path::PathBuf, sync::Arc, time::SystemTime};

use anyhow::{Context, Result, ensure};
use subcrew_host::{Host, Owner};
use subcrew_proto::HAND_OVER_NOTE;
use subcrew_sandbox::process;

use super::{Implementer, Phase, Record, Role, TurnState};
use crate::{
    assignment::{Assignment, Holder},
    disk::{self, Guard},
    git::{Repository, Update},
    names::{HAND_OFF, Id, Sha},
    worktree::{Origin, Snapshot, Worktree},
};

/// The folders of a project that hold the agents' worktrees, and those for checks.
pub const WORKTREES: &str = "worktrees";
pub const CHECKS: &str = "checks";
const RECORD: &str = "record.json";
pub(super) const GUARD: &str = "guard";
pub(super) const PROCESSES: &str = "processes";

pub struct Slot {
    pub(super) host: Host,
    /// No other worktree of the host has it.
    pub number: u32,
    /// Absent if the slot has no worktree.
    pub record: Option<Record>,
    _guard: Guard,
}

/// The slots of all projects are numbered together. No project can have this name.
pub fn slots_dir(host: &Host) -> PathBuf {
    host.project_dir(".slots")
}

pub(super) fn dir(host: &Host, number: u32) -> PathBuf {
    slots_dir(host).join(number.to_string())
}

pub fn read_record(host: &Host, number: u32) -> Result<Option<Record>> {
    let path = dir(host, number).join(RECORD);
    let read = || match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => {
            let mut record: Record = serde_json::from_slice(&bytes?)?;
            record.holder.follow_move(host).map(|()| Some(record))
        }
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

impl Slot {
    pub async fn take(host: &Host, number: u32) -> Result<Self> {
        let guard = Guard::take(&dir(host, number).join(GUARD)).await?;
        Self::new(host, number, guard)
    }

    pub fn try_take(host: &Host, number: u32) -> Result<Option<Self>> {
        let guard = Guard::try_take(&dir(host, number).join(GUARD))?;
        guard
            .map(|guard| Self::new(host, number, guard))
            .transpose()
    }

    fn new(host: &Host, number: u32, guard: Guard) -> Result<Self> {
        Ok(Self {
            host: host.clone(),
            number,
            record: read_record(host, number)?,
            _guard: guard,
        })
    }

    pub fn write(&mut self, record: Record) -> Result<()> {
        let (dir, turn) = (self.dir(), Owner::turn(self.number));
        // In this order, no crash leaves an environment that no record answers for.
        if !record.is_leased() {
            self.host.forget_environment(&turn)?;
        }
        disk::replace(&dir.join(RECORD), &dir, &serde_json::to_vec(&record)?)?;
        let record = self.record.insert(record);
        // A run that is cancelled loses its environment at once, but its work is yet to be searched for
        // the secrets in that environment, and to pass through the user's filters.
        if let Some(TurnState {
            phase: Phase::Leased,
            role: Role::Implementer(_),
            ..
        }) = record.turn
        {
            for owner in &record.holder.owners {
                self.host.share_environment(owner, &turn)?;
            }
        }
        Ok(())
    }

    /// Whether it has a worktree whose record passes `test`.
    pub fn is(&self, test: impl FnOnce(&Record) -> bool) -> bool {
        self.record.as_ref().is_some_and(test)
    }

    pub fn turn(&self) -> Option<&TurnState> {
        self.record.as_ref()?.turn.as_ref()
    }

    pub fn is_for_node_of(&self, holder: &Holder) -> bool {
        self.is(|last| last.holder.is_for_node_of(holder))
    }

    fn dir(&self) -> PathBuf {
        dir(&self.host, self.number)
    }

    /// No file of its worktree is older.
    pub fn first_used(&self) -> io::Result<SystemTime> {
        self.dir().join(GUARD).metadata()?.modified()
    }

    /// What the worktree's processes run under.
    pub fn lock(&self) -> PathBuf {
        self.dir().join(PROCESSES)
    }

    /// What a failed `setup` printed.
    pub fn setup_output(&self) -> PathBuf {
        self.dir().join("setup-output")
    }

    /// The hand-off note of the implementer that has the worktree.
    pub fn hand_off(&self) -> PathBuf {
        self.dir().join("hand-off")
    }

    /// How the user's checkout was when a turn without a sandbox began.
    pub fn checkout_state(&self) -> PathBuf {
        self.dir().join("checkout-state")
    }

    pub fn root(&self, project: &Id) -> PathBuf {
        let dir = self.host.project_dir(project.as_str());
        let is_for_checks = self.is(|it| it.checks.is_some());
        let kind = if is_for_checks { CHECKS } else { WORKTREES };
        dir.join(kind).join(self.number.to_string())
    }

    pub fn worktree<'a>(&self, repository: &'a Repository, project: &Id) -> Worktree<'a> {
        Worktree::new(repository, self.root(project), self.dir())
    }

    /// The clone for `holder`, shared with the job at hand if there is one.
    pub(super) async fn repository(
        &self,
        job: Option<&Assignment>,
        holder: &Holder,
        sample: &Sha,
    ) -> Result<Arc<Repository>> {
        match job {
            Some(job) => job.open(holder, sample).await,
            None => holder.repository(&self.host, sample).await,
        }
    }

    pub async fn end_processes(&self) -> Result<()> {
        Ok(process::end_all(&self.lock()).await?)
    }

    /// Ends the worktree's processes, and the lease if there is one.
    pub async fn reclaim(&mut self) -> Result<()> {
        match self.is(Record::is_leased) {
            true => self.end_turn(Phase::Reclaimed, None).await,
            false => self.end_processes().await,
        }
    }

    /// Ends the worktree's processes and saves an implementer's work. Only then is `phase` recorded.
    pub async fn end_turn(&mut self, phase: Phase, job: Option<&Assignment>) -> Result<()> {
        self.end_processes().await?;
        let Some(mut record) = self.record.clone() else {
            return Ok(());
        };
        let Some(turn) = &mut record.turn else {
            return Ok(());
        };
        turn.phase = phase;
        if let Role::Reader {
            read_only: true, ..
        } = turn.role
        {
            turn.left_at = Some(turn.origin.commit.clone());
            return self.write(record);
        }
        let holder = &Holder {
            owners: [&[Owner::turn(self.number)], &record.holder.owners[..]].concat(),
            ..record.holder.clone()
        };
        let repository = self.repository(job, holder, &turn.origin.commit).await?;
        let worktree = self.worktree(&repository, &holder.project);
        match &mut turn.role {
            Role::Implementer(implementer) => {
                let save = self.save_work(&repository, holder, &turn.origin, implementer);
                let root = self.root(&holder.project);
                let unsaved = || format!("cannot save the work, which stays in {}", root.display());
                implementer.snapshot = Some(save.await.with_context(unsaved)?);
            }
            // Nobody waits for the verdict of a review that was taken back.
            Role::Reader { .. } if phase == Phase::Reclaimed => {}
            Role::Reader { tree_changed, .. } => {
                *tree_changed = worktree.has_changed(&turn.origin).await?;
            }
        }
        turn.left_at = worktree.agent_refs().head;
        self.write(record)
    }

    /// Commits what an implementer has left, and pushes that with its other branches and its hand-off note.
    async fn save_work(
        &self,
        repository: &Repository,
        holder: &Holder,
        origin: &Origin,
        implementer: &Implementer,
    ) -> Result<Snapshot> {
        let earlier = implementer.snapshot.as_ref();
        // The clone has these, unless somebody has deleted it.
        let built_on = earlier.iter().map(|it| &it.commit).chain(&origin.merging);
        let built_on = Vec::from_iter(built_on.chain([&origin.commit]));
        repository.fetch(&built_on).await?;
        let secrets = holder.secrets(&self.host, &implementer.base, &origin.commit)?;
        let worktree = self.worktree(repository, &holder.project);
        let snapshot = worktree.snapshot(origin, &implementer.scope, &secrets, earlier);
        let snapshot = snapshot.await?;
        Box::pin(self.push_or_keep(repository, holder, implementer, snapshot)).await
    }

    pub(super) async fn push_work(
        &self,
        repository: &Repository,
        holder: &Holder,
        snapshot: &Snapshot,
    ) -> Result<()> {
        let name = holder.transit_ref(holder.lease);
        let mut updates = vec![(name.clone(), Update::Set(&snapshot.commit))];
        for (tip, number) in snapshot.aside.iter().zip(1..) {
            updates.push((format!("{name}-aside-{number}"), Update::Set(tip)));
        }
        // The note's commit stands on top of the work. Nothing is built on it, so no note reaches a result.
        let note = fs::read_to_string(self.hand_off()).unwrap_or_default();
        let note_commit;
        if !note.is_empty() {
            let (run, node) = (&holder.run, &holder.node);
            let message = format!("Note how to go on\n\nSubcrew-Run: {run}\nSubcrew-Node: {node}");
            let (work, files) = ([snapshot.commit.clone()], [(HAND_OVER_NOTE, &*note)]);
            note_commit = repository
                .commit_texts(&work, &files, &message, &holder.author)
                .await?;
            updates.push((format!("{name}{HAND_OFF}"), Update::Set(&note_commit)));
        }
        repository.push(&updates).await
    }

    /// Removes the worktree, and returns the bytes that it took up.
    pub async fn vacate(mut self) -> Result<u64> {
        if let Some(name) = self.save_changes_by_hand(None).await? {
            tracing::warn!(
                "changes by hand in worktree {} are saved as {name}",
                self.number
            );
        }
        let Some(record) = self.record.clone() else {
            return Ok(0);
        };
        ensure!(!record.is_leased(), "a leased worktree cannot be removed");
        self.end_processes().await?;
        // A cache that was half removed must never be used.
        let (root, dir) = (self.root(&record.holder.project), self.dir());
        let trash = root.with_extension("trash");
        disk::remove(&trash).await?;
        if root.exists() {
            fs::rename(&root, &trash)?;
        }
        let bytes = disk::size(&trash).await + disk::size(&dir).await;
        disk::remove(&trash).await?;
        for entry in fs::read_dir(&dir)? {
            let entry = entry?;
            // Others may be waiting on the guard's file.
            if entry.file_name() != GUARD {
                disk::remove(&entry.path()).await?;
            }
        }
        Ok(bytes)
    }
}
