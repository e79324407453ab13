//! Identifies a service's caller before the request is read, and ends the response if the caller's
//! token is withdrawn meanwhile.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use futures::FutureExt;
use http_body::Frame;
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;
use tonic::{
    Status,
    body::Body,
    codegen::{BoxFuture, Bytes, Service, http},
    server::NamedService,
};

use crate::{api::Api, error::Error};

#[derive(Clone)]
pub struct Guard<S> {
    service: S,
    api: Api,
}

impl<S> Guard<S> {
    pub fn new(service: S, api: &Api) -> Self {
        let api = api.clone();
        Self { service, api }
    }
}

impl<S: NamedService> NamedService for Guard<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<http::Request<Body>> for Guard<S>
where
    S: Service<http::Request<Body>, Response = http::Response<Body>> + Clone + Send + 'static,
    S::Future: Send,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<S::Response, S::Error>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        let Self { mut service, api } = self.clone();
        let token = bearer(request.headers()).map(str::to_owned);
        Box::pin(async move {
            let caller = match api.identify(token.as_deref()).await {
                Ok(caller) => caller,
                Err(error) => return Ok(Status::from(error).into_http()),
            };
            request.extensions_mut().insert(caller.clone());
            let response = service.call(request).await?;
            // A task of its own, so that a client that has stopped reading holds no connection
            // to the database.
            let watch = move || tokio::spawn(async move { api.await_revocation(&caller).await });
            let withdrawn = async move { AbortOnDropHandle::new(watch()).await };
            let withdrawn = Some(withdrawn.boxed());
            Ok(response.map(|body| Body::new(Revocable { body, withdrawn })))
        })
    }
}

struct Revocable {
    body: Body,
    /// None once it has ended the response.
    withdrawn: Option<futures::future::BoxFuture<'static, Result<Error, JoinError>>>,
}

impl http_body::Body for Revocable {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let Some(withdrawn) = &mut self.withdrawn else {
            return Poll::Ready(None);
        };
        let Poll::Ready(why) = withdrawn.poll_unpin(context) else {
            return Pin::new(&mut self.body).poll_frame(context);
        };
        self.withdrawn = None;
        let status = why.map_or_else(|fault| Status::internal(fault.to_string()), Status::from);
        let mut trailers = http::HeaderMap::new();
        let added = status.add_header(&mut trailers);
        Poll::Ready(Some(added.map(|()| Frame::trailers(trailers))))
    }

    fn is_end_stream(&self) -> bool {
        self.withdrawn.is_none() || self.body.is_end_stream()
    }
}

fn bearer(headers: &http::HeaderMap) -> Option<&str> {
    let (scheme, token) = headers
        .get("authorization")?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}
