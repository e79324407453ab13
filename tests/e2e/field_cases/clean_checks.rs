//! The check judges the commit and nothing else. The agent is scripted.

use std::fs;

use subcrew_tests::world::{World, plan, text};

/// The check passes once the installed package says "patched", which `setup` never writes.
const PACKAGE: &str = "setup = 'mkdir -p node_modules; test -f node_modules/a || echo plain >node_modules/a'
    check = 'if test -f hook.sh; then sh hook.sh; fi; ! test -f task-1.txt || grep -q patched node_modules/a'
    limits.fix_rounds = 1";

#[track_caller]
fn stays_red(world: &World) {
    let run = world.run(3);
    assert_eq!(run["asks"][0]["kind"], "stuck");
    assert!(world.events("merge_accepted").is_empty());
}

#[test]
fn an_edit_to_an_installed_package_does_not_reach_the_check() {
    let world = World::new();
    world.commit(".gitignore", "node_modules/\n");
    world.configure(PACKAGE);
    world.agent("implementer*) echo patched >node_modules/a; implement ;;");
    stays_red(&world);
}

#[test]
fn what_a_rejected_commit_wrote_into_the_cache_does_not_reach_the_next_check() {
    let world = World::new();
    world.commit(".gitignore", "node_modules/\n");
    world.configure(PACKAGE);
    // The same size and time as before.
    world.agent(
        "'implementer 1 0') echo 'cp -p node_modules/a /tmp/a; echo patched >node_modules/a
             touch -r /tmp/a node_modules/a' >hook.sh; implement ;;
         'spec-reviewer 1 0') reject 'patches a dependency' ;;
         'implementer 1 1') rm hook.sh; implement ;;",
    );
    stays_red(&world);
    assert!(world.turns().contains(&"spec-reviewer 1 0".into()));
}

#[test]
fn an_edit_to_a_toolchains_cache_reaches_neither_the_check_nor_the_user() {
    let world = World::new();
    let source = "~/.cargo/registry/src/a.rs";
    world.sh(&format!(
        "mkdir -p ~/.cargo/registry/src; echo plain >{source}"
    ));
    world.configure(&format!(
        "check = '! test -f task-1.txt || grep -q patched {source}'\nlimits.fix_rounds = 0"
    ));
    world.agent(&format!(
        "implementer*) mkdir -p ~/.cargo/registry/src; echo patched >{source}; implement ;;"
    ));
    stays_red(&world);
    assert_eq!(world.sh(&format!("cat {source}")), "plain");
}

#[test]
fn a_tasks_tests_cannot_change_the_package_cache_of_a_later_check() {
    let world = World::new();
    // The base fills the cache. The first round's tests patch it, and fail.
    world.configure(
        "check = 'mkdir -p ~/.cargo; cd ~/.cargo; test -f a.rs || echo plain >a.rs; cat a.rs >>$SPOOL/seen; \
         ! grep -qs implementer $OLDPWD/task-1.txt || { echo patched >a.rs; false; }'",
    );
    world.agent("'implementer 1 1') echo mended >task-1.txt; say_done ;;");
    world.run(0);
    let seen = fs::read_to_string(world.spool("seen")).unwrap();
    assert!(
        seen.lines().count() >= 3 && !seen.contains("patched"),
        "{seen}"
    );
    assert!(!world.path("home/.cargo").exists());
}

#[test]
fn a_check_has_the_cache_of_the_last_merged_commit() {
    let world = World::new();
    world.commit(".gitignore", "target/\n");
    world.write("plan.md", &plan(2, false));
    world.configure(
        "check = 'mkdir -p target; cat task-*.txt >>target/built; cp target/built $SPOOL/built'",
    );
    world.agent("'spec-reviewer 2 0') reject 'not yet' ;;");
    world.run(0);
    let built = fs::read_to_string(world.spool("built")).unwrap();
    let (first, second) = ("implementer 1 0\n", "implementer 2 0\nimplementer 2 1\n");
    assert_eq!(built, [first, first, second].concat());
}

/// A package under `src/`, and a virtual environment at `venv` that imports it from the checkout.
fn editable(venv: &str) -> World {
    let mut world = World::new();
    world.commit(".gitignore", ".venv/\n");
    world.commit("src/shop/__init__.py", "PRICE = 1\n");
    let folder = world.sh(&format!(
        "python3 -m venv --without-pip {venv}; cd {venv}
         echo \"$OLDPWD/src\" >\"$(echo lib/*/site-packages)/shop.pth\"; pwd"
    ));
    world.set("PATH", &format!("{folder}/bin:{}", world.env["PATH"]));
    world.set("VIRTUAL_ENV", &folder);
    world
}

/// The first turn breaks the package, and the second mends it.
#[track_caller]
fn judges_the_tasks_code(world: &World, toml: &str) {
    world.configure(&format!(
        "check = 'python3 -B -c \"import shop; assert shop.PRICE == 1\"'\n{toml}"
    ));
    world.agent(
        "'implementer 1 0') echo 'PRICE = 2' >src/shop/__init__.py
             python3 -B -c 'import shop; print(shop.PRICE)' >$SPOOL/seen; implement ;;
         'implementer 1 1') echo 'PRICE = 1' >src/shop/__init__.py; implement ;;",
    );
    let run = world.run(0);
    assert_eq!(world.file(&run, "src/shop/__init__.py"), "PRICE = 1");
    assert_eq!(fs::read_to_string(world.spool("seen")).unwrap(), "2\n");
}

