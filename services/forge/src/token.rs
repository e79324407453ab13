//! Where a forge's token comes from. A token goes only to the forge that it is meant for.

use std::{process::Stdio, time::Duration};

use subcrew_proto::{self as pb, ForgeFaultCause, ForgeKind};
use tokio::process::Command;

use crate::{Environment, Mode, fault::Fault};

pub const GITHUB: &str = "https://github.com";
const OWN_TOKEN: &str = "SUBCREW_FORGE_TOKEN";
const OWN_URL: &str = "SUBCREW_FORGE_URL";
/// A keyring may be waiting for a password.
const GH_TIMEOUT: Duration = Duration::from_secs(20);

/// It has no `Debug`, so that it cannot be logged.
pub struct Token {
    pub secret: String,
    /// For messages.
    pub source: &'static str,
}

fn variable(environment: &Environment, name: &str) -> Option<String> {
    let (_, value) = environment.iter().rfind(|(key, _)| key == name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn is_same(url: &str, other: &str) -> bool {
    url.eq_ignore_ascii_case(other.trim_end_matches('/'))
}

/// In a cluster any operator can name a forge, so the service keeps to the one that it was given.
pub fn check_served(mode: &Mode, url: &str, environment: &Environment) -> Result<(), Fault> {
    let own = variable(environment, OWN_URL).unwrap_or(GITHUB.into());
    if matches!(mode, Mode::Local(_)) || is_same(url, &own) {
        return Ok(());
    }
    let words = format!(
        "the forge service has no token for {url}: it serves {own}; set {OWN_URL} and {OWN_TOKEN} for it"
    );
    Err(Fault::new(ForgeFaultCause::NoToken, words))
}

pub async fn find(
    mode: &Mode,
    forge: &pb::Forge,
    environment: &Environment,
) -> Result<Token, Fault> {
    let url = &forge.url;
    check_served(mode, url, environment)?;
    let host = url.split('/').nth(2).unwrap_or_default();
    let is_named =
        |name| variable(environment, name).map(|it| is_same(url, &it) || is_same(host, &it));
    let usual: &[_] = match forge.kind() {
        ForgeKind::Gitea => &["GITEA_TOKEN", "FORGEJO_TOKEN"],
        _ if is_same(url, GITHUB) => &["GH_TOKEN", "GITHUB_TOKEN"],
        _ if is_named("GH_HOST") == Some(true) => {
            &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
        }
        _ => &[],
    };
    let own = (is_named(OWN_URL) != Some(false)).then_some(OWN_TOKEN);
    let mut names = own.into_iter().chain(usual.iter().copied());
    let found = names.find_map(|source| Some((variable(environment, source)?, source)));
    let found = match found {
        None if forge.kind() == ForgeKind::Github => from_gh(host, environment).await,
        found => found,
    };
    let remedy = match (mode, forge.kind()) {
        (Mode::Cluster(_), _) => format!("set {OWN_TOKEN} for the forge service"),
        (_, ForgeKind::Gitea) => {
            format!("set GITEA_TOKEN to one from {url}/user/settings/applications")
        }
        _ => format!("run `gh auth login --hostname {host}`, or set {OWN_TOKEN}"),
    };
    let words = match found {
        Some((secret, source)) if secret.bytes().all(|byte| byte.is_ascii_graphic()) => {
            return Ok(Token { secret, source });
        }
        Some((_, source)) => format!("{source} holds more than a token; {remedy}"),
        None => format!("there is no token for {url}; {remedy}"),
    };
    Err(Fault::new(ForgeFaultCause::NoToken, words))
}

async fn from_gh(host: &str, environment: &Environment) -> Option<(String, &'static str)> {
    // It would print such a variable for whichever host is named.
    let is_for_any_host =
        |name: &std::ffi::OsString| name.to_string_lossy().ends_with("_ENTERPRISE_TOKEN");
    let variables = environment
        .iter()
        .filter(|(name, _)| !is_for_any_host(name));
    let mut gh = Command::new("gh");
    gh.args(["auth", "token", &format!("--hostname={host}")]);
    gh.env_clear().envs(variables.cloned()).current_dir("/");
    let output = gh.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(GH_TIMEOUT, output).await.ok()?.ok()?;
    let secret = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (output.status.success() && !secret.is_empty()).then_some((secret, "`gh auth token`"))
}
