//! The tools of the work protocol: `subcrew issues` and `subcrew forum`, with their JSON.

use rmcp::{handler::server::wrapper::Parameters, schemars, tool, tool_router};
use serde::Deserialize;
use serde_json::Value;
use subcrew_client::{error::Result, issues, session::Session, view::records};
use subcrew_proto::{self as pb, IssueOrder};

use crate::{Answer, Tools, answer};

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
        let parent = given.parent.map(|id| issues::parent(&id)).transpose()?;
        let create = pb::CreateNode {
            title: given.title,
            body: given.body.unwrap_or_default(),
            parent: parent.unwrap_or_default(),
            tags: given.tags,
            priority: given.priority.unwrap_or_default(),
        };
        as_agent(async move |session| {
            let (issue, faults) = session.create_issue(create).await?;
            let mut issue = records::issue(&issue);
            if !faults.is_empty() {
                issue["faults"] = faults.into();
            }
            Ok(issue)
        })
        .await
    }

    /// Change an issue's fields.
    #[tool]
    async fn issues_update(&self, Parameters(given): Parameters<Update>) -> Answer {
        let edit = pb::EditNode {
            node: given.id,
            title: given.title,
            body: given.body,
            priority: given.priority,
            add_tags: given.add_tags,
            remove_tags: given.remove_tags,
            ..Default::default()
        };
        as_agent(async move |s| Ok(records::issue(&s.update_issue(edit).await?))).await
    }

    /// Take an open issue, to work on it yourself. Of several who try, one succeeds.
    #[tool]
    async fn issues_claim(&self, Parameters(Id { id }): Parameters<Id>) -> Answer {
        as_agent(async move |s| Ok(records::issue(&s.claim_issue(id).await?))).await
    }

    /// Close an issue. An ask, and an issue that a run has taken on, cannot be closed.
    #[tool]
    async fn issues_close(&self, Parameters(Close { id, outcome }): Parameters<Close>) -> Answer {
        let outcome = issues::outcome(outcome.as_deref().unwrap_or("success"))?;
        as_agent(async move |s| Ok(records::issue(&s.close_issue(id, outcome).await?))).await
    }

    /// Open a closed issue again.
    #[tool]
    async fn issues_open(&self, Parameters(Id { id }): Parameters<Id>) -> Answer {
        as_agent(async move |s| Ok(records::issue(&s.open_issue(id).await?))).await
    }

    /// Add an edge between two issues.
    #[tool]
    async fn issues_dep(&self, Parameters(given): Parameters<Edge>) -> Answer {
        link(given, false).await
    }

    /// Remove an edge.
    #[tool]
    async fn issues_undep(&self, Parameters(given): Parameters<Edge>) -> Answer {
        link(given, true).await
    }

    /// An issue, with its status, tags and edges.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_get(&self, Parameters(Id { id }): Parameters<Id>) -> Answer {
        as_agent(async move |s| Ok(records::issue(&s.get_issue(id).await?))).await
    }

    /// An issue's children, most urgent first.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_children(&self, Parameters(Id { id }): Parameters<Id>) -> Answer {
        list(pb::ListIssuesRequest {
            parent: Some(id),
            order: IssueOrder::PriorityThenCreation.into(),
            ..Default::default()
        })
        .await
    }

    /// The newest issues, closed ones too.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_list(&self, Parameters(given): Parameters<List>) -> Answer {
        let status = given.status.as_deref().map(issues::status).transpose()?;
        list(pb::ListIssuesRequest {
            status: status.unwrap_or_default().into(),
            root: given.root,
            tags: given.tags,
            limit: limit::<500>(given.limit)?,
            ..Default::default()
        })
        .await
    }

    /// The issues that can be worked on now, most urgent first.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_ready(&self, Parameters(given): Parameters<Ready>) -> Answer {
        list(pb::ListIssuesRequest {
            ready: true,
            order: IssueOrder::PriorityThenId.into(),
            root: given.root,
            tags: given.tags,
            contains: given.contains.unwrap_or_default(),
            limit: limit::<200>(given.limit)?,
            ..Default::default()
        })
        .await
    }

    /// Whether all work under an issue is complete.
    #[tool(annotations(read_only_hint = true))]
    async fn issues_validate(&self, Parameters(given): Parameters<Validate>) -> Answer {
        let Validate { id, strict } = given;
        as_agent(async move |s| {
            Ok(records::validation(
                &s.validate_issue(id, strict).await?,
                strict,
            ))
        })
        .await
    }

    /// Add a message to a topic. It answers no ask.
    #[tool]
    async fn forum_post(&self, Parameters(Post { topic, message }): Parameters<Post>) -> Answer {
        let post = pb::PostMessage {
            topic,
            body: message,
            author: "agent".into(),
        };
        as_agent(async move |s| Ok(records::message(&s.post_message(post).await?))).await
    }

    /// A topic's newest messages, oldest first. A run leaves each task's results in its issue's topic.
    #[tool(annotations(read_only_hint = true))]
    async fn forum_read(&self, Parameters(Read { topic, limit }): Parameters<Read>) -> Answer {
        let limit = self::limit::<200>(limit)?;
        as_agent(async move |s| {
            let found = s.list_messages(topic, limit).await?;
            Ok(found.messages.iter().map(records::message).collect())
        })
        .await
    }

    /// The topics, latest activity first.
    #[tool(annotations(read_only_hint = true))]
    async fn forum_topics(
        &self,
        Parameters(Topics { prefix, limit }): Parameters<Topics>,
    ) -> Answer {
        let limit = self::limit::<200>(limit)?;
        as_agent(async move |s| {
            let found = s.list_topics(prefix.unwrap_or_default(), limit).await?;
            Ok(found.iter().map(records::topic).collect())
        })
        .await
    }
}

fn limit<const MOST: u32>(given: Option<u32>) -> Result<u32, String> {
    issues::limit::<MOST>(&given.unwrap_or(issues::USUAL_LIMIT).to_string())
}

async fn list(filter: pb::ListIssuesRequest) -> Answer {
    as_agent(async move |s| Ok(records::issues(&s.list_issues(filter).await?))).await
}

async fn link(edge: Edge, remove: bool) -> Answer {
    let link = pb::LinkNodes {
        source: edge.src,
        link: issues::link(&edge.r#type)?.into(),
        target: edge.dst,
        remove,
    };
    as_agent(async move |s| Ok(records::edge(&link, &s.link_issues(link.clone()).await?))).await
}

async fn as_agent(
    call: impl AsyncFnOnce(&mut Session) -> Result<Value> + Send + 'static,
) -> Answer {
    answer(async || {
        let mut session = Session::anywhere().await?;
        session.by_agent = true;
        call(&mut session).await
    })
    .await
}
