//! A run as a flat plan, from which another installation goes on.

use std::collections::BTreeSet;

use subcrew_analysis::risks::RiskClass;
use subcrew_proto::{self as pb, Outcome};

use crate::{
    Board,
    board::{Flow, Node, Risk, Run},
    gate,
    job::assignment::turn,
    wording,
};

pub fn of(board: &Board, run: &Run) -> pb::HandOverJob {
    let nodes = board.subtree(run.id);
    let tasks: Vec<_> = nodes.iter().copied().filter(|node| is_task(node)).collect();
    let review = run.final_review.map(|id| board.node(id).spec.clone());
    let review = review.unwrap_or_default();
    let over = pb::HandOver {
        run: run.id.to_string(),
        title: run.plan.title.clone(),
        base: run.base.to_string(),
        head: run.head.to_string(),
        tasks: tasks.iter().map(|node| task(board, run, node)).collect(),
        overview: review.body.clone(),
        goal: turn::goal(board, board.node(run.id))
            .map(wording::goal_as_text)
            .unwrap_or_default(),
    };
    let briefed = tasks
        .iter()
        .filter(|node| !node.is_done() && !node.spec.brief_blob.is_empty());
    let branch = run.hand_over_branch();
    let cut_off: Vec<_> = tasks.iter().filter_map(|node| cut_off(node)).collect();
    pb::HandOverJob {
        message: wording::hand_over_message(&over) + &risk_trailers(board, run, &tasks),
        note: wording::run_note(&over, &cut_off, &branch),
        cut_off,
        branch,
        hand_over: Some(over),
        brief_blobs: briefed
            .map(|node| (key(node), node.spec.brief_blob.clone()))
            .collect(),
        overview_blob: run.overview_blob.clone(),
    }
}

/// Each risk that stands goes with the open tasks that it holds or, if there is none, with the run.
fn risk_trailers(board: &Board, run: &Run, tasks: &[&Node]) -> String {
    let (mut trailers, mut carried) = (String::new(), BTreeSet::new());
    let open = tasks.iter().copied().filter(|node| holds_risks(node));
    for node in open.chain([&**board.node(run.id)]) {
        let is_task = node.id != run.id;
        for Risk { class, why, origin } in gate::unlifted(board, node, &[]) {
            if carried.insert((origin, class, why)) || is_task {
                let task = if is_task { key(node) } else { String::new() };
                let (class, why) = (*class, why.clone());
                trailers += &gate::Carried { task, class, why }.trailer();
            }
        }
    }
    trailers
}

fn holds_risks(node: &Node) -> bool {
    node.is_code() && !node.is_done()
}

/// A divided task goes as its parts. The run's own steps are made anew by whoever picks it up.
fn is_task(node: &Node) -> bool {
    let works = node.is_task() || node.is_manual_task();
    // A sync goes along as a finished task, which explains its merge.
    (works || node.merge.is_some()) && !node.withdrawn && node.outcome != Some(Outcome::Expanded)
}

fn key(node: &Node) -> String {
    match node.spec.key.as_str() {
        "" => node.id.to_string(),
        key => key.into(),
    }
}

fn cut_off(node: &Node) -> Option<pb::hand_over_job::CutOff> {
    let leases = &node.task()?.interrupted;
    (!leases.is_empty() && !node.is_done()).then(|| pb::hand_over_job::CutOff {
        key: key(node),
        node: node.id.to_string(),
        leases: leases.iter().rev().map(|lease| lease.0).collect(),
    })
}

fn task(board: &Board, run: &Run, node: &Node) -> pb::hand_over::Task {
    let (spec, before) = (&node.spec, node.spec.progress.clone().unwrap_or_default());
    let work = node.task().and_then(|task| task.work());
    let mut progress = pb::Progress {
        merge: node
            .merge
            .as_ref()
            .map_or(before.merge, ToString::to_string),
        saved: work.map_or(before.saved, |work| work.commit.clone()),
        report: node.result.clone(),
        rulings: crate::job::assignment::turn::rulings(board, node),
    };
    if node.is_done() {
        progress.saved.clear();
    }
    if node.outcome == Some(Outcome::Skipped) && node.is_code() {
        progress.rulings = vec![wording::skipped(node)];
    }
    let ancestors = board
        .lineage(node.id)
        .flat_map(|whole| whole.gates.planned.clone());
    let mut risks: BTreeSet<_> = ancestors.chain(gate::open_classes(board, node)).collect();
    if holds_risks(node) {
        let raised = gate::unlifted(board, node, &[]);
        risks.extend(raised.into_iter().map(|risk| risk.class));
    }
    let mut text = wording::brief(board, node);
    // A question that was put by hand goes on holding the task back, as a gate.
    for ask in board.each(&node.edges.waits_for) {
        if ask.is_ask() && ask.is_hand_made() {
            text += &format!("\n## Still open\n\n{}\n", wording::hand_made_question(ask));
            risks.insert(RiskClass::Unclear);
        }
    }
    pb::hand_over::Task {
        key: key(node),
        title: spec.title.clone(),
        text,
        brief: String::new(),
        phase: spec.phase.clone(),
        files: spec.files.clone(),
        blocked_by: blockers(board, run, node),
        risks: risks.into_iter().map(Into::into).collect(),
        finished: node.is_done(),
        research: matches!(node.flow, Flow::Consult(_)),
        manual: node.is_manual_task(),
        priority: spec.priority,
        progress: Some(progress),
    }
}

/// The tasks that it waits for, also through nodes that are left out. Phases order themselves.
fn blockers(board: &Board, run: &Run, node: &Node) -> Vec<String> {
    let (mut seen, mut keys) = (BTreeSet::new(), Vec::new());
    let mut waiting = vec![node];
    while let Some(next) = waiting.pop() {
        let before = next.edges.blockers.iter().chain(&next.edges.children);
        for other in before
            .filter(|&&id| seen.insert(id))
            .map(|&id| &**board.node(id))
        {
            match other.run == Some(run.id) && !other.has_tag("flow:summary") {
                true if is_task(other) => keys.push(key(other)),
                true => waiting.push(other),
                false => {}
            }
        }
    }
    keys
}
