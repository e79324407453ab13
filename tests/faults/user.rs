//! A user with a project, who keeps a run going, sends commands, and remembers what was acknowledged.

use std::{
    fs::File,
    io::Write,
    path::PathBuf,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, SystemTime},
};

use serde_json::Value;
use subcrew_tests::world::{Outcome, Started, World, plan, program, text};

use crate::cluster::{CONTROLS, Cluster, REMOTE};

/// In each run.
pub const TASKS: usize = 4;
/// Between one user's commands.
const PAUSE: Duration = Duration::from_millis(400);

/// Turns take a while, so that faults meet them. A rejection makes a fix, which is bound to a host.
const AGENT: &str = "
    'spec-reviewer 2 0') sleep 0.2; reject 'too short' ;;
    implementer*) echo Working.; sleep 0.7; implement ;;
    planner*) sleep 0.5; reply plan.md PLANNED ;;
    *reviewer*) sleep 0.2; approve ;;";

/// A command that subcrew has called done, by the event that it must have left.
#[derive(Debug)]
pub struct Acknowledged {
    pub event: &'static str,
    /// A JSON pointer into the event, and what stands there.
    pub field: &'static str,
    pub value: String,
}

pub struct User {
    pub world: World,
    /// The project's repository on the remote's disk.
    origin: PathBuf,
    pub acknowledged: Mutex<Vec<Acknowledged>>,
    gateways: [String; 2],
    calls: AtomicUsize,
    journal: File,
}

impl User {
    pub fn new(cluster: &Cluster, name: &str) -> Self {
        let mut world = World::with_remote();
        let origin = cluster.remote_disk().join(name);
        world.git(&["clone", "-q", "--bare", ".", origin.to_str().unwrap()]);
        let url = format!("git://{}/{name}", cluster.address(REMOTE));
        world.git(&["remote", "set-url", "origin", &url]);
        let (spool, script) = (world.path("spool"), world.spool("agent.sh"));
        let agent = format!("['env', 'SPOOL={}', 'sh', {script:?}]", spool.display());
        world.configure(&format!(
            "check = 'sleep 0.1'\nagent.kind = 'command'\nagent.command = {agent}\n\
             limits.crash_retries = 8"
        ));
        world.agent(AGENT);
        world.write("plan.md", &plan(TASKS, true));
        std::fs::write(world.spool("plan.md"), plan(TASKS, true)).unwrap();
        world.set("SUBCREW_TOKEN", cluster.token());
        Self {
            world,
            origin,
            acknowledged: Mutex::default(),
            gateways: CONTROLS.map(|name| format!("http://{}:7450", cluster.address(name))),
            calls: AtomicUsize::new(0),
            journal: File::create(cluster.logs.join(format!("user-{name}.log"))).unwrap(),
        }
    }

    /// Calls the gateways in turn, and gives a command up after `seconds`.
    pub fn subcrew(&self, seconds: &str, args: &[&str]) -> Outcome {
        let gateway = &self.gateways[self.calls.fetch_add(1, Relaxed) % 2];
        let mut command = self.world.command("timeout", &["-s", "KILL", seconds]);
        command.arg(program()).args(args);
        command.env("SUBCREW_SERVER", gateway);
        let outcome = Started::new(command).wait();
        let now = humantime::format_rfc3339_millis(SystemTime::now());
        let last = outcome.stderr.lines().rfind(|it| it.starts_with("error"));
        let (code, last) = (outcome.code, last.unwrap_or_default());
        writeln!(&self.journal, "{now} {args:?} {code:?} {last}").unwrap();
        outcome
    }

    /// What it printed, if it succeeded.
    fn attempt(&self, args: &[&str]) -> Option<String> {
        let outcome = self.subcrew("20", args);
        thread::sleep(PAUSE);
        (outcome.code == Some(0)).then_some(outcome.stdout)
    }

    fn remember(&self, event: &'static str, field: &'static str, value: &str) {
        self.acknowledged.lock().unwrap().push(Acknowledged {
            event,
            field,
            value: value.into(),
        });
    }

    /// Posts messages and creates issues until it is calm.
    pub fn chatter(&self, is_calm: &AtomicBool) {
        for number in (0..).take_while(|_| !is_calm.load(Relaxed)) {
            let words = format!("Note {number}");
            let (args, event, field): (&[_], _, _) = match number % 3 {
                0 => (&["issues", "create"], "node_created", "/data/title"),
                _ => (
                    &["forum", "post", "a", "-m"],
                    "message_posted",
                    "/data/body",
                ),
            };
            if self.attempt(&[args, &[&words]].concat()).is_some() {
                self.remember(event, field, &words);
            }
        }
    }

    /// Starts one run after another until it is calm, and sees the last ones to their end.
    pub fn work(&self, is_calm: &AtomicBool) {
        for number in (0..).take_while(|_| !is_calm.load(Relaxed)) {
            let order: &[_] = match number % 2 {
                0 => &["run", "--yes", "--detach", "plan.md"],
                _ => &["run", "--yes", "--detach", "--goal", "Write the parts"],
            };
            if let Some(run) = self.attempt(order) {
                self.remember("run_started", "/run", run.trim());
                self.follow(run.trim());
            }
        }
        // A start that was never acknowledged may have taken effect too.
        let events = loop {
            if let Some(events) = self.events() {
                break events;
            }
        };
        of_type(&events, "run_started").for_each(|it| self.follow(text(&it["run"])));
    }

    /// Has a task that is stuck tried again, as a person would once the outage is over.
    fn follow(&self, run: &str) {
        loop {
            let waited = self.subcrew("20", &["wait", run, "--json"]);
            let Ok(state) = serde_json::from_str::<Value>(&waited.stdout) else {
                thread::sleep(PAUSE);
                continue;
            };
            if waited.code != Some(3) {
                return;
            }
            for ask in state["asks"].as_array().unwrap() {
                writeln!(&self.journal, "asked: {}", ask["question"]).unwrap();
                if self.attempt(&["approve", text(&ask["id"])]).is_some() {
                    self.remember("ask_settled", "/node", text(&ask["id"]));
                }
            }
        }
    }

    pub fn events(&self) -> Option<Vec<Value>> {
        let lines = self.attempt(&["events", "--json"])?;
        let event = |line| serde_json::from_str(line).unwrap();
        Some(lines.lines().map(event).collect())
    }

    /// Runs git on the remote's own copy.
    pub fn at_origin(&self, args: &[&str]) -> Outcome {
        let mut git = self.world.command("git", args);
        git.current_dir(&self.origin);
        Started::new(git).wait()
    }
}

pub fn of_type<'a>(events: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    events.iter().filter(move |event| event["type"] == kind)
}
