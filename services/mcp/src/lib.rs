//! `subcrew mcp`: the work protocol and runs as tools of a coding agent, over stdio.
//!
//! Every write says that an agent makes it, so the schedulers let none settle an ask or lift a gate.

/// A tool's parameters. One that it does not have is an error.
macro_rules! parameters {
    ($($item:item)*) => {$(
        #[derive(Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        $item
    )*};
}

mod protocol;
mod runs;

use rmcp::{
    ServerHandler, ServiceExt,
    model::{Implementation, ServerCapabilities, ServerConfig},
    tool_handler,
};
use serde_json::Value;
use subcrew_client::{
    VERSION,
    error::{Error, Exit, Result, failed},
};
use tokio::runtime::Handle;

const INSTRUCTIONS: &str = "\
subcrew has other coding agents carry out a plan: each task is implemented, checked, reviewed twice \
and merged into a new branch. Start a run with run_start, and follow it with run_wait. When a run \
lists asks, show them to the user. Only a person settles one, with `subcrew approve`, `answer` or \
`deny`, or on the web board (`subcrew board`); do not run these for them. The issues_ and forum_ \
tools read and change the project's graph of work. An id may be shortened to a unique prefix.";

/// JSON, or what went wrong and what to try.
type Answer = Result<String, String>;

#[derive(Clone)]
struct Tools;

#[tool_handler(router = (Self::protocol() + Self::runs()))]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("subcrew", VERSION))
            .with_instructions(INSTRUCTIONS)
    }
}

/// Serves until the client closes stdin. Runs go on after that.
pub async fn serve() -> Result<Exit> {
    let server = Tools.serve(rmcp::transport::stdio()).await.map_err(|error| {
        failed!("no MCP client is on stdin: {error}")
            .hint("an agent starts this command; for Claude Code: `claude mcp add subcrew -- subcrew mcp`")
    })?;
    server.waiting().await.map_err(Error::failed)?;
    Ok(Exit::Done)
}

/// Each call has a thread, because a command waits for git and for files.
async fn answer(work: impl AsyncFnOnce() -> Result<Value> + Send + 'static) -> Answer {
    let done = tokio::task::spawn_blocking(|| Handle::current().block_on(work())).await;
    match done.unwrap_or_else(|panic| Err(Error::failed(panic))) {
        Ok(value) => Ok(value.to_string()),
        Err(error) => Err(error.with_hints()),
    }
}
