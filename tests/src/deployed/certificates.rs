//! Certificates that a test makes for its own servers.

use std::{fs, path::PathBuf};

use super::{Deployment, output};
use crate::world::World;

/// Makes an authority, and its certificate for servers and clients at `addresses`, in the world's
/// folder `name`. Returns the paths of the authority's certificate, of the other, and of the other's key.
pub fn certify(world: &World, name: &str, addresses: &[String]) -> [PathBuf; 3] {
    let folder = world.path(name);
    fs::create_dir_all(&folder).unwrap();
    let names = addresses.join(",IP:");
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    for rest in [
        format!("-subj /CN={name} -keyout ca.key -out ca.crt"),
        format!(
            "-subj /CN=nats -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
             -addext subjectAltName=IP:{names} -addext basicConstraints=CA:FALSE"
        ),
    ] {
        let args = Vec::from_iter(new.split(' ').chain(rest.split(' ')));
        let mut openssl = world.command("openssl", &args);
        openssl.current_dir(&folder);
        output(openssl);
    }
    ["ca.crt", "tls.crt", "tls.key"].map(|file| folder.join(file))
}

impl Deployment {
    /// Puts NATS's certificate where the containers look for it, and returns its authority's file.
    pub fn certify_nats(&self) -> PathBuf {
        let servers = self.names(|name| self.containers[name].image.starts_with("nats:"));
        let addresses = Vec::from_iter(servers.iter().map(|name| self.address(name)));
        let [authority, certificate, key] = certify(&self.world, "nats-authority", &addresses);
        let give = |name: &str, variable, file: &PathBuf| {
            fs::copy(file, self.variable(name, variable)).unwrap();
        };
        for name in &servers {
            give(name, "NATS_TLS_CA", &authority);
            give(name, "NATS_TLS_CERT", &certificate);
            give(name, "NATS_TLS_KEY", &key);
        }
        for name in self.names(|name| self.containers[name].is_subcrew()) {
            give(&name, "SUBCREW_NATS_CA", &authority);
        }
        authority
    }
}
