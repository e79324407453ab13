//! Evidence about a task's tests. It is gathered with the check, and is for the reviewers to weigh.

use subcrew_analysis::{check_output::Cause, test_changes::Project};
use subcrew_proto as pb;

use crate::{
    board::{Node, Run},
    ids::Sha,
};

/// The commit with which the node's check compares its work, if evidence is due.
///
/// The change of a sync's task is only what it adds to the merge, which has never passed a check.
pub fn base<'a>(node: &'a Node, run: &Run) -> Option<&'a Sha> {
    let is_on = run.started.config.as_ref()?.evidence.unwrap_or(true);
    let task = node
        .task()
        .filter(|_| is_on && node.pending_merge().is_none())?;
    (!task.stage.is_no_change()).then_some(&task.base)
}

/// What an earlier pass of the same tree shows for this task. Its evidence holds only from the same base.
pub fn reusable(
    node: &Node,
    run: &Run,
    tree: &str,
    edits: &[pb::FileEdit],
) -> Option<pb::CheckResult> {
    let mut result = run.result_of(tree)?.clone();
    let base = base(node, run).filter(|_| Project(run.directory()).may_touch_tests(edits));
    result.evidence = result
        .evidence
        .filter(|it| base.is_some_and(|base| *base == it.base));
    (base.is_none() || result.evidence.is_some()).then_some(result)
}

/// Keeps the evidence of a worker's result only where it was due, and notes a base that fails by itself.
pub fn complete(node: &Node, run: &Run, result: &mut pb::CheckResult) {
    let base = base(node, run).filter(|_| result.passed);
    let Some((base, mut evidence)) = base.zip(result.evidence.take()) else {
        return;
    };
    let exists = |red: &pb::CheckResult| {
        Cause::of(red, run.check_command(), &node.spec.files) != Cause::NothingYet
    };
    evidence.base_is_red = *base == run.base && run.red_base().is_some_and(exists);
    result.evidence = Some(evidence).filter(|it| *base == it.base);
}
