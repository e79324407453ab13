//! `subcrew issues` and `subcrew forum`: the work protocol, in the words and exit codes of mu's
//! commands of the same names.

mod args;
mod forum;
mod graph;
mod json;
mod output;
mod reads;
mod text;
mod writes;

use crate::{error::Exit, session::Session};
pub use args::{Forum, Issues};
use args::{ForumCommand, IssueCommand};
pub use output::refuse_arguments;

pub async fn issues(Issues { command, output }: Issues) -> Exit {
    let done = async {
        let (session, out) = (&mut Session::anywhere().await?, output);
        match command {
            IssueCommand::Create(args) => writes::create(session, out, args).await,
            IssueCommand::Update(args) => writes::update(session, out, args).await,
            IssueCommand::Claim { id } => writes::claim(session, out, id).await,
            IssueCommand::Open { id } => writes::open(session, out, id).await,
            IssueCommand::Close { id, outcome } => writes::close(session, out, id, outcome).await,
            IssueCommand::Dep(edge) => writes::link(session, out, edge, false).await,
            IssueCommand::Undep(edge) => writes::link(session, out, edge, true).await,
            IssueCommand::Token { id } => writes::token(session, out, id).await,
            IssueCommand::Get { id } => reads::get(session, out, id).await,
            IssueCommand::List(args) => reads::list(session, out, args).await,
            IssueCommand::Ready(args) => reads::ready(session, out, args).await,
            IssueCommand::Children { id } => reads::children(session, out, id).await,
            IssueCommand::Tree { id, format } => reads::tree(session, out, id, format).await,
            IssueCommand::Validate { id, strict } => {
                reads::validate(session, out, id, strict).await
            }
        }
    };
    done.await.unwrap_or_else(|error| output.refuse(&error))
}

pub async fn forum(Forum { command, output }: Forum) -> Exit {
    let done = async {
        let session = &mut Session::anywhere().await?;
        match command {
            ForumCommand::Post(args) => forum::post(session, output, args).await,
            ForumCommand::Read(args) => forum::read(session, output, args).await,
            ForumCommand::Topics(args) => forum::topics(session, output, args).await,
        }
    };
    done.await.unwrap_or_else(|error| output.refuse(&error))
}
