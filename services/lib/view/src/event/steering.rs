//! The news of rulings, amendments, added tasks, work by hand and syncs.

use subcrew_proto::{self as pb, Origin, Tone, Word, event::Kind};

use super::{News, PLAIN, news};
use crate::text::short;

pub fn tell(kind: &Kind, actor: &str) -> Option<News> {
    match kind {
        Kind::RulingGiven(given) => {
            let what = if given.by_agent { "advice" } else { "a ruling" };
            news(PLAIN, format!("{actor} gave {what}"), &given.text)
        }
        Kind::RunAmended(amended) => {
            let pb::Amendment { tasks, settings } = amended.amendment.as_ref()?;
            let tasks = (tasks.iter()).map(|it| format!("task {}: {}\n", it.key, it.kind().word()));
            let settings = (settings.iter()).map(|it| format!("{} = {}\n", it.name, it.after));
            let changes: String = tasks.chain(settings).collect();
            news(PLAIN, format!("{actor} amended the run"), changes)
        }
        Kind::NodeCreated(created) => match created.origin() {
            Origin::Revision => news(PLAIN, format!("{actor} added it: {}", created.title), ""),
            Origin::Sync => news(Tone::Warn, &created.title, ""),
            Origin::Unspecified | Origin::Review | Origin::Added => None,
        },
        Kind::RunReopened(_) => news(PLAIN, format!("{actor} opened the run again"), ""),
        Kind::TaskTaken(taken) => news(PLAIN, format!("{} took it", taken.by), ""),
        Kind::WorkHandedIn(handed) => match (handed.by.as_str(), short(&handed.commit)) {
            ("", commit) => news(PLAIN, format!("{commit} is looked at again"), ""),
            (by, commit) => news(PLAIN, format!("{by} submitted {commit}"), ""),
        },
        Kind::BaseSynced(synced) => {
            let (branch, base) = (&synced.branch, short(&synced.base));
            let line = match synced.commit == synced.previous_head {
                true if branch.is_empty() => "the new check passes".into(),
                true => format!("{branch} has nothing new"),
                false => format!("the run now stands on {branch} at {base}"),
            };
            news(Tone::Good, line, "")
        }
        _ => None,
    }
}
