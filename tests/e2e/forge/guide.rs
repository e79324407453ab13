//! The commands of `docs/guide.md`, taken from the page. The test does only what the page leaves to
//! the reader: it chooses an agent, which is scripted, makes a repository on Gitea, and merges.

use std::fs;

use subcrew_tests::{
    forge::{Forge, Kind},
    world::{Started, World, program, until},
};

const GUIDE: &str = include_str!("../../../docs/guide.md");

const AGENT: &str = r#"
'implementer 1'*)
    await told
    echo 'def farewell(name): return f"Goodbye, {name}!"' >farewell.py
    echo 'from farewell import farewell; assert farewell("a") == "Goodbye, a!"' >tests/test_farewell.py
    say_done ;;
'implementer 2'*)
    grep -q 'With no name, greet the world' "$record.prompt" && default=world
    echo "import sys, greet, farewell
name = (sys.argv[1:] or ['${default:-}'])[0]
print(greet.greet(name), farewell.farewell(name))" >main.py
    echo 'import main' >tests/test_main.py
    say_done ;;
implementer*) echo 'Run python3 main.py NAME.' >README.md; say_done ;;"#;

fn choose_agent(world: &World) {
    let (script, spool) = (world.spool("agent.sh"), world.path("spool"));
    let written = fs::read_to_string(world.path("repo/subcrew.toml")).unwrap();
    let more = format!(
        "[agent]\nkind = 'command'\ncommand = ['sh', {script:?}]\n\
         [sandbox]\nwritable = [{spool:?}]\n[forge]\npoll = '300ms'\n"
    );
    world.write("subcrew.toml", &(written + &more));
    world.agent(AGENT);
}

pub fn scenario() {
    let (mut world, forge) = (World::bare(), Forge::start(Kind::Gitea));
    world.sh("rm plan.md subcrew.toml
         git config --global user.name Test; git config --global user.email test@example.com");
    let installed = program().parent().unwrap().display().to_string();
    world.set("PATH", &format!("{installed}:{}", world.env["PATH"]));
    world.set("REMOTE", &format!("{}/owner/project.git", forge.relay.url));
    world.set("GITEA_TOKEN", &forge.token("crew"));
    forge.log_git_in(&world, "crew");

    let blocks = GUIDE.split("```sh\n").skip(1);
    let mut blocks = blocks.map(|rest| rest.split("```").next().unwrap());
    // The program is built already.
    assert_eq!(blocks.next(), Some("deploy/quickstart.sh\n"));
    let mut printed = String::new();
    for block in blocks {
        let shell = Started::new(world.command("sh", &["-ec", block]));
        if block.contains("subcrew tell") {
            until("the ruling is in", || {
                !world.events("ruling_given").is_empty()
            });
            world.signal("told");
        }
        if block.contains("--watch") {
            until("the pull request is open", || {
                world.status()["forge"]["state"] == "open"
            });
            super::merge(&forge, 1);
        }
        printed = shell.wait().exits(0).stdout;
        if block.contains("subcrew init") {
            choose_agent(&world);
        }
    }
    assert!(
        printed.contains("Hello, world! Goodbye, world!"),
        "{printed}"
    );
    assert!(world.path("repo/README.md").exists());
    let turns = world.turns().len();
    assert!(GUIDE.contains(&format!("about {turns} turns")), "{turns}");
}
