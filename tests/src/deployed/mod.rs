//! The files of `deploy/`, run without a container engine.
//!
//! Compose or Helm renders them, and each container becomes a process with the rendered arguments and
//! environment. Only places change: each container, or pod, has a loopback address of its own in place
//! of its name and of `0.0.0.0`, and a folder in place of each volume.

mod certificates;
mod collector;
mod compose;
mod helm;
mod nats_client;
mod network;
mod receiver;

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use rustix::process::Signal;

use crate::{
    postgres::Postgres,
    world::{Outcome, Started, World, program, signal, until},
};
pub use certificates::certify;
pub use collector::{Collector, Jaeger};
pub use nats_client::NatsClient;
pub use network::{Network, get};
pub use receiver::{Received, Receiver};

/// The folder that the image keeps for subcrew's state.
const STATE: &str = "/var/lib/subcrew";

struct Container {
    /// Those of one pod have the same.
    host_name: String,
    image: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// A path in the container, and what is mounted there.
    mounts: Vec<(String, PathBuf)>,
    /// The address of its readiness probe, as the container itself sees it.
    readiness: Option<String>,
}

pub struct Deployment {
    /// By the container's name. Removing one kills it.
    pub running: BTreeMap<String, Started>,
    /// What `secrets.sh` printed.
    pub secrets: BTreeMap<String, String>,
    containers: BTreeMap<String, Container>,
    /// Compose's, and its address.
    postgres: Option<(Postgres, String)>,
    network: Network,
    /// The operator's machine.
    pub world: World,
}

/// A file of this repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A program that a script in `tests/tools` has installed.
pub fn tool(name: &str) -> PathBuf {
    let tools = env::var_os("SUBCREW_TOOLS").map_or(source("target/tools"), PathBuf::from);
    let path = tools.join("bin").join(name);
    assert!(
        path.exists(),
        "{name} is missing: run api.sh, cluster.sh and forges.sh in tests/tools"
    );
    path
}

#[track_caller]
fn output(command: Command) -> String {
    Started::new(command).wait().exits(0).stdout
}

impl Deployment {
    fn empty() -> Self {
        let world = World::bare();
        let secrets = output(world.command(source("deploy/secrets.sh"), &[]));
        let pairs = secrets.lines().map(|line| line.split_once('=').unwrap());
        Self {
            running: BTreeMap::new(),
            secrets: pairs.map(|(k, v)| (k.into(), v.into())).collect(),
            containers: BTreeMap::new(),
            postgres: None,
            network: Network::reserve(),
            world,
        }
    }

    /// The loopback address of a container.
    pub fn address(&self, name: &str) -> String {
        let host = &self.containers[name].host_name;
        let mut all = self.containers.values();
        let index = all.position(|it| it.host_name == *host).unwrap();
        self.network.address(index + 1)
    }

    /// `text` as the container `name` means it, in this machine's terms.
    fn place(&self, name: &str, text: &str) -> String {
        let own = format!("{}:", self.address(name));
        let mut text = text.replace("0.0.0.0:", &own);
        if let Some((_, address)) = &self.postgres {
            text = text.replace("@postgres:5432/", &format!("@{address}/"));
        }
        // A service's name is also its NATS user's, and nobody connects to a service by name.
        for (other, server) in self.containers.iter().filter(|(_, it)| !it.is_subcrew()) {
            for before in ["@", "//"] {
                let named = format!("{before}{}:", server.host_name);
                text = text.replace(&named, &format!("{before}{}:", self.address(other)));
            }
        }
        let own_state = (STATE.into(), self.world.path(&format!("state-{name}")));
        let mut mounts = self.containers[name].mounts.iter().chain([&own_state]);
        let mounted = mounts.find_map(|(at, from)| {
            let rest = text.strip_prefix(at)?;
            Some(format!("{}{rest}", from.display()))
        });
        mounted.unwrap_or(text)
    }

    /// A variable of a container, in this machine's terms.
    pub fn variable(&self, name: &str, variable: &str) -> String {
        self.place(name, &self.containers[name].env[variable])
    }

    /// The containers that have a volume at `path`.
    pub fn mounting(&self, path: &str) -> Vec<String> {
        self.names(|name| {
            self.containers[name]
                .mounts
                .iter()
                .any(|(at, _)| at == path)
        })
    }

