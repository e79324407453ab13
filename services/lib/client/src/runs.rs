//! The calls about runs that the command line and the MCP server both make.

use subcrew_proto::{self as pb, start_run_request::Variable};
use subcrew_view::attention;

use crate::{
    error::Result,
    project::Repository,
    session::{AdminClient, Client, Session},
    variables,
};

/// A run, and the project that has it.
pub struct Listed {
    pub project: pb::Project,
    pub run: pb::RunSummary,
}

impl Session {
    /// This project's runs, or every project's. Newest first.
    pub async fn runs(&mut self, all: bool) -> Result<Vec<Listed>> {
        let own = pb::Project {
            id: self.project(),
            remote: self.remote().into(),
            ..Default::default()
        };
        let projects = match all {
            true => {
                (self
                    .call(
                        pb::ListProjectsRequest::default(),
                        AdminClient::list_projects,
                    )
                    .await?)
                    .projects
            }
            false => vec![own],
        };
        let mut listed = Vec::new();
        for project in projects {
            let request = pb::ListRunsRequest {
                project: project.id.clone(),
                ..Default::default()
            };
            let runs = self.call(request, Client::list_runs).await?.runs;
            let project = || project.clone();
            listed.extend(runs.into_iter().map(|run| Listed {
                project: project(),
                run,
            }));
        }
        listed.sort_by_key(|it| -it.run.started_ms);
        Ok(listed)
    }

    /// What a person should read of a run that has ended.
    pub async fn attention(&mut self, run: &pb::Run) -> Result<Vec<attention::Item>> {
        if !run.state().has_ended() {
            return Ok(Vec::new());
        }
        let (run, events) = self.history(&run.id).await?;
        Ok(attention::of(&run, &events))
    }

    /// What a run that has ended goes on with, since it has lost its own. A cluster's hosts have theirs.
    pub fn environment(&self) -> Result<Vec<Variable>> {
        if !self.is_local() {
            return Ok(Vec::new());
        }
        let repository = Repository::here()?;
        let check = repository.settings(None).map(|it| it.config.check);
        Ok(variables::for_checks(
            &repository,
            &check.unwrap_or_default(),
        ))
    }

    pub async fn tell(
        &mut self,
        node: String,
        text: String,
        now: bool,
    ) -> Result<pb::TellNodeResponse> {
        let write = self.write();
        let request = pb::TellNodeRequest {
            write,
            node,
            text,
            now,
        };
        self.call(request, Client::tell_node).await
    }

    pub async fn revise(&mut self, run: String, text: String) -> Result<pb::ReviseRunResponse> {
        let request = pb::ReviseRunRequest {
            write: self.write(),
            run,
            text,
            title: String::new(),
            environment: self.environment()?,
        };
        self.call(request, Client::revise_run).await
    }

    /// An empty `branch` is the run's base branch.
    pub async fn sync(&mut self, run: String, branch: String) -> Result<pb::SyncRunResponse> {
        let request = pb::SyncRunRequest {
            write: self.write(),
            run,
            branch,
            onto: String::new(),
            environment: self.environment()?,
        };
        self.call(request, Client::sync_run).await
    }

    /// How many commits the run's base branch has gained, as far as this repository knows. It is 0
    /// for a run that would take no more.
    pub fn base_gain(&self, run: &pb::Run) -> usize {
        let is_over = run.state() == pb::RunState::Cancelled
            || matches!(run.disposal(), pb::Disposal::Merge | pb::Disposal::Discard);
        let is_sync =
            |it: &&pb::Node| it.flow() == pb::Flow::Sync || it.origin() == pb::Origin::Sync;
        if (run.tasks.iter().filter(is_sync)).any(|it| it.stage() != pb::Stage::Closed) {
            return 0;
        }
        let count = || {
            let branch = &run
                .source
                .as_ref()
                .filter(|_| !is_over && run.reviews.is_empty())?
                .branch;
            let repository = Repository::here().ok()?;
            let is_own = repository.local_project().ok()?.remote == self.remote();
            let folder = if is_own { "heads" } else { "remotes/origin" };
            let tip = format!("refs/{folder}/{branch}");
            let (base, head) = (format!("^{}", run.base), format!("^{}", run.head));
            // What an earlier `finish` put there is no news.
            let own = format!("--grep=^Subcrew-Run: {}$", run.id);
            let options = [
                "rev-list",
                "--count",
                "--ignore-missing",
                "--invert-grep",
                &own,
            ];
            let count = [
                &options[..],
                &["--end-of-options", &tip, &base, &head, "--"],
            ]
            .concat();
            repository.git.find(&count)?.parse().ok()
        };
        count().unwrap_or(0)
    }
}
