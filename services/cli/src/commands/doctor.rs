//! `doctor`. It starts no background process, and has no agent's program call a model.

use subcrew_agent::{Agent, Capabilities};
use subcrew_client::home::Home;
use subcrew_daemon::NatsServer;
use subcrew_git::UserGit;
use subcrew_proto::{self as pb, Word};
use subcrew_sandbox::Kind;

use crate::{
    error::{Error, Exit, Result, failed},
    preflight::{self, Contained, Examined},
    project::Repository,
    server::Server,
    terminal::{self, Page, Tone},
};

const LANDLOCK_LACKS: &str = "bubblewrap cannot start here. Landlock lacks a private /tmp (programs must \
    use $TMPDIR), ports of its own (two tasks cannot open the same one), hidden command lines of other processes, and the \
    worktree at your checkout's path.";

#[derive(Default)]
struct Report {
    page: Page,
    faults: usize,
}

impl Report {
    fn entry(&mut self, tone: Tone, mark: &str, subject: &str, text: &str) {
        self.page.span(tone, format!("{mark:<6}"));
        self.page
            .labelled(Tone::Strong, &format!("{subject}: "), text);
    }

    fn note(&mut self, subject: &str, text: &str, remedy: &str) {
        self.entry(Tone::Warning, "note", subject, text);
        self.page.block(6, remedy);
    }

    fn add(&mut self, subject: &str, found: Result<String>) {
        match found {
            Ok(text) => self.entry(Tone::Good, "ok", subject, &text),
            Err(error) => {
                self.faults += 1;
                self.entry(Tone::Bad, "fault", subject, &error.cause);
                self.page.block(6, &error.hints.join("\n"));
            }
        }
    }
}

pub async fn doctor() -> Result<Exit> {
    let mut report = Report::default();
    report.add("git", UserGit::here().version().map_err(Error::from));
    let config = project(&mut report);
    match Server::configured() {
        Ok(Some(server)) => report.add("gateway", gateway(&server).await),
        Err(error) => report.add("gateway", Err(error)),
        Ok(None) => {
            let workspace = config.as_ref().and_then(|config| config.workspace.clone());
            let is_sandboxed = sandbox(&mut report, workspace.unwrap_or_default().sandbox()).await;
            match &config {
                Some(config) => {
                    agents(&mut report, config, is_sandboxed).await;
                    reviewers(&mut report, config, is_sandboxed);
                }
                None => usual_agents(&mut report, is_sandboxed).await,
            }
            nats(&mut report).await;
            report.add("background process", background().await);
        }
    }
    terminal::print(&report.page)?;
    Ok(match report.faults {
        0 => Exit::Done,
        _ => Exit::Failed,
    })
}

/// Returns the configuration, if there is a sound one.
fn project(report: &mut Report) -> Option<pb::Config> {
    let found = Repository::here()
        .map_err(Error::from)
        .and_then(|found| Ok((found.root()?, found)));
    let (root, repository) = found
        .map_err(|error| report.note("repository", &error.cause, &error.hints.join("\n")))
        .ok()?;
    let is_local = matches!(Server::configured(), Ok(None));
    let sound = preflight::repository(&repository).and(preflight::filters(&repository, is_local));
    report.add("repository", sound.map(|_| root.display().to_string()));

    let config = repository.settings(None).and_then(|mut settings| {
        preflight::prompts(&settings.config)?;
        preflight::spend_cap(&settings.config)?;
        preflight::agent_scripts(&mut settings.config, &root)?;
        let workspace = settings.config.workspace.clone().unwrap_or_default();
        preflight::copied_files(&workspace, &root)?;
        if is_local {
            preflight::first_program(&settings.config)?;
        }
        Ok(settings.config)
    });
    let check = |config: pb::Config| match config.check.as_str() {
        "" => "the project has no check".into(),
        check => format!("the check is `{check}`"),
    };
    report.add("configuration", config.clone().map(check));
    config.ok()
}

/// One entry for all the roles that share a program.
async fn agents(report: &mut Report, config: &pb::Config, is_sandboxed: bool) {
    let roles = Vec::from_iter(config.agents.iter().map(pb::Agent::role));
    for Examined { roles, found } in preflight::agents(config, &roles, is_sandboxed).await {
        let is_usual = |name: &String| {
            preflight::ROLES
                .iter()
                .any(|role| name.starts_with(&role.word()))
        };
        match found {
            // A plan of code alone does without it.
            Err(error) if !roles.iter().any(is_usual) => {
                report.note(
                    "agent",
                    &error.cause,
                    "Only goals, research, phases and questions need this agent.",
                );
            }
            found => report.add(
                "agent",
                found.map(|found| format!("{found} ({})", roles.join(", "))),
            ),
        }
    }
}

