//! What Claude Code needs to reach its model: keys, hosts and the files of a login.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Map, Value};
use subcrew_sandbox::environment::{set, without_paths_into};
use subcrew_sandbox::{Endpoint, Environment, variable};

use super::invocation::FOLDER;
use crate::TurnRequest;
use crate::adapter::login::Login;
use crate::adapter::own_folder::put;

const HOSTS: [&str; 3] = ["*.anthropic.com", "*.claude.com", "claude.ai"];

/// A cloud that serves the models: the variable that turns it on, the patterns of its credentials'
/// variables, its hosts, and its login in the home folder. `{NAME}` is a variable's value.
type Cloud = (&'static str, &'static str, &'static str, &'static str);

const CLOUDS: [Cloud; 3] = [
    (
        "CLAUDE_CODE_USE_BEDROCK",
        "AWS_*",
        "bedrock.{AWS_REGION}.amazonaws.com bedrock-runtime.{AWS_REGION}.amazonaws.com \
         sts.{AWS_REGION}.amazonaws.com portal.sso.{AWS_REGION}.amazonaws.com oidc.{AWS_REGION}.amazonaws.com",
        ".aws",
    ),
    (
        "CLAUDE_CODE_USE_VERTEX",
        "GOOGLE_* CLOUDSDK_*",
        "{CLOUD_ML_REGION}-aiplatform.googleapis.com aiplatform.googleapis.com oauth2.googleapis.com",
        ".config/gcloud/application_default_credentials.json",
    ),
    (
        "CLAUDE_CODE_USE_FOUNDRY",
        "AZURE_*",
        "{ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com login.microsoftonline.com",
        "",
    ),
];

/// What `~/.claude.json` says of the login. The rest of it describes the user's projects.
const OF_THE_LOGIN: [&str; 3] = ["oauthAccount", "primaryApiKey", "userID"];

/// Settings that name a command which prints credentials.
const HELPERS: [&str; 3] = ["apiKeyHelper", "awsCredentialExport", "customHeadersHelper"];
const PROXY_HELPER: &str = "proxyAuthHelper";
const HELPERS_PATIENCE: Duration = Duration::from_secs(60);
/// Claude Code itself asks every five minutes.
const BETWEEN_HELPS: Duration = Duration::from_secs(240);

fn clouds(env: &Environment) -> impl Iterator<Item = Cloud> {
    let is_on = |name| variable(env, name).is_some_and(|value| value != "0" && value != "false");
    CLOUDS.into_iter().filter(move |(switch, ..)| is_on(switch))
}

pub(crate) fn key_patterns(env: &Environment) -> Vec<String> {
    let clouds = clouds(env).flat_map(|(_, patterns, ..)| patterns.split(' '));
    let patterns = ["ANTHROPIC_*", "CLAUDE_*"].into_iter().chain(clouds);
    patterns.map(Into::into).collect()
}

pub(super) fn hosts(env: &Environment) -> Vec<Endpoint> {
    let fill = |host: &str| match host.split(['{', '}']).nth(1) {
        Some(name) => Some(host.replace(&format!("{{{name}}}"), variable(env, name)?.to_str()?)),
        None => Some(host.into()),
    };
    let clouds = clouds(env).flat_map(|(_, _, hosts, _)| hosts.split_whitespace());
    let addresses = env.iter().filter_map(|(name, value)| {
        let name = name.to_str()?;
        (name.starts_with("ANTHROPIC_") && name.ends_with("BASE_URL")).then(|| value.to_str())?
    });
    let usual = HOSTS.into_iter().chain(clouds).filter_map(fill);
    let all = usual.chain(addresses.map(String::from));
    all.flat_map(|host| host.parse()).collect()
}

/// What `~/.claude.json` holds of the login.
fn account(env: &Environment) -> Map<String, Value> {
    let folder = variable(env, FOLDER.variable).or(variable(env, "HOME"));
    let file = Path::new(folder.unwrap_or_default()).join(".claude.json");
    let mut account: Map<_, _> =
        serde_json::from_slice(&std::fs::read(file).unwrap_or_default()).unwrap_or_default();
    account.retain(|name, _| OF_THE_LOGIN.contains(&name.as_str()));
    account
}

/// The user's login, as a sandboxed turn has it.
pub(crate) struct SandboxLogin {
    login: Login,
    /// Each command, and the file from which the program reads what it printed.
    helpers: Vec<(String, PathBuf)>,
    /// The helpers run outside the sandbox, where their key stores are.
    helpers_env: Environment,
    account: PathBuf,
}

