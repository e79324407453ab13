//! Events as lines of text.

mod forge;
mod steering;
mod unattended;

use subcrew_proto::{
    self as pb, Advice, Outcome, SetbackKind, Stage, Tone, Verdict, Word, event::Kind,
};

use crate::{
    node::label,
    text::{duration, short},
};

const PLAIN: Tone = Tone::Unspecified;

/// What an event means to a person.
pub struct News {
    pub tone: Tone,
    pub line: String,
    /// An agent's or a program's words, to quote below the line.
    pub more: String,
}

fn news(tone: Tone, line: impl Into<String>, more: impl Into<String>) -> Option<News> {
    let (line, more) = (line.into(), more.into());
    Some(News { tone, line, more })
}

/// Each event that this version knows, with its node.
pub fn each(
    events: &[pb::LoggedEvent],
) -> impl DoubleEndedIterator<Item = (&pb::LoggedEvent, &str, &Kind)> {
    events.iter().filter_map(|logged| {
        let event = logged.event.as_ref()?;
        Some((logged, event.node.as_str(), event.kind.as_ref()?))
    })
}

/// What a listing of the log says after an event's type.
pub fn summary(logged: &pb::LoggedEvent, event: &pb::Event) -> String {
    match &event.kind {
        Some(Kind::NodeCreated(node)) => format!("{} {}", node.key, node.title),
        Some(Kind::EdgeAdded(edge)) => format!("after {}", edge.blocker),
        Some(Kind::StageEntered(entered)) => entered.stage().word(),
        Some(Kind::NodeClosed(closed)) => closed.outcome().word(),
        Some(Kind::RunStateChanged(changed)) => changed.state().word(),
        Some(Kind::JobRequested(job)) => format!("job {}: {}", job.job, job.kind().word()),
        Some(Kind::JobClaimed(job)) => format!("job {} on {}", job.job, job.host),
        Some(Kind::JobWaited(it)) if it.waits => format!("job {} waits for other checks", it.job),
        Some(Kind::JobWaited(it)) => format!("job {} goes on", it.job),
        Some(Kind::PlanRead(plan)) => plan.title.clone(),
        Some(Kind::NodeEdited(node)) => node.title.clone(),
        Some(Kind::EdgeRemoved(edge)) => format!("no longer after {}", edge.blocker),
        Some(Kind::ParentChanged(changed)) => changed.parent.clone(),
        Some(Kind::StatusChanged(changed)) => changed.status().word(),
        Some(Kind::MessagePosted(post)) => format!("{} by {}", post.topic, post.author),
        Some(Kind::NodeHeldUp(held)) => held.reason.clone(),
        Some(Kind::UsageRecorded(used)) => crate::usage::spending(used.usage).join(", "),
        Some(Kind::NodeClaimed(_)) => format!("by {}", logged.actor),
        _ => tell(logged, event).map(|n| n.line).unwrap_or_default(),
    }
}

/// The run of the project's check that an event reports, and what to call it.
pub fn check_in(kind: &Kind) -> Option<(String, &pb::CheckResult)> {
    let (what, result) = match kind {
        Kind::CheckFinished(it) if !it.reused => (short(&it.commit).into(), &it.result),
        Kind::CheckRepeated(it) => (short(&it.commit).into(), &it.result),
        Kind::MergeFailed(it) => (format!("the merge into {}", short(&it.head)), &it.check),
        Kind::BaseSynced(it) => (short(&it.commit).into(), &it.check),
        Kind::MergeAccepted(it) => ("the merge".into(), &it.check),
        Kind::JobRequested(it) => ("the branch as merged".into(), &it.failed_check),
        Kind::ErrandEnded(it) => ("the branch as merged".into(), &it.check),
        _ => return None,
    };
    Some((format!("check of {what}"), result.as_ref()?))
}

/// Why a job came to no result.
pub fn setback(kind: SetbackKind) -> &'static str {
    match kind {
        SetbackKind::Unspecified => "the job came to no result",
        SetbackKind::Crash => "the job crashed or timed out",
        SetbackKind::RateLimit => "the agent met a rate limit",
        SetbackKind::Outage => "the agent's provider is down or out of reach",
        SetbackKind::SpendCap => "the turn was stopped",
        SetbackKind::NeedsPerson => "the job cannot go on without you",
        SetbackKind::Interrupted => "the job was interrupted",
        SetbackKind::Throttled => "the agent had to wait for its provider",
    }
}

