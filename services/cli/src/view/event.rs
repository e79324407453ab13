//! Events as lines of text.

mod unattended;

use std::collections::HashMap;

use subcrew_proto::{self as pb, Advice, Outcome, Stage, Verdict, Word, event::Kind};

use super::{
    json,
    words::{counted, duration, short, time},
};
use crate::terminal::{Page, Tone};

/// Lines of an agent's or a program's words under a line of progress.
const QUOTED_LINES: usize = 12;

/// Knows what the nodes are called.
#[derive(Default)]
pub struct Narrator {
    names: HashMap<String, String>,
}

/// What an event means to a person.
struct News {
    tone: Tone,
    line: String,
    more: String,
}

fn news(tone: Tone, line: impl Into<String>, more: impl Into<String>) -> Option<News> {
    let (line, more) = (line.into(), more.into());
    Some(News { tone, line, more })
}

impl Narrator {
    pub fn learn_names(&mut self, tasks: &[pb::Node]) {
        for task in tasks {
            if !self.names.contains_key(&task.id) {
                let name = match task.key.as_str() {
                    "" => task.title.clone(),
                    key => format!("task {key}"),
                };
                self.names.insert(task.id.clone(), name);
            }
        }
    }

    /// What is news in `events`, with or without each change of stage.
    pub fn progress(&self, events: &[pb::LoggedEvent], stages: bool) -> Page {
        let mut page = Page::new();
        for entry in events.chunk_by(|a, b| a.position == b.position) {
            // One command can take a node through several stages, of which the last counts.
            let last_stages: HashMap<_, _> = entry
                .iter()
                .filter_map(|logged| Some((staged_node(logged)?, logged.seq)))
                .collect();
            // The run's ending speaks for all the tasks that it calls off.
            let ends = entry
                .iter()
                .any(|logged| matches!(kind(logged), Some(Kind::RunEnding(_))));
            let called_off = |logged: &&pb::LoggedEvent| {
                ends && matches!(kind(logged), Some(Kind::NodeClosed(closed)) if closed.outcome() == Outcome::Skipped)
            };
            for logged in entry.iter().filter(|logged| !called_off(logged)) {
                if staged_node(logged).is_none_or(|node| stages && last_stages[node] == logged.seq)
                {
                    page.append(self.lines(logged));
                }
            }
        }
        page
    }

    /// Empty for an event that is only bookkeeping.
    fn lines(&self, logged: &pb::LoggedEvent) -> Page {
        let mut page = Page::new();
        let Some(event) = &logged.event else {
            return page;
        };
        let node = match &event.kind {
            Some(Kind::AskOpened(ask)) => &ask.about,
            _ => &event.node,
        };
        let name = self.names.get(node);
        // Asks and roots close too, which their own events have said.
        let repeats = name.is_none() && matches!(event.kind, Some(Kind::NodeClosed(_)));
        if let Some(news) = tell(logged, event).filter(|_| !repeats) {
            if let Some(name) = name {
                page.span(Tone::Strong, format!("{name}: "));
            }
            page.line(news.tone, news.line);
            let lines: Vec<_> = news.more.trim().lines().collect();
            page.block(4, &lines[..lines.len().min(QUOTED_LINES)].join("\n"));
            if lines.len() > QUOTED_LINES {
                let rest = counted(lines.len() - QUOTED_LINES, "more line");
                page.line(Tone::Faint, format!("    ({rest}: subcrew show {node})"));
            }
        }
        page
    }

