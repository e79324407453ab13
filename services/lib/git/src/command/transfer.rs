//! A run of git that waits for another machine, which may fall silent and never hang up.

use std::{env, process::Stdio, time::Duration};

use anyhow::{Context, Result};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, Command},
};

use super::{Git, MAX_STDERR, Output};

const VARIABLE: &str = "SUBCREW_GIT_SILENCE";
/// Leads a process group, and ends it if its input closes without a line. That happens when a transfer
/// is dropped, and when this process is killed. Git alone would leave its `ssh` behind.
const TETHER: &str = "read -r _ || kill 0";
/// How the lines of `--progress` begin.
const PROGRESS: &[&str] = &[
    "Compressing objects",
    "Counting objects",
    "Delta compression",
    "Enumerating objects",
    "Receiving objects",
    "Resolving deltas",
    "Total ",
    "Writing objects",
];

/// How long a transfer may report no progress.
pub fn longest_silence() -> Result<Duration> {
    match env::var(VARIABLE).unwrap_or_default().trim() {
        "" => Ok(Duration::from_secs(300)),
        value => humantime::parse_duration(value)
            .ok()
            .filter(|silence| !silence.is_zero())
            .with_context(|| format!("{VARIABLE} is {value:?}; set it to a duration, such as 5m")),
    }
}

impl Git {
    pub(crate) async fn output_unless_silent(mut self) -> Result<Output> {
        let mut tether = Command::new("/bin/sh");
        tether.args(["-c", TETHER]).env_clear().process_group(0);
        let tether = tether.stdin(Stdio::piped()).stdout(Stdio::null()).spawn();
        let mut tether = tether.context("cannot start sh")?;
        let (group, mut line) = tether.id().zip(tether.stdin.take()).context("sh is gone")?;
        self.command.process_group(group.try_into()?);

        let mut child = self.spawn()?;
        let stderr = child.stderr.take().context("git has no output")?;
        let (output, stderr) = tokio::try_join!(self.finish(child), complaints(stderr))?;
        // What git means to leave, such as a cache of credentials, may stay.
        let _ = line.write_all(b"\n").await;
        Ok(Output { stderr, ..output })
    }
}

/// The end of what git says, less its progress.
async fn complaints(mut stderr: ChildStderr) -> Result<String> {
    let (silence, mut said) = (longest_silence()?, Vec::new());
    let silent = || {
        let silence = humantime::format_duration(silence);
        format!("the remote has been silent for {silence}; if it is only slow, raise {VARIABLE}")
    };
    loop {
        let read = tokio::time::timeout(silence, stderr.read_buf(&mut said)).await;
        if read.ok().with_context(silent)?? == 0 {
            break;
        }
        said.drain(..said.len().saturating_sub(2 * MAX_STDERR as usize));
    }
    let said = String::from_utf8_lossy(&said);
    let lines = said.split(['\r', '\n']).map(str::trim_end);
    let is_complaint = |line: &&str| !line.is_empty() && !is_progress(line);
    Ok(Vec::from_iter(lines.filter(is_complaint)).join("\n"))
}

fn is_progress(line: &str) -> bool {
    let line = line.strip_prefix("remote: ").unwrap_or(line);
    PROGRESS.iter().any(|start| line.starts_with(start))
}
