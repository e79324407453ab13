use subcrew_projection::Page;
use subcrew_proto::{self as pb, IssueOrder, Settlement};

use super::story::*;
use crate::by_hand::SPAWN;

#[tokio::test]
async fn a_search_keeps_what_is_under_its_root_and_has_all_its_tags() {
    let mut crew = Crew::default();
    for (title, parent, tags) in [
        ("top", "", "plain"),
        ("mid", "top", "rare"),
        ("a", "mid", "common"),
        ("b", "mid", "common"),
        ("c", "mid", "common"),
        ("untagged", "mid", "plain"),
        ("outside", "", "common rare"),
    ] {
        crew.creates(title, parent, tags);
    }
    for (name, priority) in [("outside", 1), ("mid", 1), ("b", 2)] {
        crew.edits(name, |edit| edit.priority = Some(priority))
            .unwrap();
    }
    let story = Story::of(crew).await;
    let (newest, urgent) = (IssueOrder::Unspecified, IssueOrder::PriorityThenId);
    for (root, tags, order, expected) in [
        (Some("top"), &[][..], newest, &["c", "untagged"][..]),
        (Some("top"), &[], urgent, &["mid", "b"]),
        (Some("mid"), &[], urgent, &["mid", "b"]),
        (None, &["common"], newest, &["c", "outside"]),
        (Some("top"), &["common"], newest, &["b", "c"]),
        (Some("top"), &["rare"], newest, &["mid"]),
        (None, &["common", "rare"], newest, &["outside"]),
    ] {
        let filter = pb::ListIssuesRequest {
            root: root.map(|name| story.crew.id(name)),
            tags: tags.iter().map(|&tag| tag.into()).collect(),
            order: order.into(),
            ..Default::default()
        };
        let page = Page::new(2, "").unwrap();
        let (found, _) = story.stored().await.issues(&filter, &page).await.unwrap();
        let titles: Vec<_> = found.iter().map(|issue| &issue.title).collect();
        assert_eq!(titles, expected, "{filter:?}");
    }
}

#[tokio::test]
async fn a_runs_tasks_are_the_nodes_that_it_executes_or_has_yet_to_take_on() {
    let mut crew = Crew::with_root();
    crew.creates("taken", RUN, SPAWN);
    crew.runs_root().unwrap();
    crew.creates("of no kind", RUN, "loose");
    let tasks = Story::of(crew).await.run().await.tasks;
    let has = |title| tasks.iter().any(|task| task.title == title);
    assert!(has("taken") && has("of no kind") && !has(RUN), "{tasks:?}");
}

#[tokio::test]
async fn a_withdrawn_task_is_no_task_and_gives_up_its_key() {
    let mut start = pb::StartRun {
        goal: "Greet".into(),
        plan_blob: String::new(),
        accept_plan: false,
        ..start_run()
    };
    start.config.as_mut().unwrap().check.clear();
    let mut crew = Crew::default();
    crew.send(Command::StartRun(start)).unwrap();
    let plan =
        |crew: &mut Crew| crew.advises(RUN, "# Plan\nSTATUS: PLANNED", &[task("1", &[], &[])]);
    plan(&mut crew);
    crew.settle(RUN, Settlement::Answer, "Again.").unwrap();
    plan(&mut crew);
    let (again, mut story) = (crew.id("1"), Story::of(crew).await);
    let keyed = story
        .run()
        .await
        .tasks
        .into_iter()
        .filter(|it| it.key == "1");
    assert_eq!(Vec::from_iter(keyed.map(|it| it.id)), [&*again]);
    assert_eq!(story.now().await.resolve_node("1").await.unwrap().id, again);
}
