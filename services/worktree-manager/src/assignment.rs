//! A job, with the names in it checked.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use subcrew_host::{Host, Owner};
use subcrew_proto as pb;
use subcrew_sandbox::Mask;
use tokio::sync::{OnceCell, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    blobs::Blobs,
    fault::{needs_person, unless_cancelled},
    git::{self, Author, Remote, Repository, UserSettings},
    names::{Id, Sha, transit_prefix, transit_ref},
    permits::Demand,
    worktree::Secrets,
};

/// Who uses a worktree: all that is needed to save the work when the runner is gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    pub project: Id,
    pub run: Id,
    pub node: Id,
    pub job: u32,
    pub lease: u32,
    pub remote: Remote,
    pub author: Author,
    /// The user's checkout, whose git settings apply. Empty in a cluster.
    #[serde(default)]
    pub checkout: PathBuf,
    /// Whose environment the check and git's filters get.
    #[serde(default)]
    pub owners: Vec<Owner>,
    /// What is copied from the checkout, and may hold secrets.
    #[serde(default)]
    pub copy: Vec<String>,
    #[serde(default)]
    pub readable: Vec<String>,
}

impl Holder {
    pub fn transit_ref(&self, lease: u32) -> String {
        transit_ref(&self.run, &self.node, lease)
    }

    /// What the names of its node's transit refs begin with.
    pub fn transit_prefix(&self) -> String {
        format!("{}{}/", transit_prefix(&self.run), self.node)
    }

    /// For one that was recorded, perhaps before its repository moved.
    pub fn follow_move(&mut self, host: &Host) -> Result<()> {
        let places = host.places(self.project.as_str());
        let follow = |path: &Path| {
            let mut path = path.to_string_lossy().into_owned();
            places.follow(&mut path);
            path
        };
        self.checkout = follow(&self.checkout).into();
        if let Some(git_dir) = self.remote.path() {
            self.remote = Remote::parse(&follow(git_dir))?;
        }
        Ok(())
    }

    pub fn is_for_node_of(&self, other: &Holder) -> bool {
        self.project == other.project && self.node == other.node
    }

    pub fn mask(&self, host: &Host) -> Result<Mask> {
        let workspace = pb::Workspace {
            checkout: self.checkout.to_string_lossy().into(),
            copy: self.copy.clone(),
            readable: self.readable.clone(),
            ..pb::Workspace::default()
        };
        let environment = host.environment(&self.owners)?;
        Ok(subcrew_host::mask(&environment, &workspace))
    }

    /// What must stay out of the work of a task that builds on `base`.
    pub fn secrets(&self, host: &Host, base: &Sha, start: &Sha) -> Result<Secrets> {
        Ok(Secrets {
            mask: self.mask(host)?,
            base: base.clone(),
            start: start.clone(),
            author: self.author.clone(),
        })
    }

    /// The project's clone. `sample` is any of its commits, and tells the object format.
    pub async fn repository(&self, host: &Host, sample: &Sha) -> Result<Arc<Repository>> {
        let dir = host.project_dir(self.project.as_str());
        if let Some(path) = self.remote.path()
            && host.is_replaced(self.project.as_str(), path)
        {
            return Err(needs_person(format!(
                "another repository is now at {}; if the project's has moved, run any subcrew \
                 command in it",
                path.display()
            )));
        }
        let mut repository = Repository::open(&dir, self.remote.clone(), sample).await?;
        if let Some(git_dir) = self.remote.path().filter(|_| self.checkout.is_absolute()) {
            let environment = host.environment(&self.owners)?;
            repository.follow(UserSettings::read(&self.checkout, git_dir, environment).await?)?;
        }
        Ok(Arc::new(repository))
    }
}

pub struct Assignment {
    pub host: Host,
    pub holder: Holder,
    pub config: pb::Config,
    pub workspace: pb::Workspace,
    pub reach: pb::Reach,
    pub cancel: CancellationToken,
    /// What the answer points to.
    pub blobs: Blobs,
    pub demand: watch::Sender<Demand>,
    /// What the run's owner should be told.
    notices: Mutex<Vec<pb::Notice>>,
    repository: OnceCell<Arc<Repository>>,
}

