//! A NATS server, and each service as a process of its own.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use super::{Started, World, program, text};

const TOKEN: &str = "a-token-for-this-test-alone";

pub struct Cluster {
    /// By "SERVICE@HOST". Removing one kills it.
    pub services: BTreeMap<String, Started>,
    pub nats_url: String,
    nats: Option<Started>,
}

pub fn nats_server() -> PathBuf {
    let named = env::var_os("SUBCREW_NATS_SERVER").map(PathBuf::from);
    let path = format!("{}:/usr/sbin", env::var("PATH").unwrap());
    let mut found = env::split_paths(&path).map(|dir| dir.join("nats-server"));
    named
        .or_else(|| found.find(|path| path.exists()))
        .expect("nats-server is installed")
}

fn start_nats(world: &World, port: &str, more: &[&str]) -> Started {
    let mut nats = world.command(nats_server(), &["-js", "-a", "127.0.0.1", "-p", port]);
    nats.arg("-sd").arg(world.path("nats")).args(more);
    Started::new(nats)
}

impl World {
    /// A repository whose commit is pushed to an origin, and whose agent needs no variable of this
    /// world, as a cluster's hosts have none.
    pub fn with_remote() -> Self {
        let world = Self::new();
        let origin = world.path("origin.git");
        world.git(&["init", "-q", "--bare", origin.to_str().unwrap()]);
        world.git(&["remote", "add", "origin", origin.to_str().unwrap()]);
        world.git(&["push", "-q", "origin", "main"]);
        let (spool, script) = (&world.env["SPOOL"], world.spool("agent.sh"));
        let agent = format!("agent.command = ['env', 'SPOOL={spool}', 'sh', {script:?}]");
        world.configure(&format!("check = 'true'\nagent.kind = 'command'\n{agent}"));
        world
    }

    /// Waits until the latest run has succeeded, and fetches its branch from origin.
    #[track_caller]
    pub fn fetch_result(&self) -> Value {
        let run = self.wait(0);
        let branch = text(&run["branch"]);
        self.git(&["fetch", "-q", "origin", &format!("{branch}:{branch}")]);
        run
    }
}

impl Cluster {
    /// Starts all but the workers that need a host, and points the world's commands at the gateway.
    pub fn start(world: &mut World) -> Self {
        Self::start_with(world, &[])
    }

    /// The same, with more arguments for nats-server.
    pub fn start_with(world: &mut World, more: &[&str]) -> Self {
        let nats = start_nats(world, "-1", more);
        let mut cluster = Self {
            services: BTreeMap::new(),
            nats_url: format!("nats://{}", nats.announced("client connections on ")),
            nats: Some(nats),
        };
        for service in ["gateway", "planner", "scheduler"] {
            cluster.serve(world, service, "control");
        }
        let address = cluster.services["gateway@control"].announced("listening on ");
        world.set("SUBCREW_SERVER", &format!("http://{address}"));
        world.set("SUBCREW_TOKEN", TOKEN);
        cluster
    }

    /// Kills nats-server, and starts it on the same port and store once `outage` returns.
    pub fn restart_nats(&mut self, world: &World, outage: impl FnOnce(&Self)) {
        self.nats = None;
        outage(self);
        let (_, port) = self.nats_url.rsplit_once(':').unwrap();
        self.nats = Some(start_nats(world, port, &[]));
    }

    /// Starts a host's runners and its worktree-manager.
    pub fn join(&mut self, world: &World, host: &str) {
        for service in ["implementer-runner", "reviewer-runner", "worktree-manager"] {
            self.serve(world, service, host);
        }
    }

    pub fn serve(&mut self, world: &World, service: &str, host: &str) {
        let mut command = self.on_host(world, host, program());
        command.args(["serve", service]);
        self.services
            .insert(format!("{service}@{host}"), Started::new(command));
    }

    /// A program with the variables of a service on `host`.
    pub fn on_host(&self, world: &World, host: &str, program: impl AsRef<Path>) -> Command {
        let mut command = world.command(program, &[]);
        command
            .current_dir(world.path("home"))
            .env("SUBCREW_HOME", world.path(&format!("state-{host}")))
            .env("SUBCREW_HOST", host)
            .env("SUBCREW_NATS_URL", &self.nats_url)
            .env("SUBCREW_LISTEN", "127.0.0.1:0")
            .env("SUBCREW_TOKEN", TOKEN)
            .env("ON_HOST", host);
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for (name, service) in &self.services {
                eprintln!("{name}:\n{}", service.stderr());
            }
        }
    }
}
