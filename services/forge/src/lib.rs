//! The forge service: the only holder of a forge's token. It reads issues, opens and watches pull
//! requests, and posts comments and statuses, on GitHub, Gitea and Forgejo.
//!
//! It remembers nothing: it asks a scheduler what is to be done, does it in a way that can be
//! repeated, and reports. It never merges, never forces a push, and runs no code of the project.

mod api;
mod fault;
mod inspect;
mod labels;
mod repository;
mod run;
mod token;

use std::{collections::HashMap, ffi::OsString, path::PathBuf, sync::Arc};

use anyhow::{Result, bail};
use futures::StreamExt;
use subcrew_bus::Bus;
use subcrew_host::{Host, Owner};
use subcrew_proto::{self as pb, ForgeFaultCause, command, event::Kind};
use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use fault::Fault;

type Environment = Vec<(OsString, OsString)>;

/// Where the service finds tokens and commits.
#[derive(Clone)]
pub enum Mode {
    /// In the environments that this host keeps for its user, and in the user's repositories.
    Local(Host),
    /// In its own environment, and in clones that it makes in this folder.
    Cluster(PathBuf),
}

#[derive(Clone)]
struct Service {
    bus: Bus,
    mode: Arc<Mode>,
}

/// What one task of the service looks after.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Subject {
    project: String,
    /// One of the two is empty.
    run: String,
    schedule: String,
}

/// Changes whenever the log has news of a task's subject.
type News = watch::Receiver<()>;

pub async fn serve(bus: Bus, mode: Mode, shutdown: CancellationToken) -> Result<()> {
    let mode = Arc::new(mode);
    let service = Service { bus, mode };
    tokio::select! {
        () = shutdown.cancelled() => Ok(()),
        failed = inspect::answer_questions(&service) => failed,
        failed = dispatch(&service) => failed,
    }
}

struct Tasks<'a> {
    service: &'a Service,
    news: HashMap<Subject, watch::Sender<()>>,
    running: JoinSet<(Subject, News)>,
}

impl Tasks<'_> {
    fn wake(&mut self, subject: Subject) {
        if let Some(news) = self.news.get(&subject) {
            return news.send_replace(());
        }
        let (sender, mut news) = watch::channel(());
        self.news.insert(subject.clone(), sender);
        let service = self.service.clone();
        self.running.spawn(async move {
            match subject.run.is_empty() {
                true => labels::attend(&service, &subject, &mut news).await,
                false => run::attend(&service, &subject, &mut news).await,
            }
            (subject, news)
        });
    }
}

/// Keeps a task going for each run and schedule that has work on a forge.
async fn dispatch(service: &Service) -> Result<()> {
    let bus = &service.bus;
    let mut log = bus.follow_log(bus.log_end().await?);
    let mut tasks = Tasks {
        service,
        news: HashMap::new(),
        running: JoinSet::new(),
    };
    for project in bus.projects().await? {
        if subcrew_bus::check_project(&project).is_err() {
            continue;
        }
        let work = service.work(&Subject::new(&project, "", "")).await;
        for run in work.runs {
            tasks.wake(Subject::new(&project, &run.run, ""));
        }
        for schedule in work.schedules {
            tasks.wake(Subject::new(&project, "", &schedule.name));
        }
    }
    loop {
        tokio::select! {
            Some(ended) = tasks.running.join_next() => {
                let (subject, news) = ended?;
                let has_missed_news = news.has_changed()?;
                tasks.news.remove(&subject);
                if has_missed_news {
                    tasks.wake(subject);
                }
            }
            logged = log.next() => {
                let Some(logged) = logged else { bail!("the log has ended") };
                let project = &logged.entry.project;
                for event in &logged.entry.events {
                    let run = Subject::new(project, &event.run, "");
                    match &event.kind {
                        Some(Kind::ScheduleFired(fired)) if fired.looks_for_issues => {
                            tasks.wake(Subject::new(project, "", &fired.name));
                        }
                        Some(Kind::ForgeAttention(_) | Kind::PullRequestWanted(_)) => tasks.wake(run),
                        Some(
                            Kind::RunStateChanged(_)
                            | Kind::PlanAccepted(_)
                            | Kind::NodeClosed(_)
                            | Kind::ErrandEnded(_)
                            | Kind::PullRequestEnded(_),
                        ) if tasks.news.contains_key(&run) => tasks.wake(run),
                        _ => {}
                    }
                }
            }
        }
    }
}

impl Subject {
    fn new(project: &str, run: &str, schedule: &str) -> Self {
        Self {
            project: project.into(),
            run: run.into(),
            schedule: schedule.into(),
        }
    }
}

impl Service {
    async fn work(&self, subject: &Subject) -> pb::ForgeWork {
        let read = command::Kind::ReadForgeWork(pb::ReadForgeWork {
            run: subject.run.clone(),
            schedule: subject.schedule.clone(),
        });
        match self.bus.forge_command(&subject.project, read).await {
            Ok(accepted) => {
                let mut work = accepted.forge_work.unwrap_or_default();
                if let Mode::Local(host) = &*self.mode {
                    let places = host.places(&subject.project);
                    let of_runs = work.runs.iter_mut().map(|it| &mut it.remote);
                    let of_schedules = work.schedules.iter_mut().map(|it| &mut it.remote);
                    of_runs.chain(of_schedules).for_each(|it| places.follow(it));
                }
                work
            }
            Err(refusal) => {
                tracing::warn!(project = subject.project, "no work: {}", refusal.message);
                pb::ForgeWork::default()
            }
        }
    }

    /// Whether it was news to the board.
    async fn report(
        &self,
        subject: &Subject,
        request: u32,
        kind: pb::forge_report::Kind,
    ) -> Result<bool, Fault> {
        let report = command::Kind::ForgeReport(pb::ForgeReport {
            run: subject.run.clone(),
            schedule: subject.schedule.clone(),
            request,
            kind: Some(kind),
        });
        match self.bus.forge_command(&subject.project, report).await {
            Ok(accepted) => Ok(!accepted.unchanged),
            Err(refusal) => Err(Fault::new(ForgeFaultCause::Refused, refusal.message)),
        }
    }

    /// In local mode, that of the first owner that has one. Otherwise the service's own.
    fn environment(&self, owners: &[Owner]) -> Result<Environment, Fault> {
        match &*self.mode {
            Mode::Cluster(_) => Ok(std::env::vars_os().collect()),
            Mode::Local(host) => host.stored_environment(owners).map_err(|error| {
                let words = format!("cannot read the stored environment: {error}");
                Fault::new(ForgeFaultCause::NoToken, words)
            }),
        }
    }
}
