//! Settings from the environment. An empty variable counts as absent.

use std::{env, os::unix::ffi::OsStringExt, process::Command};

use subcrew_proto::start_run_request::Variable;

use crate::{preflight, project::Repository};

/// This command's whole environment, for the agents and checks that it asks for.
pub fn for_checks(repository: &Repository, check: &str) -> Vec<Variable> {
    let imports = preflight::import_path(check, repository);
    let imports = imports.map(|path| ("PYTHONPATH".into(), path));
    let variables = env::vars_os().chain(imports).map(|(name, value)| Variable {
        name: name.into_vec(),
        value: value.into_vec(),
    });
    variables.collect()
}

pub fn text(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

pub fn login_name() -> String {
    text("USER")
        .or_else(|| text("LOGNAME"))
        .or_else(|| output_of("id", "-un"))
        .unwrap_or_else(|| rustix::process::getuid().as_raw().to_string())
}

pub fn output_of(program: &str, argument: &str) -> Option<String> {
    let output = Command::new(program).arg(argument).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    (output.status.success() && !text.is_empty()).then_some(text)
}
