//! A forge on loopback with the repository `owner/project`: a real Gitea, or the stand-in for GitHub in
//! `tests/github`. subcrew reaches it through a [`Relay`], and the people in a test reach it directly.

mod gitea;
mod relay;

use std::{env, fs, path::PathBuf, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    deployed::source,
    world::{Started, World, until},
};
use gitea::Gitea;
pub use relay::{Mishap, Relay};

pub const PROJECT: &str = "/repos/owner/project";
/// subcrew has the token of `crew`. A `stranger` may only read.
const USERS: [&str; 5] = ["owner", "maintainer", "crew", "stranger", "former"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Gitea,
    GitHub,
}

enum Server {
    Gitea(Gitea),
    GitHub(Started, TempDir),
}

pub struct Forge {
    pub kind: Kind,
    pub relay: Relay,
    server: Server,
    port: u16,
}

fn stand_in(url: &str) -> (Server, u16) {
    let tools = env::var_os("SUBCREW_TOOLS").map_or(source("target/tools"), PathBuf::from);
    let modules = tools.join("github/node_modules");
    assert!(
        modules.exists(),
        "GitHub's description is missing: run tests/tools/forges.sh"
    );
    let folder = TempDir::with_prefix("subcrew-github-").unwrap();
    let mut node = Command::new("node");
    node.env_clear().env("PATH", env::var_os("PATH").unwrap());
    node.env("NODE_PATH", modules)
        .arg(source("tests/github/server.js"));
    node.arg(folder.path()).arg(url);
    let node = Started::new(node);
    let port = node.announced("listening on ").parse().unwrap();
    (Server::GitHub(node, folder), port)
}

impl Forge {
    pub fn start(kind: Kind) -> Self {
        let relay = Relay::start();
        let (server, port) = match kind {
            Kind::GitHub => stand_in(&relay.url),
            Kind::Gitea => {
                let gitea = Gitea::start(&relay.url, &USERS);
                let port = gitea.port;
                (Server::Gitea(gitea), port)
            }
        };
        relay.lead_to(port);
        let forge = Self {
            kind,
            relay,
            server,
            port,
        };
        forge.call("owner", "POST", "/user/repos", json!({"name": "project"}));
        forge.grant("maintainer", true);
        // Gitea tells only an administrator who may write.
        let permission = json!({"permission": forge.pick("admin", "push")});
        forge.call(
            "owner",
            "PUT",
            &format!("{PROJECT}/collaborators/crew"),
            permission,
        );
        forge
    }

    pub fn pick<T>(&self, for_gitea: T, for_github: T) -> T {
        match self.kind {
            Kind::Gitea => for_gitea,
            Kind::GitHub => for_github,
        }
    }

    pub fn token(&self, user: &str) -> String {
        match &self.server {
            Server::Gitea(gitea) => gitea.tokens[user].clone(),
            Server::GitHub(..) => format!("token-{user}"),
        }
    }

    pub fn read_only_token(&self, user: &str) -> String {
        match &self.server {
            Server::Gitea(gitea) => gitea.read_only_token(user),
            Server::GitHub(..) => format!("read-{user}"),
        }
    }

    /// The stand-in's complaints of what GitHub's description does not allow.
    pub fn violations(&self) -> Vec<String> {
        let Server::GitHub(node, _) = &self.server else {
            return Vec::new();
        };
        node.stderr()
            .split("VIOLATION: ")
            .skip(1)
            .map(Into::into)
            .collect()
    }

