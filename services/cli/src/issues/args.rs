//! The arguments. A flag's value may begin with a dash, and the last of a repeated flag wins.

use clap::{Args, Subcommand, ValueEnum};
use subcrew_client::issues::{USUAL_LIMIT, limit, link, outcome, parent, priority, status};
use subcrew_proto::{Link, Outcome, Status};

use super::output::Output;

#[derive(Args)]
#[command(
    args_override_self = true,
    arg_required_else_help = true,
    after_help = "\
Examples:
  subcrew issues create \"Add a login page\" --body \"Acceptance: ...\" --json
  subcrew issues ready
  subcrew issues claim sc-1a2b
  subcrew issues tree sc-1a2b --format mermaid

ID is an issue's id or a unique prefix of it. The exit code is 0 or 1. Unless stdout is a terminal,
an error is {\"error\": TEXT} on stdout."
)]
pub struct Issues {
    #[command(subcommand)]
    pub command: IssueCommand,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Subcommand)]
pub enum IssueCommand {
    /// Make an issue; it gets the tag node:agent
    Create(Create),
    /// Show an issue
    #[command(arg_required_else_help = true)]
    Get(Id),
    /// List the newest issues, closed ones too
    List(List),
    /// List an issue's children
    #[command(arg_required_else_help = true)]
    Children(Id),
    /// List the issues that can be worked on now, most urgent first
    Ready(Ready),
    /// Show the graph under an issue, or the whole board
    Tree {
        /// The issue's id, or a unique prefix of it [default: the whole board]
        id: Option<String>,
        /// How to draw it
        #[arg(long, value_enum, default_value = "text")]
        format: Format,
    },
    /// Take an open issue; of several who try, one succeeds
    #[command(arg_required_else_help = true)]
    Claim(Id),
    /// Open an issue again, with no outcome
    #[command(arg_required_else_help = true)]
    Open(Id),
    /// Change an issue's fields
    #[command(arg_required_else_help = true)]
    Update(Update),
    /// Close an issue
    #[command(arg_required_else_help = true)]
    Close {
        /// The issue's id, or a unique prefix of it
        id: String,
        /// success, failure, needs_work, expanded or skipped
        #[arg(long, value_parser = outcome, default_value = "success")]
        outcome: Outcome,
    },
    /// Add an edge: DST waits for SRC (blocks), or SRC is DST's child (parent)
    #[command(arg_required_else_help = true)]
    Dep(Edge),
    /// Remove an edge
    #[command(arg_required_else_help = true)]
    Undep(Edge),
    /// Say, in JSON, whether the work under an issue is complete
    #[command(arg_required_else_help = true)]
    Validate {
        /// The issue's id, or a unique prefix of it
        id: String,
        /// Also list what keeps the graph from being run, and exit 1 if anything does
        #[arg(long)]
        strict: bool,
    },
    /// Print a SUBCREW_TOKEN that changes only this issue and what is under it
    Token(Id),
}

#[derive(Args)]
pub struct Id {
    /// The issue's id, or a unique prefix of it
    pub id: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Mermaid,
    Dot,
}

#[derive(Args)]
pub struct Create {
    /// What is to be done, in one line
    pub title: String,
    /// Its text; under a run, the brief
    #[arg(short, long, allow_hyphen_values = true)]
    pub body: Option<String>,
    /// Make it a child of this issue
    #[arg(long, value_name = "ID", value_parser = parent)]
    pub parent: Option<String>,
    /// Add a tag; may be repeated
    #[arg(short, long, allow_hyphen_values = true)]
    pub tag: Vec<String>,
    /// Add tags, separated by commas
    #[arg(long, value_name = "CSV", allow_hyphen_values = true)]
    pub tags: Option<String>,
    /// From 1, the most urgent, to 5 [default: 3]
    #[arg(short, long, value_parser = priority, allow_hyphen_values = true)]
    pub priority: Option<u32>,
}

