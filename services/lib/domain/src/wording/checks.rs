//! What an ask says about a red check: its output, and the likely remedy.

use subcrew_analysis::{
    check_output::{Cause, fails_alike},
    packet::QUOTE_BYTES,
    reply,
    text::shorten,
};
use subcrew_proto as pb;

use crate::board::{Node, Run};

/// Leaves room for the output and the remedy in an ask.
const REPLY_BYTES: usize = QUOTE_BYTES / 4;
const AMEND: &str = "Then `subcrew amend` takes that in.";
const MEANT_TO_FAIL: &str = "If the task writes a test that is meant to fail until a later task brings the code, \
    answer \"Write the code that makes the test pass too\". The later task then finds its work done. \
    Skipping this one would leave the test out.";

/// The output of a check that failed for `node`, the likely remedy, and what its implementer made of it.
pub fn red_check(node: &Node, run: &Run, check: &pb::CheckResult) -> String {
    let mut parts = vec![output(check, node)];
    parts.extend(remedy(node, run, check));
    // The plan may order a failing test in words that its reader does not know.
    let is_about_tests = node.task().is_some() && node.spec.body.to_lowercase().contains("test");
    if is_about_tests && !check.in_setup && !is_the_bases(run, check) {
        parts.push(MEANT_TO_FAIL.into());
    }
    if let Some(task) = node.task().filter(|task| task.is_unchanged())
        && let Some(replied) = &task.reply
    {
        let said = shorten(reply::words(&replied.reply), REPLY_BYTES);
        parts.push(format!("Its implementer last said:\n\n{said}"));
    }
    parts.join("\n\n")
}

/// An implementer's words, and the failure that it was to fix, if there was one.
pub fn unfixed(node: &Node, said: &str) -> String {
    let fix = node.task().and_then(|task| task.fix.as_ref());
    let failure = match fix.map(|fix| (fix.checks.last(), fix.review.trim())) {
        Some((Some(check), _)) => format!("The check had failed. {}", output(check, node)),
        Some((None, "")) | None => return said.into(),
        Some((None, review)) => format!("The review that it was to meet:\n\n{review}"),
    };
    format!("{}\n\n{failure}", shorten(said, QUOTE_BYTES / 2))
}

pub fn blocked_on_a_red_base(node: &Node, run: &Run, base: &pb::CheckResult, said: &str) -> String {
    let mut parts = vec![
        shorten(said, REPLY_BYTES),
        format!("The check fails on the base commit too. {}", quote(base)),
    ];
    parts.extend(remedy(node, run, base));
    parts.join("\n\n")
}

fn output(check: &pb::CheckResult, node: &Node) -> String {
    let (quoted, id) = (quote(check), node.id);
    match check.excerpt.is_empty() {
        true => quoted,
        false => format!("{quoted}\n\n`subcrew show {id}` has more of it."),
    }
}

pub(super) fn quote(check: &pb::CheckResult) -> String {
    let lines: String = check
        .excerpt
        .lines()
        .flat_map(|line| ["\n    ", line])
        .collect();
    match lines.is_empty() {
        true => format!("It ended ({}) with no output.", check.ending),
        false => format!("It ended ({}) with this output:\n{lines}", check.ending),
    }
}

fn is_the_bases(run: &Run, check: &pb::CheckResult) -> bool {
    let base = run.red_base().filter(|_| run.head == run.base);
    base.is_some_and(|base| fails_alike(base, check))
}

fn remedy(node: &Node, run: &Run, check: &pb::CheckResult) -> Option<String> {
    let is_the_bases = is_the_bases(run, check);
    // What the sandbox has blocked has words of its own.
    let blocked = run.blocked.get(&node.id).cloned().unwrap_or_default();
    Some(match Cause::of(check, run.check_command(), &node.spec.files) {
        Cause::Variable(name) if blocked.variables.contains(&name) => return None,
        Cause::Unreachable | Cause::Setup if !blocked.hosts.is_empty() => return None,
        Cause::NothingYet if is_the_bases => {
            "What the check needs does not exist yet, so the first task has to make it.".into()
        }
        Cause::UncommittedFile(file) if is_the_bases || file.contains(".env") => format!(
            "A check has only the files that are committed. If `{file}` is an ignored file of your \
             checkout, add `copy = [\"{file}\"]` to subcrew.toml. {AMEND}"
        ),
        Cause::Variable(name) => format!(
            "The check seems to need the variable `{name}`. If an ignored file sets it, add that to \
             subcrew.toml, as in `copy = [\".env\"]`; otherwise export it, and name it in `env`. {AMEND}"
        ),
        Cause::Program(name) => format!(
            "The program `{name}` was not found. Install it on the PATH that the run was started \
             with. If the project installs it, add that command to subcrew.toml as `setup`, and \
             run `subcrew amend`."
        ),
        Cause::Dependencies if is_the_bases => format!(
            "The project's dependencies seem to be missing. Add the command that installs them to \
             subcrew.toml, as in `setup = \"npm ci\"`. {AMEND}"
        ),
        Cause::Unreachable => {
            "A server could not be reached. See that the network, or the service that the tests \
             need, is up. In the sandbox, a program that ignores `HTTPS_PROXY` reaches only the ports \
             that subcrew.toml names, as in `sandbox.network = [\"localhost:5432\"]`, unless it has \
             `sandbox.network = \"open\"`."
                .into()
        }
        Cause::Setup => format!(
            "`setup` failed, so the check itself never ran. If the command is wrong, mend it in \
             subcrew.toml. {AMEND}"
        ),
        _ if is_the_bases => {
            "If the check passes in your checkout, it needs something that is not committed: name \
             ignored files in subcrew.toml, as in `copy = [\".env\"]`, or a command that installs \
             dependencies, as `setup`; then run `subcrew amend`. If it fails there too, mend it, commit, \
             and run `subcrew sync`."
                .into()
        }
        _ => return None,
    })
}
