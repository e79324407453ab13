//! Schedules: each starts a run once for a due time, and never beside its own last run.

use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, RefusalCode, event::Kind};

use crate::{
    draft::{Decided, Draft, invalid, refusal, wrong_state},
    forge::issues::check_search,
    run::start,
    schedule::cron,
};

const MOST_SCHEDULES: usize = 1000;
const MAX_NAME_BYTES: usize = 64;

pub fn add(draft: &mut Draft, add: &pb::AddSchedule) -> Decided {
    let (name, start) = (&add.name, add.start.clone().unwrap_or_default());
    let run = pb::RunStarted {
        schedule: name.clone(),
        base_branch: add.branch.clone(),
        ..start::checked(&start)?
    };
    add.search.iter().try_for_each(check_search)?;
    let next = cron::next(&add.cron, &add.time_zone, draft.now).or_else(invalid)?;
    let Some(next) = next else {
        return invalid(format!("{:?} is never due", add.cron));
    };
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    let schedules = &draft.board.schedules;
    match () {
        () if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(plain) => invalid(
            format!("a schedule's name has 1 to {MAX_NAME_BYTES} letters, digits, - and _"),
        ),
        () if run.plan_blob.is_empty() && run.goal.is_empty() => {
            invalid("a schedule needs a plan or a goal")
        }
        () if add.search.is_some() && run.goal.is_empty() => {
            invalid("a schedule that looks for issues takes a goal, not a plan")
        }
        () if run.plan_only || !run.inherited_head.is_empty() => {
            invalid("only a run can be scheduled")
        }
        () if add.branch.is_empty() => {
            invalid("a schedule needs a branch for its runs to start from")
        }
        () if schedules.contains_key(name) => wrong_state(format!(
            "there is a schedule {name} already; remove it, or give another name"
        )),
        () if schedules.len() >= MOST_SCHEDULES => {
            wrong_state(format!("a project has at most {MOST_SCHEDULES} schedules"))
        }
        () => Ok(()),
    }?;
    let schedule = pb::Schedule {
        name: name.clone(),
        cron: add.cron.trim().into(),
        time_zone: add.time_zone.clone(),
        title: start.title,
        run: Some(run),
        allow: start.allow,
        search: add.search.clone(),
    };
    let added = pb::ScheduleAdded {
        schedule: Some(schedule),
        next_ms: next.0,
    };
    draft.record(None, None, Kind::ScheduleAdded(added))
}

pub fn remove(draft: &mut Draft, remove: &pb::RemoveSchedule) -> Decided {
    let name = remove.name.clone();
    if !draft.board.schedules.contains_key(&name) {
        let message = format!(
            "not found: {}; `subcrew schedule list` shows the schedules",
            one_line(&name)
        );
        return Err(refusal(RefusalCode::NotFound, message));
    }
    let removed = pb::ScheduleRemoved { name };
    draft.record(None, None, Kind::ScheduleRemoved(removed))
}

/// The next due time is counted from now, so a downtime brings one run however long it was.
pub fn fire_due(draft: &mut Draft) -> Decided {
    for schedule in draft.board.schedules.clone().values() {
        let Some(due) = schedule.next.filter(|&due| due <= draft.now) else {
            continue;
        };
        let spec = &schedule.spec;
        let overlaps = schedule
            .last_run
            .is_some_and(|run| draft.board.active.contains(&run));
        let looks_for_issues = spec.search.is_some();
        let run = (!overlaps && !looks_for_issues).then(|| draft.new_node_id());
        if let Some(id) = run {
            start::create(draft, id, &spec.title, spec.run.clone().unwrap_or_default())?;
            draft.allow_classes(id, &spec.allow)?;
        }
        let next = cron::next(&spec.cron, &spec.time_zone, draft.now);
        let fired = pb::ScheduleFired {
            name: spec.name.clone(),
            due_ms: due.0,
            next_ms: next.ok().flatten().map_or(0, |next| next.0),
            run: run.iter().map(ToString::to_string).collect(),
            looks_for_issues,
        };
        draft.record(None, None, Kind::ScheduleFired(fired))?;
    }
    Ok(())
}
