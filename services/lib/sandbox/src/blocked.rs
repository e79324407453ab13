//! What a sandbox kept from its program, so that a failure can name the setting that would mend it.
//!
//! The proxy knows the hosts that it refused. The kernel does not say what it refused, so the rest is
//! read from the program's error messages, and counts only if the sandbox really hides it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::containment::Containment;
use crate::files::View;
use crate::{Endpoint, pattern};

/// Of each kind.
const MOST: usize = 10;
/// How far from a complaint its subject may stand. Some tools put the two on different lines.
const NEAR: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blocked {
    pub hosts: Vec<String>,
    /// Paths as a configuration would name them.
    pub unreadable: Vec<String>,
    pub unwritable: Vec<String>,
    pub variables: Vec<String>,
}

pattern!(
    COMPLAINT,
    r"(?i-u)(?<denied>permission denied|read-only file system|\bEACCES\b|\bEROFS\b)|no such file|\bENOENT\b|not found|does not (exist|appear)|(cannot|can't|could not|unable to|failed to) (open|find|read|access|cd)"
);
pattern!(
    PATH,
    r#"(?:^|[ \t\n"'`(=:‘“])((?:~|\.\.)?(?:/[A-Za-z0-9_.+@-]+)+)"#
);
pattern!(
    NO_CONNECTION,
    r"(?i-u)connection refused|econnrefused|(failed to|couldn't|could not|cannot|can't) connect"
);
pattern!(
    LOOPBACK_PORT,
    r#"(?-u)(?:localhost|127\.0\.0\.1|::1)[\]'")]*(?::|/|,? port[ =]|, )([0-9]{2,5})\b"#
);
pattern!(
    NO_LOGIN,
    r"(?i-u)\bE?401\b|unauthorized|authentication (required|failed)|ENEEDAUTH"
);

impl Containment {
    /// `output` is the end of what the program printed.
    pub fn blocked(&self, output: &str) -> Blocked {
        let output = &output.replace("\\n", "\n").replace("\\\"", "\"");
        let mut hosts = self.egress.refused().clone();
        let (mut unreadable, mut unwritable) = (BTreeSet::new(), BTreeSet::new());
        for complaint in COMPLAINT.captures_iter(output) {
            let (text, is_denied) = (
                near(output, complaint.get_match()),
                complaint.name("denied").is_some(),
            );
            for path in PATH
                .captures_iter(text)
                .map(|it| it[1].trim_end_matches('.').to_owned())
            {
                match self.lack(&path, is_denied) {
                    Some(Lack::Read(path)) => unreadable.insert(path),
                    Some(Lack::Write(path)) => unwritable.insert(path),
                    None => false,
                };
            }
        }
        for complaint in NO_CONNECTION.find_iter(output) {
            let ports = LOOPBACK_PORT.captures_iter(near(output, complaint));
            hosts.extend(ports.filter_map(|port| self.out_of_reach(port[1].parse().ok()?)));
        }
        if !self.home.credentials.is_empty() && NO_LOGIN.is_match(output) {
            let hidden = self.home.credentials.iter().filter(|it| self.is_hidden(it));
            unreadable.extend(hidden.map(|path| self.as_typed(path)));
        }
        let words =
            BTreeSet::from_iter(output.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        let variables = self.sandbox.withheld.iter();
        let variables = variables.filter(|name| words.contains(name.as_str()));
        Blocked {
            hosts: hosts.iter().map(Endpoint::to_string).collect(),
            unreadable: unreadable.into_iter().take(MOST).collect(),
            unwritable: unwritable.into_iter().take(MOST).collect(),
            variables: variables.take(MOST).cloned().collect(),
        }
    }

    fn is_hidden(&self, path: &Path) -> bool {
        let view = path.canonicalize().map(|real| self.files.view(&real));
        matches!(view, Ok(None | Some(View::Secret | View::Private)))
    }

    /// What the sandbox lacks, if it is the cause of a complaint about `path`.
    fn lack(&self, path: &str, is_denied: bool) -> Option<Lack> {
        let users = self.home.users.as_deref();
        let path = match path.strip_prefix("~/") {
            Some(rest) => users?.join(rest),
            None => self.dir.join(path),
        };
        if let Some(beside) = self.beside_the_checkout(&path) {
            return Some(Lack::Read(beside));
        }
        let in_home = path.strip_prefix(&self.home.contents.folder);
        let (path, is_in_own_home) =
            match in_home.or(path.strip_prefix(crate::containment::KEPT_HOME)) {
                Ok(rest) => (users?.join(rest), true),
                Err(_) => (path, false),
            };
        if path.starts_with("/proc") || path.starts_with("/dev") || users == Some(&path) {
            return None;
        }
        if self.is_hidden(&path) {
            let is_cache = path
                .iter()
                .any(|part| part.to_string_lossy().contains("cache"));
            return (!is_cache && path.parent()?.parent().is_some())
                .then(|| Lack::Read(self.as_typed(&path)));
        }
        let folder = path
            .ancestors()
            .find_map(|above| above.canonicalize().ok())?;
        let is_refused = match self.files.view(&folder) {
            Some(View::Needed | View::Readable) => true,
            None | Some(View::Secret) => !is_in_own_home,
            Some(_) => false,
        };
        // A message that starts with a program's path is about something else.
        let is_program =
            folder.iter().any(|part| part == "bin" || part == "lib") && folder.is_file();
        let could = rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK).is_ok();
        let path = if Some(&*folder) == users || folder.parent().is_none() {
            &path
        } else {
            &folder
        };
        (is_denied && is_refused && could && !is_program).then(|| Lack::Write(self.as_typed(path)))
    }

