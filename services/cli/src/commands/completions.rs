//! `completions`: a shell's script for completing commands and flags.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{error::Result, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn completions(Args { shell }: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Args::command(), "subcrew", &mut script);
    terminal::print_document(&String::from_utf8_lossy(&script))
}
