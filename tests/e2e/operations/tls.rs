//! TLS to NATS, and the example subscriber, which uses it here.

use std::path::Path;

use subcrew_tests::{
    deployed::{certify, tool},
    world::{Started, World, program, text, until},
};

use super::{compose, is_needed};

#[test]
fn with_composes_tls_a_plan_runs_and_the_example_subscriber_prints_its_merges_and_its_end() {
    let (mut cluster, _traces) = compose("COMPOSE_FILE=compose.yaml:compose.tls.yaml\n");
    assert_eq!(cluster.mounting("/etc/tls"), ["nats-1", "nats-2", "nats-3"]);
    let managers = ["a", "b", "c"].map(|host| format!("worktree-manager-{host}"));
    assert_eq!(cluster.mounting("/etc/subcrew/git"), managers);
    let authority = cluster.certify_nats();
    cluster.start(is_needed);
    cluster.await_ready();
    let built = std::env::current_exe().unwrap();
    let example = built
        .ancestors()
        .nth(2)
        .unwrap()
        .join("examples/subscriber");
    assert!(example.exists(), "build the examples first");
    let mut command = cluster.world.command(example, &[]);
    command.env("NATS_URL", format!("tls://{}", cluster.nats()));
    command.env("NATS_PASSWORD", cluster.password("reader"));
    command.env("NATS_CA", authority);
    let subscriber = Started::new(command);

    let run = cluster.user("gateway-1").run(0);
    let (id, head) = (text(&run["run"]), text(&run["head"]));
    until("it has seen the end", || {
        assert_eq!(subscriber.stderr(), "");
        subscriber.stdout().ends_with(&format!("{id} Succeeded\n"))
    });
    assert!(
        subscriber
            .stdout()
            .contains(&format!("{id} merged {head}\n"))
    );
    let monitor = cluster.variable("nats-1", "NATS_MONITOR");
    let (_, settings) = subcrew_tests::deployed::get(&format!("http://{monitor}/varz")).unwrap();
    let settings: serde_json::Value = serde_json::from_str(&settings).unwrap();
    assert_eq!(settings["cluster"]["tls_verify"], true);
}

/// A server on loopback, and its address.
fn server(world: &World, name: &str, files: &[(&str, &Path)], flags: &[&str]) -> (Started, String) {
    let mut command = world.command(tool("nats-server"), &["-js", "-a", "127.0.0.1", "-p", "-1"]);
    command.arg("-sd").arg(world.path(name)).args(flags);
    for (flag, file) in files {
        command.arg(flag).arg(file);
    }
    let server = Started::new(command);
    until("NATS listens", || {
        server.stderr().contains("Server is ready")
    });
    let log = server.stderr();
    let rest = log.split_once("client connections on ").unwrap().1;
    let address = rest.lines().next().unwrap().into();
    (server, address)
}

#[test]
fn each_command_takes_an_authority_and_a_certificate_and_says_what_is_wrong_with_them() {
    let world = World::bare();
    let here = ["127.0.0.1".into()];
    let [authority, certificate, key] = certify(&world, "own", &here);
    let [other_authority, _, other_key] = certify(&world, "other", &here);
    let files = [
        ("--tlscacert", &*authority),
        ("--tlscert", &certificate),
        ("--tlskey", &key),
    ];
    let (_first, first) = server(&world, "first", &files, &["--tlsverify"]);
    let (_second, second) = server(&world, "second", &files, &["--tlsverify"]);
    let (_plain, plain) = server(&world, "plain", &[], &[]);
    let start = |args: &[&str], url: &str, files: [&Path; 3]| {
        let mut command = world.command(program(), args);
        let names = ["SUBCREW_NATS_CA", "SUBCREW_NATS_CERT", "SUBCREW_NATS_KEY"];
        command
            .env("SUBCREW_NATS_URL", url)
            .envs(names.into_iter().zip(files));
        Started::new(command)
    };
    let (right, url) = ([&*authority, &certificate, &key], format!("tls://{first}"));
    let (serve, backup, restore) = (
        ["serve", "scheduler"],
        ["backup", "file"],
        ["restore", "file"],
    );

    let scheduler = start(&serve, &url, right);
    until("the scheduler serves", || {
        scheduler.stderr().contains("has started")
    });
    start(&backup, &url, right).wait().exits(0);
    start(&restore, &format!("tls://{second}"), right)
        .wait()
        .exits(0);

    let (none, missing) = (Path::new(""), world.path("missing.crt"));
    let (by_name, plain) = (
        url.replace("127.0.0.1", "localhost"),
        format!("nats://{plain}"),
    );
    for (url, files, words) in [
        (
            &url,
            [&*other_authority, &certificate, &key],
            "not from a trusted authority",
        ),
        (&url, [none, &certificate, &key], "set SUBCREW_NATS_CA"),
        (&url, [&missing, none, none], "missing.crt: No such file"),
        (&url, [&key, none, none], "holds no certificate"),
        (&url, [&authority, &certificate, none], "needs its key"),
        (
            &url,
            [&authority, &certificate, &other_key],
            "is not the key of",
        ),
        (&url, [&authority, none, none], "set SUBCREW_NATS_CERT"),
        (&by_name, right, "not valid for name"),
        (&plain, right, "does not offer it"),
    ] {
        for args in [serve, backup, restore] {
            start(&args, url, files).wait().exits(2).says(words);
        }
    }
}
