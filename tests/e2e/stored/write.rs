//! Writes the sample of this build's format: a run that is stopped half-way, and a board made by hand.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde_json::{Map, Value, json};
use subcrew_tests::{
    deployed::source,
    world::{nats_server, plan, text, until},
};

use super::{BACKUP, EVENTS, HOME, Machine, SHOWN, archives};

const CONFIG: &str = "\
check = 'echo The check ran.'
agent.kind = 'command'
agent.command = ['sh', '/srv/spool/agent.sh']
sandbox.writable = ['/srv/spool']
";

const AGENT: &str = "\
'spec-reviewer 2 0') signal reviewing; await reopened; approve ;;
'implementer 3 0') mkdir migrations; echo 'ALTER TABLE t ADD c;' >migrations/1.sql; implement ;;";

#[test]
#[ignore = "it writes a file of the repository: `just store-sample`"]
fn write() {
    let machine = Machine::new(&nats_server());
    // A server reads the stores of older ones.
    machine.run(&["nats-server", "-v"]).says("v2.9.");
    machine.subcrew("up").exits(0);
    let archive = archives(machine.format()).find(|it| !it.exists()).unwrap();

    let run = run_half_way(&machine);
    let (claimed, topic) = work_by_hand(&machine);
    let (schedule, due_ms) = add_schedule(&machine);
    let id = text(&run["run"]);
    let tasks: Vec<_> = (0..4).map(|i| text(&run["tasks"][i]["id"])).collect();
    let lines = [
        EVENTS.into(),
        "issues list --tag by-hand --json".into(),
        format!("issues children {id} --json"),
        format!("forum read {topic} --json"),
        format!("forum read issue:{} --json", tasks[0]),
        "forum read notes --json".into(),
        format!("issues get {} --json", text(&run["asks"][0]["id"])),
    ];
    let output = lines.into_iter().map(|line| {
        let mut output = machine.json(&line);
        // The task in review goes on as soon as the home is opened.
        let records = output.as_array_mut().into_iter().flatten();
        for record in records.filter(|record| record["id"] == tasks[1]) {
            record.as_object_mut().unwrap().remove("updated_at");
        }
        (line, output)
    });
    let mut output: Map<_, _> = output.collect();
    output.insert(format!("status {id} --json"), standing(&run));
    let shown = json!({
        "run": id, "tasks": tasks, "claimed": claimed, "schedule": schedule, "due_ms": due_ms,
        "output": output,
    });
    fs::write(machine.world.path(SHOWN), format!("{shown:#}\n")).unwrap();

    let home = machine.world.path(HOME);
    let read = |name: &str| fs::read_to_string(home.join(name)).unwrap();
    let contact: Value = serde_json::from_str(&read("local.json")).unwrap();
    let (config, port) = (read("nats/nats.conf"), read("port"));
    let password = config
        .split_once("password: \"")
        .unwrap()
        .1
        .split('"')
        .next();
    let secrets = [
        text(&contact["token"]),
        password.unwrap(),
        port.split_once(' ').unwrap().1,
    ];
    machine.subcrew("down").exits(0);
    // On a copy, so that the store stays as local mode left it.
    let copy = Machine::new(&nats_server());
    machine.tar(&["-cf", "copy.tar", HOME]);
    copy.tar(&["-xf", machine.world.path("copy.tar").to_str().unwrap()]);
    copy.with_the_store(&format!("backup /srv/{BACKUP}"));
    fs::copy(copy.world.path(BACKUP), machine.world.path(BACKUP)).unwrap();
    pack(&machine, &archive, &secrets);
}

/// Task 1 is merged, 2 is in review, 3 waits at a gate, and 4 waits for 2 and 3.
fn run_half_way(machine: &Machine) -> Value {
    let world = &machine.world;
    for line in [
        "git init -q -b main --template=",
        "git config user.name Test",
        "git config user.email test@example.com",
    ] {
        machine.run(&Vec::from_iter(line.split(' '))).exits(0);
    }
    world.write("README", "A project.\n");
    machine.run(&["git", "add", "README"]).exits(0);
    machine.run(&["git", "commit", "-qm", "Begin"]).exits(0);
    world.write("subcrew.toml", CONFIG);
    world.agent(AGENT);
    let mut tasks = plan(4, true);
    for blockers in ["-", "Task 1", "Task 1", "Task 2, Task 3"] {
        tasks = tasks.replacen("** none", &format!("** {blockers}"), 1);
    }
    world.write("plan.md", &tasks.replace("** -", "** none"));
    let start = "env STARTED_WITH=this subcrew run plan.md --yes --detach";
    machine.run(&Vec::from_iter(start.split(' '))).exits(0);
    world.await_signal("reviewing");
    let status = || machine.json("status --json");
    until("task 3 is at its gate", || {
        status()["asks"][0]["kind"] == "gate"
    });
    let run = status();
    let stages = [0, 1, 2, 3].map(|i| text(&run["tasks"][i]["stage"]));
    assert_eq!(stages, ["closed", "spec-review", "gate", "pending"]);
    run
}

