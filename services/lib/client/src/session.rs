//! A command's connection to the gateway, which outlives the gateway's restarts.

use std::{env, error::Error as _, time::Duration};

use subcrew_git::UserGitError;
use subcrew_proto as pb;
use tokio::time::Instant;
use tonic::{Code, Response, Status};

use crate::{
    disk::DiskWatch,
    error::{Error, Kind, Result, failed, usage},
    home::Home,
    local, notice,
    project::{Project, Repository, utf8},
    server::{Connection, Server, ServiceClient, root_cause},
    variables,
};

pub use crate::server::{AdminClient, Client, IssueClient};

/// With the pauses between them, about half a minute.
const TRIES: u32 = 20;
/// After this long without a lost connection, earlier losses no longer count.
const STABLE_AFTER: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Session {
    project: Project,
    server: Server,
    connection: Connection,
    /// In local mode, where the gateway is started when it is needed.
    home: Option<Home>,
    /// Whether the scheduler should apply an agent's limits to this session's writes.
    pub by_agent: bool,
    /// The state that its decisions were made on, as a `Write` names it.
    pub seen_seq: u64,
    answered: bool,
    losses: u32,
    last_loss: Instant,
}

impl Session {
    /// For the project around the current folder.
    pub async fn open() -> Result<Self> {
        Self::of(Repository::here()?).await
    }

    /// The same, but a folder outside any repository is the project that it would be after `git init`.
    pub async fn anywhere() -> Result<Self> {
        match Repository::here() {
            Err(UserGitError::NoRepository) if Server::configured()?.is_none() => {
                Self::local(Project::at(utf8(&env::current_dir()?.join(".git"))?)).await
            }
            found => Self::of(found?).await,
        }
    }

    /// For the project that has the run or node of this reference. If that is another than the one
    /// around the current folder, this also says where it is.
    pub async fn open_for(reference: &str) -> Result<(Self, Option<pb::FindProjectResponse>)> {
        if !reference.starts_with("sc-") {
            return Ok((Self::open().await?, None));
        }
        let (mut session, is_in_project) = match Repository::here() {
            Err(UserGitError::NoRepository) => (Self::without_project().await?, false),
            found => (Self::of(found?).await?, true),
        };
        match session.find_project(reference).await {
            Ok(found) if found.project != session.project.id => {
                (session.project.id, session.project.remote) =
                    (found.project.clone(), found.remote.clone());
                Ok((session, Some(found)))
            }
            Err(error) if !is_in_project || error.kind != Kind::Lookup => Err(error),
            // The command itself says what this project lacks.
            _ => Ok((session, None)),
        }
    }

    pub async fn find_project(&mut self, reference: &str) -> Result<pb::FindProjectResponse> {
        let request = pb::FindProjectRequest {
            id: reference.split('/').next().unwrap_or_default().into(),
            near: self.project(),
        };
        self.call(request, Client::find_project).await
    }

    /// For calls that concern no one project.
    pub async fn without_project() -> Result<Self> {
        let none = Project::at(String::new());
        match Server::configured()? {
            Some(server) => Self::with(server, none),
            None => Self::local(none).await,
        }
    }

    pub fn in_project(mut self, id: String) -> Self {
        self.project.id = id;
        self
    }

    async fn of(repository: Repository) -> Result<Self> {
        match Server::configured()? {
            Some(server) => {
                let remote = repository.own_settings()?.and_then(|own| own.remote);
                Self::with(server, repository.cluster_project(remote)?)
            }
            None => Self::local(repository.local_project()?).await,
        }
    }

    pub async fn local(mut project: Project) -> Result<Self> {
        let home = Home::locate()?;
        // Before the start, so that unfinished runs find a repository that has moved.
        if !project.remote.is_empty() {
            home.check_disk_space()?;
            let id = subcrew_host::identify(home.prepare()?.path(), &project.remote);
            project.id = id.map_err(Error::file("note this repository in", home.path()))?;
        }
        let server = local::ensure(&home).await?.server();
        Ok(Self {
            home: Some(home),
            connection: server.local_connection()?,
            ..Self::with(server, project)?
        })
    }

    pub fn with(server: Server, project: Project) -> Result<Self> {
        Ok(Self {
            connection: server.connection()?,
            project,
            server,
            home: None,
            by_agent: false,
            seen_seq: 0,
            answered: false,
            losses: 0,
            last_loss: Instant::now(),
        })
    }

    pub fn project(&self) -> String {
        self.project.id.clone()
    }

    pub fn remote(&self) -> &str {
        &self.project.remote
    }

    pub fn server(&self) -> &Server {
        &self.server
    }

    pub fn is_local(&self) -> bool {
        self.home.is_some()
    }

    pub fn disk_watch(&self) -> DiskWatch {
        DiskWatch::new(self.home.clone())
    }

    /// Whom the log names for this session's writes.
    pub fn actor(&self) -> String {
        let who = if self.by_agent { "agent" } else { "user" };
        format!("{who}:{}", variables::login_name())
    }

    pub fn write(&self) -> Option<pb::Write> {
        Some(pb::Write {
            project: self.project(),
            id: uuid::Uuid::new_v4().to_string(),
            actor: self.actor(),
            by_agent: self.by_agent,
            seen_seq: self.seen_seq,
        })
    }

