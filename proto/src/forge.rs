//! What every side needs to know of a forge's names and faults.

use crate::{Feedback, Forge, ForgeFault, ForgeFaultCause};

impl Forge {
    pub fn is_fork(&self) -> bool {
        !self.repository.eq_ignore_ascii_case(&self.head_repository)
    }

    /// Refuses what could not stand in a URL as it is. `repository` may be empty.
    pub fn check(&self) -> Result<(), String> {
        Self::check_url(&self.url)?;
        Self::check_repository(&self.head_repository)?;
        match self.repository.as_str() {
            "" => Ok(()),
            name => Self::check_repository(name),
        }
    }

    pub fn check_url(url: &str) -> Result<(), String> {
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/[]".contains(c);
        match rest.filter(|it| it.chars().all(is_plain)) {
            Some(rest) if rest.split('/').all(|part| !matches!(part, "" | "." | "..")) => Ok(()),
            _ => Err("a forge's address is https://HOST, perhaps with a port and a path, and with no login".into()),
        }
    }

    pub fn check_repository(name: &str) -> Result<(), String> {
        let is_name = |part: &str| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
            !matches!(part, "" | "." | "..") && part.len() <= 100 && part.chars().all(is_plain)
        };
        match name.split_once('/') {
            Some((owner, name)) if is_name(owner) && is_name(name) => Ok(()),
            _ => Err(format!("a repository's name is OWNER/NAME, not {name:?}")),
        }
    }
}

impl Feedback {
    /// Whether both are the same comment or failure, although its author may have been renamed.
    pub fn is(&self, other: &Self) -> bool {
        (self.kind, &self.id) == (other.kind, &other.id)
    }
}

impl ForgeFault {
    pub fn new(cause: ForgeFaultCause, words: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            words: words.into(),
        }
    }

    /// It is likely to pass without a person.
    pub fn passes(&self) -> bool {
        matches!(
            self.cause(),
            ForgeFaultCause::Down | ForgeFaultCause::RateLimit
        )
    }
}
