//! `usage`: where the project's money and time went.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use subcrew_proto::{self as pb, UsageGrouping};

use crate::{
    clock,
    error::Result,
    session::{Client, Session},
    terminal::{self, Shown},
    view,
};

#[derive(clap::Args)]
pub struct Args {
    /// Only from this time on: how long ago (12h, 7d), or a date (2030-01-31, 2030-01-31T18:00)
    #[arg(long, value_name = "WHEN", value_parser = since_ms)]
    since: Option<i64>,
    /// What a row stands for
    #[arg(long, value_enum, default_value = "role")]
    by: By,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Role,
    Model,
    Run,
}

pub async fn usage(args: Args) -> Result<()> {
    let mut session = Session::open().await?;
    let (by, word) = match args.by {
        By::Role => (UsageGrouping::Role, "role"),
        By::Model => (UsageGrouping::Model, "model"),
        By::Run => (UsageGrouping::Run, "run"),
    };
    let request = pb::GetUsageRequest {
        project: session.project(),
        since_ms: args.since.unwrap_or(0),
        by: by.into(),
    };
    let usage = session.call(request, Client::get_usage).await?;
    let json = view::usage::json(&usage, word, args.since);
    Shown::new(json, view::usage::page(&usage, word, terminal::width())).print(args.json)
}

/// A date or a time without an offset is this machine's.
fn since_ms(text: &str) -> Result<i64, String> {
    if let Ok(ago) = humantime::parse_duration(text) {
        return Ok(clock::now_ms()
            .saturating_sub(ago.as_millis().try_into().unwrap_or(i64::MAX))
            .max(0));
    }
    let local = || {
        TimeZone::system()
            .to_timestamp(text.parse::<DateTime>().ok()?)
            .ok()
    };
    let time = text.parse::<Timestamp>().ok().or_else(local);
    time.map(Timestamp::as_millisecond)
        .ok_or("give how long ago, as in 12h or 7d, or a date, as in 2030-01-31".into())
}
