use subcrew_projection::{Error, Result};
use subcrew_proto::{Settlement, event::Kind};

use super::story::*;

const LATER: &str = "sc-00000000";

async fn node(story: &Story, reference: &str) -> Result<String> {
    Ok(story.stored().await.resolve_node(reference).await?.id)
}

#[tokio::test]
async fn a_project_without_runs_says_so() {
    let mut story = Story::of(Crew::default()).await;
    story.add_project("other").await;
    let run = story.stored().await.resolve_run("").await;
    for error in [run.unwrap_err(), node(&story, ROOT).await.unwrap_err()] {
        assert!(matches!(error, Error::NotFound(text) if text.contains("no runs yet")));
    }
}

#[tokio::test]
async fn a_run_is_the_latest_or_is_named_by_a_prefix() {
    let mut crew = one_task();
    start(&mut crew, "sc-00000a00", &two());
    start(&mut crew, LATER, &two());
    let story = Story::of(crew).await;
    let mut now = story.stored().await;
    assert_eq!(now.resolve_run("").await.unwrap(), LATER);
    assert_eq!(now.resolve_run(ROOT).await.unwrap(), ROOT);
    assert_eq!(now.resolve_run("sc-00000a").await.unwrap(), "sc-00000a00");
    assert!(matches!(
        now.resolve_run("sc-0").await,
        Err(Error::Invalid(_))
    ));
    assert!(matches!(
        now.resolve_run(&story.crew.id("1")).await,
        Err(Error::NotFound(_))
    ));
}

#[tokio::test]
async fn a_node_is_an_id_then_a_key_in_the_latest_run_then_a_prefix() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("old", &[], &[])]);
    let (first, old) = (crew.id("1"), crew.id("old"));
    let (as_id, as_prefix) = (first.as_str(), &old[..9]);
    start(
        &mut crew,
        LATER,
        &["1", as_id, as_prefix].map(|key| task(key, &[], &[])),
    );
    let story = Story::of(crew).await;
    for (reference, id) in [
        ("1", story.crew.id("1")),
        (as_id, first.clone()),
        (as_prefix, story.crew.id(as_prefix)),
        (&old[..10], old.clone()),
    ] {
        assert_eq!(node(&story, reference).await.unwrap(), id);
    }
    assert_eq!(
        story.stored().await.resolve_node(as_id).await.unwrap().run,
        ROOT
    );
    for reference in ["old", "%", "sc-_", "sc-%1", "sc-\0", "' OR ''='"] {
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
    let tasks = Vec::from_iter((1..=7).map(|n| task(&n.to_string(), &[], &[])));
    let story = Story::of(Crew::running(&tasks)).await;
    let created = story
        .crew
        .events()
        .filter(|(_, it)| matches!(it, Kind::NodeCreated(_)));
    let mut ids = Vec::from_iter(created.map(|(id, _)| id.as_str()));
    ids.sort();
    let five = ids[..5].join(", ");
    assert_eq!(
        node(&story, "sc-").await.unwrap_err().to_string(),
        format!("\"sc-\" is ambiguous: it could be {five} and more; give the whole id")
    );
}

#[tokio::test]
async fn an_ask_is_found_through_its_node_and_a_repeat_finds_the_same_one() {
    let mut story = Story::of(one_task()).await;
    let resolve = async |story: &mut Story, reference: &str, command: &str| {
        let found = story.now().await.resolve_ask(reference, command).await;
        found.map(|found| found.id)
    };
    assert!(matches!(
        resolve(&mut story, "1", "new").await,
        Err(Error::WrongState(_))
    ));
    story.crew.asks_a_person("1", "First?");
    let first = story.crew.ask("1").0;
    assert_eq!(resolve(&mut story, "1", "new").await.unwrap(), first);
    story.crew.settle("1", Settlement::Answer, "This.").unwrap();
    let settling = story.crew.log.last().unwrap().command_id.clone();
    story.crew.asks_a_person("1", "Second?");
    let second = story.crew.ask("1").0;
    assert_eq!(resolve(&mut story, "1", &settling).await.unwrap(), first);
    assert_eq!(resolve(&mut story, "1", "new").await.unwrap(), second);
    assert_eq!(
        resolve(&mut story, &first[..9], "new").await.unwrap(),
        first
    );
}
