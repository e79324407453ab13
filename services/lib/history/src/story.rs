//! What a run's events say of its commits.

use std::collections::{BTreeMap, BTreeSet};

use subcrew_analysis::{purpose, reply};
use subcrew_proto::{self as pb, ImplementerStatus, Word, event::Kind};

#[derive(Clone, Debug, Default)]
pub struct Story {
    pub(crate) run: String,
    pub(crate) title: String,
    pub(crate) goal: String,
    pub(crate) closes: Vec<String>,
    /// The commit that it started from, and then each that a sync brought in.
    pub(crate) bases: Vec<String>,
    pub(crate) head: String,
    /// Each head that it has ended with.
    pub(crate) published: BTreeSet<String>,
    /// The commits of its branch, oldest first. Of those that were handed over, only the last.
    pub(crate) merges: Vec<Merge>,
    /// The node of each merge, and each node's task.
    pub(crate) nodes: BTreeMap<String, String>,
    pub(crate) tasks: BTreeMap<String, Task>,
    /// Its merges into other commits that have passed the check.
    pub(crate) checked_merges: Vec<pb::ErrandEnded>,
    pub(crate) checked_trees: BTreeSet<String>,
    implementer: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Merge {
    pub commit: String,
    pub tree: String,
    pub parents: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Task {
    pub key: String,
    pub title: String,
    /// The first paragraphs of its text, and of its implementer's first report.
    pub text: String,
    pub report: String,
    /// The kind of agent that implemented it, or the person who did.
    pub agent: String,
    pub person: String,
}

impl Story {
    /// `events` are all of one run's.
    pub fn of(events: &[pb::LoggedEvent]) -> Self {
        let mut story = Self::default();
        events.iter().for_each(|logged| story.note(logged));
        story
    }

    /// Takes in the run's next event.
    pub fn note(&mut self, logged: &pb::LoggedEvent) {
        let Some(pb::Event {
            run,
            node,
            kind: Some(kind),
        }) = &logged.event
        else {
            return;
        };
        match kind {
            Kind::RunStarted(started) => {
                (self.run, self.head) = (run.clone(), started.base.clone());
                self.bases = vec![started.base.clone()];
                self.goal = purpose::first_paragraph(&started.goal);
                let mut agents = started.config.iter().flat_map(|config| &config.agents);
                let agent = agents.find(|agent| agent.role() == pb::Role::Implementer);
                self.implementer = agent.map(|it| it.program().word()).unwrap_or_default();
            }
            Kind::RunLocated(located) => {
                (self.bases, self.head) = (vec![located.base.clone()], located.head.clone());
                if located.head != located.base {
                    self.advance(node, &located.head, &located.tree, &[]);
                }
                let has_passed = located.check.as_ref().is_none_or(|check| check.passed);
                (self.checked_trees).extend(has_passed.then(|| located.tree.clone()));
            }
            Kind::PlanRead(plan) => {
                self.title.clone_from(&plan.title);
                // A plan for a goal is an agent's, which has no say in what is closed.
                if self.goal.is_empty() {
                    (self.goal, self.closes) = (plan.goal.clone(), plan.closes.clone());
                }
            }
            Kind::NodeCreated(created) => {
                let mut routes = created.tags.iter();
                let route = routes.find_map(|tag| tag.strip_prefix("route:provider:"));
                let task = Task {
                    key: created.key.clone(),
                    title: created.title.clone(),
                    text: purpose::first_paragraph(&created.body),
                    agent: route.unwrap_or_default().into(),
                    ..Task::default()
                };
                self.tasks.insert(node.clone(), task);
                let inherited = created.progress.iter().map(|it| it.merge.clone());
                self.nodes.extend(inherited.map(|it| (it, node.clone())));
            }
            Kind::ImplementerReplied(replied) => {
                use ImplementerStatus::{Done, DoneWithConcerns};
                let task = self.tasks.entry(node.clone()).or_default();
                if task.agent.is_empty() {
                    task.agent.clone_from(&self.implementer);
                }
                if task.report.is_empty() && matches!(replied.status(), Done | DoneWithConcerns) {
                    task.report = purpose::first_paragraph(reply::words(&replied.reply));
                }
            }
            Kind::MergeAccepted(merge) => {
                let parents = [&merge.previous_head, &merge.reviewed];
                self.advance(node, &merge.commit, &merge.tree, &parents);
                let is_checked = merge.checked_with.is_empty();
                (self.checked_trees).extend(is_checked.then(|| merge.tree.clone()));
            }
            Kind::BranchPublished(published) => drop(self.published.insert(published.head.clone())),
            Kind::ErrandEnded(ended) if !ended.tree.is_empty() => {
                self.checked_trees.insert(ended.tree.clone());
                self.checked_merges.push(ended.clone());
            }
            _ => {}
        }
    }

    fn advance(&mut self, node: &str, commit: &str, tree: &str, parents: &[&String]) {
        self.head = commit.into();
        self.nodes.insert(commit.into(), node.into());
        self.merges.push(Merge {
            commit: commit.into(),
            tree: tree.into(),
            parents: parents.iter().copied().cloned().collect(),
        });
    }
}
