//! The git directory in which a pull request's commits are built, and its transfers with the forge.
//!
//! In local mode it is the user's repository. In a cluster it is a bare clone that may be lost at any time.

use std::path::PathBuf;

use base64::{Engine, prelude::BASE64_STANDARD};
use subcrew_git::{Git, NeedsPerson, Remote, Sha, Update};
use subcrew_proto::ForgeFaultCause as Cause;

use crate::{Mode, Service, api::Api, fault::Fault};

type Result<T> = std::result::Result<T, Fault>;

pub struct Repository {
    pub git_dir: PathBuf,
    /// The project's remote, if that is not `git_dir` itself.
    project: Option<Remote>,
    /// On the forge, each with its name: where the base is, and where branches are pushed to.
    base: (Remote, String),
    head: (Remote, String),
    /// What the refs that keep fetched commits begin with.
    keeper: String,
}

/// Git gives no more than words, which the runner sorts into those that need a person and the rest.
fn transfer_fault(lasting: Cause) -> impl Fn(anyhow::Error) -> Fault {
    move |error| match error.is::<NeedsPerson>() {
        true => Fault::new(lasting, format!("{error:#}")),
        false => Fault::new(Cause::Down, format!("{error:#}")),
    }
}

impl Repository {
    /// `keeper` is a run's id, or another name under `refs/subcrew/`.
    pub fn new(
        service: &Service,
        project: &str,
        remote: &str,
        keeper: &str,
        api: &Api,
    ) -> Result<Self> {
        let forge = &api.forge;
        let login = BASE64_STANDARD.encode(format!("x-access-token:{}", api.token()));
        let reach = |url: &str| {
            let header = format!("Authorization: Basic {login}");
            Remote::parse(url).map(|remote| remote.with_header(&forge.url, header))
        };
        let on_forge = |name: &String| {
            anyhow::Ok((reach(&format!("{}/{name}.git", forge.url))?, name.clone()))
        };
        let (git_dir, project) = match &*service.mode {
            Mode::Local(_) => (remote.into(), None),
            Mode::Cluster(clones) => {
                let own = [&forge.repository, &forge.head_repository];
                let is_remote = |name: &&String| {
                    let path = remote
                        .trim_end_matches('/')
                        .trim_end_matches(".git")
                        .to_lowercase();
                    let rest = path.strip_suffix(&name.to_lowercase());
                    rest.is_some_and(|rest| rest.ends_with([':', '/']) && rest.contains('@'))
                };
                // The service has no SSH key, and needs none for what is on the forge.
                let remote = match own.into_iter().find(is_remote) {
                    Some(name) => on_forge(name)?.0,
                    None => reach(remote)?,
                };
                (clones.join(format!("{project}.git")), Some(remote))
            }
        };
        Ok(Self {
            git_dir,
            project,
            base: on_forge(&forge.repository)?,
            head: on_forge(&forge.head_repository)?,
            keeper: format!("refs/subcrew/{keeper}/forge-"),
        })
    }

    async fn tip_at(&self, remote: &Remote, branch: &str) -> Result<Option<Sha>> {
        let name = format!("refs/heads/{branch}");
        let refs = remote
            .refs(&self.git_dir, std::slice::from_ref(&name))
            .await;
        Ok(refs
            .map_err(transfer_fault(Cause::WeakToken))?
            .remove(&name))
    }

    async fn fetch(&self, remote: &Remote, commit: &Sha, name: &str) -> Result<()> {
        if self.project.is_some() && !self.git_dir.join("refs").is_dir() {
            let format = if commit.is_sha256() { "sha256" } else { "sha1" };
            std::fs::create_dir_all(&self.git_dir).map_err(anyhow::Error::from)?;
            let init = Git::new(&self.git_dir, "init").args(["--quiet", "--bare", "--template="]);
            init.arg(format!("--object-format={format}")).run().await?;
        }
        // With the commit at hand, git only sets the ref.
        let fetched = remote.fetch(&self.git_dir, format!("+{commit}:{}{name}\n", self.keeper));
        fetched.await.map_err(transfer_fault(Cause::Git))
    }

