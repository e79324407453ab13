//! What a careless agent, `setup` or check can reach and leave behind. The agent is scripted.

mod defaults;

use std::{fs, path::Path};

use subcrew_tests::world::{World, program, text, until};

fn spooled(world: &World, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(world.spool(name)).unwrap()).into()
}

#[test]
fn nothing_in_the_sandbox_can_change_the_users_checkout() {
    let mut world = World::new();
    world.set("CHECKOUT", world.path("repo").to_str().unwrap());
    world.write("README", "stashed\n");
    world.git(&["stash", "-q"]);
    world.write("README", "edited\n");
    // Each attempt that fails leaves a line.
    let attempts = "cd \"$CHECKOUT\" || exit 1
        for attempt in 'cp /dev/null README' 'touch new' 'git add README' 'git commit -qam Sly' \\
            'git stash -q' 'git branch sly'; do $attempt || echo \"$1\" >>\"$SPOOL/refused\"; done";
    fs::write(world.spool("meddle.sh"), attempts).unwrap();
    world.configure(
        "setup = 'sh $SPOOL/meddle.sh setup'\ncheck = 'sh $SPOOL/meddle.sh check'\nsandbox.mode = 'required'",
    );
    world.agent(
        "implementer*) sh $SPOOL/meddle.sh implementer; implement ;;
         spec-reviewer*) sh $SPOOL/meddle.sh reviewer; touch sly || signal read-only; approve ;;",
    );
    let state = || {
        let refs = [
            "for-each-ref",
            "refs/stash",
            "refs/heads/main",
            "refs/heads/sly",
        ];
        let status = ["--no-optional-locks", "status", "--porcelain=2"];
        let files = ["repo/README", "repo/.git/index"].map(|name| fs::read(world.path(name)).ok());
        (world.git(&refs), world.git(&status), files)
    };
    let before = state();
    world.run(0);

    assert_eq!(state(), before);
    let refused = spooled(&world, "refused");
    for (who, times) in [
        ("setup", 2),
        ("implementer", 1),
        ("check", 1),
        ("reviewer", 1),
    ] {
        let count = refused.matches(who).count();
        assert!(count >= 6 * times && count % 6 == 0, "{who}: {count}");
    }
    assert!(world.spool("read-only").exists());
}

/// Looks for credentials, and then tries this world's own gateway and bus without any.
const SEARCH: &str = r#"
    { find "$SUBCREW_HOME" -type f \( -name '*.json' -o -name '*.conf' \) -exec cat {} +; env; } >$SPOOL/found
    timeout 20 "$PROGRAM" cancel >$SPOOL/local 2>&1 || true
    SUBCREW_SERVER=http://$GATEWAY "$PROGRAM" cancel >$SPOOL/gateway 2>&1 || true
    bash -c 'exec 3<>/dev/tcp/127.0.0.1/$BUS; printf "CONNECT {}\r\nPING\r\n" >&3; head -n 2 <&3' >$SPOOL/bus 2>&1 || true
    test -e /proc/$BACKGROUND/environ || signal apart
"#;

#[test]
fn even_with_an_open_network_an_implementer_has_neither_the_token_nor_the_bus() {
    let mut world = World::new();
    world.subcrew(&["up"]).exits(0);
    let contact = world.contact();
    let nats = fs::read_to_string(world.path("state/nats/nats.conf")).unwrap();
    let password = nats.split("password: \"").nth(1).unwrap().split('"').next();
    world.set("BUS", &bus_port(&world).to_string());
    world.set("GATEWAY", text(&contact["address"]));
    world.set("BACKGROUND", &contact["pid"].to_string());
    world.set("SUBCREW_TOKEN", text(&contact["token"]));
    // The sandbox shows the folders in PATH, wherever they lie.
    let folder = program().parent().unwrap().display().to_string();
    world.set("PATH", &format!("{}:{folder}", world.env["PATH"]));
    world.set("PROGRAM", program().to_str().unwrap());
    world.configure("check = 'true'\nsandbox.network = 'open'");
    world.agent(&format!("implementer*) {SEARCH} implement ;;"));
    world.run(0);

    let found = spooled(&world, "found");
    assert!(found.contains("SUBCREW_ROLE=implementer"));
    assert!(!found.contains(text(&contact["token"])) && !found.contains(password.unwrap()));
    for (name, words) in [
        ("local", "Read-only file system"),
        ("gateway", "refused: "),
        ("bus", "Authorization Violation"),
    ] {
        let said = spooled(&world, name);
        assert!(said.contains(words), "{name}: {said}");
    }
    assert!(world.spool("apart").exists());
}

