use futures::TryStreamExt;
use subcrew_proto::{self as pb, Outcome, Role, RunState, Stage};
use tonic::Streaming;

use super::{rig::Rig, story::*};

type Pieces = Streaming<pb::ReadTranscriptResponse>;

async fn open(rig: &Rig, follow: bool) -> Pieces {
    let request = pb::ReadTranscriptRequest {
        project: PROJECT.into(),
        node: "1".into(),
        follow,
    };
    rig.client()
        .read_transcript(request)
        .await
        .unwrap()
        .into_inner()
}

/// The start of a turn reads `[lease role round]`.
fn shown(piece: pb::ReadTranscriptResponse) -> String {
    if piece.data.is_empty() {
        return format!("[{} {:?} {}]", piece.lease, piece.role(), piece.round);
    }
    String::from_utf8(piece.data).unwrap()
}

async fn expect(pieces: &mut Pieces, expected: &[&str]) {
    for expected in expected {
        assert_eq!(shown(pieces.message().await.unwrap().unwrap()), *expected);
    }
}

async fn rest(pieces: Pieces) -> String {
    pieces.map_ok(shown).try_collect().await.unwrap()
}

async fn say(rig: &Rig, lease: u32, text: &'static str) {
    let appended = rig.bus.append_transcript(PROJECT, lease, text.into());
    appended.await.unwrap();
}

async fn end(rig: &Rig, job: u32, lease: u32, text: &str) {
    let blob = rig.bus.put_blob(text.as_bytes()).await.unwrap();
    rig.tell([ended(job, lease, &blob)]).await;
}

#[tokio::test]
async fn turns_are_followed_as_they_are_written_and_read_the_same_afterwards() {
    let rig = Rig::started().await;
    let mut pieces = open(&rig, true).await;
    rig.tell([claimed(1, 1, Role::Implementer)]).await;
    say(&rig, 1, "died").await;
    expect(&mut pieces, &["[1 Implementer 0]", "died"]).await;

    rig.tell([claimed(1, 2, Role::Implementer)]).await;
    say(&rig, 2, "live, ").await;
    expect(&mut pieces, &["[2 Implementer 0]", "live, "]).await;
    end(&rig, 1, 2, "live, then stored").await;
    expect(&mut pieces, &["then stored"]).await;

    rig.tell([claimed(2, 3, Role::Unspecified), ended(2, 3, "")])
        .await;
    rig.tell([
        stage(Stage::SpecReview, 1),
        claimed(3, 4, Role::SpecReviewer),
    ])
    .await;
    say(&rig, 4, "reading").await;
    let all = "[1 Implementer 0]died[2 Implementer 0]live, then stored[4 SpecReviewer 1]reading";
    assert_eq!(rest(open(&rig, false).await).await, all);

    rig.tell([ended(3, 4, ""), closed(TASK, Outcome::Skipped, "")])
        .await;
    assert_eq!(rest(pieces).await, "[4 SpecReviewer 1]reading");
    assert_eq!(rest(open(&rig, true).await).await, all);
}

#[tokio::test]
async fn a_turn_whose_live_pieces_had_a_gap_is_sent_again_whole() {
    let rig = Rig::started().await;
    rig.tell([claimed(1, 1, Role::Implementer)]).await;
    say(&rig, 1, "two ").await;
    let mut pieces = open(&rig, true).await;
    expect(&mut pieces, &["[1 Implementer 0]", "two "]).await;
    end(&rig, 1, 1, "one two three").await;
    rig.tell([state(RunState::Failed)]).await;
    assert_eq!(rest(pieces).await, "[1 Implementer 0]one two three");
}
