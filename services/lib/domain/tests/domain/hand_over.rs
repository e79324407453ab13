//! Handing a run over, and picking it up.

use subcrew_proto::{
    self as pb, Errand, Settlement, command::Kind as Command, report::Result as Done,
};

use crate::kit::*;

pub fn hand_over() -> Command {
    Command::RunErrand(pb::RunErrand {
        run: ROOT.into(),
        errand: Errand::HandOver.into(),
        ..Default::default()
    })
}

/// Task 1 is merged, 2 waits at a gate, and 3 waits for 2.
fn handed_over() -> (Crew, pb::HandOver) {
    let tasks = [
        task("1", &[], &[]),
        task("2", &[], &["1"]),
        task("3", &[], &["2"]),
    ];
    let mut crew = Crew::running(&tasks);
    crew.completes("1");
    crew.edits = vec![adds("auth/login.py")];
    crew.earns_approval("2");
    crew.send(hand_over()).unwrap();
    let job = crew.does(RUN, Done::HandOver(pb::HandOverReport { commit: sha(70) }));
    let Some(pb::job::Kind::HandOver(job)) = job.kind else {
        panic!("{job:?}")
    };
    assert!(
        job.note
            .contains("subcrew pickup subcrew/handoff/sc-00000001")
    );
    let trailers = "Subcrew-Finished: 1 of 3\nSubcrew-Gate: auth 2\n";
    assert!(job.message.ends_with(trailers) && job.cut_off.is_empty());
    (crew, job.hand_over.unwrap())
}

fn start(over: &pb::HandOver, message: &str) -> Command {
    Command::StartRun(pb::StartRun {
        inherited_head: over.head.clone(),
        hand_over_message: message.into(),
        ..start_run()
    })
}

/// From a commit whose message was forged, and names no gate.
fn pick_up(over: pb::HandOver, inherited: &str) -> Crew {
    pick_up_with(over, inherited, "")
}

pub fn pick_up_with(over: pb::HandOver, inherited: &str, gates: &str) -> Crew {
    let mut crew = Crew::default();
    let message = format!("Hand over\n\nSubcrew-Head: {}\n{gates}", over.head);
    crew.send(start(&over, &message)).unwrap();
    let mut found = pb::LocateReport {
        commit: over.head,
        tree: sha(71),
        edits: vec![adds(inherited)],
        check: Some(check(false)),
    };
    crew.does(RUN, Done::Locate(found.clone()));
    crew.does(RUN, Done::Locate(found.clone()));
    crew.settle(RUN, Settlement::Approve, "").unwrap();
    found.check = Some(check(true));
    crew.does(RUN, Done::Locate(found));
    let read = |task: pb::hand_over::Task| pb::plan_report::Task {
        key: task.key,
        files: task.files,
        blocked_by: task.blocked_by,
        risks: task.risks,
        finished: task.finished,
        progress: task.progress,
        ..Default::default()
    };
    let plan = pb::PlanReport {
        tasks: over.tasks.into_iter().map(read).collect(),
        ..Default::default()
    };
    crew.does(RUN, Done::Plan(plan));
    crew
}

#[test]
fn another_board_goes_on_from_the_saved_work_with_the_gate_still_open() {
    let (first, over) = handed_over();
    assert_eq!(first.state(), "paused");
    let (head, saved) = (
        over.head.clone(),
        over.tasks[1].progress.clone().unwrap().saved,
    );
    let mut crew = pick_up(over, "a.py");
    assert_eq!(
        (&*crew.stage("1"), &*crew.stage("3")),
        ("closed 0", "pending 0")
    );
    assert_eq!(crew.ask("2").1.risks, ["auth"]);
    crew.settle("2", Settlement::Approve, "").unwrap();
    let job = crew.replies("2", DONE);
    let turn = job.turn.unwrap();
    assert_eq!((job.start, job.inherited, turn.base), (saved, true, head));
    assert_eq!(turn.upstream[0].report, "Did it.");
    assert_eq!(crew.stage("2"), "check 0");
}

#[test]
fn no_edit_of_the_file_lifts_a_gate() {
    let (_, mut over) = handed_over();
    over.tasks[1].risks.clear();
    let mut crew = pick_up(over.clone(), "a.py");
    crew.edits = vec![adds("auth/login.py")];
    crew.earns_approval("2");
    assert_eq!(crew.stage("2"), "gate 0");

    for task in &mut over.tasks {
        task.finished = true;
    }
    let mut crew = pick_up(over, "auth/login.py");
    crew.passes_final_review();
    assert_eq!(crew.ask(FINAL).1.risks, ["auth"]);
    crew.settle(FINAL, Settlement::Approve, "").unwrap();
    crew.publishes();
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn the_gates_of_the_commits_message_hold_for_any_client() {
    let (_, mut over) = handed_over();
    let another = format!("Subcrew-Head: {}\n", sha(72));
    for message in ["", "Edit the file", &another] {
        let refusal = Crew::default().send(start(&over, message)).unwrap_err();
        assert!(refusal.message.contains("needs the message of its commit"));
    }

    over.tasks[1].risks.clear();
    let crew = pick_up_with(over.clone(), "a.py", "Subcrew-Gate: auth 2\n");
    assert_eq!(crew.ask("2").1.risks, ["auth"]);

    over.tasks[1].finished = true;
    let mut crew = pick_up_with(over, "a.py", "Subcrew-Gate: auth 2\n");
    crew.publishes();
    assert_eq!(crew.state(), "failed");
}

#[test]
fn the_file_cannot_declare_a_test_that_its_work_weakens() {
    let (_, mut over) = handed_over();
    over.tasks[1].risks.clear();
    over.tasks[1].files = vec!["tests/".into()];
    let mut crew = pick_up(over, "a.py");
    crew.edits = vec![changes("tests/test_a.py", &["assert a() == 1"], &[])];
    crew.earns_approval("2");
    assert_eq!(crew.ask("2").1.risks, ["shared"]);
}

#[test]
fn a_gate_on_the_whole_change_is_settled_before_a_hand_over() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    crew.completes("1");
    crew.reviews(FINAL, &format!("RISK: public-api\n{APPROVE}"));
    let refusal = crew.send(hand_over()).unwrap_err();
    assert!(refusal.message.contains("waits at a gate"));
    crew.settle(FINAL, Settlement::Deny, "Keep the name.")
        .unwrap();
    crew.send(hand_over()).unwrap();
}
