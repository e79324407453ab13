//! Random runs and plans.

use fastrand::Rng;
use subcrew_proto::{self as pb, plan_report::Task};

use crate::git;

/// What a task may declare, and the files that this stands for, one bit each.
const PATHS: [(&str, u16); 12] = [
    ("a", 1),
    ("./a", 1),
    ("b", 2),
    ("c", 4),
    ("d", 8 | 16),
    ("d/e", 8),
    ("D/F", 16),
    ("g/*", 32),
    ("g/h", 32),
    ("i", 64),
    ("j", 128),
    ("k", 256),
];
pub const SHOWN_RISKS: [&str; 2] = ["auth", "migration"];

pub fn files_of(declared: &[String]) -> u16 {
    let paths = PATHS.iter();
    let paths = paths.filter(|(path, _)| declared.iter().any(|own| own == path));
    paths.fold(0, |files, (_, more)| files | more)
}

pub fn start(rng: &mut Rng) -> pb::StartRun {
    let limits = pb::Limits {
        agents: rng.choice([1, 2, 2, 3, 4, 8]).unwrap(),
        fix_rounds: rng.u32(0..4),
        merge_rounds: rng.u32(0..3),
        crash_retries: rng.u32(0..3),
        backoff_ms: rng.u32(1..500),
        spend_usd: rng.choice([0.0, 0.0, 0.0, 2.5, 6.1]).unwrap(),
        ..Default::default()
    };
    let config = pb::Config {
        check: if rng.u8(..10) == 0 { "" } else { "test" }.into(),
        limits: Some(limits),
        ..Default::default()
    };
    let (order, has_goal) = (rng.u8(..8).to_string(), rng.u8(..6) == 0);
    let (goal, plan_blob) = match has_goal {
        true => (order, String::new()),
        false => (String::new(), order),
    };
    let start = pb::StartRun {
        source: Some(pb::RunSource {
            branch: "main".into(),
            ..Default::default()
        }),
        run: format!("sc-{:08x}", rng.u32(..)),
        remote: "remote".into(),
        base: git::base(),
        config: Some(config),
        accept_plan: rng.u8(..3) > 0,
        goal,
        plan_blob,
        ..Default::default()
    };
    let review = pb::BranchReview {
        briefing: None,
        commit: git::commit(rng.u64(..), 0),
        spec: String::new(),
    };
    let (task, review) = match rng.u8(..24) {
        0 => ("one task".into(), None),
        1 => (String::new(), Some(review)),
        _ => return start,
    };
    pb::StartRun {
        goal: String::new(),
        plan_blob: String::new(),
        task,
        review,
        ..start
    }
}

pub fn plan(rng: &mut Rng) -> Vec<Task> {
    let phased = rng.u8(..6) == 0;
    let task = |rng: &mut Rng, i: usize| Task {
        key: i.to_string(),
        // An amendment mostly finds a task's text as it was, and sometimes under another key.
        text: rng.choice([i, i, i, i + 1, 9]).unwrap().to_string(),
        brief_blob: rng.choice(["a", "a", "b"]).unwrap().into(),
        files: (0..rng.choice([0, 1, 1, 1, 1, 1, 2]).unwrap())
            .map(|_| rng.choice(PATHS).unwrap().0.into())
            .collect(),
        blocked_by: (0..i)
            .filter(|_| rng.u8(..6) == 0)
            .map(|blocker| blocker.to_string())
            .collect(),
        risks: SHOWN_RISKS
            .iter()
            .filter(|_| rng.u8(..14) == 0)
            .map(|&class| class.into())
            .collect(),
        finished: rng.u8(..16) == 0,
        research: rng.u8(..12) == 0,
        phase: if phased && i > 2 { "Two" } else { "" }.into(),
        ..Default::default()
    };
    let mut tasks: Vec<_> = (0..rng.usize(1..7)).map(|i| task(rng, i)).collect();
    if !phased {
        rng.shuffle(&mut tasks);
    }
    tasks
}

/// The parts of a divided task, or a split into research.
pub fn parts(rng: &mut Rng, files: &[String]) -> Vec<Task> {
    let part = |i: usize| Task {
        key: i.to_string(),
        files: files.get(i).into_iter().cloned().collect(),
        ..Default::default()
    };
    (0..rng.usize(1..3)).map(part).collect()
}
