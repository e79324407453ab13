//! Who is calling.

mod caller;
mod guard;
mod needs;

use std::{
    net::SocketAddr,
    num::NonZeroU32,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::ensure;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use sha2::{Digest, Sha256};
use subcrew_bus::unix_ms;
use subcrew_projection::{ACCESS, Issued, token_id};
use subcrew_proto as pb;
use subtle::ConstantTimeEq;
use tonic::Request;

use crate::{
    api::Api,
    error::{Error, Result},
};
pub use caller::Caller;
pub use guard::Guard;
use needs::Call;

/// A caller may save up this many seconds of its rate limit, and spend them in one burst.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(5).unwrap();

/// The caller and the request of a call that is allowed.
pub fn authorize<R: Call>(call: Request<R>) -> Result<(Caller, R)> {
    let (_, mut extensions, request) = call.into_parts();
    let caller = extensions.remove::<Caller>().ok_or_else(no_token)?;
    caller.allow(R::PERMISSION, request.project())?;
    Ok((caller, request))
}

/// A new token, and the hash by which the log knows it.
pub fn new_token() -> (String, String) {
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

#[derive(Clone)]
pub struct Access {
    /// Digests are compared, so that the time taken does not show the token's length either.
    admin: Option<[u8; 32]>,
    rate: Option<(NonZeroU32, Arc<DefaultKeyedRateLimiter<String>>)>,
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
            rate: None,
        })
    }

    pub fn limited_to(self, calls_per_second: Option<NonZeroU32>) -> Self {
        let limiter = |calls: NonZeroU32| {
            let quota = Quota::per_second(calls).allow_burst(calls.saturating_mul(BURST_SECONDS));
            (calls, Arc::new(RateLimiter::keyed(quota)))
        };
        let rate = calls_per_second.map(limiter);
        Self { rate, ..self }
    }

    fn count_call(&self, by: &str) -> Result<()> {
        match &self.rate {
            Some((calls, limiter)) if limiter.check_key(&by.into()).is_err() => {
                Err(Error::TooFast(format!(
                    "the limit for {by} is {calls} calls a second; wait, and try again"
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Api {
    /// A token that is presented counts even where none is needed, so a mistyped one gains nothing.
    pub async fn identify(&self, token: Option<&str>) -> Result<Caller> {
        let presented = match (token.map(digest), self.access.admin) {
            (None, Some(_)) => return Err(no_token()),
            (Some(token), admin) if admin.is_none_or(|admin| token.ct_ne(&admin).into()) => token,
            _ => {
                self.access.count_call("the gateway's own token")?;
                return Ok(Caller::Admin);
            }
        };
        let hash = hex::encode(presented);
        let mut seen = self.projection.position();
        let mut found = self.issued(&hash, seen).await?;
        // Another gateway may have revoked it a moment ago, or issued it.
        let last = match &found {
            Some(issued) => {
                self.access.count_call(&issued.token.id)?;
                self.bus.last_position(&issued.issued_in).await
            }
            None => {
                self.access.count_call("unknown tokens")?;
                self.bus.log_end().await
            }
        };
        let last = last.map_err(Error::bus)?;
        if last > seen {
            (seen, found) = (last, self.issued(&hash, last).await?);
        }
        let unknown =
            "the token is not this gateway's; check SUBCREW_TOKEN, or what you gave the board";
        let issued = found.ok_or_else(|| Error::Unauthenticated(unknown.into()))?;
        check_valid(&issued.token)?;
        let issued = Arc::new(issued);
        Ok(Caller::Bearer { issued, seen })
    }

    /// Returns when the caller's token is revoked or expires, or that cannot be known any more.
    pub async fn await_revocation(&self, caller: &Caller) -> Error {
        let Caller::Bearer { issued, seen } = caller else {
            return std::future::pending().await;
        };
        let mut changes = self.projection.changes_after(&issued.issued_in, *seen);
        loop {
            let left = match issued.token.expires_ms {
                0 => Duration::MAX,
                end => Duration::from_millis((end - unix_ms(SystemTime::now())).max(0) as u64),
            };
            let _ = tokio::time::timeout(left, changes.next()).await;
            let now = self.issued(&issued.hash, *seen).await;
            let token = now.map(|now| now.map_or_else(|| issued.token.clone(), |it| it.token));
            if let Err(error) = token.and_then(|token| check_valid(&token)) {
                return error;
            }
        }
    }

    async fn issued(&self, hash: &str, position: u64) -> Result<Option<Issued>> {
        let mut snapshot = self.projection.snapshot_from(ACCESS, position).await?;
        let found = snapshot.token(&token_id(hash)).await?;
        Ok(found.filter(|issued| issued.hash == hash))
    }
}

fn check_valid(token: &pb::Token) -> Result<()> {
    let why = match token.expires_ms {
        _ if token.revoked_ms != 0 => "was revoked",
        end if end != 0 && end <= unix_ms(SystemTime::now()) => "has expired",
        _ => return Ok(()),
    };
    Err(Error::Unauthenticated(format!(
        "the token {} {why}; ask an admin for another",
        token.id
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_token_only_loopback_will_do() {
        let allowed = |token, address: &str| Access::new(token, address.parse().unwrap()).is_ok();
        assert!(allowed(None, "127.0.0.1:1") && allowed(None, "[::1]:1"));
        assert!(!allowed(None, "0.0.0.0:1") && !allowed(Some(" "), "[::]:1"));
        assert!(allowed(Some("secret"), "0.0.0.0:1"));
    }
}
