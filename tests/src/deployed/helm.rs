//! The containers of `helm template`, as a kubelet would make them.

use std::{collections::BTreeMap, fs, path::PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Container, Deployment, compose::list, output, source, tool};
use crate::world::text;

/// Rendered objects, and the Secrets that the operator has made.
struct Objects(Vec<Value>);

impl Objects {
    fn data(&self, kind: &str, name: &Value) -> &Value {
        let is_meant = |it: &&Value| it["kind"] == kind && it["metadata"]["name"] == *name;
        let found = self.0.iter().find(is_meant);
        &found.unwrap_or_else(|| panic!("there is no {kind} {name}"))["data"]
    }

    fn environment(&self, pod: &str, container: &Value) -> BTreeMap<String, String> {
        let mut env = BTreeMap::<String, String>::new();
        for from in list(&container["envFrom"]) {
            let secret = self.data("Secret", &from["secretRef"]["name"]);
            let pairs = secret.as_object().unwrap().iter();
            env.extend(pairs.map(|(k, v)| (k.clone(), text(v).into())));
        }
        for variable in list(&container["env"]) {
            let from = &variable["valueFrom"];
            let value = if let Some(secret) = from.get("secretKeyRef") {
                text(&self.data("Secret", &secret["name"])[text(&secret["key"])]).into()
            } else if from["fieldRef"]["fieldPath"] == "metadata.name" {
                pod.into()
            } else {
                let expand = |all: String, (k, v): (_, &String)| all.replace(&format!("$({k})"), v);
                env.iter().fold(text(&variable["value"]).into(), expand)
            };
            env.insert(text(&variable["name"]).into(), value);
        }
        env
    }

    /// Makes `folder` the volume `name` of a workload's pod.
    fn fill(&self, folder: PathBuf, workload: &Value, name: &Value) -> PathBuf {
        fs::create_dir_all(&folder).unwrap();
        let claims = list(&workload["volumeClaimTemplates"]);
        if claims
            .iter()
            .any(|claim| claim["metadata"]["name"] == *name)
        {
            return folder;
        }
        let volumes = list(&workload["template"]["spec"]["volumes"]);
        let volume = volumes.iter().find(|it| it["name"] == *name).unwrap();
        let files = match (volume.get("configMap"), volume.get("secret")) {
            (Some(map), _) => self.data("ConfigMap", &map["name"]),
            (_, Some(secret)) => self.data("Secret", &secret["secretName"]),
            _ => return folder,
        };
        for (file, content) in files.as_object().unwrap() {
            fs::write(folder.join(file), text(content)).unwrap();
        }
        folder
    }
}

impl Deployment {
    /// Lints and renders the chart as the release `crew`. `secrets` holds each Secret's keys by its
    /// name; `subcrew` also gets what `secrets.sh` prints. A container is named `POD.CONTAINER`.
    /// Nothing is started. Returns the rendered objects too.
    pub fn helm(values: &Value, mut secrets: Value) -> (Self, Vec<Value>) {
        let mut it = Self::empty();
        it.world.write("values.yaml", &values.to_string());
        let helm = |args: &[&str]| {
            let mut command = it.world.command(tool("helm"), args);
            command
                .arg(source("deploy/helm"))
                .arg("--values=values.yaml");
            output(command)
        };
        helm(&["lint", "--strict"]);
        let yaml = helm(&["template", "crew"]);
        let documents = serde_yaml_ng::Deserializer::from_str(&yaml);
        let rendered: Vec<_> = documents
            .map(|it| Value::deserialize(it).unwrap())
            .collect();

        for (key, value) in &it.secrets {
            secrets["subcrew"][key] = json!(value);
        }
        let secret =
            |(name, data)| json!({"kind": "Secret", "metadata": {"name": name}, "data": data});
        let secrets = secrets.as_object().unwrap().iter().map(secret);
        let objects = Objects(secrets.chain(rendered.clone()).collect());
        for workload in rendered
            .iter()
            .filter(|it| it["spec"]["template"].is_object())
        {
            for number in 0..workload["spec"]["replicas"].as_u64().unwrap_or(1) {
                let pod = format!("{}-{number}", text(&workload["metadata"]["name"]));
                it.add_pod(&objects, &pod, &workload["spec"]);
            }
        }
        (it, rendered)
    }

    fn add_pod(&mut self, objects: &Objects, pod: &str, workload: &Value) {
        let spec = &workload["template"]["spec"];
        for container in [list(&spec["initContainers"]), list(&spec["containers"])].concat() {
            let mount = |mount: &Value| {
                let folder = self.world.path(pod).join(text(&mount["name"]));
                let folder = objects.fill(folder, workload, &mount["name"]);
                (text(&mount["mountPath"]).into(), folder)
            };
            let probe = &container["readinessProbe"]["httpGet"];
            let made = Container {
                host_name: format!(
                    "{pod}.{}",
                    workload["serviceName"].as_str().unwrap_or("pod")
                ),
                image: text(&container["image"]).into(),
                args: list(&container["args"])
                    .iter()
                    .map(|arg| text(arg).into())
                    .collect(),
                env: objects.environment(pod, &container),
                mounts: list(&container["volumeMounts"]).iter().map(mount).collect(),
                readiness: Some(format!(
                    "http://127.0.0.1:{}{}",
                    probe["port"],
                    text(&probe["path"])
                )),
            };
            let name = format!("{pod}.{}", text(&container["name"]));
            self.containers.insert(name, made);
        }
    }
}
