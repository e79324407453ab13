//! Two gateways on one Postgres.

use serde_json::{Value, json};
use subcrew_tests::{
    postgres::Postgres,
    world::{Cluster, Started, World, plan, program, until},
};

use super::{address, admin, token, with};

#[test]
fn a_projection_is_rebuilt_while_a_run_goes_on_and_equals_the_live_one() {
    let mut world = World::new();
    let mut postgres = Postgres::start();
    let database = postgres.database();
    world.set("SUBCREW_DATABASE_URL", &database);
    let mut cluster = Cluster::start(&mut world);
    let (_, viewer) = token(&world, "wall --role viewer");

    // The second gateway waits for its database, and the first outlasts its crash.
    postgres.stop();
    cluster.serve(&world, "gateway", "second");
    until("it misses Postgres", || {
        let log = cluster.services["gateway@second"].stderr();
        log.contains("cannot reach Postgres")
    });
    postgres.resume();
    let second = format!("http://{}", address(&cluster.services["gateway@second"]));
    let second = ("SUBCREW_SERVER", &*second);

    cluster.join(&world, "a");
    world.write("plan.md", &plan(3, true));
    world.agent("'spec-reviewer 2 0') await rebuilt; reject 'too short' ;;");
    world.detach();
    until("the run has succeeded", || {
        let rebuilt = with(&world, second, "admin rebuild --json").exits(0).json();
        assert_eq!(rebuilt["repaired"], json!([]));
        world.signal("rebuilt");
        world.status()["state"] == "succeeded"
    });

    let reads = [
        "status --json",
        "events --json",
        "issues list --json",
        "forum topics --json",
    ];
    let read = |server| reads.map(|line| with(&world, server, line).exits(0).stdout);
    let live = read(second);
    postgres.sql(&database, "UPDATE nodes SET title = ''; DELETE FROM tokens");
    assert_ne!(read(second), live);
    let repaired: Value = admin(&world, "rebuild")["repaired"].take();
    assert_eq!(repaired, json!(["nodes", "tokens"]));
    assert_eq!(read(second), live);
    with(&world, ("SUBCREW_TOKEN", &viewer), "status").exits(0);

    // A gateway that starts with nothing, on SQLite, says the same.
    let mut fresh = world.command(program(), &["serve", "gateway"]);
    fresh
        .env_remove("SUBCREW_DATABASE_URL")
        .env("SUBCREW_NATS_URL", &cluster.nats_url)
        .env("SUBCREW_LISTEN", "127.0.0.1:0");
    let fresh = Started::new(fresh);
    let third = format!("http://{}", address(&fresh));
    assert_eq!(read(("SUBCREW_SERVER", &third)), live);
}

#[test]
fn a_gateway_waits_for_a_postgres_that_has_no_room() {
    let mut world = World::new();
    let mut cluster = Cluster::start(&mut world);
    let postgres = subcrew_tests::postgres::shared();
    // What Postgres says on a full disk: as a rule, and when it has just recovered from a crash.
    for error in [
        "'full' USING ERRCODE = '53100'",
        "'could not write init file' USING ERRCODE = 'XX000'",
    ] {
        let database = postgres.database();
        let refuse = format!(
            "CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql
                 AS $$ BEGIN RAISE EXCEPTION {error}; END $$;
             CREATE EVENT TRIGGER no_room ON ddl_command_start EXECUTE FUNCTION refuse()"
        );
        postgres.sql(&database, &refuse);
        world.set("SUBCREW_DATABASE_URL", &database);
        cluster.serve(&world, "gateway", "second");
        let gateway = &cluster.services["gateway@second"];
        until("it waits", || {
            assert!(!gateway.stderr().contains("the gateway failed"));
            gateway.stderr().contains("trying again")
        });
        postgres.sql(&database, "DROP EVENT TRIGGER no_room");
        let server = format!("http://{}", address(gateway));
        with(&world, ("SUBCREW_SERVER", &server), "issues list").exits(0);
    }
}
