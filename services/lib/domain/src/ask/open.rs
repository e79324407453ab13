//! Opening asks. The node that is asked about holds no job and no slot while it waits.

use std::collections::BTreeSet;

use subcrew_analysis::{
    packet::QUOTE_BYTES,
    text::{paragraphs, shorten},
};
use subcrew_proto::{self as pb, AskKind, StuckCause, event::Kind};
use subcrew_view::{text::capital, usage::dollars};

use crate::{
    draft::{Decided, Draft},
    gate,
    graph::protocol,
    ids::NodeId,
    wording,
};

/// An approval of any other ask is about something else, and must not allow a host in passing.
fn may_be_caused_by_sandbox(cause: StuckCause) -> bool {
    match cause {
        StuckCause::Blocked
        | StuckCause::NoChange
        | StuckCause::RedBase
        | StuckCause::RoundLimit
        | StuckCause::Setbacks => true,
        StuckCause::Escalated
        | StuckCause::NoStatus
        | StuckCause::NoVerdict
        | StuckCause::ResearchBudget
        | StuckCause::Taken
        | StuckCause::TooLarge
        | StuckCause::Unusable
        | StuckCause::Unspecified => false,
    }
}

impl Draft {
    pub fn ask_about_plan(&mut self, run: NodeId, base: Option<&pb::CheckResult>) -> Decided {
        let nodes = self.board.open_nodes(run);
        let risks: BTreeSet<_> = nodes.flat_map(|node| &node.gates.planned).collect();
        let ask = pb::AskOpened {
            kind: AskKind::Plan.into(),
            question: wording::plan(&self.board, &self.run_of(run), base),
            risks: risks.into_iter().map(|&class| class.into()).collect(),
            ..Default::default()
        };
        self.open_ask(run, "Run this plan?".into(), ask)
    }

    pub fn ask_question(&mut self, id: NodeId, question: &str) -> Decided {
        let question = match question.trim() {
            "" => "Its agent needs more context, and did not say what it wants to know.",
            question => question,
        };
        let ask = pb::AskOpened {
            kind: AskKind::Question.into(),
            question: shorten(question, QUOTE_BYTES),
            ..Default::default()
        };
        let title = format!("A question from {}", wording::name(&self.node(id)));
        self.open_ask(id, title, ask)
    }

    /// Asks about the risks of the node's approved commit or, before it starts, those of its plan.
    pub fn ask_at_gate(&mut self, id: NodeId) -> Decided {
        let node = self.node(id);
        let classes = gate::open_classes(&self.board, &node);
        let risks = Vec::from_iter(classes.into_iter().map(String::from));
        let (title, question) = match node.gates.open.is_empty() {
            true => {
                let raised = gate::unlifted(&self.board, &node, &[]);
                let raised = Vec::from_iter(raised.into_iter().map(Into::into));
                wording::gate_before_start(&node, &self.run_of(id), &risks, &raised)
            }
            false => wording::gate_after_review(&node),
        };
        let ask = pb::AskOpened {
            kind: AskKind::Gate.into(),
            question,
            risks,
            ..Default::default()
        };
        self.open_ask(id, title, ask)
    }

    pub fn ask_for_budget(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        let (cap, spent) = (run.limits.spend_usd, run.spent_usd);
        let granted = match run.granted_usd {
            usd if usd > 0.0 => format!("{} more has been granted", dollars(usd)),
            _ => "nothing more has been granted".into(),
        };
        let (cap, spent) = (dollars(cap), dollars(spent));
        let title = format!("May the run spend another {cap}?");
        let ask = pb::AskOpened {
            kind: AskKind::Budget.into(),
            question: format!(
                "{title} Its configured cap is {cap}, {granted}, and it has spent {spent}. Its agents \
                 are stopped with their work saved, and go on once you approve; a review starts \
                 again. For more at once, raise limits.spend_usd and run `subcrew amend`. Denying \
                 cancels the run, and keeps what is merged."
            ),
            ..Default::default()
        };
        self.open_ask(id, title, ask)
    }

