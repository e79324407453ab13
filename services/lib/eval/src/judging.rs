//! Putting changes before the reviewers, several at a time and under one spend cap.

use std::{cell::RefCell, collections::BTreeMap};

use futures::{StreamExt, TryStreamExt, stream};
use subcrew_analysis::text::one_line;
use subcrew_client::{
    error::{Error, Result, failed},
    notice,
    project::Project,
    run_input::RunInput,
    server::Server,
    session::{Client, Session},
    start,
    watch::Watch,
};
use subcrew_proto::{self as pb, AskKind, RunState, StuckCause, event::Kind};
use subcrew_view::{event, usage};

use crate::{Batch, Change, Judged, Score};

/// Why some changes have no verdict.
pub enum Stop {
    SpendCap,
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub struct Judging {
    /// Each change, with the request that starts its review.
    changes: Vec<(Change, Project, pb::StartRunRequest)>,
    limits: pb::Limits,
    /// By the change's place in that list. A change has usage before it has a verdict.
    used: RefCell<BTreeMap<usize, pb::Usage>>,
    judged: RefCell<BTreeMap<usize, Judged>>,
}

impl Judging {
    /// Finds what would keep the reviews from running on this machine. No model is called.
    pub async fn prepare(batches: Vec<Batch>) -> Result<Self> {
        let (mut changes, mut limits) = (Vec::new(), None);
        for Batch {
            repository,
            settings,
            changes: own,
        } in batches
        {
            let Some(first) = own.first() else { continue };
            limits = settings.config.limits;
            let options = start::Options {
                another: true,
                ..Default::default()
            };
            let (project, request) =
                start::prepare_with(settings, &options, &input(first), &repository, true).await?;
            changes.extend(own.into_iter().map(|change| {
                let pb::StartRunRequest { title, review, .. } = input(&change).request();
                let base = change.base.clone();
                let request = pb::StartRunRequest {
                    title,
                    review,
                    base,
                    ..request.clone()
                };
                (change, project.clone(), request)
            }));
        }
        Ok(Self {
            changes,
            limits: limits.unwrap_or_default(),
            used: RefCell::default(),
            judged: RefCell::default(),
        })
    }

    pub fn changes(&self) -> usize {
        self.changes.len()
    }

    pub fn cap_usd(&self) -> Option<f64> {
        Some(self.limits.spend_usd).filter(|&cap| cap > 0.0)
    }

    /// Tells each verdict as it comes. Turns that are under way when it stops go on until their server ends.
    pub async fn run(&self, server: &Server, tell: impl Fn(&Change, &Judged)) -> Result<(), Stop> {
        let one = async |at: usize| {
            let judged = self.judge(server, at).await?;
            tell(&self.changes[at].0, &judged);
            self.judged.borrow_mut().insert(at, judged);
            Ok(())
        };
        let places = stream::iter(0..self.changes.len()).map(Ok);
        places
            .try_for_each_concurrent(self.limits.agents as usize, one)
            .await
    }

    async fn judge(&self, server: &Server, at: usize) -> Result<Judged, Stop> {
        let (change, project, request) = &self.changes[at];
        self.check_cap()?;
        let mut session = Session::with(server.clone(), project.clone())?;
        let request = pb::StartRunRequest {
            write: session.write(),
            ..request.clone()
        };
        let mut watch = Watch::of(&session.call(request, Client::start_run).await?);
        let (mut check, mut reviews, mut ask) = (None, Vec::new(), None);
        let mut setback = String::new();
        let run = loop {
            let (run, events) = watch.next(&mut session).await?;
            for kind in events.into_iter().filter_map(|it| it.event?.kind) {
                match kind {
                    Kind::CheckFinished(it) => check = it.result,
                    Kind::ReviewFinished(it) => reviews.push(it),
                    Kind::AskOpened(it) => ask = Some(it),
                    Kind::JobEnded(pb::JobEnded {
                        setback: Some(it), ..
                    }) => {
                        setback = format!("{}: {}", event::setback(it.kind()), it.words);
                        notice::warn(format!("{}: {}", change.name, one_line(&setback)));
                    }
                    _ => {}
                }
            }
            self.used
                .borrow_mut()
                .insert(at, run.usage.unwrap_or_default());
            if run.state() != RunState::Running {
                break run;
            }
            self.check_cap()?;
        };
        match ask {
            Some(ask) if ask.kind() == AskKind::Budget => Err(Stop::SpendCap),
            Some(ask) if ask.cause() != StuckCause::NoVerdict => {
                Err(failed!("the review of {} cannot go on, as {setback}", change.name).into())
            }
            _ => Ok(Judged::of(check, reviews, run.usage.unwrap_or_default())),
        }
    }

    fn usage(&self) -> pb::Usage {
        usage::sum(self.used.borrow().values().copied())
    }

    fn check_cap(&self) -> Result<(), Stop> {
        match self.cap_usd().zip(self.usage().cost_usd) {
            Some((cap, spent)) if spent >= cap => Err(Stop::SpendCap),
            _ => Ok(()),
        }
    }

    pub fn score(self) -> Score {
        let (usage, mut judged) = (self.usage(), self.judged.into_inner());
        let planned = self.changes.len();
        let changes = self.changes.into_iter().enumerate();
        let changes = changes.filter_map(|(at, (change, ..))| Some((change, judged.remove(&at)?)));
        Score {
            changes: changes.collect(),
            planned,
            usage,
        }
    }
}

fn input(change: &Change) -> RunInput {
    RunInput::Review {
        title: change.title.clone(),
        base: change.base.clone(),
        review: pb::BranchReview {
            commit: change.commit.clone(),
            spec: String::new(),
            briefing: Some(change.briefing.clone()),
        },
    }
}
