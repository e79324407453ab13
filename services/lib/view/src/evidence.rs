//! The evidence about a task's tests in words: the same for reviewers and for people.

use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, event::Kind, evidence::Trial};

/// The evidence that an event brings.
pub fn in_event(kind: &Kind) -> Option<&pb::Evidence> {
    match kind {
        Kind::CheckFinished(finished) => finished.result.as_ref()?.evidence.as_ref(),
        _ => None,
    }
}

pub fn lines(evidence: &pb::Evidence) -> Vec<pb::EvidenceLine> {
    let line = |text: String, bad, trial: Option<&Trial>| pb::EvidenceLine {
        text,
        bad,
        output_blob: trial.map(|it| it.output_blob.clone()).unwrap_or_default(),
    };
    let mut lines = Vec::new();
    if let Some(trial) = &evidence.new_tests {
        lines.push(line(
            new_tests(trial, evidence.base_is_red),
            trial.passed,
            Some(trial),
        ));
    }
    if let Some(trial) = &evidence.old_tests {
        lines.push(line(old_tests(trial, evidence), !trial.passed, Some(trial)));
    }
    if !evidence.inseparable.is_empty() {
        let files = one_line(&evidence.inseparable.join(", "));
        let text = format!(
            "The tests in {files} cannot be run apart from their code, so no evidence applies to them."
        );
        lines.push(line(text, false, None));
    }
    if evidence.setup_failed {
        let text = "Its tests could not be run apart from its code, because `setup` failed then.";
        lines.push(line(text.into(), false, None));
    }
    lines
}

fn new_tests(trial: &Trial, base_is_red: bool) -> String {
    let rest = match () {
        () if trial.passed => {
            return "Its tests pass without its code. So they are never run or do not test the change, \
                    unless it keeps all behaviour, as a refactoring does."
                .into();
        }
        () if base_is_red => ", but so does the check on its base, so that shows little",
        () if trial.lacks_code => {
            ", but only with an import error or the like. That does not show that they are run, or \
             that they assert anything"
        }
        () => "",
    };
    format!("Its tests fail without its code{rest}.")
}

fn old_tests(trial: &Trial, evidence: &pb::Evidence) -> String {
    let error = trial.errors.first().unwrap_or(&trial.ending);
    let rest = match () {
        () if trial.passed && evidence.only_tests => {
            return "It changes existing tests and no code, so only the diff shows whether they now hold less.".into();
        }
        () if trial.passed => {
            return "It changes existing tests, and the old ones still pass on its code.".into();
        }
        () if trial.lacks_code => ", but only with an import error or the like, as after a rename",
        () if evidence.base_is_red => ", as the check does on its base",
        () => "",
    };
    format!(
        "It changes existing tests, and the old ones fail on its code{rest}: {}",
        one_line(error)
    )
}
