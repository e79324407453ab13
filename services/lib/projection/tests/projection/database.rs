//! Sharing, losing and rebuilding the rows.

use futures::{StreamExt, stream};
use subcrew_projection::{Page, Projection};
use subcrew_proto::{self as pb, Link, Settlement, Stage, TokenRole};

use super::story::*;

fn post(crew: &mut Crew, topic: &str, body: &str) {
    let post = pb::PostMessage {
        topic: topic.into(),
        body: body.into(),
        author: "a".into(),
    };
    crew.send(Command::PostMessage(post)).unwrap();
}

fn edit(crew: &mut Crew, name: &str, text: &str) {
    let change = |edit: &mut pb::EditNode| {
        (edit.title, edit.body) = (Some(text.into()), Some(text.into()));
        edit.tags = Some(pb::edit_node::Tags {
            tags: vec![text.into(), "kept".into()],
        });
    };
    crew.edits(name, change).unwrap();
}

/// Many of its commands undo or repeat an earlier one.
async fn eventful() -> Story {
    let mut crew = Crew::running(&two());
    crew.creates("a", "", "loose");
    crew.creates("b", "", "loose");
    for remove in [false, true, false] {
        crew.links("a", Link::Blocks, "b", remove).unwrap();
    }
    for text in ["first", "second"] {
        edit(&mut crew, "a", text);
        post(&mut crew, "news", text);
    }
    crew.asks_a_person("1", "Which?");
    crew.settle("1", Settlement::Answer, "This.").unwrap();
    crew.claim("1");
    crew.claim_as("1", "another", 1, 2).unwrap();
    let mut story = Story::of(crew).await;
    story.add_project("other").await;
    story
}

async fn rebuild(story: &Story) -> Vec<String> {
    let log = stream::iter(story.log.clone()).boxed();
    story.projection.rebuild(log).finish().await.unwrap()
}

#[tokio::test]
async fn rows_built_in_one_batch_equal_those_built_entry_by_entry_and_damage_is_repaired() {
    let mut story = eventful().await;
    let before = story.run().await;
    assert_eq!(rebuild(&story).await, [""; 0]);

    story.meddle("UPDATE nodes SET title = 'wrong'").await;
    story.meddle("DELETE FROM edges").await;
    story
        .meddle("INSERT INTO tags VALUES ('p', 'sc-none', 'stray')")
        .await;
    assert_ne!(story.run().await, before);
    assert_eq!(rebuild(&story).await, ["nodes", "tags", "edges"]);
    assert_eq!(story.run().await, before);
    assert_eq!(rebuild(&story).await, [""; 0]);
}

#[tokio::test]
async fn reads_and_writes_go_on_during_a_rebuild_and_it_catches_up_with_them() {
    let mut story = eventful().await;
    let (log, entries) = futures::channel::mpsc::unbounded();
    let mut rebuild = story.projection.rebuild(entries.boxed());
    let had = story.log.len();
    for logged in &story.log {
        log.unbounded_send(logged.clone()).unwrap();
    }
    rebuild.step(3).await.unwrap();
    story.crew.replies("2", DONE);
    assert_eq!(story.node("2").await.stage(), Stage::Check);
    for logged in &story.log[had..] {
        log.unbounded_send(logged.clone()).unwrap();
    }
    assert_eq!(rebuild.finish().await.unwrap(), [""; 0]);
    assert_eq!(rebuild.position, story.projection.position());
}

#[tokio::test]
async fn gateways_that_share_a_database_apply_each_entry_once() {
    let told = eventful().await;
    let mut shared = Story::of(Crew::default()).await;
    let second = Projection::open(&shared.url).await.unwrap();
    let follow = async |projection: &Projection, size| {
        for batch in told.log.chunks(size) {
            projection.apply(batch).await.unwrap();
        }
    };
    tokio::join!(follow(&shared.projection, 1), follow(&second, 3));
    let run = async |story: &Story| story.stored().await.run(ROOT).await.unwrap();
    assert_eq!(run(&shared).await, run(&told).await);
    shared.log.clone_from(&told.log);
    assert_eq!(rebuild(&shared).await, [""; 0]);
}

#[tokio::test]
async fn any_text_is_stored_as_it_is_and_names_sort_by_their_bytes() {
    let mut story = Story::of(Crew::with_root()).await;
    let odd = "a\0b\x01\x01\x02\0'$1é";
    let names = ["a", "a\0", "a\0b", "a\x01", "a-b", "aB", "ab", "é"];
    edit(&mut story.crew, RUN, odd);
    for topic in names {
        post(&mut story.crew, topic, odd);
    }
    let (mut now, all) = (story.now().await, Page::default());
    let issue = now.issue(&story.crew.id(RUN)).await.unwrap();
    assert_eq!([&issue.title, &issue.body, &issue.tags[0]], [odd; 3]);
    assert_eq!(now.messages("a\0", &all).await.unwrap().0[0].body, odd);
    for (prefix, expected) in [("", &names[..]), ("a\0", &names[1..3])] {
        let (topics, _) = now.topics(prefix, &all).await.unwrap();
        let found = Vec::from_iter(topics.iter().rev().map(|it| &it.topic));
        assert_eq!(found, expected);
    }
}

#[tokio::test]
async fn pages_together_are_the_whole_list() {
    /// Joins the pages of two items, each before the last one if they go `backwards`.
    async fn check<T: PartialEq + std::fmt::Debug>(
        backwards: bool,
        list: impl AsyncFn(Page) -> sqlx::Result<(Vec<T>, String)>,
    ) {
        let (whole, end) = list(Page::default()).await.unwrap();
        assert!(whole.len() > 2 && end.is_empty());
        let (mut joined, mut token) = (Vec::new(), String::new());
        loop {
            let (items, next) = list(Page::new(2, &token).unwrap()).await.unwrap();
            assert!((1..=2).contains(&items.len()));
            let at = if backwards { 0 } else { joined.len() };
            joined.splice(at..at, items);
            token = next;
            if token.is_empty() {
                break assert_eq!(joined, whole);
            }
        }
    }

    let mut story = eventful().await;
    for n in [4, 1, 3, 2] {
        start(&mut story.crew, &format!("sc-0000001{n}"), &two());
        post(&mut story.crew, "news", &n.to_string());
        post(&mut story.crew, &format!("topic {n}"), "text");
        let token = pb::IssueToken {
            hash: n.to_string().repeat(64),
            owner: "owner".into(),
            role: TokenRole::Viewer.into(),
            ..Default::default()
        };
        story.crew.send(Command::IssueToken(token)).unwrap();
        story.add_project(&format!("p{n}")).await;
    }
    let now = async || story.stored().await;
    check(false, async |page| now().await.runs(&page).await).await;
    check(false, async |page| now().await.jobs(&page).await).await;
    check(false, async |page| now().await.projects(&[], &page).await).await;
    check(false, async |page| now().await.topics("", &page).await).await;
    check(true, async |page| now().await.messages("news", &page).await).await;
    check(false, async |page| {
        now().await.tokens(|_| true, &page).await
    })
    .await;
    for order in 0..3 {
        let filter = pb::ListIssuesRequest {
            order,
            ..Default::default()
        };
        let issues = async |page| now().await.issues(&filter, &page).await;
        check(order == 0, issues).await;
    }
    assert!(Page::new(2, "next").is_err());
}
