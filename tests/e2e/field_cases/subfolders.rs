//! A project in a folder of its repository. The agent is scripted.

use std::fs;

use subcrew_tests::world::{Outcome, Started, World, program};

fn subcrew_in(world: &World, folder: &str, args: &[&str]) -> Outcome {
    let mut command = world.command(program(), args);
    command.current_dir(world.path("repo").join(folder));
    Started::new(command).wait()
}

#[test]
fn the_nearest_configuration_counts_and_its_paths_start_at_its_folder() {
    let world = World::new();
    world.commit(".gitignore", ".env\n");
    world.commit("apps/shop/src/a.txt", "a\n");
    world.write("apps/shop/.env", "SHOP=1\n");
    world.configure(
        "copy = ['.env']\nsetup = 'test -f src/a.txt'\ngates.auth = ['src/login/']
         check = 'grep -q SHOP .env && pwd >$SPOOL/folder'",
    );
    world.sh("mv subcrew.toml apps/shop/");
    world.configure("check = 'false'");
    world.agent(
        "implementer*) mkdir apps/shop/src/login; echo 1 >apps/shop/src/login/a; say_done ;;",
    );

    let run = ["run", "../../../plan.md", "--yes", "--json"];
    let run = subcrew_in(&world, "apps/shop/src", &run).exits(3).json();
    assert_eq!(run["asks"][0]["risks"][0], "auth");
    let folder = fs::read_to_string(world.spool("folder")).unwrap();
    assert!(folder.ends_with("/apps/shop\n") && folder.contains("/checks/"));
    for turn in ["implementer.1.0.1", "spec-reviewer.1.0.1"] {
        assert!(world.prompt(turn).contains("the folder `apps/shop`"));
    }
}

#[test]
fn init_writes_beside_the_nearest_project_and_installs_where_its_lock_file_is() {
    let world = World::new();
    world.write("pnpm-lock.yaml", "");
    world.write(
        "apps/shop/package.json",
        r#"{"scripts": {"test": "vitest run"}}"#,
    );
    world.write("apps/shop/src/a.ts", "");
    subcrew_in(&world, "apps/shop/src", &["init"]).exits(0);
    let written = world.sh("grep -v '^#' apps/shop/subcrew.toml | grep .");
    let setup = r#"setup = "(cd ../.. && pnpm install --frozen-lockfile)""#;
    assert_eq!(written, format!("check = \"pnpm test\"\n{setup}"));
}
