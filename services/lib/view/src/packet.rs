//! The packet that each step of a run leaves in its node's forum topic: enough to resume from.

use subcrew_analysis::{
    packet::{ANSWER, QUESTION, QUOTE_BYTES, RESULT, START},
    reply,
    text::shorten,
};
use subcrew_proto::{
    self as pb, Advice, AskKind, ImplementerStatus, Role, Settlement, Word, event::Kind,
};

/// The node that an event is about, as it is after that event.
pub struct Subject<'a> {
    pub id: &'a dyn std::fmt::Display,
    pub is_root: bool,
    pub is_executable: bool,
    pub stage: pb::Stage,
    pub round: u32,
    /// What it has reported.
    pub result: &'a str,
}

pub fn of(node: &Subject, event: &Kind) -> Option<String> {
    let (label, what, words) = match event {
        // A root's topic is for people, and has no use for jobs that need no agent.
        Kind::JobClaimed(claim) if claim.role() == Role::Unspecified && node.is_root => {
            return None;
        }
        Kind::JobClaimed(claim) => {
            let step = match claim.role() {
                Role::Unspecified => node.stage.word(),
                role => role.word(),
            };
            (START, format!("{step}, round {}", node.round), "")
        }
        Kind::ImplementerReplied(replied) => {
            let commit = &replied.work.as_ref()?.commit;
            let (label, status) = match replied.status() {
                ImplementerStatus::NeedsContext => (QUESTION, "a question".into()),
                ImplementerStatus::Unspecified => (RESULT, "no status".into()),
                status => (RESULT, status.word()),
            };
            (
                label,
                format!("implementer: {status}, at {commit}"),
                reply::words(&replied.reply),
            )
        }
        Kind::CheckFinished(check) if !node.is_root => {
            let ending = match &check.result {
                None => "none is configured",
                Some(result) if result.passed => "passed",
                Some(_) => "failed",
            };
            (RESULT, format!("check: {ending}, at {}", check.commit), "")
        }
        Kind::CheckFlaked(flake) if !node.is_root => {
            (RESULT, format!("check: flaky, at {}", flake.commit), "")
        }
        Kind::ReviewFinished(review) => {
            let verdict = match review.void_reason.as_str() {
                "" => review.verdict().word(),
                reason => format!("void, as {reason}"),
            };
            let (kind, commit) = (review.kind().word(), &review.commit);
            let reply = review.reply.trim();
            return Some(format!(
                "{RESULT}: {kind} review: {verdict}, at {commit}\n{reply}"
            ));
        }
        Kind::GateLifted(lifted) => (RESULT, format!("gate: lifted, at {}", lifted.commit), ""),
        Kind::MergeFailed(failed) if failed.conflicts.is_empty() => {
            let company = if failed.others == 0 {
                ""
            } else {
                ", together with other tasks"
            };
            (
                RESULT,
                format!("merge: red on {}{company}", failed.head),
                "",
            )
        }
        Kind::MergeFailed(failed) => (RESULT, format!("merge: conflicts with {}", failed.head), ""),
        Kind::MergeAccepted(merge) => (RESULT, format!("merge: {} is the head", merge.commit), ""),
        Kind::Consulted(consulted) => {
            let advice = match consulted.advice() {
                Advice::Unusable => format!("unusable, as {}", consulted.fault),
                advice => advice.word(),
            };
            (
                RESULT,
                format!("{}: {advice}", consulted.kind().word()),
                reply::words(&consulted.reply),
            )
        }
        Kind::NodeClosed(closed) if node.is_executable => {
            let words = if closed.reason.is_empty() {
                node.result
            } else {
                &closed.reason
            };
            (RESULT, closed.outcome().word(), words)
        }
        Kind::AskOpened(ask) => return Some(question(node, ask)),
        Kind::AskSettled(settled) => match settled.settlement() {
            Settlement::Answer => {
                return Some(format!("{ANSWER}: {}", shorten(&settled.text, QUOTE_BYTES)));
            }
            how => (ANSWER, how.word(), &*settled.text),
        },
        _ => return None,
    };
    let packet = format!("{label}: {what}\n{}", shorten(words, QUOTE_BYTES));
    Some(packet.trim_end().into())
}

fn question(node: &Subject, ask: &pb::AskOpened) -> String {
    let options: Vec<_> = ask
        .options()
        .map(|how| format!("subcrew {} {}", how.word(), node.id))
        .collect();
    let question = match ask.kind() {
        AskKind::Gate | AskKind::Stuck => ask.question.trim().into(),
        _ => shorten(&ask.question, QUOTE_BYTES),
    };
    format!("{QUESTION}: {question}\nOptions: {}", options.join(" | "))
}
