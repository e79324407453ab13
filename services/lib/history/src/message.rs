//! The messages of a line's commits: what changed and why, as the repository's own log would put it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use subcrew_analysis::{
    commit_message::{Convention, LEFTOVERS, says_nothing, without_commands, wrapped},
    text::{one_line, paragraphs},
};
use subcrew_git::Sha;

use crate::{Work, story::Author, work::Listed};

/// How many commits show a log's convention, and how many of a task's are read for its message.
const RECENT: &str = "--max-count=50";
/// The tasks that a squash names. The run's report has them all.
const MOST_TASKS: usize = 100;

/// The habits of a repository's log.
pub(crate) struct Log {
    convention: Convention,
    pub signing_off: Vec<String>,
}

/// A subject, and a body that may be empty.
struct Words(String, String);

impl Work {
    /// The run's title as a subject, in the convention of the log at its base.
    pub async fn title(&self) -> Result<String> {
        let log = self.log_at(self.first_base()).await?;
        let paths = Vec::from_iter(self.paths().into_iter().map(String::from));
        let title = without_commands(&self.story.title, &[]);
        Ok(log.convention.subject(&title, &paths, &self.context()))
    }

    /// The line of a message by which a commit claims to be this run's.
    pub(crate) fn run_trailer(&self) -> String {
        format!("Subcrew-Run: {}", self.story.run)
    }

    pub(crate) async fn log_at(&self, commit: &Sha) -> Result<Log> {
        let recent = self.list(&["--no-merges", RECENT, commit.as_str()]).await?;
        let mut balances = BTreeMap::<_, i32>::new();
        for commit in &recent {
            let is_signed_off = commit.message.contains("\nSigned-off-by: ");
            *balances.entry(commit.email.clone()).or_default() +=
                if is_signed_off { 1 } else { -1 };
        }
        balances.retain(|_, balance| *balance > 0);
        Ok(Log {
            convention: Convention::of(&Vec::from_iter(recent.iter().map(Listed::subject))),
            signing_off: balances.into_keys().collect(),
        })
    }

    /// The messages that a commit of these steps could have, the best first.
    pub(crate) async fn messages(&self, steps: &[usize], log: &Log) -> Result<Vec<String>> {
        let choices = match *steps {
            [step] => Vec::from_iter(
                self.own_words(step)
                    .await?
                    .into_iter()
                    .chain([self.plans_words(step)]),
            ),
            _ => vec![self.squashs_words(steps)],
        };
        let paths = steps
            .iter()
            .flat_map(|step| self.steps[*step].paths.clone());
        let paths = Vec::from_iter(BTreeSet::from_iter(paths));
        let (context, trailers, closes) =
            (self.context(), self.trailers(steps), &self.story.closes);
        let mut messages = Vec::new();
        // A hook that is newer than the log's habits most often asks for Conventional Commits.
        for convention in [&log.convention, &Convention::conventional_commits()] {
            for Words(subject, body) in &choices {
                let whole = without_commands(subject, closes);
                let subject = convention.subject(&whole, &paths, &context);
                let rest = if subject.ends_with('…') { &whole } else { "" };
                let body = wrapped(&paragraphs([rest, &without_commands(body, closes)]));
                let message = paragraphs([&subject, body.trim(), &trailers]);
                if !messages.contains(&message) {
                    messages.push(message);
                }
            }
        }
        Ok(messages)
    }

    /// Where a ticket's name may stand.
    fn context(&self) -> String {
        format!("{} {}", self.story.title, self.story.goal)
    }

    /// The message of the task's largest commit. What follows a turn that left work uncommitted is only a fix.
    async fn own_words(&self, step: usize) -> Result<Option<Words>> {
        if self.steps[step].brings.is_some() {
            return Ok(None);
        }
        let (merge, before) = (&self.steps[step].commit, &self.steps[step - 1].commit);
        let range = format!("{before}..{merge}");
        let mut commits = self
            .list(&["--no-merges", "--topo-order", "--reverse", RECENT, &range])
            .await?;
        let own = commits.iter().take_while(|it| it.message != LEFTOVERS);
        commits.truncate(own.count());
        commits.retain(|it| !says_nothing(it.subject()));
        let mut largest: Option<(usize, &Listed)> = None;
        for commit in &commits {
            let git = self
                .git("diff-tree")
                .args(["-r", "--numstat", commit.commit.as_str()]);
            let counts = String::from_utf8_lossy(&git.run().await?).into_owned();
            let counts = counts.lines().filter_map(|line| {
                let mut parts = line.splitn(3, '\t');
                let lines =
                    parts.next()?.parse::<usize>().ok()? + parts.next()?.parse::<usize>().ok()?;
                // A commit of tests alone comes first in test-first work, and does not name the change.
                Some(if subcrew_analysis::risks::is_test(parts.next()?) {
                    0
                } else {
                    lines
                })
            });
            let size = counts.sum();
            if largest.is_none_or(|(most, _)| size > most) {
                largest = Some((size, commit));
            }
        }
        Ok(largest.map(|(_, commit)| {
            let (subject, body) = commit
                .message
                .split_once('\n')
                .unwrap_or((&commit.message, ""));
            match without_commands(body, &self.story.closes).is_empty() {
                true => Words(subject.into(), self.plans_words(step).1),
                false => Words(subject.into(), body.into()),
            }
        }))
    }

    /// The task's title, what it asked for or its implementer reported, and the goal that it serves.
    fn plans_words(&self, step: usize) -> Words {
        let task = match (self.task(step), &self.steps[step].brings) {
            (None, Some(_)) => {
                let why =
                    "The run's work builds on these commits, and has passed the check with them.";
                return Words("Merge the base of the run".into(), why.into());
            }
            (None, None) => return self.squashs_words(&[]),
            (Some((_, task)), _) => task,
        };
        let what = match task.text.is_empty() || task.is_added && !task.report.is_empty() {
            true => &task.report,
            false => &task.text,
        };
        let goal = match self.story.goal.as_str() {
            "" => String::new(),
            goal if goal == what => String::new(),
            goal => format!("The goal is: {goal}"),
        };
        Words(task.title.clone(), paragraphs([what, &goal]))
    }

    fn squashs_words(&self, steps: &[usize]) -> Words {
        let tasks = steps.iter().filter_map(|step| self.task(*step));
        let titles = tasks
            .take(MOST_TASKS)
            .map(|(_, it)| format!("- {}", one_line(&it.title)));
        let titles = Vec::from_iter(titles).join("\n");
        Words(
            self.story.title.clone(),
            paragraphs([&self.story.goal, &titles]),
        )
    }

    fn trailers(&self, steps: &[usize]) -> String {
        let mut lines = vec![self.run_trailer()];
        let tasks = Vec::from_iter(steps.iter().filter_map(|step| self.task(*step)));
        for (node, task) in tasks.iter().take(MOST_TASKS) {
            let name = if task.key.is_empty() { node } else { &task.key };
            lines.push(format!("Subcrew-Task: {}", one_line(name)));
        }
        let authors = BTreeSet::from_iter(tasks.iter().flat_map(|(_, task)| &task.authors));
        lines.extend(authors.into_iter().map(|author| match author {
            Author::Agent(agent) => format!("Subcrew-Agent: {}", one_line(agent)),
            Author::Person(person) => format!("Subcrew-Person: {}", one_line(person)),
        }));
        lines.join("\n") + "\n"
    }
}
