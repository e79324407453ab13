//! A gateway's address, and how it is reached.

use std::{error::Error as _, fs, io, time::Duration};

use anyhow::Context;
use rustls::{CertificateError, Error::InvalidCertificate};
use subcrew_proto::{
    self as pb, admin_service_client::AdminServiceClient, issue_service_client::IssueServiceClient,
    subcrew_service_client::SubcrewServiceClient,
};
use tonic::{
    Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint},
};

use crate::{
    error::{Error, Result, causes, failed, usage},
    variables,
};

pub type Connection = InterceptedService<Channel, Bearer>;

/// The client of one of the gateway's services.
pub trait ServiceClient {
    fn on(connection: Connection) -> Self;
}

pub type Client = SubcrewServiceClient<Connection>;
pub type IssueClient = IssueServiceClient<Connection>;
pub type AdminClient = AdminServiceClient<Connection>;

impl ServiceClient for Client {
    fn on(connection: Connection) -> Self {
        Self::new(connection)
            .max_decoding_message_size(pb::MAX_MESSAGE_BYTES)
            .max_encoding_message_size(pb::MAX_MESSAGE_BYTES)
    }
}

impl ServiceClient for IssueClient {
    fn on(connection: Connection) -> Self {
        Self::new(connection).max_decoding_message_size(pb::MAX_MESSAGE_BYTES)
    }
}

impl ServiceClient for AdminClient {
    fn on(connection: Connection) -> Self {
        Self::new(connection).max_decoding_message_size(pb::MAX_MESSAGE_BYTES)
    }
}

#[derive(Clone)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(value) = self.0.clone() {
            request.metadata_mut().insert("authorization", value);
        }
        Ok(request)
    }
}

/// A gateway at a fixed address.
#[derive(Clone)]
pub struct Server {
    pub url: String,
    pub token: Option<String>,
}

impl Server {
    /// The cluster's gateway, unless this is local mode.
    pub fn configured() -> Result<Option<Self>> {
        let Some(url) = variables::text("SUBCREW_SERVER") else {
            return Ok(None);
        };
        let server = Self {
            url,
            token: variables::text("SUBCREW_TOKEN"),
        };
        server.endpoint()?;
        Ok(Some(server))
    }

    fn endpoint(&self) -> Result<Endpoint> {
        let invalid = || {
            usage!("SUBCREW_SERVER is {:?}", self.url)
                .hint("set it to https://HOST:PORT or http://HOST:PORT, or unset it for local mode")
        };
        let endpoint = Endpoint::from_shared(self.url.clone()).map_err(|_| invalid())?;
        match endpoint.uri().scheme_str() {
            Some("http") => Ok(endpoint),
            Some("https") => secured(endpoint),
            _ => Err(invalid()),
        }
    }

    /// Asks the gateway once, with no retry.
    pub async fn version(&self) -> Result<String> {
        let mut client = self.client()?;
        let info = client.get_info(pb::GetInfoRequest {});
        let info = tokio::time::timeout(Duration::from_secs(15), info).await;
        let info = info.map_err(|_| Error::failed("no answer in time"))?;
        let info = info.map_err(|status| Error::failed(root_cause(&status)))?;
        Ok(info.into_inner().version)
    }

    pub fn client(&self) -> Result<Client> {
        Ok(Client::on(self.connection()?))
    }

    /// It connects at its first call.
    pub fn connection(&self) -> Result<Connection> {
        let channel = self
            .endpoint()?
            .connect_timeout(Duration::from_secs(10))
            .http2_keep_alive_interval(Duration::from_secs(20))
            .connect_lazy();
        let header = self.token.as_ref().map(|t| format!("Bearer {t}").parse());
        let header = header.transpose().map_err(|_| {
            Error::usage("SUBCREW_TOKEN has characters that no token has").hint("copy it again")
        })?;
        Ok(InterceptedService::new(channel, Bearer(header)))
    }

    /// Local mode's gateway is called with its own token, unless the user has one for it.
    pub fn local_connection(&self) -> Result<Connection> {
        let token = variables::text("SUBCREW_TOKEN").or(self.token.clone());
        Self {
            token,
            ..self.clone()
        }
        .connection()
    }

    pub fn unreachable(&self, status: &Status) -> Error {
        let why = root_cause(status);
        let causes = std::iter::successors(status.source(), |&cause| cause.source());
        let mut inner = causes.filter_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref());
        let hint = match inner.find_map(|cause| cause.downcast_ref()) {
            Some(InvalidCertificate(CertificateError::UnknownIssuer)) => {
                "set SUBCREW_TLS_CA to the certificate of the authority that signed the gateway's"
            }
            Some(InvalidCertificate(_)) => {
                "use a name that the gateway's certificate has, check its dates, and see that it is \
                 no authority's (CA:FALSE)"
            }
            _ => {
                "check SUBCREW_SERVER (http:// or https://), and that the gateway and a scheduler \
                 are running"
            }
        };
        failed!("cannot reach {}: {why}", self.url).hint(hint)
    }
}

/// Trusts the authorities in `SUBCREW_TLS_CA` alone, or else the system's.
fn secured(endpoint: Endpoint) -> Result<Endpoint> {
    let hint = "set SUBCREW_TLS_CA to a PEM file with the certificate of the gateway's authority";
    let unusable = |error: anyhow::Error| Error::usage(causes(&error)).hint(hint);
    let config = ClientTlsConfig::new();
    let config = match variables::text("SUBCREW_TLS_CA") {
        None => config.with_native_roots(),
        Some(path) => {
            let pem = fs::read_to_string(&path);
            let pem = pem.with_context(|| format!("cannot read {path} as PEM text"));
            let pem = pem.map_err(unusable)?;
            if !pem.contains("BEGIN CERTIFICATE") {
                return Err(usage!("{path} holds no certificate").hint(hint));
            }
            // A byte-order mark would hide the first certificate.
            config.ca_certificate(Certificate::from_pem(pem.trim_start_matches('\u{feff}')))
        }
    };
    let secured = endpoint.tls_config(config);
    secured.map_err(|error| unusable(anyhow::Error::new(error).context("cannot use TLS")))
}

pub fn root_cause(status: &Status) -> String {
    let root = std::iter::successors(status.source(), |&error| error.source()).last();
    root.map_or(status.message().into(), ToString::to_string)
}
