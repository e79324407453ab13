//! Events of schedules.

use std::sync::Arc;

use subcrew_proto::event::Kind;

use crate::{
    Board,
    board::Schedule,
    ids::{NodeId, Time},
};

pub fn change(board: &mut Board, event: &Kind) -> Option<()> {
    match event {
        Kind::ScheduleAdded(added) => {
            let schedule = Schedule {
                spec: Arc::new(added.schedule.clone()?),
                next: Some(Time(added.next_ms)),
                last_run: None,
                looks_for_issues: false,
                fault: None,
            };
            board.schedules.insert(schedule.spec.name.clone(), schedule);
        }
        Kind::ScheduleRemoved(removed) => drop(board.schedules.remove(&removed.name)?),
        Kind::ScheduleFired(fired) => {
            let schedule = board.schedules.get_mut(&fired.name)?;
            schedule.next = Some(Time(fired.next_ms)).filter(|next| next.0 != 0);
            schedule.last_run = NodeId::parse(&fired.run).or(schedule.last_run);
            schedule.looks_for_issues = fired.looks_for_issues;
        }
        Kind::IssuesListed(listed) => {
            let schedule = board.schedules.get_mut(&listed.schedule)?;
            schedule.looks_for_issues = listed.fault.is_some();
            schedule.fault.clone_from(&listed.fault);
        }
        _ => return None,
    }
    Some(())
}
