//! Schedules, with their times in their own zones.

use jiff::{Timestamp, tz::TimeZoneDatabase};
use serde_json::{Value, json};
use subcrew_proto::{self as pb, Word};

use super::{counted, json::or_null, time};
use crate::terminal::{Page, Tone};

fn local_time(ms: i64, zone: &str) -> String {
    match (
        Timestamp::from_millisecond(ms),
        TimeZoneDatabase::bundled().get(zone),
    ) {
        _ if ms == 0 => "never".into(),
        (Ok(at), Ok(zone)) => at
            .to_zoned_datetime(zone)
            .strftime("%a %Y-%m-%d %H:%M %Z")
            .to_string(),
        _ => time(ms),
    }
}

pub fn added(state: &pb::ScheduleState) -> Page {
    let schedule = state.schedule.clone().unwrap_or_default();
    let (name, zone) = (&schedule.name, &schedule.time_zone);
    let branch = schedule.run.unwrap_or_default().base_branch;
    let next = local_time(state.next_ms, zone);
    if let Some(search) = schedule.search {
        let (label, base) = (search.label, search.pull_request.unwrap_or_default().base);
        return Page::of(format!(
            "Added the schedule {name}. From {next} ({zone}), each open issue with the label {label} \
             gets a run, and a pull request into {base}."
        ));
    }
    Page::of(format!(
        "Added the schedule {name}. Its first run starts from {branch} on {next} ({zone})."
    ))
}

pub fn list(states: &[pb::ScheduleState], width: usize) -> Page {
    if states.is_empty() {
        return Page::of("There are no schedules. `subcrew schedule add` adds one.");
    }
    let heads = ["NAME", "CRON", "ZONE", "NEXT", "LAST", "RUN", "TITLE"];
    let mut rows = vec![heads.map(|head| (Tone::Faint, head.into())).to_vec()];
    let mut notes = Page::new();
    for state in states {
        let pb::Schedule {
            name,
            cron,
            time_zone,
            title,
            ..
        } = state.schedule.clone().unwrap_or_default();
        let run = match state.last_run.as_str() {
            "" => String::new(),
            run => format!("{run} {}", state.last_state().word()),
        };
        if state.passed > 0 {
            let (passed, run) = (counted(state.passed as usize, "due time"), &state.last_run);
            notes.line(
                Tone::Warning,
                format!("{name} let {passed} pass, because run {run} had not ended."),
            );
        }
        if !state.fault.is_empty() {
            notes.line(Tone::Warning, format!("{name} cannot look for issues:"));
            notes.block(2, &state.fault);
        }
        let [next, last] =
            [state.next_ms, state.last_started_ms].map(|ms| local_time(ms, &time_zone));
        let mut row = vec![(Tone::Strong, name)];
        row.extend([cron, time_zone, next, last, run, title].map(|text| (Tone::Plain, text)));
        rows.push(row);
    }
    let mut page = Page::new();
    page.table(&rows, width).append(notes);
    page
}

pub fn json(state: &pb::ScheduleState) -> Value {
    let schedule = state.schedule.clone().unwrap_or_default();
    let run = schedule.run.unwrap_or_default();
    let last = json!({"run": state.last_run, "started": time(state.last_started_ms), "state": state.last_state().word()});
    json!({
        "name": schedule.name,
        "cron": schedule.cron,
        "time_zone": schedule.time_zone,
        "title": schedule.title,
        "goal": or_null(&run.goal),
        "branch": run.base_branch,
        "allowed": schedule.allow,
        "next": (state.next_ms != 0).then(|| time(state.next_ms)),
        "last": (!state.last_run.is_empty()).then_some(last),
        "passed": state.passed,
        "label": schedule.search.map(|search| search.label),
        "fault": or_null(&state.fault),
    })
}
