use subcrew_projection::Page;
use subcrew_proto::{self as pb, IssueOrder, event::Kind};

use super::story::*;

fn by_hand(id: &str, parent: &str, tags: &[&str]) -> pb::Event {
    let created = pb::NodeCreated {
        parent: parent.into(),
        tags: tags.iter().map(|&tag| tag.into()).collect(),
        ..Default::default()
    };
    in_run("", vec![on(id, Kind::NodeCreated(created))]).remove(0)
}

#[tokio::test]
async fn a_large_subtree_or_a_common_tag_is_searched_as_a_small_one_is() {
    let mut story = Story::new().await;
    let mut events = vec![by_hand("top", "", &[]), by_hand("mid", "top", &["rare"])];
    events.extend((1000..3100).map(|n| by_hand(&format!("n{n}"), "mid", &["common"])));
    events.push(by_hand("untagged", "mid", &[]));
    events.push(by_hand("outside", "", &["common", "rare"]));
    story.tell(events).await;
    let (newest, by_id) = (IssueOrder::Unspecified, IssueOrder::PriorityThenId);
    for (root, tags, order, expected) in [
        (Some("top"), &[][..], newest, &["n3099", "untagged"][..]),
        (Some("top"), &[], by_id, &["mid", "n1000"]),
        (Some("mid"), &[], by_id, &["mid", "n1000"]),
        (None, &["common"], newest, &["n3099", "outside"]),
        (Some("top"), &["common"], newest, &["n3098", "n3099"]),
        (Some("top"), &["rare"], newest, &["mid"]),
        (None, &["common", "rare"], newest, &["outside"]),
    ] {
        let filter = pb::ListIssuesRequest {
            root: root.map(Into::into),
            tags: tags.iter().map(|&tag| tag.into()).collect(),
            order: order.into(),
            limit: 2,
            ..Default::default()
        };
        let page = Page::new(filter.limit, "").unwrap();
        let (found, _) = story.now().await.issues(&filter, &page).await.unwrap();
        let ids: Vec<_> = found.iter().map(|issue| &issue.id).collect();
        assert_eq!(ids, expected, "{filter:?}");
    }
}

#[tokio::test]
async fn a_runs_tasks_are_what_it_executes_and_has_not_withdrawn() {
    let mut story = Story::started().await;
    let adopted = pb::NodeAdopted {
        flow: pb::Flow::Research.into(),
        ..Default::default()
    };
    let withdrawn = pb::NodeClosed {
        withdrawn: true,
        ..Default::default()
    };
    story
        .tell([
            by_hand("sc-held", RUN, &["node:agent"]),
            on("sc-held", Kind::NodeAdopted(Default::default())),
            by_hand("sc-taken", RUN, &[]),
            on("sc-taken", Kind::NodeAdopted(adopted)),
            on(TASK, Kind::NodeClosed(withdrawn)),
            task("sc-again", "1"),
        ])
        .await;
    let tasks = story.run().await.tasks;
    let ids: Vec<_> = tasks.iter().map(|task| &task.id).collect();
    assert_eq!(ids, ["sc-taken", "sc-again"]);
    let found = story.now().await.resolve_node("1").await.unwrap();
    assert_eq!(found.id, "sc-again");
}
