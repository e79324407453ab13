//! The environment of a run's agents and checks.
//!
//! In local mode it is that of the shell that started the run. It holds credentials, so it stays out
//! of the log, in a file that only the user can read. Without such a file it is the service's own.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, Write},
    os::unix::ffi::OsStringExt,
    path::PathBuf,
};

use prost::Message;
use subcrew_agent::Environment;
use subcrew_proto::start_run_request::Variable;

use crate::Host;

/// subcrew's own secrets, and what would point a program back at the user's checkout.
const WITHHELD: &[&str] = &[
    "SUBCREW_TOKEN",
    "SUBCREW_SERVER",
    "SUBCREW_NATS_URL",
    "SUBCREW_DATABASE_URL",
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "PWD",
    "OLDPWD",
];

#[derive(Message)]
struct Stored {
    #[prost(message, repeated, tag = "1")]
    variables: Vec<Variable>,
}

impl Host {
    pub fn environment(&self, run: &str) -> io::Result<Environment> {
        let mut environment: Environment = match fs::read(self.environments_dir().join(run)) {
            Ok(bytes) => Stored::decode(bytes.as_slice())?
                .variables
                .into_iter()
                .map(|v| (OsString::from_vec(v.name), OsString::from_vec(v.value)))
                .collect(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => env::vars_os().collect(),
            Err(error) => return Err(error),
        };
        environment.retain(|(name, _)| !WITHHELD.iter().any(|withheld| name == withheld));
        Ok(environment)
    }

    pub fn store_environment(&self, run: &str, variables: Vec<Variable>) -> io::Result<()> {
        let dir = self.environments_dir();
        fs::create_dir_all(&dir)?;
        // A temporary file is created with mode 0600.
        let mut file = tempfile::NamedTempFile::new_in(&dir)?;
        file.write_all(&Stored { variables }.encode_to_vec())?;
        file.as_file().sync_all()?;
        file.persist(dir.join(run))?;
        Ok(())
    }

    /// For a run that can never go on.
    pub fn forget_environment(&self, run: &str) -> io::Result<()> {
        match fs::remove_file(self.environments_dir().join(run)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    fn environments_dir(&self) -> PathBuf {
        self.home.join("environments")
    }
}