    /// The answer's status and body. A `body` of null is not sent.
    pub fn try_call(&self, user: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let url = format!(
            "http://127.0.0.1:{}/api/{}{path}",
            self.port,
            self.pick("v1", "v3")
        );
        let mut curl = Command::new("curl");
        curl.args([
            "-q",
            "-sS",
            "--noproxy",
            "*",
            "-w",
            "\n%{http_code}",
            "-X",
            method,
            &url,
        ]);
        curl.args(["-H", &format!("Authorization: Bearer {}", self.token(user))]);
        if !body.is_null() {
            curl.args([
                "-H",
                "Content-Type: application/json",
                "-d",
                &body.to_string(),
            ]);
        }
        let printed = Started::new(curl).wait().exits(0).stdout;
        let (body, status) = printed.rsplit_once('\n').unwrap();
        (
            status.parse().unwrap(),
            serde_json::from_str(body).unwrap_or_default(),
        )
    }

    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.try_call(user, method, path, body);
        assert!(
            status < 300,
            "{method} {path}: {status} {answer} {:?}",
            self.violations()
        );
        answer
    }

    /// `path` is under the project.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("owner", "GET", &format!("{PROJECT}/{path}"), Value::Null)
    }

    #[track_caller]
    pub fn post(&self, user: &str, path: &str, body: Value) -> Value {
        self.call(user, "POST", &format!("{PROJECT}/{path}"), body)
    }

    pub fn grant(&self, user: &str, may_write: bool) {
        let permission = match may_write {
            true => self.pick("write", "push"),
            false => self.pick("read", "pull"),
        };
        let path = format!("{PROJECT}/collaborators/{user}");
        self.call("owner", "PUT", &path, json!({"permission": permission}));
    }

    /// Returns its address.
    pub fn comment(&self, user: &str, number: u64, text: &str) -> String {
        let posted = self.post(
            user,
            &format!("issues/{number}/comments"),
            json!({"body": text}),
        );
        posted["html_url"].as_str().unwrap().into()
    }

    /// What `user` has written on an issue or a pull request, but for the body of a review.
    pub fn comments_by(&self, user: &str, number: u64) -> Vec<String> {
        let mut places = vec![format!("issues/{number}/comments")];
        if self.kind == Kind::GitHub {
            places.push(format!("pulls/{number}/comments"));
        }
        let mut comments = Vec::new();
        for place in places {
            for page in 1.. {
                let listed = self.get(&format!("{place}?per_page=100&page={page}"));
                comments.extend_from_slice(listed.as_array().unwrap());
                if listed.as_array().unwrap().len() < 100 || self.kind == Kind::Gitea {
                    break;
                }
            }
        }
        comments.retain(|it| it["user"]["login"] == user);
        comments.sort_by_key(|it| it["id"].as_u64());
        comments
            .iter()
            .map(|it| it["body"].as_str().unwrap().into())
            .collect()
    }

    /// The address of `user`'s own way to a repository, with their login in it.
    pub fn git_url(&self, user: &str, repository: &str) -> String {
        format!(
            "http://{user}:{}@127.0.0.1:{}/{repository}.git",
            self.token(user),
            self.port
        )
    }

    /// Pushes the world's repository as the project, and makes that its origin.
    pub fn adopt(&self, world: &World) {
        world.git(&[
            "push",
            "-q",
            &self.git_url("owner", "owner/project"),
            "main",
        ]);
        // Gitea takes note of a push later. A fork that is made before then counts as empty.
        until("the forge has seen the first push", || {
            self.call("owner", "GET", PROJECT, Value::Null)["empty"] != true
        });
        self.make_origin(world, "crew", "owner/project");
    }

    /// The world's git then has `user`'s login.
    pub fn make_origin(&self, world: &World, user: &str, repository: &str) {
        let url = format!("{}/{repository}.git", self.relay.url);
        world.git(&["config", "remote.origin.url", &url]);
        world.git(&[
            "config",
            "remote.origin.fetch",
            "+refs/heads/*:refs/remotes/origin/*",
        ]);
        self.log_git_in(world, user);
        world.git(&["fetch", "-q", "--prune", "origin"]);
    }

    pub fn log_git_in(&self, world: &World, user: &str) {
        let login = self
            .relay
            .url
            .replace("//", &format!("//{user}:{}@", self.token(user)));
        fs::write(world.path("home/.git-credentials"), login + "\n").unwrap();
        world.git(&["config", "--global", "credential.helper", "store"]);
    }

    /// Has a repository's server refuse every push with these words or, with none, take them again.
    pub fn refuse_pushes(&self, repository: &str, words: &str) {
        let hook = match &self.server {
            Server::Gitea(gitea) => gitea
                .repository(repository)
                .join("hooks/pre-receive.d/policy"),
            Server::GitHub(_, folder) => folder
                .path()
                .join(format!("{repository}.git/hooks/pre-receive")),
        };
        let script = format!("#!/bin/sh\n[ -z '{words}' ] || {{ echo '{words}' >&2; exit 1; }}\n");
        fs::write(&hook, script).unwrap();
        fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
}
