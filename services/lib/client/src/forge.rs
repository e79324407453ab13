//! Which forge a repository is on, going by its remotes, and what the forge service says of it.

use std::process::{Command, Stdio};

use subcrew_config::Settings;
use subcrew_proto::{self as pb, ForgeFaultCause};

use crate::{
    error::{Error, Result, usage},
    notice,
    project::{Repository, without_credentials},
    session::{Client, Session},
    variables,
};

/// A repository on a forge that has taken the token.
pub struct Forge {
    pub answer: pb::ForgeAnswer,
    settings: Settings,
}

/// The forge's address and the repository's OWNER/NAME in a remote's URL. The flag says that it is SSH.
fn parse_remote(remote: &str) -> Option<(String, String, bool)> {
    let remote = without_credentials(remote);
    let (scheme, rest) = remote.split_once("://").unwrap_or(("", &remote));
    let (authority, path) = rest.split_once(if scheme.is_empty() { ':' } else { '/' })?;
    let mut parts = path
        .trim_matches('/')
        .trim_end_matches(".git")
        .rsplitn(3, '/');
    let (name, owner) = (parts.next()?, parts.next()?);
    let repository = format!("{owner}/{name}");
    let is_ssh = !scheme.starts_with("http");
    let url = match parts.next() {
        _ if is_ssh => format!(
            "https://{}",
            authority.rsplit('@').next()?.split(':').next()?
        ),
        Some(prefix) => format!("{scheme}://{authority}/{prefix}"),
        None => format!("{scheme}://{authority}"),
    };
    let is_valid = pb::Forge::check_url(&url)
        .and(pb::Forge::check_repository(&repository))
        .is_ok();
    (is_valid && !authority.contains('/')).then_some((url, repository, is_ssh))
}

/// An SSH remote may name an alias from the user's SSH configuration.
fn real_address(url: String) -> String {
    let alias = url.trim_start_matches("https://");
    let mut ssh = Command::new("ssh");
    let settings = ssh.args(["-G", "--", alias]).stdin(Stdio::null()).output();
    let settings = settings.map(|it| String::from_utf8_lossy(&it.stdout).into_owned());
    let settings = settings.unwrap_or_default();
    let host = settings
        .lines()
        .find_map(|line| line.strip_prefix("hostname "));
    match host.unwrap_or(alias) {
        "ssh.github.com" => "https://github.com".into(),
        host => format!("https://{host}"),
    }
}

fn locate(repository: &Repository, settings: &Settings) -> Result<pb::Forge> {
    let url_of = |args: &[&str]| {
        repository
            .git
            .find(&[&["remote", "get-url"], args].concat())
    };
    let Some(origin) = url_of(&["--push", "origin"]) else {
        return Err(
            Error::usage("there is no remote named origin, so no forge is known")
                .hint("add one: `git remote add origin URL`"),
        );
    };
    let written = || parse_remote(&repository.git.origin()?);
    let Some((url, head_repository, is_ssh)) = parse_remote(&origin).or_else(written) else {
        return Err(usage!(
            "origin is {}, which is no repository on a forge",
            without_credentials(&origin)
        )
        .hint("point it at one on GitHub, Gitea or Forgejo"));
    };
    let upstream = url_of(&["upstream"]).and_then(|it| parse_remote(&it));
    let fetched = url_of(&["origin"]).and_then(|it| parse_remote(&it));
    let mut others = upstream.into_iter().chain(fetched);
    // An upstream on another forge takes no pull request from here. SSH may spell this one in its own way.
    let other = others
        .find(|(at, name, by_ssh)| *name != head_repository && (*at == url || is_ssh || *by_ssh));
    let configured = &settings.forge;
    Ok(pb::Forge {
        kind: configured.kind.into(),
        url: match configured.url.as_str() {
            "" if is_ssh => real_address(url),
            "" => url,
            given => given.into(),
        },
        repository: match configured.repository.as_str() {
            "" => other.map(|(_, name, _)| name).unwrap_or_default(),
            given => given.into(),
        },
        head_repository,
    })
}

/// An issue's number, and its repository if the reference names one. `url` is the forge's.
fn parse_issue(reference: &str, url: &str) -> Result<(u64, String)> {
    let reference = reference.trim();
    let page = reference
        .split(['#', '?'])
        .next()
        .and_then(|it| it.rsplit_once("/issues/"));
    let (repository, number) = match page {
        Some((place, number)) => {
            match place.strip_prefix(url).and_then(|it| it.strip_prefix('/')) {
                Some(repository) => (repository, number.trim_end_matches('/')),
                None => {
                    return Err(
                        usage!("{reference} is not on this repository's forge, {url}")
                            .hint("name one of its issues, or give the text with --goal"),
                    );
                }
            }
        }
        None => reference.rsplit_once('#').unwrap_or(("", reference)),
    };
    let is_named = repository.is_empty() || pb::Forge::check_repository(repository).is_ok();
    match number.parse() {
        Ok(number @ 1..) if is_named => Ok((number, repository.into())),
        _ => Err(usage!("{reference:?} names no issue")
            .hint("give its number, OWNER/NAME#NUMBER, or its address")),
    }
}

pub fn error(fault: &pb::ForgeFault) -> Error {
    match fault.cause() {
        ForgeFaultCause::NotFound => Error::usage(&fault.words),
        _ => Error::failed(&fault.words),
    }
}

async fn ask(
    session: &mut Session,
    repository: &Repository,
    forge: pb::Forge,
    issue: u64,
) -> Result<pb::ForgeAnswer> {
    let request = pb::InspectForgeRequest {
        project: session.project(),
        forge: Some(forge),
        issue,
        environment: environment(session, repository, ""),
    };
    let answer = session.call(request, Client::inspect_forge).await?.answer;
    match answer.unwrap_or_default() {
        pb::ForgeAnswer {
            fault: Some(fault), ..
        } => Err(error(&fault).hint("nothing was changed")),
        answer => Ok(answer),
    }
}

