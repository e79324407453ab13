use futures::TryStreamExt;
use subcrew_proto as pb;
use tonic::Streaming;

use super::rig::*;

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

/// The start of a turn reads `[role round]`.
fn shown(piece: pb::ReadTranscriptResponse) -> String {
    if piece.data.is_empty() {
        return format!("[{:?} {}]", piece.role(), piece.round);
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

async fn say(rig: &Rig, job: &pb::Job, text: &'static str) {
    let appended = rig.bus.append_transcript(PROJECT, job.lease, text.into());
    appended.await.unwrap();
}

/// The implementer's turn ends well, with this transcript.
async fn end(rig: &Rig, job: &pb::Job, text: &str) {
    let transcript_blob = rig.bus.put_blob(text.as_bytes()).await.unwrap();
    let report = |crew: &mut Crew| {
        let done = Done::Implement(pb::ImplementReport {
            reply: DONE.into(),
            work: Some(crew.work()),
            edits: vec![adds("notes.txt")],
        });
        crew.report_whole(
            job,
            pb::Report {
                transcript_blob,
                ..done.into()
            },
        )
    };
    rig.act(report).await.unwrap();
}

#[tokio::test]
async fn turns_are_followed_as_they_are_written_and_read_the_same_afterwards() {
    let rig = Rig::started().await;
    let mut pieces = open(&rig, true).await;
    let job = rig.act(|crew| crew.claim("1")).await;
    say(&rig, &job, "died").await;
    expect(&mut pieces, &["[Implementer 0]", "died"]).await;

    let job = rig
        .act(|crew| crew.claim_as("1", "another", 1, 2).unwrap())
        .await;
    say(&rig, &job, "live, ").await;
    expect(&mut pieces, &["[Implementer 0]", "live, "]).await;
    end(&rig, &job, "live, then stored").await;
    expect(&mut pieces, &["then stored"]).await;

    rig.act(|crew| crew.does("1", Done::Check(check(true))))
        .await;
    let job = rig.act(|crew| crew.claim("1")).await;
    say(&rig, &job, "reading").await;
    let all = "[Implementer 0]died[Implementer 0]live, then stored[SpecReviewer 0]reading";
    assert_eq!(rest(open(&rig, false).await).await, all);

    rig.act(cancel).await;
    assert_eq!(rest(pieces).await, "[SpecReviewer 0]reading");
    assert_eq!(rest(open(&rig, true).await).await, all);
}

#[tokio::test]
async fn a_turn_whose_live_pieces_had_a_gap_is_sent_again_whole() {
    let rig = Rig::started().await;
    let job = rig.act(|crew| crew.claim("1")).await;
    say(&rig, &job, "two ").await;
    let mut pieces = open(&rig, true).await;
    expect(&mut pieces, &["[Implementer 0]", "two "]).await;
    end(&rig, &job, "one two three").await;
    rig.act(cancel).await;
    assert_eq!(rest(pieces).await, "[Implementer 0]one two three");
}
