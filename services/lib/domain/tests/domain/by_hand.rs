//! The protocol's commands as verbs. Nodes are named by their titles.

use subcrew_proto::{self as pb, Link, Outcome, command::Kind as Command, event::Kind};

use crate::kit::*;

pub const SPAWN: &str = "kind:spawn ctx:clean";
pub const ASK: &str = "kind:ask ctx:human actor:user";

pub type Answer = Result<pb::Accepted, pb::Refusal>;

impl Crew {
    /// A node that obeys the protocol, if `tags` are those of a kind.
    pub fn creates(&mut self, title: &str, parent: &str, tags: &str) {
        let create = pb::CreateNode {
            title: title.into(),
            body: "Acceptance: it works.".into(),
            parent: if parent.is_empty() {
                String::new()
            } else {
                self.id(parent)
            },
            tags: tags
                .split(' ')
                .chain(["proto:hierarchical-work-v1"])
                .map(Into::into)
                .collect(),
            priority: 0,
        };
        self.send(Command::CreateNode(create)).unwrap();
        if tags.contains("kind:root") || tags.contains("kind:ask") {
            self.edits(title, |edit| edit.remove_tags = vec!["node:agent".into()])
                .unwrap();
        }
    }

    /// A board with only a hand-made root, named `RUN`.
    pub fn with_root() -> Self {
        let mut crew = Self::default();
        crew.creates(RUN, "", "kind:root node:root");
        crew
    }

    pub fn runs_root(&mut self) -> Answer {
        self.send(Command::StartRun(pb::StartRun {
            run: self.id(RUN),
            plan_blob: String::new(),
            ..start_run()
        }))
    }

    pub fn edits(&mut self, name: &str, change: impl FnOnce(&mut pb::EditNode)) -> Answer {
        let mut edit = pb::EditNode {
            node: self.id(name),
            ..Default::default()
        };
        change(&mut edit);
        self.send(Command::EditNode(edit))
    }

    pub fn links(&mut self, source: &str, link: Link, target: &str, remove: bool) -> Answer {
        let (source, target, link) = (self.id(source), self.id(target), link.into());
        self.send(Command::LinkNodes(pb::LinkNodes {
            source,
            link,
            target,
            remove,
        }))
    }

    pub fn blocks(&mut self, source: &str, target: &str) {
        self.links(source, Link::Blocks, target, false).unwrap();
    }

    pub fn closes(&mut self, name: &str, outcome: Outcome) -> Answer {
        self.send(Command::CloseNode(pb::CloseNode {
            node: self.id(name),
            outcome: outcome.into(),
        }))
    }

    pub fn posts(&mut self, name: &str, body: &str) -> Answer {
        let topic = format!("issue:{}", self.id(name));
        self.send(Command::PostMessage(pb::PostMessage {
            topic,
            body: body.into(),
            author: "a".into(),
        }))
    }

    pub fn validates(&mut self, name: &str) -> pb::Validation {
        let validate = pb::ValidateNode {
            node: self.id(name),
            strict: true,
        };
        self.send(Command::ValidateNode(validate))
            .unwrap()
            .validation
            .unwrap()
    }

    pub fn is_ready(&self, name: &str) -> bool {
        let ready = self.last(name, |kind| match kind {
            Kind::StatusChanged(changed) => Some(changed.ready),
            _ => None,
        });
        ready.unwrap_or(false)
    }

    pub fn topic(&self, name: &str) -> Vec<&str> {
        let messages = self.events().filter_map(|(node, kind)| match kind {
            Kind::MessagePosted(message) if *node == self.id(name) => Some(&*message.body),
            _ => None,
        });
        messages.collect()
    }
}