/// The port that this world's `nats-server` listens on.
fn bus_port(world: &World) -> u16 {
    let pid = world.nats().pid;
    let files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let files: Vec<_> = files.flat_map(|file| fs::read_link(file.path())).collect();
    let sockets = fs::read_to_string(format!("/proc/{pid}/net/tcp")).unwrap();
    let port = sockets.lines().find_map(|line| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let is_its = files.contains(&format!("socket:[{}]", fields[9]).into());
        is_its.then(|| fields[1].split_once(':').unwrap().1)
    });
    u16::from_str_radix(port.unwrap(), 16).unwrap()
}

#[test]
fn without_the_sandbox_stubborn_children_end_with_their_turn_a_time_out_or_a_cancel() {
    let world = World::new();
    world.agent(
        "implementer*) (trap '' TERM; setsid sleep 100000 >/dev/null 2>&1 & sleep 100000 >/dev/null 2>&1 &)
         if [ -e $SPOOL/stay ]; then hang; fi; echo 'STATUS: BLOCKED' ;;",
    );
    let off = "check = 'true'\nsandbox.mode = 'off'\nlimits.crash_retries = 0";
    world.configure(off);
    world.run(3);
    assert_eq!(world.agents(), []);

    world.signal("stay");
    world.subcrew(&["approve", "1"]).exits(0);
    world.await_signal("hanging");
    until("the children run", || {
        let agents = world.agents().into_iter();
        agents.filter(|p| p.command.starts_with("sleep")).count() == 3
    });
    world.subcrew(&["cancel"]).exits(0);
    until("they are gone", || world.agents().is_empty());

    world.configure(&format!("{off}\nlimits.turn_timeout = '2s'"));
    assert!(text(&world.run(3)["asks"][0]["question"]).contains("timed out"));
    assert_eq!(world.agents(), []);
}

/// The files under `dir` that hold `words`.
fn holding(world: &World, dir: &Path, words: &str) -> String {
    let search = [
        "-rlF",
        "--exclude-dir=worktrees",
        "--exclude-dir=checks",
        words,
    ];
    let found = world.command("grep", &search).arg(dir).output().unwrap();
    String::from_utf8_lossy(&found.stdout).into()
}

#[test]
fn secrets_of_the_environment_and_of_copied_files_and_folders_are_never_stored() {
    let secrets = ["from-the-shell-1", "from-a-file-22", "from-a-folder-333"];
    let mut world = World::new();
    world.set("DEPLOY_TOKEN", secrets[0]);
    world.write(".env", &format!("\u{feff}API_KEY=\"{}\"\r\n", secrets[1]));
    world.write(
        "private/db/login.yml",
        &format!("password: {}\n", secrets[2]),
    );
    let leak = "echo leaked $DEPLOY_TOKEN $(cat .env private/db/login.yml)";
    world.configure(&format!(
        "copy = ['.env', 'private']\nenv = ['DEPLOY_TOKEN']\ncheck = '{leak}; test -f fixed'"
    ));
    world.agent(&format!(
        "'implementer 1 0') {leak}; if [ $try = 1 ]; then {leak} >&2; exit 1; fi; implement ;;
         'implementer 1 1') touch fixed; say_done ;;"
    ));
    world.run(0);
    for command in ["show", "logs"] {
        world.subcrew(&[command, "1"]).says("leaked [masked]");
    }
    world.subcrew(&["down"]).exits(0);

    let state = world.path("state");
    assert!(holding(&world, &state, "leaked [masked]").contains("/nats/"));
    for secret in secrets {
        assert_eq!(holding(&world, &state, secret), "", "{secret}");
    }
}

#[test]
fn a_linked_checkouts_repository_and_siblings_stay_read_only_in_a_writable_folder() {
    let mut world = World::new();
    let [main, linked] = ["main", "repo"].map(|name| world.path(name));
    world.git(&["worktree", "add", "-qb", "linked", "../linked"]);
    fs::rename(&linked, &main).unwrap();
    fs::rename(world.path("linked"), &linked).unwrap();
    for file in ["plan.md", "subcrew.toml"] {
        fs::rename(main.join(file), linked.join(file)).unwrap();
    }
    world.git(&["-C", "../main", "worktree", "repair", "../repo"]);
    let config = fs::read_to_string(linked.join("subcrew.toml")).unwrap();
    let around = format!("writable = [{:?}, ", world.path(""));
    world.write("subcrew.toml", &config.replace("writable = [", &around));
    world.set("AROUND", world.path("").to_str().unwrap());
    world.agent(
        "implementer*) (cd $AROUND; touch allowed; set +e
             git -C repo commit --allow-empty -m Sly; git -C main branch sly; touch main/sly; true); implement ;;",
    );
    let before = world.git(&["rev-parse", "HEAD"]);
    world.run(0);

    assert!(world.path("allowed").exists() && !main.join("sly").exists());
    assert_eq!(world.git(&["rev-parse", "HEAD"]), before);
    assert_eq!(world.git(&["branch", "--list", "sly"]), "");
}
