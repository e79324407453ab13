use futures::{StreamExt, stream::BoxStream};
use prost::Message;
use subcrew_bus::Request;
use subcrew_host::Owner;
use subcrew_proto::{self as pb, RunState, answer};
use tonic::Code;

use super::rig::*;

type Commands = BoxStream<'static, Request<pb::Command>>;

fn write(id: &str) -> Option<pb::Write> {
    Some(pb::Write {
        seen_seq: 0,
        by_agent: false,
        project: PROJECT.into(),
        id: id.into(),
        actor: "tester".into(),
    })
}

/// Answers as a scheduler does, and returns the answer too.
async fn decide(rig: &Rig, command: &Request<pb::Command>) -> Result<pb::Accepted, pb::Refusal> {
    let decided = rig.act(|crew| crew.deliver(&command.message)).await;
    let kind = Some((decided.clone()).map_or_else(answer::Kind::Refusal, answer::Kind::Accepted));
    rig.bus.reply(command, &pb::Answer { kind }).await;
    decided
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

struct Start {
    response: tonic::Result<pb::StartRunResponse>,
    /// The id that the gateway proposed for the run.
    proposed: String,
    refusal: Option<pb::Refusal>,
}

/// Starts a run, always of the same plan, under the write `id`.
async fn start(rig: &Rig, commands: &mut Commands, id: &str, allow: &[&str]) -> Start {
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
    let usual = start_run();
    let request = pb::StartRunRequest {
        write: write(id),
        plan: Some(plan.clone()),
        environment: vec![variable],
        allow: allow.iter().map(|&class| class.into()).collect(),
        remote: usual.remote,
        base: usual.base,
        config: usual.config,
        accept_plan: true,
        ..Default::default()
    };
    let scheduler = async {
        let command = commands.next().await.unwrap();
        let Some(Command::StartRun(started)) = &command.message.kind else {
            panic!("{:?}", command.message);
        };
        assert_eq!(
            rig.bus.blob(&started.plan_blob).await.unwrap(),
            plan.encode_to_vec()
        );
        assert_eq!(stored(rig, &started.run).as_deref(), Some(id));
        (started.run.clone(), decide(rig, &command).await.err())
    };
    let mut client = rig.client();
    let (response, (proposed, refusal)) = tokio::join!(client.start_run(request), scheduler);
    let response = response.map(|response| response.into_inner());
    Start {
        response,
        proposed,
        refusal,
    }
}

#[tokio::test]
async fn a_run_keeps_its_environment_until_it_ends() {
    let rig = Rig::new(None).await;
    let mut commands = rig.bus.commands().await.unwrap();
    let first = start(&rig, &mut commands, "one", &[]).await;
    let (run, attached) = (first.proposed, false);
    let started = pb::StartRunResponse {
        run: run.clone(),
        attached,
        edited: false,
    };
    assert_eq!(first.response.unwrap(), started);

    let repeat = start(&rig, &mut commands, "one", &[]).await;
    assert_eq!(repeat.response.unwrap(), started);
    assert!(stored(&rig, &run).is_some());
    rig.act(cancel).await;
    assert_eq!(rig.run().await.unwrap().state(), RunState::Cancelled);
    assert_eq!(stored(&rig, &run), None);
    start(&rig, &mut commands, "one", &[])
        .await
        .response
        .unwrap();
    assert_eq!(stored(&rig, &run), None);
}

#[tokio::test]
async fn a_run_that_fails_just_before_a_retry_keeps_its_environment_unless_that_is_refused() {
    let rig = Rig::new(None).await;
    let mut commands = rig.bus.commands().await.unwrap();
    let run = start(&rig, &mut commands, "one", &[]).await.proposed;
    let tasks = vec![task("1", &[], &[]), task("2", &[], &["1"])];
    rig.act(|crew| {
        crew.does(
            RUN,
            Done::Plan(pb::PlanReport {
                tasks,
                ..Default::default()
            }),
        );
        crew.does(RUN, Done::Check(check(true)));
    })
    .await;
    // Only the task that has failed can be retried.
    for (node, code) in [("1", Code::Ok), ("2", Code::FailedPrecondition)] {
        let request = pb::RetryNodeRequest {
            write: write(""),
            node: node.into(),
            environment: Vec::new(),
        };
        let scheduler = async {
            let command = commands.next().await.unwrap();
            rig.act(|crew| crew.fails("1")).await;
            assert_eq!(rig.run().await.unwrap().state(), RunState::Failed);
            decide(&rig, &command).await
        };
        let mut client = rig.client();
        let (response, _) = tokio::join!(client.retry_node(request), scheduler);
        assert_eq!(response.map_or_else(|it| it.code(), |_| Code::Ok), code);
        assert_eq!(stored(&rig, &run).is_some(), code == Code::Ok);
    }
}

#[tokio::test]
async fn a_start_of_an_unfinished_plan_attaches_and_renews_the_environment() {
    let rig = Rig::new(None).await;
    let mut commands = rig.bus.commands().await.unwrap();
    let run = start(&rig, &mut commands, "one", &[]).await.proposed;
    let second = start(&rig, &mut commands, "two", &[]).await;
    assert_eq!(
        (stored(&rig, &run), stored(&rig, &second.proposed)),
        (Some("two".into()), None)
    );
    let attached = true;
    assert_eq!(
        second.response.unwrap(),
        pb::StartRunResponse {
            run,
            attached,
            edited: false
        }
    );
}

#[tokio::test]
async fn a_refusal_keeps_its_words_and_leaves_no_environment() {
    let rig = Rig::new(None).await;
    let mut commands = rig.bus.commands().await.unwrap();
    let refused = start(&rig, &mut commands, "one", &["100% “no”"]).await;
    let (status, words) = (
        refused.response.unwrap_err(),
        refused.refusal.unwrap().message,
    );
    assert!(words.contains("100% “no”"), "{words}");
    assert_eq!(
        (status.code(), status.message()),
        (Code::InvalidArgument, &*words)
    );
    assert_eq!(stored(&rig, &refused.proposed), None);
}

#[tokio::test]
async fn a_write_becomes_a_command_with_whole_ids() {
    let rig = Rig::started().await;
    rig.act(|crew| crew.asks_a_person("1", "Which?")).await;
    let ask = rig.act(|crew| crew.ask("1").0).await;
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
        decide(&rig, &command).await.unwrap();
        command.message
    };
    let mut client = rig.client();
    let (response, command) = tokio::join!(client.settle_ask(request), scheduler);
    let response = response.unwrap().into_inner();
    assert_eq!((&*response.run, &response.ask), (ROOT, &ask));
    assert_eq!(
        (&*command.project, &*command.id, &*command.actor),
        (PROJECT, "w", "tester")
    );
    let settle = pb::SettleAsk {
        ask,
        settlement,
        text,
        unseen,
    };
    assert_eq!(command.kind, Some(Command::SettleAsk(settle)));
    assert_eq!(rig.run().await.unwrap().asks, []);
}
