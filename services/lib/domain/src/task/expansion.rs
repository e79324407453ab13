//! An implementer divides its task: the parts, their join and the closed task, all in one entry.

use subcrew_analysis::{
    ownership,
    reply::{self, Author},
};
use subcrew_proto::{self as pb, FixCause, Outcome};

use crate::{
    Board,
    board::Node,
    draft::{Decided, Draft},
    graph::{
        plan::{self, Graph},
        protocol::Kind::Synth,
    },
    ids::NodeId,
    wording,
};

const MOST_PARTS: usize = 12;
/// A part may be divided again, and one of its parts once more.
const DEEPEST: usize = 3;

/// Into how many parts the task may be divided.
pub fn most_parts(board: &Board, node: &Node) -> usize {
    let divided = |above: &&Node| above.outcome == Some(Outcome::Expanded);
    // The parts of a sync's task would start without its merge.
    match node.spec.sync.is_none() && board.lineage(node.id).filter(divided).count() < DEEPEST {
        true => MOST_PARTS,
        false => 0,
    }
}

impl Draft {
    /// The implementer has replied EXPAND. Unless that is refused at once, its plan is read next.
    pub fn on_expand_reply(&mut self, id: NodeId) -> Decided {
        match most_parts(&self.board, &self.node(id)) {
            0 if self.node(id).spec.sync.is_some() => self.refuse_expansion(id, "the task of a sync cannot be divided".into()),
            0 => self.refuse_expansion(id, format!("a task can be divided only {DEEPEST} levels deep, and this one is at that depth")),
            _ => Ok(()),
        }
    }

    pub fn on_expansion_read(&mut self, id: NodeId, mut report: pb::PlanReport) -> Decided {
        let node = self.node(id);
        let graph = match check(&node, self.run_of(id).directory(), &report) {
            Ok(graph) => graph,
            Err(fault) => return self.refuse_expansion(id, fault),
        };
        self.raise_risks_that_parts_lack(id, &report.tasks)?;
        let mut taken = self.run_of(id).keys.clone();
        for part in &mut report.tasks {
            let mut key = format!("{}.{}", node.spec.key, part.key);
            while taken.insert(key.clone()).is_some() {
                key.push('x');
            }
            part.key = if node.spec.key.is_empty() {
                String::new()
            } else {
                key
            };
            part.phase.clone_from(&node.spec.phase);
        }
        let parts = self.create_tasks(id, &report.tasks, &graph)?;
        let join = self.create(id, Synth(pb::Flow::Join), wording::join(&node))?;
        self.block_on_all(join, parts)?;
        self.close(id, Outcome::Expanded, "")
    }

    /// A task that is interrupted before its plan is read may never get parts that have gates for them.
    pub fn raise_risks_of_unread_plan(&mut self, id: NodeId) -> Decided {
        let node = self.node(id);
        match !node.is_closed() && node.task().is_some_and(|task| task.expanding) {
            true => self.raise_risks_that_parts_lack(id, &[]),
            false => Ok(()),
        }
    }

    /// Raises the risks in the implementer's plan that none of its parts has a gate for.
    fn raise_risks_that_parts_lack(
        &mut self,
        id: NodeId,
        parts: &[pb::plan_report::Task],
    ) -> Decided {
        let node = self.node(id);
        let replied = node.task().and_then(|task| task.reply.as_ref());
        let plan = replied.map_or("", |replied| &replied.reply);
        let mut risks = reply::raised_risks(plan, Author::Implementer);
        risks.retain(|risk| !parts.iter().any(|part| part.risks.contains(&risk.class)));
        self.raise(id, risks).map(drop)
    }

    fn refuse_expansion(&mut self, id: NodeId, fault: String) -> Decided {
        self.raise_risks_that_parts_lack(id, &[])?;
        let earlier = self.node(id).task().and_then(|task| task.fix.clone());
        let fix = pb::Fix {
            cause: FixCause::BadExpansion.into(),
            fault,
            ..earlier.unwrap_or_default()
        };
        self.fix(id, fix, None)
    }
}

fn check(node: &Node, directory: &str, report: &pb::PlanReport) -> Result<Graph, String> {
    let graph = plan::of_report(report)?;
    let count = report.tasks.len();
    if count > MOST_PARTS {
        return Err(format!(
            "it has {count} parts, and the limit is {MOST_PARTS}"
        ));
    }
    let own = ownership::from_root(directory, &node.spec.files);
    let is_own = |file: &String| {
        let spellings = ownership::from_root(directory, std::slice::from_ref(file));
        spellings.iter().any(|file| ownership::holds(&own, file))
    };
    for part in &report.tasks {
        let key = &part.key;
        if part.finished {
            return Err(format!(
                "part {key} is marked as finished, but nothing of it is merged"
            ));
        }
        let mut files = part.files.iter();
        if let Some(file) = files.find(|file| !is_own(file)) {
            return Err(format!(
                "part {key} declares {file}, which is not among the task's files"
            ));
        }
    }
    Ok(graph)
}
