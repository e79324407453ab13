//! A run's header and its tasks' cards, with the figures and reasons that `status` has.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use subcrew_proto::{self as pb, Activity, Flow, Outcome, RunState, Tone, Word, event::Kind};

use super::{
    offer::{self, Offer},
    tone,
};
use crate::{
    event, forge,
    node::{has_failed, is_open},
    path::Graph,
    run::totals,
    text::{capital, counted, duration},
    times::{HEADS, Row, Span, THE_RUN, Times, Use},
    usage::{cost, tokens},
};

/// What is worked out only while somebody looks at it.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Extra {
    #[default]
    Nothing,
    Graph,
    Timeline,
}

#[derive(Serialize)]
pub struct Head {
    id: String,
    title: String,
    state: String,
    tone: &'static str,
    running: bool,
    totals: String,
    /// How many of the tasks that it set out to do have each tone.
    shares: Vec<(&'static str, usize)>,
    reason: String,
    pull_request: Option<PullRequest>,
    columns: Vec<String>,
    offers: Vec<Offer>,
    /// What to say while it has no tasks.
    vacancy: &'static str,
    /// Changes whenever its asks do.
    asks: Vec<String>,
    path: Option<Path>,
    time: Option<Time>,
}

#[derive(Serialize)]
struct PullRequest {
    words: String,
    url: String,
    tone: &'static str,
}

#[derive(Serialize)]
struct Path {
    words: String,
    tasks: Vec<String>,
}

#[derive(Serialize)]
struct Time {
    heads: [&'static str; 4],
    stages: Vec<Row>,
    /// The run's own jobs and asks.
    own: Track,
}

#[derive(Clone, PartialEq, Serialize)]
struct Track {
    spans: Vec<Bar>,
    totals: Row,
}

#[derive(Clone, PartialEq, Serialize)]
struct Bar {
    #[serde(flatten)]
    span: Span,
    length: String,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Card {
    pub id: String,
    key: String,
    title: String,
    tone: &'static str,
    stage: String,
    state: String,
    /// Who has it now, or why it waits, or how it has ended.
    status: String,
    working: bool,
    detail: String,
    fixes: u32,
    /// Some of the evidence about its tests speaks against them.
    weak_tests: bool,
    /// Its agents' time, and what they have spent.
    facts: Vec<String>,
    /// Cards with the most come first in a column.
    rank: i64,
    /// In lower case, the words that the filter finds it by.
    words: String,
    /// The number of its last event.
    seq: u64,
    /// For the graph: the tasks that it comes directly after.
    after: Option<Vec<String>>,
    track: Option<Track>,
}

/// `events` are all of the run's.
pub fn of(
    run: &pb::Run,
    events: &[pb::LoggedEvent],
    extra: Extra,
    now_ms: i64,
) -> (Head, Vec<Card>) {
    let times = Times::of(run, events, now_ms);
    let mut last_events = HashMap::new();
    for (logged, node, kind) in event::each(events) {
        let about = match kind {
            Kind::AskOpened(ask) => &ask.about,
            _ => node,
        };
        last_events.insert(about, logged.seq);
    }
    let card = |task: &pb::Node| Card {
        seq: last_events.get(task.id.as_str()).copied().unwrap_or(0),
        ..card(task, &times, now_ms)
    };
    let (mut head, mut cards) = (
        head(run, events, now_ms),
        Vec::from_iter(run.tasks.iter().map(card)),
    );
    let ids =
        |places: Vec<usize>| Vec::from_iter(places.into_iter().map(|it| run.tasks[it].id.clone()));
    match extra {
        Extra::Nothing => {}
        Extra::Graph => {
            let graph = Graph::of(run, events);
            for (card, before) in cards.iter_mut().zip(graph.direct_edges()) {
                card.after = Some(ids(before));
            }
            let path = graph.critical_path(run, &times);
            let tasks = path.iter().map(|&it| &run.tasks[it]);
            let left = tasks.filter(|it| is_open(it) || has_failed(it)).count();
            let words = format!("{} in a row, {left} to go", counted(path.len(), "task"));
            head.path = Some(Path {
                words,
                tasks: ids(path),
            });
        }
        Extra::Timeline => {
            let bar = |span: &Span| Bar {
                span: span.clone(),
                length: duration(span.end_ms - span.start_ms),
            };
            let track = |name: &str, id: &str| Track {
                spans: times.spans(id).map(bar).collect(),
                totals: Row::of(name, times.spans(id)),
            };
            cards
                .iter_mut()
                .for_each(|it| it.track = Some(track("", &it.id)));
            head.time = Some(Time {
                heads: HEADS,
                stages: times.by_stage(),
                own: track(THE_RUN, &run.id),
            });
        }
    }
    (head, cards)
}

fn head(run: &pb::Run, events: &[pb::LoggedEvent], now_ms: i64) -> Head {
    let view = run.view.clone().unwrap_or_default();
    let counted = || (run.tasks.iter().flat_map(|task| &task.view)).filter(|it| it.counted);
    let share = |of: Tone| (tone(of), counted().filter(|it| it.tone() == of).count());
    let pull_request = |it: &pb::ForgeStatus| {
        let fault = it.fault.iter().map(|fault| format!(": {}", fault.words));
        let is_web = ["https://", "http://"]
            .iter()
            .any(|scheme| it.pull_request_url.starts_with(scheme));
        Some(PullRequest {
            words: forge::standing(it)? + &String::from_iter(fault),
            url: if is_web {
                it.pull_request_url.clone()
            } else {
                String::new()
            },
            tone: tone(match it.state() {
                _ if it.fault.is_some() => Tone::Warn,
                pb::PullRequestState::Merged => Tone::Good,
                pb::PullRequestState::Open => Tone::Busy,
                _ => Tone::Idle,
            }),
        })
    };
    Head {
        id: run.id.clone(),
        title: run.title.clone(),
        state: capital(&run.state().word()),
        tone: tone(view.tone()),
        running: run.state() == RunState::Running,
        totals: match run.tasks.is_empty() {
            true => crate::usage::spending(run.usage).join(", "),
            false => totals(run, now_ms),
        },
        shares: [Tone::Good, Tone::Bad, Tone::Warn, Tone::Busy, Tone::Idle]
            .map(share)
            .into(),
        reason: match run.state() {
            RunState::Succeeded => String::new(),
            _ => capital(&run.reason),
        },
        pull_request: run.forge.as_ref().and_then(pull_request),
        columns: view.columns,
        offers: offer::for_run(run, events),
        vacancy: match run.state().has_ended() {
            true => "This run had no tasks",
            false if run.goal.is_empty() => "Reading the plan",
            false => "The planner is at work",
        },
        asks: run.asks.iter().map(|ask| ask.id.clone()).collect(),
        path: None,
        time: None,
    }
}

fn card(task: &pb::Node, times: &Times, now_ms: i64) -> Card {
    let (view, usage) = (
        task.view.clone().unwrap_or_default(),
        task.usage.unwrap_or_default(),
    );
    let work = times
        .spans(&task.id)
        .find(|it| it.open && it.kind == Use::Work);
    let status = match (task.activity(), work) {
        (Activity::Working, Some(work)) => {
            let place = (work.host != "local").then(|| format!(" on {}", work.host));
            let time = duration(now_ms - task.job_since_ms);
            format!("{}{}, {time}", work.what, place.unwrap_or_default())
        }
        (Activity::BackingOff, _) => {
            format!("{} in {}", view.wait(), duration(task.retry_at_ms - now_ms))
        }
        (Activity::Asking | Activity::Queued, _) => view.wait().into(),
        _ => view.why.clone().unwrap_or(view.state.clone()),
    };
    let synonym = match task.outcome() {
        _ if has_failed(task) => "failed",
        Outcome::Success if task.flow() == Flow::Code && !task.no_change => "done merged",
        Outcome::Success => "done",
        Outcome::Expanded => "divided",
        _ => "",
    };
    let wait = view
        .wait
        .as_deref()
        .filter(|_| task.activity() == Activity::Asking);
    let words = [
        &task.key,
        &task.title,
        &view.state,
        synonym,
        wait.unwrap_or_default(),
        &task.files.join(" "),
    ];
    let time = (usage.duration_ms > 0).then(|| duration(usage.duration_ms as i64));
    let spent = cost(&usage).or_else(|| tokens(&usage).map(|it| format!("{it} tokens")));
    Card {
        id: task.id.clone(),
        key: task.key.clone(),
        title: task.title.clone(),
        tone: tone(view.tone()),
        status,
        working: task.activity() == Activity::Working,
        detail: match has_failed(task) || task.activity() == Activity::BackingOff {
            true => task.detail.clone(),
            false => String::new(),
        },
        fixes: task.rounds,
        weak_tests: view.evidence.iter().any(|line| line.bad),
        facts: time.into_iter().chain(spent).collect(),
        rank: match view.tone() {
            Tone::Bad | Tone::Warn => 1 << 50,
            _ if is_open(task) => 0,
            _ => task.since_ms,
        },
        words: words.join(" ").to_lowercase(),
        seq: 0,
        after: None,
        track: None,
        stage: view.stage,
        state: view.state,
    }
}
