//! What a worker is told when its claim is accepted.

use subcrew_proto::{
    self as pb, ImplementerStatus, JobKind, ReviewKind, Role, Tier, implement_job::Upstream,
    job::Kind,
};

use crate::{
    Board,
    board::{Flow, Job, Node, Run, Task},
    ids::Sha,
    reply, wording,
};

/// How many upstream reports, and LOW findings, a prompt can use.
const MOST_UPSTREAM: usize = 20;
const MOST_NOTES: usize = 200;

pub fn of(board: &Board, project: &str, job: &Job) -> Option<pb::Job> {
    let (node, run) = (board.node(job.node), board.run_of(job.node));
    let claim = job.claim.as_ref()?;
    let commit = commit(node, run);
    let role = role(node, job.kind);
    let turn = pb::Turn {
        role: role.into(),
        tier: tier(role).into(),
        conversation: claim.conversation.clone(),
        brief_blob: node.created.brief_blob.clone(),
        body: node.created.body.clone(),
        rulings: rulings(board, node, run),
        base: node.task().map_or(&run.base, |task| &task.base).to_string(),
    };
    let kind = match job.kind {
        JobKind::ReadPlan => Kind::ReadPlan(pb::ReadPlanJob {
            source_blob: run.started.plan_blob.clone(),
        }),
        JobKind::Implement => Kind::Implement(implement(board, node, node.task()?, turn)),
        JobKind::Check => Kind::Check(pb::CheckJob {
            commit: commit.to_string(),
        }),
        JobKind::Review => Kind::Review(review(node, run, turn)?),
        JobKind::Merge => {
            let trees = [
                Some(node.task()?.work()?.tree.clone()),
                run.head_tree.as_ref().map(Sha::to_string),
            ];
            let trees = trees.into_iter().flatten();
            Kind::Merge(pb::MergeJob {
                head: run.head.to_string(),
                commit: commit.to_string(),
                message: wording::merge_message(node, commit),
                passed_trees: trees.filter(|t| run.result_of(t).is_some()).collect(),
            })
        }
        JobKind::Publish => Kind::Publish(pb::PublishJob {
            branch: run.branch(),
            head: run.head.to_string(),
            expected: run.published.iter().map(Sha::to_string).collect(),
        }),
        JobKind::Unspecified => return None,
    };
    Some(pb::Job {
        project: project.into(),
        run: run.id.to_string(),
        node: node.id.to_string(),
        key: node.created.key.clone(),
        title: node.created.title.clone(),
        id: job.id.0,
        lease: claim.lease.0,
        round: node.round,
        remote: run.started.remote.clone(),
        config: run.started.config.clone(),
        kind: Some(kind),
    })
}

/// The commit that the node's check, review or merge is about.
pub fn commit<'a>(node: &'a Node, run: &'a Run) -> &'a Sha {
    let submitted = node.task().and_then(|task| task.stage.commit());
    submitted.unwrap_or(&run.head)
}

/// Unspecified for a job that needs no agent.
pub fn role(node: &Node, job: JobKind) -> Role {
    match (job, node.review_kind()) {
        (JobKind::Implement, _) => Role::Implementer,
        (JobKind::Review, Some(ReviewKind::Spec)) => Role::SpecReviewer,
        (JobKind::Review, Some(ReviewKind::Quality)) => Role::QualityReviewer,
        (JobKind::Review, _) => Role::FinalReviewer,
        _ => Role::Unspecified,
    }
}

/// The strongest model judges, the middle one builds, the smallest does chores.
fn tier(role: Role) -> Tier {
    match role {
        Role::Planner
        | Role::Synthesizer
        | Role::SpecReviewer
        | Role::QualityReviewer
        | Role::FinalReviewer => Tier::Strong,
        Role::Implementer | Role::Researcher => Tier::Standard,
        Role::Ops => Tier::Small,
        Role::Unspecified => Tier::Unspecified,
    }
}

/// The final review hears what people ruled on any task, and its fixes what they ruled on it.
fn rulings(board: &Board, node: &Node, run: &Run) -> Vec<pb::Ruling> {
    let shared: Vec<_> = match node.flow {
        Flow::Review(_) => run.rulings.iter().collect(),
        _ => {
            let dependents = node.dependents.iter().map(|&id| board.node(id));
            let reviews = dependents.filter(|other| matches!(other.flow, Flow::Review(_)));
            reviews.flat_map(|review| &review.rulings).collect()
        }
    };
    shared.into_iter().chain(&node.rulings).cloned().collect()
}

fn implement(board: &Board, node: &Node, task: &Task, turn: pb::Turn) -> pb::ImplementJob {
    let mut merged: Vec<_> = node.blockers.iter().map(|&id| board.node(id)).collect();
    merged.retain(|blocker| !blocker.result.is_empty());
    merged.sort_by_key(|blocker| blocker.number);
    let upstream = merged.iter().take(MOST_UPSTREAM).map(|blocker| Upstream {
        key: blocker.created.key.clone(),
        report: blocker.result.clone(),
    });
    let reminded = task.reply.as_ref();
    let reminded = reminded.filter(|_| task.occasion == pb::Occasion::Reminder);
    pb::ImplementJob {
        turn: Some(turn),
        start: task
            .work()
            .map_or(task.base.to_string(), |work| work.commit.clone()),
        // The newest is this turn's own lease.
        interrupted: task.interrupted.iter().rev().skip(1).map(|l| l.0).collect(),
        conflicts: task.conflicts.clone(),
        resumed: task.conversation.as_ref().is_some_and(|c| c.turns > 1),
        occasion: task.occasion.into(),
        fix: task.fix.clone(),
        upstream: upstream.collect(),
        last_reply: reminded.map(|last| last.reply.clone()).unwrap_or_default(),
    }
}

fn review(node: &Node, run: &Run, turn: pb::Turn) -> Option<pb::ReviewJob> {
    let kind = node.review_kind()?;
    let mut job = pb::ReviewJob {
        turn: Some(turn),
        kind: kind.into(),
        commit: commit(node, run).to_string(),
        void_reason: node.void.reason.clone(),
        ..Default::default()
    };
    if let Flow::Review(Some(review)) = &node.flow {
        job.check = run.passed.get(run.head_tree.as_ref()?).cloned();
        job.earlier = review.earlier.clone();
        job.notes = run.notes.iter().take(MOST_NOTES).cloned().collect();
        return Some(job);
    }
    let task = node.task()?;
    job.check = run.result_of(&task.work()?.tree).cloned();
    // A quality reviewer that is pointed at the spec review's findings would narrow its first look.
    job.earlier = match kind {
        ReviewKind::Quality => task.last_quality_rejection.clone(),
        _ => task.last_rejection.clone(),
    };
    let replied = task.reply.as_ref()?;
    if replied.status() == ImplementerStatus::DoneWithConcerns {
        job.concerns = reply::words(&replied.reply).into();
    }
    Some(job)
}
