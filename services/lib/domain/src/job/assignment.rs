//! What a worker is told when its claim is accepted.

pub mod turn;

use subcrew_analysis::reply;
use subcrew_proto::{self as pb, Errand, ImplementerStatus, JobKind, ReviewKind, job::Kind};

use crate::{
    Board,
    board::{ByHand, Flow, Job, Lift, Node, Run, Task},
    gate,
    ids::Sha,
    run::hand_over,
    task::{evidence, expansion, merge_queue},
    wording,
};

/// How many LOW findings, and how many known risks, a prompt can use.
const MOST_NOTES: usize = 200;
const MOST_KNOWN_RISKS: usize = 50;

pub fn of(board: &Board, project: &str, job: &Job) -> Option<pb::Job> {
    let (node, run) = (board.node(job.node), board.run_of(job.node));
    let claim = job.claim.as_ref()?;
    let commit = commit(node, run);
    let role = job.kind.role(node.review_kind());
    let turn = || Some(turn::of(board, node, role?, &claim.conversation));
    let kind = match job.kind {
        JobKind::ReadPlan => Kind::ReadPlan(read_plan(node, run)),
        JobKind::Implement => Kind::Implement(implement(board, node, node.task()?, turn()?)),
        JobKind::Check => Kind::Check(pb::CheckJob {
            commit: commit.to_string(),
            head: run.head.to_string(),
            evidence_base: evidence::base(node, run)
                .map(Sha::to_string)
                .unwrap_or_default(),
        }),
        JobKind::Review => Kind::Review(review(board, node, run, turn()?)?),
        JobKind::Merge if job.is_branch_action() => Kind::Merge(pb::MergeJob {
            head: job.onto.clone()?,
            commit: run.head.to_string(),
            message: wording::finish_message(run),
            passed_trees: passed(run, None),
            arrived: job.arrived.clone(),
            ..Default::default()
        }),
        JobKind::Merge => Kind::Merge(pb::MergeJob {
            head: run.head.to_string(),
            commit: commit.to_string(),
            message: wording::merge_message(node, commit),
            passed_trees: passed(run, node.task()?.work()),
            second_parent: node
                .pending_merge()
                .map(|sync| sync.onto.clone())
                .unwrap_or_default(),
            followers: merge_queue::followers(board, node)
                .map(|node| follower(node, run))
                .collect(),
            arrived: String::new(),
        }),
        JobKind::Locate => Kind::Locate(pb::LocateJob {
            branch: run.started.base_branch.clone(),
            base: run.started.base.clone(),
            head: run.started.inherited_head.clone(),
            hand_over_message: run.started.hand_over_message.clone(),
        }),
        JobKind::HandOut => Kind::HandOut(pb::HandOutJob {
            start: start(node, node.task()?),
            interrupted: node
                .task()?
                .interrupted
                .iter()
                .rev()
                .map(|it| it.0)
                .collect(),
        }),
        JobKind::HandIn => Kind::HandIn(hand_in(node, node.task()?)?),
        JobKind::Sync => Kind::Sync(sync(node.spec.sync.as_ref()?, run)),
        JobKind::HandOver => Kind::HandOver(hand_over::of(board, run)),
        JobKind::Publish => Kind::Publish(pb::PublishJob {
            branch: run.branch(),
            head: match job.action {
                Some(Errand::Discard) => String::new(),
                _ => run.head.to_string(),
            },
            expected: run.published.iter().map(Sha::to_string).collect(),
        }),
        JobKind::Unspecified => return None,
        JobKind::Plan
        | JobKind::Answer
        | JobKind::Research
        | JobKind::Synthesize
        | JobKind::Summarize => Kind::Consult(consult(node, run, job.kind, turn()?)),
    };
    Some(pb::Job {
        project: project.into(),
        run: run.id.to_string(),
        node: node.id.to_string(),
        key: node.spec.key.clone(),
        title: node.spec.title.clone(),
        id: job.id.0,
        lease: claim.lease.0,
        round: node.round,
        remote: run.started.remote.clone(),
        config: run.started.config.clone(),
        schedule: run.started.schedule.clone(),
        environment: job.environment.clone().unwrap_or_default(),
        reach: Some(pb::Reach {
            base: run.base.to_string(),
            commands: (run.started.config.iter()).map(commands).collect(),
            awaits_base_check: run.awaits_base_check(),
            project_hosts: run.project_hosts.iter().cloned().collect(),
            allowed_hosts: run.allowed_hosts.iter().cloned().collect(),
        }),
        allowance_usd: run.allowance_usd(),
        kind: Some(kind),
    })
}

