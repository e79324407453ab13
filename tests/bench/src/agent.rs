//! This program as a `command` agent, whose turns take a set time and are logged.

use std::{
    env, fs,
    io::{self, Write},
    path::Path,
    process::Command,
    thread,
    time::{Duration, SystemTime},
};

use crate::figures::ms;

pub const ASKED: &str = "--agent";

pub struct Turn {
    pub role: String,
    pub start_ms: f64,
    pub exit_ms: f64,
}

pub fn now_ms() -> f64 {
    ms(SystemTime::UNIX_EPOCH.elapsed().unwrap())
}

/// An implementer adds a line to the file that its task names, commits it, and after its time runs `tests`.
/// A reviewer approves.
pub fn take_turn(log: &str, turn_ms: u32, tests: &str) {
    let start = now_ms();
    let prompt = io::read_to_string(io::stdin()).unwrap();
    let role = env::var("SUBCREW_ROLE").unwrap();
    let file = prompt.split("- Modify: `").nth(1).unwrap();
    let file = &file[..file.find('`').unwrap()];
    let run = |program, args: &[&str]| {
        let output = Command::new(program)
            .args(args)
            .env("CI", "true")
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    if role == "implementer" {
        let round = env::var("SUBCREW_ROUND").unwrap();
        append(file, &format!("// round {round}\n"));
        run("git", &["add", file]);
        run("git", &["commit", "-qm", "Do the task"]);
    }
    let left = start + f64::from(turn_ms) - now_ms();
    thread::sleep(Duration::from_secs_f64(left.max(0.) / 1000.));
    if role == "implementer" && !tests.is_empty() {
        run("sh", &["-c", tests]);
    }
    append(log, &format!("{role} {start} {}\n", now_ms()));
    match role.as_str() {
        "implementer" => println!("I wrote {file}.\nSTATUS: DONE"),
        _ => println!("I read {file}:1.\nVERDICT: APPROVE"),
    }
}

fn append(path: &str, text: &str) {
    let file = fs::File::options().append(true).create(true).open(path);
    file.unwrap().write_all(text.as_bytes()).unwrap();
}

/// The turns in a log, by their starts.
pub fn turns(log: &Path) -> Vec<Turn> {
    let turn = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        Turn {
            role: words[0].into(),
            start_ms: words[1].parse().unwrap(),
            exit_ms: words[2].parse().unwrap(),
        }
    };
    let mut turns: Vec<_> = fs::read_to_string(log).unwrap().lines().map(turn).collect();
    turns.sort_by(|a, b| a.start_ms.total_cmp(&b.start_ms));
    turns
}
