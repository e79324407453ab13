//! The web board: a page, and the calls that it makes, beside gRPC on the same listener.
//!
//! The words and figures are `view`'s, and Markdown, diffs and colours are read here, so the page only draws.
//! It is a client of the gRPC services, in this process and with the browser's token. So it reads no
//! table, and can do nothing that the token could not do over gRPC.

mod browser;
mod calls;
mod files;
mod origin;
mod seal;
mod text;
mod tickets;

use axum::{
    Router,
    http::{HeaderName, HeaderValue, header},
    middleware,
    response::Response,
};
use tonic::service::Routes;

pub use tickets::Tickets;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Adds the board to the gRPC services. Browsers may call it by `hosts`, `localhost` or an IP address.
pub fn mount(
    grpc: Routes,
    hosts: &[String],
    seal: Option<HeaderValue>,
    tickets: Tickets,
    max_request_bytes: usize,
) -> Routes {
    let grpc = grpc.prepare();
    let exchange = middleware::from_fn_with_state(tickets.clone(), tickets::exchange);
    let calls = calls::routes(max_request_bytes).route_layer(exchange);
    let board = Router::new()
        .merge(files::routes(tickets))
        .merge(seal::around(calls, seal))
        .with_state(grpc.clone())
        .route_layer(middleware::from_fn_with_state(hosts.into(), origin::check))
        .route_layer(middleware::map_response(harden));
    Routes::from(board.fallback_service(grpc))
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // The page's address has the token at first.
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (
            HeaderName::from_static("cross-origin-opener-policy"),
            "same-origin",
        ),
        (
            HeaderName::from_static("cross-origin-resource-policy"),
            "same-origin",
        ),
    ] {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}