    /// `../shared`, for a path that leads from the worktree to where the checkout has that neighbour.
    fn beside_the_checkout(&self, path: &Path) -> Option<String> {
        let mut plain = PathBuf::new();
        for part in path {
            match part == ".." {
                true => drop(plain.pop()),
                false => plain.push(part),
            }
        }
        let mut levels = self
            .dir
            .ancestors()
            .zip(self.sandbox.origin.as_ref()?.ancestors())
            .enumerate();
        let (up, (above, origin)) = levels.find(|(_, (above, _))| plain.starts_with(above))?;
        let name = plain.strip_prefix(above).ok()?.iter().next()?;
        let is_lacking = !above.join(name).exists() && self.is_hidden(&origin.join(name));
        (up > 0 && is_lacking).then(|| format!("{}{}", "../".repeat(up), name.display()))
    }

    fn out_of_reach(&self, port: u16) -> Option<Endpoint> {
        let is_allowed = self.egress.on_loopback().iter().any(|it| it.port() == port);
        #[cfg(target_os = "linux")]
        if !self.sandbox.network.open && !is_allowed && crate::landlock::is_listened_on(port) {
            return format!("localhost:{port}").parse().ok();
        }
        None
    }

    fn as_typed(&self, path: &Path) -> String {
        match self.home.users.as_ref().map(|home| path.strip_prefix(home)) {
            Some(Ok(rest)) => format!("~/{}", rest.display()),
            _ => path.display().to_string(),
        }
    }
}

enum Lack {
    Read(String),
    Write(String),
}

/// The line of a complaint and, if that names no subject, the lines before it.
fn near<'a>(output: &'a str, complaint: regex::Match) -> &'a str {
    let start = output.floor_char_boundary(complaint.start().saturating_sub(NEAR));
    let end = output.ceil_char_boundary(complaint.end().saturating_add(NEAR));
    let line_start = output[start..complaint.start()]
        .rfind('\n')
        .map_or(start, |it| start + it + 1);
    let end = output[complaint.end()..end]
        .find('\n')
        .map_or(end, |it| complaint.end() + it);
    let line = &output[line_start..end];
    match line.contains('/') || LOOPBACK_PORT.is_match(line) {
        true => line,
        false => &output[start..end],
    }
}
