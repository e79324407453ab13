//! `[forge]`.

use subcrew_proto::{Forge, ForgeKind};

use crate::{ConfigError, document::Table};

/// What is empty or unspecified is found from the repository's remotes.
#[derive(Clone, Debug, PartialEq)]
pub struct ForgeSettings {
    pub kind: ForgeKind,
    pub url: String,
    pub repository: String,
    pub rounds: u32,
    pub poll_ms: u32,
}

pub fn read(top: &Table) -> Result<ForgeSettings, ConfigError> {
    let table = top.table("forge")?;
    table.allow(&["kind", "url", "repository", "rounds", "poll"])?;
    let kinds = [
        ("github", ForgeKind::Github),
        ("gitea", ForgeKind::Gitea),
        ("forgejo", ForgeKind::Gitea),
    ];
    let name = |key, check: fn(&str) -> Result<(), String>| {
        let Some(value) = table.get(key) else {
            return Ok(String::new());
        };
        let text = value.text()?.trim().trim_end_matches('/');
        check(text).map_err(|form| value.error("cannot be used").try_this(form))?;
        Ok(text.to_owned())
    };
    Ok(ForgeSettings {
        kind: (table.get("kind")).map_or(Ok(ForgeKind::Unspecified), |v| v.choice(&kinds))?,
        url: name("url", Forge::check_url)?,
        repository: name("repository", Forge::check_repository)?,
        rounds: table.get("rounds").map_or(Ok(5), |v| v.count(1))?,
        poll_ms: table.get("poll").map_or(Ok(30_000), |v| v.duration(100))?,
    })
}
