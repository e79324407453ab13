use futures::{StreamExt, stream::BoxStream};
use prost::Message;
use subcrew_bus::Request;
use subcrew_host::Owner;
use subcrew_proto::{self as pb, RefusalCode, RunState, answer, command::Kind};
use tonic::Code;

use super::{rig::Rig, story::*};

type Commands = BoxStream<'static, Request<pb::Command>>;

fn write(id: &str) -> Option<pb::Write> {
    Some(pb::Write {
        by_agent: false,
        project: PROJECT.into(),
        id: id.into(),
        actor: "tester".into(),
    })
}

async fn answer(rig: &Rig, command: &Request<pb::Command>, refusal: Option<RefusalCode>) {
    let kind = Some(match refusal {
        None => answer::Kind::Accepted(pb::Accepted::default()),
        Some(code) => answer::Kind::Refusal(pb::Refusal {
            code: code.into(),
            message: "not now:\n100% “no”".into(),
            run: RUN.into(),
        }),
    });
    rig.bus.reply(command, &pb::Answer { kind }).await;
}

/// The value that a start left in the run's environment.
fn stored(rig: &Rig, run: &str) -> Option<String> {
    let mut environment = rig
        .host
        .environment(&[Owner::run(run)])
        .unwrap()
        .into_iter();
    let (_, value) = environment.find(|(name, _)| name == "STARTED_WITH")?;
    value.into_string().ok()
}

/// Starts a run under the write `id`, and returns the run id of the command too.
async fn start_run(
    rig: &Rig,
    commands: &mut Commands,
    id: &str,
    refusal: Option<RefusalCode>,
) -> (tonic::Result<pb::StartRunResponse>, String) {
    let document = pb::plan_source::Document {
        path: "plan.md".into(),
        text: "# Plan".into(),
    };
    let plan = pb::PlanSource {
        documents: vec![document],
        ..Default::default()
    };
    let variable = pb::start_run_request::Variable {
        name: "STARTED_WITH".into(),
        value: id.into(),
    };
    let request = pb::StartRunRequest {
        write: write(id),
        plan: Some(plan.clone()),
        environment: vec![variable],
        ..Default::default()
    };
    let scheduler = async {
        let command = commands.next().await.unwrap();
        let Some(Kind::StartRun(started)) = &command.message.kind else {
            panic!("{:?}", command.message);
        };
        assert_eq!(
            rig.bus.blob(&started.plan_blob).await.unwrap(),
            plan.encode_to_vec()
        );
        assert_eq!(stored(rig, &started.run).as_deref(), Some(id));
        if refusal.is_none() && !rig.run().await.is_ok_and(|run| run.id == started.run) {
            rig.tell(start(&started.run)).await;
        }
        answer(rig, &command, refusal).await;
        started.run.clone()
    };
    let mut client = rig.client();
    let (response, run) = tokio::join!(client.start_run(request), scheduler);
    (response.map(|response| response.into_inner()), run)
}

#[tokio::test]
async fn a_run_keeps_its_environment_until_it_ends() {
    let rig = Rig::new(None).await;
    let mut commands = rig.bus.commands().await.unwrap();
    let (response, run) = start_run(&rig, &mut commands, "one", None).await;
    assert_eq!(
        response.unwrap(),
        pb::StartRunResponse {
            run: run.clone(),
            attached: false
        }
    );
    assert!(run.len() == 11 && u32::from_str_radix(run.strip_prefix("sc-").unwrap(), 16).is_ok());

    let (_, repeated) = start_run(&rig, &mut commands, "one", Some(RefusalCode::Invalid)).await;
    assert_eq!(repeated, run);
    assert!(stored(&rig, &run).is_some());
    rig.tell(in_run(&run, vec![state(RunState::Failed)])).await;
    assert_eq!(rig.run().await.unwrap().state(), RunState::Failed);
    assert_eq!(stored(&rig, &run), None);
    start_run(&rig, &mut commands, "one", None).await.0.unwrap();
    assert_eq!(stored(&rig, &run), None);
}

