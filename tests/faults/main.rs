//! The fault campaign: a real cluster is struck while it works, and must have lost and doubled nothing.
//! docs/reliability.md has the method.
#![allow(clippy::unwrap_used)]

mod checks;
mod cluster;
mod deck;
mod disk;
mod laptop;
mod machine;
mod round;
mod storm;
mod tally;
mod user;

use std::{
    env, fs,
    ops::Range,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use tally::Tally;

const USAGE: &str = "usage: subcrew-faults FIRST..END FAULTS FOLDER [cuts | local-cuts]
Runs a round of FAULTS faults for each seed. FOLDER keeps its logs and, if it fails, its disks.
With `cuts` the faults are power cuts, and with `local-cuts` those of a laptop in local mode.";
/// Set for the process that is inside a round's namespaces.
const INSIDE: &str = "SUBCREW_FAULTS_INSIDE";

fn arguments() -> Option<(Range<u64>, usize, PathBuf, String)> {
    let mut words = Vec::from_iter(env::args());
    words.extend((words.len() == 4).then(String::new));
    let [_, seeds, faults, folder, kind] = words.try_into().ok()?;
    ["", "cuts", "local-cuts"].contains(&&*kind).then_some(())?;
    let (first, end) = seeds.split_once("..")?;
    let seeds = first.parse().ok()?..end.parse().ok()?;
    let folder = std::path::absolute(folder).ok()?;
    (!seeds.is_empty()).then_some((seeds, faults.parse().ok()?, folder, kind))
}

fn main() -> ExitCode {
    let Some((seeds, faults, folder, kind)) = arguments() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    if env::var_os(INSIDE).is_some() {
        match &*kind {
            "local-cuts" => laptop::run(seeds.start, faults, &folder),
            _ => round::run(seeds.start, faults, &folder, kind == "cuts"),
        }
        return ExitCode::SUCCESS;
    }
    let mut total = Tally::default();
    for seed in seeds {
        let logs = folder.join(format!("seed-{seed}"));
        let _ = fs::remove_dir_all(&logs);
        fs::create_dir_all(&logs).unwrap();
        if !passes_apart(seed, faults, &logs, &kind) {
            let logs = logs.display();
            eprintln!("The round of seed {seed} failed. Its logs and disks are in {logs}.");
            return ExitCode::FAILURE;
        }
        eprintln!("The round of seed {seed} passed.");
        total.add_all(Tally::load(&logs));
    }
    print!("{total}");
    ExitCode::SUCCESS
}

/// A round has its own processes, network and mounts, so it can strike and leave nothing else.
fn passes_apart(seed: u64, faults: usize, logs: &Path, kind: &str) -> bool {
    let this = env::current_exe().unwrap();
    let beside = this.with_file_name("subcrew").into();
    let program = env::var_os("SUBCREW_PROGRAM").unwrap_or(beside);
    let scratch = tempfile::TempDir::with_prefix_in("subcrew-faults-", "/tmp").unwrap();
    // The shell stays, as the first process, to collect orphans.
    let init = r#"mount -t tmpfs scratch "$TMPDIR" && "$@"; exit"#;
    let status = Command::new("unshare")
        .args(["--net", "--ipc", "--pid", "--mount-proc", "--kill-child"])
        .args(["sh", "-c", init, "sh"])
        .arg(this)
        .args([format!("{seed}..{}", seed + 1), faults.to_string()])
        .arg(logs)
        .arg(kind)
        .env(INSIDE, "1")
        .env("TMPDIR", scratch.path())
        .env("SUBCREW_PROGRAM", program)
        .env("PATH", env::var("PATH").unwrap() + ":/usr/sbin")
        .status();
    status.expect("unshare is installed").success()
}
