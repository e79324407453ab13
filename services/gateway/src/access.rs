//! Who may call: the bearer of the token.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tonic::{Request, Status, service::Interceptor};

#[derive(Clone)]
pub struct Access {
    /// Digests are compared, so that the time taken does not show the token's length either.
    digest: Option<[u8; 32]>,
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token.trim()).into()
}

impl Access {
    pub fn new(token: Option<&str>, address: SocketAddr) -> Result<Self> {
        let token = token.filter(|token| !token.trim().is_empty());
        ensure!(
            token.is_some() || address.ip().to_canonical().is_loopback(),
            "the gateway does not listen on {address} without a token, because whoever can call it \
             can run commands; set SUBCREW_TOKEN, or listen on 127.0.0.1"
        );
        Ok(Self {
            digest: token.map(digest),
        })
    }
}

impl Interceptor for Access {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let Some(expected) = self.digest else {
            return Ok(request);
        };
        let header = request.metadata().get("authorization");
        let presented = header
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        match presented {
            Some((_, token)) if bool::from(digest(token).ct_eq(&expected)) => Ok(request),
            Some(_) => Err(Status::unauthenticated(
                "the token is not this gateway's; check SUBCREW_TOKEN",
            )),
            None => Err(Status::unauthenticated(
                "the call has no `authorization: Bearer TOKEN` header; set SUBCREW_TOKEN",
            )),
        }
    }
}
