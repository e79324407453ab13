//! Many gRPC clients that create issues.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::join_all;
use sha2::{Digest, Sha256};
use subcrew_proto::{self as pb, issue_service_client::IssueServiceClient};
use subcrew_tests::world::World;

pub const CLIENTS: usize = 64;

/// The id that the commands give the world's repository.
pub fn project(world: &World) -> String {
    let dir = world.git(&["rev-parse", "--path-format=absolute", "--git-common-dir"]);
    hex::encode(&Sha256::digest(dir)[..8])
}

pub fn node(number: usize) -> pb::CreateNode {
    pb::CreateNode {
        title: format!("Issue {number}"),
        body: "What is wanted, and how to tell that it is done. ".repeat(4),
        priority: number as u32 % 5 + 1,
        ..Default::default()
    }
}

/// Each client has a connection of its own, and waits for one answer before it asks again.
pub async fn create_issues(url: &str, token: &str, project: &str, count: usize) {
    let next = AtomicUsize::new(0);
    let client = async || {
        let mut client = IssueServiceClient::connect(url.to_owned()).await.unwrap();
        while let number = next.fetch_add(1, Ordering::Relaxed)
            && number < count
        {
            let mut request = tonic::Request::new(pb::CreateIssueRequest {
                write: Some(pb::Write {
                    project: project.into(),
                    ..Default::default()
                }),
                create: Some(node(number)),
            });
            let bearer = format!("Bearer {token}").parse().unwrap();
            request.metadata_mut().insert("authorization", bearer);
            client.create_issue(request).await.unwrap();
        }
    };
    join_all((0..CLIENTS).map(|_| client())).await;
}
