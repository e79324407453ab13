//! Evidence about a change's tests: the check, on commits that mix its tests and code with the base's.

use std::path::Path;

use anyhow::Result;
use subcrew_analysis::{
    check_changes::Side,
    check_output,
    test_changes::{self, Content, Division, Project},
    text::shorten,
};
use subcrew_proto::{self as pb, evidence::Trial};

use crate::{
    assignment::Assignment,
    check::{Checker, Subject},
    git::{self, Entry, Files},
    names::Sha,
    shell::Ran,
};

const QUOTED_ERRORS: usize = 5;
const ERROR_BYTES: usize = 200;

/// The commits of the trials that apply.
#[derive(Default)]
struct Trials {
    new_tests: Option<Sha>,
    old_tests: Option<Sha>,
    inseparable: Vec<String>,
    changes_code: bool,
    /// The change has a file of tests that is all new.
    adds_a_file: bool,
}

/// Checks `commit` and, beside it, gathers the evidence. That is given up if the check fails.
pub async fn check_with(checker: Checker<'_>, base: &Sha, commit: &Sha) -> Result<pb::CheckResult> {
    let (job, aside) = (checker.job, checker.job.aside());
    let check = async {
        let result = checker.check(commit).await;
        if !result.as_ref().is_ok_and(|result| result.passed) {
            aside.cancel.cancel();
        }
        result
    };
    let trials = Checker {
        job: &aside,
        ..checker
    };
    let (result, evidence) = tokio::join!(check, Box::pin(gather(trials, base, commit)));
    let mut result = result?;
    if result.passed {
        result.evidence = Some(evidence?);
        for output in aside.blobs.take() {
            job.blobs.add(output);
        }
    }
    Ok(result)
}

async fn gather(checker: Checker<'_>, base: &Sha, commit: &Sha) -> Result<pb::Evidence> {
    let trials = prepare(checker, base, commit).await?;
    let run = async |made: &Option<Sha>| match made {
        Some(made) => checker
            .run(Subject {
                commit: made,
                made_from: Some(commit),
            })
            .await
            .map(Some),
        None => Ok(None),
    };
    // Their failure speaks against the change, so as with the check itself, one decides nothing.
    let old_tests = async {
        match run(&trials.old_tests).await? {
            Some(ran) if !ran.passed && !lacks_code(&ran, false) => run(&trials.old_tests).await,
            ran => Ok(ran),
        }
    };
    // Their failure speaks for the change, so it must not be another check's doing.
    let new_tests = async {
        let (job, permits) = (checker.job, checker.permits);
        let is_doubtful = |ran: &Ran| !ran.passed && !ran.was_alone && !lacks_code(ran, true);
        match run(&trials.new_tests).await? {
            Some(first) if is_doubtful(&first) && permits.may_clash(job) => {
                let again = run(&trials.new_tests).await?;
                permits.note_repeat(job, again.as_ref().is_some_and(|it| fail_alike(&first, it)));
                Ok(again)
            }
            ran => anyhow::Ok(ran),
        }
    };
    let (new_tests, old_tests) = tokio::join!(new_tests, old_tests);
    let ran = [(new_tests?, true), (old_tests?, false)];
    let setup_failed = ran.iter().flat_map(|it| &it.0).any(|ran| ran.in_setup);
    let [new_tests, old_tests] = ran.map(|(ran, has_older_code)| {
        Some(trial(
            checker.job,
            ran.filter(|it| !it.in_setup)?,
            has_older_code,
        ))
    });
    Ok(pb::Evidence {
        base: base.to_string(),
        // The tests that stayed with their code may be the ones that need it.
        new_tests: new_tests
            .filter(|it| !it.passed || trials.inseparable.is_empty() || trials.adds_a_file),
        old_tests,
        inseparable: trials.inseparable,
        setup_failed,
        base_is_red: false,
        only_tests: !trials.changes_code,
    })
}

