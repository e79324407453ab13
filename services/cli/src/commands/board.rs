//! `board`: the web board's address, with a token.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use subcrew_proto as pb;
use tonic::{Code, Response};

use crate::{
    clock,
    error::Result,
    session::{AdminClient, Session},
    terminal, variables,
};

const TOKEN_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(clap::Args)]
pub struct Args {
    /// The run's id, or a unique prefix of it [default: the page of all runs]
    run: Option<String>,
    /// Only print the address, as when stdout is not a terminal
    #[arg(long)]
    no_open: bool,
}

pub async fn board(args: Args) -> Result<()> {
    let mut session = crate::project_of::session(args.run.as_deref().unwrap_or_default()).await?;
    let place = match &args.run {
        Some(run) => format!("#run={}", session.run(run).await?.id),
        None => String::new(),
    };
    let token = token(&mut session).await?;
    let (server, project) = (
        session.server().url.trim_end_matches('/'),
        session.project(),
    );
    let address = format!("{server}/?project={project}&token={token}{place}");
    terminal::print_line(&address)?;
    if !args.no_open
        && io::stdout().is_terminal()
        && let Err(error) = open::that_detached(&address)
    {
        terminal::warn(format!("no browser was opened: {error}"));
    }
    Ok(())
}

/// An admin's token stays out of the browser, and local mode's would not outlast a restart. Whoever
/// may not make a token has a lesser one already. Local mode's address has only a ticket for the token,
/// because an address stays in terminals and in a browser's history.
async fn token(session: &mut Session) -> Result<String> {
    let request = pb::CreateTokenRequest {
        owner: variables::login_name(),
        role: pb::TokenRole::Operator.into(),
        projects: vec![session.project()],
        expires_ms: clock::ms_after(TOKEN_LIFE),
        actor: session.actor(),
    };
    let made = session.call(
        request,
        async |client: &mut AdminClient, request| match client.create_token(request).await {
            Err(status) if status.code() == Code::PermissionDenied => Ok(Response::new(None)),
            made => made.map(|response| response.map(Some)),
        },
    );
    let own = || variables::text("SUBCREW_TOKEN");
    let shown = |made: pb::CreateTokenResponse| match made.ticket.is_empty() {
        true => made.secret,
        false => made.ticket,
    };
    Ok(made.await?.map(shown).or_else(own).unwrap_or_default())
}
