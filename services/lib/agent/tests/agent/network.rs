//! What a launch can reach from the sandbox. Every listener is the test's own, on loopback.

use std::net::UdpSocket;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use subcrew_sandbox::process::{Exit, Launch};
use subcrew_sandbox::{KnownHosts, Learning};
use subcrew_tests::web::{ANSWER, Web};

use crate::sandbox::toolchains;
use crate::scene::{SANDBOXES, Scene, Under, WORKTREE, assert_has, run, run_and_explain};

/// A launch whose user has `proxy` as their own, so that no name is ever looked up.
fn behind(proxy: &Web, scene: &Scene, under: Under, script: &str) -> Launch {
    let mut launch = scene.launch(under, script);
    let url = proxy.url().replace("//", "//me:the-password@");
    launch
        .env
        .extend(["http_proxy", "HTTPS_PROXY"].map(|name| (name.into(), (&url).into())));
    launch.sandbox.as_mut().unwrap().network.known = Some(KnownHosts(scene.path("subcrew/hosts")));
    launch
}

trials! {
    async fn the_machines_loopback_is_out_of_reach_until_it_is_named(under: Under = SANDBOXES) {
        let (scene, web) = (Scene::new(), Web::start());
        let script = format!("curl -sS {0}; curl -sS --noproxy '' {0}; curl -sS -p --noproxy '' {0}", web.url());
        let mut launch = scene.launch(under, &script);
        // Not even the user's own code teaches that.
        let network = &mut launch.sandbox.as_mut().unwrap().network;
        (network.learning, network.known) = (Learning::All, Some(KnownHosts(scene.path("hosts"))));
        let (_, output, blocked) = run_and_explain(launch.clone()).await;
        let host = format!("localhost:{}", web.port);
        assert_has(&output, &format!("does not allow the host {host}"));
        assert_eq!((web.requests(), blocked.hosts), (vec![], vec![host.clone()]));

        let mut open = launch.clone();
        open.sandbox.as_mut().unwrap().network.open = true;
        launch.sandbox.as_mut().unwrap().network.named.push(host.parse().unwrap());
        for launch in [launch, open] {
            assert_eq!(run(launch).await, (Exit::Code(0), ANSWER.repeat(3)));
        }
    }

    async fn a_program_has_its_own_ports_and_sockets_and_no_others(under: Under = SANDBOXES) {
        let scene = Scene::new();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        udp.set_nonblocking(true).unwrap();
        let name = uuid::Uuid::new_v4().to_string();
        let _outside = [
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
            UnixListener::bind(scene.path("home/socket")).unwrap(),
        ];
        scene.write(&format!("{WORKTREE}/sockets.py"), format!(r#"
import os, socket as s
def reaches(family, address):
    return s.socket(family).connect_ex(address) == 0
for family, address in [(s.AF_INET, ("0.0.0.0", 0)), (s.AF_UNIX, "own"), (s.AF_UNIX, "\0own{name}")]:
    server = s.socket(family); server.bind(address); server.listen()
    assert reaches(family, server.getsockname()), address
assert not reaches(s.AF_UNIX, "\0{name}") and not reaches(s.AF_UNIX, os.environ["SCENE"] + "/home/socket")
own, sender = s.socket(type=s.SOCK_DGRAM), s.socket(type=s.SOCK_DGRAM)
own.bind(("127.0.0.1", 0)); sender.sendto(b"a", own.getsockname()); assert own.recv(1) == b"a"
for send in [lambda to: sender.sendto(b"a", to), lambda to: sender.sendmsg([b"a"], [], 0, to)]:
    try: send(("127.0.0.1", {}))
    except OSError: pass
"#, udp.local_addr().unwrap().port()));
        assert_eq!(run(scene.launch(under, "python3 sockets.py")).await, (Exit::Code(0), String::new()));
        assert!(udp.recv(&mut [0]).is_err());
    }

    async fn the_users_own_code_teaches_hosts_and_their_proxy_is_used(under: Under = SANDBOXES) {
        let (scene, proxy) = (Scene::new(), Web::start());
        let script = "curl -s http://a.test/x; curl -sp http://a.test:8080/y; env | grep -c the-password";
        let mut base = behind(&proxy, &scene, under, script);
        base.sandbox.as_mut().unwrap().network.learning = Learning::All;
        assert_eq!(run(base).await.1, format!("{ANSWER}{ANSWER}0\n"));
        let requests = proxy.requests();
        assert_has(&requests[0], "GET http://a.test/x");
        assert_has(&requests[1], "CONNECT a.test:8080");
        assert!(requests[..2].iter().all(|it| it.to_lowercase().contains("proxy-authorization: basic")));

        let later = behind(&proxy, &scene, under, "curl -s http://a.test; curl -s http://b.a.test");
        let (_, output, blocked) = run_and_explain(later).await;
        assert_eq!(output, format!("{ANSWER}subcrew's sandbox does not allow the host b.a.test\n"));
        assert_eq!(blocked.hosts, ["b.a.test"]);
    }

    async fn a_mirror_in_the_users_settings_is_reached_without_their_token(under: Under = SANDBOXES) {
        let (scene, mirror) = (Scene::new(), Web::start());
        let login = format!("//127.0.0.1:{}/:_authToken=the-token", mirror.port);
        let settings = scene.write("home/.npmrc", format!("registry={}\r\n{login}\r\n", mirror.url()));
        let mut launch = scene.launch(under, "npm ping --no-update-notifier; echo E401");
        launch.env.push(("PATH".into(), toolchains()));
        assert_eq!(run_and_explain(launch.clone()).await.2.unreadable, ["~/.npmrc"]);
        launch.sandbox.as_mut().unwrap().readable.push(settings);
        run(launch).await;
        let has_token = mirror.requests().into_iter().map(|it| it.contains("the-token"));
        assert_eq!(Vec::from_iter(has_token), [false, true]);
    }

    async fn a_package_managers_own_registry_is_learned_when_it_is_wanted() {
        let (scene, proxy) = (Scene::new(), Web::start());
        // A stand-in for a package manager, whose registry nothing else names.
        let tool = scene.write("home/bin/cargo", "#!/bin/sh\ncurl -sf http://index.test && curl -sf http://files.test");
        std::fs::set_permissions(&tool, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let mut launch = behind(&proxy, &scene, Under::Bubblewrap, "curl -s http://other.test; cargo add");
        launch.env.push(("PATH".into(), format!("{}:/usr/bin:/bin", scene.path("home/bin").display()).into()));
        assert_eq!(run_and_explain(launch.clone()).await.2.hosts, ["index.test", "other.test"]);
        assert_eq!(proxy.requests(), [""; 0]);
        scene.write(&format!("{WORKTREE}/Cargo.toml"), "");
        let (exit, _, blocked) = run_and_explain(launch).await;
        assert_eq!((exit, blocked.hosts), (Exit::Code(0), vec!["other.test".into()]));
    }
}