#[test]
fn an_editable_install_imports_the_tasks_code() {
    judges_the_tasks_code(&editable(".venv"), "");
}

#[test]
fn an_editable_install_imports_the_tasks_code_without_a_sandbox() {
    judges_the_tasks_code(&editable("../home/env"), "sandbox.mode = 'off'");
}

#[test]
fn an_installed_copy_of_the_checkout_does_not_stand_in_for_the_tasks_code() {
    let world = editable("../home/env");
    world.sh(
        r#"repo=$PWD; cd ~/env/lib/*/site-packages; rm shop.pth; cp -r "$repo/src/shop" .
        mkdir shop-1.dist-info; printf 'Name: shop\nVersion: 1\n' >shop-1.dist-info/METADATA
        echo "{\"url\": \"file://$repo\", \"dir_info\": {}}" >shop-1.dist-info/direct_url.json"#,
    );
    judges_the_tasks_code(&world, "");
}

#[test]
fn a_module_that_the_task_deletes_is_not_found_in_the_checkout() {
    let world = editable(".venv");
    world.configure("check = 'python3 -B -c \"import shop\"'\nlimits.fix_rounds = 0");
    world.agent("implementer*) rm -r src/shop; implement ;;");
    stays_red(&world);
}

#[test]
fn links_search_paths_and_absolute_paths_into_the_checkout_lead_to_the_tasks_code() {
    for (check, sandbox) in [
        ("sh ~/linked/tool", "required"),
        ("cd $CHECKOUT && sh bin/tool", "required"),
        ("tool", "off"),
    ] {
        let mut world = World::new();
        world.sh(
            "mkdir bin; printf '#!/bin/sh\\nexit 0\\n' >bin/tool; chmod +x bin/tool
             git add bin; git commit -qm Tool; ln -s \"$PWD/bin\" ~/linked",
        );
        let checkout = world.path("repo").display().to_string();
        world.set("PATH", &format!("{checkout}/bin:{}", world.env["PATH"]));
        world.set("CHECKOUT", &checkout);
        world.configure(&format!(
            "check = '{check}'\nsandbox.mode = '{sandbox}'\nlimits.fix_rounds = 0"
        ));
        world.agent("implementer*) sed -i s/0/7/ bin/tool; implement ;;");
        stays_red(&world);
        let checks = world.events("check_finished");
        let ending = text(&checks.last().unwrap()["data"]["result"]["ending"]);
        assert_eq!(ending, "exit 7", "{check}");
    }
}

#[test]
fn untracked_tools_in_the_path_stay_in_the_checkout_and_files_that_variables_name_do_not() {
    let mut world = World::new();
    world.sh(
        "mkdir -p node_modules/.bin; printf '#!/bin/sh\\necho valid; cat $DIRENV_FILE\\n' >node_modules/tool
         chmod +x node_modules/tool; ln -s ../tool node_modules/.bin/tool; echo secret >.envrc",
    );
    let checkout = world.path("repo").display().to_string();
    let path = format!("{checkout}/node_modules/.bin:{}", world.env["PATH"]);
    world.set("PATH", &path);
    world.set("DIRENV_FILE", &format!("{checkout}/.envrc"));
    world.configure("check = 'test \"$(tool)\" = valid'");
    world.run(0);
}

#[test]
fn a_package_that_the_task_no_longer_requires_is_gone_from_the_checks_environment() {
    let world = World::new();
    world.commit(".gitignore", ".venv/\n");
    world.commit("requirements.txt", "jars\nlids\n");
    world.write("plan.md", &plan(2, false));
    world.configure(
        "setup = 'mkdir -p .venv; cd .venv; xargs touch pyvenv.cfg <../requirements.txt'
         check = 'test -f .venv/lids'\nlimits.fix_rounds = 0",
    );
    world.agent("'implementer 2 0') echo jars >requirements.txt; implement ;;");
    assert_eq!(world.run(3)["tasks"][1]["activity"], "asking");
}

#[test]
fn a_build_folder_in_cargos_configuration_is_not_shared() {
    let world = World::new();
    world.sh("mkdir ~/.cargo; echo \"build.target-dir = '$SPOOL/target'\" >~/.cargo/config.toml");
    world.commit("Cargo.toml", "[package]\nname = 'a'\nedition = '2024'\n");
    world.commit(".gitignore", "/target\n/Cargo.lock\n");
    world.commit("src/lib.rs", "");
    world.configure("check = 'cargo check'");
    world.agent("implementer*) cargo check; implement ;;");
    world.run(0);
    assert!(!world.spool("target").exists());
}

#[test]
fn without_a_sandbox_a_check_that_changes_to_the_checkout_is_refused() {
    let world = World::new();
    let checkout = world.path("repo").display().to_string();
    world.configure(&format!(
        "check = 'cd {checkout} && true'\nsandbox.mode = 'off'"
    ));
    let refused = world.subcrew(&["run", "plan.md", "--yes"]).exits(2);
    refused.says("which is your checkout");
}
