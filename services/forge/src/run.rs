//! One run's work on its forge, from its issue's first comment until its pull request has ended.

mod posts;
mod publish;
mod watch;

use std::time::Duration;

use subcrew_host::Owner;
use subcrew_proto::{self as pb, forge_report::Kind};
use tokio::time::{Instant, sleep_until};

use crate::{News, Service, Subject, api::Api, fault::Fault, repository::Repository};

type Result<T> = std::result::Result<T, Fault>;

/// One go at what the scheduler last said is to be done. Each step says whether it has changed the board.
struct Pass<'a> {
    service: &'a Service,
    subject: &'a Subject,
    work: &'a pb::RunWork,
    spec: pb::PullRequestSpec,
    /// Empty until there is a pull request.
    published: pb::PullRequestPublished,
    api: &'a mut Api,
    repository: Repository,
}

#[derive(Clone, Copy)]
enum Step {
    Publish,
    Judge,
    Reply,
    Progress,
    Watch,
}

/// Returns once nothing is left to do or watch.
pub async fn attend(service: &Service, subject: &Subject, news: &mut News) {
    let (mut api, mut request, mut faults) = (None, 0, 0);
    // When the forge is next looked at. While it is down or limits the token, news waits until then too.
    let (mut due, mut is_unreachable) = (Instant::now(), false);
    loop {
        news.mark_unchanged();
        let Some(work) = service.work(subject).await.runs.pop() else {
            return;
        };
        // A person has asked again, perhaps with another token.
        if work.request != request {
            (api, request, faults, due) = (None, work.request, 0, Instant::now());
        }
        let poll = Duration::from_millis(work.spec.as_ref().map_or(0, |it| it.poll_ms).into());
        let is_due = due <= Instant::now();
        if is_due || !is_unreachable {
            let fault = match pass(service, subject, &work, &steps(&work, is_due), &mut api).await {
                Ok(true) => continue,
                Ok(false) => None,
                Err(fault) => Some(fault),
            };
            is_unreachable = fault.as_ref().is_some_and(|it| it.told.passes());
            if let Some(fault) = fault.as_ref().filter(|it| it.holds_up) {
                due = Instant::now() + fault.wait(faults, poll);
                faults += 1;
                // `gh` may have a new token by then.
                api.take_if(|_| fault.cause() == pb::ForgeFaultCause::WeakToken);
            } else if is_due {
                (due, faults) = (Instant::now() + poll, 0);
            }
            if fault.is_some() || work.has_fault && is_due {
                let fault = fault.map(|fault| fault.told);
                let faulted = Kind::Faulted(pb::ForgeFaulted {
                    fault: fault.clone(),
                });
                let is_news = service.report(subject, request, faulted).await;
                if let Some(fault) = fault.filter(|_| is_news.unwrap_or(true)) {
                    tracing::warn!(run = subject.run, "{}", fault.words);
                }
            }
        }
        tokio::select! {
            () = sleep_until(due), if work.watch || faults > 0 => {}
            _ = news.changed() => {}
        }
    }
}

fn steps(work: &pb::RunWork, is_due: bool) -> Vec<Step> {
    let steps = [
        (Step::Publish, !work.publish.is_empty()),
        (Step::Judge, work.judge),
        (Step::Reply, !work.replies.is_empty()),
        (Step::Progress, work.progress.is_some()),
        (Step::Watch, work.watch && is_due),
    ];
    let wanted = steps.into_iter().filter(|&(_, is_wanted)| is_wanted);
    wanted.map(|(step, _)| step).collect()
}

/// Stops at the first step that changes the board. One that a person must mend holds up no other.
async fn pass(
    service: &Service,
    subject: &Subject,
    work: &pb::RunWork,
    steps: &[Step],
    api: &mut Option<Api>,
) -> Result<bool> {
    if steps.is_empty() {
        return Ok(false);
    }
    let spec = work.spec.clone().unwrap_or_default();
    let api = match api {
        Some(api) => api,
        None => {
            let environment = service.environment(&owners(subject, work))?;
            let forge = spec.forge.clone().unwrap_or_default();
            api.insert(Api::connect(&service.mode, forge, &environment).await?)
        }
    };
    let mut pass = Pass {
        repository: Repository::new(service, &subject.project, &work.remote, &work.run, api)?,
        published: work.published.clone().unwrap_or_default(),
        service,
        subject,
        work,
        spec,
        api,
    };
    let mut first_fault = None;
    for step in steps {
        let done = match step {
            Step::Publish => pass.publish().await,
            Step::Judge => pass.judge().await,
            Step::Reply => pass.reply().await,
            Step::Progress => pass.post_progress().await,
            Step::Watch => pass.watch().await,
        };
        match done {
            Ok(false) => {}
            Err(fault) if !fault.told.passes() => drop(first_fault.get_or_insert(fault)),
            done => return done,
        }
    }
    first_fault.map_or(Ok(false), Err)
}

/// Whose stored environments count for the run, in order.
fn owners(subject: &Subject, work: &pb::RunWork) -> [Owner; 3] {
    let schedule = Owner::schedule(&subject.project, &work.schedule);
    [Owner::forge(&work.run), Owner::run(&work.run), schedule]
}

impl Pass<'_> {
    async fn report(&self, kind: Kind) -> Result<bool> {
        self.service
            .report(self.subject, self.work.request, kind)
            .await
    }

    async fn read_run(&self) -> (pb::Run, Vec<pb::LoggedEvent>) {
        self.service
            .bus
            .read_run(&self.subject.project, &self.work.run)
            .await
    }
}
