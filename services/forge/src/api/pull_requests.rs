//! Finding, opening and updating pull requests.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use subcrew_proto as pb;
use subcrew_view::forge::comments::description;

use super::{Api, Result, encoded, or_default};

/// What makes a pull request a draft in Gitea.
const DRAFT: &str = "WIP: ";

#[derive(Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    state: String,
    title: String,
    #[serde(default, deserialize_with = "or_default")]
    body: String,
    #[serde(default)]
    pub merged: bool,
    /// Anything but true may also mean that the forge does not know yet.
    pub mergeable: Option<bool>,
    pub head: Branch,
    pub base: Branch,
}

#[derive(Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }
}

impl Api {
    pub async fn pull_request(&mut self, number: u64) -> Result<PullRequest> {
        self.http.get(&self.path(format!("pulls/{number}"))).await
    }

    /// OWNER:BRANCH.
    fn head(&self, branch: &str) -> String {
        let owner = self.forge.head_repository.split('/').next();
        format!("{}:{branch}", owner.unwrap_or_default())
    }

    /// The one that is open for the branch, if there is one.
    pub async fn find_pull_request(&mut self, branch: &str) -> Result<Option<PullRequest>> {
        let mut path = self.path("pulls?state=open");
        if self.is_github() {
            path += &format!("&head={}", encoded(&self.head(branch)));
        }
        let open: Vec<PullRequest> = self.http.list(&path, "").await?;
        let is_ours = |it: &Repository| {
            it.full_name
                .eq_ignore_ascii_case(&self.forge.head_repository)
        };
        let mut open = open.into_iter();
        Ok(open.find(|it| it.head.name == branch && it.head.repo.as_ref().is_some_and(is_ours)))
    }

    pub async fn open_pull_request(
        &mut self,
        spec: &pb::PullRequestSpec,
        body: &str,
    ) -> Result<PullRequest> {
        let mut new = json!({
            "title": spec.title,
            "body": description("", body),
            "base": spec.base,
            "head": spec.branch,
        });
        if self.forge.is_fork() {
            new["head"] = self.head(&spec.branch).into();
        }
        match self.is_github() {
            true => new["draft"] = spec.draft.into(),
            false if spec.draft => new["title"] = format!("{DRAFT}{}", spec.title).into(),
            false => {}
        }
        // An organisation can hold a fork of its own repository, which the owner's name does not tell apart.
        if self.is_github() && self.forge.is_fork() {
            new["head_repo"] = self.forge.head_repository.as_str().into();
        }
        self.http
            .write(Method::POST, &self.path("pulls"), new)
            .await
    }

    /// An empty `title` or `base` stays as it is, and a draft stays one.
    pub async fn update_pull_request(
        &mut self,
        open: PullRequest,
        title: &str,
        base: &str,
        body: &str,
    ) -> Result<PullRequest> {
        let mut changes = json!({"body": description(&open.body, body)});
        if !title.is_empty() {
            let is_draft = !self.is_github() && open.title.starts_with(DRAFT);
            changes["title"] = format!("{}{title}", if is_draft { DRAFT } else { "" }).into();
        }
        if !base.is_empty() && base != open.base.name {
            changes["base"] = base.into();
        }
        let path = self.path(format!("pulls/{}", open.number));
        self.http.write(Method::PATCH, &path, changes).await
    }
}