impl SandboxLogin {
    pub async fn new(turn: &mut TurnRequest, settings: &mut Value) -> io::Result<SandboxLogin> {
        let home = PathBuf::from(variable(&turn.env, "HOME").unwrap_or_default());
        let helpers_env = without_paths_into(&turn.env, std::slice::from_ref(&turn.worktree));
        for (.., login) in Vec::from_iter(clouds(&turn.env)) {
            let named = variable(&turn.env, "GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from);
            let files = [
                named.filter(|_| login.contains("gcloud")),
                Some(home.join(login)),
            ];
            (turn.sandbox.readable).extend(files.into_iter().flatten().filter(|it| *it != home));
        }
        // A Console login lies, and is renewed, in a folder of its own.
        let usual = variable(&turn.env, "XDG_CONFIG_HOME").map_or(home.join(".config"), Into::into);
        let console = variable(&turn.env, "ANTHROPIC_CONFIG_DIR");
        let console = console.map_or(usual.join("anthropic"), Into::into);
        turn.sandbox
            .writable
            .extend(console.is_dir().then_some(console));

        let account = Value::from(account(&turn.env));
        let mut login = SandboxLogin {
            login: FOLDER.replace(turn)?,
            helpers: Vec::new(),
            helpers_env,
            account: turn.folder().join(".claude.json"),
        };
        set(
            &mut turn.env,
            "CLAUDE_SECURESTORAGE_CONFIG_DIR",
            login.login.folder(),
        );
        put(&login.account, account.to_string().as_bytes())?;
        for name in HELPERS {
            if let Some(Value::String(command)) = settings.get_mut(name) {
                let read = format!("cat \"$CLAUDE_CONFIG_DIR/{name}\"");
                login
                    .helpers
                    .push((std::mem::replace(command, read), turn.folder().join(name)));
            }
        }
        // The sandbox's proxy stands between the program and the user's, and so logs in for it.
        let helper = settings
            .as_object_mut()
            .and_then(|it| it.remove(PROXY_HELPER));
        let is_on = variable(&turn.env, "CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER").is_some();
        if let Some(Value::String(command)) = helper.filter(|_| is_on) {
            let names = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"];
            let url = names
                .iter()
                .find_map(|name| variable(&turn.env, name)?.to_str())
                .unwrap_or_default();
            let host = url
                .parse::<Endpoint>()
                .map_or(String::new(), |it| it.name().into());
            set(&mut login.helpers_env, "CLAUDE_CODE_PROXY_URL", url);
            set(&mut login.helpers_env, "CLAUDE_CODE_PROXY_HOST", host);
            // Out of the agent's reach.
            let file = turn.folder().with_extension(PROXY_HELPER);
            turn.sandbox.network.proxy_login = Some(file.clone());
            login.helpers.push((command, file));
        }
        for printed in login.ask_helpers().await? {
            turn.mask = turn.mask.and(&vec![("KEY".into(), printed.into())]);
        }
        Ok(login)
    }

    pub async fn keep_fresh(&self) {
        let ask_again = async {
            loop {
                tokio::time::sleep(BETWEEN_HELPS).await;
                // The program reports a key that has expired.
                let _ = self.ask_helpers().await;
            }
        };
        tokio::join!(self.login.keep_synced(), ask_again);
    }

    async fn ask_helpers(&self) -> io::Result<Vec<String>> {
        let mut printed = Vec::new();
        for (command, file) in &self.helpers {
            let mut helper = tokio::process::Command::new("/bin/sh");
            helper
                .args(["-c", command])
                .env_clear()
                .envs(self.helpers_env.clone());
            helper.current_dir(variable(&self.helpers_env, "HOME").unwrap_or("/".as_ref()));
            let output = helper.stdin(Stdio::null()).kill_on_drop(true).output();
            let name = file
                .extension()
                .or(file.file_name())
                .unwrap_or_default()
                .display();
            let failed =
                |how: &str| io::Error::other(format!("Claude Code's {name} failed: {how}"));
            let output = tokio::time::timeout(HELPERS_PATIENCE, output).await;
            let output = output.map_err(|_| failed("it did not end"))??;
            if !output.status.success() {
                return Err(failed(String::from_utf8_lossy(&output.stderr).trim()));
            }
            put(file, &output.stdout)?;
            printed.push(String::from_utf8_lossy(&output.stdout).into());
        }
        Ok(printed)
    }
}

impl Drop for SandboxLogin {
    /// The conversation's folder stays, and must keep no key.
    fn drop(&mut self) {
        for file in self
            .helpers
            .iter()
            .map(|(_, file)| file)
            .chain([&self.account])
        {
            let _ = std::fs::remove_file(file);
        }
        let _ = subcrew_sandbox::remove_folder(&self.account.with_file_name("backups"));
    }
}
