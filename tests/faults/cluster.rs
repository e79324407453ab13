//! What runs on which machine, and a supervisor that starts again whatever has ended.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command},
};

use rustix::process::Signal;
use serde_json::Value;
use subcrew_tests::{
    deployed::{get, source, tool},
    postgres,
    world::{Started, World, program, signal, until},
};

use crate::{
    disk::{Disk, damage_a_file},
    machine::{Machine, lay_network},
};

pub const NATS: [&str; 3] = ["nats-1", "nats-2", "nats-3"];
pub const CONTROLS: [&str; 2] = ["control-1", "control-2"];
pub const HOSTS: [&str; 2] = ["host-1", "host-2"];
pub const POSTGRES: &str = "postgres";
pub const REMOTE: &str = "remote";

pub const CONTROL_SERVICES: [&str; 3] = ["scheduler", "gateway", "notifier"];
pub const HOST_SERVICES: [&str; 4] = [
    "planner",
    "implementer-runner",
    "reviewer-runner",
    "worktree-manager",
];

/// Short, so that a fault of a few seconds outlasts it.
const LEASE: &str = "4s";
/// Postgres refuses to run as root.
const AS_NOBODY: [&str; 3] = ["--reuid=65534", "--regid=65534", "--clear-groups"];

struct Program {
    command: Command,
    child: Child,
    /// A fault has killed it, and it stays dead.
    is_held_down: bool,
}

pub struct Cluster {
    pub machines: BTreeMap<&'static str, Machine>,
    /// A server's by its machine's name, and a service's by "SERVICE@MACHINE".
    programs: BTreeMap<String, Program>,
    secrets: BTreeMap<String, String>,
    pub logs: PathBuf,
    pub world: World,
}

impl Cluster {
    pub fn start(logs: &Path, loses_power: bool) -> Self {
        let world = World::bare();
        lay_network();
        let names = [&NATS[..], &CONTROLS, &HOSTS, &[POSTGRES, REMOTE]].concat();
        let machine = |(name, number)| (name, Machine::new(&world, name, number, loses_power));
        let secrets = Started::new(world.command(source("deploy/secrets.sh"), &[]));
        let secrets = secrets.wait().exits(0).stdout;
        let secrets = secrets.lines().map(|line| line.split_once('=').unwrap());
        let mut cluster = Self {
            machines: names.into_iter().zip(1..).map(machine).collect(),
            programs: BTreeMap::new(),
            secrets: secrets.map(|(k, v)| (k.into(), v.into())).collect(),
            logs: logs.into(),
            world,
        };
        for name in NATS {
            cluster.launch(name, cluster.nats(name));
        }
        cluster.launch(POSTGRES, cluster.postgres());
        cluster.launch(REMOTE, cluster.remote());
        let controls = CONTROLS.map(|name| CONTROL_SERVICES.map(|service| (service, name)));
        let hosts = HOSTS.map(|name| HOST_SERVICES.map(|service| (service, name)));
        let services = [controls.concat(), hosts.concat()].concat();
        let probes = services.iter().zip(7500..).map(|((service, name), port)| {
            let probes = format!("{}:{port}", cluster.machines[name].address);
            let mut command = cluster.service(service, name);
            command.env("SUBCREW_PROBES", &probes);
            cluster.launch(&format!("{service}@{name}"), command);
            format!("http://{probes}/readyz")
        });
        for url in Vec::from_iter(probes) {
            until("all are ready", || matches!(get(&url), Some((200, _))));
        }
        let disks = cluster.machines.values().flat_map(|it| &it.device);
        disks.for_each(Disk::flush);
        cluster
    }

    fn nats(&self, name: &str) -> Command {
        let machine = &self.machines[name];
        let password = &self.secrets["NATS_ROUTE_PASSWORD"];
        let route = |other| format!("nats://route:{password}@{}:6222", self.address(other));
        let mut command = machine.command(&self.world, tool("nats-server"));
        command
            .arg("--config")
            .arg(source("deploy/helm/files/nats.conf"))
            .envs(&self.secrets)
            .env("NATS_NAME", name)
            .env("NATS_STORE", format!("{:?}", machine.disk))
            .env("NATS_STORE_LIMIT", "1Gi")
            .env("NATS_ROUTES", format!("{:?}", NATS.map(route)))
            .env("NATS_LISTEN", format!("\"{}:4222\"", machine.address))
            .env("NATS_CLUSTER", format!("\"{}:6222\"", machine.address))
            .env("NATS_MONITOR", format!("\"{}:8222\"", machine.address));
        command
    }

