//! Why a query fails.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Ambiguous(String),
    #[error("{0}")]
    WrongState(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("the gateway's database failed: {0}")]
    Database(#[from] sqlx::Error),
}

/// Refuses a name that is too long to quote in a status, which travels as a header.
pub fn check_length(what: &str, text: &str) -> Result<()> {
    const MOST: usize = 512;
    match text.len() {
        ..=MOST => Ok(()),
        length => Err(Error::Invalid(format!(
            "{what} has {length} bytes, and may have {MOST}"
        ))),
    }
}