fn commands(config: &pb::Config) -> String {
    let setup = config.workspace.as_ref().map_or("", |it| &it.setup);
    format!("{setup}\n{}", config.check)
}

/// The commit that the node's check, review or merge is about.
pub fn commit<'a>(node: &'a Node, run: &'a Run) -> &'a Sha {
    let own = match &node.flow {
        Flow::Code(Some(task)) => task.stage.commit(),
        Flow::Review(review) => review.commit.as_ref(),
        Flow::Root => Some(&run.base),
        _ => None,
    };
    own.unwrap_or(&run.head)
}

fn read_plan(node: &Node, run: &Run) -> pb::ReadPlanJob {
    match node.task().and_then(|task| task.reply.as_ref()) {
        Some(replied) => pb::ReadPlanJob {
            expansion: reply::words(&replied.reply).into(),
            parent_text: node.spec.body.clone(),
            parent_brief_blob: node.spec.brief_blob.clone(),
            parent_files: node.spec.files.clone(),
            source_blob: String::new(),
        },
        None => pb::ReadPlanJob {
            source_blob: run.started.plan_blob.clone(),
            ..Default::default()
        },
    }
}

fn consult(node: &Node, run: &Run, kind: JobKind, turn: pb::Turn) -> pb::ConsultJob {
    let task = node.task();
    pb::ConsultJob {
        turn: Some(turn),
        kind: kind.into(),
        commit: task.map_or(&run.head, |task| &task.base).to_string(),
        goal: run.started.goal.clone(),
        // Only the planner ever sees the plan.
        source_blob: match kind {
            JobKind::Plan if run.started.goal.is_empty() => run.started.plan_blob.clone(),
            JobKind::Plan | JobKind::Answer => run.plan.source_blob.clone(),
            _ => String::new(),
        },
        question: task
            .and_then(|task| task.question.clone())
            .unwrap_or_default(),
        convert: run.started.plan_only && run.started.goal.is_empty(),
        may_research: kind == JobKind::Plan && run.may_research,
        last_reply: node.unusable_replies.reply.clone(),
        fault: node.unusable_replies.reason.clone(),
    }
}

/// The work that was handed over with the task, until there is newer.
fn inherited<'a>(node: &'a Node, task: &Task) -> Option<&'a String> {
    let saved = node.spec.progress.as_ref().map(|progress| &progress.saved);
    saved.filter(|saved| !saved.is_empty() && task.work().is_none())
}

/// The task's work so far; at first, its base.
pub fn start(node: &Node, task: &Task) -> String {
    let work = task.work().map(|work| &work.commit);
    (work.or(inherited(node, task)).cloned()).unwrap_or(task.base.to_string())
}

/// The files that may hold conflict markers, and a commit without them if the base has them.
fn conflicts(node: &Node, task: &Task) -> (Vec<String>, String) {
    let sync = node.pending_merge().cloned().unwrap_or_default();
    ([&task.conflicts[..], &sync.conflicts].concat(), sync.head)
}

fn hand_in(node: &Node, task: &Task) -> Option<pb::HandInJob> {
    let Some(ByHand::HandedIn { commit, .. }) = task.by_hand.clone() else {
        return None;
    };
    let (base, (conflicts, unmarked)) = (task.base.to_string(), conflicts(node, task));
    Some(pb::HandInJob {
        commit,
        base,
        conflicts,
        unmarked,
    })
}

fn sync(sync: &pb::Sync, run: &Run) -> pb::SyncJob {
    let (delivered, arrived) = run.delivered.clone().unwrap_or_default();
    pb::SyncJob {
        delivered,
        arrived,
        head: run.head.to_string(),
        base: run.base.to_string(),
        onto: match (sync.branch.as_str(), sync.onto.as_str()) {
            ("", "") => run.base.to_string(),
            (_, onto) => onto.into(),
        },
        branch: sync.branch.clone(),
        message: wording::sync_message(run, &sync.branch),
        passed_trees: passed(run, None),
    }
}

