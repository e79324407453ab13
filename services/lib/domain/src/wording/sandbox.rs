//! Words for what a sandbox has blocked, with the settings that would allow it.

use subcrew_proto as pb;

use crate::board::Run;

pub fn refused_host(host: &str) -> String {
    format!(
        "the sandbox refused a connection to {host}; `sandbox.network` in subcrew.toml can allow it"
    )
}

/// Empty if nothing was blocked.
pub fn blocked(blocked: &pb::SandboxBlocked) -> String {
    let kinds = [
        ("refused a connection to", "sandbox.network", &blocked.hosts),
        ("hides", "sandbox.readable", &blocked.unreadable),
        (
            "allows no writing to",
            "sandbox.writable",
            &blocked.unwritable,
        ),
        ("withholds the variable", "env", &blocked.variables),
    ];
    let kinds = kinds.into_iter().filter(|(.., names)| !names.is_empty());
    let (mut facts, lines): (Vec<_>, Vec<_>) = kinds
        .map(|(deed, key, names)| {
            let fact = format!("The sandbox {deed} {}.", names.join(", "));
            (fact, format!("    {key} = {names:?}"))
        })
        .unzip();
    if facts.is_empty() {
        return String::new();
    }
    if blocked.unwritable.iter().any(|path| path == "/tmp") {
        facts
            .push("Better than sharing your whole /tmp is to have the program use $TMPDIR.".into());
    }
    format!(
        "{} If the work needs that, set this in subcrew.toml for the next run:\n\n{}",
        facts.join(" "),
        lines.join("\n")
    )
}

pub fn offer_of_hosts(hosts: &[String]) -> String {
    match hosts.is_empty() {
        true => String::new(),
        false => format!(
            "Approving also lets this run's agents and checks connect to {}. To go on without that, answer instead.",
            hosts.join(", ")
        ),
    }
}

/// For the ask about a plan. Empty if there are none.
pub fn project_hosts(run: &Run) -> String {
    let hosts = Vec::from_iter(run.project_hosts.iter().map(String::as_str));
    match hosts.is_empty() {
        true => String::new(),
        false => format!(
            "The project's build uses these hosts, so agents and checks may reach them: {}.\n",
            hosts.join(", ")
        ),
    }
}
