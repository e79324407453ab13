//! The replies of the planner, researchers, synthesizers and ops.

use subcrew_analysis::{reply, text::shorten};
use subcrew_proto::{self as pb, Advice, JobKind, Occasion};

use crate::board::{Node, Run, Step, UnusableReplies};

/// How much of a researcher's report those who build on it get.
const REPORT_BYTES: usize = 24_000;

pub fn consulted(node: &mut Node, run: &mut Run, consulted: &pb::Consulted) -> Option<()> {
    let words = reply::words(&consulted.reply);
    let before = std::mem::take(&mut node.unusable_replies);
    match (consulted.advice(), consulted.kind()) {
        (Advice::Unusable, _) => {
            node.unusable_replies = UnusableReplies {
                count: before.count + 1,
                reason: consulted.fault.clone(),
                reply: consulted.reply.clone(),
            };
        }
        (Advice::Answered, _) => {
            let task = node.task_mut()?;
            let question = task.question.take()?;
            task.occasion = Occasion::Answer;
            task.planner_answers += 1;
            node.rulings.push(pb::Ruling {
                question,
                answer: words.into(),
                by_planner: true,
                ..Default::default()
            });
        }
        (Advice::Done, JobKind::Research | JobKind::Synthesize) => {
            node.result = shorten(words, REPORT_BYTES);
            if run.step == Step::Work {
                run.report = words.into();
            }
        }
        _ => {}
    }
    Some(())
}
