//! What each call needs to be allowed, and in which project.

use subcrew_proto as pb;

#[derive(Clone, Copy)]
pub enum Permission {
    Read,
    /// To change issues, and to post.
    Work,
    /// To start and steer runs, and to settle asks.
    Steer,
    /// To make a subtree's token.
    Grant,
    /// To manage jobs and tokens.
    Administer,
    /// To manage what all projects share.
    Cluster,
}

pub trait Call {
    const PERMISSION: Permission;
    fn project(&self) -> Option<&str>;
}

macro_rules! calls {
    ($need:ident, |$call:pat_param| $project:expr, $($request:ident),*) => {$(
        impl Call for pb::$request {
            const PERMISSION: Permission = Permission::$need;
            fn project(&self) -> Option<&str> {
                let $call = self;
                $project
            }
        }
    )*};
}

fn written(write: &Option<pb::Write>) -> Option<&str> {
    Some(write.as_ref().map_or("", |write| &write.project))
}

// A blob's name is its content's hash, which only its project's events tell.
calls!(Read, |_| None, GetInfoRequest, ReadBlobRequest);
// These show and change only what the caller's projects cover.
calls!(Read, |_| None, ListProjectsRequest, FindProjectRequest);
calls!(
    Administer,
    |_| None,
    CreateTokenRequest,
    ListTokensRequest,
    RevokeTokenRequest
);
calls! {
    Read, |call| Some(&call.project),
    GetUsageRequest,
    GetRunRequest, WatchRunRequest, GetNodeRequest, ReadEventsRequest, ReadTranscriptRequest,
    GetIssueRequest, ListIssuesRequest, ValidateIssueRequest, ListMessagesRequest, ListTopicsRequest,
    ListSchedulesRequest, ListRunsRequest
}
calls! {
    Work, |call| written(&call.write),
    CreateIssueRequest, UpdateIssueRequest, ClaimIssueRequest, OpenIssueRequest, CloseIssueRequest,
    LinkIssuesRequest, CreateMessageRequest
}
calls! {
    Steer, |call| written(&call.write),
    StartRunRequest, CancelRunRequest, SettleAskRequest, RetryNodeRequest, SkipNodeRequest,
    PauseRunRequest, ResumeRunRequest, AllowRisksRequest, FinishRunRequest, RunErrandRequest,
    AddScheduleRequest, RemoveScheduleRequest
}
calls! {
    Steer, |call| written(&call.write),
    TellNodeRequest, AmendRunRequest, ReviseRunRequest, TakeNodeRequest, SubmitWorkRequest,
    SyncRunRequest
}
calls!(Steer, |call| written(&call.write), ProposeRunRequest);
// It reads with the forge's token, which may see more than a viewer should.
calls!(Steer, |call| Some(&call.project), InspectForgeRequest);
calls!(Grant, |call| written(&call.write), CreateScopedTokenRequest);
calls!(Administer, |call| Some(&call.project), ListJobsRequest);
calls!(
    Administer,
    |call| written(&call.write),
    RetryJobRequest,
    CancelJobRequest
);
calls! {
    Cluster, |_| None,
    ListHostsRequest, ListQueuesRequest, DrainHostRequest, RebuildProjectionRequest
}
