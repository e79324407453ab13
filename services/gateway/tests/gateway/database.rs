//! A projection that does not match the log.

use subcrew_bus::Logged;
use subcrew_projection::Projection;
use subcrew_proto::{self as pb, subcrew_service_client::SubcrewServiceClient};

use super::{database_url, rig::*};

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
    rig.act(|crew| crew.claim("1")).await;
    assert_eq!(
        rig.run().await.unwrap().tasks[0].activity(),
        pb::Activity::Working
    );
}

#[tokio::test]
async fn the_rows_of_another_log_are_cleared_even_if_it_was_shorter() {
    let rig = Rig::started().await;
    let first = rig.act(|crew| crew.log[0].clone()).await;
    let own = &*first.command_id;
    for (command, position, is_kept) in [(own, 1, true), ("other", 1, false), (own, 99, false)] {
        let folder = tempfile::tempdir().unwrap();
        let url = database_url(&folder);
        let entry = pb::Entry {
            command_id: command.into(),
            actor: "stored".into(),
            ..first.clone()
        };
        let projection = Projection::open(&url).await.unwrap();
        projection
            .apply(&[Logged { position, entry }])
            .await
            .unwrap();
        projection.close().await;

        let stop = rig.shutdown.child_token();
        let (channel, gateway) = start_gateway(&rig.bus, &url, &stop, |_| {}).await;
        let request = pb::GetNodeRequest {
            project: PROJECT.into(),
            node: ROOT.into(),
        };
        let root = SubcrewServiceClient::new(channel).get_node(request).await;
        assert_eq!(root.unwrap().get_ref().events[0].actor == "stored", is_kept);
        stop.cancel();
        gateway.await.unwrap().unwrap();
    }
}
