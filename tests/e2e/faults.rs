//! One short round of the fault campaign.

use std::process::Command;

#[test]
fn a_cluster_that_is_struck_while_it_works_loses_and_doubles_nothing() {
    let mut campaign = Command::new(env!("CARGO_BIN_EXE_subcrew-faults"));
    // This seed begins with a full disk, a kill, two partitions and a stop.
    campaign.args(["6..7", "5", env!("CARGO_TARGET_TMPDIR")]);
    let done = campaign.output().unwrap();
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
}
