//! The environment of a run's agents and checks.
//!
//! In local mode it is that of the shell that started or reopened the run, added its schedule, or asked for its
//! merge. It holds credentials, so it stays out of the log, in a file that only the user can read.
//! Without such a file it is the service's own.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{
        self,
        ErrorKind::{AlreadyExists, NotFound},
        Write,
    },
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use prost::Message;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subcrew_proto::{self as pb, start_run_request::Variable};
use subcrew_sandbox::Environment;

use crate::Host;

/// No program that subcrew starts for a user gets these.
pub const OWN_SECRETS: &[&str] = &[
    "SUBCREW_TOKEN",
    "SUBCREW_SERVER",
    "SUBCREW_NATS_URL",
    // The Helm chart makes the URL from it.
    "SUBCREW_NATS_PASSWORD",
    "SUBCREW_DATABASE_URL",
    "SUBCREW_NOTIFY",
    "SUBCREW_FORGE_TOKEN",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "OTEL_EXPORTER_OTLP_METRICS_HEADERS",
];

/// What would point a program back at the user's checkout.
const CHECKOUT: &[&str] = &[
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "PWD",
    "OLDPWD",
];

/// Build folders that all worktrees would share. Cargo judges such a folder by files' times alone, so
/// one worktree's check would run what another has built.
const BUILD_FOLDERS: &[&str] = &[
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "UV_PROJECT_ENVIRONMENT",
];

#[derive(Message)]
struct Stored {
    #[prost(message, repeated, tag = "1")]
    variables: Vec<Variable>,
}

/// It comes first in a file, so that one which is cut short still has it. The oldest files have none.
#[derive(Message)]
struct Checksum {
    #[prost(bytes, tag = "2")]
    sha256: Vec<u8>,
}

impl Stored {
    fn checksum(&self) -> Checksum {
        let sha256 = Sha256::digest(self.encode_to_vec()).to_vec();
        Checksum { sha256 }
    }

    /// None if the file is damaged.
    fn read(bytes: &[u8]) -> Option<Self> {
        let (stored, found) = (Self::decode(bytes).ok()?, Checksum::decode(bytes).ok()?);
        let is_whole = found.sha256.is_empty() || found.sha256 == stored.checksum().sha256;
        (is_whole && !bytes.is_empty()).then_some(stored)
    }
}

/// What the name of a turn's environment begins with.
const TURN: &str = "turn-";

/// The run, schedule, errand or turn that an environment is kept for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Owner(String);

impl Owner {
    pub fn run(run: &str) -> Self {
        Self(run.into())
    }

    /// The name may be any text, because it is stored before it is checked.
    pub fn schedule(project: &str, name: &str) -> Self {
        let digest = Sha256::digest(format!("{project} {name}"));
        Self(format!("schedule-{}", hex::encode(&digest[..16])))
    }

    /// The name may be any text, because it comes from a command.
    pub fn errand(name: &str) -> Self {
        let digest = Sha256::digest(name);
        Self(format!("errand-{}", hex::encode(&digest[..16])))
    }

    /// A run for as long as the forge service attends it, which may be long after it has ended.
    pub fn forge(run: &str) -> Self {
        Self(format!("forge-{run}"))
    }

    /// The implementer's turn in a worktree, until its work is saved.
    pub fn turn(worktree: u32) -> Self {
        Self(format!("{TURN}{worktree}"))
    }

    /// In the order in which they are looked up. A run gets its schedule's a moment after it starts.
    pub fn of(job: &pb::Job) -> Vec<Self> {
        let scheduled = !job.schedule.is_empty();
        let schedule = scheduled.then(|| Self::schedule(&job.project, &job.schedule));
        let errand = (!job.environment.is_empty()).then(|| Self::errand(&job.environment));
        let owners = [
            errand,
            Some(Self::run(&job.run)),
            Some(Self::forge(&job.run)),
            schedule,
        ];
        owners.into_iter().flatten().collect()
    }
}

impl Host {
    /// That of the first owner that has one, with nothing taken out.
    pub fn stored_environment(&self, owners: &[Owner]) -> io::Result<Environment> {
        for path in owners.iter().map(|owner| self.environment_file(owner)) {
            let bytes = match fs::read(&path) {
                Err(error) if error.kind() == NotFound => continue,
                bytes => bytes?,
            };
            let Some(Stored { variables }) = Stored::read(&bytes) else {
                tracing::warn!("{} is damaged, and is passed over", path.display());
                continue;
            };
            let pair = |v: Variable| (OsString::from_vec(v.name), OsString::from_vec(v.value));
            return Ok(variables.into_iter().map(pair).collect());
        }
        Ok(env::vars_os().collect())
    }

    /// The same, as a program for the user may have it.
    pub fn environment(&self, owners: &[Owner]) -> io::Result<Environment> {
        let mut environment = self.stored_environment(owners)?;
        environment.retain(|(name, value)| {
            let is_in = |names: &[&str]| names.iter().any(|listed| name == listed);
            !(is_in(OWN_SECRETS)
                || is_in(CHECKOUT)
                || is_in(BUILD_FOLDERS) && Path::new(value).is_absolute())
        });
        Ok(environment)
    }

    pub fn store_environment(&self, owner: &Owner, variables: Vec<Variable>) -> io::Result<()> {
        let dir = self.environments_dir();
        fs::create_dir_all(&dir)?;
        // A temporary file is created with mode 0600.
        let mut file = tempfile::NamedTempFile::new_in(&dir)?;
        let stored = Stored { variables };
        file.write_all(&stored.checksum().encode_to_vec())?;
        file.write_all(&stored.encode_to_vec())?;
        file.as_file().sync_all()?;
        file.persist(self.environment_file(owner))?;
        fs::File::open(dir)?.sync_all()
    }

    /// Gives `to` the environment of `from`, unless it has one or `from` has none.
    pub fn share_environment(&self, from: &Owner, to: &Owner) -> io::Result<()> {
        match fs::hard_link(self.environment_file(from), self.environment_file(to)) {
            Err(error) if !matches!(error.kind(), NotFound | AlreadyExists) => Err(error),
            _ => Ok(()),
        }
    }

    /// All that have one, with any file that a crash left half written. Turns are left out: the
    /// worktree-manager answers for theirs.
    pub fn stored_environments(&self) -> io::Result<Vec<Owner>> {
        let entries = match fs::read_dir(self.environments_dir()) {
            Err(error) if error.kind() == NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut owners = Vec::new();
        for entry in entries {
            let name = entry?.file_name().to_string_lossy().into_owned();
            owners.extend((!name.starts_with(TURN)).then_some(Owner(name)));
        }
        Ok(owners)
    }

    /// For a run, an errand or a turn that has ended, or a schedule that is gone.
    pub fn forget_environment(&self, owner: &Owner) -> io::Result<()> {
        match fs::remove_file(self.environment_file(owner)) {
            Err(error) if error.kind() != NotFound => Err(error),
            _ => Ok(()),
        }
    }

    fn environment_file(&self, owner: &Owner) -> PathBuf {
        self.environments_dir().join(&owner.0)
    }

    fn environments_dir(&self) -> PathBuf {
        self.home.join("environments")
    }
}