    fn as_postgres(&self, program: &str, args: &str) -> Command {
        let mut command = self.machines[POSTGRES].command(&self.world, "setpriv");
        command.args(AS_NOBODY);
        command.arg(postgres::programs().join(program));
        command.args(args.split_whitespace());
        command
    }

    fn postgres(&self) -> Command {
        let initdb = self.as_postgres("initdb", "-D data -U subcrew -E UTF8 --wal-segsize 1");
        Started::new(initdb).wait().exits(0);
        let access = self.machines[POSTGRES].disk.join("data/pg_hba.conf");
        fs::write(access, "host all all samenet trust\n").unwrap();
        let options = "-D data -h * -c unix_socket_directories= -c max_wal_size=32MB \
                       -c shared_buffers=16MB -c dynamic_shared_memory_type=sysv";
        self.as_postgres("postgres", options)
    }

    pub fn sql(&self, statement: &str) {
        let mut psql = self.as_postgres("psql", "-Xq -h 127.0.0.1 -U subcrew -d postgres -c");
        psql.arg(statement);
        Started::new(psql).wait().exits(0);
    }

    fn remote(&self) -> Command {
        let mut command = self.machines[REMOTE].command(&self.world, "git");
        let options = "daemon --reuseaddr --export-all --enable=receive-pack --max-connections=0";
        command.args(options.split(' '));
        command.arg(format!("--base-path={}", self.remote_disk().display()));
        command
    }

    fn service(&self, service: &str, name: &str) -> Command {
        let machine = &self.machines[name];
        let user = service.to_uppercase().replace('-', "_");
        let password = &self.secrets[&format!("NATS_{user}_PASSWORD")];
        let url = |server| format!("nats://{service}:{password}@{}:4222", self.address(server));
        let mut command = machine.command(&self.world, program());
        command
            .args(["serve", service])
            .env("SUBCREW_NATS_URL", NATS.map(url).join(","))
            .env("SUBCREW_HOME", machine.disk.join("state"))
            .env("SUBCREW_HOST", name)
            .env("SUBCREW_LEASE", LEASE)
            .env("SUBCREW_GIT_SILENCE", "10s")
            .env("SUBCREW_CHECKS", "2");
        if service == "gateway" {
            let database = format!("postgres://subcrew@{}/postgres", self.address(POSTGRES));
            command
                .env("SUBCREW_DATABASE_URL", database)
                .env("SUBCREW_LISTEN", format!("{}:7450", machine.address))
                .env("SUBCREW_TOKEN", self.token());
        }
        if service == "notifier" {
            let (file, notified) = (
                machine.disk.join("notify.toml"),
                self.world.path("notified"),
            );
            let keep = format!("command = ['sh', '-c', 'cat >>$0', {notified:?}]");
            let endpoint =
                format!("[endpoints.file]\nkind = 'command'\ntypes = ['ending']\n{keep}");
            fs::write(&file, endpoint).unwrap();
            command.env("SUBCREW_NOTIFY", file);
        }
        command
    }

    fn launch(&mut self, name: &str, mut command: Command) {
        let log = File::create(self.logs.join(format!("{name}.log"))).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let program = Program {
            child: command.spawn().unwrap(),
            command,
            is_held_down: false,
        };
        self.programs.insert(name.into(), program);
    }

    pub fn address(&self, machine: &str) -> &str {
        &self.machines[machine].address
    }

    pub fn token(&self) -> &str {
        &self.secrets["SUBCREW_TOKEN"]
    }

    pub fn remote_disk(&self) -> &Path {
        &self.machines[REMOTE].disk
    }

    /// The runs' endings that the notifiers have told of.
    pub fn notified(&self) -> String {
        fs::read_to_string(self.world.path("notified")).unwrap_or_default()
    }

