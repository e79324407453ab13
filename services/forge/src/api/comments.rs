//! The three places where a pull request has comments: its conversation, its reviews, and its lines.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use subcrew_proto::{FeedbackKind, ForgeFaultCause as Cause};

use super::{Api, Result, User, or_default};

/// A comment or a review.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Comment {
    #[serde(skip)]
    pub kind: FeedbackKind,
    pub id: u64,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    pub html_url: String,
    pub updated_at: String,
    // Of a review.
    state: String,
    dismissed: bool,
    comments_count: u64,
    // Of a comment on a line.
    path: String,
    #[serde(deserialize_with = "or_default")]
    pub diff_hunk: String,
    line: Option<u64>,
    original_line: Option<u64>,
    position: Option<u64>,
    in_reply_to_id: Option<u64>,
    pull_request_review_id: Option<u64>,
    resolver: Option<User>,
    /// Where a reply goes. 0: into the conversation.
    #[serde(skip)]
    pub thread: u64,
}

impl Comment {
    /// For a comment on a line, such as "src/a.py:12".
    pub fn place(&self) -> String {
        match self.line {
            Some(line @ 1..) => format!("{}:{line}", self.path),
            _ => self.path.clone(),
        }
    }

    /// An approval asks for nothing, nor does what has been dismissed or resolved.
    pub fn asks_for_something(&self) -> bool {
        let is_settled = matches!(&*self.state, "APPROVED" | "DISMISSED") || self.dismissed;
        !is_settled && self.resolver.is_none() && !self.body.trim().is_empty()
    }
}

impl Api {
    async fn comments_at(&mut self, path: String, kind: FeedbackKind) -> Result<Vec<Comment>> {
        let mut comments: Vec<Comment> = match (self.is_github(), kind) {
            (true, _) | (_, FeedbackKind::Review) => self.http.list(&self.path(path), "").await?,
            // Gitea gives these whole.
            _ => self
                .http
                .get::<Option<_>>(&self.path(path))
                .await?
                .unwrap_or_default(),
        };
        comments.iter_mut().for_each(|comment| comment.kind = kind);
        Ok(comments)
    }

    /// Of an issue or a pull request, oldest first.
    pub async fn conversation(&mut self, number: u64) -> Result<Vec<Comment>> {
        self.comments_at(format!("issues/{number}/comments"), FeedbackKind::Comment)
            .await
    }

    /// From all three places, but for a review that the token's user has not sent yet.
    pub async fn all_comments(&mut self, number: u64) -> Result<Vec<Comment>> {
        let conversation = self.conversation(number).await?;
        let path = format!("pulls/{number}/reviews");
        let mut reviews = self.comments_at(path.clone(), FeedbackKind::Review).await?;
        reviews.retain(|review| review.state != "PENDING");
        let mut lines = Vec::new();
        if self.is_github() {
            lines = self
                .comments_at(
                    format!("pulls/{number}/comments"),
                    FeedbackKind::LineComment,
                )
                .await?;
            let is_sent = |id| reviews.iter().any(|review| review.id == id);
            lines.retain(|it| it.pull_request_review_id.is_none_or(is_sent));
            for it in &mut lines {
                it.thread = it.in_reply_to_id.unwrap_or(it.id);
                it.line = it.line.or(it.original_line);
            }
        }
        for review in reviews.iter().filter(|review| review.comments_count > 0) {
            let path = format!("{path}/{}/comments", review.id);
            let found = self.comments_at(path, FeedbackKind::LineComment).await?;
            lines.extend(found.into_iter().map(|it| Comment {
                line: it.position,
                ..it
            }));
        }
        Ok([conversation, reviews, lines]
            .into_iter()
            .flatten()
            .collect())
    }

    /// Returns its id. It goes into the conversation if the forge takes no reply in `thread`.
    ///
    /// Gitea takes one only as a review, which would also send any that the token's user is still writing.
    pub async fn post_comment(&mut self, number: u64, thread: u64, text: &str) -> Result<u64> {
        let post = async |path| {
            let posted = self
                .http
                .write::<Comment>(Method::POST, &self.path(path), json!({"body": text}))
                .await;
            posted.map(|comment| comment.id)
        };
        if thread != 0 {
            match post(format!("pulls/{number}/comments/{thread}/replies")).await {
                Err(fault) if matches!(fault.cause(), Cause::NotFound | Cause::Refused) => {}
                posted => return posted,
            }
        }
        post(format!("issues/{number}/comments")).await
    }

    pub async fn edit_comment(&mut self, id: u64, text: &str) -> Result<()> {
        let path = self.path(format!("issues/comments/{id}"));
        self.http
            .write::<Comment>(Method::PATCH, &path, json!({"body": text}))
            .await
            .map(drop)
    }
}
