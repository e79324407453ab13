//! Usage while turns run, the spend cap, and the estimate.

use subcrew_proto::{
    self as pb, SetbackKind, Settlement, command::Kind as Command, report::Result as Done,
};

use crate::kit::*;

fn capped() -> Crew {
    let tasks = [task("1", &["a"], &[]), task("2", &["b"], &[])];
    Crew::started(limited(|limits| limits.spend_usd = 1.0), &tasks)
}

fn usage(usd: f64) -> Option<pb::Usage> {
    Some(pb::Usage {
        cost_usd: Some(usd),
        ..Default::default()
    })
}

fn record(job: &pb::Job, usage: Option<pb::Usage>) -> Command {
    Command::RecordUsage(pb::RecordUsage {
        node: job.node.clone(),
        used: Some(pb::UsageRecorded {
            lease: job.lease,
            usage,
            ..Default::default()
        }),
    })
}

fn allowance(crew: &mut Crew, job: &pb::Job, usage: Option<pb::Usage>) -> Option<f64> {
    crew.send(record(job, usage)).unwrap().allowance_usd
}

fn stops(crew: &mut Crew, job: &pb::Job, usd: f64) {
    let report = pb::Report {
        usage: usage(usd),
        usage_recorded: true,
        ..Done::Setback(pb::Setback::new(SetbackKind::SpendCap, "")).into()
    };
    crew.report_whole(job, report).unwrap();
}

#[test]
fn turns_share_the_cap_stop_at_it_and_go_on_in_their_conversations_once_more_is_granted() {
    let mut crew = capped();
    for (spent, granted) in [("$1.25", "nothing more"), ("$2.50", "$1.00 more")] {
        let (first, second) = (crew.claim("1"), crew.claim("2"));
        assert_eq!(first.allowance_usd, Some(1.0));
        let twice = crew.command(record(&first, usage(0.75)));
        for _ in 0..2 {
            assert_eq!(crew.deliver(&twice).unwrap().allowance_usd, Some(0.25));
        }
        assert_eq!(allowance(&mut crew, &second, usage(0.5)), Some(0.0));
        assert_eq!(allowance(&mut crew, &first, None), Some(0.0));
        stops(&mut crew, &second, 0.5);
        assert!(crew.asks().is_empty(), "the first may still spend");
        stops(&mut crew, &first, 0.75);
        let question = crew.ask(RUN).1.question;
        let figures =
            format!("cap is $1.00, {granted} has been granted, and it has spent {spent}.");
        assert!(question.contains(&figures), "{question}");
        crew.settle(RUN, Settlement::Approve, "").unwrap();
    }
    let third = crew.replies("1", DONE);
    assert!(third.resumed && third.interrupted.len() == 2);
    assert_eq!(crew.stage("1"), "check 0");
}

#[test]
fn what_a_turn_used_counts_after_its_job_is_called_off() {
    let mut crew = capped();
    let job = crew.claim("1");
    crew.skip("1").unwrap();
    assert_eq!(allowance(&mut crew, &job, usage(1.5)), Some(0.0));
    assert_eq!((&*crew.state(), crew.job("2")), ("waiting", None));
}

#[test]
fn usage_that_no_turn_could_have_had_is_refused() {
    let mut crew = capped();
    let job = crew.claim("1");
    for usd in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(crew.send(record(&job, usage(usd))).is_err(), "{usd}");
    }
    let unknown = pb::Job { lease: 99, ..job };
    assert!(crew.send(record(&unknown, usage(0.1))).is_err());
}

#[test]
fn a_cap_over_an_agent_that_reports_nothing_is_refused() {
    let mut start = limited(|limits| limits.spend_usd = 1.0);
    start.config.as_mut().unwrap().agents.push(pb::Agent {
        role: pb::Role::Ops.into(),
        program: pb::Program::Command.into(),
        ..Default::default()
    });
    let refusal = Crew::default().send(Command::StartRun(start)).unwrap_err();
    assert!(
        refusal.message.contains("cannot be enforced"),
        "{refusal:?}"
    );
}

#[test]
fn from_the_second_run_on_a_plan_is_shown_with_an_estimate() {
    let mut crew = one_task();
    // A job that is requested at the time 0 counts as one of a log that has no times.
    crew.now_ms = 1;
    crew.suffers("1", SetbackKind::Interrupted);
    let turn = crew.claim("1");
    assert_eq!(allowance(&mut crew, &turn, usage(2.0)), None);
    crew.now_ms += 60_000;
    stops(&mut crew, &turn, 2.0);
    crew.completes("1");
    crew.passes_final_review();
    crew.publishes();

    let start = pb::StartRun {
        run: "sc-00000002".into(),
        accept_plan: false,
        ..limited(|limits| (limits.agents, limits.spend_usd) = (2, 5.0))
    };
    let tasks = ["a", "b", "c"].map(|key| task(key, &[key], &[])).to_vec();
    let mut first = Crew::planned(start.clone(), &tasks);
    crew.send(Command::StartRun(start)).unwrap();
    crew.does(
        RUN,
        Done::Plan(pb::PlanReport {
            tasks,
            ..Default::default()
        }),
    );
    let [first, second] = [&mut first, &mut crew].map(|crew| {
        crew.does(RUN, Done::Check(check(true)));
        crew.ask(RUN).1.question
    });
    assert!(!first.contains("Estimate"), "{first}");
    let estimate = "Estimate: $6.00 and 2m00s of work, going by 1 merged task in 1 earlier run of \
        this project. That is over the $5.00 that the spend cap allows.";
    assert!(second.contains(estimate), "{second}");
}
