//! The end of a job that merges, discards or hands over a run's branch. Only a red check is tried a
//! second time: a person is waiting, and can ask again.

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, Disposal, Errand, event::Kind, report::Result as Done};

use crate::{
    board::{Job, Run},
    draft::{Decided, Draft},
};

impl Draft {
    pub fn on_action_report(&mut self, job: &Job, result: Option<Done>) -> Decided {
        let action = job.action.unwrap_or_default();
        let setback = match &result {
            Some(Done::Setback(setback)) => Some(pb::Setback {
                words: shorten(&setback.words, 4000),
                ..*setback
            }),
            _ => None,
        };
        let run = self.run_of(job.node);
        let mut ended = pb::ErrandEnded {
            job: job.repeats.as_ref().map_or(job.id, |(first, _)| *first).0,
            errand: action.into(),
            environment: job.environment.clone().unwrap_or_default(),
            ..Default::default()
        };
        match (action, result) {
            (_, Some(Done::Setback(setback))) => {
                ended.fault = format!("it failed: {}", setback.words)
            }
            (Errand::Merge, Some(Done::Merge(merge))) => {
                match fault_of(&run, job, &merge) {
                    Some(fault) => ended.fault = fault,
                    None => {
                        (ended.commit, ended.tree) = (merge.commit, merge.tree);
                        (ended.onto, ended.head) = (merge.head, run.head.to_string());
                    }
                }
                ended.check = merge.check;
            }
            (Errand::HandOver, Some(Done::HandOver(over))) => {
                (ended.commit, ended.branch) = (over.commit, run.hand_over_branch());
            }
            (Errand::Discard, Some(Done::Publish(_))) => {
                (ended.commit, ended.branch) = (run.head.to_string(), run.branch());
            }
            _ => ended.fault = "the worker's report is not of the job's kind".into(),
        }
        ended.fault = shorten(&ended.fault, 4000);
        let outcome = pb::JobEnded {
            job: job.id.0,
            lease: job.claim.as_ref().map_or(0, |claim| claim.lease.0),
            setback,
            ..Default::default()
        };
        self.emit(run.id, Kind::JobEnded(outcome))?;
        match (&job.repeats, ended.check.clone()) {
            (None, Some(red)) if !red.passed => {
                let again = pb::JobRequested {
                    errand: action.into(),
                    onto: job.onto.clone().unwrap_or_default(),
                    environment: job.environment.clone().unwrap_or_default(),
                    arrived: job.arrived.clone(),
                    first_job: job.id.0,
                    failed_check: Some(red),
                    ..Default::default()
                };
                return self.request_job(run.id, job.kind, again);
            }
            (Some((_, red)), _) if ended.fault.is_empty() => {
                self.record_flake(run.id, &ended.commit, vec![red.clone()])?;
            }
            _ => {}
        }
        if action == Errand::Discard && ended.fault.is_empty() {
            let finished = pb::RunFinished {
                disposal: Disposal::Discard.into(),
                ..Default::default()
            };
            self.emit(run.id, Kind::RunFinished(finished))?;
        }
        self.emit(run.id, Kind::ErrandEnded(ended))
    }
}

fn fault_of(run: &Run, job: &Job, merge: &pb::MergeReport) -> Option<String> {
    Some(match &merge.check {
        _ if job.onto.as_ref() != Some(&merge.head) => {
            "the merge is built on another commit".into()
        }
        _ if !merge.conflicts.is_empty() => {
            format!("it conflicts in {}", merge.conflicts.join(", "))
        }
        Some(check) if !check.passed => {
            format!("the check fails once it is merged ({})", check.ending)
        }
        None if run.has_check && run.result_of(&merge.tree).is_none() => {
            "the merge was never checked".into()
        }
        _ => return None,
    })
}
