//! Going on from a log that has gone back.

use subcrew_proto::{self as pb, command::Kind as Command, event::Kind};

use crate::kit::*;

fn recovered(now_ms: i64, pause: bool) -> Crew {
    let mut crew = Crew::at_spec_review();
    crew.now_ms = now_ms;
    let before = crew.job("1").unwrap().job;
    (crew.send(Command::RecoverLog(pb::RecoverLog { pause }))).unwrap();
    assert!(crew.job("1").is_none_or(|job| job.job > before));
    crew
}

fn next_lease(crew: &mut Crew) -> u32 {
    let claim = pb::ClaimJob {
        job: crew.job("1").unwrap().job,
        host: "h".into(),
        message: 1,
        delivery: 1,
    };
    let claimed = crew.send(Command::ClaimJob(claim));
    claimed.unwrap().job.unwrap().lease
}

#[test]
fn no_lease_is_used_again_even_if_one_backup_is_restored_twice() {
    let (first, a_day) = (1_800_000_000_000, 86_400_000);
    let leases = [0, first, first + a_day].map(|now| next_lease(&mut recovered(now, false)));
    assert!(leases[0] > 100_000 && leases[1] > leases[0], "{leases:?}");
    assert_eq!(leases[2] - leases[1], 86_400);
}

#[test]
fn after_a_loss_nothing_starts_until_a_person_resumes() {
    let mut crew = recovered(0, true);
    assert_eq!(crew.job("1"), None);
    let paused = crew.last(RUN, |kind| match kind {
        Kind::RunPaused(paused) => Some(&*paused.reason),
        _ => None,
    });
    assert_eq!(paused, Some("the end of its log was lost"));
    let run = ROOT.to_owned();
    (crew.send(Command::ResumeRun(pb::ResumeRun { run }))).unwrap();
    assert_eq!(crew.job("1").unwrap().kind(), pb::JobKind::Review);
}