async fn prepare(checker: Checker<'_>, base: &Sha, commit: &Sha) -> Result<Trials> {
    let Checker {
        job, repository, ..
    } = checker;
    let edits = job.edits(repository, base, commit).await?;
    let project = Project(&job.workspace.directory);
    if !project.may_touch_tests(&edits) {
        return Ok(Trials::default());
    }
    let wanted = Division::reads(project, &edits);
    let at = |side| if side == Side::Before { base } else { commit };
    let files = Vec::from_iter(wanted.iter().map(|&(side, path)| (at(side), path)));
    let texts = repository.read_files(&files).await?;
    let read = |side, path: &str| {
        let at = wanted.iter().position(|it| *it == (side, path))?;
        str::from_utf8(texts[at].as_ref()?).ok()
    };
    let division = Division::of(project, &edits, read);
    let mut trials = Trials {
        inseparable: division.inseparable.clone(),
        changes_code: division.changes_code,
        ..Trials::default()
    };
    if division.new_tests.is_empty() {
        return Ok(trials);
    }

    let (before, after) = (
        repository.files(base).await?,
        git::files(repository.dir(), commit).await?,
    );
    let new_tests = mix(checker, base, &division.new_tests, &after).await?;
    let of_tests = job.edits(repository, base, &new_tests).await?;
    let mut written = of_tests
        .iter()
        .filter(|it| test_changes::has_new_tests(project, it));
    if division.changes_code && written.clone().next().is_some() {
        trials.adds_a_file = written.any(|it| it.old_path.is_empty());
        trials.new_tests = Some(new_tests);
    }
    let base_has_tests = before
        .keys()
        .any(|it| project.is_test_file(&it.to_string_lossy()));
    let only_adds = |edit: &pb::FileEdit| {
        let text = read(Side::Before, &edit.old_path).unwrap_or_default();
        test_changes::only_adds_tests(edit, text, base_has_tests)
    };
    if !of_tests.iter().all(only_adds) {
        trials.old_tests = Some(mix(checker, commit, &division.old_tests, &before).await?);
    }
    Ok(trials)
}

/// A commit with the code of `code`, and with `tests`, which are of the commit that has the `other` files.
async fn mix(
    checker: Checker<'_>,
    code: &Sha,
    tests: &[(String, Content)],
    other: &Files,
) -> Result<Sha> {
    let entries = tests.iter().map(|(path, content)| {
        let entry = match content {
            Content::Text(text) => Entry::Text(text),
            Content::Other => other
                .get(Path::new(path))
                .map_or(Entry::Nothing, Entry::Object),
        };
        (path.as_str(), entry)
    });
    let (parent, author) = (std::slice::from_ref(code), &checker.job.holder.author);
    (checker.repository)
        .commit_entries(parent, entries.collect(), "Update the tests", author)
        .await
}

fn lacks_code(ran: &Ran, has_older_code: bool) -> bool {
    !ran.passed
        && check_output::only_lacks_code(&String::from_utf8_lossy(&ran.output), has_older_code)
}

/// With the same errors, but for times and other numbers.
fn fail_alike(one: &Ran, other: &Ran) -> bool {
    let errors = |ran: &Ran| {
        let errors = check_output::errors(&String::from_utf8_lossy(&ran.output));
        errors.concat().replace(char::is_numeric, "")
    };
    !other.passed && !errors(one).is_empty() && errors(one) == errors(other)
}

fn trial(job: &Assignment, ran: Ran, has_older_code: bool) -> Trial {
    let errors = match ran.passed {
        true => Vec::new(),
        false => check_output::clearest_errors(&String::from_utf8_lossy(&ran.output)),
    };
    let errors = errors.iter().take(QUOTED_ERRORS);
    Trial {
        passed: ran.passed,
        errors: errors.map(|line| shorten(line, ERROR_BYTES)).collect(),
        lacks_code: lacks_code(&ran, has_older_code),
        ending: ran.ending,
        duration_ms: ran.duration_ms,
        output_blob: job.blobs.add(ran.output),
    }
}
