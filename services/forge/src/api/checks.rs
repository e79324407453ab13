//! A commit's statuses and checks, and the logs of those that have failed.

use reqwest::Method;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use subcrew_analysis::text::paragraphs;
use subcrew_proto::ForgeFaultCause as Cause;

use super::{Api, Result, or_default};

const VERIFIED: &str = "subcrew/verified";
/// The end of a log in which its failure is looked for, and how much before that an agent gets.
const LOG_BYTES: usize = 1 << 20;
const EXCERPT_BYTES: usize = 16 << 10;

pub struct RedCheck {
    pub name: String,
    pub url: String,
    pub summary: String,
    /// Its job in GitHub Actions.
    job: Option<u64>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    /// The second name is Gitea's.
    #[serde(alias = "status")]
    state: String,
    #[serde(default, deserialize_with = "or_default")]
    description: String,
    #[serde(default, deserialize_with = "or_default")]
    target_url: String,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Output,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

/// Of Gitea Actions.
#[derive(Deserialize)]
struct Job {
    id: u64,
    html_url: String,
}

impl Api {
    /// Those whose latest result is a failure.
    pub async fn red_checks(&mut self, commit: &str) -> Result<Vec<RedCheck>> {
        let path = self.path(format!("commits/{commit}/status"));
        let mut statuses: Vec<Status> = self.http.list(&path, "statuses").await?;
        statuses.retain(|it| matches!(&*it.state, "failure" | "error") && it.context != VERIFIED);
        let mut red = Vec::from_iter(statuses.into_iter().map(|it| RedCheck {
            name: it.context,
            url: it.target_url,
            summary: it.description,
            job: None,
        }));
        if self.is_github() {
            let path = self.path(format!("commits/{commit}/check-runs"));
            let mut runs: Vec<CheckRun> = self.http.list(&path, "check_runs").await?;
            runs.retain(|it| matches!(it.conclusion.as_deref(), Some("failure" | "timed_out")));
            red.extend(runs.into_iter().map(|it| {
                let is_action =
                    it.app.and_then(|app| app.slug).as_deref() == Some("github-actions");
                let said = [it.output.title, it.output.summary, it.output.text];
                RedCheck {
                    name: it.name,
                    url: it.html_url.unwrap_or_default(),
                    summary: paragraphs(said.into_iter().flatten()),
                    job: is_action.then_some(it.id),
                }
            }));
        }
        Ok(red)
    }

    /// The part of its log that leads up to its failure. Empty if the forge does not give it.
    pub async fn log_of(&mut self, check: &RedCheck) -> Result<String> {
        match self.read_log(check).await {
            Err(fault) if fault.cause() == Cause::RateLimit => Err(fault),
            Err(fault) => Ok(format!("The log cannot be read: {}", fault.told.words)),
            Ok(log) => Ok(excerpt(&log)),
        }
    }

    async fn read_log(&mut self, check: &RedCheck) -> Result<String> {
        let mut job = check.job;
        if !self.is_github() && check.url.contains("/actions/runs/") {
            let path = self.path("actions/jobs?status=failure");
            let jobs: Vec<Job> = self.http.list(&path, "jobs").await?;
            let found = jobs
                .into_iter()
                .find(|job| job.html_url.ends_with(&check.url));
            job = found.map(|job| job.id);
        }
        match job {
            Some(job) => {
                self.http
                    .tail(&self.path(format!("actions/jobs/{job}/logs")), LOG_BYTES)
                    .await
            }
            None => Ok(String::new()),
        }
    }

    /// Whoever proposes from a fork may have no right to the base's statuses, and then marks it in the fork.
    pub async fn mark_verified(&mut self, commit: &str, run: &str) -> Result<()> {
        let status = json!({
            "state": "success",
            "context": VERIFIED,
            "description": format!("Checked and reviewed; `subcrew verify {run}` shows it"),
        });
        let post = async |repository: &str| {
            let path = format!("/repos/{repository}/statuses/{commit}");
            self.http
                .write::<IgnoredAny>(Method::POST, &path, status.clone())
                .await
        };
        match post(&self.forge.repository).await {
            Err(fault) if self.forge.is_fork() && !fault.told.passes() => {
                post(&self.forge.head_repository).await
            }
            posted => posted,
        }
        .map(drop)
    }
}

/// Without the time that begins each line, and without the steps that clean up after the last error.
fn excerpt(log: &str) -> String {
    let error = log.rfind("##[error]").unwrap_or(log.len());
    let end = log[error..]
        .find('\n')
        .map_or(log.len(), |rest| error + rest);
    let lines = log[..end].lines().map(|line| match line.split_once(' ') {
        Some((time, rest)) if time.parse::<jiff::Timestamp>().is_ok() => rest,
        _ => line,
    });
    let text = Vec::from_iter(lines).join("\n");
    text[text.ceil_char_boundary(text.len().saturating_sub(EXCERPT_BYTES))..].into()
}