    /// Sends `request` with `method`, and again unchanged if the connection is lost.
    pub async fn call<C: ServiceClient, R: Clone, T>(
        &mut self,
        request: R,
        method: impl AsyncFn(&mut C, R) -> Result<Response<T>, Status>,
    ) -> Result<T> {
        loop {
            let mut client = C::on(self.connection.clone());
            let answer = method(&mut client, request.clone());
            let answer = tokio::time::timeout(TIMEOUT, answer).await;
            match answer.unwrap_or_else(|_| Err(Status::deadline_exceeded("no answer in time"))) {
                Ok(response) => {
                    self.answered = true;
                    return Ok(response.into_inner());
                }
                Err(status) => self.recover(Some(status)).await?,
            }
        }
    }

    pub async fn run(&mut self, run: &str) -> Result<pb::Run> {
        let request = pb::GetRunRequest {
            project: self.project(),
            run: run.into(),
        };
        let response = self.call(request, Client::get_run).await?;
        Ok(response.run.unwrap_or_default())
    }

    /// The last `keep` bytes of a blob.
    pub async fn blob(&mut self, name: &str, keep: usize) -> Result<Vec<u8>> {
        let request = pb::ReadBlobRequest { blob: name.into() };
        let mut chunks = self.call(request, Client::read_blob).await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.message().await.map_err(|s| self.explain(&s))? {
            bytes.extend(chunk.data);
            bytes.drain(..bytes.len().saturating_sub(keep));
        }
        Ok(bytes)
    }

    /// Returns the ids of the run and of the ask.
    pub async fn settle(
        &mut self,
        ask: &str,
        settlement: pb::Settlement,
        text: String,
        unseen: bool,
    ) -> Result<pb::SettleAskResponse> {
        let request = pb::SettleAskRequest {
            write: self.write(),
            ask: ask.into(),
            settlement: settlement.into(),
            text,
            unseen,
        };
        self.call(request, Client::settle_ask).await
    }

    /// New events have arrived, so earlier losses no longer count towards giving up.
    pub fn progressed(&mut self) {
        self.losses = 0;
    }

    /// After a call failed, or a stream ended early (`None`): returns once it is worth another try.
    pub async fn recover(&mut self, status: Option<Status>) -> Result<()> {
        let status = status.unwrap_or_else(|| Status::unavailable("it closed the connection"));
        if self.last_loss.elapsed() > STABLE_AFTER {
            self.losses = 0;
        }
        self.losses += 1;
        self.last_loss = Instant::now();
        // A server that was never reached is more likely misspelt than restarting.
        let expected = self.answered || self.is_local() || status.source().is_none();
        let was_too_fast = status.code() == Code::ResourceExhausted;
        if !(is_loss(&status) || was_too_fast) || !expected || self.losses > TRIES {
            return Err(self.explain(&status));
        }
        // By now it has lasted more than two seconds.
        if was_too_fast && self.losses == 8 {
            notice::warn(format!(
                "trying again, after this refusal: {}",
                status.message()
            ));
        }
        let pause = Duration::from_millis(10 << self.losses.min(8));
        tokio::time::sleep(pause).await;
        match &self.home {
            Some(home) if self.answered && home.was_stopped() => return Err(self.explain(&status)),
            Some(home) => {
                let server = local::ensure(home).await?.server();
                if server.token != self.server.token {
                    notice::say("The background process had died, and was started again.");
                    self.connection = server.local_connection()?;
                    self.server = server;
                }
            }
            None if self.losses == 3 && !was_too_fast => {
                notice::warn("cannot reach the gateway; trying again")
            }
            None => {}
        }
        Ok(())
    }

    pub fn explain(&self, status: &Status) -> Error {
        if is_loss(status) {
            return self.explain_loss(status);
        }
        let message = status.message();
        match (status.code(), &self.home) {
            (Code::Unauthenticated, Some(_)) => Error::usage(message).hint(
                "local mode needs no token: unset it, or set it to one from `subcrew issues token`",
            ),
            (Code::Unauthenticated, None) => {
                usage!("{} refused: {message}", self.server.url)
            }
            (code, _)
                if code == Code::NotFound || status.metadata().contains_key(pb::AMBIGUOUS) =>
            {
                Error::new(Kind::Lookup, message)
            }
            (
                Code::InvalidArgument
                | Code::PermissionDenied
                | Code::FailedPrecondition
                | Code::AlreadyExists
                | Code::OutOfRange,
                _,
            ) => Error::usage(message),
            (Code::ResourceExhausted, _) => Error::failed(message),
            (_, home) => {
                failed!("the gateway failed: {message}").hints(home.as_ref().map(Home::log_hint))
            }
        }
    }

    fn explain_loss(&self, status: &Status) -> Error {
        let why = root_cause(status);
        match &self.home {
            Some(home) if home.was_stopped() => Error::failed("the background process was stopped")
                .hint("`subcrew wait` starts it again, and unfinished runs go on"),
            Some(home) => failed!("the background process does not answer: {why}")
                .hint(home.log_hint())
                .hint("`subcrew recover` restarts it, and checks all that it has stored"),
            None => self.server.unreachable(status),
        }
    }
}

/// A status that the transport made has its error as source; one that the gateway sent has none.
fn is_loss(status: &Status) -> bool {
    status.code() == Code::Unavailable || status.source().is_some()
}
