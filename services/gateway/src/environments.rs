//! In local mode, how long the stored environments of runs, schedules and errands are kept.

use subcrew_host::{Host, Owner};
use subcrew_proto::{self as pb, RunState, event::Kind};

/// A failed run is not final: it can be retried.
pub fn is_final(state: RunState) -> bool {
    matches!(state, RunState::Succeeded | RunState::Cancelled)
}

/// A scheduled run gets an environment of its own, so that it outlasts its schedule.
pub fn keep_environments(host: &Host, entry: &pb::Entry) {
    for event in &entry.events {
        match &event.kind {
            Some(Kind::RunStarted(started)) if !started.schedule.is_empty() => {
                let schedule = Owner::schedule(&entry.project, &started.schedule);
                if let Err(error) = host.share_environment(&schedule, &Owner::run(&event.run)) {
                    tracing::warn!("cannot store the environment of {}: {error}", event.run);
                }
            }
            Some(Kind::RunStateChanged(changed)) if is_final(changed.state()) => {
                forget_environment(host, &Owner::run(&event.run));
            }
            Some(Kind::ErrandEnded(ended)) if !ended.environment.is_empty() => {
                forget_environment(host, &Owner::errand(&ended.environment));
            }
            _ => {}
        }
    }
}

pub fn forget_environment(host: &Host, owner: &Owner) {
    if let Err(error) = host.forget_environment(owner) {
        tracing::warn!("cannot remove the stored environment {owner:?}: {error}");
    }
}
