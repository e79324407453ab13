//! The gRPC services as a browser's token may use them, and their refusals as HTTP's.

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use futures::TryStreamExt;
use subcrew_proto::{
    self as pb, MAX_MESSAGE_BYTES, admin_service_client::AdminServiceClient,
    issue_service_client::IssueServiceClient, subcrew_service_client::SubcrewServiceClient,
};
use tonic::{
    Code, Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, Routes, interceptor::InterceptedService},
};

/// The gRPC services, as the bearer of a browser's token.
pub struct Browser(InterceptedService<Routes, Authorization>);

#[derive(Clone)]
pub struct Authorization(AsciiMetadataValue);

impl Interceptor for Authorization {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request
            .metadata_mut()
            .insert("authorization", self.0.clone());
        Ok(request)
    }
}

impl Browser {
    /// A gateway that has no token of its own takes gRPC calls without one, but never a browser's.
    pub fn new(grpc: Routes, authorization: &str) -> Result<Self, HttpError> {
        let token = authorization.strip_prefix("Bearer ").unwrap_or_default();
        match authorization.parse() {
            Ok(value) if !token.trim().is_empty() => {
                Ok(Self(InterceptedService::new(grpc, Authorization(value))))
            }
            _ => Err(Status::unauthenticated("the board needs a token").into()),
        }
    }

    pub fn runs(&self) -> SubcrewServiceClient<InterceptedService<Routes, Authorization>> {
        SubcrewServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn issues(&self) -> IssueServiceClient<InterceptedService<Routes, Authorization>> {
        IssueServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn admin(&self) -> AdminServiceClient<InterceptedService<Routes, Authorization>> {
        AdminServiceClient::new(self.0.clone())
    }

    pub async fn run(&self, project: &str, run: &str) -> Result<pb::Run, Status> {
        let (project, run) = (project.into(), run.into());
        let found = self
            .runs()
            .get_run(pb::GetRunRequest { project, run })
            .await?;
        Ok(found.into_inner().run.unwrap_or_default())
    }

    /// With its events, and those of the asks about it.
    pub async fn node(
        &self,
        project: &str,
        node: &str,
    ) -> Result<(pb::Node, Vec<pb::LoggedEvent>), Status> {
        let (project, node) = (project.into(), node.into());
        let found = self
            .runs()
            .get_node(pb::GetNodeRequest { project, node })
            .await?
            .into_inner();
        Ok((found.node.unwrap_or_default(), found.events))
    }

    /// All of a run's events so far.
    pub async fn events(&self, project: &str, run: &str) -> Result<Vec<pb::LoggedEvent>, Status> {
        let request = pb::ReadEventsRequest {
            project: project.into(),
            run: run.into(),
            ..Default::default()
        };
        let pages = self.runs().read_events(request).await?.into_inner();
        pages.map_ok(|page| page.events).try_concat().await
    }

    /// Nothing for an empty name.
    pub async fn blob(&self, name: &str) -> Result<Vec<u8>, Status> {
        let request = pb::ReadBlobRequest { blob: name.into() };
        let chunks = self.runs().read_blob(request).await?.into_inner();
        chunks.map_ok(|chunk| chunk.data).try_concat().await
    }

    pub async fn text(&self, blob: &str) -> Result<String, Status> {
        match self.blob(blob).await {
            Err(status) if status.code() == Code::NotFound => Ok(subcrew_view::text::FREED.into()),
            bytes => Ok(String::from_utf8_lossy(&bytes?).into()),
        }
    }
}

impl FromRequestParts<Routes> for Browser {
    type Rejection = HttpError;

    async fn from_request_parts(request: &mut Parts, grpc: &Routes) -> Result<Self, HttpError> {
        let authorization = request.headers.get(header::AUTHORIZATION);
        let authorization = authorization.and_then(|value| value.to_str().ok());
        Self::new(grpc.clone(), authorization.unwrap_or_default())
    }
}

pub struct HttpError(Status);

impl From<Status> for HttpError {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let message = self.0.message().to_owned();
        let status = match self.0.code() {
            Code::Unauthenticated => {
                let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
                return (StatusCode::UNAUTHORIZED, challenge, message).into_response();
            }
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::FailedPrecondition => StatusCode::CONFLICT,
            Code::Unavailable | Code::ResourceExhausted => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, message).into_response()
    }
}