/// None for an event that is only bookkeeping.
pub fn tell(logged: &pb::LoggedEvent, event: &pb::Event) -> Option<News> {
    let on_root = event.node == event.run;
    let on = if on_root { " on the base commit" } else { "" };
    match event.kind.as_ref()? {
        Kind::StageEntered(entered) => match (entered.stage(), entered.round) {
            (Stage::Pending | Stage::Closed, _) => None,
            (Stage::FinalReview, _) => news(PLAIN, "reading the whole change", ""),
            (Stage::JoinReview, _) => news(PLAIN, "reading the parts together", ""),
            (stage, 0) => news(PLAIN, label(stage), ""),
            (stage, round) => news(PLAIN, format!("{} (fix {round})", label(stage)), ""),
        },
        kind if let Some(evidence) = crate::evidence::in_event(kind) => {
            let bad = crate::evidence::lines(evidence)
                .into_iter()
                .filter(|it| it.bad);
            let bad = Vec::from_iter(bad.map(|it| it.text)).join("\n");
            news(Tone::Warn, "its reviewers must account for this", &bad)
                .filter(|_| !bad.is_empty())
        }
        Kind::CheckFinished(finished) => {
            let red = finished.result.as_ref().filter(|result| !result.passed)?;
            let (ending, node) = (&red.ending, &event.node);
            let line = format!("the check failed{on} ({ending}); see `subcrew show {node}`");
            news(Tone::Bad, line, "")
        }
        Kind::CheckRepeated(repeated) => {
            let result = repeated.result.as_ref()?;
            let line = match result.passed {
                true => "the check passed after two failures, and must pass once more".into(),
                false => format!("the check failed{on} ({}), and is run again", result.ending),
            };
            news(Tone::Warn, line, "")
        }
        Kind::CheckFlaked(flake) => {
            let commit = short(&flake.commit);
            let line = format!("the check is flaky: it failed on {commit}, and then passed");
            news(Tone::Warn, line, "")
        }
        Kind::BaseCheckAbandoned(_) => news(Tone::Warn, "the base could not be checked", ""),
        Kind::NoChangeConfirmed(_) => news(Tone::Good, "needs no change", ""),
        Kind::ReviewFinished(review) => tell_review(review),
        Kind::JobClaimed(claim) if claim.role() == pb::Role::Planner => match on_root {
            true => news(PLAIN, "the planner is at work", ""),
            false => news(PLAIN, "has a question for the planner", ""),
        },
        Kind::Consulted(consulted) => tell_consultation(consulted),
        Kind::PlanReturned(_) => news(Tone::Idle, "the plan goes back to the planner", ""),
        Kind::PhaseEnded(ended) => {
            let line = format!("the phase ended at {}", short(&ended.head));
            news(Tone::Good, line, &ended.summary)
        }
        Kind::FixNeeded(needed) => {
            let fix = needed.fix.as_ref()?;
            let why = match fix.cause() {
                pb::FixCause::Markers => "conflict markers are left",
                pb::FixCause::OffBase => "the work does not descend from its base",
                pb::FixCause::NoChange => "the implementer changed nothing",
                pb::FixCause::MendedBase => "goes on from the head, on which the check passes",
                pb::FixCause::Synced => return news(PLAIN, "goes on from the run's new head", ""),
                pb::FixCause::Told => return news(PLAIN, "goes back to its implementer", ""),
                pb::FixCause::Unsaved => {
                    let files = crate::warning::unsaved(&fix.unsaved);
                    return news(Tone::Warn, "some files are not in its commit", files);
                }
                pb::FixCause::BadExpansion => {
                    return news(Tone::Warn, "cannot be divided that way", &fix.fault);
                }
                _ => return None,
            };
            news(Tone::Warn, why, fix.files.join("\n"))
        }
        Kind::JobEnded(ended) => {
            let met = ended.setback.as_ref()?;
            match met.kind() {
                SetbackKind::Throttled => news(Tone::Idle, &met.words, ""),
                kind => news(Tone::Warn, setback(kind), &met.words),
            }
        }
        Kind::RoundStarted(started) if started.escalated => news(
            Tone::Idle,
            "its last fix goes to a fresh agent of the strong tier",
            "",
        ),
        Kind::RetryScheduled(retry) => {
            let wait = duration(retry.due_ms - logged.time_ms);
            news(Tone::Idle, format!("trying again in {wait}"), "")
        }
        Kind::MergeFailed(failed) if failed.others > 0 => news(
            Tone::Idle,
            format!(
                "the check failed on {} merges together; trying fewer",
                failed.others + 1
            ),
            "",
        ),
        Kind::MergeFailed(failed) => match &failed.check {
            Some(check) => {
                let line = format!("the check failed on the merge ({})", check.ending);
                news(Tone::Bad, line, "")
            }
            None => news(
                Tone::Bad,
                "the merge has conflicts",
                failed.conflicts.join("\n"),
            ),
        },
        Kind::MergeAccepted(merge) => news(
            Tone::Good,
            format!("merged as {}", short(&merge.commit)),
            "",
        ),
        Kind::NodeClosed(closed) => match closed.outcome() {
            _ if closed.withdrawn => None,
            Outcome::Success => None,
            Outcome::Expanded => news(PLAIN, "divided into parts", ""),
            Outcome::Failure => news(Tone::Bad, "failed", &closed.reason),
            outcome => news(Tone::Idle, label(outcome), ""),
        },
        Kind::RunWarned(warned) => news(Tone::Warn, format!("warning: {}", warned.warning), ""),
        Kind::HostsAllowed(allowed) => {
            let who = if allowed.by_person {
                &format!("{} allowed", logged.actor)
            } else {
                "the project's build uses"
            };
            news(
                Tone::Idle,
                format!("{who} these hosts: {}", allowed.hosts.join(", ")),
                "",
            )
        }
        Kind::NodeReopened(_) if on_root => None,
        Kind::NodeReopened(_) => news(PLAIN, format!("{} started it afresh", logged.actor), ""),
        // A plan's ask stops the whole run, and is then shown whole.
        Kind::AskOpened(ask) if ask.kind() != pb::AskKind::Plan => {
            let (id, kind) = (&event.node, ask.kind().word());
            let line = format!("needs you: ask {id} ({kind}); see `subcrew status`");
            news(Tone::Warn, line, "")
        }
        Kind::AskSettled(settled) => {
            let how = settled.settlement().word();
            let line = format!("{} settled ask {}: {how}", logged.actor, event.node);
            news(Tone::Idle, line, &settled.text)
        }
        Kind::BranchPublished(published) => {
            news(Tone::Idle, format!("published {}", published.branch), "")
        }
        kind => {
            steering::tell(kind, &logged.actor).or_else(|| unattended::tell(kind, &logged.actor))
        }
    }
}

