//! When a pull request is wanted, and when subcrew has no more to do with it.

use subcrew_proto::{self as pb, Disposal, PullRequestState, RunState, event::Kind};

use crate::{
    board::{Node, Step},
    draft::{Decided, Draft, invalid},
    forge::work,
    ids::NodeId,
    run::finish,
};

const LONGEST_NAME: usize = 1024;

/// A run that is under way is proposed once it has succeeded.
pub fn propose(draft: &mut Draft, propose: &pb::ProposeRun) -> Decided {
    let run = draft.find_run(&propose.run)?;
    let mut spec = checked(propose.spec.as_ref())?;
    if run.step == Step::Ended {
        finish::check(&run, Disposal::PullRequest)?;
    }
    let before = draft.board.forges.runs.get(&run.id);
    // Bringing a watched pull request up to date does not stop the watch.
    spec.watch |= before.is_some_and(|on| on.is_watched());
    draft.want_pull_request(run.id, spec)
}

pub fn checked(spec: Option<&pb::PullRequestSpec>) -> Decided<pb::PullRequestSpec> {
    let spec = spec.cloned().unwrap_or_default();
    check_forge(spec.forge.as_ref())?;
    let is_unusable = |name: &String| name.len() > LONGEST_NAME || name.contains(char::is_control);
    match () {
        () if spec.base.is_empty() => invalid("a pull request needs a base branch"),
        () if [&spec.base, &spec.branch, &spec.title]
            .into_iter()
            .any(is_unusable) =>
        {
            invalid(format!(
                "a pull request's base, branch and title are each one line of at most {LONGEST_NAME} bytes"
            ))
        }
        () if spec.rounds == 0 || spec.poll_ms == 0 => {
            invalid("a pull request needs a number of rounds, and a time between polls")
        }
        () if spec.branch == spec.base && spec.forge.as_ref().is_some_and(|it| !it.is_fork()) => {
            invalid(format!(
                "{} is the base, so it cannot be the pull request's branch",
                spec.base
            ))
        }
        () => Ok(spec),
    }
}

pub fn check_forge(forge: Option<&pb::Forge>) -> Decided {
    let forge = forge.cloned().unwrap_or_default();
    forge.check().or_else(invalid)?;
    match forge.kind() == pb::ForgeKind::Unspecified || forge.repository.is_empty() {
        true => invalid("a forge needs its kind and its repository"),
        false => Ok(()),
    }
}

/// Stops the watch of a run that has ended. False if there is none, or the run is under way.
pub fn stop_watching(draft: &mut Draft, run: &str) -> Decided<bool> {
    let run = draft.find_run(run)?;
    let on = draft.board.forges.runs.get(&run.id);
    let stops = run.step == Step::Ended
        && on.is_some_and(|on| on.is_watched() || on.state == PullRequestState::Wanted);
    if stops {
        draft.end_pull_request(run.id, PullRequestState::Left)?;
    }
    Ok(stops)
}

impl Draft {
    pub fn want_pull_request(&mut self, run: NodeId, mut spec: pb::PullRequestSpec) -> Decided {
        if spec.branch.is_empty() {
            spec.branch = self.run_of(run).branch();
        }
        let spec = Some(spec);
        self.emit(run, Kind::PullRequestWanted(pb::PullRequestWanted { spec }))?;
        self.announce_attention(run)
    }

    /// Once it is merged or closed, whatever the run is doing for it is of no more use.
    pub fn end_pull_request(&mut self, id: NodeId, state: PullRequestState) -> Decided {
        let ended = pb::PullRequestEnded {
            state: state.into(),
        };
        self.emit(id, Kind::PullRequestEnded(ended))?;
        let reason = subcrew_view::forge::state(state);
        match (state, self.run_of(id).step) {
            (PullRequestState::Left, _) | (_, Step::Ending(_) | Step::Ended) => Ok(()),
            _ => self.drop_work(id, &format!("its pull request {reason}")),
        }
    }

    /// A run whose head is still the approved one that it has proposed ends as it did before.
    fn drop_work(&mut self, id: NodeId, reason: &str) -> Decided {
        let (run, board) = (self.run_of(id), self.board.clone());
        let published = board.forges.runs[&id].published.as_ref();
        let is_proposed = published.is_some_and(|it| run.head == it.head) && run.is_approved();
        let open = Vec::from_iter(board.each(&board.node(id).edges.undone_children));
        let is_plain = |node: &&Node| !node.is_closed() && node.edges.undone_children.is_empty();
        if !is_proposed || run.paused.is_some() || !open.iter().all(is_plain) {
            return self.cancel_run(id, reason);
        }
        for node in open.into_iter().filter(|it| !it.is_final_review()) {
            if !self.node(node.id).is_closed() {
                self.withdraw(node.id, reason)?;
            }
        }
        Ok(())
    }

    /// What follows every command, for the runs that were under way and those that are attended.
    pub fn advance_on_forges(&mut self, active: impl IntoIterator<Item = NodeId>) -> Decided {
        let forges = self.board.forges.clone();
        let active = active
            .into_iter()
            .filter(|id| !forges.attended.contains(id));
        for id in active.chain(forges.attended.iter().copied()) {
            let Some(on) = forges.runs.get(&id) else {
                continue;
            };
            let run = self.run_of(id);
            let waits = on.is_watched() || on.state == PullRequestState::Wanted;
            let is_over = run.state == RunState::Cancelled
                || run.state == RunState::Succeeded && run.published.is_none()
                || matches!(run.disposal, Disposal::Merge | Disposal::Discard);
            let is_asked_for = on.as_it_is && run.published.is_some();
            if waits && run.step == Step::Ended && is_over && !is_asked_for {
                self.end_pull_request(id, PullRequestState::Left)?;
            }
            self.announce_attention(id)?;
        }
        Ok(())
    }

    fn announce_attention(&mut self, id: NodeId) -> Decided {
        let needed = work::is_needed(&self.board, id);
        let on = &self.board.forges.runs[&id];
        // Only a fault on which the forge service has given up stays.
        let is_given_up = matches!(on.state, PullRequestState::Left | PullRequestState::Open);
        if !needed
            && on
                .fault
                .as_ref()
                .is_some_and(|it| it.passes() || !is_given_up)
        {
            self.emit(id, Kind::ForgeFaulted(pb::ForgeFaulted { fault: None }))?;
        }
        match needed == self.board.forges.attended.contains(&id) {
            true => Ok(()),
            false => self.emit(id, Kind::ForgeAttention(pb::ForgeAttention { needed })),
        }
    }
}
