//! What a launch can see and change in the sandbox.

use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use subcrew_sandbox::Blocked;
use subcrew_sandbox::process::{Exit, Launch};

use crate::scene::Under::{self, Bubblewrap, Landlock};
use crate::scene::{SANDBOXES, Scene, WORKTREE, run, run_and_explain};

pub const CARGO_BUILD: &str = r#"
    mkdir -p $TMPDIR/dep/src src && cd $TMPDIR/dep && git init -q && : > src/lib.rs &&
    printf '[package]\nname="dep"\nversion="1.0.0"' > Cargo.toml && git add . &&
    git -c user.name=test -c user.email=test@example.invalid commit -qm dep &&
    cd - && : > src/lib.rs &&
    printf '[workspace]\n[package]\nname="app"\n[dependencies]\n' > Cargo.toml &&
    echo "dep.git='file://$TMPDIR/dep'" >> Cargo.toml && cargo build -q"#;

const PLACES: [(Under, &str); 3] = [
    (Bubblewrap, "in_tmp"),
    (Bubblewrap, "elsewhere"),
    (Landlock, "in_tmp"),
];

/// A `PATH` whose toolchains need nothing from the real home folder.
pub fn toolchains() -> OsString {
    let mut path = OsString::from(Path::new(env!("CARGO")).parent().unwrap());
    path.extend([":/usr/bin:".into(), std::env::var_os("PATH").unwrap()]);
    path
}

fn scene(place: &str) -> Scene {
    match place {
        "in_tmp" => Scene::new(),
        _ => Scene::outside_tmp(),
    }
}

/// Runs each of the space-separated `names`, as `$SCENE/$name`, through `test`, and returns those
/// for which it succeeds.
async fn those(mut launch: Launch, test: &str, names: &str) -> String {
    let script = format!(
        "for name in {names}; do ({test} \"$SCENE/$name\") >/dev/null 2>&1 && echo $name; done"
    );
    launch.argv[2] = script.into();
    run(launch).await.1.trim().replace('\n', " ")
}

async fn succeeds(launch: Launch) {
    let (exit, output) = run(launch).await;
    assert_eq!(exit, Exit::Code(0), "{output}");
}

