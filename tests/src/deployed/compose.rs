//! The containers of `docker compose config`.

use std::fs;

use serde_json::Value;

use super::{Container, Deployment, output, source, tool};
use crate::{postgres::Postgres, world::text};

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A stopped server, with the user, password and database that the image would make, and its address.
fn postgres(container: &Container) -> (Postgres, String) {
    let mut server = Postgres::start();
    let [user, password] = ["POSTGRES_USER", "POSTGRES_PASSWORD"].map(|name| &container.env[name]);
    let url = server.database();
    server.sql(&url, &format!("CREATE DATABASE {user}"));
    server.sql(&url, &format!("ALTER ROLE {user} PASSWORD '{password}'"));
    server.stop();
    let address = url.split(['@', '/']).nth(3).unwrap();
    (server, address.into())
}

impl Deployment {
    /// Renders `compose.yaml` with the lines `settings` in its `.env`. A replica is named `SERVICE-N`.
    /// Nothing is started.
    pub fn compose(settings: &str) -> Self {
        let mut it = Self::empty();
        // A copy, so that the checkout's own `.env` and `agents.env` are never read.
        let mut copy = it.world.command("cp", &["-r"]);
        copy.args(
            [
                "deploy/compose.yaml",
                "deploy/compose.tls.yaml",
                "deploy/helm",
            ]
            .map(source),
        );
        copy.arg(".");
        output(copy);
        let secrets = it.secrets.iter().map(|(k, v)| format!("{k}={v}\n"));
        it.world
            .write(".env", &(secrets.collect::<String>() + settings));

        let config = ["config", "--format", "json"];
        let rendered = output(it.world.command(tool("docker-compose"), &config));
        let rendered: Value = serde_json::from_str(&rendered).unwrap();
        for (service, spec) in rendered["services"].as_object().unwrap() {
            let names = match spec["deploy"]["replicas"].as_u64() {
                Some(count) => (1..=count).map(|n| format!("{service}-{n}")).collect(),
                None => vec![service.clone()],
            };
            for name in names {
                let container = it.compose_container(&name, spec);
                it.containers.insert(name, container);
            }
        }
        it.postgres = Some(postgres(&it.containers["postgres"]));
        it
    }

    fn compose_container(&self, name: &str, spec: &Value) -> Container {
        let mount = |volume: &Value| {
            // A bind mount's source is absolute.
            let from = self.world.path("volumes").join(text(&volume["source"]));
            if !from.exists() && from.extension().is_none() {
                fs::create_dir_all(&from).unwrap();
            }
            (text(&volume["target"]).into(), from)
        };
        let env = spec["environment"].as_object().into_iter().flatten();
        let probe = list(&spec["healthcheck"]["test"]).last();
        Container {
            host_name: name.into(),
            image: text(&spec["image"]).into(),
            args: list(&spec["command"])
                .iter()
                .map(|arg| text(arg).into())
                .collect(),
            env: env.map(|(k, v)| (k.clone(), text(v).into())).collect(),
            mounts: list(&spec["volumes"]).iter().map(mount).collect(),
            readiness: probe.map(|url| text(url).into()),
        }
    }
}
