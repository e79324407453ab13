//! Who takes a turn, and what that agent may know beyond its brief.

use std::collections::BTreeSet;

use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, Outcome, ReviewKind, Role};

use crate::{
    Board,
    board::{Flow, Node, Run, RunRuling},
    ids::NodeId,
    job::routes,
    wording,
};

/// How many reports a prompt can use.
const MOST_UPSTREAM: usize = 40;

pub fn of(board: &Board, node: &Node, role: Role, conversation: &str) -> pb::Turn {
    let run = board.run_of(node.id);
    let (tier, route) = routes::for_turn(board, node, role);
    let base = node.task().map(|task| &task.base).or(node.base.as_ref());
    let is_final = node.review_kind() == Some(ReviewKind::Final);
    let base = base.filter(|_| !is_final);
    let is_added = !is_final && node.is_code() && run.added.contains(&node.id);
    let mut rulings = rulings(board, node);
    rulings.retain(|ruling| !ruling.by_agent || role == Role::Implementer);
    rulings.extend(run.briefing().into_iter().flat_map(|it| it.rulings.clone()));
    let body = wording::brief(board, node);
    pb::Turn {
        goal: goal(board, node)
            .filter(|goal| !node.spec.brief_blob.is_empty() || !body.contains(&goal.text)),
        role: role.into(),
        tier: tier.into(),
        conversation: conversation.into(),
        brief_blob: match is_final {
            true => run.overview_blob.clone(),
            false => node.spec.brief_blob.clone(),
        },
        overview_blob: match is_added {
            true => run.overview_blob.clone(),
            false => String::new(),
        },
        addendum: match () {
            () if is_final => wording::beyond_the_plan(board, run),
            () if is_added && !run.only_reviews() => wording::work_so_far(board, node),
            () => String::new(),
        },
        body,
        rulings,
        base: base.unwrap_or(&run.base).to_string(),
        upstream: upstream(board, node),
        summary: run.summary.clone(),
        program: route.program.into(),
        model: route.model,
        thinking: route.thinking,
    }
}

/// The user's own words, where the plan is an agent's or there is none. A plan that the user wrote is in the briefs.
pub fn goal(board: &Board, node: &Node) -> Option<pb::Goal> {
    let run = board.run_of(node.id);
    if let Some(briefing) = run.briefing() {
        return briefing.goal.clone();
    }
    let root = board.node(run.id);
    let text = match run.started.inherited_head.is_empty() {
        true => root.spec.body.trim(),
        false => &run.plan.goal,
    };
    let feedback = root.rulings.iter().filter(|_| !run.started.goal.is_empty());
    (!text.is_empty()).then(|| pb::Goal {
        text: text.into(),
        feedback: feedback.cloned().collect(),
    })
}

/// A ruling on `node` as another node's agent gets it. One for the whole run is about no task.
fn ruled_on(run: &Run, node: &Node, ruling: &pb::Ruling) -> pb::Ruling {
    let mut ruling = ruling.clone();
    if !run.told.contains(&ruling) {
        ruling.about = format!("{} ({})", wording::name(node), one_line(&node.spec.title));
    }
    ruling
}

/// A node's own, after those on what it is part of, and the answers to the asks that blocked it. The
/// final review and an added task hear what was ruled on any task, a join what was ruled on its parts, and a review's
/// fix what was ruled on that review.
pub fn rulings(board: &Board, node: &Node) -> Vec<pb::Ruling> {
    let run = board.run_of(node.id);
    let mut rulings = Vec::from_iter(run.told.iter().cloned());
    if node.is_final_review() || node.is_lens() || run.added.contains(&node.id) {
        let reviews = run.earlier_reviews.iter().map(|&id| board.node(id));
        rulings.extend(reviews.flat_map(|review| review.rulings.clone()));
        rulings.extend(run.rulings.iter().map(|ruling| match ruling {
            RunRuling::Given(id, ruling) => ruled_on(run, board.node(*id), ruling),
            RunRuling::Skipped(id) => wording::skipped(board.node(*id)),
        }));
    }
    if node.review_kind() == Some(ReviewKind::Join) {
        for part in node.edges.blockers.iter().flat_map(|&id| board.subtree(id)) {
            match (&part.flow, part.outcome) {
                (Flow::Code(_), Some(Outcome::Skipped)) => rulings.push(wording::skipped(part)),
                _ => rulings.extend(part.rulings.iter().map(|it| ruled_on(run, part, it))),
            }
        }
    }
    let dependents = board.each(&node.edges.dependents);
    let reviews = dependents.filter(|other| other.is_review());
    rulings.extend(reviews.flat_map(|review| review.rulings.clone()));

    let mut lineage: Vec<_> = board.lineage(node.id).collect();
    // What was ruled on the root went into the plan.
    lineage.retain(|above| above.id == node.id || above.id != run.id);
    let mut heard = BTreeSet::new();
    for above in lineage.into_iter().rev() {
        // A node waits for its children too. One that blocks others concerns those, and not their siblings.
        let mut awaited = above.edges.blockers.clone();
        let concerns =
            |id: &NodeId| above.id == node.id || board.node(*id).edges.dependents.is_empty();
        awaited.extend(above.edges.children.iter().copied().filter(concerns));
        let answered = board.each(&awaited).filter(|ask| {
            (ask.is_ask() && ask.is_hand_made() || ask.is_manual_task())
                && !ask.result.is_empty()
                && heard.insert(ask.id)
        });
        rulings.extend(answered.map(|ask| pb::Ruling {
            question: wording::hand_made_question(ask),
            answer: ask.result.clone(),
            ..Default::default()
        }));
        rulings.extend(above.rulings.iter().cloned());
    }
    // One that was given on several nodes counts where it stands last.
    let mut later = BTreeSet::new();
    rulings.reverse();
    rulings.retain(|it| {
        !it.question.is_empty() || later.insert((it.answer.clone(), it.about.clone(), it.by_agent))
    });
    rulings.reverse();
    rulings
}

/// What the node's blockers and children reported. One that was divided speaks through its parts.
/// Of earlier phases a task gets only their summary, and a reviewer gets nobody's word at all.
fn upstream(board: &Board, node: &Node) -> Vec<pb::Upstream> {
    let edges = &node.edges;
    let direct = match node.flow {
        Flow::Root => edges.blockers.clone(),
        Flow::Code(_) | Flow::Consult(_) if node.has_tag("ctx:inherit") => {
            edges.blockers.clone() + edges.children.clone()
        }
        _ => return Vec::new(),
    };
    let after_a_phase = board.each(&direct).any(|it| it.has_tag("flow:summary"));
    let mut sources = Vec::new();
    for source in board.each(&direct) {
        match source.outcome {
            _ if after_a_phase && node.is_code() && source.spec.phase != node.spec.phase => {}
            Some(Outcome::Expanded) => sources.extend(board.subtree(source.id)),
            _ => sources.push(source),
        }
    }
    sources.retain(|source| !source.result.is_empty() && !source.is_ask());
    sources.sort_by_key(|source| source.number);
    let latest = sources.split_off(sources.len().saturating_sub(MOST_UPSTREAM));
    let report = |source: &Node| pb::Upstream {
        name: match source.spec.key.is_empty() {
            true => one_line(&source.spec.title),
            false => wording::name(source),
        },
        report: source.result.clone(),
    };
    latest.into_iter().map(report).collect()
}
