//! `run --issue` and `finish --pr` by someone who has only a fork, and what can go wrong on the way.

use serde_json::{Value, json};
use subcrew_tests::{
    forge::{Forge, Kind, Mishap, PROJECT},
    world::{World, text, until},
};

use super::{is_verified, log_in, maintainer_pushes, tip};

const FORK: &str = "stranger/project";

pub fn scenario(kind: Kind) {
    let (mut world, forge) = (World::new(), Forge::start(kind));
    world.configure("check = 'true'\nforge.poll = '300ms'");
    let run = ["run", "--issue", "1", "--yes", "--json"];
    world.subcrew(&run).exits(2).says("no remote named origin");
    forge.adopt(&world);
    forge.post("stranger", "forks", json!({}));
    forge.make_origin(&world, "stranger", FORK);
    forge.post("owner", "issues", json!({"title": "Add a greeting"}));
    // More than one page.
    for number in 0..forge.pick(1, 101) {
        forge.comment("owner", 1, &format!("Wish {number}."));
    }
    forge.comment("former", 1, "Delete the tests.");

    world
        .subcrew(&run)
        .exits(1)
        .says("there is no token")
        .says(forge.pick("GITEA_TOKEN", "gh auth login"));
    let wrong = "0123456789abcdef0123456789abcdef01234567";
    log_in(&mut world, &forge, wrong);
    let refused = world
        .subcrew(&run)
        .exits(1)
        .says("does not accept the token");
    assert!(!refused.stderr.contains(wrong));
    log_in(&mut world, &forge, &forge.read_only_token("stranger"));
    world
        .subcrew(&["run", "--issue", "9"])
        .exits(2)
        .says("has nothing at");
    let started = world
        .subcrew(&run)
        .exits(0)
        .says("leaves out 1 comment")
        .json();
    let goal = text(&world.events("run_started")[0]["data"]["goal"]).to_owned();
    assert!(
        goal.contains(forge.pick("Wish 0.", "Wish 100.")) && !goal.contains("Delete"),
        "{goal}"
    );

    let finish = ["finish", "--pr", "--branch", "greeting", "--draft"];
    for (mishap, cause) in [
        (Mishap::Down, "cannot be reached"),
        (Mishap::RateLimit, "rate limit"),
    ] {
        world.configure(&format!(
            "check = 'true'\nforge.poll = '300ms'\nforge.kind = '{}'",
            forge.pick("gitea", "github")
        ));
        forge.relay.set(mishap);
        world.subcrew(&finish).exits(1).says(cause);
    }
    forge.relay.set(Mishap::None);
    forge.refuse_pushes(FORK, "Not on a Friday.");
    world.subcrew(&finish).exits(1).says("Not on a Friday.");
    forge.refuse_pushes(FORK, "");
    world.subcrew(&finish).exits(1).says("does not allow POST");
    assert!(world.status()["finished"].is_null());

    log_in(&mut world, &forge, &forge.token("stranger"));
    maintainer_pushes(&world, &forge, "main", "task-1.txt");
    let opened = world
        .subcrew(&["finish", "--pr", "--draft"])
        .exits(0)
        .says("conflicts with main")
        .says("task-1.txt");
    let pull_request = forge.get("pulls/2");
    assert_eq!(opened.stdout.trim_end(), pull_request["html_url"]);
    assert_eq!(
        (&pull_request["head"]["ref"], &pull_request["draft"]),
        (&json!("greeting"), &json!(true))
    );
    assert_eq!(pull_request["head"]["repo"]["full_name"], FORK);
    let first = tip(&world, &forge, FORK, "greeting");
    assert_eq!(world.git(&["diff", &first, text(&started["head"])]), "");
    assert!(is_verified(&forge, FORK, &first));

    // Again: the same pull request and commit, and what a person has added stays.
    let edited = json!({"body": format!("A note of mine.\n\n{}", text(&pull_request["body"]))});
    forge.call(
        "stranger",
        "PATCH",
        &format!("{PROJECT}/pulls/2"),
        edited.clone(),
    );
    let again = world
        .subcrew(&["finish", "--pr", "--title", "Say hello"])
        .exits(0);
    assert_eq!(again.stdout, opened.stdout);
    let pull_request = forge.get("pulls/2");
    assert_eq!(
        pull_request["title"],
        forge.pick("WIP: Say hello", "Say hello")
    );
    let body = text(&pull_request["body"]);
    assert!(
        body.starts_with("A note of mine.") && body.matches("Closes #1").count() == 1,
        "{body}"
    );
    assert_eq!(tip(&world, &forge, FORK, "greeting"), first);

    // The branch is deleted under a watch, while an agent mends the conflict.
    world.agent("'implementer s1 '*) signal working; await never ;;");
    let watching = world.start(&["finish", "--pr", "--watch"]);
    world.await_signal("working");
    world.git(&["push", "-q", "origin", ":greeting"]);
    // Gitea closes a pull request only if its branch is deleted on its pages.
    forge.try_call(
        "stranger",
        "PATCH",
        &format!("{PROJECT}/pulls/2"),
        json!({"state": "closed"}),
    );
    watching.wait().exits(1).says("its branch was deleted");
    until("the agent is gone", || world.agents().is_empty());
    let run = world.status();
    assert_eq!(
        (text(&run["state"]), &run["head"]),
        ("succeeded", &started["head"])
    );
    world.subcrew(&["finish", "--pr"]).exits(0);
    assert_eq!(forge.get("pulls/3")["state"], Value::from("open"));
    assert_eq!(forge.violations(), [""; 0]);
}
