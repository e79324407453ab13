//! The project's check, of a task's commit or of a run's base.

use subcrew_proto::{self as pb, FixCause, event::Kind};

use crate::{
    assignment,
    draft::{Decided, Draft},
    ids::NodeId,
};

impl Draft {
    pub fn take_check(&mut self, id: NodeId, result: pb::CheckResult) -> Decided {
        let run = self.run_of(id);
        let finished = pb::CheckFinished {
            commit: assignment::commit(&self.node(id), &run).to_string(),
            result: Some(result.clone()),
            reused: false,
        };
        self.emit(id, Kind::CheckFinished(finished))?;
        if id == run.id {
            return self.ask_about_plan(id, Some(&result));
        }
        if result.passed {
            return Ok(());
        }
        let fix = pb::Fix {
            cause: FixCause::RedCheck.into(),
            checks: vec![result],
            ..Default::default()
        };
        self.fix(id, fix, None)
    }
}
