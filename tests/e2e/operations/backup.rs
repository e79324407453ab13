//! `backup` and `restore`.

use std::fs;

use subcrew_tests::world::{World, plan};

use super::{compose, is_needed};

#[test]
fn a_backup_restored_into_an_empty_cluster_carries_on_its_run() {
    let (mut old, traces) = compose("");
    old.start(is_needed);
    old.await_ready();
    let mut user = old.user("gateway-1");
    user.write("plan.md", &plan(2, false));
    user.agent("'implementer 2 0') if [ $try = 1 ]; then hang; fi; implement ;;");
    user.detach();
    user.await_signal("hanging");
    let history = |user: &World| user.subcrew(&["events", "--json"]).exits(0).stdout;
    let before = history(&user);
    let file = user.path("today.backup");
    let file = file.to_str().unwrap();
    old.as_user("reader", &["backup", file])
        .exits(0)
        .says("Saved");
    old.as_user("scheduler", &["restore", file])
        .exits(1)
        .says("not empty");
    drop((traces, old));

    let (mut new, _traces) = compose("");
    new.start(|name| name.starts_with("nats"));
    new.as_user("scheduler", &["restore", file]).exits(0);
    new.start(is_needed);
    new.await_ready();
    new.point(&mut user, "gateway-1");
    let run = user.fetch_result();
    assert_eq!(user.files(&run), ["README", "task-1.txt", "task-2.txt"]);
    assert!(history(&user).starts_with(&before));
    let turns = user.turns();
    assert_eq!(
        turns.iter().filter(|it| *it == "implementer 1 0").count(),
        1
    );
    // Both come from blobs.
    assert!(user.prompt("implementer.2.0.2").contains("Words of part 2"));
    user.subcrew(&["logs", "1"]).exits(0).says("Report of 1");

    let whole = fs::read(file).unwrap();
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "cut short"),
        (b"a note", "no backup"),
    ] {
        fs::write(file, bytes).unwrap();
        new.as_user("scheduler", &["restore", file])
            .exits(2)
            .says(cause);
    }
}
