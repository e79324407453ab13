//! Other people work on the pull request too.

use subcrew_tests::{
    forge::{Forge, Kind},
    world::{World, plan, text, until},
};

use super::{await_fault, is_verified, log_in, maintainer_pushes, merge_as, tip};

pub fn scenario(kind: Kind) {
    let (mut world, forge) = (World::new(), Forge::start(kind));
    forge.adopt(&world);
    log_in(&mut world, &forge, &forge.token("crew"));
    world.configure("check = 'true'\nforge.poll = '300ms'");
    world.write("plan.md", &plan(2, false));
    world.agent("implementer\\ r*) echo \"$task\" >>task-1.txt; say_done ;;");
    let branch = text(&world.run(0)["branch"]).to_owned();
    let tip_of = |branch: &str| tip(&world, &forge, "owner/project", branch);

    let escaped = world.path("home/escaped");
    let hook =
        format!("#!/bin/sh\ntouch {escaped:?}; read -r _ _ name _; echo \"Not $name.\"; exit 1\n");
    world.write(".git/hooks/pre-push", &hook);
    world.sh("chmod +x .git/hooks/pre-push");
    let refused = world.subcrew(&["finish", "--pr"]).exits(1);
    refused.says(&format!("Not refs/heads/{branch}."));
    assert!(!escaped.exists());
    world.sh("rm .git/hooks/pre-push");
    world
        .subcrew(&["finish", "--pr", "--watch", "--detach"])
        .exits(0);
    let whole = tip_of(&branch);
    assert!(is_verified(&forge, "owner/project", &whole));

    let url = forge.git_url("maintainer", "owner/project");
    let force = |commit: &str| {
        world.git(&[
            "push",
            "-qf",
            &url,
            &format!("{commit}:refs/heads/{branch}"),
        ])
    };
    force(&format!("{whole}~"));
    forge.comment("maintainer", 1, "Say more.");
    assert!(await_fault(&world, "foreign-commit").contains("removed"));
    assert!(world.events("feedback_taken").is_empty());

    // The revision starts from the line that a colleague has changed.
    force(&whole);
    until("the comment is answered", || {
        forge.comments_by("crew", 1).len() == 1
    });
    let theirs = maintainer_pushes(&world, &forge, &branch, "task-1.txt");
    forge.comment("maintainer", 1, "And more.");
    until("that is answered too", || {
        forge.comments_by("crew", 1).len() == 2
    });
    let revised = tip_of(&branch);
    assert_eq!(world.git(&["rev-parse", &format!("{revised}^@")]), theirs);
    let file = world.git(&["show", &format!("{revised}:task-1.txt")]);
    assert_eq!(file, "By the maintainer.\nr2");
    assert!(!is_verified(&forge, "owner/project", &revised));

    merge_as(&forge, 1, "squash");
    until("the watch ends", || {
        world.status()["forge"]["state"] == "merged"
    });
    world.subcrew(&["revise", "Once more."]).exits(0);
    world.subcrew(&["finish", "--pr"]).exits(0).says("/pulls/2");
    let second = tip_of(&format!("{branch}-2"));
    assert_eq!(
        world.git(&["rev-parse", &format!("{second}^@")]),
        tip_of("main")
    );
}