fn tell_consultation(consulted: &pb::Consulted) -> Option<News> {
    let words = subcrew_analysis::reply::words(&consulted.reply);
    match consulted.advice() {
        Advice::Unusable => news(Tone::Warn, "a reply could not be used", &consulted.fault),
        Advice::Planned => news(Tone::Good, "the planner has a plan", ""),
        Advice::Research => news(PLAIN, "the planner wants research first", ""),
        Advice::Answered => news(Tone::Good, "the planner answered", words),
        Advice::AskHuman => news(PLAIN, "the planner leaves the question to you", words),
        Advice::Done if consulted.kind() != pb::JobKind::Summarize => {
            news(Tone::Good, "reported", "")
        }
        // An ask or the phase's end follows.
        Advice::Done | Advice::NeedsContext | Advice::Unspecified => None,
    }
}

fn tell_review(review: &pb::ReviewFinished) -> Option<News> {
    // These are nodes of their own, whose names say what they are.
    let kind = match review.kind() {
        pb::ReviewKind::Final | pb::ReviewKind::Join => String::new(),
        kind => format!("{} review ", kind.word()),
    };
    if !review.void_reason.is_empty() {
        let line = format!("{kind}does not count: {}", review.void_reason);
        return news(Tone::Warn, line, "");
    }
    let finding = |f: &pb::Finding| f.line() + "\n";
    let findings = match review.findings.as_slice() {
        [] => review.reply.clone(),
        findings => findings.iter().map(finding).collect(),
    };
    match review.verdict() {
        Verdict::Approve => news(Tone::Good, format!("{kind}approved"), ""),
        Verdict::Escalate => news(Tone::Warn, format!("{kind}escalated"), findings),
        Verdict::Reject | Verdict::Unspecified => {
            news(Tone::Bad, format!("{kind}rejected"), findings)
        }
    }
}
