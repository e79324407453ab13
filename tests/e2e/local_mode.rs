//! The background process.

use std::{fs, os::unix::fs::PermissionsExt};

use rustix::process::Signal;
use subcrew_tests::{
    deployed::tool,
    world::{World, signal, text},
};

#[test]
fn ten_racing_commands_start_it_once_and_down_ends_it_all() {
    let world = World::new();
    let racers: Vec<_> = (0..10).map(|_| world.start(&["events"])).collect();
    for racer in racers {
        racer.wait().exits(0);
    }
    let processes = world.processes();
    let count = |is: fn(&str) -> bool| {
        processes
            .iter()
            .filter(|process| is(&process.command))
            .count()
    };
    assert_eq!(
        count(|command| command.contains("up --foreground")),
        1,
        "{processes:?}"
    );
    assert_eq!(
        count(|command| command.split(' ').next().unwrap().ends_with("nats-server")),
        1
    );
    world.subcrew(&["down"]).exits(0);
    assert_eq!(world.processes(), []);
    world.subcrew(&["down"]).exits(0);
}

#[test]
fn only_the_holder_of_its_private_token_can_use_it() {
    let mut world = World::new();
    world.subcrew(&["up"]).exits(0);
    let mode = |name| fs::metadata(world.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("state"), mode("state/local.json")), (0o700, 0o600));
    let contact = world.contact();
    assert!(text(&contact["address"]).starts_with("127.0.0.1:"));

    world.set(
        "SUBCREW_SERVER",
        &format!("http://{}", text(&contact["address"])),
    );
    for token in ["", "wrong"] {
        world.set("SUBCREW_TOKEN", token);
        world.subcrew(&["events"]).exits(2).says("SUBCREW_TOKEN");
    }
    world.set("SUBCREW_TOKEN", text(&contact["token"]));
    world.subcrew(&["events"]).exits(0);
}

#[test]
fn a_background_process_of_another_version_is_named_and_can_be_stopped() {
    let world = World::new();
    world.subcrew(&["up"]).exits(0);
    let mut contact = world.contact();
    contact["version"] = "0.0.1".into();
    fs::write(world.path("state/local.json"), contact.to_string()).unwrap();
    world
        .subcrew(&["events"])
        .says("0.0.1")
        .says("subcrew down");
    world.subcrew(&["down"]).exits(0);
    assert_eq!(world.processes(), []);
}

#[test]
fn a_missing_nats_server_gives_the_install_command() {
    let mut world = World::new();
    world.set("SUBCREW_NATS_SERVER", "/nowhere/nats-server");
    assert_ne!(
        world.subcrew(&["up"]).says("install nats-server").code,
        Some(0)
    );
    world
        .subcrew(&["doctor"])
        .exits(1)
        .says("install nats-server");
}

#[test]
fn init_writes_the_projects_check_and_doctor_accepts_a_sound_set_up() {
    let world = World::new();
    world.subcrew(&["doctor"]).exits(0);
    world.subcrew(&["init"]);
    assert!(
        fs::read_to_string(world.path("repo/subcrew.toml"))
            .unwrap()
            .starts_with("check = 'true'")
    );

    fs::remove_file(world.path("repo/subcrew.toml")).unwrap();
    world.write("Cargo.toml", "[package]\nname = 'a'\n");
    world.subcrew(&["init"]).exits(0);
    let written = fs::read_to_string(world.path("repo/subcrew.toml")).unwrap();
    assert!(written.contains("\ncheck = \"cargo test"), "{written}");
}

#[test]
fn a_newer_nats_server_takes_over_the_store_and_flushes_each_write() {
    let mut world = World::new();
    world.agent(
        "implementer*) if [ $try = 1 ]; then hang; fi; signal second; await go; implement ;;",
    );
    world.detach();
    world.await_signal("hanging");
    world.subcrew(&["down"]).exits(0);

    world.set("SUBCREW_NATS_SERVER", tool("nats-server").to_str().unwrap());
    world.subcrew(&["up"]).exits(0);
    let config = fs::read_to_string(world.path("state/nats/nats.conf")).unwrap();
    assert!(config.contains("sync_interval: always"));
    world.await_signal("second");
    signal(world.nats().pid, Signal::KILL);
    world.signal("go");
    assert_eq!(world.files(&world.wait(0)), ["README", "task-1.txt"]);
}

/// No systemd runs here, so the test reads the unit, and runs its command itself.
#[test]
fn the_user_service_starts_the_same_home_and_can_be_removed() {
    let mut world = World::new();
    let home = world.path("a 100% home");
    world.set("SUBCREW_HOME", home.to_str().unwrap());
    world
        .subcrew(&["up", "--install"])
        .exits(0)
        .says(".service starts local mode");
    world.subcrew(&["down"]).exits(0);
    world.sh(
        r#"unit=$(sed 's/%%/%/' ~/.config/systemd/user/default.target.wants/subcrew-*.service)
           words() { echo "$unit" | sed -n "s/^$1=//p"; }
           { words Environment; words ExecStart; } | xargs env -i HOME=$HOME"#,
    );
    world
        .subcrew(&["down", "--uninstall"])
        .exits(0)
        .says("has stopped");
    assert_eq!(world.sh("find ~/.config/systemd ! -type d"), "");
}
