//! A round of power cuts in local mode. The home and the repository each have a disk of their own.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, thread, time::Duration};

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::Value;
use subcrew_tests::{
    deployed::tool,
    world::{Outcome, World, plan, signal, text, until},
};

use crate::{
    disk::{Disk, damage_a_file},
    machine::sh,
    tally::Tally,
};

const TASKS: usize = 2;
/// It is as careless as a real one: it takes a file that is there for done.
const AGENT: &str = "implementer*) test -e task-$task.txt || seq 2000 >task-$task.txt
    if [ $task = 1 ]; then git add .; git commit -qm Work || true; fi; sleep 0.3; say_done ;;";

struct Laptop {
    world: World,
    disks: [Disk; 2],
    /// The forum posts that were acknowledged, and not since said to be lost.
    posts: Vec<String>,
    tally: Tally,
}

pub fn run(seed: u64, cuts: usize, logs: &Path) {
    sh("ip link set dev lo up");
    let (mut rng, mut world) = (Rng::with_seed(seed), World::new());
    world.write("plan.md", &plan(TASKS, seed.is_multiple_of(2)));
    world.agent(AGENT);
    let disks = ["state", "repo"].map(|name| Disk::over(&world.path(name)));
    for name in ["state", "repo"] {
        fs::set_permissions(world.path(name), PermissionsExt::from_mode(0o700)).unwrap();
    }
    world.set("SUBCREW_BOOT_ID_FILE", disks[0].boot_id.to_str().unwrap());
    // The others have the system's server, which on Debian 12 does not flush each write.
    if seed.is_multiple_of(3) {
        world.set("SUBCREW_NATS_SERVER", tool("nats-server").to_str().unwrap());
    }
    disks.iter().for_each(Disk::flush);
    let mut laptop = Laptop {
        world,
        disks,
        posts: Vec::new(),
        tally: Tally::default(),
    };
    for number in 0..cuts {
        laptop.work(&mut rng, number);
        laptop.cut_power(&mut rng);
        laptop.start_again();
    }
    laptop.finish();
    laptop.tally.save(logs);
}

impl Laptop {
    fn subcrew(&self, args: &[&str]) -> Outcome {
        self.world.start(args).wait()
    }

    fn runs(&self) -> Vec<Value> {
        let runs = self.subcrew(&["runs", "--json"]).exits(0).json();
        runs.as_array().unwrap().clone()
    }

    /// Keeps a run going for a while, and has a command acknowledged at the last moment.
    fn work(&mut self, rng: &mut Rng, number: usize) {
        self.subcrew(&["run", "plan.md", "--yes", "--detach"])
            .exits(0);
        for _ in 0..2 {
            thread::sleep(Duration::from_millis(rng.u64(..1200)));
            if rng.u8(..4) == 0 {
                self.disks.iter().for_each(Disk::flush);
            }
        }
        let post = format!("Post number {number}.");
        self.subcrew(&["forum", "post", "notes", "-m", &post])
            .exits(0);
        self.posts.push(post);
    }

    fn cut_power(&mut self, rng: &mut Rng) {
        until("no process is left", || {
            let all = self.world.processes();
            for how in [Signal::STOP, Signal::KILL] {
                all.iter().for_each(|process| signal(process.pid, how));
            }
            all.is_empty()
        });
        self.disks.iter().for_each(Disk::cut_power);
        self.tally.count("power cuts", 1);
        let (how, file) = damage_a_file(&self.world.path("state"), rng).unwrap();
        eprintln!("A power cut, and {}: {how}", file.display());
        self.tally.count(&format!("files: {how}"), 1);
    }

    /// Does what the commands say, and nothing else.
    fn start_again(&mut self) {
        let mut said = self.subcrew(&["up"]);
        if said.stderr.contains("format is damaged: delete it") {
            fs::remove_file(self.world.path("state/format")).unwrap();
            said = self.subcrew(&["up"]);
        }
        let has_lost = said.stderr.contains("`subcrew recover`");
        if has_lost {
            eprintln!("{}", said.exits(1).stderr);
            self.subcrew(&["recover"]).exits(0).says("Going on without");
            self.tally.count("losses that a command named", 1);
        } else {
            said.exits(0);
        }
        let read = self.subcrew(&["forum", "read", "notes", "--limit", "200"]);
        let read = read.exits(0).stdout;
        self.posts.retain(|post| {
            let count = read.matches(post).count();
            assert!(
                count == 1 || has_lost && count == 0,
                "{post} is there {count} times"
            );
            count == 1
        });
        if has_lost {
            self.go_on_after_a_loss();
        }
    }

    fn go_on_after_a_loss(&self) {
        let runs = self.runs();
        // A run that had ended has left a branch, which it would ask its user to take away.
        let list = [
            "branch",
            "--list",
            "--format=%(refname:short)",
            "subcrew/sc-*",
        ];
        for branch in self.world.git(&list).lines() {
            if !runs.iter().any(|run| run["branch"] == branch) {
                self.world.git(&["branch", "-D", branch]);
            }
        }
        self.disks[1].flush();
        for run in runs.iter().filter(|run| run["state"] == "paused") {
            self.subcrew(&["resume", text(&run["run"])]).exits(0);
        }
    }

    fn finish(&mut self) {
        let whole = self.world.sh("seq 2000");
        for run in self.runs() {
            let id = text(&run["run"]);
            let run = self.subcrew(&["wait", id, "--json"]).exits(0).json();
            self.subcrew(&["verify", id]).exits(0);
            for task in 1..=TASKS {
                let merged = self.world.file(&run, &format!("task-{task}.txt"));
                assert!(merged == whole, "run {id} has merged a damaged file");
            }
            self.tally.count("runs that were finished and verified", 1);
        }
        let rebuilt = self
            .subcrew(&["admin", "rebuild", "--json"])
            .exits(0)
            .json();
        assert_eq!(rebuilt["repaired"], serde_json::json!([]));
    }
}
