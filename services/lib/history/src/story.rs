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
    /// The agent that the configuration names, for a log that does not say who took a turn.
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
    /// Its text is a brief or a request, and no account of the change.
    pub is_added: bool,
    pub authors: BTreeSet<Author>,
    /// The agent of its last turn.
    agent: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Author {
    Agent(String),
    Person(String),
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
                self.configure(&started.config);
            }
            Kind::ConfigChanged(changed) => self.configure(&changed.config),
            Kind::RunLocated(located) => {
                (self.bases, self.head) = (vec![located.base.clone()], located.head.clone());
                if located.head != located.base {
                    self.advance(&located.head, &located.tree, &[]);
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
                let task = Task {
                    key: created.key.clone(),
                    title: created.title.clone(),
                    text: purpose::first_paragraph(&created.body),
                    is_added: created.key.is_empty() || created.origin() != pb::Origin::Unspecified,
                    ..Task::default()
                };
                self.tasks.insert(node.clone(), task);
                let inherited = created.progress.iter().map(|it| it.merge.clone());
                self.nodes.extend(inherited.map(|it| (it, node.clone())));
            }
            Kind::TaskAmended(amended) => {
                let task = self.tasks.entry(node.clone()).or_default();
                (task.key, task.title) = (amended.key.clone(), amended.title.clone());
                task.text = purpose::first_paragraph(&amended.body);
            }
            Kind::NodeReopened(_) => {
                let task = self.tasks.entry(node.clone()).or_default();
                (task.report, task.authors) = Default::default();
            }
            Kind::JobEnded(ended) if let Some(task) = self.tasks.get_mut(node) => {
                task.agent.clone_from(&ended.agent);
            }
            Kind::ImplementerReplied(replied) => self.note_reply(node, replied),
            Kind::MergeAccepted(merge) => {
                let parents = [&*merge.previous_head, merge.second_parent()];
                self.advance(&merge.commit, &merge.tree, &parents);
                self.nodes.insert(merge.commit.clone(), node.clone());
                (self.bases).extend(Some(merge.base.clone()).filter(|it| !it.is_empty()));
                let is_checked = merge.checked_with.is_empty();
                (self.checked_trees).extend(is_checked.then(|| merge.tree.clone()));
            }
            // It had merged nothing, so it might as well have started there.
            Kind::BaseSynced(synced) if synced.commit == synced.base => {
                (self.bases, self.head) = (vec![synced.base.clone()], synced.base.clone());
            }
            Kind::BaseSynced(synced) => {
                if synced.commit != synced.previous_head {
                    self.advance(
                        &synced.commit,
                        &synced.tree,
                        &[&synced.previous_head, &synced.base],
                    );
                    self.bases.push(synced.base.clone());
                }
                self.checked_trees.insert(synced.tree.clone());
            }
            Kind::BranchPublished(published) => drop(self.published.insert(published.head.clone())),
            Kind::ErrandEnded(ended) if !ended.tree.is_empty() => {
                self.checked_trees.insert(ended.tree.clone());
                self.checked_merges.push(ended.clone());
            }
            _ => {}
        }
    }

    fn configure(&mut self, config: &Option<pb::Config>) {
        let mut agents = config.iter().flat_map(|config| &config.agents);
        let agent = agents.find(|agent| agent.role() == pb::Role::Implementer);
        self.implementer = agent.map(|it| it.program().word()).unwrap_or_default();
    }

    fn note_reply(&mut self, node: &str, replied: &pb::ImplementerReplied) {
        use ImplementerStatus::{Done, DoneWithConcerns};
        let task = self.tasks.entry(node.into()).or_default();
        // A person answers for all that they submit.
        if !replied.by_person.is_empty() {
            task.authors.retain(|it| matches!(it, Author::Person(_)));
            task.authors
                .insert(Author::Person(replied.by_person.clone()));
            return task.report.clear();
        }
        let agent = [&task.agent, &self.implementer]
            .into_iter()
            .find(|it| !it.is_empty());
        task.authors.extend(agent.cloned().map(Author::Agent));
        if task.report.is_empty() && matches!(replied.status(), Done | DoneWithConcerns) {
            task.report = purpose::first_paragraph(reply::words(&replied.reply));
        }
    }

    fn advance(&mut self, commit: &str, tree: &str, parents: &[&str]) {
        self.head = commit.into();
        self.merges.push(Merge {
            commit: commit.into(),
            tree: tree.into(),
            parents: parents.iter().map(|it| it.to_string()).collect(),
        });
    }
}