fn implement(board: &Board, node: &Node, task: &Task, turn: pb::Turn) -> pb::ImplementJob {
    let reminded = task.reply.as_ref();
    let reminded = reminded.filter(|_| task.occasion == pb::Occasion::Reminder);
    let (conflicts, unmarked) = conflicts(node, task);
    pb::ImplementJob {
        turn: Some(turn),
        start: start(node, task),
        inherited: inherited(node, task).is_some(),
        by_person: task.reply.iter().any(|it| !it.by_person.is_empty()),
        told: task.told.clone(),
        unmarked,
        hand_off: wording::task_note(node, board.run_of(node.id), task),
        // The newest is this turn's own lease.
        interrupted: task.interrupted.iter().rev().skip(1).map(|l| l.0).collect(),
        conflicts,
        files: node.spec.files.clone(),
        may_be_large: task.may_be_large,
        refused_hosts: board.run_of(node.id).refused_hosts(node.id),
        resumed: task.conversation.as_ref().is_some_and(|c| c.turns > 1),
        occasion: task.occasion.into(),
        // It has replied to the fix already.
        fix: (task.fix.clone()).filter(|_| task.occasion != pb::Occasion::Told),
        last_reply: reminded.map(|last| last.reply.clone()).unwrap_or_default(),
        most_parts: expansion::most_parts(board, node) as u32,
    }
}

fn follower(node: &Node, run: &Run) -> pb::merge_job::Follower {
    let commit = commit(node, run);
    pb::merge_job::Follower {
        node: node.id.to_string(),
        commit: commit.to_string(),
        message: wording::merge_message(node, commit),
    }
}

/// Of the trees that a merge may come to, those that need no check.
fn passed(run: &Run, work: Option<&pb::Work>) -> Vec<String> {
    let own = work.map(|work| work.tree.clone()).into_iter();
    let trees = own.chain(run.head_tree.iter().map(Sha::to_string));
    trees.filter(|tree| run.result_of(tree).is_some()).collect()
}

/// A reviewer who repeats a risk in its own words has a person asked about it once more.
fn known_risks(board: &Board, node: &Node, run: &Run) -> Vec<pb::Risk> {
    let is_of_merged_work = node.is_review();
    let lifted = &board.node(run.id).gates.lifted;
    let lifted = lifted.iter().filter_map(|lift| match lift {
        Lift::InMergedTask(class) if is_of_merged_work => Some(*class),
        _ => None,
    });
    let lifted = lifted.map(|class| pb::Risk {
        class: class.into(),
        why: "a person has let a change of this class through in one of the tasks".into(),
        ..Default::default()
    });
    let raised = gate::raised(board, node).into_iter().map(Into::into);
    lifted.chain(raised).take(MOST_KNOWN_RISKS).collect()
}

fn review(board: &Board, node: &Node, run: &Run, turn: pb::Turn) -> Option<pb::ReviewJob> {
    let kind = node.review_kind()?;
    let mut job = pb::ReviewJob {
        turn: Some(turn),
        kind: kind.into(),
        commit: commit(node, run).to_string(),
        void_reason: node.unusable_replies.reason.clone(),
        lens: node.spec.lens,
        known_risks: known_risks(board, node, run),
        is_follow_up: node
            .objection()
            .is_some_and(|it| it.terms == Some(run.terms(node))),
        earlier: node.objection().map(|it| pb::review_job::Earlier {
            commit: it.commit.clone(),
            reply: it.reply.clone(),
        }),
        ..Default::default()
    };
    if let Flow::Review(_) = &node.flow {
        job.check = run.passed.get(run.head_tree.as_ref()?).cloned();
        if kind == ReviewKind::Final {
            job.approved = (run.approved.iter())
                .map(|(head, _)| head.to_string())
                .collect();
            job.notes = run.notes.iter().take(MOST_NOTES).cloned().collect();
            if let more @ 1.. = run.notes.len().saturating_sub(MOST_NOTES) {
                job.notes.push(format!("({more} more notes are left out.)"));
            }
        }
        return Some(job);
    }
    let task = node.task()?;
    job.check = run.result_of(&task.work()?.tree).cloned();
    job.evidence.clone_from(&task.evidence);
    let replied = task.reply.as_ref()?;
    job.no_change = node.claims_no_change();
    if job.no_change || replied.status() == ImplementerStatus::DoneWithConcerns {
        job.concerns = reply::words(&replied.reply).into();
    }
    if let Some(briefing) = run.briefing() {
        job.concerns.clone_from(&briefing.concerns);
    }
    Some(job)
}
