//! Lets a page tell this gateway from a program that has taken its port while it was down.
//!
//! The answer to a call that was allowed carries the seal, a secret. From then on the page sends its
//! token only to whoever can sign a challenge with that.

use axum::{Router, http::HeaderValue, middleware, response::Response, routing::post};
use ring::hmac;
use tonic::service::Routes;

pub fn around(calls: Router<Routes>, seal: Option<HeaderValue>) -> Router<Routes> {
    let Some(seal) = seal else {
        return calls;
    };
    let key = hmac::Key::new(hmac::HMAC_SHA256, seal.as_bytes());
    let sign = move |challenge: String| {
        std::future::ready(hex::encode(hmac::sign(&key, challenge.as_bytes())))
    };
    let add_seal = move |mut response: Response| {
        if response.status().is_success() {
            response.headers_mut().insert("subcrew-seal", seal.clone());
        }
        std::future::ready(response)
    };
    calls
        .route_layer(middleware::map_response(add_seal))
        .route("/board/proof", post(sign))
}
