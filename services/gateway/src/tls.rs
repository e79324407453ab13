//! The gateway's certificate.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use tonic::transport::{Identity, Server, ServerTlsConfig};

pub struct Tls(pub(crate) ServerTlsConfig);

impl Tls {
    /// From PEM files: the gateway's certificate with those above it, and its key.
    pub fn load(certificate: &Path, key: &Path) -> Result<Self> {
        let identity = Identity::from_pem(pem(certificate)?, pem(key)?);
        let config = ServerTlsConfig::new().identity(identity);
        let tried = Server::builder().tls_config(config.clone());
        tried.with_context(|| {
            format!(
                "{} and {} are not a certificate and its unencrypted key, in PEM",
                certificate.display(),
                key.display()
            )
        })?;
        Ok(Self(config))
    }
}

/// A PEM file, without the byte-order mark that would hide its first block.
fn pem(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path);
    let text = text.with_context(|| format!("cannot read {} as PEM text", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
