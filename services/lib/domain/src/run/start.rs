//! Starting and cancelling a run.

use subcrew_analysis::risks::{Patterns, RiskClass};
use subcrew_proto::{self as pb, RefusalCode, RunState, Status, Word, event::Kind};

use crate::{
    board::{Run, Stage, Step},
    draft::{Decided, Draft, USUAL_PRIORITY, invalid, refusal, wrong_state},
    gate,
    graph::protocol,
    ids::{NodeId, Sha},
    limits,
    run::budget,
    wording,
};

pub fn start(draft: &mut Draft, start: &pb::StartRun) -> Decided {
    let Some(id) = NodeId::parse(&start.run) else {
        return invalid("a run's id is sc- and 8 hex digits");
    };
    let started = checked(start)?;
    let by_hand = started.plan_blob.is_empty() && started.goal.is_empty();
    let is_same_order = |other: &pb::RunStarted| {
        (&other.plan_blob, &other.goal) == (&started.plan_blob, &started.goal)
            && (other.parallelize, other.plan_only) == (started.parallelize, started.plan_only)
    };
    let same = |run: &&Run| match run.step {
        Step::Ending(RunState::Cancelled) => false,
        _ if by_hand => run.id == id,
        _ => is_same_order(&run.started),
    };
    if let Some(run) = draft.board.active_runs().find(same) {
        let message = format!("this already has the unfinished run {}", run.id);
        return Err(pb::Refusal {
            run: run.id.to_string(),
            ..refusal(RefusalCode::UnfinishedRun, message)
        });
    }
    limits::check_room(&draft.board)?;
    match by_hand {
        true => start_by_hand(draft, &start.run, started)?,
        false if draft.board.nodes.contains_key(&id) => {
            return invalid("the run's id is taken; start it again");
        }
        false => create(draft, id, &start.title, started)?,
    }
    draft.allow_classes(id, &start.allow)
}

pub fn create(draft: &mut Draft, id: NodeId, title: &str, started: pb::RunStarted) -> Decided {
    let root = pb::NodeCreated {
        title: title.into(),
        body: started.goal.clone(),
        tags: protocol::Kind::Root.tags(),
        flow: pb::Flow::Root.into(),
        priority: USUAL_PRIORITY,
        ..Default::default()
    };
    draft.record(Some(id), Some(id), Kind::NodeCreated(root))?;
    record_start(draft, id, started)
}

fn record_start(draft: &mut Draft, id: NodeId, mut started: pb::RunStarted) -> Decided {
    started.stages = Stage::ALL.map(Into::into).into();
    draft.record(Some(id), Some(id), Kind::RunStarted(started))
}

pub fn checked(start: &pb::StartRun) -> Decided<pb::RunStarted> {
    let gates = start.config.as_ref().map(|config| &config.gates[..]);
    Patterns::new(gates.unwrap_or_default()).or_else(invalid)?;
    for class in &start.allow {
        RiskClass::parse(class).or_else(invalid)?;
    }
    start.config.iter().try_for_each(budget::check_cap)?;
    let inherits = !start.inherited_head.is_empty();
    let limits = start.config.as_ref().and_then(|config| config.limits);
    let (has_plan, goal) = (!start.plan_blob.is_empty(), start.goal.trim());
    match () {
        () if Sha::parse(&start.base).is_err() => invalid("the base must be a commit's whole SHA"),
        () if limits.is_none_or(|limits| limits.agents == 0) => {
            invalid("the configuration must allow at least one agent")
        }
        () if limits.is_some_and(|limits| !(0.0..f64::INFINITY).contains(&limits.spend_usd)) => {
            invalid("the spend cap must be an amount of 0 or more")
        }
        () if inherits
            && (Sha::parse(&start.inherited_head).is_err() || !has_plan || start.parallelize) =>
        {
            invalid("a hand-over needs its file, and its head's whole SHA")
        }
        () if inherits && !gate::hands_over(&start.hand_over_message, &start.inherited_head) => {
            invalid(format!(
                "a hand-over needs the message of its commit, which names its gates and has the \
                 trailer `Subcrew-Head: {}`; have the run handed over again",
                start.inherited_head
            ))
        }
        () if start.remote.is_empty() => invalid("a run needs a remote"),
        () if has_plan && !goal.is_empty() => invalid("a run has a plan or a goal, not both"),
        () if start.parallelize && !has_plan => invalid("only a plan can be parallelized"),
        () if start.plan_only && goal.is_empty() => invalid("writing a plan needs a goal"),
        () => Ok(pb::RunStarted {
            remote: start.remote.clone(),
            base: start.base.clone(),
            config: start.config.clone(),
            plan_blob: start.plan_blob.clone(),
            accept_plan: start.accept_plan,
            goal: goal.into(),
            parallelize: start.parallelize,
            plan_only: start.plan_only,
            inherited_head: start.inherited_head.clone(),
            hand_over_message: start.hand_over_message.clone(),
            ..Default::default()
        }),
    }
}

/// Runs a graph as it stands. All that is added is its last step.
fn start_by_hand(draft: &mut Draft, root: &str, started: pb::RunStarted) -> Decided {
    let root = draft.find(root)?;
    let id = root.id;
    match (root.run, root.edges.parent) {
        (Some(run), _) => wrong_state(format!(
            "{id} belongs to run {run}; `subcrew status {run}` shows it"
        )),
        (_, Some(parent)) => invalid(format!("{id} is no root: it has the parent {parent}")),
        _ if root.is_closed() => wrong_state(format!(
            "{id} is closed; `subcrew issues open {id}` opens it"
        )),
        _ => Ok(()),
    }?;
    let board = draft.board.clone();
    let nodes = &board.subtree(id)[1..];
    let faults = protocol::graph_faults(&board, id).into_iter();
    let mut faults: Vec<_> = faults.map(|f| format!("{}: {}", f.node, f.fault)).collect();
    for node in nodes {
        let hindrance = match node.status {
            Status::InProgress => "someone has claimed it",
            _ if node.has_failed() => "it has failed",
            _ => continue,
        };
        faults.push(format!(
            "{}: {hindrance}; open it again, or close it as skipped",
            node.id
        ));
    }
    if !root.edges.waits_for.is_empty() {
        faults.push(format!("{id}: it is itself blocked"));
    }
    if faults.is_empty() && nodes.iter().all(|node| node.is_closed()) {
        faults.push(format!(
            "{id}: everything under it is closed, so nothing is ready"
        ));
    }
    if !faults.is_empty() {
        return invalid(format!(
            "the graph under {id} cannot be run:\n{}",
            faults.join("\n")
        ));
    }

    record_start(draft, id, started)?;
    nodes.iter().try_for_each(|node| draft.adopt(id, node.id))?;
    let overview = wording::overview(&root, nodes);
    draft.create_last_step(id, wording::final_review(&overview), String::new())?;
    let read = pb::PlanRead {
        title: root.spec.title.clone(),
        ..Default::default()
    };
    draft.propose(id, read)
}

pub fn cancel(draft: &mut Draft, cancel: &pb::CancelRun) -> Decided {
    let run = draft.find_run(&cancel.run)?;
    match (run.step, run.state) {
        (Step::Ending(RunState::Cancelled), _) | (_, RunState::Cancelled) => Ok(()),
        (Step::Ended, state) => wrong_state(format!("run {} has already {}", run.id, state.word())),
        _ => draft.cancel_run(run.id, "a person cancelled it"),
    }
}
