//! The reply of the planner, a researcher, a synthesizer or ops.

use subcrew_analysis::{
    reply::{self, Author},
    text::shorten,
};
use subcrew_proto::{self as pb, Advice, JobKind, Outcome, StuckCause, event::Kind};

use crate::{
    draft::{Decided, Draft},
    gate,
    graph::{plan, protocol::Kind::Synth},
    ids::NodeId,
    wording,
};

pub const MOST_RESEARCH_TASKS: usize = 4;
/// An agent whose reply cannot be used is told why, and tries once more.
const TRIES: u32 = 2;
const SUMMARY_BYTES: usize = 4000;

impl Draft {
    pub fn on_consult_report(
        &mut self,
        id: NodeId,
        kind: JobKind,
        report: pb::ConsultReport,
    ) -> Decided {
        let run = self.run_of(id);
        // A plan's risks are its tasks', and a synthesis or a summary only repeats what others said.
        let raised = match kind {
            JobKind::Answer | JobKind::Research => {
                self.raise(id, reply::raised_risks(&report.reply, Author::Adviser))?
            }
            _ => Vec::new(),
        };
        let judged = match judge(kind, &report, !run.started.goal.is_empty()) {
            // The implementer would act on a ruling long before its work comes to the gate.
            Ok(Advice::Answered) if gate::needs_a_person(&self.board, &self.node(id), &raised) => {
                Ok(Advice::AskHuman)
            }
            judged => judged,
        };
        let consulted = pb::Consulted {
            kind: kind.into(),
            advice: judged.clone().unwrap_or(Advice::Unusable).into(),
            reply: report.reply.clone(),
            citations: report.citations,
            fault: judged.clone().err().unwrap_or_default(),
        };
        self.emit(id, Kind::Consulted(consulted))?;

        let (node, words) = (self.node(id), reply::words(&report.reply));
        let plan = report.plan.unwrap_or_default();
        match judged {
            Err(_) if node.unusable_replies.count < TRIES => Ok(()),
            Ok(Advice::Answered) => Ok(()),
            _ if kind == JobKind::Answer => self.escalate_question(id),
            Err(fault) => {
                let why = format!("its agent's reply could not be used twice, as {fault}");
                self.ask_stuck(id, StuckCause::Unusable, &why, words)
            }
            Ok(Advice::Planned) => self.on_plan_read(id, plan),
            Ok(Advice::NeedsContext) => self.ask_question(id, words),
            Ok(Advice::Research) if run.may_research => self.split_research(id, plan),
            Ok(Advice::Research) => {
                let why = "the planner wants a second round of research";
                self.ask_stuck(id, StuckCause::ResearchBudget, why, words)
            }
            Ok(_) => {
                if kind == JobKind::Summarize {
                    let ended = pb::PhaseEnded {
                        phase: node.spec.phase.clone(),
                        head: run.head.to_string(),
                        summary: shorten(words, SUMMARY_BYTES),
                    };
                    self.emit(id, Kind::PhaseEnded(ended))?;
                }
                self.close(id, Outcome::Success, "")
            }
        }
    }

    /// Puts to a person the implementer's question that the planner has not settled.
    pub fn escalate_question(&mut self, id: NodeId) -> Decided {
        let question = self.node(id).task().and_then(|task| task.question.clone());
        self.ask_question(id, &question.unwrap_or_default())
    }

    /// The planner goes on once the researchers' reports are synthesised.
    fn split_research(&mut self, run: NodeId, mut report: pb::PlanReport) -> Decided {
        let graph =
            plan::of_report(&report).map_err(|fault| crate::job::report::unusable(&fault))?;
        for task in &mut report.tasks {
            // Keys are for the tasks of the plan that is still to come.
            task.key.clear();
            task.risks.clear();
            (task.research, task.manual, task.finished) = (true, false, false);
        }
        let researchers = self.create_tasks(run, &report.tasks, &graph)?;
        let node = wording::synthesis(&self.run_of(run).started.goal);
        let synthesis = self.create(run, Synth(pb::Flow::Synthesis), node)?;
        self.block_on_all(synthesis, researchers)?;
        self.block(run, synthesis)
    }
}

/// What the reply amounts to, or why it cannot be used.
fn judge(kind: JobKind, report: &pb::ConsultReport, has_goal: bool) -> Result<Advice, String> {
    let words = reply::words(&report.reply);
    if words.is_empty() && kind != JobKind::Answer {
        return Err("it is empty".into());
    }
    let plan = report.plan.clone().unwrap_or_default();
    let not_among = |statuses| Err(format!("its last line is not STATUS: {statuses}"));
    match (kind, reply::said_status(&report.reply).as_deref()) {
        (JobKind::Plan, Some("PLANNED")) => match plan.tasks.iter().find(|task| task.finished) {
            Some(task) if has_goal => Err(format!(
                "task {} is marked as finished or left out; a plan lists only what is still to do",
                task.key
            )),
            _ => plan::of_report(&plan).map(|_| Advice::Planned),
        },
        (JobKind::Plan, Some("RESEARCH")) if has_goal => match plan.tasks.len() {
            count if count > MOST_RESEARCH_TASKS => Err(format!(
                "it has {count} research tasks, and the limit is {MOST_RESEARCH_TASKS}"
            )),
            _ => plan::of_report(&plan).map(|_| Advice::Research),
        },
        (JobKind::Plan, Some("NEEDS_CONTEXT")) => Ok(Advice::NeedsContext),
        (JobKind::Plan, _) if has_goal => not_among("PLANNED, RESEARCH or NEEDS_CONTEXT"),
        (JobKind::Plan, _) => not_among("PLANNED or NEEDS_CONTEXT"),
        (JobKind::Answer, Some("ANSWERED")) if words.is_empty() => Err("it holds no answer".into()),
        (JobKind::Answer, Some("ANSWERED")) => Ok(Advice::Answered),
        (JobKind::Answer, Some("ASK_HUMAN")) => Ok(Advice::AskHuman),
        (JobKind::Answer, _) => not_among("ANSWERED or ASK_HUMAN"),
        (JobKind::Summarize, _) => Ok(Advice::Done),
        (_, Some("DONE")) => {
            let cited = report.citations.iter().any(|cited| cited.exists);
            match cited || words.contains("https://") || words.contains("http://") {
                true => Ok(Advice::Done),
                false => Err("it cites no existing path:line and no URL".into()),
            }
        }
        _ => not_among("DONE"),
    }
}
