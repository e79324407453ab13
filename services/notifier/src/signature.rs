//! Standard Webhooks' symmetric signatures.

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use ring::hmac;

const SHORTEST_BYTES: usize = 24;

pub struct Secret(hmac::Key);

impl Secret {
    pub fn parse(text: &str) -> Result<Self> {
        let remedy = "make one with `echo whsec_$(openssl rand -base64 32)`";
        let encoded = text.trim().strip_prefix("whsec_");
        let bytes = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        let bytes =
            bytes.with_context(|| format!("`secret` is not whsec_ and base64; {remedy}"))?;
        ensure!(
            bytes.len() >= SHORTEST_BYTES,
            "`secret` has fewer than {SHORTEST_BYTES} bytes; {remedy}"
        );
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &bytes)))
    }

    /// The value of `webhook-signature`.
    pub fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        let tag = hmac::sign(&self.0, format!("{id}.{timestamp}.{body}").as_bytes());
        format!("v1,{}", BASE64_STANDARD.encode(tag))
    }
}

#[cfg(test)]
mod tests {
    use super::Secret;

    #[test]
    fn it_signs_the_standards_own_example() {
        let secret = Secret::parse(concat!("whsec_", "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")).unwrap();
        let (id, body) = ("msg_p5jXN8AQM9LWM0D4loKWxJek", r#"{"test": 2432232314}"#);
        assert_eq!(
            secret.sign(id, 1_614_265_330, body),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
    }
}
