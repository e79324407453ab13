//! What `verify` found of a run's work on another branch.

use serde_json::{Value, json};
use subcrew_history::{Finding, Trace, Traced};

use super::{counted, short};
use crate::terminal::{Page, Tone};

pub struct Delivery {
    pub place: String,
    pub trace: Trace,
    /// It has all the work that it should have by now.
    pub is_whole: bool,
}

fn word(finding: Finding) -> (Tone, &'static str) {
    match finding {
        Finding::Proven => (Tone::Good, "proven"),
        Finding::Synced => (Tone::Faint, "synced"),
        Finding::Covered => (Tone::Warning, "covered"),
        Finding::Differs | Finding::Inserted => (Tone::Bad, "fault"),
    }
}

impl Delivery {
    pub fn faults(&self) -> Vec<String> {
        let fault = |traced: &Traced| {
            let words = match traced.finding {
                Finding::Differs => {
                    "it names the run, but its tree is not what the run's tasks come to"
                }
                Finding::Inserted => "it stands among the run's commits, and is none of them",
                Finding::Proven | Finding::Synced | Finding::Covered => return None,
            };
            Some(format!("{}: {words}", traced.commit))
        };
        let mut faults = Vec::from_iter(self.trace.commits.iter().filter_map(fault));
        if faults.is_empty() && !self.is_whole {
            faults.push(match self.trace.has_all() {
                true => "it has the run's changes, but no commit of it holds exactly those".into(),
                false => "it lacks some or all of the run's work".into(),
            });
        }
        faults
    }

    pub fn page(&self) -> Page {
        let (mut page, place, faults) = (Page::new(), &self.place, self.faults());
        let rows = Vec::from_iter(self.trace.commits.iter().map(|traced| {
            let (tone, word) = word(traced.finding);
            vec![
                (Tone::Faint, short(traced.commit.as_str()).into()),
                (tone, word.into()),
                (Tone::Plain, traced.subject.clone()),
            ]
        }));
        if !rows.is_empty() {
            page.blank().table(&rows, usize::MAX).blank();
        }
        let commits = counted(
            self.trace
                .commits
                .iter()
                .filter(|it| it.finding != Finding::Synced)
                .count(),
            "commit",
        );
        match self.trace.commits.last() {
            _ if !faults.is_empty() => page
                .line(Tone::Bad, format!("{place} is NOT verified:"))
                .block(2, &faults.join("\n")),
            None => page.text(format!("{place} has the run's own commits.")),
            Some(last) if last.is_checked => page.line(
                Tone::Good,
                format!("{place} is verified: exactly that work in {commits}, up to a tree that passed the check."),
            ),
            Some(_) => page.line(
                Tone::Warning,
                format!("{place} has exactly that work in {commits}. It had moved on, and subcrew has not checked the two together."),
            ),
        };
        page
    }

    pub fn json(&self) -> Value {
        let commits = self.trace.commits.iter().map(|it| {
            json!({"commit": it.commit.as_str(), "subject": it.subject, "finding": word(it.finding).1, "nodes": it.nodes, "checked": it.is_checked})
        });
        json!({"in": self.place, "commits": commits.collect::<Value>(), "faults": self.faults()})
    }
}
