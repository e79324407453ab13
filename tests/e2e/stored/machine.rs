//! A world that subcrew sees at the same place, and under the same names, on every machine.
//!
//! The log and the worktrees hold the repository's path, and the scripted agent's. So each
//! command runs in a mount namespace in which the world's folder is `/srv`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use subcrew_tests::world::{Outcome, Started, World, nats_server, program, signal};

/// Not the world's own home, which it would verify from outside the namespace.
pub const HOME: &str = "subcrew";

const ENVIRONMENT: [(&str, &str); 7] = [
    ("PATH", "/srv/bin:/usr/local/bin:/usr/bin:/bin"),
    ("HOME", "/srv/home"),
    ("SUBCREW_HOME", "/srv/subcrew"),
    ("SPOOL", "/srv/spool"),
    ("USER", "tester"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("TZ", "UTC"),
];

pub struct Machine {
    pub world: World,
    /// Where the programs are outside.
    binds: Vec<String>,
}

impl Machine {
    pub fn new(nats: &Path) -> Self {
        let world = World::bare();
        // git signs a reflog with the account's name.
        let uid = rustix::process::getuid().as_raw();
        let account = format!("tester:x:{uid}:{uid}::/srv/home:/bin/sh\n");
        fs::write(world.path("passwd"), account).unwrap();
        let binds = [
            (world.path(""), "/srv"),
            (world.path("passwd"), "/etc/passwd"),
            (program(), "/srv/bin/subcrew"),
            (nats.into(), "/srv/bin/nats-server"),
        ];
        let bind =
            |(from, to): (PathBuf, &str)| ["--bind".into(), from.display().to_string(), to.into()];
        let binds = binds.into_iter().flat_map(bind).collect();
        Self { world, binds }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command("bwrap", &["--dev-bind", "/", "/"]);
        command.args(["--unshare-uts", "--hostname", "example"]);
        command.args(&self.binds).args(["--chdir", "/srv/repo"]);
        command.arg("--clearenv");
        for (name, value) in ENVIRONMENT {
            command.args(["--setenv", name, value]);
        }
        command.args(args);
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        Started::new(self.command(args)).wait()
    }

    /// Runs a command line that has no word with a space in it.
    #[track_caller]
    pub fn subcrew(&self, line: &str) -> Outcome {
        self.run(&Vec::from_iter(
            ["subcrew"].into_iter().chain(line.split(' ')),
        ))
    }

    /// What a command prints. Events, which it prints one a line, become an array.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let done = self.subcrew(line).exits(0);
        let event = |line| serde_json::from_str::<Value>(line).unwrap();
        match line {
            super::EVENTS => done.stdout.lines().map(event).collect(),
            _ => done.json(),
        }
    }

    /// Runs a command of a cluster's on the home's store, while local mode is down.
    #[track_caller]
    pub fn with_the_store(&self, line: &str) {
        let store = self.world.path(HOME).join("nats/store");
        let mut server = self.world.command(nats_server(), &["-js"]);
        server
            .args(["-a", "127.0.0.1", "-p", "-1", "-sd"])
            .arg(store);
        let server = Started::new(server);
        let address = server.announced("client connections on ");
        let url = format!("SUBCREW_NATS_URL=nats://{address}");
        let words = ["env", &url, "subcrew"].into_iter().chain(line.split(' '));
        self.run(&Vec::from_iter(words)).exits(0);
        signal(server.pid(), rustix::process::Signal::INT);
        server.wait();
    }

    /// Runs tar in the world's folder.
    #[track_caller]
    pub fn tar(&self, args: &[&str]) {
        let mut tar = self.world.command("tar", args);
        tar.current_dir(self.world.path(""));
        Started::new(tar).wait().exits(0);
    }

    pub fn format(&self) -> u32 {
        let format = fs::read_to_string(self.world.path(HOME).join("format"));
        format.unwrap().trim().parse().unwrap()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = fs::read_to_string(self.world.path(HOME).join("local.log"));
            eprintln!("{}", log.unwrap_or_default());
        }
        let _ = self.command(&["subcrew", "down"]).output();
    }
}
