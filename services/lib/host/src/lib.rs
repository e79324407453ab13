//! A host: the machine, or pod, whose runners and worktree-manager share one state folder.
//!
//! The crate says where that state lies and what agents and checks are given of the host: their
//! environment, their sandbox and the secrets to mask. It does not touch the bus or git.

mod environment;

use std::{
    fs,
    path::{Path, PathBuf},
};

use subcrew_agent::{Environment, Mask, Sandbox, SandboxMode};
use subcrew_proto as pb;

#[derive(Clone, Debug)]
pub struct Host {
    name: String,
    home: PathBuf,
}

impl Host {
    /// `home` is absolute. The name becomes a subject token and a folder, so it keeps only letters,
    /// digits, `-` and `_`.
    pub fn new(name: &str, home: PathBuf) -> Self {
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        Self { name, home }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where the worktree-manager keeps a project's clone and worktrees.
    pub fn project_dir(&self, project: &str) -> PathBuf {
        self.dir().join("projects").join(project)
    }

    /// Where agent adapters remember conversations.
    pub fn conversations_dir(&self) -> PathBuf {
        self.dir().join("conversations")
    }

    fn dir(&self) -> PathBuf {
        self.home.join("hosts").join(&self.name)
    }

    /// The sandbox for work in a worktree: subcrew's state is hidden but for the given paths.
    pub fn sandbox(
        &self,
        workspace: &pb::Workspace,
        readable: Vec<PathBuf>,
        mut writable: Vec<PathBuf>,
    ) -> Sandbox {
        writable.extend(workspace.writable.iter().map(PathBuf::from));
        let checkout = Some(&workspace.checkout).filter(|path| !path.is_empty());
        Sandbox {
            mode: match workspace.sandbox() {
                pb::SandboxMode::Off => SandboxMode::Off,
                pb::SandboxMode::Required => SandboxMode::Required,
                pb::SandboxMode::Auto | pb::SandboxMode::Unspecified => SandboxMode::Auto,
            },
            hidden: vec![self.home.clone()],
            readable,
            writable,
            protected: checkout.map(PathBuf::from).into_iter().collect(),
        }
    }
}

/// Masks the secrets of an environment and of the files that are copied into worktrees.
pub fn mask(environment: &Environment, workspace: &pb::Workspace) -> Mask {
    let copied: Vec<_> = workspace
        .copy
        .iter()
        .filter_map(|path| fs::read(Path::new(&workspace.checkout).join(path)).ok())
        .collect();
    Mask::new(environment, &copied)
}