/// A cluster's services have their own.
fn environment(
    session: &Session,
    repository: &Repository,
    check: &str,
) -> Vec<pb::start_run_request::Variable> {
    match session.is_local() {
        true => variables::for_checks(repository, check),
        false => Vec::new(),
    }
}

impl Forge {
    /// Fails if the forge is down, or there is no token that it takes.
    pub async fn find(
        session: &mut Session,
        repository: &Repository,
        settings: Settings,
    ) -> Result<Self> {
        let answer = ask(session, repository, locate(repository, &settings)?, 0).await?;
        Ok(Self { answer, settings })
    }

    fn forge(&self) -> pb::Forge {
        self.answer.forge.clone().unwrap_or_default()
    }

    pub async fn issue(
        &self,
        session: &mut Session,
        repository: &Repository,
        reference: &str,
    ) -> Result<pb::forge_report::listing::Found> {
        let mut forge = self.forge();
        let (number, named) = parse_issue(reference, &forge.url)?;
        if !named.is_empty() {
            forge.repository = named;
        }
        let answer = ask(session, repository, forge, number).await?;
        if answer.comments_left_out > 0 {
            let comments =
                subcrew_view::text::counted(answer.comments_left_out as usize, "comment");
            notice::warn(format!(
                "the goal leaves out {comments} by people who are not known to have write access"
            ));
        }
        Ok(answer.issue.unwrap_or_default())
    }

    /// The forge service pushes revisions with the token.
    pub fn check_may_push(&self) -> Result<()> {
        match self.answer.may_push {
            true => Ok(()),
            false => Err(Error::failed(format!(
                "the token's user may not push to {}",
                self.forge().head_repository
            ))
            .hint("use a token with write access, or make a fork your origin")),
        }
    }

    /// Where the user's repository last saw a branch of the one that takes the pull request.
    fn tracked(&self, repository: &Repository, branch: &str) -> Option<String> {
        let name = format!("refs/remotes/{}/{branch}", self.base_remote());
        repository.git.commit(&name)
    }

    fn base_remote(&self) -> &'static str {
        match self.forge().is_fork() {
            true => "upstream",
            false => "origin",
        }
    }

    /// The base's tip, or where it was last seen. None if no remote leads to it.
    pub fn fetch_base(&self, repository: &Repository, branch: &str) -> Option<String> {
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--",
            self.base_remote(),
            branch,
        ];
        let _ = repository.git.change(&fetch);
        self.tracked(repository, branch)
    }

    /// A pull request into `branch` if the forge is known to have that, and else into its default branch.
    pub fn pull_request(
        &self,
        repository: &Repository,
        branch: Option<String>,
    ) -> pb::PullRequestSpec {
        let base = branch.filter(|branch| self.tracked(repository, branch).is_some());
        pb::PullRequestSpec {
            forge: Some(self.forge()),
            base: base.unwrap_or_else(|| self.answer.default_branch.clone()),
            rounds: self.settings.forge.rounds,
            poll_ms: self.settings.forge.poll_ms,
            history: self.settings.config.history,
            ..Default::default()
        }
    }

    /// `start` is the commit that the run started from.
    pub fn warn_of_extra_commits(&self, repository: &Repository, base: &str, start: &str) {
        if (self.tracked(repository, base)).is_some_and(|tip| !repository.git.contains(&tip, start))
        {
            notice::warn(format!(
                "{base} on the forge lacks commits that the run started from, so the pull request has them too"
            ));
        }
    }

    pub async fn propose(
        &self,
        session: &mut Session,
        repository: &Repository,
        run: &str,
        spec: pb::PullRequestSpec,
    ) -> Result<()> {
        let request = pb::ProposeRunRequest {
            write: session.write(),
            run: run.into(),
            spec: Some(spec),
            environment: environment(session, repository, &self.settings.config.check),
        };
        session.call(request, Client::propose_run).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_names_its_forge_and_its_repository() {
        for (remote, url) in [
            (
                "https://u:secret@git.example/o/r.git",
                "https://git.example",
            ),
            (
                "http://git.example:3000/sub/path/o/r/",
                "http://git.example:3000/sub/path",
            ),
            ("git@git.example:o/r.git", "https://git.example"),
            ("ssh://git@git.example:2222/o/r.git", "https://git.example"),
        ] {
            let found = parse_remote(remote).map(|(url, name, _)| (url, name));
            assert_eq!(found, Some((url.into(), "o/r".into())), "{remote}");
        }
        for remote in [
            "/srv/o/r.git",
            "file:///srv/o/r.git",
            "https://git.example/r",
            "./a:o/r",
            "https://git.example/o/..",
        ] {
            assert_eq!(parse_remote(remote), None, "{remote}");
        }
    }

    #[test]
    fn an_issue_is_named_by_its_number_or_its_address() {
        let parse = |reference| parse_issue(reference, "https://git.example").ok();
        for plain in ["12", "#12", " 12 "] {
            assert_eq!(parse(plain), Some((12, String::new())));
        }
        for named in ["o/r#12", "https://git.example/o/r/issues/12#issuecomment-3"] {
            assert_eq!(parse(named), Some((12, "o/r".into())));
        }
        for wrong in [
            "",
            "0",
            "twelve",
            "../r#12",
            "https://git.example.org/o/r/issues/12",
            "https://git.example/o/r/pull/12",
        ] {
            assert_eq!(parse(wrong), None, "{wrong}");
        }
    }
}
