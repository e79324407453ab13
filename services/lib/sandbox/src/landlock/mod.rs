//! The sandbox that needs no namespaces.
//!
//! Landlock decides which files a program may open. It knows nothing of addresses, file modes or
//! signals, so a seccomp filter passes those system calls to a guard in the launching process.

mod calls;
mod devices;
mod filter;
mod guard;
mod sockets;

use std::io;
use std::os::fd::OwnedFd;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use crate::files::{Right, Rule};
pub(crate) use guard::guard;
pub(crate) use sockets::{is_another_users, is_listened_on};

/// The first version that keeps a program from emptying a file.
const NEEDED: ABI = ABI::V3;

/// Restricts this thread, and so the program that it becomes. With `rules`, it returns the stream of
/// system calls for the guard; without, bubblewrap has done most of the work.
pub(crate) fn restrict(rules: Option<&[Rule]>) -> io::Result<Option<OwnedFd>> {
    drop_capabilities()?;
    filter::refuse_side_doors()?;
    let Some(rules) = rules else {
        return Ok(None);
    };
    restrict_files(rules).map_err(|error| {
        io::Error::other(format!(
            "it needs Linux 6.2 or later with Landlock turned on ({error})"
        ))
    })?;
    filter::pass_to_guard().map(Some)
}

/// Root keeps what it needs to unpack archives. No program that it starts can gain more.
fn drop_capabilities() -> io::Result<()> {
    let kept = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::SETFCAP
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID
        | CapabilitySet::NET_BIND_SERVICE;
    let mut sets = capabilities(None)?;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    rustix::thread::set_no_new_privs(true)?;
    Ok(set_capabilities(None, sets)?)
}

fn restrict_files(rules: &[Rule]) -> Result<(), RulesetError> {
    let all = AccessFs::from_all(NEEDED);
    let paths = |wanted| {
        rules
            .iter()
            .filter(move |it| it.1 == wanted)
            .map(|it| &it.0)
    };
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(paths(Right::List), AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(
            paths(Right::Read),
            AccessFs::from_read(NEEDED),
        ))?
        .add_rules(path_beneath_rules(paths(Right::Write), all))?
        .restrict_self()
        .map(drop)
}