#[derive(Args)]
pub struct Update {
    /// The issue's id, or a unique prefix of it
    pub id: String,
    /// Replace the title
    #[arg(long, allow_hyphen_values = true)]
    pub title: Option<String>,
    /// Replace the text
    #[arg(long, allow_hyphen_values = true)]
    pub body: Option<String>,
    /// open, in_progress or closed
    #[arg(long, value_parser = status)]
    pub status: Option<Status>,
    /// success, failure, needs_work, expanded or skipped
    #[arg(long, value_parser = outcome)]
    pub outcome: Option<Outcome>,
    /// From 1, the most urgent, to 5
    #[arg(long, value_parser = priority, allow_hyphen_values = true)]
    pub priority: Option<u32>,
    /// Replace all tags with these, separated by commas
    #[arg(long, value_name = "CSV", allow_hyphen_values = true)]
    pub tags: Option<String>,
    /// Add a tag; may be repeated
    #[arg(long, value_name = "TAG", allow_hyphen_values = true)]
    pub add_tag: Vec<String>,
    /// Remove a tag; may be repeated
    #[arg(long, value_name = "TAG", allow_hyphen_values = true)]
    pub remove_tag: Vec<String>,
}

#[derive(Args)]
pub struct Edge {
    /// The blocker, or the child
    pub src: String,
    /// blocks or parent
    #[arg(value_name = "TYPE", value_parser = link)]
    pub link: Link,
    /// The issue that waits, or the parent
    pub dst: String,
}

#[derive(Args)]
pub struct Among {
    /// Only this issue and those under it
    #[arg(long, value_name = "ID")]
    pub root: Option<String>,
    /// Only issues with this tag; may be repeated
    #[arg(long, allow_hyphen_values = true)]
    pub tag: Vec<String>,
}

#[derive(Args)]
pub struct List {
    /// open, in_progress or closed
    #[arg(long, value_parser = status)]
    pub status: Option<Status>,
    #[command(flatten)]
    pub among: Among,
    #[command(flatten)]
    pub limit: Limit<500>,
}

#[derive(Args)]
pub struct Ready {
    #[command(flatten)]
    pub among: Among,
    /// Only issues with this in their title or body, in any letter case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub contains: Option<String>,
    #[command(flatten)]
    pub limit: Limit<200>,
}

#[derive(Args)]
pub struct Limit<const MOST: u32> {
    /// At most this many
    #[arg(long, value_parser = limit::<MOST>, default_value_t = USUAL_LIMIT, allow_hyphen_values = true)]
    limit: u32,
    /// With no limit
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl<const MOST: u32> Limit<MOST> {
    /// As the gateway takes it.
    pub fn number(&self) -> u32 {
        if self.all { 0 } else { self.limit }
    }
}

#[derive(Args)]
#[command(
    args_override_self = true,
    arg_required_else_help = true,
    after_help = "\
Examples:
  subcrew forum post issue:sc-1a2b -m \"RESULT: done\" --author worker
  subcrew forum read issue:sc-1a2b"
)]
pub struct Forum {
    #[command(subcommand)]
    pub command: ForumCommand,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Subcommand)]
pub enum ForumCommand {
    /// Add a message to a topic; an issue's is issue:ID
    #[command(arg_required_else_help = true)]
    Post(Post),
    /// Show a topic's newest messages
    #[command(arg_required_else_help = true)]
    Read(Read),
    /// List the topics, latest activity first
    Topics(Topics),
}

#[derive(Args)]
pub struct Post {
    /// Any text; an issue's topic is issue:ID
    pub topic: String,
    /// The message's text
    #[arg(short, long, allow_hyphen_values = true)]
    pub message: String,
    /// The name that the message shows
    #[arg(long, default_value = "operator", allow_hyphen_values = true)]
    pub author: String,
}

#[derive(Args)]
pub struct Read {
    /// Any text; an issue's topic is issue:ID
    pub topic: String,
    /// At most this many
    #[arg(long, value_parser = limit::<200>, default_value_t = USUAL_LIMIT, allow_hyphen_values = true)]
    pub limit: u32,
}

#[derive(Args)]
pub struct Topics {
    /// Only topics that begin with this
    #[arg(long, allow_hyphen_values = true)]
    pub prefix: Option<String>,
    #[command(flatten)]
    pub limit: Limit<200>,
}
