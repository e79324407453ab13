//! The tools of the work protocol: `subcrew issues` and `subcrew forum`, with their JSON.

use rmcp::{handler::server::wrapper::Parameters, schemars, tool, tool_router};
use serde::Deserialize;

use super::{Answer, Tools, answer};
use crate::{
    error::Result,
    issues::{
        Output,
        args::{self, ForumCommand, IssueCommand, Limit},
    },
    session::Session,
};

/// A tool's parameters. One that it does not have is an error.
macro_rules! parameters {
    ($($item:item)*) => {$(
        #[derive(Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        $item
    )*};
}

parameters! {
    struct Id {
        id: String,
    }

    struct Create {
        title: String,
        /// For an issue that a run is to take: with the word "acceptance" or "done when"
        body: Option<String>,
        parent: Option<String>,
        #[serde(default)]
        tags: Vec<String>,
        /// From 1, the most urgent, to 5; by default 3
        priority: Option<u32>,
    }

    struct Update {
        id: String,
        title: Option<String>,
        body: Option<String>,
        priority: Option<u32>,
        #[serde(default)]
        add_tags: Vec<String>,
        #[serde(default)]
        remove_tags: Vec<String>,
    }

    struct Close {
        id: String,
        /// success (the default), failure, needs_work, expanded or skipped
        outcome: Option<String>,
    }

    struct Edge {
        src: String,
        /// blocks: dst waits for src. parent: src is dst's child
        r#type: String,
        dst: String,
    }

    struct List {
        /// open, in_progress or closed
        status: Option<String>,
        /// Only this issue and those under it
        root: Option<String>,
        /// Only issues with all of these
        #[serde(default)]
        tags: Vec<String>,
        /// By default 20, at most 500
        limit: Option<u32>,
    }

    struct Ready {
        /// Only this issue and those under it
        root: Option<String>,
        /// Only issues with all of these
        #[serde(default)]
        tags: Vec<String>,
        /// Only issues with this in their title or body
        contains: Option<String>,
        /// By default 20, at most 200
        limit: Option<u32>,
    }

    struct Validate {
        id: String,
        /// Also list the faults that keep the graph from being run
        #[serde(default)]
        strict: bool,
    }

    struct Post {
        /// Any text; an issue's is issue:ID
        topic: String,
        message: String,
    }

    struct Read {
        /// An issue's is issue:ID
        topic: String,
        /// By default 20, at most 200
        limit: Option<u32>,
    }

    struct Topics {
        prefix: Option<String>,
        /// By default 20, at most 200
        limit: Option<u32>,
    }
}

#[tool_router(router = protocol, vis = "pub(super)")]
impl Tools {
    /// Make an issue; it gets the tag node:agent. In a graph that is to be run, every issue has the
    /// tag proto:hierarchical-work-v1. The root has kind:root and node:root, and node:agent removed.
    /// A task has kind:spawn, ctx:clean, and file:PATH for each file that it owns.
    #[tool]
    async fn issues_create(&self, Parameters(given): Parameters<Create>) -> Answer {
        issues(IssueCommand::Create(args::Create {
            title: given.title,
            body: given.body,
            parent: given.parent.map(|id| args::parent(&id)).transpose()?,
            tag: given.tags,
            tags: None,
            priority: given.priority,
        }))
        .await
    }

    /// Change an issue's fields.
    #[tool]
    async fn issues_update(&self, Parameters(given): Parameters<Update>) -> Answer {
        issues(IssueCommand::Update(args::Update {
            id: given.id,
            title: given.title,
            body: given.body,
            status: None,
            outcome: None,
            priority: given.priority,
            tags: None,
            add_tag: given.add_tags,
            remove_tag: given.remove_tags,
        }))
        .await
    }

    /// Take an open issue, to work on it yourself. Of several who try, one succeeds.
    #[tool]
    async fn issues_claim(&self, Parameters(Id { id }): Parameters<Id>) -> Answer {
        issues(IssueCommand::Claim { id }).await
    }

