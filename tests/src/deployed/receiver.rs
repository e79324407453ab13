//! An HTTP server that keeps what it is sent.

use std::{
    net::TcpListener,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

#[derive(Clone, Debug)]
pub struct Received {
    pub path: String,
    pub query: String,
    pub body: Bytes,
    /// What it was answered.
    pub status: u16,
    headers: HeaderMap,
}

/// Serves until it is dropped.
pub struct Receiver {
    received: Arc<Mutex<Vec<Received>>>,
    _runtime: Runtime,
}

impl Receiver {
    /// `status` is given the path, and how many requests it has had before.
    pub fn start(address: &str, status: fn(&str, usize) -> u16) -> Self {
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let kept = received.clone();
        let keep = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let (mut kept, path) = (kept.lock().unwrap(), uri.path().to_owned());
            let status = status(&path, kept.iter().filter(|it| it.path == path).count());
            kept.push(Received {
                path,
                query: uri.query().unwrap_or_default().into(),
                body,
                status,
                headers,
            });
            StatusCode::from_u16(status).unwrap()
        };
        let listener = TcpListener::bind(address).unwrap();
        listener.set_nonblocking(true).unwrap();
        let mut runtime = Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener, Router::new().fallback(keep)).await
        });
        Self {
            received,
            _runtime: runtime,
        }
    }

    /// The requests for `path`, oldest first.
    pub fn at(&self, path: &str) -> Vec<Received> {
        let all = self.received.lock().unwrap();
        all.iter().filter(|it| it.path == path).cloned().collect()
    }
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}
