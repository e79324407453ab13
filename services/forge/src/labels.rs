//! A schedule's search for issues that someone with write access has labelled.

use std::time::Duration;

use jiff::Timestamp;
use subcrew_host::Owner;
use subcrew_proto::{
    self as pb,
    forge_report::{Kind, Listing},
};

use crate::{
    News, Service, Subject, api::Api, fault::Fault, inspect::as_goal, repository::Repository,
};

/// Of the goals in one report, which must fit a command. Further issues wait for the next due time.
const MOST_BYTES: usize = 3 << 20;

/// Returns once the search has been made, or the schedule is gone.
pub async fn attend(service: &Service, subject: &Subject, news: &mut News) {
    let mut faults = 0;
    loop {
        news.mark_unchanged();
        let Some(work) = service.work(subject).await.schedules.pop() else {
            return;
        };
        let search = work.search.clone().unwrap_or_default();
        let spec = search.pull_request.unwrap_or_default();
        let done = async {
            let listing = list(service, subject, &work, &search.label, &spec).await?;
            service.report(subject, 0, Kind::Listing(listing)).await
        };
        let Err(fault) = done.await else { return };
        tracing::warn!(schedule = subject.schedule, "{}", fault.told.words);
        let failed = Listing {
            fault: Some(fault.told.clone()),
            ..Default::default()
        };
        // If even this is refused, the line above is all that can be said.
        let _ = service.report(subject, 0, Kind::Listing(failed)).await;
        let wait = fault.wait(faults, Duration::from_millis(spec.poll_ms.into()));
        tokio::select! {
            () = tokio::time::sleep(wait) => {}
            // It is due again, and may have been added anew with a better token.
            _ = news.changed(), if fault.asked_wait.is_zero() => {}
        }
        faults += 1;
    }
}

async fn list(
    service: &Service,
    subject: &Subject,
    work: &pb::ScheduleWork,
    label: &str,
    spec: &pb::PullRequestSpec,
) -> Result<Listing, Fault> {
    let environment = service.environment(&[Owner::schedule(&subject.project, &work.name)])?;
    let forge = spec.forge.clone().unwrap_or_default();
    let mut api = Api::connect(&service.mode, forge, &environment).await?;
    let (mut listing, mut bytes, mut unknown) = (Listing::default(), 0, None);
    for issue in api.issues_with(label).await? {
        if work.taken.contains(&issue.number) || bytes > MOST_BYTES {
            continue;
        }
        let Some(labelling) = api.labelling(issue.number, label).await? else {
            continue;
        };
        match api.may_write(&labelling.actor).await {
            Ok(true) => {
                let chosen = labelling.created_at.parse().unwrap_or(Timestamp::MIN);
                let (found, _) = as_goal(&mut api, &issue, chosen).await?;
                bytes += found.goal.len();
                listing.found.push(found);
            }
            Ok(false) => tracing::info!(
                "{} is passed over: whoever labelled it has no write access",
                issue.html_url
            ),
            Err(fault) if fault.told.passes() => return Err(fault),
            Err(fault) => unknown = Some(fault),
        }
    }
    if listing.found.is_empty() {
        return unknown.map_or(Ok(listing), Err);
    }
    let keeper = format!("schedules/{}", work.name);
    let repository = Repository::new(service, &subject.project, &work.remote, &keeper, &api)?;
    let base = repository.fetch_base(&spec.base).await?;
    repository.share(&base, "base").await?;
    listing.base = base.to_string();
    Ok(listing)
}
