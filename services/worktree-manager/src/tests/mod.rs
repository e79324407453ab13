//! Tests with real git in temporary folders. Shell scripts play the agents.
//!
//! All of them run under a global git configuration and `GIT_*` variables that would break them, or
//! change their results, if the manager obeyed either.

#![allow(clippy::unwrap_used)]

/// Lists a module's tests.
macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$(super::trial(module_path!(), stringify!($name), $name)),*]
        }
    };
}

mod agents;
mod edits;
mod evidence;
mod gc;
mod hand_over;
mod jobs;
mod kit;
mod leases;
mod recovery;
mod repositories;
mod reviews;
mod secrets;
mod service;
mod side_by_side;

use std::{
    env, fs,
    process::{Command, ExitCode},
};

use libtest_mimic::{Arguments, Trial};

const PREPARED: &str = "SUBCREW_TEST_HOME";

pub fn main() -> ExitCode {
    subcrew_sandbox::process::keep_if_asked();
    if env::var_os(PREPARED).is_none() {
        return run_in_awkward_home();
    }
    let trials = [
        agents::trials,
        edits::trials,
        evidence::trials,
        gc::trials,
        hand_over::trials,
        jobs::trials,
        leases::trials,
        recovery::trials,
        repositories::trials,
        reviews::trials,
        secrets::trials,
        service::trials,
        side_by_side::trials,
    ];
    let trials = trials.iter().flat_map(|list| list()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial<F: Future<Output = ()> + 'static>(module: &str, name: &str, test: fn() -> F) -> Trial {
    let module = module.rsplit("::").next().unwrap();
    Trial::test(format!("{module}::{name}"), move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(test());
        Ok(())
    })
}

fn run_in_awkward_home() -> ExitCode {
    let home = tempfile::tempdir().unwrap();
    let at = home.path().display();
    kit::sh(
        home.path(),
        "mkdir -p hooks .config/git
         for hook in pre-commit pre-push post-index-change reference-transaction; do
             printf '#!/bin/sh\\nexit 1\\n' > hooks/$hook; chmod +x hooks/$hook
         done
         printf '#!/bin/sh\\n! grep -q \" refs/[ws]\"\\n' > hooks/reference-transaction
         echo '*.new' > .config/git/ignore",
    );
    let config = format!(
        "[core]\nhooksPath = {at}/hooks\nfsmonitor = {at}/hooks/pre-commit\n\
         [commit]\ngpgSign = true\n[push]\ngpgSign = true\npushOption = x\n[gpg]\nprogram = false\n\
         [color]\nui = always\n[diff]\nexternal = false\nnoprefix = true\n[merge]\nff = only\n\
         [protocol]\nversion = 0\n[user]\nuseConfigOnly = true\n\
         [url \"file://\"]\ninsteadOf = mirror:\n"
    );
    fs::write(home.path().join(".gitconfig"), config).unwrap();
    let status = Command::new(env::current_exe().unwrap())
        .args(env::args_os().skip(1))
        .env(PREPARED, home.path())
        .env("HOME", home.path())
        .env_remove("XDG_CONFIG_HOME")
        .env_remove("GIT_CONFIG_GLOBAL")
        .env("GIT_DIR", "/nowhere")
        .env("GIT_WORK_TREE", "/nowhere")
        .env("GIT_INDEX_FILE", "/nowhere/index")
        .env("GIT_OBJECT_DIRECTORY", "/nowhere/objects")
        .env("GIT_NAMESPACE", "elsewhere")
        .env("DEPLOY_TOKEN", kit::SECRET)
        .status();
    ExitCode::from(u8::from(!status.unwrap().success()))
}
