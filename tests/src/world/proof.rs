//! Every test's result must pass `subcrew verify`, whatever the test is about.

use std::{process::Output, thread};

use super::{Outcome, World, program};

const ENDINGS: [&str; 3] = ["succeeded", "failed", "was cancelled"];

impl World {
    /// Verifies the run whose end a command has printed.
    #[track_caller]
    pub(super) fn verify_ended(&self, outcome: &Outcome) {
        let lines = outcome.stdout.lines().chain(outcome.stderr.lines());
        let headlines = lines.filter_map(|line| line.strip_prefix("Run ")?.split_once(' '));
        for (run, state) in headlines {
            if ENDINGS.iter().any(|ending| state.starts_with(ending)) {
                self.start(&["verify", run]).wait().exits(0);
                self.verified.lock().unwrap().insert(run.into());
            }
        }
    }

    /// Verifies local mode's branches that were made while no command looked on, and returns the
    /// failures. A cluster, or a home on a disk of its own, is gone before its world is.
    pub(super) fn verify_the_rest(&self) -> Vec<Output> {
        let has_log = self.path("state/nats").exists();
        if thread::panicking() || !has_log || self.env.contains_key("SUBCREW_SERVER") {
            return Vec::new();
        }
        let list = [
            "for-each-ref",
            "--format=%(refname:lstrip=3)",
            "refs/heads/subcrew/sc-*",
        ];
        let listed = self.command("git", &list).output().map(|git| git.stdout);
        let listed = String::from_utf8(listed.unwrap_or_default()).unwrap();
        let verified = self.verified.lock().unwrap();
        let runs = listed.lines().filter(|run| !verified.contains(*run));
        let outputs = runs.map(|run| self.command(program(), &["verify", run]).output().unwrap());
        outputs.filter(|output| !output.status.success()).collect()
    }
}
