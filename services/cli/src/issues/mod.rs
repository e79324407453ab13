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
};
pub use args::{Forum, Issues};
use args::{ForumCommand, IssueCommand};
pub use output::refuse_arguments;
use output::{Output, Reply};

pub async fn issues(Issues { command, output }: Issues) -> Exit {
    let reply = async {
        command
            .execute(&mut Session::anywhere().await?, output)
            .await
    };
    output.print(reply.await)
}

pub async fn forum(Forum { command, output }: Forum) -> Exit {
    let reply = async {
        command
            .execute(&mut Session::anywhere().await?, output)
            .await
    };
    output.print(reply.await)
}

impl IssueCommand {
    async fn execute(self, session: &mut Session, out: Output) -> Result<Reply> {
        match self {
            Self::Create(args) => writes::create(session, out, args).await,
            Self::Update(args) => writes::update(session, out, args).await,
            Self::Claim { id } => writes::claim(session, out, id).await,
            Self::Open { id } => writes::open(session, out, id).await,
            Self::Close { id, outcome } => writes::close(session, out, id, outcome).await,
            Self::Dep(edge) => writes::link(session, out, edge, false).await,
            Self::Undep(edge) => writes::link(session, out, edge, true).await,
            Self::Token { id } => writes::token(session, out, id).await,
            Self::Get { id } => reads::get(session, out, id).await,
            Self::List(args) => reads::list(session, out, args).await,
            Self::Ready(args) => reads::ready(session, out, args).await,
            Self::Children { id } => reads::children(session, out, id).await,
            Self::Tree { id, format } => reads::tree(session, out, id, format).await,
            Self::Validate { id, strict } => reads::validate(session, id, strict).await,
        }
    }
}

impl ForumCommand {
    async fn execute(self, session: &mut Session, out: Output) -> Result<Reply> {
        match self {
            Self::Post(args) => forum::post(session, out, args).await,
            Self::Read(args) => forum::read(session, out, args).await,
            Self::Topics(args) => forum::topics(session, out, args).await,
        }
    }
}
