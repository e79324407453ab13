//! Starting and cancelling a run.

use subcrew_analysis::risks::{Patterns, RiskClass};
use subcrew_proto::{self as pb, Disposal, RefusalCode, RunState, Status, Word, event::Kind};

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
    let by_hand = orders(&started) == 0;
    if by_hand || !start.another {
        let of_issue = start
            .issue
            .as_ref()
            .and_then(|it| draft.board.forges.run_of(it));
        refuse_second_run(
            draft,
            by_hand.then_some(id).or(of_issue),
            &started,
            &start.title,
        )?;
    }
    limits::check_room(&draft.board)?;
    match by_hand {
        true => start_by_hand(draft, &start.run, started)?,
        false if draft.board.nodes.contains_key(&id) => {
            return invalid("the run's id is taken; start it again");
        }
        false => create(draft, id, &start.title, started)?,
    }
    if let Some(issue) = &start.issue {
        draft.take_issue(id, issue, false)?;
    }
    draft.allow_classes(id, &start.allow)
}

/// How many of a plan, a goal, a task and a review it has.
fn orders(started: &pb::RunStarted) -> usize {
    let texts = [&started.plan_blob, &started.goal, &started.task];
    texts.iter().filter(|it| !it.is_empty()).count() + usize::from(started.review.is_some())
}

/// A second run of the same would pay for everything again. `root` is that of a graph built by
/// hand, or of the same issue's last run.
fn refuse_second_run(
    draft: &Draft,
    root: Option<NodeId>,
    new: &pb::RunStarted,
    title: &str,
) -> Decided {
    let is_same = |run: &&Run| {
        let old = &run.started;
        match root {
            Some(id) => run.id == id,
            None => {
                (&old.plan_blob, &old.goal, &old.task) == (&new.plan_blob, &new.goal, &new.task)
                    && (old.parallelize, old.plan_only) == (new.parallelize, new.plan_only)
                    && old.review == new.review
                    && (old.review.is_none() || old.base == new.base)
            }
        }
    };
    let is_of_the_file = |run: &&Run| match (&run.started.source, &new.source) {
        (Some(old), Some(it)) if !it.plan_path.is_empty() && run.started.schedule.is_empty() => {
            (&old.plan_path, &old.tag, &old.only) == (&it.plan_path, &it.tag, &it.only)
        }
        _ => false,
    };
    let is_edited = |run: &&Run| is_of_the_file(run) && run.started.plan_blob != new.plan_blob;
    // With another title it is another plan.
    let has_work_to_keep = |run: &&Run| {
        run.state == RunState::Failed
            && run.head != run.base
            && !matches!(run.disposal, Disposal::Merge | Disposal::Discard)
            && [&*run.plan.title, &draft.board.node(run.id).spec.title].contains(&title)
    };
    let of_the_file = draft
        .board
        .runs
        .values()
        .map(|run| &**run)
        .filter(is_of_the_file);
    let latest = of_the_file.max_by_key(|run| draft.board.node(run.id).number);
    let ended = latest.filter(is_edited).filter(has_work_to_keep);
    let unfinished = || {
        let runs = draft.board.active_runs();
        runs.filter(|run| run.step != Step::Ending(RunState::Cancelled))
    };
    let edited = unfinished().find(is_edited).or(ended);
    let (code, what, run) = match (unfinished().find(is_same), edited) {
        (Some(run), _) => (
            RefusalCode::UnfinishedRun,
            "this already has the unfinished run",
            run,
        ),
        (_, Some(run)) => (
            RefusalCode::EditedPlan,
            "an earlier version of this plan has the run",
            run,
        ),
        _ => return Ok(()),
    };
    let message = format!("{what} {}", run.id);
    Err(pb::Refusal {
        run: run.id.to_string(),
        ..refusal(code, message)
    })
}

pub fn create(draft: &mut Draft, id: NodeId, title: &str, started: pb::RunStarted) -> Decided {
    let root = pb::NodeCreated {
        title: title.into(),
        body: started.goal.clone() + &started.task,
        tags: protocol::Kind::Root.tags(),
        flow: pb::Flow::Root.into(),
        priority: USUAL_PRIORITY,
        ..Default::default()
    };
    draft.record(Some(id), Some(id), Kind::NodeCreated(root))?;
    record_start(draft, id, started)?;
    draft.create_only_task(id)
}

fn record_start(draft: &mut Draft, id: NodeId, mut started: pb::RunStarted) -> Decided {
    started.stages = Stage::ALL.map(Into::into).into();
    draft.record(Some(id), Some(id), Kind::RunStarted(started))
}

pub fn check_config(config: &pb::Config) -> Decided {
    Patterns::new(&config.gates).or_else(invalid)?;
    let limits = config.limits;
    budget::check_cap(config)?;
    match () {
        () if limits.is_none_or(|limits| limits.agents == 0) => {
            invalid("the configuration must allow at least one agent")
        }
        () if limits.is_some_and(|limits| !(0.0..f64::INFINITY).contains(&limits.spend_usd)) => {
            invalid("the spend cap must be an amount of 0 or more")
        }
        () => Ok(()),
    }
}

pub fn checked(start: &pb::StartRun) -> Decided<pb::RunStarted> {
    check_config(start.config.as_ref().unwrap_or(&pb::Config::default()))?;
    for class in &start.allow {
        RiskClass::parse(class).or_else(invalid)?;
    }
    let inherits = !start.inherited_head.is_empty();
    let (has_plan, goal) = (!start.plan_blob.is_empty(), start.goal.trim());
    let started = match () {
        () if Sha::parse(&start.base).is_err() => invalid("the base must be a commit's whole SHA"),
        () if (start.review.iter()).any(|review| Sha::parse(&review.commit).is_err()) => {
            invalid("a review needs a commit's whole SHA")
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
        () if start.parallelize && !has_plan => invalid("only a plan can be parallelized"),
        () if start.plan_only
            && (goal.is_empty() && !has_plan || start.parallelize || inherits) =>
        {
            invalid("writing a plan needs a goal, or a document to convert")
        }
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
            source: start.source.clone(),
            task: start.task.trim().into(),
            review: start.review.clone(),
            ..Default::default()
        }),
    }?;
    match orders(&started) {
        0 | 1 => Ok(started),
        _ => invalid("a run has a plan or a goal, not both, nor either with a task or a review"),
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
