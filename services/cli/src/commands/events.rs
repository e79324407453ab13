//! `events`: the project's log, a line an event.

use subcrew_proto as pb;

use crate::{
    error::{Error, Result},
    session::{Client, Session},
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
    let mut after_seq = 0;
    loop {
        let request = pb::ReadEventsRequest {
            run: String::new(),
            project: session.project(),
            after_seq,
            follow: args.follow,
        };
        let mut batches = session.call(request, Client::read_events).await?;
        let lost = loop {
            match batches.message().await {
                Ok(Some(batch)) => {
                    for logged in &batch.events {
                        print_one(logged, args.json)?;
                        after_seq = logged.seq;
                        session.progressed();
                    }
                }
                Ok(None) if !args.follow => return Ok(()),
                lost => break lost.err(),
            }
        };
        session.recover(lost).await?;
    }
}

fn print_one(logged: &pb::LoggedEvent, json: bool) -> Result<()> {
    if json {
        view::json::event(logged).map_or(Ok(()), |line| terminal::stream_json(&line))
    } else {
        terminal::stream(&Narrator::log_line(logged))
    }
}