    fn names(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let names = self.containers.keys().filter(|name| wanted(name));
        let names: Vec<_> = names.cloned().collect();
        assert!(!names.is_empty(), "no container is meant");
        names
    }

    /// Starts those of the `wanted` containers that do not run, but for Jaeger's.
    pub fn start(&mut self, wanted: impl Fn(&str) -> bool) {
        for name in self.names(|name| wanted(name) && !self.running.contains_key(name)) {
            let container = &self.containers[&name];
            let program = match container.image.split(':').next().unwrap() {
                _ if container.is_subcrew() => program(),
                "nats" => tool("nats-server"),
                "postgres" => {
                    self.postgres.as_mut().unwrap().0.resume();
                    continue;
                }
                jaeger if jaeger.contains("jaeger") => continue,
                other => panic!("no program stands in for the image {other}"),
            };
            let mut command = self.world.command(program, &[]);
            command.current_dir(self.world.path("home"));
            command.args(container.args.iter().map(|arg| self.place(&name, arg)));
            for variable in container.env.keys() {
                command.env(variable, self.variable(&name, variable));
            }
            self.running.insert(name, Started::new(command));
        }
    }

    /// The status and the words of a container's readiness probe.
    pub fn readiness(&self, name: &str) -> Option<(u16, String)> {
        let url = self.containers[name].readiness.as_ref()?;
        get(&url.replace("127.0.0.1", &self.address(name)))
    }

    /// Waits until all that run and have a readiness probe pass it.
    #[track_caller]
    pub fn await_ready(&self) {
        let probed = |name: &&String| self.containers[*name].readiness.is_some();
        for name in self.running.keys().filter(probed) {
            until(&format!("{name} is ready"), || {
                matches!(self.readiness(name), Some((200, _)))
            });
        }
    }

    /// Ends containers as a machine's loss would: at once, and with their volumes.
    pub fn lose(&mut self, wanted: impl Fn(&str) -> bool) {
        let names = self.names(wanted);
        self.running.retain(|name, _| !names.contains(name));
        for name in names {
            let _ = fs::remove_dir_all(self.place(&name, STATE));
        }
    }

    /// Sends SIGTERM to all at once, and returns each by name.
    pub fn terminate(&mut self, wanted: impl Fn(&str) -> bool) -> BTreeMap<String, Started> {
        let all = self.running.extract_if(.., |name, _| wanted(name));
        all.inspect(|(_, it)| signal(it.pid(), Signal::TERM))
            .collect()
    }

    /// Runs the program with the bus of one of `nats.conf`'s users.
    pub fn as_user(&self, user: &str, args: &[&str]) -> Outcome {
        let (password, server) = (self.password(user), self.nats());
        let mut command = self.world.command(program(), args);
        command.env(
            "SUBCREW_NATS_URL",
            format!("nats://{user}:{password}@{server}"),
        );
        Started::new(command).wait()
    }

    pub fn password(&self, user: &str) -> &str {
        let user = user.to_uppercase().replace('-', "_");
        &self.secrets[&format!("NATS_{user}_PASSWORD")]
    }

    /// The client address of a NATS server that runs.
    pub fn nats(&self) -> String {
        let name = self.running.keys().find(|name| name.contains("nats"));
        self.variable(name.unwrap(), "NATS_LISTEN")
    }

    /// Points a user's commands at a gateway.
    pub fn point(&self, user: &mut World, gateway: &str) {
        let address = self.variable(gateway, "SUBCREW_LISTEN");
        user.set("SUBCREW_SERVER", &format!("http://{address}"));
        user.set("SUBCREW_TOKEN", &self.secrets["SUBCREW_TOKEN"]);
    }

    /// A user of `gateway`, with a project of their own.
    pub fn user(&self, gateway: &str) -> World {
        let mut user = World::with_remote();
        self.point(&mut user, gateway);
        user
    }
}

impl Container {
    fn is_subcrew(&self) -> bool {
        self.image.starts_with("subcrew")
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for (name, container) in &self.running {
                let log = container.stderr();
                let lines: Vec<_> = log.lines().filter(|line| !line.contains("[INF]")).collect();
                let last = lines[lines.len().saturating_sub(15)..].join("\n");
                eprintln!("{name}:\n{last}");
            }
        }
    }
}
