//! Issues and pull requests. Each scenario runs against a real Gitea, and against a stand-in that is
//! held to GitHub's published description. GitHub itself is never reached.

mod colleagues;
mod from_a_fork;
mod guide;
mod labelled_issue;

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};
use subcrew_tests::{
    forge::{Forge, Kind, PROJECT},
    world::{World, text, until},
};

mod gitea {
    #[test]
    fn the_guide_leads_to_a_merged_pull_request() {
        super::guide::scenario();
    }

    #[test]
    fn what_colleagues_push_remove_and_squash_is_respected() {
        super::colleagues::scenario(super::Kind::Gitea);
    }

    #[test]
    fn a_labelled_issue_becomes_a_pull_request_that_is_revised_until_it_is_merged() {
        super::labelled_issue::scenario(super::Kind::Gitea);
    }

    #[test]
    fn a_run_is_proposed_from_a_fork_and_each_fault_gives_its_cause() {
        super::from_a_fork::scenario(super::Kind::Gitea);
    }
}

mod github {
    use super::*;

    #[test]
    fn a_labelled_issue_becomes_a_pull_request_that_is_revised_until_it_is_merged() {
        labelled_issue::scenario(Kind::GitHub);
    }

    #[test]
    fn a_run_is_proposed_from_a_fork_and_each_fault_gives_its_cause() {
        from_a_fork::scenario(Kind::GitHub);
    }

    #[test]
    fn the_board_shows_how_the_pull_request_stands() {
        let (mut world, forge) = (World::new(), Forge::start(Kind::GitHub));
        forge.adopt(&world);
        log_in(&mut world, &forge, &forge.token("crew"));
        world.run(0);
        world
            .subcrew(&["finish", "--pr", "--watch", "--detach"])
            .exits(0);
        crate::board::browse(&world, "forge.js");
    }

    #[test]
    fn the_stand_in_notices_what_the_description_does_not_allow() {
        let forge = Forge::start(Kind::GitHub);
        for (method, path, body) in [
            ("POST", "statuses/abc", json!({"state": "green"})),
            (
                "POST",
                "statuses/abc",
                json!({"state": "success", "colour": "green"}),
            ),
            ("GET", "issues?limit=50", Value::Null),
            ("GET", "issues?state=shut", Value::Null),
        ] {
            let before = forge.violations().len();
            forge.try_call("owner", method, &format!("{PROJECT}/{path}"), body);
            assert_eq!(forge.violations().len(), before + 1, "{path}");
        }
    }
}

/// Gives subcrew the token as that forge's users do: in a variable, or through a logged-in `gh`, for
/// which a script stands in.
fn log_in(world: &mut World, forge: &Forge, token: &str) {
    if forge.kind == Kind::Gitea {
        return world.set("GITEA_TOKEN", token);
    }
    let (folder, host) = (world.path("home/bin"), &forge.relay.url["http://".len()..]);
    fs::create_dir_all(&folder).unwrap();
    let script =
        format!("#!/bin/sh\n[ \"$*\" = 'auth token --hostname={host}' ] && echo {token}\n");
    fs::write(folder.join("gh"), script).unwrap();
    fs::set_permissions(folder.join("gh"), fs::Permissions::from_mode(0o755)).unwrap();
    world.set(
        "PATH",
        &format!("{}:{}", folder.display(), world.env["PATH"]),
    );
}

/// Where a branch is on the forge. The world's repository then has that commit.
fn tip(world: &World, forge: &Forge, repository: &str, branch: &str) -> String {
    let url = forge.git_url("owner", repository);
    world.git(&["fetch", "-q", &url, &format!("+{branch}:refs/seen")]);
    world.git(&["rev-parse", "refs/seen"])
}

/// The maintainer writes a file on a branch of the project, from a clone of their own.
fn maintainer_pushes(world: &World, forge: &Forge, branch: &str, file: &str) -> String {
    let url = forge.git_url("maintainer", "owner/project");
    world.sh(&format!(
        "rm -rf ../theirs; git -c credential.helper= clone -q -b {branch} {url} ../theirs; cd ../theirs
         echo 'By the maintainer.' >{file}; git add {file}
         git -c user.name=maintainer -c user.email=maintainer@example.com commit -qm 'Write {file}'
         git -c credential.helper= push -q origin HEAD; git rev-parse HEAD"
    ))
}

pub fn is_verified(forge: &Forge, repository: &str, commit: &str) -> bool {
    let path = format!("/repos/{repository}/commits/{commit}/status");
    let combined = forge.call("owner", "GET", &path, Value::Null);
    let mut statuses = combined["statuses"].as_array().into_iter().flatten();
    statuses.any(|it| {
        it["context"] == "subcrew/verified" && it[forge.pick("status", "state")] == "success"
    })
}

/// Returns its words.
#[track_caller]
fn await_fault(world: &World, cause: &str) -> String {
    let mut fault = Value::Null;
    until(&format!("the fault is {cause}"), || {
        fault = world.status()["forge"]["fault"].take();
        fault["cause"] == cause
    });
    text(&fault["words"]).into()
}

pub fn merge(forge: &Forge, number: u64) {
    merge_as(forge, number, "merge");
}

fn merge_as(forge: &Forge, number: u64, style: &str) {
    let (method, key) = forge.pick(("POST", "Do"), ("PUT", "merge_method"));
    // Gitea refuses while it is still looking for conflicts.
    until("the pull request is merged", || {
        let path = format!("{PROJECT}/pulls/{number}/merge");
        let (status, answer) = forge.try_call("maintainer", method, &path, json!({key: style}));
        if status != 200 {
            eprintln!("the merge is refused with {status}: {answer}");
        }
        status == 200
    });
}
