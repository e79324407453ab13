//! Tasks, edits and results, as a scenario usually wants them.

use subcrew_analysis::check_output;
use subcrew_proto as pb;

use super::ROOT;

pub fn sha(n: u64) -> String {
    format!("{n:040x}")
}

pub fn task(key: &str, files: &[&str], after: &[&str]) -> pb::plan_report::Task {
    pb::plan_report::Task {
        key: key.into(),
        title: format!("Title {key}"),
        text: format!("Text {key}"),
        files: files.iter().map(|&file| file.into()).collect(),
        blocked_by: after.iter().map(|&key| key.into()).collect(),
        ..Default::default()
    }
}

pub fn start_run() -> pb::StartRun {
    let limits = pb::Limits {
        agents: 4,
        fix_rounds: 3,
        merge_rounds: 2,
        crash_retries: 2,
        backoff_ms: 1000,
        turn_timeout_ms: 1,
        ..Default::default()
    };
    pb::StartRun {
        run: ROOT.into(),
        remote: "remote".into(),
        base: sha(1),
        config: Some(pb::Config {
            check: "test".into(),
            limits: Some(limits),
            ..Default::default()
        }),
        plan_blob: "plan".into(),
        title: "plan.md".into(),
        accept_plan: true,
        ..Default::default()
    }
}

/// A change that adds a line to a new file.
pub fn adds(path: &str) -> pb::FileEdit {
    pb::FileEdit {
        old_path: String::new(),
        ..changes(path, &[], &["a new line"])
    }
}

pub fn changes(path: &str, removed: &[&str], added: &[&str]) -> pb::FileEdit {
    let lines = |lines: &[&str]| lines.iter().map(|&line| line.into()).collect();
    let hunk = pb::file_edit::Hunk {
        old_line: 7,
        new_line: 7,
        removed: lines(removed),
        added: lines(added),
    };
    pb::FileEdit {
        path: path.into(),
        old_path: path.into(),
        hunks: vec![hunk],
        ..Default::default()
    }
}

/// A run with other limits than the usual.
pub fn limited(change: impl FnOnce(&mut pb::Limits)) -> pb::StartRun {
    let mut start = start_run();
    change(start.config.as_mut().unwrap().limits.as_mut().unwrap());
    start
}

pub fn check(passed: bool) -> pb::CheckResult {
    pb::CheckResult {
        passed,
        ..Default::default()
    }
}

/// A check that failed with this output.
pub fn red(output: &str) -> pb::CheckResult {
    pb::CheckResult {
        ending: "exit 1".into(),
        excerpt: check_output::excerpt(output),
        fingerprint: check_output::fingerprint(output),
        ..Default::default()
    }
}

/// A review whose one citation exists and is in the change.
pub fn review(reply: &str) -> pb::ReviewReport {
    let citation = pb::Citation {
        exists: true,
        in_change: true,
        ..Default::default()
    };
    pb::ReviewReport {
        diff_blob: String::new(),
        reply: reply.into(),
        citations: vec![citation],
        tree_changed: false,
    }
}
