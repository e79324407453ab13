//! Short rounds of the fault campaign.

use std::process::Command;

#[track_caller]
fn passes(seeds: &str, faults: &str, kind: &str) {
    let mut campaign = Command::new(env!("CARGO_BIN_EXE_subcrew-faults"));
    let folder = format!("{}/faults-{kind}", env!("CARGO_TARGET_TMPDIR"));
    let done = campaign
        .args([seeds, faults, &folder, kind])
        .output()
        .unwrap();
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
}

#[test]
fn a_cluster_that_is_struck_while_it_works_loses_and_doubles_nothing() {
    // This seed begins with a full disk, a kill, two partitions and a stop.
    passes("6..7", "5", "");
}

#[test]
fn power_cuts_in_local_mode_lose_nothing_in_silence_and_merge_nothing_damaged() {
    passes("1..2", "4", "local-cuts");
}
