//! Identifies a service's caller, before the request is read.

use std::task::{Context, Poll};

use tonic::{
    Status,
    body::Body,
    codegen::{BoxFuture, Service, http},
    server::NamedService,
};

use super::Access;
use crate::api::Api;

#[derive(Clone)]
pub struct Guard<S> {
    service: S,
    access: Access,
    api: Api,
}

impl<S> Guard<S> {
    pub fn new(service: S, access: Access, api: &Api) -> Self {
        let api = api.clone();
        Self {
            service,
            access,
            api,
        }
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
        let Self {
            mut service,
            access,
            api,
        } = self.clone();
        let token = bearer(request.headers()).map(str::to_owned);
        Box::pin(async move {
            match access
                .identify(token.as_deref(), &api.bus, &api.projection)
                .await
            {
                Ok(caller) => request.extensions_mut().insert(caller),
                Err(error) => return Ok(Status::from(error).into_http()),
            };
            service.call(request).await
        })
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
