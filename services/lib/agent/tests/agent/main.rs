//! Real processes, and the real agent programs, in both sandboxes and in none. Only the model is
//! scripted. The binary has its own `main`, because keepers are this binary started again.

#![allow(clippy::unwrap_used)]

/// Declares async test functions, and `trials()` for `main`. One that takes an argument runs once
/// for each value listed after it.
macro_rules! trials {
    ($(async fn $name:ident($($arg:ident: $type:ty = $values:expr)?) $body:block)*) => {
        $(async fn $name($($arg: $type)?) $body)*

        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let mut all = Vec::new();
            $(trials!(@add all, $name $(, $values)?);)*
            all
        }
    };
    (@add $all:ident, $name:ident) => {
        $all.extend([crate::trial(module_path!(), stringify!($name), $name)])
    };
    (@add $all:ident, $name:ident, $values:expr) => {
        for value in $values {
            let label = format!("{value:?}").replace(", ", "_").replace(['"', '(', ')'], "");
            let name = format!("{}::{label}", stringify!($name));
            $all.push(crate::trial(module_path!(), &name, move || $name(value)));
        }
    };
}

mod acp;
mod claude;
mod codex;
mod command;
mod conversations;
mod network;
mod sandbox;
mod scene;
mod setbacks;
mod supervision;

use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use tokio::runtime::Runtime;

fn main() {
    subcrew_sandbox::process::keep_if_asked();
    let args: Vec<String> = std::env::args().collect();
    if let [_, flag, rest @ ..] = args.as_slice()
        && flag == scene::AS_SERVICE
    {
        return Runtime::new().unwrap().block_on(scene::serve(rest));
    }
    let trials = [
        supervision::trials(),
        command::trials(),
        sandbox::trials(),
        network::trials(),
        conversations::trials(),
        setbacks::trials(),
        claude::trials(),
        codex::trials(),
        acp::trials(),
    ];
    let trials = trials.into_iter().flatten().collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial<F: Future>(module: &str, name: &str, test: impl Fn() -> F + Send + 'static) -> Trial {
    let name = format!("{}::{name}", module.trim_start_matches("agent::"));
    Trial::test(name, move || {
        let bounded = async { tokio::time::timeout(Duration::from_secs(180), test()).await };
        Runtime::new()?.block_on(bounded)?;
        Ok(())
    })
}