    /// Close an issue. An ask, and an issue that a run has taken on, cannot be closed.
    #[tool]
    async fn issues_close(&self, Parameters(Close { id, outcome }): Parameters<Close>) -> Answer {
        let outcome = args::outcome(outcome.as_deref().unwrap_or("success"))?;
        issues(IssueCommand::Close { id, outcome }).await
    }

    /// Open a closed issue again.
    #[tool]
    async fn issues_open(&self, Parameters(Id { id }): Parameters<Id>) -> Answer {
        issues(IssueCommand::Open { id }).await
    }

    /// Add an edge between two issues.
    #[tool]
    async fn issues_dep(&self, Parameters(given): Parameters<Edge>) -> Answer {
        issues(IssueCommand::Dep(edge(given)?)).await
    }

    /// Remove an edge.
    #[tool]
    async fn issues_undep(&self, Parameters(given): Parameters<Edge>) -> Answer {
        issues(IssueCommand::Undep(edge(given)?)).await
    }

    /// An issue, with its status, tags and edges.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_get(&self, Parameters(Id { id }): Parameters<Id>) -> Answer {
        issues(IssueCommand::Get { id }).await
    }

    /// An issue's children, most urgent first.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_children(&self, Parameters(Id { id }): Parameters<Id>) -> Answer {
        issues(IssueCommand::Children { id }).await
    }

    /// The newest issues, closed ones too.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_list(&self, Parameters(given): Parameters<List>) -> Answer {
        issues(IssueCommand::List(args::List {
            status: given.status.as_deref().map(args::status).transpose()?,
            among: args::Among {
                root: given.root,
                tag: given.tags,
            },
            limit: Limit::new(given.limit)?,
        }))
        .await
    }

    /// The issues that can be worked on now, most urgent first.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_ready(&self, Parameters(given): Parameters<Ready>) -> Answer {
        issues(IssueCommand::Ready(args::Ready {
            among: args::Among {
                root: given.root,
                tag: given.tags,
            },
            contains: given.contains,
            limit: Limit::new(given.limit)?,
        }))
        .await
    }

    /// Whether all work under an issue is complete.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_validate(&self, Parameters(given): Parameters<Validate>) -> Answer {
        let Validate { id, strict } = given;
        issues(IssueCommand::Validate { id, strict }).await
    }

    /// Add a message to a topic. It answers no ask.
    #[tool]
    async fn forum_post(&self, Parameters(Post { topic, message }): Parameters<Post>) -> Answer {
        let author = "agent".into();
        forum(ForumCommand::Post(args::Post {
            topic,
            message,
            author,
        }))
        .await
    }

    /// A topic's newest messages, oldest first. A run leaves each task's results in its issue's topic.
    #[tool(annotations(read_only_hint = true))]
    async fn forum_read(&self, Parameters(Read { topic, limit }): Parameters<Read>) -> Answer {
        let limit = Limit::<200>::new(limit)?.number();
        forum(ForumCommand::Read(args::Read { topic, limit })).await
    }

    /// The topics, latest activity first.
    #[tool(annotations(read_only_hint = true))]
    async fn forum_topics(
        &self,
        Parameters(Topics { prefix, limit }): Parameters<Topics>,
    ) -> Answer {
        let limit = Limit::new(limit)?;
        forum(ForumCommand::Topics(args::Topics { prefix, limit })).await
    }
}

fn edge(Edge { src, r#type, dst }: Edge) -> Result<args::Edge, String> {
    let link = args::link(&r#type)?;
    Ok(args::Edge { src, link, dst })
}

async fn session() -> Result<Session> {
    let mut session = Session::anywhere().await?;
    session.by_agent = true;
    Ok(session)
}

async fn issues(command: IssueCommand) -> Answer {
    answer(async || {
        Ok(command
            .execute(&mut session().await?, Output::JSON)
            .await?
            .into_json())
    })
    .await
}

async fn forum(command: ForumCommand) -> Answer {
    answer(async || {
        Ok(command
            .execute(&mut session().await?, Output::JSON)
            .await?
            .into_json())
    })
    .await
}
