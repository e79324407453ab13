//! What a browser and an address may keep in place of a token.
//!
//! Whoever takes the gateway's port can read what its page has stored. A ticket is a token encrypted
//! with a key that only this process has, so it is worthless by the time that the port is free.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderValue, header::AUTHORIZATION},
    middleware::Next,
    response::{IntoResponse, Response},
};
use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    rand::{self, SystemRandom},
};
use tonic::Status;

use crate::browser::HttpError;

const PREFIX: &str = "ticket.";

#[derive(Clone)]
pub struct Tickets {
    /// Tells this process's tickets from those of a cluster's other gateways.
    process: String,
    key: Arc<LessSafeKey>,
}

fn random<const N: usize>() -> Option<[u8; N]>
where
    [u8; N]: rand::RandomlyConstructable,
{
    Some(rand::generate(&SystemRandom::new()).ok()?.expose())
}

impl Tickets {
    /// None if the system has no random numbers.
    pub fn new() -> Option<Self> {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &random::<32>()?).ok()?;
        Some(Self {
            process: hex::encode(random::<4>()?),
            key: Arc::new(LessSafeKey::new(key)),
        })
    }

    pub fn issue(&self, token: &str) -> Option<String> {
        let (nonce, mut bytes) = (
            *random::<16>()?.first_chunk::<NONCE_LEN>()?,
            Vec::from(token),
        );
        let unique = Nonce::assume_unique_for_key(nonce);
        (self
            .key
            .seal_in_place_append_tag(unique, Aad::empty(), &mut bytes))
        .ok()?;
        Some(format!(
            "{PREFIX}{}.{}{}",
            self.process,
            hex::encode(nonce),
            hex::encode(bytes)
        ))
    }

    fn open(&self, ticket: &str) -> Option<String> {
        let mut bytes = hex::decode(ticket.rsplit('.').next()?).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let token = self.key.open_in_place(nonce, Aad::empty(), sealed).ok()?;
        String::from_utf8(token.into()).ok()
    }

    /// The token that is presented: as it is, or in one of several tickets between commas.
    pub(crate) fn token(&self, presented: &str) -> Result<String, HttpError> {
        if !presented.starts_with(PREFIX) {
            return Ok(presented.into());
        }
        let stale =
            "that address or sign-in is damaged, or is from before the gateway's last start";
        let token = presented.split(',').find_map(|ticket| self.open(ticket));
        Ok(token.ok_or_else(|| Status::unauthenticated(stale))?)
    }
}

/// Lets a call present tickets. One that is allowed is given a ticket to keep and, if it came with one,
/// the token for the page's memory, with which the page outlasts a restart.
pub async fn exchange(
    State(tickets): State<Tickets>,
    mut request: Request,
    next: Next,
) -> Response {
    let header = request.headers().get(AUTHORIZATION);
    let presented = header.and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
    let presented = presented.unwrap_or_default().to_owned();
    let token = match tickets.token(&presented) {
        Ok(token) => token,
        Err(refusal) => return refusal.into_response(),
    };
    if let Ok(bearer) = format!("Bearer {token}").try_into() {
        request.headers_mut().insert(AUTHORIZATION, bearer);
    }
    let mut response = next.run(request).await;
    let ticket = tickets.issue(&token);
    let token = Some(token).filter(|token| *token != presented);
    for (name, value) in [("subcrew-ticket", ticket), ("subcrew-token", token)] {
        let value = value.filter(|_| response.status().is_success());
        if let Some(value) = value.and_then(|it| HeaderValue::try_from(it).ok()) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