    /// One line for any event.
    pub fn log_line(logged: &pb::LoggedEvent) -> Page {
        let mut page = Page::new();
        if let Some(event) = &logged.event
            && let Some((kind, _)) = json::kind_and_data(event)
        {
            let said = match &event.kind {
                Some(Kind::NodeCreated(node)) => format!("{} {}", node.key, node.title),
                Some(Kind::EdgeAdded(edge)) => format!("after {}", edge.blocker),
                Some(Kind::StageEntered(entered)) => entered.stage().word(),
                Some(Kind::NodeClosed(closed)) => closed.outcome().word(),
                Some(Kind::RunStateChanged(changed)) => changed.state().word(),
                Some(Kind::JobRequested(job)) => format!("job {}: {}", job.job, job.kind().word()),
                Some(Kind::JobClaimed(job)) => format!("job {} on {}", job.job, job.host),
                Some(Kind::PlanRead(plan)) => plan.title.clone(),
                Some(Kind::NodeEdited(node)) => node.title.clone(),
                Some(Kind::EdgeRemoved(edge)) => format!("no longer after {}", edge.blocker),
                Some(Kind::ParentChanged(changed)) => changed.parent.clone(),
                Some(Kind::StatusChanged(changed)) => changed.status().word(),
                Some(Kind::MessagePosted(post)) => format!("{} by {}", post.topic, post.author),
                Some(Kind::NodeHeldUp(held)) => held.reason.clone(),
                Some(Kind::NodeClaimed(_)) => format!("by {}", logged.actor),
                _ => tell(logged, event).map(|n| n.line).unwrap_or_default(),
            };
            let head = format!("{:>5} {} {} ", logged.seq, time(logged.time_ms), event.node);
            page.span(Tone::Faint, head).span(Tone::Strong, kind);
            page.line(Tone::Plain, format!(" {}", said.trim()).trim_end());
        }
        page
    }
}

fn kind(logged: &pb::LoggedEvent) -> Option<&Kind> {
    logged.event.as_ref()?.kind.as_ref()
}

fn staged_node(logged: &pb::LoggedEvent) -> Option<&str> {
    let event = logged.event.as_ref()?;
    matches!(event.kind, Some(Kind::StageEntered(_))).then_some(&event.node)
}

