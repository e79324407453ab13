use std::{
    num::NonZeroU32,
    time::{Duration, SystemTime},
};

use prost::Message;
use sha2::{Digest, Sha256};
use subcrew_projection::ACCESS;
use subcrew_proto::{
    self as pb, TokenRole, admin_service_client::AdminServiceClient,
    issue_service_client::IssueServiceClient,
};
use tonic::{Code, Request, client::Grpc};

use super::rig::*;

const OWN: &str = "the gateway's own";

fn bearing<T>(token: Option<&str>, message: T) -> Request<T> {
    let mut request = Request::new(message);
    if let Some(token) = token {
        let value = format!("Bearer {token}").parse().unwrap();
        request.metadata_mut().insert("authorization", value);
    }
    request
}

/// A secret, and its hash.
fn secret() -> (String, String) {
    let secret = uuid::Uuid::new_v4().to_string();
    (secret.clone(), hex::encode(Sha256::digest(secret)))
}

impl Rig {
    /// Returns the secret and its hash.
    async fn issue(&self, role: TokenRole, projects: &[&str], expires_ms: i64) -> (String, String) {
        let (secret, hash) = secret();
        let issue = Command::IssueToken(pb::IssueToken {
            hash: hash.clone(),
            owner: "owner".into(),
            role: role.into(),
            projects: projects.iter().map(|&project| project.into()).collect(),
            expires_ms,
            ..Default::default()
        });
        self.act_in(ACCESS, |crew| crew.send(issue)).await.unwrap();
        (secret, hash)
    }

    async fn revoke(&self, hash: String) {
        let revoke = Command::RevokeToken(pb::RevokeToken { hash });
        // A token that was revoked at time 0 would read as never revoked.
        self.act_in(ACCESS, |crew| crew.now_ms = 1000).await;
        self.act_in(ACCESS, |crew| crew.send(revoke)).await.unwrap();
    }

    /// Makes any call with an empty request.
    async fn code(&self, path: &str, token: Option<&str>) -> Code {
        let mut client = Grpc::new(self.channel.clone());
        client.ready().await.unwrap();
        let codec = tonic_prost::ProstCodec::<(), ()>::default();
        let answer = client.server_streaming(bearing(token, ()), path.parse().unwrap(), codec);
        answer.await.map_or_else(|it| it.code(), |_| Code::Ok)
    }
}

/// The service and name of every call, from the descriptors.
fn calls() -> Vec<(String, String)> {
    let files = prost_types::FileDescriptorSet::decode(pb::DESCRIPTORS).unwrap();
    let services = files.file.into_iter().flat_map(|file| file.service);
    let calls = services.flat_map(|service| {
        let name = service.name().to_owned();
        let methods = service.method.into_iter();
        methods.map(move |method| (name.clone(), method.name().to_owned()))
    });
    calls.collect()
}

#[tokio::test]
async fn every_call_refuses_a_missing_wrong_revoked_expired_or_too_weak_token() {
    let rig = Rig::without_scheduler(Some(OWN)).await;
    rig.start_in(PROJECT).await;
    let token = async |role, projects| rig.issue(role, projects, 0).await.0;
    let viewer = token(TokenRole::Viewer, &[]).await;
    let operator = token(TokenRole::Operator, &[]).await;
    let admin = token(TokenRole::Admin, &[]).await;
    let elsewhere = token(TokenRole::Admin, &["other"]).await;
    let expired = rig.issue(TokenRole::Admin, &[], 1).await.0;
    let (revoked, hash) = rig.issue(TokenRole::Admin, &[], 0).await;
    let info = "/subcrew.v1.SubcrewService/GetInfo";
    assert_eq!(rig.code(info, Some(&revoked)).await, Code::Ok);
    rig.revoke(hash.clone()).await;
    let (subtree, subtree_hash) = secret();
    let issue = Command::IssueToken(pb::IssueToken {
        hash: subtree_hash,
        node: ROOT.into(),
        ..Default::default()
    });
    rig.act(|crew| crew.send(issue)).await.unwrap();

    let calls = calls();
    assert!(calls.len() > 40);
    for (service, call) in calls {
        let path = format!("/subcrew.v1.{service}/{call}");
        for token in [
            None,
            Some("wrong"),
            Some(&revoked),
            Some(&expired),
            Some(&hash),
        ] {
            let code = rig.code(&path, token).await;
            assert_eq!(code, Code::Unauthenticated, "{path} with {token:?}");
        }
        let is_for_all = ["GetInfo", "ReadBlob", "ListProjects", "FindProject"].contains(&&*call);
        let is_admins = service == "AdminService" && !is_for_all;
        let verbs = ["Find", "Get", "List", "Read", "Watch", "Validate"];
        let reads = verbs.iter().any(|verb| call.starts_with(verb));
        let is_about_tokens = is_admins && call.contains("Token");
        // An empty request names no project that a limited token has.
        for (who, token, is_allowed) in [
            ("viewer", &viewer, reads && !is_admins),
            ("operator", &operator, !is_admins),
            ("admin", &admin, true),
            ("subtree", &subtree, is_for_all),
            (
                "another project's admin",
                &elsewhere,
                is_for_all || is_about_tokens && call != "CreateToken",
            ),
        ] {
            let code = rig.code(&path, Some(token)).await;
            let is_refused = code == Code::PermissionDenied;
            assert_eq!(is_refused, !is_allowed, "{path} by {who}: {code:?}");
            let faults = [Code::Unauthenticated, Code::Unimplemented, Code::Internal];
            assert!(!faults.contains(&code), "{path} by {who}: {code:?}");
        }
    }
}

