//! TLS between a process and NATS.

use std::{
    error::Error,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use async_nats::{
    ConnectError, ConnectErrorKind, ConnectOptions,
    rustls::{
        self, CertificateError,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        sign::CertifiedKey,
    },
};

/// Paths of PEM files. They are read for each connection, so a renewal needs no restart.
#[derive(Clone, Default)]
pub struct Tls {
    authorities: Option<PathBuf>,
    /// This client's certificate and its key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    /// Refuses files that no connection could use. Without `authorities`, the system's are trusted.
    pub fn new(authorities: Option<PathBuf>, identity: Option<(PathBuf, PathBuf)>) -> Result<Self> {
        if let Some(path) = &authorities {
            certificates(path)?;
        }
        if let Some((certificate, key)) = &identity {
            let chain = certificates(certificate)?;
            let secret = PrivateKeyDer::from_pem_slice(&read(key)?);
            let (certificate, key) = (certificate.display(), key.display());
            let secret =
                secret.with_context(|| format!("{key} holds no unencrypted key in PEM"))?;
            #[allow(
                deprecated,
                reason = "ring lacks post-quantum key exchange, but builds fast"
            )]
            let provider = rustls::crypto::ring::default_provider();
            CertifiedKey::from_der(chain, secret, &provider)
                .with_context(|| format!("{key} is not the key of {certificate}"))?;
        }
        Ok(Self {
            authorities,
            identity,
        })
    }

    pub(crate) fn is_set(&self) -> bool {
        self.authorities.is_some() || self.identity.is_some()
    }

    pub(crate) fn add_to(&self, mut options: ConnectOptions) -> ConnectOptions {
        if let Some(path) = self.authorities.clone() {
            options = options.add_root_certificates(path);
        }
        if let Some((certificate, key)) = self.identity.clone() {
            options = options.add_client_certificate(certificate, key);
        }
        options
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    let all = all.unwrap_or_default();
    ensure!(
        !all.is_empty(),
        "{} holds no certificate in PEM",
        path.display()
    );
    Ok(all)
}

/// What is wrong, if it is TLS that keeps a connection from being made.
pub fn fault(error: &ConnectError) -> Option<String> {
    use CertificateError::{BadSignature, UnknownIssuer};
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let mut inner = causes.filter_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref());
    Some(match inner.find_map(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature)) => {
            "NATS's certificate is not from a trusted authority; \
             set SUBCREW_NATS_CA to the PEM file of the one that issued it"
                .into()
        }
        Some(rustls::Error::InvalidCertificate(why)) => {
            format!("NATS's certificate cannot be accepted: {why}")
        }
        Some(rustls::Error::AlertReceived(alert)) => format!(
            "NATS refuses this client's TLS ({alert:?}); if it verifies its clients, \
             set SUBCREW_NATS_CERT and SUBCREW_NATS_KEY to a certificate that it trusts"
        ),
        _ if error.kind() == ConnectErrorKind::Tls => format!("cannot connect to NATS: {error}"),
        _ => return None,
    })
}
