//! `events`: the project's log, a line an event.

use subcrew_proto as pb;

use crate::{
    error::{Error, Result},
    session::Session,
    signals, terminal,
    view::{self, Narrator},
};

#[derive(clap::Args)]
pub struct Args {
    /// Go on with new events
    #[arg(long, short)]
    follow: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub async fn events(args: Args) -> Result<()> {
    signals::interruptible(print(args), Error::interrupted("")).await
}

async fn print(args: Args) -> Result<()> {
    let mut session = Session::open().await?;
    session
        .read_log(args.follow, |logged| print_one(&logged, args.json))
        .await
}

fn print_one(logged: &pb::LoggedEvent, json: bool) -> Result<()> {
    if json {
        view::json::event(logged).map_or(Ok(()), |line| terminal::stream_json(&line))
    } else {
        terminal::stream(&Narrator::log_line(logged))
    }
}
