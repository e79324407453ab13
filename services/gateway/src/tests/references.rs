use subcrew_projection::{Error, Result};
use subcrew_proto::Outcome;

use super::story::*;

const LATER: &str = "sc-00000000";

async fn node(story: &Story, reference: &str) -> Result<String> {
    Ok(story.now().await.resolve_node(reference).await?.id)
}

#[tokio::test]
async fn a_project_without_runs_says_so() {
    let mut story = Story::new().await;
    story.tell_in("other", start(RUN)).await;
    let run = story.now().await.resolve_run("").await;
    for error in [run.unwrap_err(), node(&story, RUN).await.unwrap_err()] {
        assert!(matches!(error, Error::NotFound(text) if text.contains("no runs yet")));
    }
}

#[tokio::test]
async fn a_run_is_the_latest_or_is_named_by_a_prefix() {
    let mut story = Story::started().await;
    story.tell(start("sc-00000a00")).await;
    story.tell(start(LATER)).await;
    let mut now = story.now().await;
    assert_eq!(now.resolve_run("").await.unwrap(), LATER);
    assert_eq!(now.resolve_run(RUN).await.unwrap(), RUN);
    assert_eq!(now.resolve_run("sc-00000a").await.unwrap(), "sc-00000a00");
    assert!(matches!(
        now.resolve_run("sc-0").await,
        Err(Error::Invalid(_))
    ));
    assert!(matches!(
        now.resolve_run(TASK).await,
        Err(Error::NotFound(_))
    ));
}

#[tokio::test]
async fn a_node_is_an_id_then_a_key_in_the_latest_run_then_a_prefix() {
    let mut story = Story::started().await;
    story.tell([task("sc-aa000002", "old")]).await;
    story.tell(start(LATER)).await;
    let tasks = vec![
        task("sc-c1", "1"),
        task("sc-d1", TASK),
        task("sc-e1", "sc-c"),
    ];
    story.tell(in_run(LATER, tasks)).await;
    for (reference, id) in [
        ("1", "sc-c1"),
        (TASK, TASK),
        ("sc-c", "sc-e1"),
        ("sc-d", "sc-d1"),
    ] {
        assert_eq!(node(&story, reference).await.unwrap(), id);
    }
    assert_eq!(story.now().await.resolve_node(TASK).await.unwrap().run, RUN);
    for reference in ["old", "%", "sc-d_", "sc-%1", "sc-d\0", "' OR ''='"] {
        let found = node(&story, reference).await;
        assert!(
            matches!(found, Err(Error::NotFound(_))),
            "{reference:?}: {found:?}"
        );
    }
    for reference in ["", &"x".repeat(100_000)] {
        assert!(matches!(
            node(&story, reference).await,
            Err(Error::Invalid(_))
        ));
    }
}

#[tokio::test]
async fn an_ambiguous_prefix_lists_up_to_five() {
    let mut story = Story::started().await;
    story
        .tell(
            (1..=7)
                .map(|n| task(&format!("sc-f{n}"), ""))
                .collect::<Vec<_>>(),
        )
        .await;
    assert_eq!(
        node(&story, "sc-f").await.unwrap_err().to_string(),
        "\"sc-f\" is ambiguous: it could be sc-f1, sc-f2, sc-f3, sc-f4, sc-f5 and more; give the whole id"
    );
}

#[tokio::test]
async fn an_ask_is_found_through_its_node_and_a_repeat_finds_the_same_one() {
    let mut story = Story::started().await;
    let resolve = async |story: &Story, reference, command| {
        let found = story.now().await.resolve_ask(reference, command).await;
        found.map(|found| found.id)
    };
    assert!(matches!(
        resolve(&story, "1", "new").await,
        Err(Error::WrongState(_))
    ));
    story.tell(ask(ASK, TASK, "First?")).await;
    assert_eq!(resolve(&story, "1", "command-4").await.unwrap(), ASK);
    story.tell([closed(ASK, Outcome::Success, "")]).await;
    story.tell(ask("sc-second", TASK, "Second?")).await;
    assert_eq!(resolve(&story, "1", "command-4").await.unwrap(), ASK);
    assert_eq!(resolve(&story, "1", "new").await.unwrap(), "sc-second");
    assert_eq!(resolve(&story, "sc-bb", "new").await.unwrap(), ASK);
}
