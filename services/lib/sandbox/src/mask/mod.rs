//! Finds and hides secrets in text and in streams: known values, and well-known kinds of key.

mod keys;
mod search;
mod secrets;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::Environment;
pub use keys::well_known_key;
pub use search::{Search, Secret};
pub(crate) use secrets::{has_password, is_secret_name, without_logins};

const HIDDEN: &[u8] = b"[masked]";

#[derive(Clone, Default)]
pub struct Mask(Option<Arc<Secrets>>);

struct Secrets {
    sorted: Vec<Vec<u8>>,
    longest: usize,
    finder: AhoCorasick,
}

impl Mask {
    /// Hides the values of secret-looking variables, and those in `.env`-like files.
    pub fn new(env: &Environment, copied_files: &[Vec<u8>]) -> Mask {
        Mask::of(secrets::find(env, copied_files))
    }

    /// This mask, and the values of the secret-looking ones among `settings`.
    pub fn and(&self, settings: &Environment) -> Mask {
        self.with_values(secrets::find(settings, &[]))
    }

    /// This mask, and these values too.
    pub fn with_values(&self, mut all: BTreeSet<Vec<u8>>) -> Mask {
        all.extend(self.0.iter().flat_map(|known| known.sorted.clone()));
        Mask::of(all)
    }

    fn of(secrets: BTreeSet<Vec<u8>>) -> Mask {
        let sorted: Vec<_> = secrets.into_iter().collect();
        let Some(longest) = sorted.iter().map(Vec::len).max() else {
            return Mask(None);
        };
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&sorted)
            .expect("the automaton's limit is gigabytes above what `secrets` reads");
        Mask(Some(Arc::new(Secrets {
            sorted,
            longest,
            finder,
        })))
    }

    pub fn text(&self, text: &str) -> String {
        let mut stream = self.stream();
        let mut masked = stream.push(text.as_bytes());
        masked.extend(stream.finish());
        String::from_utf8_lossy(&masked).into_owned()
    }

    pub fn stream(&self) -> Masking {
        Masking {
            mask: self.clone(),
            held: Vec::new(),
        }
    }

    /// Where a tail of `bytes` starts that more bytes could make into a secret.
    fn unfinished(&self, bytes: &[u8]) -> usize {
        let known = self.0.as_ref().map(|known| known.unfinished(bytes));
        keys::unfinished(bytes).min(known.unwrap_or(bytes.len()))
    }

    /// The secrets that start before `until`, in order, with the kinds of the keys. They may overlap.
    fn ranges(&self, bytes: &[u8], until: usize) -> Vec<(Range<usize>, Option<&'static str>)> {
        let known = self.0.iter().flat_map(|it| it.finder.find_iter(bytes));
        let keys = keys::find(bytes).map(|(range, kind)| (range, Some(kind)));
        let all = keys.chain(known.map(|found| (found.range(), None)));
        let mut all = Vec::from_iter(all.filter(|(range, _)| range.start < until));
        all.sort_by_key(|(range, _)| range.start);
        all
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mask")
    }
}

impl Secrets {
    /// Where a tail of `bytes` starts that more bytes could make into a secret.
    fn unfinished(&self, bytes: &[u8]) -> usize {
        let begins_one = |tail: &[u8]| {
            let next = self.sorted.partition_point(|secret| &secret[..] <= tail);
            self.sorted.get(next).is_some_and(|s| s.starts_with(tail))
        };
        (bytes.len().saturating_sub(self.longest)..bytes.len())
            .find(|start| begins_one(&bytes[*start..]))
            .unwrap_or(bytes.len())
    }
}

/// Masks a stream. It holds back only what may be the start of a secret, so output stays live.
pub struct Masking {
    mask: Mask,
    held: Vec<u8>,
}

