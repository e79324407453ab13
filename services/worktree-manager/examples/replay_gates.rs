//! Shows the gates that a repository's last commits would have met, each taken as one task.
//!
//! Usage: replay_gates GIT_DIR [COMMITS] [CHECK]

use std::{
    collections::{BTreeMap, BTreeSet},
    env, path,
    process::Command,
};

use anyhow::{Context, Result, ensure};
use subcrew_analysis::risks::{Patterns, risks_of};
use subcrew_proto::Config;
use subcrew_sandbox::Mask;
use subcrew_worktree_manager::{Sha, edits, files};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut args = env::args().skip(1);
    let git_dir = path::absolute(
        args.next()
            .context("usage: replay_gates GIT_DIR [COMMITS] [CHECK]")?,
    )?;
    let count: u32 = args.next().map_or(Ok(200), |count| count.parse())?;
    let config = Config {
        check: args.next().unwrap_or("make test".into()),
        ..Config::default()
    };
    let log = Command::new("git")
        .arg("--git-dir")
        .arg(&git_dir)
        .args([
            "log",
            "--no-merges",
            "--min-parents=1",
            "--format=%H %P %s",
            &format!("-{count}"),
        ])
        .output()?;
    ensure!(
        log.status.success(),
        "{}",
        String::from_utf8_lossy(&log.stderr)
    );

    let (mut commits, mut gated, mut gated_if_declared) = (0, 0, 0);
    let mut by_class = BTreeMap::<String, u32>::new();
    for line in String::from_utf8_lossy(&log.stdout).lines() {
        let [commit, parent, subject] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let (parent, child) = (Sha::parse(parent)?, Sha::parse(commit)?);
        let edits = edits(
            &git_dir,
            [&parent, &child],
            &files(&git_dir, &parent).await?,
            &config,
            &Mask::default(),
        )
        .await?;
        let touched: Vec<_> = edits.iter().map(|edit| edit.path.clone()).collect();
        let risks = risks_of(&edits, &[], &Patterns::default());
        commits += 1;
        gated_if_declared +=
            u32::from(!risks_of(&edits, &touched, &Patterns::default()).is_empty());
        if !risks.is_empty() {
            gated += 1;
            println!("== {} {subject}", &commit[..10]);
        }
        for risk in &risks {
            println!(
                "[{}] {}: {}\n{}",
                risk.class, risk.path, risk.why, risk.lines
            );
        }
        for class in BTreeSet::from_iter(risks.into_iter().map(|risk| risk.class)) {
            *by_class.entry(class).or_default() += 1;
        }
    }
    println!(
        "Of {commits} commits, {gated_if_declared} meet a gate if each declares its files, \
         and {gated} if none does: {by_class:?}"
    );
    Ok(())
}