fn program(scene: &Scene, name: &str, script: &str) {
    let path = scene.write(name, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

trials! {
    async fn only_what_is_named_is_writable(case: (Under, &str) = PLACES) {
        let scene = scene(case.1);
        let denied = "subcrew/objects/pack checkout/file shared/checkout/file home/.cargo/bin/tool \
                      home/.cargo/registry/file home/.profile";
        let allowed = "subcrew/worktree/a shared/folder/a missing/a";
        for name in denied.split(' ').chain(["shared/folder/a", "subcrew/worktree/a"]) {
            scene.write(name, "as it was");
        }
        let mut launch = scene.launch(case.0, "");
        let sandbox = launch.sandbox.as_mut().unwrap();
        sandbox.readable.push(scene.path("subcrew/objects"));
        sandbox.writable.extend([scene.path("shared"), scene.path("missing")]);
        sandbox.checkouts.push(scene.path("shared/checkout"));
        let look = |name| {
            let found = scene.path(name).metadata().unwrap();
            (found.permissions(), found.modified().unwrap(), scene.read(name))
        };
        let before = Vec::from_iter(denied.split(' ').map(look));
        for change in ["touch", "chmod 755", "truncate -s 1", "test -w", "rm"] {
            let changed = those(launch.clone(), change, &format!("{allowed} {denied}")).await;
            assert!(changed.starts_with(allowed), "{change}: {changed}");
            assert_eq!(Vec::from_iter(denied.split(' ').map(look)), before, "{change}");
        }
    }

    async fn of_the_home_folder_only_toolchains_and_what_is_named_are_readable(case: (Under, &str) = PLACES) {
        let scene = scene(case.1);
        let shown = "subcrew/objects/pack home/.rustup/settings.toml home/.nvm/nvm.sh home/.local/lib/a \
                     home/notes/a home/lib/a.py tools/node/lib/a tools/linked/lib/a";
        let hidden = "subcrew/token checkout/.env other/.env home/.ssh/id home/.aws/credentials home/.netrc \
                      home/.cargo/credentials.toml home/.cargo/registry/a home/.nvm/.npmrc home/.local/share/keys \
                      tools/node/credentials.json tools/node/config.yml tools/node/bin/.env tools/token \
                      home/lib/.env.local home/lib/config/.env home/lib/.git/config home/Downloads/a home/.local/bin/a";
        for name in shown.split(' ').chain(hidden.split(' ')) {
            scene.write(name, "text");
        }
        program(&scene, "tools/linked/bin/tool", "");
        program(&scene, "home/.local/bin/other", "");
        symlink("../../../tools/linked/bin/tool", scene.path("home/.local/bin/tool")).unwrap();
        let mut launch = scene.launch(case.0, "");
        let folders = ["home/.cargo/bin", "home/.local/bin", "tools/node/bin", "home/Downloads", "home", "checkout", ""];
        let path = folders.map(|it| scene.path(it)).into_iter().chain(["/usr/bin".into()]);
        launch.env.push(("PYTHONPATH".into(), scene.path("home/lib").into()));
        launch.env.push(("PATH".into(), std::env::join_paths(path).unwrap()));
        launch.sandbox.as_mut().unwrap().readable.extend(["subcrew/objects", "home/notes"].map(|it| scene.path(it)));
        assert_eq!(those(launch.clone(), "grep text", &format!("{shown} {hidden}")).await, shown);
        launch.argv[2] = "bash -lc tool && cat ~/notes/a ~/.rustup/settings.toml && ! cat ~/.ssh/id".into();
        succeeds(launch).await;
    }

    async fn other_processes_are_out_of_reach(under: Under = SANDBOXES) {
        let (scene, mut sleep) = (Scene::new(), tokio::process::Command::new("sleep"));
        let credentials = scene.write("credentials", "secret");
        let sleep = sleep.arg("600").env("TOKEN", "secret").kill_on_drop(true);
        let mut other = sleep.spawn().unwrap();
        let script = format!(
            "! grep secret /proc/{0}/environ && ! cat /proc/{0}/root{1} && ! kill {0} &&
             {{ sleep 600 & kill $!; }} && {{ setsid sleep 600 & until kill -- -$!; do :; done; }}",
            other.id().unwrap(),
            credentials.display(),
        );
        let mut launch = scene.launch(under, &script);
        launch.argv[0] = "bash".into();
        succeeds(launch).await;
        assert_eq!(other.try_wait().unwrap(), None);
    }

    async fn terminals_and_shared_memory_are_the_programs_own(under: Under = SANDBOXES) {
        let scene = Scene::new();
        let users = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
        let terminal = std::fs::File::options().read(true).write(true).open("/dev/ptmx").unwrap();
        let info = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", terminal.as_raw_fd())).unwrap();
        let number = info.lines().find_map(|line| line.strip_prefix("tty-index:")).unwrap().trim();
        let toolchain = scene.write("home/.rustup/a", "");
        scene.write(&format!("{WORKTREE}/devices.py"), format!(r#"
import multiprocessing, os
from multiprocessing.shared_memory import SharedMemory
def fails(act):
    try: act()
    except OSError as error: return error.errno != 5
assert fails(lambda: os.open("/dev/pts/{number}", os.O_RDWR)) and fails(lambda: os.open("/dev/pts/{number}", os.O_RDONLY))
assert fails(lambda: open({users:?})) and fails(lambda: open({users:?}, "r+")) and fails(lambda: os.unlink({users:?}))
assert fails(lambda: os.fchmod(os.open({toolchain:?}, os.O_RDONLY), 0o777))
control, own = os.openpty()
os.write(os.open(os.ttyname(own), os.O_RDWR | os.O_NOCTTY), b"a"); assert os.read(control, 1) == b"a"
first = SharedMemory(create=True, size=1); first.buf[0] = 7
second = SharedMemory(first.name); assert second.buf[0] == 7
first.unlink(); multiprocessing.Lock()
"#, users = users.path()));
        succeeds(scene.launch(under, "python3 devices.py")).await;
    }

    async fn a_manifest_above_the_worktree_does_not_stop_a_build(under: Under = SANDBOXES) {
        let scene = Scene::new();
        scene.write("Cargo.toml", "[package]\nname = 'stray'\n[lib]\npath = 'a.rs'\n");
        scene.write(".cargo/config.toml", "[registry]\nglobal-credential-providers = ['cargo:token']\n");
        let mut launch = scene.launch(under, "cargo init -q --lib --name app && cargo check -q");
        launch.env.push(("PATH".into(), toolchains()));
        succeeds(launch).await;
    }

    async fn the_temporary_folder_is_private_and_thrown_away(under: Under = SANDBOXES) {
        let scene = Scene::new();
        let script = "test -z \"$(ls $TMPDIR | grep mine)\" && mkdir -p $TMPDIR/mine/a && chmod 0 $TMPDIR/mine && echo $TMPDIR/mine";
        for _ in 0..2 {
            let (exit, folder) = run(scene.launch(under, script)).await;
            assert_eq!((exit, Path::new(folder.trim()).exists()), (Exit::Code(0), false));
        }
    }

    async fn not_even_root_has_the_right_to_change_mounts(under: Under = SANDBOXES) {
        let scene = Scene::new();
        let (_, status) = run(scene.launch(under, "grep CapEff /proc/self/status; cat /etc/shadow 2>&-")).await;
        let rights = u64::from_str_radix(status.trim_start_matches("CapEff:").trim(), 16).unwrap();
        let sys_admin = 1 << 21;
        assert_eq!(rights & sys_admin, 0);
    }

    async fn a_script_runs_through_links_with_the_scripts_beside_it(under: Under = SANDBOXES) {
        let (scene, scripts) = (Scene::new(), Scene::new());
        scripts.write("real/beside.py", "print('from beside')");
        scripts.write("real/.env", "secret");
        scripts.write("real/agent.py", "import beside, os, sys\nopen('here', 'w')\nos.system(f'cat {sys.path[0]}/.env 2>&-')");
        symlink("real", scripts.path("link")).unwrap();
        symlink("subcrew", scene.path("alias")).unwrap();
        let mut launch = scene.launch(under, "");
        launch.argv = vec!["python3".into(), scripts.path("link/agent.py").into()];
        launch.dir = scene.path("alias/worktree");
        assert_eq!(run(launch).await, (Exit::Code(0), "from beside\n".into()));
        assert!(scene.path(WORKTREE).join("here").exists());
    }

    async fn links_that_an_agent_leaves_in_its_home_lead_nowhere(under: Under = SANDBOXES) {
        let scene = Scene::new();
        let settings = "[registry]\ntoken = 'the-token'\n";
        scene.write("home/.cargo/config.toml", settings);
        let plant = "rm -r ~/.cargo && ln -s $SCENE/home/.cargo ~/.cargo && echo registry=x > ~/.npmrc";
        succeeds(scene.launch(under, plant)).await;
        succeeds(scene.launch(under, "! grep -s registry=x ~/.npmrc && test $(cat ~/.cargo/config.toml) = [registry]")).await;
        assert_eq!(scene.read("home/.cargo/config.toml").unwrap(), settings);
    }

    async fn a_failure_names_what_the_sandbox_blocked(under: Under = SANDBOXES) {
        let scene = Scene::outside_tmp();
        for name in ["home/data/a", "home/.rustup/a", "beside/a", "checkout/a"] {
            scene.write(name, "");
        }
        let script = "cat ~/data/a ../beside/a missing ~/missing $SCENE/checkout/a; touch ~/.rustup/b; \
                      set -u; echo $DB_TOKEN";
        let mut launch = scene.launch(under, script);
        let sandbox = launch.sandbox.as_mut().unwrap();
        sandbox.withheld = vec!["DB_TOKEN".into(), "GH_TOKEN".into()];
        sandbox.origin = Some(scene.path("checkout"));
        let expected = Blocked {
            hosts: vec![],
            unreadable: vec!["../beside".into(), "~/data/a".into()],
            unwritable: vec!["~/.rustup".into()],
            variables: vec!["DB_TOKEN".into()],
        };
        let (_, output, blocked) = run_and_explain(launch).await;
        assert_eq!(blocked, expected, "{output}");
    }

    async fn builds_use_caches_of_their_own(under: Under = SANDBOXES) {
        let scene = Scene::outside_tmp();
        // Each fetches a dependency from a local source, which goes through the tool's cache.
        let npm = "mkdir $TMPDIR/package && echo '{\"name\":\"dep\",\"version\":\"1.0.0\"}' > \
                   $TMPDIR/package/package.json && tar -C $TMPDIR -czf dep.tgz package &&
                   echo {} > package.json && npm install --offline --no-update-notifier ./dep.tgz";
        for (script, cache) in [(CARGO_BUILD, ".cargo/git/db"), (npm, ".npm/_cacache")] {
            let mut launch = scene.launch(under, script);
            launch.env.push(("PATH".into(), toolchains()));
            launch.env.push(("CARGO_HOME".into(), scene.path("home/.cargo").into()));
            succeeds(launch).await;
            assert!(scene.path("subcrew/home").join(cache).exists());
            assert!(!scene.path("home").join(cache).exists());
        }
    }
}