impl Masking {
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        self.release(self.mask.unfinished(&self.held))
    }

    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    fn release(&mut self, until: usize) -> Vec<u8> {
        let mut masked = Vec::with_capacity(until);
        let mut done = 0;
        for (secret, _) in self.mask.ranges(&self.held, until) {
            if secret.start >= done {
                masked.extend_from_slice(&self.held[done..secret.start]);
                masked.extend_from_slice(HIDDEN);
            }
            done = done.max(secret.end);
        }
        let until = until.max(done);
        masked.extend_from_slice(&self.held[done..until]);
        self.held.drain(..until);
        masked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(env: &[(&str, &str)], file: &str) -> Mask {
        let env = env.iter().map(|(k, v)| (k.into(), v.into())).collect();
        Mask::new(&env, &[file.into()])
    }

    #[test]
    fn hides_secrets_wherever_a_stream_is_cut() {
        let env = [("A_KEY", "s3cr3t-one"), ("B_KEY", "s3cr3t-one-longer")];
        let text = b"a s3cr3t-one-longers3cr3t-one s3cr3t-o s3cr3t-one";
        for size in 1..=text.len() {
            let mut stream = mask(&env, "").stream();
            let mut masked: Vec<u8> = text.chunks(size).flat_map(|c| stream.push(c)).collect();
            masked.extend(stream.finish());
            assert_eq!(masked, b"a [masked][masked] s3cr3t-o [masked]");
        }
        assert_eq!(mask(&env, "").stream().push(b"live\n"), b"live\n");
    }

    #[test]
    fn a_search_names_the_lines_wherever_a_stream_is_cut() {
        let key = format!("ghp_{}", "q7Rk2Z".repeat(6));
        let text = format!("a\ns3cr3t-one\0\n\n{key}");
        for size in 1..=text.len() {
            let mut search = mask(&[("A_KEY", "s3cr3t-one")], "").search();
            let chunks = text.as_bytes().chunks(size);
            let mut found: Vec<_> = chunks.flat_map(|chunk| search.push(chunk)).collect();
            found.extend(search.finish());
            let found = Vec::from_iter(found.iter().map(|it| (it.line, it.kind, it.value.len())));
            assert_eq!(found, [(2, None, 10), (4, Some("a GitHub token"), 40)]);
        }
    }

    #[test]
    fn finds_secrets_as_people_write_them() {
        let env = [
            ("GITHUB_TOKEN", "ghp_abcdefgh"),
            ("PGPASSWORD", "supersecret"),
            ("DATABASE_URL", "postgres://app:pa55-in-url@db/app"),
            (
                "SIGNING_KEY",
                "first-line-of-the-key\nsecond-line-of-the-key",
            ),
        ];
        let file = "\u{feff}db_pass=hunter22\r\n\r\n# note\r\nexport STRIPE = \"sk_live_51Habc\" # x\r\n\
            SALT='two words and more'\nHOOK=https://chat.example/T0/XXXXXXXXXXXXXXXXXXXXXXXX\n\
            \"apiKey\": \"from-a-json-file\",\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n";
        let mask = mask(&env, file);
        for secret in [
            "ghp_abcdefgh",
            "supersecret",
            "pa55-in-url",
            "second-line-of-the-key",
            "hunter22",
            "sk_live_51Habc",
            "two words and more",
            "https://chat.example/T0/XXXXXXXXXXXXXXXXXXXXXXXX",
            "from-a-json-file",
            "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7",
        ] {
            assert_eq!(mask.text(&format!("<{secret}>")), "<[masked]>");
        }
    }

    #[test]
    fn leaves_ordinary_values_alone() {
        let env = [
            ("SSH_AUTH_SOCK", "/run/user/1000/keyring/ssh"),
            ("GIT_AUTHOR_NAME", "A Long Author Name"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("MAX_THINKING_TOKENS", "10000000"),
            ("PWD", "/home/me/project1"),
            ("USE_TOKEN", "true"),
        ];
        let file = "NODE_ENV=development\nPORT=3000\nDB_PASSWORD=postgres\nREGION=us-east-1\n\
            URL=http://localhost:3000/api\nENTRY=src/server/index2.js\n";
        let values = env.iter().map(|(_, value)| *value);
        let text = values.chain([file]).collect::<Vec<_>>().join(" ");
        assert_eq!(mask(&env, file).text(&text), text);
    }
}