    /// Whether `server` leads `stream`, by its own account.
    pub fn leads(&self, server: &str, stream: &str) -> bool {
        let url = format!("http://{}:8222/jsz?streams=1", self.address(server));
        let report = get(&url).and_then(|(_, body)| serde_json::from_str::<Value>(&body).ok());
        let report = report.unwrap_or_default();
        let streams = report["account_details"][0]["stream_detail"].as_array();
        let is_led = |it: &Value| it["name"] == stream && it["cluster"]["leader"] == server;
        streams.into_iter().flatten().any(is_led)
    }

    /// A service gets it alone, and a server with all its processes.
    pub fn signal(&self, name: &str, how: Signal) {
        signal(self.programs[name].child.id(), how);
        let others = self.machines.get(name).map(Machine::processes);
        for (pid, _) in others.unwrap_or_default() {
            signal(pid, how);
        }
    }

    /// It stays dead until it is revived.
    pub fn kill(&mut self, name: &str) {
        self.signal(name, Signal::KILL);
        let program = self.programs.get_mut(name).unwrap();
        program.child.wait().unwrap();
        program.is_held_down = true;
    }

    pub fn programs_on(&self, machine: &str) -> Vec<String> {
        let names = self.programs.keys().cloned();
        Vec::from_iter(names.filter(|name| name.rsplit('@').next() == Some(machine)))
    }

    /// Its programs stay dead until they are revived. A file of subcrew's own on it is damaged too.
    pub fn cut_power(&mut self, name: &str, seed: u64) {
        let machine = &self.machines[name];
        until("no process is left", || {
            let all = machine.processes();
            for how in [Signal::STOP, Signal::KILL] {
                all.iter().for_each(|(pid, _)| signal(*pid, how));
            }
            all.is_empty()
        });
        machine.device.as_ref().unwrap().cut_power();
        damage_a_file(
            &machine.disk.join("state"),
            &mut fastrand::Rng::with_seed(seed),
        );
        self.programs_on(name).iter().for_each(|it| self.kill(it));
    }

    pub fn revive(&mut self, name: &str) {
        let program = self.programs.get_mut(name).unwrap();
        program.child = program.command.spawn().unwrap();
        program.is_held_down = false;
    }

    /// Starts again those that have ended by themselves, and names them.
    pub fn supervise(&mut self) -> Vec<String> {
        let ended = self.programs.iter_mut().filter_map(|(name, program)| {
            let has_ended = !program.is_held_down && program.child.try_wait().unwrap().is_some();
            has_ended.then(|| name.clone())
        });
        let ended: Vec<_> = ended.collect();
        ended.iter().for_each(|name| self.revive(name));
        ended
    }

    /// The processes on subcrew's machines that are no running service: agents, checks and git.
    pub fn offspring(&self) -> Vec<String> {
        let is_service = |pid| self.programs.values().any(|it| it.child.id() == pid);
        let machines = HOSTS.iter().chain(&CONTROLS);
        let all = machines.flat_map(|name| self.machines[name].processes());
        let others = all.filter(|(pid, _)| !is_service(*pid));
        others.map(|(_, arguments)| arguments).collect()
    }

    /// Sends SIGTERM to the services, which must all end well.
    pub fn stop_services(&mut self) {
        let services = self.programs.extract_if(.., |name, _| name.contains('@'));
        let services: Vec<_> = services.collect();
        for (_, service) in &services {
            signal(service.child.id(), Signal::TERM);
        }
        for (name, Program { mut child, .. }) in services {
            until(&format!("{name} ends"), || {
                child.try_wait().unwrap().is_some()
            });
            assert!(child.wait().unwrap().success(), "{name} did not end well");
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for name in NATS {
            let url = format!("http://{}:8222/jsz?consumers=1", self.address(name));
            let report = get(&url).unwrap_or_default().1;
            let _ = fs::write(self.logs.join(format!("{name}.json")), report);
        }
        let mut copy = Command::new("cp");
        copy.arg("-a").arg(self.world.path("disks")).arg(&self.logs);
        let _ = copy.output();
    }
}
