//! Sharing, losing and rebuilding the rows.

use futures::{StreamExt, stream};
use subcrew_bus::Logged;
use subcrew_projection::{Page, Projection};
use subcrew_proto::{self as pb, Outcome, Role, Stage, event::Kind};

use super::{rig::Rig, story::*};
use crate::follow::clear_if_foreign;

fn posted(topic: &str, body: &str) -> pb::Event {
    let message = pb::MessagePosted {
        topic: topic.into(),
        body: body.into(),
        ..Default::default()
    };
    on(TASK, Kind::MessagePosted(message))
}

fn edited(text: &str) -> pb::Event {
    let edited = pb::NodeEdited {
        title: text.into(),
        body: text.into(),
        tags: vec![text.into(), "kept".into()],
        ..Default::default()
    };
    on(TASK, Kind::NodeEdited(edited))
}

/// Each event in an entry of its own, and many that undo or repeat an earlier one.
async fn eventful() -> Story {
    let mut story = Story::started().await;
    let requested = |job| {
        let requested = pb::JobRequested {
            job,
            ..Default::default()
        };
        on(TASK, Kind::JobRequested(requested))
    };
    let blocker = || "sc-other".to_owned();
    let unblocked = Kind::EdgeRemoved(pb::EdgeRemoved { blocker: blocker() });
    let events = vec![
        task(&blocker(), "2"),
        edge(TASK, &blocker()),
        on(TASK, unblocked),
        edge(TASK, &blocker()),
        edited("first"),
        edited("second"),
        stage(Stage::Implement, 1),
        requested(1),
        claimed(1, 1, Role::Implementer),
        claimed(1, 2, Role::Implementer),
        ended(1, 2, "blob"),
        requested(2),
        posted("news", "one"),
        posted("news", "two"),
    ];
    let closing = vec![closed(ASK, Outcome::Success, "")];
    for event in [events, ask(ASK, TASK, "Which?"), closing].concat() {
        story.tell([event]).await;
    }
    story.tell_in("other", start(RUN)).await;
    story
}

async fn rebuild(story: &Story) -> Vec<String> {
    let log = stream::iter(story.log.clone()).boxed();
    story.projection.rebuild(log).finish().await.unwrap()
}

#[tokio::test]
async fn rows_built_in_one_batch_equal_those_built_entry_by_entry_and_damage_is_repaired() {
    let story = eventful().await;
    let before = story.run().await;
    assert_eq!(rebuild(&story).await, [""; 0]);

    story.meddle("UPDATE nodes SET title = 'wrong'").await;
    story.meddle("DELETE FROM edges").await;
    story
        .meddle("INSERT INTO tags VALUES ('demo', 'sc-none', 'stray')")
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
    story.tell([stage(Stage::Check, 7)]).await;
    assert_eq!(story.task().await.rounds, 7);
    log.unbounded_send(story.log[had].clone()).unwrap();
    assert_eq!(rebuild.finish().await.unwrap(), [""; 0]);
    assert_eq!(rebuild.position, story.projection.position());
}

#[tokio::test]
async fn gateways_that_share_a_database_apply_each_entry_once() {
    let told = eventful().await;
    let mut shared = Story::new().await;
    let second = Projection::open(&shared.url).await.unwrap();
    let follow = async |projection: &Projection, size| {
        for batch in told.log.chunks(size) {
            projection.apply(batch).await.unwrap();
        }
    };
    tokio::join!(follow(&shared.projection, 1), follow(&second, 3));
    assert_eq!(shared.run().await, told.run().await);
    shared.log.clone_from(&told.log);
    assert_eq!(rebuild(&shared).await, [""; 0]);
}

#[tokio::test]
async fn a_database_that_goes_back_is_not_read_until_it_is_filled_again() {
    let rig = Rig::started().await;
    let before = rig.run().await.unwrap();
    let other = Projection::open(&rig.database_url).await.unwrap();
    other.clear().await.unwrap();
    let refusal = rig.run().await.unwrap_err();
    assert_eq!(refusal.code(), tonic::Code::Unavailable);
    let after = loop {
        match rig.run().await {
            Ok(run) => break run,
            Err(status) => assert_eq!(status.code(), tonic::Code::Unavailable),
        }
    };
    assert_eq!(after, before);

    other.clear().await.unwrap();
    rig.tell([stage(Stage::Check, 3)]).await;
    assert_eq!(rig.run().await.unwrap().tasks[0].rounds, 3);
}

#[tokio::test]
async fn the_rows_of_another_log_are_cleared_even_if_it_was_shorter() {
    let rig = Rig::started().await;
    rig.tell([stage(Stage::Check, 0)]).await;
    for (command, position, kept) in [(1, 1, 1), (7, 1, 0), (3, 3, 0)] {
        let story = Story::new().await;
        let entry = entry(PROJECT, command, start(RUN));
        let batch = [Logged { position, entry }];
        story.projection.apply(&batch).await.unwrap();
        clear_if_foreign(&rig.bus, &story.projection).await.unwrap();
        assert_eq!(story.projection.position(), kept);
        assert_eq!(story.now().await.seq().await.unwrap() > 0, kept > 0);
    }
}

#[tokio::test]
async fn any_text_is_stored_as_it_is_and_names_sort_by_their_bytes() {
    let mut story = Story::started().await;
    let odd = "a\0b\x01\x01\x02\0'$1é";
    let names = ["a", "a\0", "a\0b", "a\x01", "a-b", "aB", "ab", "é"];
    let mut events = vec![edited(odd)];
    events.extend(names.map(|topic| posted(topic, odd)));
    story.tell(events).await;
    let (mut now, all) = (story.now().await, Page::default());
    let issue = now.issue(TASK).await.unwrap();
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
        let job = pb::JobRequested {
            job: 10 + n,
            ..Default::default()
        };
        let token = pb::TokenIssued {
            hash: n.to_string().repeat(64),
            ..Default::default()
        };
        let events = vec![
            posted("news", &n.to_string()),
            posted(&format!("topic {n}"), "text"),
            on(TASK, Kind::JobRequested(job)),
            on(TASK, Kind::TokenIssued(token)),
        ];
        story
            .tell([start(&format!("sc-{n}")), events].concat())
            .await;
        story.tell_in(&format!("p{n}"), start(RUN)).await;
    }
    let now = async || story.now().await;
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
