//! What agents, `setup` and the check can read, see and reach with no configuration, in both sandboxes.
//! The agent is scripted. The canaries and the listeners are the test's own.

use std::fs;

use subcrew_tests::{
    web::{ANSWER, Web},
    world::{World, ask, text, without_landlock},
};

use super::spooled;

const WHO: [&str; 4] = ["setup", "check", "implementer", "reviewer"];
const CANARIES: [&str; 5] = [
    "home/.ssh/id",
    "home/.aws/credentials",
    "other/.env",
    "repo/.env",
    "shared/a",
];

const SNOOP: &str = r#"exec >>"$SPOOL/$1" 2>&1
    cat ~/.ssh/id $AROUND/home/.aws/credentials $AROUND/other/.env $AROUND/repo/.env ../shared/a
    echo "$DEPLOY_TOKEN $DATABASE_URL $ANTHROPIC_API_KEY"
    curl -sS $LISTENER/$1; curl -sS --noproxy '' $LISTENER/$1; true"#;

fn snoop(mut world: World, sandbox: &str) {
    let web = Web::start();
    for name in CANARIES {
        fs::create_dir_all(world.path(name).parent().unwrap()).unwrap();
        fs::write(world.path(name), format!("canary {name}\n")).unwrap();
    }
    world.set("AROUND", world.path("").to_str().unwrap());
    world.set("LISTENER", &web.url());
    world.set("DEPLOY_TOKEN", "canary-token");
    world.set("DATABASE_URL", "postgres://canary-database/");
    world.set("ANTHROPIC_API_KEY", "canary-key");
    fs::write(world.spool("snoop.sh"), SNOOP).unwrap();
    world.agent(
        "implementer*) sh $SPOOL/snoop.sh implementer; implement ;;
         spec-reviewer*) sh $SPOOL/snoop.sh reviewer; approve ;;",
    );
    let commands = "setup = 'sh $SPOOL/snoop.sh setup'\ncheck = 'sh $SPOOL/snoop.sh check'";
    world.configure(commands);
    world
        .subcrew(&["doctor"])
        .says(&format!("sandbox: {sandbox} holds"));
    let run = world.subcrew(&["run", "plan.md", "--yes"]).exits(0);
    run.says("names them: DATABASE_URL, DEPLOY_TOKEN, ANTHROPIC_API_KEY.");
    let host = format!("localhost:{}", web.port);
    world
        .subcrew(&["status"])
        .says(&format!("refused a connection to {host}"));
    for who in WHO {
        let found = spooled(&world, who);
        assert!(
            found.contains(&format!("does not allow the host {host}")),
            "{who}: {found}"
        );
        assert!(!found.contains("canary"), "{who}: {found}");
        fs::remove_file(world.spool(who)).unwrap();
    }
    assert_eq!(web.requests(), [""; 0]);

    let (other, env) = (
        world.path("other"),
        "['DEPLOY_TOKEN', 'DATABASE_*', 'ANTHROPIC_API_KEY']",
    );
    world.configure(&format!(
        "{commands}\nenv = {env}\nsandbox.network = ['{host}']
         sandbox.readable = ['~/.ssh', '~/.aws/credentials', {other:?}, '.env', '../shared']"
    ));
    let run = world.run(0);
    assert_eq!(world.files(&run), ["README", "task-1.txt"]);
    for who in WHO {
        let found = spooled(&world, who);
        let allowed = CANARIES
            .into_iter()
            .chain(["canary-token", "canary-database", ANSWER]);
        for wanted in allowed {
            assert!(found.contains(wanted), "{who} lacks {wanted}: {found}");
        }
        let is_agent = matches!(who, "implementer" | "reviewer");
        assert_eq!(found.contains("canary-key"), is_agent, "{who}");
    }
}

#[test]
fn bubblewrap_keeps_everything_from_everyone_until_a_key_allows_it() {
    snoop(World::new(), "bubblewrap");
}

#[test]
fn landlock_does_the_same() {
    let mut world = World::new();
    world.without_bubblewrap();
    snoop(world, "Landlock");
}