    /// Where the pull request's branch is on the forge, if it exists.
    pub async fn branch_tip(&self, branch: &str) -> Result<Option<Sha>> {
        self.tip_at(&self.head.0, branch).await
    }

    pub async fn fetch_branch(&self, tip: &Sha) -> Result<()> {
        self.fetch(&self.head.0, tip, "branch").await
    }

    /// Returns the base's tip.
    pub async fn fetch_base(&self, branch: &str) -> Result<Sha> {
        let (remote, name) = &self.base;
        let Some(tip) = self.tip_at(remote, branch).await? else {
            let words = format!("{name} has no branch {branch}; push it, or name another base");
            return Err(Fault::new(Cause::BranchDeleted, words));
        };
        self.fetch(remote, &tip, "base").await.and(Ok(tip))
    }

    /// Brings a commit of the run here.
    pub async fn fetch_work(&self, commit: &Sha) -> Result<()> {
        match &self.project {
            Some(remote) => self.fetch(remote, commit, "work").await,
            None => Ok(()),
        }
    }

    /// Puts a fetched commit where the hosts can get it.
    pub async fn share(&self, commit: &Sha, name: &str) -> Result<()> {
        let Some(remote) = &self.project else {
            return Ok(());
        };
        let update = [(format!("{}{name}", self.keeper), Update::Set(commit))];
        let pushed = remote.push(&self.git_dir, &update, &[], false).await;
        pushed.map_err(transfer_fault(Cause::PushRefused))
    }

    /// Moves the branch forward to `to`, unless someone has moved it from `from` meanwhile.
    pub async fn push(&self, branch: &str, from: Option<&Sha>, to: &Sha) -> Result<()> {
        if let Some(from) = from
            && !self.contains(to, from).await?
        {
            let words = format!("a push to {branch} would drop {from}, so there is none");
            return Err(Fault::new(Cause::ForeignCommit, words));
        }
        let (remote, name) = &self.head;
        // The forge has only just said where the branch is, so it is not down.
        let refused = |error| {
            let words = format!(
                "the push to {branch} of {name} failed, and the run keeps the work: {error:#}"
            );
            Fault::new(Cause::PushRefused, words)
        };
        remote
            .push_large_files(&self.git_dir, to)
            .await
            .map_err(refused)?;
        let update = [(format!("refs/heads/{branch}"), Update::Move { from, to })];
        remote
            .push(&self.git_dir, &update, &[], false)
            .await
            .map_err(refused)?;
        let keep = Git::new(&self.git_dir, "update-ref").arg(format!("{}branch", self.keeper));
        keep.arg(to.as_str()).run().await?;
        Ok(())
    }

    /// Whether `earlier` is `later` or one of its ancestors.
    pub async fn contains(&self, later: &Sha, earlier: &Sha) -> Result<bool> {
        let git = Git::new(&self.git_dir, "merge-base").arg("--is-ancestor");
        let output = git
            .args([earlier.as_str(), later.as_str()])
            .output()
            .await?;
        match output.code() {
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(output.error().into()),
        }
    }

    /// Those that `tip` has and `base` lacks.
    pub async fn commits_beyond(&self, tip: &Sha, base: &Sha) -> Result<Vec<Sha>> {
        let listed =
            Git::new(&self.git_dir, "rev-list").args([format!("{base}..{tip}"), "--".into()]);
        let listed = listed.run().await?;
        let lines = listed.split_inclusive(|byte| *byte == b'\n');
        lines.map(|line| Ok(Sha::read(line)?)).collect()
    }

    /// The files in which a merge of the two would conflict. A forge's own word on that comes late,
    /// and Gitea's is also no for a draft.
    pub async fn conflicts(&self, base: &Sha, tip: &Sha) -> Result<Vec<String>> {
        const MOST: usize = 100;
        let scratch = std::env::temp_dir();
        let merge = subcrew_git::merge(&self.git_dir, &scratch, [base, tip], |git| git);
        Ok(merge.await?.conflicts.into_iter().take(MOST).collect())
    }
}
