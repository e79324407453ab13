//! What a launch can see and change in the sandbox.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;

use subcrew_agent::SandboxMode::{Auto, Required};
use subcrew_agent::process::{Exit, Launch};

use crate::scene::{Scene, WORKTREE, assert_has, run};

pub const CARGO_BUILD: &str = r#"
    mkdir -p /tmp/dep/src src && cd /tmp/dep && git init -q && : > src/lib.rs &&
    printf '[package]\nname="dep"\nversion="1.0.0"' > Cargo.toml && git add . &&
    git -c user.name=test -c user.email=test@example.invalid commit -qm dep &&
    cd - && : > src/lib.rs &&
    printf '[workspace]\n[package]\nname="app"\n[dependencies]\n' > Cargo.toml &&
    echo 'dep.git="file:///tmp/dep"' >> Cargo.toml && cargo build -q"#;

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

trials! {
    async fn only_what_is_named_is_writable(place: &str = ["in_tmp", "elsewhere"]) {
        let scene = scene(place);
        scene.write("subcrew/objects/pack", "");
        scene.write("shared/checkout/file", "");
        for file in ["bin/tool", "config.toml"] {
            scene.write(&format!("home/.cargo/{file}"), "");
        }
        let mut launch = scene.launch(Required, "");
        let sandbox = launch.sandbox.as_mut().unwrap();
        sandbox.readable.push(scene.path("subcrew/objects"));
        sandbox.writable.extend([scene.path("shared"), scene.path("missing")]);
        sandbox.protected.push(scene.path("shared/checkout"));
        let allowed = "subcrew/worktree/a shared/a missing/a home/.cargo/registry/a";
        let denied = "subcrew/a subcrew/objects/a checkout/a shared/checkout/file home/.profile \
                      home/.cargo/bin/tool home/.cargo/config.toml";
        assert_eq!(those(launch, "touch", &format!("{allowed} {denied}")).await, allowed);
        assert!(allowed.split(' ').all(|name| scene.path(name).exists()));
    }

    async fn subcrews_home_and_sockets_are_hidden(place: &str = ["in_tmp", "elsewhere"]) {
        let scene = scene(place);
        let shown = "subcrew/objects/pack checkout/file home/.gitconfig";
        for name in shown.split(' ').chain(["subcrew/token", "home/run/file"]) {
            scene.write(name, "text");
        }
        let sockets = ["subcrew/s", "home/run/s", "home/s"];
        let _bound = sockets.map(|name| UnixListener::bind(scene.path(name)).unwrap());
        let mut launch = scene.launch(Required, "");
        launch.env.push(("XDG_RUNTIME_DIR".into(), scene.path("home/run").into()));
        launch.env.push(("SSH_AUTH_SOCK".into(), scene.path("home/s").into()));
        launch.sandbox.as_mut().unwrap().readable.push(scene.path("subcrew/objects"));
        let all = format!("{shown} subcrew/token subcrew/lock home/run/file");
        assert_eq!(those(launch.clone(), "cat", &all).await, shown);
        assert_eq!(those(launch, "test -S", &sockets.join(" ")).await, "");
    }

    async fn tmp_and_processes_are_private() {
        let (scene, other) = (Scene::new(), Scene::new());
        let other = other.path("home");
        let script = format!(
            "! test -e /proc/{} && ! test -e {1} && mkdir -p {1}/new",
            std::process::id(),
            other.display(),
        );
        succeeds(scene.launch(Required, &script)).await;
        assert!(!other.join("new").exists());
    }

    async fn not_even_root_has_the_right_to_change_mounts() {
        let scene = Scene::new();
        let (_, status) = run(scene.launch(Required, "grep CapEff /proc/self/status")).await;
        let rights = u64::from_str_radix(status.trim_start_matches("CapEff:").trim(), 16).unwrap();
        let sys_admin = 1 << 21;
        assert_eq!(rights & sys_admin, 0);
    }

    async fn a_script_in_tmp_runs_through_links() {
        let (scene, scripts) = (Scene::new(), Scene::new());
        scripts.write("real/beside", "from beside");
        scripts.write("real/agent.sh", "cat \"$(dirname \"$0\")/beside\"; touch here");
        symlink("real", scripts.path("link")).unwrap();
        symlink("subcrew", scene.path("alias")).unwrap();
        let mut launch = scene.launch(Required, "");
        launch.argv = vec!["sh".into(), scripts.path("link/agent.sh").into()];
        launch.dir = scene.path("alias/worktree");
        assert_eq!(run(launch).await, (Exit::Code(0), "from beside".into()));
        assert!(scene.path(WORKTREE).join("here").exists());
    }

    async fn builds_work_with_no_configuration(tool: &str = ["cargo", "npm", "python3"]) {
        let scene = Scene::outside_tmp();
        // Each fetches a dependency from a local source, which goes through the tool's cache.
        let (script, cache) = match tool {
            "cargo" => (CARGO_BUILD, ".cargo/git/db"),
            "npm" => (
                "mkdir /tmp/package && echo '{\"name\":\"dep\",\"version\":\"1.0.0\"}' > \
                 /tmp/package/package.json && tar -C /tmp -czf dep.tgz package &&
                 echo {} > package.json && npm install --offline --no-update-notifier ./dep.tgz",
                ".npm/_cacache",
            ),
            _ => (
                "python3 -m venv --without-pip .venv && echo > a.py && .venv/bin/python -m compileall a.py &&
                 touch ~/.cache/pip/wheel",
                ".cache/pip/wheel",
            ),
        };
        let mut launch = scene.launch(Required, script);
        launch.env.push(("PATH".into(), toolchains()));
        succeeds(launch).await;
        assert!(scene.path("home").join(cache).exists());
    }

    async fn without_bubblewrap_auto_runs_and_required_says_why_not() {
        let scene = Scene::new();
        for (mode, expected) in [(Auto, "ran\nOk(Code(0))"), (Required, "install bubblewrap")] {
            let mut service = scene.service(mode, "echo ran");
            let output = service.env("PATH", scene.path("home")).output().await.unwrap();
            let output = String::from_utf8(output.stdout).unwrap();
            assert_has(&output, expected);
            assert_eq!(output.starts_with("ran"), mode == Auto);
        }
    }
}
