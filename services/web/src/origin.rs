//! Keeps other sites' pages out, also one whose name has been pointed at this address.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

pub async fn check(State(hosts): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    match fault(&hosts, &request) {
        Some(fault) => (StatusCode::FORBIDDEN, fault).into_response(),
        None => next.run(request).await,
    }
}

fn fault(hosts: &[String], request: &Request) -> Option<&'static str> {
    let headers = request.headers();
    let authority = match headers.get(header::HOST) {
        Some(host) => Authority::try_from(host.as_bytes()).ok(),
        // HTTP/2 has it here.
        None => request.uri().authority().cloned(),
    };
    let Some(authority) = authority.filter(|authority| is_own(hosts, authority.host())) else {
        return Some(
            "the board is not served under this host name; add it to the gateway's \
             SUBCREW_BOARD_HOSTS, or use its IP address",
        );
    };
    let origin = headers.get(header::ORIGIN)?.to_str().unwrap_or_default();
    // Behind a proxy, this end does not know which scheme the browser sees.
    let origin = (origin.strip_prefix("http://")).or(origin.strip_prefix("https://"));
    let is_same = origin.is_some_and(|origin| authority == *origin);
    (!is_same).then_some("the request comes from another site's page")
}

/// Nobody else can point an IP address or `localhost` at this machine.
fn is_own(hosts: &[String], host: &str) -> bool {
    let mut names = hosts.iter().map(String::as_str).chain(["localhost"]);
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || names.any(|name| name.eq_ignore_ascii_case(host))
}
