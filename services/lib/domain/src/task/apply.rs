//! Events of the work itself: replies, checks, reviews, fixes and merges.

use subcrew_analysis::{reply, text::shorten};
use subcrew_proto::{
    self as pb, FixCause, ImplementerStatus, Occasion, ReviewKind, Verdict, event::Kind,
};

use crate::{
    board::{ByHand, Flow, Node, Objection, Run, RunRuling, Task, UnusableReplies, given},
    ids::Sha,
    task::state::LARGEST_BATCH,
};

/// How much of an implementer's report the tasks that build on it get.
const DIGEST_BYTES: usize = 2000;

pub fn progress(node: &mut Node, run: &mut Run, event: &Kind) -> Option<()> {
    match event {
        Kind::RoundStarted(started) => node.round = started.round,
        Kind::CheckFinished(check) if check.result.as_ref().is_none_or(|it| it.passed) => {
            run.blocked.remove(&node.id);
        }
        Kind::ImplementerReplied(_) => node.unusable_replies = UnusableReplies::default(),
        Kind::ReviewFinished(review) if review.void_reason.is_empty() => {
            node.unusable_replies = UnusableReplies::default()
        }
        Kind::ReviewFinished(review) => {
            node.unusable_replies.count += 1;
            node.unusable_replies.reason.clone_from(&review.void_reason);
        }
        _ => {}
    }
    let objection = match event {
        Kind::ReviewFinished(review) => objection(review, run.terms(node)),
        _ => None,
    };
    match (&mut node.flow, event) {
        (Flow::Code(Some(task)), _) => {
            task.stage = task
                .stage
                .clone()
                .after(event, &run.started.task_stages())?;
            advance_task(task, run, event, objection)?;
            if let Kind::MergeAccepted(_) | Kind::NoChangeConfirmed(_) = event {
                node.merge = (!task.stage.is_no_change()).then(|| run.head.clone());
                node.result = shorten(reply::words(&task.reply.as_ref()?.reply), DIGEST_BYTES);
                run.rulings.extend(
                    node.rulings
                        .iter()
                        .cloned()
                        .map(|it| RunRuling::Given(node.id, it)),
                );
            }
        }
        (Flow::Review(review), Kind::ReviewFinished(finished)) => {
            if finished.void_reason.is_empty() {
                review.commit = Sha::parse(&finished.commit).ok();
                review.last = Some(finished.clone().into());
            }
            if let Some(earlier) = objection {
                review.rejections += u32::from(finished.verdict() == Verdict::Reject);
                review.earlier = Some(earlier);
            }
        }
        (Flow::Review(_), Kind::RoundStarted(_) | Kind::GateLifted(_)) => {}
        (Flow::Sync(last), Kind::MergeFailed(failed)) => *last = Some(failed.clone().into()),
        _ => return None,
    }
    Some(())
}

