//! The services' settings from the environment. An empty variable counts as absent.

use std::{num::NonZeroU16, path::PathBuf, time::Duration};

use subcrew_bus::{Clock, Deadlines, Servers, Tls};
pub use subcrew_client::variables::text;
use subcrew_client::{
    error::{Error, Result, causes, usage},
    variables::output_of,
};
use subcrew_telemetry::LogFormat;

pub fn list(name: &str) -> Vec<String> {
    let text = text(name).unwrap_or_default();
    let items = text.split([',', ' ']).filter(|item| !item.is_empty());
    items.map(Into::into).collect()
}

pub fn parsed<T>(name: &str, form: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let parse = |value: String| {
        parse(&value).ok_or_else(|| usage!("{name} is {value:?}").hint(format!("set it to {form}")))
    };
    text(name).map(parse).transpose()
}

pub fn count(name: &str, default: usize) -> Result<usize> {
    let parse = |value: &str| value.parse::<NonZeroU16>().ok();
    let count = parsed(name, "a number from 1 to 65535", parse)?;
    Ok(count.map_or(default, |count| count.get().into()))
}

fn deadline(name: &str, default: Duration) -> Result<Duration> {
    let range = Duration::from_millis(100)..=Duration::from_secs(3600);
    let parse = |value: &str| {
        let deadline = humantime::parse_duration(value).ok();
        deadline.filter(|deadline| range.contains(deadline))
    };
    let form = "a duration from 100ms to 1h, such as 30s";
    Ok(parsed(name, form, parse)?.unwrap_or(default))
}

/// How long a silent worker keeps a job.
pub fn lease() -> Result<Duration> {
    deadline("SUBCREW_LEASE", Duration::from_secs(30))
}

pub fn deadlines() -> Result<Deadlines> {
    let usual = Deadlines::default();
    Ok(Deadlines {
        host_wait: deadline("SUBCREW_HOST_WAIT", usual.host_wait)?,
        outage_grace: deadline("SUBCREW_OUTAGE_GRACE", usual.outage_grace)?,
        ..usual
    })
}

/// For tests.
pub fn clock() -> Clock {
    Clock {
        ahead: text("SUBCREW_CLOCK_AHEAD_FILE").map(PathBuf::from),
    }
}

/// How long a worker that is told to stop lets its jobs go on.
pub fn drain() -> Result<Duration> {
    let parse = |value: &str| humantime::parse_duration(value).ok();
    let drain = parsed("SUBCREW_DRAIN", "a duration, such as 10m", parse)?;
    // With the 20 s for saving work, this fits the 30 s that supervisors commonly allow.
    Ok(drain.unwrap_or(Duration::from_secs(10)))
}

pub fn nats() -> Result<Servers> {
    let urls = text("SUBCREW_NATS_URL").ok_or_else(|| {
        Error::usage("SUBCREW_NATS_URL is not set")
            .hint("set it to a NATS server with JetStream, such as nats://127.0.0.1:4222")
    })?;
    let hint = "SUBCREW_NATS_CA, SUBCREW_NATS_CERT and SUBCREW_NATS_KEY are the paths of PEM files";
    let path = |name| text(name).map(PathBuf::from);
    let identity = match (path("SUBCREW_NATS_CERT"), path("SUBCREW_NATS_KEY")) {
        (None, None) => None,
        (Some(certificate), Some(key)) => Some((certificate, key)),
        _ => {
            return Err(Error::usage(
                "a client's certificate needs its key, and a key its certificate",
            )
            .hint(hint));
        }
    };
    let tls = Tls::new(path("SUBCREW_NATS_CA"), identity);
    let tls = tls.map_err(|error| Error::usage(causes(&error)).hint(hint))?;
    Ok(Servers { urls, tls })
}

/// Copies of each new stream.
pub fn replicas() -> Result<Option<usize>> {
    let parse = |value: &str| value.parse().ok().filter(|count| (1..=5).contains(count));
    parsed("SUBCREW_REPLICAS", "a number from 1 to 5", parse)
}

pub fn log_format() -> Result<LogFormat> {
    let parse = |value: &str| match &*value.to_lowercase() {
        "text" => Some(LogFormat::Text),
        "json" => Some(LogFormat::Json),
        _ => None,
    };
    Ok(parsed("SUBCREW_LOG_FORMAT", "text or json", parse)?.unwrap_or(LogFormat::Text))
}

pub fn host_name() -> Result<String> {
    let name = text("SUBCREW_HOST").or_else(|| output_of("uname", "-n"));
    name.ok_or_else(|| Error::usage("this host has no name").hint("set SUBCREW_HOST"))
}
