//! Why a call fails, and the gRPC status that says so.

use subcrew_projection::{self as projection, is_outage};
use subcrew_proto::{Refusal, RefusalCode};
use tonic::{Code, Status};

pub fn check_length(what: &str, text: &str) -> Result<()> {
    Ok(projection::check_length(what, text)?)
}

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
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    TooFast(String),
    #[error("the gateway's database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("cannot store the run's environment: {0}")]
    Environment(std::io::Error),
}

impl Error {
    pub fn bus(error: anyhow::Error) -> Self {
        Self::Unavailable(format!("{error:#}; check that NATS is running"))
    }
}

impl From<projection::Error> for Error {
    fn from(error: projection::Error) -> Self {
        match error {
            projection::Error::Invalid(message) => Self::Invalid(message),
            projection::Error::NotFound(message) => Self::NotFound(message),
            projection::Error::Ambiguous(message) => Self::Ambiguous(message),
            projection::Error::WrongState(message) => Self::WrongState(message),
            projection::Error::Unavailable(message) => Self::Unavailable(message),
            projection::Error::Database(error) => Self::Database(error),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        // A status travels as a header, which a long list of faults would overflow.
        const MOST: usize = 3000;
        let (code, mut message) = (refusal.code(), refusal.message);
        if message.len() > MOST {
            message.truncate(message.floor_char_boundary(MOST));
            message.push_str(" […]");
        }
        match code {
            RefusalCode::Invalid => Self::Invalid(message),
            RefusalCode::NotFound => Self::NotFound(message),
            RefusalCode::OutOfScope => Self::Denied(message),
            RefusalCode::Busy => Self::TooFast(message),
            RefusalCode::Unspecified
            | RefusalCode::WrongState
            | RefusalCode::UnfinishedRun
            | RefusalCode::EditedPlan
            | RefusalCode::JobOver
            | RefusalCode::Superseded => Self::WrongState(message),
        }
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Invalid(_) | Error::Ambiguous(_) => Code::InvalidArgument,
            Error::NotFound(_) => Code::NotFound,
            Error::WrongState(_) => Code::FailedPrecondition,
            Error::Unavailable(_) => Code::Unavailable,
            Error::Unauthenticated(_) => Code::Unauthenticated,
            Error::Denied(_) => Code::PermissionDenied,
            Error::TooFast(_) => Code::ResourceExhausted,
            Error::Database(ref error) if is_outage(error) => Code::Unavailable,
            Error::Database(_) | Error::Environment(_) => {
                tracing::warn!("{error}");
                Code::Internal
            }
        };
        let mut status = Self::new(code, error.to_string());
        if let Error::Ambiguous(_) = error {
            status
                .metadata_mut()
                .insert(subcrew_proto::AMBIGUOUS, 1.into());
        }
        status
    }
}