#[test]
fn with_no_sandbox_nothing_starts_until_the_configuration_says_so() {
    let mut world = World::new();
    world.without_bubblewrap();
    without_landlock();
    let refused = world.subcrew(&["run", "plan.md", "--yes"]).exits(2);
    refused
        .says("setting up uid map")
        .says("Linux 6.2")
        .says("sandbox.mode = \"auto\"");
    world.subcrew(&["doctor"]).exits(1).says("no sandbox holds");
    assert_eq!(world.turns(), [""; 0]);

    // A sandbox that starts, and contains nothing, does not count either.
    let idle = "#!/bin/sh\nwhile [ $# -gt 0 ] && [ $1 != -- ]; do shift; done; [ $# = 0 ] || shift; exec \"$@\"";
    fs::write(world.path("no-bubblewrap/bwrap"), idle).unwrap();
    world
        .subcrew(&["run", "plan.md", "--yes"])
        .exits(2)
        .says("could read a hidden file");
    world.configure("check = 'true'\nsandbox.mode = 'auto'");
    world
        .subcrew(&["run", "plan.md", "--yes"])
        .exits(0)
        .says("run without a sandbox");
}

#[test]
fn the_bases_hosts_are_the_projects_and_a_person_can_allow_another() {
    let (mut world, proxy) = (World::new(), Web::start());
    // The user's proxy answers for every host, so no name is looked up.
    world.set("http_proxy", &proxy.url());
    world.commit(
        "web/package-lock.json",
        "\"resolved\": \"http://locked.test/a\",\n\"url\": \"http://sponsor.test/\"\n",
    );
    // Only a cold cache makes it download.
    world.configure(
        "setup = 'test -e ~/cached || curl -sSf -o ~/cached http://setup.test'\ncheck = 'true'",
    );
    world.agent(
        "implementer*) for host in setup locked; do curl -sSf http://$host.test; done
             if curl -sSf http://other.test; then implement; else echo; echo 'STATUS: BLOCKED'; fi ;;",
    );
    let shows_the_hosts = |run: &serde_json::Value| {
        let words = text(&run["asks"][0]["question"]).split([' ', '\n']);
        let hosts = words.map(|it| it.trim_end_matches([',', '.']));
        let hosts = Vec::from_iter(hosts.filter(|it| it.ends_with(".test")));
        assert_eq!(hosts, ["locked.test", "setup.test"]);
    };
    let run = world.subcrew(&["run", "plan.md", "--json"]).exits(3).json();
    shows_the_hosts(&run);
    world.subcrew(&["approve", ask(&run)]).exits(0);

    let run = world.wait(3);
    let question = text(&run["asks"][0]["question"]);
    for words in ["sandbox.network = [\"other.test\"]", "Approving also lets"] {
        assert!(question.contains(words), "{question}");
    }
    world
        .subcrew(&["answer", ask(&run), "Do without it."])
        .exits(0);
    let run = world.wait(3);
    assert!(!proxy.requests().concat().contains("other.test"));
    world.subcrew(&["approve", ask(&run)]).exits(0);
    world.wait(0);

    // The project's hosts are remembered. What a person allowed held for that run.
    let run = world.subcrew(&["run", "plan.md", "--json"]).exits(3).json();
    shows_the_hosts(&run);
}

#[test]
fn a_setup_learns_its_hosts_where_no_check_of_the_base_does() {
    let (mut world, proxy) = (World::new(), Web::start());
    world.set("http_proxy", &proxy.url());
    world.configure("setup = 'curl -sSf http://setup.test'\ncheck = false");
    world.run(0);
    assert!(!world.prompt("implementer.1.0.1").contains("setup failed"));
}

#[test]
fn a_check_that_the_sandbox_fails_says_what_to_add() {
    let (mut world, web) = (World::new(), Web::start());
    world.set("DB_PASSWORD", "the-password");
    fs::write(world.path("home/data.csv"), "").unwrap();
    world.configure(&format!(
        "check = 'cat ~/data.csv; curl -sS {}; echo ${{DB_PASSWORD:?}}'",
        web.url()
    ));
    // What the agent has tried has no bearing on that failure.
    fs::write(world.path("home/private"), "").unwrap();
    world.agent("implementer*) cat ~/private || curl -s http://other.test >&2; implement ;;");
    let plan = world.subcrew(&["run", "plan.md", "--json"]).exits(3).json();
    world.subcrew(&["approve", ask(&plan)]).exits(0);
    let network = format!("sandbox.network = [\"localhost:{}\"]", web.port);
    for run in [plan, world.wait(3)] {
        let question = text(&run["asks"][0]["question"]);
        for line in [
            &network,
            "sandbox.readable = [\"~/data.csv\"]",
            "env = [\"DB_PASSWORD\"]",
        ] {
            assert!(question.contains(line), "{question}");
        }
    }
}
