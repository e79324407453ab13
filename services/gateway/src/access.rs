//! Who is calling, and what they may do.

mod guard;
mod needs;

use std::net::SocketAddr;

use anyhow::ensure;
use sha2::{Digest, Sha256};
use subcrew_bus::Bus;
use subtle::ConstantTimeEq;
use tonic::Request;

use crate::{
    error::{Error, Result},
    projection::Projection,
};
pub use guard::Guard;
use needs::{Call, Need};

#[derive(Clone, Debug)]
pub enum Caller {
    /// The bearer of the gateway's own token.
    Admin,
    /// An outside agent. It reads its project, and the schedulers hold its writes to the node's subtree.
    Scoped { project: String, node: String },
}

impl Caller {
    /// What its commands are limited to. Empty: nothing.
    pub fn scope(&self) -> &str {
        match self {
            Self::Admin => "",
            Self::Scoped { node, .. } => node,
        }
    }

    /// Who the log says it is. Only the admin is believed.
    pub fn actor(&self, claimed: String) -> String {
        match self {
            Self::Admin => claimed,
            Self::Scoped { node, .. } => format!("agent:{node}"),
        }
    }

    fn allow(&self, need: Need, wanted: Option<&str>) -> Result<()> {
        let Self::Scoped { project, node } = self else {
            return Ok(());
        };
        let why = match need {
            _ if wanted.is_some_and(|wanted| wanted != project) => "is of another project",
            Need::Read | Need::Work => return Ok(()),
            Need::Steer => "cannot start or steer a run, or settle an ask; a person does that",
            Need::Grant => "cannot make other tokens",
        };
        Err(Error::Denied(format!(
            "out of scope: the token for {node} {why}"
        )))
    }
}

/// The caller and the request of a call that is allowed.
pub fn admit<R: Call>(call: Request<R>) -> Result<(Caller, R)> {
    let (_, mut extensions, request) = call.into_parts();
    let caller = extensions.remove::<Caller>().ok_or_else(no_token)?;
    caller.allow(R::NEED, request.project())?;
    Ok((caller, request))
}

/// A new token, and the hash by which the log knows it.
pub fn mint() -> (String, String) {
    let token = format!("sct_{}", uuid::Uuid::new_v4().simple());
    let hash = hex::encode(digest(&token));
    (token, hash)
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token.trim()).into()
}

fn no_token() -> Error {
    let message = "the call has no `authorization: Bearer TOKEN` header; set SUBCREW_TOKEN";
    Error::Unauthenticated(message.into())
}

#[derive(Clone, Copy)]
pub struct Access {
    /// Digests are compared, so that the time taken does not show the token's length either.
    admin: Option<[u8; 32]>,
}

impl Access {
    pub fn new(token: Option<&str>, address: SocketAddr) -> anyhow::Result<Self> {
        let token = token.filter(|token| !token.trim().is_empty());
        ensure!(
            token.is_some() || address.ip().to_canonical().is_loopback(),
            "the gateway does not listen on {address} without a token, because whoever can call it \
             can run commands; set SUBCREW_TOKEN, or listen on 127.0.0.1"
        );
        Ok(Self {
            admin: token.map(digest),
        })
    }

    /// A token that is presented counts even where none is needed, so a mistyped one gains nothing.
    async fn identify(
        self,
        token: Option<&str>,
        bus: &Bus,
        projection: &Projection,
    ) -> Result<Caller> {
        let presented = match (token.map(digest), self.admin) {
            (None, None) => return Ok(Caller::Admin),
            (None, Some(_)) => return Err(no_token()),
            (Some(token), Some(admin)) if token.ct_eq(&admin).into() => return Ok(Caller::Admin),
            (Some(token), _) => hex::encode(token),
        };
        let mut found = projection.token(&presented).await?;
        if found.is_none() {
            // Another gateway may have made it a moment ago.
            projection
                .reach(bus.log_end().await.map_err(Error::bus)?)
                .await?;
            found = projection.token(&presented).await?;
        }
        let unknown = "the token is not this gateway's; check SUBCREW_TOKEN";
        let (project, node) = found.ok_or_else(|| Error::Unauthenticated(unknown.into()))?;
        Ok(Caller::Scoped { project, node })
    }
}