impl Assignment {
    pub fn new(host: &Host, job: &pb::Job, cancel: CancellationToken) -> Result<Self> {
        let (mut config, mut remote) = (job.config.clone().unwrap_or_default(), job.remote.clone());
        let places = host.places(Id::parse(&job.project)?.as_str());
        places.follow_config(&mut config);
        places.follow(&mut remote);
        let workspace = config.workspace.clone().unwrap_or_default();
        let holder = Holder {
            project: Id::parse(&job.project)?,
            run: Id::parse(&job.run)?,
            node: Id::parse(&job.node)?,
            job: job.id,
            lease: job.lease,
            remote: Remote::parse(&remote)?,
            author: Author::new(&workspace.author_name, &workspace.author_email),
            checkout: workspace.checkout.clone().into(),
            owners: Owner::of(job),
            copy: workspace.copy.clone(),
            readable: workspace.readable.clone(),
        };
        Ok(Self {
            host: host.clone(),
            holder,
            config,
            workspace,
            reach: job.reach.clone().unwrap_or_default(),
            cancel,
            blobs: Blobs::default(),
            demand: watch::Sender::default(),
            notices: Mutex::default(),
            repository: OnceCell::new(),
        })
    }

    /// The same job for work beside its own, which can be called off alone and whose notices nobody needs.
    pub fn aside(&self) -> Self {
        Self {
            host: self.host.clone(),
            holder: self.holder.clone(),
            config: self.config.clone(),
            workspace: self.workspace.clone(),
            reach: self.reach.clone(),
            cancel: self.cancel.child_token(),
            blobs: Blobs::default(),
            notices: Mutex::default(),
            demand: self.demand.clone(),
            repository: self.repository.clone(),
        }
    }

    /// The clone for `holder`. For the job's own run it is opened once, since that reads the user's settings.
    pub async fn open(&self, holder: &Holder, sample: &Sha) -> Result<Arc<Repository>> {
        let open = || holder.repository(&self.host, sample);
        match holder.run == self.holder.run {
            true => self.repository.get_or_try_init(open).await.cloned(),
            false => open().await,
        }
    }

    /// The project's clone, with these commits in it.
    pub async fn repository(&self, first: &Sha, more: &[&Sha]) -> Result<Arc<Repository>> {
        let repository = self.open(&self.holder, first).await?;
        let wanted = [&[first], more].concat();
        unless_cancelled(&self.cancel, repository.fetch(&wanted)).await?;
        Ok(repository)
    }

    pub fn notice(&self, kind: pb::NoticeKind, names: Vec<String>) {
        if let (Ok(mut notices), false) = (self.notices.lock(), names.is_empty()) {
            let kind = kind.into();
            notices.push(pb::Notice { kind, names });
        }
    }

    /// Takes back the notices about `name`.
    pub fn retract_notice(&self, name: &String) {
        if let Ok(mut notices) = self.notices.lock() {
            notices.retain(|notice| !notice.names.contains(name));
        }
    }

    pub fn take_notices(&self) -> Vec<pb::Notice> {
        (self.notices.lock()).map_or(Vec::new(), |mut notices| std::mem::take(&mut notices))
    }

    pub fn mask(&self) -> Result<Mask> {
        self.holder.mask(&self.host)
    }

    pub async fn edits(
        &self,
        repository: &Repository,
        from: &Sha,
        to: &Sha,
    ) -> Result<Vec<pb::FileEdit>> {
        let (files, mask) = (repository.files(from).await?, self.mask()?);
        git::edits(repository.dir(), [from, to], &files, &self.config, &mask).await
    }

    /// Keeps the masked diff between two commits as a blob, and returns its name.
    pub async fn diff_blob(&self, repository: &Repository, from: &Sha, to: &Sha) -> Result<String> {
        let diff = repository.diff(from, to).await?;
        Ok(self.blobs.add(self.mask()?.text(&diff).into_bytes()))
    }
}