fn tell(logged: &pb::LoggedEvent, event: &pb::Event) -> Option<News> {
    let on_root = event.node == event.run;
    match event.kind.as_ref()? {
        Kind::StageEntered(entered) => match (entered.stage(), entered.round) {
            (Stage::Pending | Stage::Closed, _) => None,
            (Stage::FinalReview, _) => news(Tone::Plain, "reading the whole change", ""),
            (Stage::JoinReview, _) => news(Tone::Plain, "reading the parts together", ""),
            (stage, 0) => news(Tone::Plain, stage.word(), ""),
            (stage, round) => news(Tone::Plain, format!("{} (fix {round})", stage.word()), ""),
        },
        Kind::CheckFinished(finished) => {
            let red = finished.result.as_ref().filter(|result| !result.passed)?;
            let on = if on_root { " on the base commit" } else { "" };
            let (ending, node) = (&red.ending, &event.node);
            let line = format!("the check failed{on} ({ending}); see `subcrew show {node}`");
            news(Tone::Bad, line, "")
        }
        Kind::CheckRepeated(repeated) => {
            let result = repeated.result.as_ref()?;
            let on = if on_root {
                " on the commit that the run starts from"
            } else {
                ""
            };
            let line = match result.passed {
                true => "the check passed after two failures, and must pass once more".into(),
                false => format!("the check failed{on} ({}), and is run again", result.ending),
            };
            news(Tone::Warning, line, "")
        }
        Kind::CheckFlaked(flake) => {
            let commit = short(&flake.commit);
            let line = format!("the check is flaky: it failed on {commit}, and then passed");
            news(Tone::Warning, line, "")
        }
        Kind::BaseCheckAbandoned(_) => news(Tone::Warning, "the base could not be checked", ""),
        Kind::NoChangeConfirmed(_) => news(Tone::Good, "needs no change", ""),
        Kind::ReviewFinished(review) => tell_review(review),
        Kind::JobClaimed(claim) if claim.role() == pb::Role::Planner => match on_root {
            true => news(Tone::Plain, "the planner is at work", ""),
            false => news(Tone::Plain, "has a question for the planner", ""),
        },
        Kind::Consulted(consulted) => tell_consultation(consulted),
        Kind::PlanReturned(_) => news(Tone::Faint, "the plan goes back to the planner", ""),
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
                pb::FixCause::Unsaved => {
                    let files = subcrew_domain::describe_unsaved(&fix.unsaved);
                    return news(Tone::Warning, "some files are not in its commit", files);
                }
                pb::FixCause::BadExpansion => {
                    return news(Tone::Warning, "cannot be divided that way", &fix.fault);
                }
                _ => return None,
            };
            news(Tone::Warning, why, fix.files.join("\n"))
        }
        Kind::JobEnded(ended) => {
            let setback = ended.setback.as_ref()?;
            if setback.kind() == pb::SetbackKind::Throttled {
                return news(Tone::Faint, &setback.words, "");
            }
            let line = format!("setback ({})", setback.kind().word());
            news(Tone::Warning, line, &setback.words)
        }
        Kind::RetryScheduled(retry) => {
            let wait = duration(retry.due_ms - logged.time_ms);
            news(Tone::Faint, format!("trying again in {wait}"), "")
        }
        Kind::MergeFailed(failed) if failed.others > 0 => news(
            Tone::Faint,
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
            Outcome::Expanded => news(Tone::Plain, "divided into parts", ""),
            Outcome::Failure => news(Tone::Bad, "failed", &closed.reason),
            outcome => news(Tone::Faint, outcome.word(), ""),
        },
        Kind::RunWarned(warned) => news(Tone::Warning, format!("warning: {}", warned.warning), ""),
        Kind::HostsAllowed(allowed) => {
            let who = if allowed.by_person {
                &format!("{} allowed", logged.actor)
            } else {
                "the project's build uses"
            };
            news(
                Tone::Faint,
                format!("{who} these hosts: {}", allowed.hosts.join(", ")),
                "",
            )
        }
        Kind::NodeReopened(_) => news(Tone::Plain, "starts afresh", ""),
        // A plan's ask stops the whole run, and is then shown whole.
        Kind::AskOpened(ask) if ask.kind() != pb::AskKind::Plan => {
            let (id, kind) = (&event.node, ask.kind().word());
            let line = format!("needs you: ask {id} ({kind}); see `subcrew status`");
            news(Tone::Warning, line, "")
        }
        Kind::AskSettled(settled) => {
            let how = settled.settlement().word();
            let line = format!("{} settled ask {}: {how}", logged.actor, event.node);
            news(Tone::Faint, line, "")
        }
        Kind::BranchPublished(published) => {
            news(Tone::Faint, format!("published {}", published.branch), "")
        }
        kind => unattended::tell(kind, &logged.actor),
    }
}

fn tell_consultation(consulted: &pb::Consulted) -> Option<News> {
    let words = subcrew_analysis::reply::words(&consulted.reply);
    match consulted.advice() {
        Advice::Unusable => news(Tone::Warning, "a reply could not be used", &consulted.fault),
        Advice::Planned => news(Tone::Good, "the planner has a plan", ""),
        Advice::Research => news(Tone::Plain, "the planner wants research first", ""),
        Advice::Answered => news(Tone::Good, "the planner answered", words),
        Advice::AskHuman => news(Tone::Plain, "the planner leaves the question to you", words),
        Advice::Done if consulted.kind() != pb::JobKind::Summarize => {
            news(Tone::Good, "reported", "")
        }
        // An ask or the phase's end follows.
        _ => None,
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
        return news(Tone::Warning, line, "");
    }
    let finding = |f: &pb::Finding| f.line() + "\n";
    let findings = match review.findings.as_slice() {
        [] => review.reply.clone(),
        findings => findings.iter().map(finding).collect(),
    };
    match review.verdict() {
        Verdict::Approve => news(Tone::Good, format!("{kind}approved"), ""),
        Verdict::Escalate => news(Tone::Warning, format!("{kind}escalated"), findings),
        _ => news(Tone::Bad, format!("{kind}rejected"), findings),
    }
}