/// What of a run's status does not change when it goes on.
fn standing(run: &Value) -> Value {
    let tasks = run["tasks"].as_array().unwrap().iter();
    let task = |task| only(task, &["id", "key", "title", "stage", "outcome", "rounds"]);
    let mut standing = only(run, &["run", "title", "base", "head", "branch", "asks"]);
    standing["tasks"] = tasks.map(task).collect();
    standing
}

fn only(record: &Value, fields: &[&str]) -> Value {
    let field = |&name: &&str| (name.to_owned(), record.get(name).expect(name).clone());
    fields.iter().map(field).collect()
}

/// Returns the id of an issue that is claimed, and its topic.
fn work_by_hand(machine: &Machine) -> (String, String) {
    let create = |title: &str, more: &[&str]| {
        let words = [
            "subcrew", "issues", "create", title, "-t", "by-hand", "--json",
        ];
        let created = machine.run(&[&words[..], more].concat()).exits(0).json();
        text(&created["id"]).to_owned()
    };
    let root = create("A graph by hand", &["-b", "Zwei Zeilen,\n«größer» 日本語"]);
    let claimed = create("Is claimed", &["--parent", &root, "-p", "1"]);
    let waiting = create("Waits for it", &["--parent", &root]);
    let closed = create("Was skipped", &["--parent", &root]);
    let topic = format!("issue:{claimed}");
    for line in [
        format!("issues dep {claimed} blocks {waiting}"),
        format!("issues dep {closed} blocks {waiting}"),
        format!("issues undep {closed} blocks {waiting}"),
        format!("issues claim {claimed}"),
        format!("issues update {waiting} --body Edited --add-tag later"),
        format!("issues close {closed} --outcome skipped"),
        format!("forum post {topic} -m Begun --author tester"),
        "forum post notes -m First".into(),
        "forum post notes -m Second".into(),
    ] {
        machine.subcrew(&line).exits(0);
    }
    (claimed, topic)
}

/// It is first due in two minutes or less, when the home has long been packed. Its run stops at its plan.
fn add_schedule(machine: &Machine) -> (Value, u64) {
    let minute = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 60 + 2;
    let cron = format!("{} * * * *", minute % 60);
    let add = [
        "subcrew", "schedule", "add", "--goal", "Tidy up", "--name", "tidy",
    ];
    let when = ["--cron", &cron, "--tz", "UTC", "--json"];
    let added = machine.run(&[&add[..], &when].concat()).exits(0).json();
    let lasting = ["name", "cron", "time_zone", "title", "goal", "branch"];
    (only(&added, &lasting), minute * 60_000)
}

fn pack(machine: &Machine, archive: &Path, secrets: &[&str]) {
    let world = &machine.world;
    // Each start writes these anew, and two of them hold its secrets.
    for name in ["nats/nats.conf", "port", "local.log"] {
        fs::remove_file(world.path(HOME).join(name)).unwrap();
    }
    // Only the turns' names are needed again.
    for path in files(&world.path("spool")) {
        if path
            .extension()
            .is_some_and(|end| end == "prompt" || end == "env")
        {
            fs::remove_file(path).unwrap();
        }
    }
    let parts = [HOME, "repo", "spool", SHOWN, BACKUP];
    let places = [world.path("repo/.."), source("")].map(|path| path.canonicalize().unwrap());
    let places = places.iter().map(|path| path.to_str().unwrap());
    let private: Vec<_> = places.chain(secrets.iter().copied()).collect();
    for path in parts.iter().flat_map(|part| files(&world.path(part))) {
        let bytes = fs::read(&path).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        for words in &private {
            assert!(!text.contains(words), "{path:?} holds {words}");
        }
    }
    let how = [
        "--owner=0",
        "--group=0",
        "--numeric-owner",
        "--sort=name",
        "-czf",
    ];
    machine.tar(&[&how[..], &[archive.to_str().unwrap()], &parts].concat());
}

pub fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.into()],
    }
}
