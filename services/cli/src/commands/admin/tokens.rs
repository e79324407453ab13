//! Issuing, listing and revoking tokens.

use std::time::Duration;

use serde_json::{Value, json};
use subcrew_proto::{self as pb, TokenRole, Word};

use super::{Shown, all_projects, listing, or_null, table};
use crate::{
    clock,
    error::{Result, usage},
    session::{AdminClient, Session},
    terminal, view,
};

const CENTURY: Duration = Duration::from_secs(36_525 * 24 * 3600);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token and print it, this once
    #[command(alias = "issue")]
    Create(Create),
    /// List the tokens, with those of `subcrew issues token`
    List,
    /// Make every gateway refuse a token from now on
    Revoke {
        /// Its id, from `subcrew admin token list`
        id: String,
    },
}

#[derive(clap::Args)]
pub struct Create {
    /// Whose it is; the log names them
    owner: String,
    /// What it may do
    #[arg(long, ignore_case = true)]
    role: Role,
    /// Limit it to these projects: ids from `subcrew admin projects`, or . for this repository
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    project: Vec<String>,
    /// How long it lasts, such as 12h or 90d [default: until it is revoked]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    expires: Option<Duration>,
}

#[derive(Clone, clap::ValueEnum)]
enum Role {
    /// Reads
    Viewer,
    /// Also changes issues, starts and steers runs, and settles asks
    Operator,
    /// Also manages jobs, tokens, hosts and the projection
    Admin,
}

pub async fn token(command: Command) -> Result<Shown> {
    let mut session = Session::without_project().await?;
    match command {
        Command::Create(args) => create(&mut session, args).await,
        Command::List => list(&mut session).await,
        Command::Revoke { id } => revoke(&mut session, id).await,
    }
}

async fn create(session: &mut Session, args: Create) -> Result<Shown> {
    let mut projects = Vec::new();
    let known = all_projects(session).await?;
    for named in &args.project {
        projects.push(match named.trim() {
            "." => Session::open().await?.project(),
            id if known.iter().any(|project| project.id == id) => id.into(),
            id => {
                return Err(usage!("your token has no project {id:?}").hint(
                    "`subcrew admin projects` lists their ids; in a new one, give --project .",
                ));
            }
        });
    }
    let role = match args.role {
        Role::Viewer => TokenRole::Viewer,
        Role::Operator => TokenRole::Operator,
        Role::Admin => TokenRole::Admin,
    };
    let end = |after: Duration| clock::ms_after(after.min(CENTURY));
    let request = pb::CreateTokenRequest {
        owner: args.owner,
        role: role.into(),
        projects,
        expires_ms: args.expires.map_or(0, end),
        actor: session.actor(),
    };
    let made = session.call(request, AdminClient::create_token).await?;
    let token = made.token.unwrap_or_default();
    terminal::say(format!(
        "Made {} for {}: {} of {}. It is shown only now.",
        token.id,
        token.owner,
        role.word(),
        reach(&token)
    ));
    let mut json = json(&token);
    json["secret"] = made.secret.clone().into();
    Ok(Shown::line(json, made.secret))
}

async fn list(session: &mut Session) -> Result<Shown> {
    let request = pb::ListTokensRequest::default();
    let answer = session.call(request, AdminClient::list_tokens).await?;
    let tokens = answer.tokens;
    let row = |token: &pb::Token| {
        let owner = or_null(&token.owner).unwrap_or("(an agent)").into();
        let (id, by) = (token.id.clone(), token.issued_by.clone());
        vec![
            id,
            owner,
            token.role().word(),
            standing(token),
            by,
            reach(token),
        ]
    };
    let heads = &["token", "owner", "role", "state", "issued by", "for"];
    let rows = tokens.iter().map(row).collect();
    let page = table("tokens but the gateway's own", heads, rows);
    Ok(listing(&tokens, "tokens", json, page))
}

async fn revoke(session: &mut Session, id: String) -> Result<Shown> {
    let actor = session.actor();
    let request = pb::RevokeTokenRequest { id, actor };
    let answer = session.call(request, AdminClient::revoke_token).await?;
    let token = answer.token.unwrap_or_default();
    let line = format!("{} is revoked.", token.id);
    Ok(Shown::line(json(&token), line))
}

fn reach(token: &pb::Token) -> String {
    match (token.projects.join(", "), &token.node) {
        (projects, _) if projects.is_empty() => "all projects".into(),
        (projects, node) if node.is_empty() => projects,
        (project, node) => format!("{node} in {project}"),
    }
}

fn standing(token: &pb::Token) -> String {
    match token.expires_ms {
        _ if token.revoked_ms != 0 => "revoked".into(),
        0 => "valid".into(),
        end if end <= clock::now_ms() => "expired".into(),
        end => format!("until {}Z", &view::time(end)[..16]),
    }
}

fn json(token: &pb::Token) -> Value {
    let time = |ms| (ms != 0).then(|| view::time(ms));
    json!({
        "id": token.id,
        "owner": or_null(&token.owner),
        "role": token.role().word(),
        "projects": (!token.projects.is_empty()).then_some(&token.projects),
        "node": or_null(&token.node),
        "issued_by": token.issued_by,
        "issued": time(token.issued_ms),
        "expires": time(token.expires_ms),
        "revoked_by": or_null(&token.revoked_by),
        "revoked": time(token.revoked_ms),
    })
}
