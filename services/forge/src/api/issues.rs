//! Issues, and who has labelled them.

use serde::Deserialize;

use super::{Api, Result, User, encoded, or_default};

#[derive(Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    pub html_url: String,
    pub state: String,
    #[serde(default)]
    pub updated_at: String,
    #[serde(default, deserialize_with = "or_default")]
    pub user: User,
    #[serde(default, deserialize_with = "or_default")]
    labels: Vec<Label>,
    /// Both forges count pull requests as issues.
    pub pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Label {
    Name(String),
    Whole { name: Option<String> },
}

impl Label {
    fn is(&self, wanted: &str) -> bool {
        match self {
            Self::Name(name) | Self::Whole { name: Some(name) } => {
                name.to_lowercase() == wanted.to_lowercase()
            }
            Self::Whole { name: None } => false,
        }
    }
}

/// An entry of an issue's history. The first name of each pair is GitHub's.
#[derive(Deserialize)]
pub struct Change {
    #[serde(default, alias = "type")]
    event: String,
    #[serde(default, alias = "user", deserialize_with = "or_default")]
    pub actor: User,
    label: Option<Label>,
    /// In Gitea, "1" if the label was added.
    body: Option<String>,
    #[serde(default)]
    pub created_at: String,
}

impl Api {
    pub async fn issue(&mut self, number: u64) -> Result<Issue> {
        self.http.get(&self.path(format!("issues/{number}"))).await
    }

    /// The open ones, oldest first.
    pub async fn issues_with(&mut self, label: &str) -> Result<Vec<Issue>> {
        let only = if self.is_github() { "" } else { "&type=issues" };
        let path = self.path(format!("issues?state=open&labels={}{only}", encoded(label)));
        let mut issues: Vec<Issue> = self.http.list(&path, "").await?;
        // For a label that does not exist, Gitea lists every issue.
        issues.retain(|it| it.pull_request.is_none() && it.labels.iter().any(|it| it.is(label)));
        issues.sort_by_key(|it| it.number);
        Ok(issues)
    }

    /// When the issue was last given the label, and by whom.
    pub async fn labelling(&mut self, number: u64, label: &str) -> Result<Option<Change>> {
        let changes: Vec<Change> = match self.is_github() {
            true => {
                self.http
                    .list(&self.path(format!("issues/{number}/events")), "")
                    .await?
            }
            // Without a page it comes whole. With one, a page may be empty and yet not be the last.
            false => self
                .http
                .get::<Option<_>>(&self.path(format!("issues/{number}/timeline")))
                .await?
                .unwrap_or_default(),
        };
        Ok(changes.into_iter().rfind(|it| {
            let adds =
                it.event == "labeled" || it.event == "label" && it.body.as_deref() == Some("1");
            adds && it.label.as_ref().is_some_and(|it| it.is(label))
        }))
    }
}
