//! The news of gates, pauses, errands and schedules. What a person did names that person.

use std::collections::BTreeSet;

use subcrew_proto::{Disposal, Errand, Tone, Word, event::Kind};

use super::{News, news};
use crate::text::{short, time};

pub fn tell(kind: &Kind, actor: &str) -> Option<News> {
    let line = match kind {
        Kind::RunLocated(located) => format!("the run starts from {}", short(&located.head)),
        Kind::RunPaused(_) => format!("{actor} paused the run"),
        Kind::RunResumed(_) => format!("{actor} resumed the run"),
        Kind::RisksAllowed(allowed) => format!("{actor} allowed {}", allowed.classes.join(", ")),
        Kind::GateLifted(lifted) => {
            let classes: BTreeSet<_> = lifted
                .risks
                .iter()
                .map(|risk| risk.class.as_str())
                .collect();
            let classes = Vec::from_iter(classes).join(", ");
            format!(
                "{actor} lifted the gate on {} ({classes})",
                short(&lifted.commit)
            )
        }
        Kind::RisksRaised(raised) => {
            let told = raised
                .risks
                .iter()
                .map(|risk| format!("[{}] {}\n", risk.class, risk.why));
            return news(Tone::Warn, "a risk is raised", told.collect::<String>());
        }
        Kind::ErrandEnded(ended) => match ended.errand() {
            errand if !ended.fault.is_empty() => format!("no {}: {}", errand.word(), ended.fault),
            Errand::Merge => format!("the branch can be merged as {}", short(&ended.commit)),
            Errand::HandOver => format!("handed over as {}", ended.branch),
            Errand::Discard | Errand::Unspecified => return None,
        },
        Kind::RunFinished(finished) => match finished.disposal() {
            Disposal::Merge => format!("{actor} merged the branch into {}", finished.target),
            Disposal::PullRequest => format!("{actor} proposed the branch: {}", finished.target),
            Disposal::Discard => "the branch is discarded".into(),
            Disposal::Keep | Disposal::Unspecified => format!("{actor} kept the branch"),
        },
        Kind::ScheduleAdded(added) => {
            let schedule = added.schedule.as_ref()?;
            let (name, cron, zone) = (&schedule.name, &schedule.cron, &schedule.time_zone);
            match schedule.allow.join(", ") {
                none if none.is_empty() => format!("{actor} added {name} ({cron}, {zone})"),
                classes => format!("{actor} added {name} ({cron}, {zone}), and allowed {classes}"),
            }
        }
        Kind::ScheduleRemoved(removed) => format!("{actor} removed {}", removed.name),
        Kind::ScheduleFired(fired) => {
            let due = format!("{} was due at {}", fired.name, time(fired.due_ms));
            match fired.run.as_str() {
                _ if fired.looks_for_issues => format!("{due}, and looks for issues"),
                "" => format!("{due}, but its last run has not ended"),
                run => format!("{due}, and started {run}"),
            }
        }
        _ => return super::forge::tell(kind),
    };
    news(Tone::Unspecified, line, "")
}
