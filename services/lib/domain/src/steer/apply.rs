//! Events of rulings and amendments.

use std::sync::Arc;

use subcrew_proto::{self as pb, Role};

use crate::{
    Board,
    board::{BaseCheck, Node},
    ids::NodeId,
};

pub fn give_ruling(board: &mut Board, id: NodeId, given: &pb::RulingGiven) -> Option<()> {
    let ruling = pb::Ruling {
        answer: given.text.clone(),
        by_agent: given.by_agent,
        ..Default::default()
    };
    board.change(id, |node, run| {
        match node.id == run.id {
            true => run.told.push_back(ruling.clone()),
            false => node.rulings.push(ruling.clone()),
        }
        Some(())
    })?;
    let open = board.subtree(id).into_iter().filter(|it| !it.is_closed());
    let open = Vec::from_iter(open.filter(|it| it.is_task()).map(|it| it.id));
    open.into_iter().try_for_each(|under| {
        board.edit(under, |node| {
            // A later ruling wins, so it has to stand after the node's own.
            if under != id && !node.rulings.is_empty() {
                node.rulings.push(ruling.clone());
            }
            if let Some(task) = node.task_mut().filter(|_| !given.posted) {
                task.told.push(given.text.clone());
                // A ruling may be that the work is right as it stands.
                if !given.by_agent && !task.refused_by_check {
                    task.refused_tree = None;
                }
            }
        })
    })
}

pub fn change_config(board: &mut Board, id: NodeId, changed: &pb::ConfigChanged) -> Option<()> {
    let config = changed.config.as_ref()?;
    let limits = config.limits?;
    let run = Arc::make_mut(board.runs.get_mut(&id)?);
    let before = (Arc::make_mut(&mut run.started).config).replace(config.clone())?;
    if limits.spend_usd != run.limits.spend_usd {
        (run.budget_usd, run.granted_usd) = (limits.spend_usd, 0.0);
    }
    (run.limits, run.has_check) = (limits, !config.check.is_empty());
    if changed.new_check {
        run.passed.clear();
    }
    if changed.new_check || run.base_check != BaseCheck::Green {
        (run.base_check, run.first_failure) = (BaseCheck::Due, None);
    }
    // One program cannot go on with another's conversation.
    let program = |config: &pb::Config| {
        let agent = config.agent(Role::Implementer)?;
        Some((agent.program, agent.command.clone()))
    };
    if program(&before) != program(config) {
        for id in run.lists.started.clone() {
            board.edit(id, forget_conversation)?;
        }
    }
    Some(())
}

fn forget_conversation(node: &mut Node) {
    if let Some(task) = node.task_mut() {
        task.conversation = None;
    }
}

pub fn amend_task(board: &mut Board, id: NodeId, amended: &pb::TaskAmended) -> Option<()> {
    board.change(id, |node, run| {
        let (amended, spec) = (amended.clone(), Arc::make_mut(&mut node.spec));
        let other_files = spec.files != amended.files;
        run.keys.insert(amended.key.clone());
        (spec.key, spec.title, spec.body) = (amended.key, amended.title, amended.body);
        (spec.phase, spec.files, spec.risks) = (amended.phase, amended.files, amended.risks);
        (spec.brief_blob, spec.path_length) = (amended.brief_blob, amended.path_length);
        if let Some(task) = node.task_mut().filter(|_| amended.new_brief) {
            (task.new_brief, task.conversation) = (true, None);
            task.refused_tree.take_if(|_| !task.refused_by_check);
            // Before it goes on, it has to find room beside the other tasks again.
            task.parked |= other_files;
        }
        Some(())
    })
}

pub fn amend_run(board: &mut Board, id: NodeId, amended: &pb::RunAmended) -> Option<()> {
    let run = Arc::make_mut(board.runs.get_mut(&id)?);
    let started = Arc::make_mut(&mut run.started);
    started.source.clone_from(&amended.source);
    if !amended.plan_blob.is_empty() {
        let plan = Arc::make_mut(&mut run.plan);
        started.plan_blob.clone_from(&amended.plan_blob);
        (plan.source_blob, plan.title) = (amended.plan_blob.clone(), amended.title.clone());
        // Tasks change only for a reading that is not in doubt.
        let has_format = amended.source.iter().any(|it| !it.format.is_empty());
        if has_format || amended.amendment.iter().any(|it| !it.tasks.is_empty()) {
            plan.doubt.clear();
        }
        run.overview_blob.clone_from(&amended.overview_blob);
        run.kept = amended
            .kept
            .iter()
            .flat_map(|id| NodeId::parse(id))
            .collect();
    }
    Some(())
}