    /// `why` ends the sentence "Task 2 is stuck: …". `words` are quoted below it.
    pub fn ask_stuck(&mut self, id: NodeId, cause: StuckCause, why: &str, words: &str) -> Decided {
        let name = wording::name(&self.node(id));
        let title = format!("{} is stuck: {why}.", capital(&name));
        // A reviewer's words are quoted whole.
        let words = match cause {
            StuckCause::Escalated | StuckCause::NoVerdict | StuckCause::RoundLimit => {
                words.trim().into()
            }
            _ => shorten(words, QUOTE_BYTES),
        };
        let run = self.run_of(id);
        // What the task itself has tried is not why the base fails.
        let is_base = cause == StuckCause::RedBase;
        let failed = if is_base { run.id } else { id };
        let (blocked, hosts) = match run.blocked.get(&failed) {
            Some(it) if may_be_caused_by_sandbox(cause) => {
                (wording::blocked(it), run.refused_hosts(failed))
            }
            _ => Default::default(),
        };
        let parts = [
            &title,
            &words,
            &blocked,
            wording::ways_on(&self.node(id), cause),
            &wording::offer_of_hosts(&hosts),
        ];
        let ask = pb::AskOpened {
            kind: AskKind::Stuck.into(),
            cause: cause.into(),
            question: paragraphs(parts),
            hosts,
            ..Default::default()
        };
        self.open_ask(id, title, ask)
    }

    /// `fault` says why what the person submitted cannot go on.
    pub fn ask_for_work(&mut self, id: NodeId, by: &str, fault: Option<&str>) -> Decided {
        let title = format!("{by} has taken {}.", wording::name(&self.node(id)));
        let fault = fault.map(|fault| format!("What was submitted cannot go on: {fault}."));
        let next = format!(
            "`subcrew take {id}` prints the path of its worktree, and `subcrew submit {id}` sends \
             the work there to the check and both reviews."
        );
        let ask = pb::AskOpened {
            kind: AskKind::Stuck.into(),
            cause: StuckCause::Taken.into(),
            question: paragraphs([&title, &fault.unwrap_or_default(), &next]),
            ..Default::default()
        };
        self.open_ask(id, title, ask)
    }

    /// Puts an ask that was made by hand to a person. It holds back what it blocks, and no more.
    pub fn open_hand_made_ask(&mut self, id: NodeId) -> Decided {
        let node = self.node(id);
        let blocked = self.board.each(&node.edges.dependents);
        let first = blocked.min_by_key(|node| node.number).map(|node| node.id);
        let about = first.or(node.edges.parent);
        let ask = pb::AskOpened {
            kind: AskKind::Question.into(),
            about: about.unwrap_or(self.run_of(id).id).to_string(),
            question: wording::hand_made_question(&node),
            hand_made: true,
            ..Default::default()
        };
        self.announce_ask(id, ask)
    }

    /// It is settled like an ask that was made by hand, and is about itself.
    pub fn open_manual_task(&mut self, id: NodeId) -> Decided {
        let ask = pb::AskOpened {
            kind: AskKind::Question.into(),
            about: id.to_string(),
            question: wording::manual_task(&self.node(id), &self.run_of(id)),
            hand_made: true,
            ..Default::default()
        };
        self.announce_ask(id, ask)
    }

    fn open_ask(&mut self, about: NodeId, title: String, mut ask: pb::AskOpened) -> Decided {
        let run = self.run_of(about).id;
        let node = pb::NodeCreated {
            title,
            body: ask.question.clone(),
            ..Default::default()
        };
        let id = self.create(run, protocol::Kind::Ask, node)?;
        if about != run {
            self.block(about, id)?;
        }
        ask.about = about.to_string();
        self.announce_ask(id, ask)
    }

    fn announce_ask(&mut self, id: NodeId, mut ask: pb::AskOpened) -> Decided {
        let offers = ask.offers(&self.run_of(id).started);
        ask.options = offers.settlements().map(Into::into).collect();
        self.emit(id, Kind::AskOpened(ask))
    }
}
