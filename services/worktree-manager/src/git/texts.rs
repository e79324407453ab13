//! Reading many files of commits with one git.

use anyhow::Result;
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt};

use super::Repository;
use crate::names::Sha;

const FILE_BYTES: u64 = 4 << 20;

impl Repository {
    /// Each file's bytes, through links within its commit. None if it is absent, no file or too large.
    pub async fn read_files(&self, files: &[(&Sha, &str)]) -> Result<Vec<Option<Vec<u8>>>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let name = |(commit, path): &(&Sha, &str)| match path.contains(['\n', '\r']) {
            true => format!("{commit}\n"),
            false => format!("{commit}:{path}\n"),
        };
        let git = self.git("cat-file").args(["--batch", "--follow-symlinks"]);
        let git = git.input(String::from_iter(files.iter().map(name)));
        git.stream(async |mut output| {
            let mut found = Vec::new();
            for _ in files {
                let mut header = String::new();
                output.read_line(&mut header).await?;
                let mut words = header.split_whitespace().rev();
                let Some(size) = words.next().and_then(|size| size.parse::<u64>().ok()) else {
                    found.push(None);
                    continue;
                };
                let is_wanted = words.next() == Some("blob") && size <= FILE_BYTES;
                let (mut rest, mut bytes) = ((&mut output).take(size + 1), Vec::new());
                match is_wanted {
                    true => drop(rest.read_to_end(&mut bytes).await?),
                    false => drop(io::copy(&mut rest, &mut io::sink()).await?),
                }
                found.push(bytes.pop().map(|_line_end| bytes));
            }
            Ok(found)
        })
        .await
    }
}
