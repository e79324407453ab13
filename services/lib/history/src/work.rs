//! A run's branch, as a list of steps in a repository.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use subcrew_domain::proof::Commit;
use subcrew_git::{Git, Sha, fields};

use crate::{Story, story::Task};

pub struct Work {
    pub(crate) git_dir: PathBuf,
    pub(crate) story: Story,
    /// The run's first base, and then each commit of its first-parent history.
    pub(crate) steps: Vec<Step>,
    /// False if git has pruned the run's commits, so that only the log tells of their trees.
    pub(crate) is_present: bool,
}

pub(crate) struct Step {
    pub commit: Sha,
    pub tree: Sha,
    parents: Vec<Sha>,
    /// The commit whose history it brings in: the base, or what a sync merged. Such history is never rewritten.
    pub brings: Option<Sha>,
    /// The paths in which it differs from the step before.
    pub paths: Vec<String>,
}

/// A commit as `rev-list` gives it.
pub(crate) struct Listed {
    pub commit: Sha,
    pub tree: Sha,
    pub parents: Vec<Sha>,
    pub email: String,
    pub message: String,
}

impl Listed {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl Work {
    pub async fn read(git_dir: &Path, story: Story) -> Result<Self> {
        let bases = story.bases.iter().map(|base| Sha::parse(base));
        let bases = bases.collect::<Result<Vec<_>, _>>()?;
        let base = bases.first().context("the events have no start of a run")?;
        let head = Sha::parse(&story.head)?;
        let mut work = Self {
            git_dir: git_dir.into(),
            story,
            steps: Vec::new(),
            is_present: false,
        };
        let found = work.git("cat-file").args(["-e", head.as_str()]).output();
        work.is_present = found.await?.code() == Some(0);
        let step = |commit, tree, parents| Step {
            commit,
            tree,
            parents,
            brings: None,
            paths: Vec::new(),
        };
        let mut steps = vec![step(base.clone(), work.tree_of(base).await?, Vec::new())];
        steps[0].brings = Some(base.clone());
        if !work.is_present {
            for merge in &work.story.merges {
                let parents = merge.parents.iter().flat_map(|it| Sha::parse(it)).collect();
                steps.push(step(
                    Sha::parse(&merge.commit)?,
                    Sha::parse(&merge.tree)?,
                    parents,
                ));
            }
            return Ok(Self { steps, ..work });
        }
        let range = ["--first-parent", "--reverse", &format!("{base}..{head}")];
        let merges = work.list(&range).await?;
        let mut paths = work.changed_paths(&merges).await?;
        for merge in merges {
            let paths = paths.remove(merge.commit.as_str()).unwrap_or_default();
            steps.push(Step {
                paths,
                ..step(merge.commit, merge.tree, merge.parents)
            });
        }
        for base in &bases[1..] {
            for step in &mut steps {
                if work.contains(&step.commit, base).await? {
                    step.brings.get_or_insert(base.clone());
                    break;
                }
            }
        }
        Ok(Self { steps, ..work })
    }

    /// The commits of the run's branch, for [`subcrew_domain::proof::prove`]. If git has pruned them, they
    /// are as the log has them.
    pub fn merges(&self) -> Vec<Commit> {
        let merges = self.steps.iter().filter(|step| !step.parents.is_empty());
        let commit = |step: &Step| Commit {
            sha: step.commit.to_string(),
            tree: step.tree.to_string(),
            parents: step.parents.iter().map(Sha::to_string).collect(),
        };
        merges.map(commit).collect()
    }

    /// The paths that the run's branch changes.
    pub(crate) fn paths(&self) -> BTreeSet<&str> {
        let paths = self.steps.iter().flat_map(|step| &step.paths);
        paths.map(String::as_str).collect()
    }

    /// The commit that the run started from.
    pub fn first_base(&self) -> &Sha {
        &self.steps[0].commit
    }

    pub(crate) fn last_step(&self) -> usize {
        self.steps.len() - 1
    }

    pub(crate) fn task(&self, step: usize) -> Option<(&String, &Task)> {
        let node = self.story.nodes.get(self.steps[step].commit.as_str())?;
        self.story.tasks.get_key_value(node)
    }

    /// The run's merges and its agents' commits.
    pub async fn own_commits(&self) -> Result<HashSet<String>> {
        let mut commits = self
            .story
            .merges
            .iter()
            .map(|it| it.commit.clone())
            .collect();
        if self.is_present {
            let git = self.git("rev-list").args([&self.story.head, "--not"]);
            let listed = String::from_utf8(git.args(&self.story.bases).arg("--").run().await?)?;
            commits = listed.lines().map(String::from).collect();
        }
        Ok(commits)
    }

    pub(crate) fn git(&self, verb: &str) -> Git {
        Git::new(&self.git_dir, verb).env("GIT_NO_REPLACE_OBJECTS", "1")
    }

    pub(crate) async fn tree_of(&self, commit: &Sha) -> Result<Sha> {
        let git = self.git("rev-parse").arg("--verify");
        git.arg(format!("{commit}^{{tree}}")).sha().await
    }

    /// Whether `earlier` is `later` or one of its ancestors.
    pub(crate) async fn contains(&self, later: &Sha, earlier: &Sha) -> Result<bool> {
        if later == earlier {
            return Ok(true);
        }
        let git = self.git("merge-base").arg("--is-ancestor");
        let output = git
            .args([earlier.as_str(), later.as_str()])
            .output()
            .await?;
        match output.code() {
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(output.error()),
        }
    }

    pub(crate) async fn list(&self, selection: &[&str]) -> Result<Vec<Listed>> {
        let format = [
            "--no-commit-header",
            "--encoding=UTF-8",
            "--format=%H %T %P%n%ae%n%B%x00",
        ];
        let git = self.git("rev-list").args(format).args(selection).arg("--");
        let listed = String::from_utf8_lossy(&git.run().await?).into_owned();
        let records = listed.split('\0').map(str::trim_start);
        let read = |record: &str| {
            let mut parts = record.splitn(3, '\n');
            let mut names = parts.next()?.split_whitespace().flat_map(Sha::parse);
            Some(Listed {
                commit: names.next()?,
                tree: names.next()?,
                parents: names.collect(),
                email: parts.next()?.into(),
                message: parts.next().unwrap_or_default().trim().into(),
            })
        };
        Ok(records.filter_map(read).collect())
    }

    /// By commit: the paths in which it differs from its first parent.
    pub(crate) async fn changed_paths(
        &self,
        commits: &[Listed],
    ) -> Result<HashMap<String, Vec<String>>> {
        let pairs = commits
            .iter()
            .filter_map(|it| Some(format!("{} {}\n", it.commit, it.parents.first()?)));
        let options = ["--stdin", "-r", "-z", "--raw", "--no-renames"];
        let git = self.git("diff-tree").args(options);
        let listed = git.input(String::from_iter(pairs)).run().await?;
        let mut fields = fields(&listed).map(String::from_utf8_lossy);
        let (mut paths, mut commit) = (HashMap::<_, Vec<_>>::new(), String::new());
        // A commit's name is followed by two fields for each file: one that begins with a colon, and its path.
        while let Some(field) = fields.next() {
            match field.starts_with(':') {
                true => (paths.entry(commit.clone()).or_default())
                    .extend(fields.next().map(String::from)),
                false => commit = field.into(),
            }
        }
        Ok(paths)
    }
}