#[tokio::test]
async fn a_limited_token_sees_only_its_projects_and_their_tokens() {
    let rig = Rig::new(Some(OWN)).await;
    rig.start_in(PROJECT).await;
    rig.start_in("other").await;
    let (own, _) = rig.issue(TokenRole::Admin, &[PROJECT], 0).await;
    let (_, wider) = rig.issue(TokenRole::Viewer, &[PROJECT, "other"], 0).await;
    rig.issue(TokenRole::Viewer, &[], 0).await;
    let mut admin = AdminServiceClient::new(rig.channel.clone());
    for (token, projects, tokens) in [(&*own, &[PROJECT][..], 1), (OWN, &["other", PROJECT], 3)] {
        let listed = admin.list_projects(bearing(Some(token), Default::default()));
        let listed = listed.await.unwrap().into_inner().projects;
        assert_eq!(Vec::from_iter(listed.iter().map(|it| &it.id)), projects);
        let listed = admin.list_tokens(bearing(Some(token), Default::default()));
        assert_eq!(listed.await.unwrap().get_ref().tokens.len(), tokens);
    }
    let revoke = pb::RevokeTokenRequest {
        id: format!("tok-{}", &wider[..16]),
        ..Default::default()
    };
    let refusal = admin.revoke_token(bearing(Some(&own), revoke)).await;
    assert_eq!(refusal.unwrap_err().code(), Code::NotFound);

    for (token, project, code) in [
        (&*own, PROJECT, Code::Ok),
        (&own, "other", Code::PermissionDenied),
        (OWN, ACCESS, Code::InvalidArgument),
    ] {
        let request = pb::ListRunsRequest {
            project: project.into(),
            ..Default::default()
        };
        let answer = rig.client().list_runs(bearing(Some(token), request)).await;
        assert_eq!(answer.map_or_else(|it| it.code(), |_| Code::Ok), code);
    }
}

#[tokio::test]
async fn a_stream_ends_when_its_token_is_revoked_or_expires() {
    let rig = Rig::new(Some(OWN)).await;
    rig.start_in(PROJECT).await;
    let follow = async |token: &str| {
        let request = pb::ReadEventsRequest {
            project: PROJECT.into(),
            follow: true,
            ..Default::default()
        };
        let mut client = rig.client();
        let events = client.read_events(bearing(Some(token), request));
        let mut events = events.await?.into_inner();
        events.message().await?.unwrap();
        Ok::<_, tonic::Status>(events)
    };
    let (token, hash) = rig.issue(TokenRole::Viewer, &[], 0).await;
    let mut events = follow(&token).await.unwrap();
    rig.issue(TokenRole::Viewer, &[], 0).await;
    rig.act(|crew| crew.claim("1")).await;
    assert!(events.message().await.unwrap().is_some());
    rig.revoke(hash).await;
    let status = events.message().await.unwrap_err();
    assert_eq!(status.code(), Code::Unauthenticated);
    assert!(status.message().contains("was revoked"));

    // On a slow machine it expires before the stream begins, with the same words.
    let soon = subcrew_bus::unix_ms(SystemTime::now() + Duration::from_millis(500));
    let (token, _) = rig.issue(TokenRole::Viewer, &[], soon).await;
    let ending = async { follow(&token).await?.message().await };
    assert!(ending.await.unwrap_err().message().contains("has expired"));
}

#[tokio::test]
async fn a_caller_past_the_rate_or_the_size_is_refused_and_others_are_not() {
    let rig = Rig::limited(Some(OWN), NonZeroU32::new(1)).await;
    let (hasty, _) = rig.issue(TokenRole::Viewer, &[], 0).await;
    let info = "/subcrew.v1.SubcrewService/GetInfo";
    let codes = (0..100).map(|_| rig.code(info, Some(&hasty)));
    let codes = futures::future::join_all(codes).await;
    assert!(codes.contains(&Code::Ok) && codes.contains(&Code::ResourceExhausted));
    assert_eq!(rig.code(info, Some(OWN)).await, Code::Ok);

    let request = pb::GetIssueRequest {
        project: PROJECT.into(),
        issue: "x".repeat(8 << 20),
    };
    let mut issues = IssueServiceClient::new(rig.channel.clone());
    let refusal = issues.get_issue(bearing(Some(OWN), request)).await;
    assert_eq!(refusal.unwrap_err().code(), Code::OutOfRange);
}
