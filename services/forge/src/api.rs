//! The forges' REST APIs. Gitea's follows GitHub's closely, so one client serves both, and each
//! call says where they differ.

mod access;
mod checks;
mod comments;
mod http;
mod issues;
mod pull_requests;

use std::{collections::HashMap, time::Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use subcrew_proto::{self as pb, ForgeKind};

use crate::{Environment, Mode, fault::Fault, token};
pub use comments::Comment;
use http::Http;
pub use http::kind_at;
pub use issues::Issue;
pub use pull_requests::PullRequest;

type Result<T> = std::result::Result<T, Fault>;

pub struct Api {
    pub forge: pb::Forge,
    http: Http,
    /// The token's user, once it has been asked for. A GitHub App's token has none.
    me: Option<Option<String>>,
    /// Who was not found to have write access: when, and the fault if the forge would not say.
    strangers: HashMap<String, (Instant, Option<Fault>)>,
}

#[derive(Clone, Default, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot")
    }
}

impl Api {
    pub async fn connect(mode: &Mode, forge: pb::Forge, environment: &Environment) -> Result<Self> {
        let token = token::find(mode, &forge, environment).await?;
        Ok(Self {
            http: Http::new(&forge, token)?,
            forge,
            me: None,
            strangers: HashMap::new(),
        })
    }

    pub fn token(&self) -> &str {
        &self.http.token.secret
    }

    fn is_github(&self) -> bool {
        self.forge.kind() == ForgeKind::Github
    }

    /// A path under the repository that has the issues and the pull requests.
    fn path(&self, rest: impl std::fmt::Display) -> String {
        format!("/repos/{}/{rest}", self.forge.repository)
    }
}

/// Any text as one segment of a path, or one value of a query.
fn encoded(text: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, UNSAFE).to_string()
}

/// Both forges send `null` for an empty text, a deleted user or an empty list.
fn or_default<'de, D, T>(deserializer: D) -> std::result::Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