/// Without a configuration, any of the usual programs may turn out to be the one.
async fn usual_agents(report: &mut Report, is_sandboxed: bool) {
    let environment = std::env::vars_os().collect();
    let found = Vec::from_iter(Agent::usual().map(|agent| agent.locate(&environment)));
    for (agent, path) in Agent::usual().zip(&found) {
        if let Ok(path) = path {
            let version = subcrew_agent::examine(&agent, &environment, &[], is_sandboxed).await;
            let version = version.map(|version| format!("{version} at {}", path.display()));
            report.add("agent", version.map_err(Error::usage));
        }
    }
    if let Some(Err(first)) = found.first().filter(|_| found.iter().all(|it| it.is_err())) {
        let other = "or name another agent under [agent] in subcrew.toml";
        report.add("agent", Err(Error::usage(first.clone()).hint(other)));
    }
}

/// What the reviewers' programs cannot do, and what stands in for it.
fn reviewers(report: &mut Report, config: &pb::Config, is_sandboxed: bool) {
    use pb::Role::{FinalReviewer, QualityReviewer, SpecReviewer};
    let mut lacking = |lacks: &dyn Fn(Capabilities) -> bool, text, instead| {
        let roles = [SpecReviewer, QualityReviewer, FinalReviewer].into_iter();
        let roles = roles.filter(|role| {
            let agent = config.agent(*role);
            let agent = agent.map(|agent| Agent::configured(agent, pb::Tier::Strong));
            agent.is_some_and(|agent| lacks(agent.capabilities()))
        });
        let roles: Vec<_> = roles.map(|role| role.word()).collect();
        if !roles.is_empty() {
            report.note(&roles.join(", "), text, instead);
        }
    };
    lacking(
        &|can| !can.reports_reads,
        "the program does not report what it reads",
        "Cited lines are verified against the commit alone.",
    );
    lacking(
        &|can| !can.read_only && !is_sandboxed,
        "nothing keeps the program from writing",
        "A review that changes its worktree is void, but other files are not guarded.",
    );
}

/// Says whether work will run in one.
async fn sandbox(report: &mut Report, mode: pb::SandboxMode) -> bool {
    let contained = preflight::sandbox(mode).await;
    let holds = |kind| {
        Ok(format!(
            "{kind} holds: a probe inside could not read, write or connect outside"
        ))
    };
    match &contained {
        Ok(Contained::By(kind @ Kind::Bubblewrap)) => report.add("sandbox", holds(kind)),
        Ok(Contained::By(kind @ Kind::Landlock)) => {
            report.add("sandbox", holds(kind));
            report.page.block(6, LANDLOCK_LACKS);
        }
        Ok(Contained::Not(warning)) => report.note("sandbox", warning, preflight::SANDBOX_REMEDY),
        Ok(Contained::Off) => report.note("sandbox", "off in subcrew.toml", ""),
        Err(error) => report.add("sandbox", Err(error.clone())),
    }
    matches!(contained, Ok(Contained::By(_)))
}

async fn nats(report: &mut Report) {
    let name = |nats: &NatsServer| format!("{} ({})", nats.version, nats.program.display());
    report.add(
        "nats-server",
        NatsServer::find().await.map(|nats| name(&nats)),
    );
}

async fn background() -> Result<String> {
    let home = Home::locate()?;
    home.check_format()?;
    home.check_disk_space()?;
    let state = match (home.connection_info()?, home.holder()?) {
        (Some(contact), _) => {
            contact.check_version()?;
            contact.server().version().await.map_err(|error| {
                failed!("process {} does not answer: {}", contact.pid, error.cause)
                    .hint("stop it with `subcrew down`")
                    .hint(home.log_hint())
            })?;
            format!("runs as process {}", contact.pid)
        }
        (None, Some(_)) => "is starting or stopping".into(),
        (None, None) => "starts when a command needs it".into(),
    };
    Ok(format!(
        "{state}; its state is in {}",
        home.path().display()
    ))
}

async fn gateway(server: &Server) -> Result<String> {
    let version = server.version().await.map_err(|error| {
        failed!("{}: {}", server.url, error.cause).hint("check SUBCREW_SERVER and SUBCREW_TOKEN")
    })?;
    Ok(format!("{} is version {version}", server.url))
}
