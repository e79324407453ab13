//! A command that was started, and how it ended.

use std::{
    fs,
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::NamedTempFile;

/// It is killed when this is dropped.
pub struct Started {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into()
}

impl Started {
    pub fn new(mut command: Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdout(stdout.reopen().unwrap());
        command.stderr(stderr.reopen().unwrap());
        let child = command.spawn().unwrap();
        Self {
            child,
            stdout,
            stderr,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// Waits until it logs `words` from now on, whether or not it has before.
    #[track_caller]
    pub fn await_next(&self, words: &str) {
        let count = || self.stderr().matches(words).count();
        let before = count();
        super::until(&format!("it logs {words:?}"), || count() > before);
    }

    /// The word that follows `label` on a line of its log, once that line is there.
    pub fn announced(&self, label: &str) -> String {
        let find = || {
            let log = self.stderr();
            let (line, _) = log.split_once(label)?.1.split_once('\n')?;
            Some(line.split_whitespace().next()?.to_owned())
        };
        super::until(&format!("it logs {label:?}"), || find().is_some());
        find().unwrap()
    }

    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let began = Instant::now();
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                let (code, stdout, stderr) = (status.code(), self.stdout(), self.stderr());
                return Outcome {
                    code,
                    stdout,
                    stderr,
                };
            }
            assert!(
                began.elapsed() < super::PATIENCE,
                "it does not end:\n{}",
                self.stderr()
            );
            thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// It printed `words`, to either stream.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let said = self.stdout.contains(words) || self.stderr.contains(words);
        assert!(
            said,
            "{words:?} is not in:\n{}\n{}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|e| panic!("{e}: {}", self.stdout))
    }
}
