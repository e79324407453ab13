//! The cluster of the Helm chart.

use std::fs;

use serde_json::{Value, json};
use subcrew_tests::{
    deployed::{Deployment, get},
    postgres::Postgres,
    world::{Started, World, text, until},
};

const GATEWAY: &str = "crew-gateway-0.gateway";
const WORKER: &str = "crew-worker-0";

#[test]
fn the_charts_pods_run_a_plan_and_a_stopped_worker_finishes_its_turn() {
    let database = Postgres::start();
    let values = json!({
        "nats": {"tlsSecret": "nats"},
        "scheduler": {"replicas": 1},
        "gateway": {"replicas": 1, "tlsSecret": "tls"},
        "notifier": {"secret": "notify"},
        "forge": {"secret": "forge"},
        "workers": {"agentSecret": "agents", "gitSecret": "git", "autoscaling": {"enabled": true}},
    });
    let notify = "[endpoints.file]\nkind = 'command'\ncommand = ['sh', '-c', 'cat >>$SPOOL/told']";
    let secrets = json!({
        "subcrew": {"SUBCREW_DATABASE_URL": database.database()},
        "notify": {"notify.toml": notify},
        "agents": {"AGENTS_OWN": "given"},
        "git": {"config": ""},
        "forge": {"SUBCREW_FORGE_TOKEN": "for-the-forge-alone"},
        "tls": {},
        "nats": {},
    });
    let (mut cluster, rendered) = Deployment::helm(&values, secrets);
    assert_secrets_are_kept_apart(&cluster, &rendered);
    cluster.certify_nats();
    let user = user_over_tls(&cluster);
    cluster.start(|_| true);
    cluster.await_ready();
    user.agent("implementer*) signal working; await go; implement ;;");
    user.detach();
    user.await_signal("working");
    let variable = |name| user.variable("implementer.1.0.1", name);
    assert_eq!(variable("AGENTS_OWN").unwrap(), "given");
    assert_eq!(variable("SUBCREW_NATS_PASSWORD"), None);
    assert_eq!(variable("SUBCREW_FORGE_TOKEN"), None);
    assert_queues_exist(&cluster, &rendered);

    let stopping = cluster.terminate(|name| name.starts_with(WORKER));
    until("the runner is no longer ready", || {
        let probe = cluster.readiness(&format!("{WORKER}.implementer-runner"));
        probe == Some((503, "stopping\n".into()))
    });
    user.signal("go");
    for (_, container) in stopping {
        container.wait().exits(0);
    }
    assert_eq!(user.events("implementer_replied").len(), 1);
    assert!(
        user.events("check_finished")
            .iter()
            .all(|it| it["node"] == it["run"])
    );

    // The pod comes back with an empty volume.
    cluster.lose(|name| name.starts_with(WORKER));
    cluster.start(|name| name.starts_with(WORKER));
    let run = user.fetch_result();
    assert_eq!(user.file(&run, "task-1.txt"), "implementer 1 0");
    until("the ending is told", || {
        fs::read_to_string(cluster.world.spool("told")).is_ok_and(|all| all.contains("\"ending\""))
    });
}

/// Only the worktree-manager has git's credentials, and only NATS its key.
fn assert_secrets_are_kept_apart(cluster: &Deployment, rendered: &[Value]) {
    let manager = format!("{WORKER}.worktree-manager");
    assert_eq!(cluster.mounting("/etc/subcrew/git"), [manager]);
    for workload in rendered
        .iter()
        .filter(|it| it["metadata"]["name"] != "crew-nats")
    {
        let volumes = workload["spec"]["template"]["spec"]["volumes"].as_array();
        let secrets = volumes.into_iter().flatten().map(|it| &it["secret"]);
        for secret in secrets.filter(|it| it["secretName"] == "nats") {
            assert_eq!(
                secret["items"],
                json!([{"key": "ca.crt", "path": "ca.crt"}])
            );
        }
    }
}

/// Fills the gateway's TLS Secret with a certificate that the user trusts.
fn user_over_tls(cluster: &Deployment) -> World {
    let mut user = cluster.user(GATEWAY);
    let [certificate, key] =
        ["CERT", "KEY"].map(|it| cluster.variable(GATEWAY, &format!("SUBCREW_TLS_{it}")));
    assert!(certificate.ends_with("/tls.crt") && key.ends_with("/tls.key"));
    let address = cluster.address(GATEWAY);
    let request = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=gateway \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{address}"
    );
    let mut openssl = user.command("openssl", &Vec::from_iter(request.split_whitespace()));
    openssl.args(["-out", &certificate, "-keyout", &key]);
    Started::new(openssl).wait().exits(0);
    user.set("SUBCREW_SERVER", &format!("https://{address}:7450"));
    user.set("SUBCREW_TLS_CA", &certificate);
    user
}

/// The autoscaler asks NATS's monitoring port about consumers by name.
fn assert_queues_exist(cluster: &Deployment, rendered: &[Value]) {
    let scaler = rendered.iter().find(|it| it["kind"] == "ScaledObject");
    let triggers = scaler.unwrap()["spec"]["triggers"].as_array().unwrap();
    assert_eq!(triggers.len(), 3);
    let monitor = cluster.variable("crew-nats-0.nats", "NATS_MONITOR");
    for trigger in triggers.iter().map(|trigger| &trigger["metadata"]) {
        let account = text(&trigger["account"]);
        until(&format!("NATS shows {trigger}"), || {
            let (_, body) = get(&format!(
                "http://{monitor}/jsz?acc={account}&consumers=true"
            ))
            .unwrap();
            let shown: Value = serde_json::from_str(&body).unwrap();
            let streams = shown["account_details"][0]["stream_detail"].as_array();
            let consumers = streams
                .into_iter()
                .flatten()
                .filter_map(|it| it["consumer_detail"].as_array());
            consumers.flatten().any(|it| {
                it["stream_name"] == trigger["stream"] && it["name"] == trigger["consumer"]
            })
        });
    }
}

#[test]
fn by_default_no_pod_runs_as_root_and_every_container_has_probes() {
    let secrets = json!({"subcrew": {"SUBCREW_DATABASE_URL": ""}});
    let (_, rendered) = Deployment::helm(&json!({}), secrets);
    let pods = rendered
        .iter()
        .filter_map(|it| it["spec"]["template"].get("spec"));
    let mut names = Vec::new();
    for pod in pods {
        assert_eq!(pod["securityContext"]["runAsNonRoot"], true);
        let lists = ["initContainers", "containers"].map(|key| pod[key].as_array());
        for container in lists.into_iter().flatten().flatten() {
            assert!(
                container["livenessProbe"].is_object() && container["readinessProbe"].is_object()
            );
            names.push(text(&container["name"]));
        }
    }
    names.sort();
    let expected =
        "gateway implementer-runner nats planner reviewer-runner scheduler worktree-manager";
    assert_eq!(names.join(" "), expected);
    assert!(rendered.iter().all(|it| it["kind"] != "ScaledObject"));
}
