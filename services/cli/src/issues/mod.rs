//! `subcrew issues` and `subcrew forum`: the work protocol, in the words and exit codes of mu's
//! commands of the same names.

pub mod args;
mod forum;
mod graph;
mod output;
mod reads;
mod text;
mod writes;

use subcrew_client::view::records as json;

use crate::{
    error::{Exit, Result},
    session::Session,
    terminal::Shown,
};
pub use args::{Forum, Issues};
use args::{ForumCommand, Id, IssueCommand};
pub use output::refuse_arguments;
use output::{Output, Reply};
use text::written;

pub async fn issues(Issues { command, output }: Issues) -> Exit {
    output.print(command.execute(output).await)
}

pub async fn forum(Forum { command, output }: Forum) -> Exit {
    output.print(command.execute().await.map(Reply::Either))
}

impl IssueCommand {
    async fn execute(self, out: Output) -> Result<Reply> {
        let session = &mut Session::anywhere().await?;
        let shown = match self {
            Self::Create(args) => writes::create(session, args).await?,
            Self::Update(args) => writes::update(session, args).await?,
            Self::Claim(Id { id }) => written("claimed", &session.claim_issue(id).await?, &[]),
            Self::Open(Id { id }) => written("opened", &session.open_issue(id).await?, &[]),
            Self::Close { id, outcome } => {
                written("closed", &session.close_issue(id, outcome).await?, &[])
            }
            Self::Dep(edge) => writes::link(session, edge, false).await?,
            Self::Undep(edge) => writes::link(session, edge, true).await?,
            Self::Token(Id { id }) => writes::token(session, id).await?,
            Self::Get(Id { id }) => reads::get(session, id).await?,
            Self::List(args) => reads::list(session, out, args).await?,
            Self::Ready(args) => reads::ready(session, out, args).await?,
            Self::Children(Id { id }) => reads::children(session, out, id).await?,
            Self::Tree { id, format } => reads::tree(session, out, id, format).await?,
            Self::Validate { id, strict } => return reads::validate(session, id, strict).await,
        };
        Ok(Reply::Either(shown))
    }
}

impl ForumCommand {
    async fn execute(self) -> Result<Shown> {
        let session = &mut Session::anywhere().await?;
        match self {
            Self::Post(args) => forum::post(session, args).await,
            Self::Read(args) => forum::read(session, args).await,
            Self::Topics(args) => forum::topics(session, args).await,
        }
    }
}