#[tokio::test]
async fn a_run_that_fails_just_before_a_retry_keeps_its_environment_unless_that_is_refused() {
    let rig = Rig::started().await;
    let mut commands = rig.bus.commands().await.unwrap();
    let attach = start_run(&rig, &mut commands, "one", Some(RefusalCode::UnfinishedRun));
    attach.await.0.unwrap();
    for refusal in [None, Some(RefusalCode::WrongState)] {
        let request = pb::RetryNodeRequest {
            write: write(""),
            node: TASK.into(),
            environment: Vec::new(),
        };
        let scheduler = async {
            let command = commands.next().await.unwrap();
            rig.tell([state(RunState::Failed)]).await;
            assert_eq!(rig.run().await.unwrap().state(), RunState::Failed);
            if refusal.is_none() {
                rig.tell([state(RunState::Running)]).await;
            }
            answer(&rig, &command, refusal).await;
        };
        let mut client = rig.client();
        let (response, ()) = tokio::join!(client.retry_node(request), scheduler);
        assert_eq!(response.is_ok(), refusal.is_none());
        assert_eq!(stored(&rig, RUN).is_some(), refusal.is_none());
    }
}

#[tokio::test]
async fn a_start_of_an_unfinished_plan_attaches_and_renews_the_environment() {
    let rig = Rig::started().await;
    let mut commands = rig.bus.commands().await.unwrap();
    let unfinished = Some(RefusalCode::UnfinishedRun);
    let (response, proposed) = start_run(&rig, &mut commands, "two", unfinished).await;
    assert_eq!(
        response.unwrap(),
        pb::StartRunResponse {
            run: RUN.into(),
            attached: true
        }
    );
    assert_eq!(
        (stored(&rig, RUN), stored(&rig, &proposed)),
        (Some("two".into()), None)
    );
}

#[tokio::test]
async fn a_refusal_keeps_its_words_and_leaves_no_environment() {
    let rig = Rig::new(None).await;
    let mut commands = rig.bus.commands().await.unwrap();
    for (refusal, code) in [
        (RefusalCode::Invalid, Code::InvalidArgument),
        (RefusalCode::NotFound, Code::NotFound),
        (RefusalCode::WrongState, Code::FailedPrecondition),
    ] {
        let (response, run) = start_run(&rig, &mut commands, "one", Some(refusal)).await;
        let status = response.unwrap_err();
        assert_eq!(
            (status.code(), status.message()),
            (code, "not now:\n100% “no”")
        );
        assert_eq!(stored(&rig, &run), None);
    }
}

#[tokio::test]
async fn a_write_becomes_a_command_with_whole_ids() {
    let rig = Rig::started().await;
    rig.tell(ask(ASK, TASK, "Which?")).await;
    let mut commands = rig.bus.commands().await.unwrap();
    let (settlement, text, unseen) = (pb::Settlement::Answer.into(), "this".to_owned(), true);
    let request = pb::SettleAskRequest {
        write: write("w"),
        ask: "1".into(),
        settlement,
        text: text.clone(),
        unseen,
    };
    let scheduler = async {
        let command = commands.next().await.unwrap();
        answer(&rig, &command, None).await;
        command.message
    };
    let mut client = rig.client();
    let (response, command) = tokio::join!(client.settle_ask(request), scheduler);
    assert_eq!(
        response.unwrap().into_inner(),
        pb::SettleAskResponse {
            run: RUN.into(),
            ask: ASK.into()
        }
    );
    assert_eq!(
        (&*command.project, &*command.id, &*command.actor),
        (PROJECT, "w", "tester")
    );
    let settle = pb::SettleAsk {
        ask: ASK.into(),
        settlement,
        text,
        unseen,
    };
    assert_eq!(command.kind, Some(Kind::SettleAsk(settle)));
}
