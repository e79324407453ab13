//! The proxy itself. It runs outside the sandbox, on sockets that were opened inside.

use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use super::upstream::Route;
use super::{EgressFilter, Endpoint};

type Response = hyper::Response<Either<Incoming, Full<Bytes>>>;

/// Serves the proxy's port until `ended`.
pub(crate) async fn serve(
    listener: TcpListener,
    egress: Arc<EgressFilter>,
    ended: CancellationToken,
) {
    loop {
        let client = accept(&listener).await;
        if !is_this_users(&client) {
            continue;
        }
        let (egress, on_end) = (egress.clone(), ended.clone());
        let answer = service_fn(move |request| {
            let (egress, ended) = (egress.clone(), on_end.clone());
            async move { Ok::<_, Infallible>(answer(request, &egress, &ended).await) }
        });
        let mut server = hyper::server::conn::http1::Builder::new();
        let server = server.preserve_header_case(true);
        let connection = server.serve_connection(TokioIo::new(client), answer);
        spawn(&ended, connection.with_upgrades());
    }
}

/// Passes what arrives on the sandbox's loopback to the same port of this machine's.
pub(crate) async fn forward(listener: TcpListener, ended: CancellationToken) {
    let Ok(Ok(endpoint)) = listener
        .local_addr()
        .map(|it| it.to_string().parse::<Endpoint>())
    else {
        return;
    };
    loop {
        let (mut client, addresses) = (accept(&listener).await, endpoint.on_loopback());
        spawn(&ended, async move {
            let mut server = TcpStream::connect(&addresses[..]).await?;
            server.set_nodelay(true)?;
            copy_bidirectional(&mut client, &mut server).await
        });
    }
}

async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((client, _)) => {
                let _ = client.set_nodelay(true);
                return client;
            }
            // This process may be out of files for a moment.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// With Landlock the port is on the machine's own loopback, where other users could find it.
fn is_this_users(client: &TcpStream) -> bool {
    #[cfg(target_os = "linux")]
    if let (Ok(from), Ok(to)) = (client.peer_addr(), client.local_addr()) {
        return !crate::landlock::is_another_users(from.port(), to.port());
    }
    false
}

fn spawn<T: Send + 'static>(
    ended: &CancellationToken,
    task: impl Future<Output = T> + Send + 'static,
) {
    tokio::spawn(ended.clone().run_until_cancelled_owned(task));
}

async fn answer(
    request: Request<Incoming>,
    egress: &EgressFilter,
    ended: &CancellationToken,
) -> Response {
    let uri = request.uri();
    let port = uri.port_u16().unwrap_or(80);
    let wanted = uri
        .host()
        .map(|host| format!("{host}:{port}").parse::<Endpoint>());
    let Some(Ok(wanted)) = wanted.filter(|_| uri.scheme_str().is_none_or(|it| it == "http")) else {
        return refusal(
            StatusCode::BAD_REQUEST,
            "subcrew's proxy cannot read this address".into(),
        );
    };
    let name = wanted.short();
    match pass_on(request, &wanted, egress, ended).await {
        Ok(Some(response)) => response,
        Ok(None) => {
            egress.refuse(&wanted);
            let words = format!("subcrew's sandbox does not allow the host {name}");
            refusal(StatusCode::FORBIDDEN, words)
        }
        Err(error) => refusal(
            StatusCode::BAD_GATEWAY,
            format!("cannot reach {name}: {error}"),
        ),
    }
}

/// `None`: the host is not allowed.
async fn pass_on(
    mut request: Request<Incoming>,
    wanted: &Endpoint,
    egress: &EgressFilter,
    ended: &CancellationToken,
) -> Result<Option<Response>, Box<dyn Error + Send + Sync>> {
    let Some(allowed_by) = egress.admit(wanted).await else {
        return Ok(None);
    };
    let is_tunnel = request.method() == Method::CONNECT;
    request.headers_mut().remove("proxy-connection");
    request.headers_mut().remove(PROXY_AUTHORIZATION);
    if let Some(authority) = request.uri().authority().map(|it| it.as_str().to_owned()) {
        let host = authority.rsplit('@').next().unwrap_or_default();
        request.headers_mut().insert(HOST, host.parse()?);
    }
    let mut server = match egress
        .upstream
        .connect(wanted, allowed_by, is_tunnel)
        .await?
    {
        Route::Local => return Ok(None),
        Route::Proxy(server, login) => {
            (request.headers_mut()).extend(login.map(|login| (PROXY_AUTHORIZATION, login)));
            server
        }
        Route::Direct(server) => {
            let path = request.uri().path_and_query().map_or("/", |it| it.as_str());
            *request.uri_mut() = path.parse()?;
            server
        }
    };
    server.set_nodelay(true)?;
    if is_tunnel {
        spawn(ended, async move {
            let client = hyper::upgrade::on(request).await.ok()?;
            (copy_bidirectional(&mut TokioIo::new(client), &mut server).await).ok()
        });
        return Ok(Some(Response::new(Either::Right(Full::default()))));
    }
    let mut client = hyper::client::conn::http1::Builder::new();
    let client = client.preserve_header_case(true);
    let (mut sender, connection) = client.handshake(TokioIo::new(server)).await?;
    spawn(ended, connection);
    Ok(Some(sender.send_request(request).await?.map(Either::Left)))
}

/// Of a refused tunnel, tools show the status line at most, so the words are there too.
fn refusal(status: StatusCode, words: String) -> Response {
    let mut response = Response::new(Either::Right(format!("{words}\n").into()));
    *response.status_mut() = status;
    if let Ok(reason) = ReasonPhrase::try_from(words) {
        response.extensions_mut().insert(reason);
    }
    response
}