fn advance_task(
    task: &mut Task,
    run: &mut Run,
    event: &Kind,
    objection: Option<Objection>,
) -> Option<()> {
    match event {
        Kind::ImplementerReplied(replied) => {
            task.interrupted.clear();
            task.reply = Some(replied.clone());
            task.told.drain(..std::mem::take(&mut task.heard));
            task.by_hand = None;
            if task.has_news() {
                task.occasion = Occasion::Told;
            }
            match replied.status() {
                ImplementerStatus::Unspecified => task.occasion = Occasion::Reminder,
                ImplementerStatus::NeedsContext => {
                    task.question = Some(reply::words(&replied.reply).into())
                }
                ImplementerStatus::Expand => task.expanding = true,
                _ => {}
            }
        }
        Kind::TaskTaken(taken) => {
            task.by_hand = Some(ByHand::HandingOut(taken.by.clone()));
            task.parked = true;
            start_over(task);
        }
        Kind::WorkHandedOut(out) => {
            let (by, commit) = (out.by.clone(), out.commit.clone());
            task.by_hand = Some(ByHand::Taken { by, commit });
        }
        Kind::WorkHandedIn(handed) => {
            let (by, commit) = (given(&handed.by), handed.commit.clone());
            if by.is_some() {
                // The reviewers hold the person to what was said meanwhile.
                (task.heard, task.new_brief) = (task.told.len(), false);
            }
            task.by_hand = Some(ByHand::HandedIn { by, commit });
            task.refused_tree = None;
            start_over(task);
        }
        Kind::WorkSubmitted(_) => {
            task.by_hand = None;
            task.conflicts.clear();
            let tree = task.work().map(|work| work.tree.clone());
            if tree != task.checked_tree {
                task.check_results.clear();
                task.checked_tree = tree;
            }
        }
        Kind::CheckRepeated(check) => task.check_results.extend(check.result.clone()),
        Kind::CheckFinished(check) => {
            match check.result.clone().filter(|result| !result.passed) {
                Some(red) => task.check_results.push(red),
                None => task.check_results.clear(),
            }
            task.evidence = check.result.as_ref().and_then(|it| it.evidence.clone());
            remember_pass(run, &task.work()?.tree, &check.result)?;
        }
        Kind::NoChangeConfirmed(_) => run.notes.extend(task.notes.drain(..)),
        Kind::ReviewFinished(review) => match objection {
            Some(earlier) => {
                if review.kind() == ReviewKind::Quality {
                    task.last_quality_rejection = Some(earlier.clone());
                }
                task.last_rejection = Some(earlier);
            }
            None if review.verdict() == Verdict::Approve => {
                let low = review.findings.iter().map(|finding| finding.text.clone());
                task.notes.extend(low);
            }
            None => {}
        },
        Kind::FixNeeded(needed) => {
            send_back(task, needed)?;
            let told = needed.fix.iter().flat_map(|fix| &fix.unsaved);
            run.told_unsaved.extend(told.map(|file| file.path.clone()));
        }
        Kind::RoundStarted(started) => {
            match task.fixes_a_merge() {
                true => task.merge_rounds += 1,
                false => task.fix_rounds += 1,
            }
            if started.escalated {
                (task.escalated, task.conversation) = (true, None);
            }
        }
        Kind::MergeFailed(failed) if failed.conflicts.is_empty() => {
            task.last_red_merge = Some(failed.clone());
            task.largest_batch = failed.others.div_ceil(2).max(1);
            task.red_merges
                .extend((failed.others == 0).then(|| failed.clone()));
        }
        Kind::MergeAccepted(merge) => {
            (run.head == merge.previous_head).then_some(())?;
            run.head = Sha::parse(&merge.commit).ok()?;
            run.head_tree = Sha::parse(&merge.tree).ok();
            run.notes.extend(task.notes.drain(..));
            remember_pass(run, &merge.tree, &merge.check)?;
            if !merge.base.is_empty() {
                crate::run::apply::move_base(run, &merge.base)?;
            }
        }
        _ => {}
    }
    Some(())
}

fn send_back(task: &mut Task, needed: &pb::FixNeeded) -> Option<()> {
    let fix = needed.fix.clone()?;
    match fix.cause() {
        FixCause::RedCheck
        | FixCause::SpecReview
        | FixCause::QualityReview
        | FixCause::Markers
        | FixCause::Gate => {
            task.refused_tree = Some(task.work()?.tree.clone());
            task.refused_by_check = fix.cause() == FixCause::RedCheck;
        }
        FixCause::RedMerge => {
            let tree = &task.red_merges.last()?.tree;
            let alike = task.red_merges.iter().filter(|merge| merge.tree == *tree);
            task.check_results = alike.filter_map(|merge| merge.check.clone()).collect();
            task.checked_tree = Some(tree.clone());
            (task.refused_tree, task.refused_by_check) = (Some(tree.clone()), true);
        }
        FixCause::MendedBase | FixCause::Synced => task.refused_tree = None,
        FixCause::LargeAllowed => task.may_be_large = true,
        FixCause::Conflict => {
            task.refused_tree = None;
            task.conflicts.clone_from(&fix.files);
        }
        _ => {}
    }
    if !needed.base.is_empty() {
        task.base = Sha::parse(&needed.base).ok()?;
    }
    task.tried_to_fix_base |= fix.fails_on_base;
    task.fix_granted = false;
    task.fix = Some(fix);
    task.occasion = Occasion::Fix;
    task.by_hand = None;
    start_over(task);
    Some(())
}

/// Forgets what had come of the task's last reply.
fn start_over(task: &mut Task) {
    task.question = None;
    task.expanding = false;
    task.red_merges.clear();
    task.largest_batch = LARGEST_BATCH;
    task.notes.clear();
}

fn objection(review: &pb::ReviewFinished, terms: u64) -> Option<Objection> {
    (review.verdict() != Verdict::Approve && review.void_reason.is_empty()).then(|| Objection {
        commit: review.commit.clone(),
        reply: review.reply.clone(),
        terms: (review.verdict() == Verdict::Reject).then_some(terms),
    })
}

fn remember_pass(run: &mut Run, tree: &str, result: &Option<pb::CheckResult>) -> Option<()> {
    if let Some(result) = result.as_ref().filter(|result| result.passed) {
        run.passed.insert(Sha::parse(tree).ok()?, result.clone());
    }
    Some(())
}
