//! `notify.toml`: whom to tell what. No error quotes a URL or a secret.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use crate::{
    notification::{Notification, Type},
    send::{Address, Target},
    signature::Secret,
};

#[derive(Default)]
pub struct Endpoints(pub(crate) Vec<Endpoint>);

pub(crate) struct Endpoint {
    pub name: String,
    pub target: Target,
    types: Option<Vec<Type>>,
    projects: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    endpoints: BTreeMap<String, Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [endpoints.NAME]")]
struct Written {
    kind: String,
    url: Option<String>,
    secret: Option<String>,
    command: Option<Vec<String>>,
    types: Option<Vec<String>>,
    projects: Option<Vec<String>>,
}

impl Endpoints {
    pub fn load(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).map_err(anyhow::Error::new);
        let endpoints = text.and_then(|text| Self::parse(&text));
        endpoints.with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let file: File = toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            // What the parser quotes of a misplaced string may be a secret.
            let words: Vec<_> = error.message().split('"').collect();
            match words[..] {
                [before, _, .., after] => anyhow!("line {line}: {before}\"...\"{after}"),
                _ => anyhow!("line {line}: {}", error.message()),
            }
        })?;
        let endpoint = |(name, written): (String, Written)| {
            let place = format!("the endpoint {name:?}");
            Endpoint::new(name, written).context(place)
        };
        let endpoints = file.endpoints.into_iter().map(endpoint);
        endpoints.collect::<Result<_>>().map(Self)
    }
}

impl Endpoint {
    fn new(name: String, written: Written) -> Result<Self> {
        subcrew_bus::check_project(&name)
            .map_err(|_| anyhow!("a name is 1 to 64 letters, digits, '-' and '_'"))?;
        let kind = written.kind.trim().to_lowercase();
        let target = match (
            &*kind,
            written.url,
            written.secret,
            written.command.as_deref(),
        ) {
            ("webhook", Some(url), Some(secret), None) => {
                Target::Webhook(Address::parse(&url)?, Secret::parse(&secret)?.into())
            }
            ("slack", Some(url), None, None) => Target::Slack(Address::parse(&url)?),
            ("discord", Some(url), None, None) => {
                Target::Discord(Address::parse(&url)?.confirmed())
            }
            ("command", None, None, Some([program, args @ ..])) => {
                Target::Command(program.clone(), args.into())
            }
            ("webhook", ..) => bail!("a webhook needs `url` and `secret`, and takes no `command`"),
            ("slack" | "discord", ..) => {
                bail!("{kind} needs `url`, and takes no `secret` or `command`")
            }
            ("command", ..) => {
                bail!("it needs `command = [\"program\", ...]`, and takes no `url` or `secret`")
            }
            _ => bail!("`kind` must be webhook, slack, discord or command"),
        };
        for (key, filter) in [("types", &written.types), ("projects", &written.projects)] {
            let is_empty = filter.as_ref().is_some_and(Vec::is_empty);
            ensure!(!is_empty, "`{key}` is empty; leave it out to get all");
        }
        let types = written
            .types
            .map(|words| words.iter().map(|word| type_of(word)).collect());
        let projects = written
            .projects
            .map(|ids| ids.iter().map(|id| project(id)).collect());
        Ok(Self {
            name,
            target,
            types: Option::transpose(types)?,
            projects: Option::transpose(projects)?,
        })
    }

    /// Its place in the log goes by its name, and so outlives a change of its address.
    pub fn subscription(&self) -> String {
        format!("notify-{}", self.name)
    }

    pub fn wants(&self, told: &Notification) -> bool {
        self.types
            .as_ref()
            .is_none_or(|types| types.contains(&told.kind))
            && self
                .projects
                .as_ref()
                .is_none_or(|ids| ids.contains(&told.project))
    }
}

fn type_of(word: &str) -> Result<Type> {
    let lower = word.trim().to_lowercase();
    let singular = lower.strip_suffix('s').unwrap_or(&lower);
    let unknown = || format!("`types` has {word:?}; use ask, gate, milestone and ending");
    serde_json::from_value(singular.into())
        .ok()
        .with_context(unknown)
}

fn project(id: &str) -> Result<String> {
    let id = id.trim();
    subcrew_bus::check_project(id).map_err(|_| {
        anyhow!("`projects` takes ids, as in a notification's `project`, not remotes")
    })?;
    Ok(id.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_as_people_save_it() {
        let text = "\u{feff}# Mine\r\n\r\n[endpoints.desk]\r\nkind = 'Command'\r\n\
            command = ['true']\r\ntypes = ['Asks', 'gate']\r\n";
        let endpoints = Endpoints::parse(text).unwrap().0;
        assert_eq!(endpoints[0].types, Some(vec![Type::Ask, Type::Gate]));
        assert!(Endpoints::parse("\n").unwrap().0.is_empty());
    }

    #[test]
    fn a_fault_is_named_without_the_files_secrets() {
        let command = "kind = 'command'\ncommand = ['true']";
        for (keys, cause) in [
            ("kind = 'slack'\nurl = 'hooks.example/SECRET'", "https://"),
            ("kind = 'slack'\nurl = 'https://a.example/SECRET", "line 3"),
            (
                "kind = 'slack'\nulr = 'https://a.example/SECRET'",
                "unknown field `ulr`",
            ),
            (
                "kind = 'webhook'\nurl = 'https://a.example/SECRET'",
                "`secret`",
            ),
            (
                "kind = 'webhook'\nurl = 'https://a.example'\nsecret = 'SECRET'",
                "whsec_",
            ),
            (
                "kind = 'webhook'\nurl = 'https://a.example'\nsecret = 'whsec_SECRET00'",
                "24 bytes",
            ),
            ("kind = 'command'\ncommand = 'curl SECRET'", "line 3"),
            ("kind = 'command'\ncommand = []", "`command = "),
            ("kind = 'mail'", "webhook, slack, discord or command"),
            (&format!("{command}\ntypes = ['merge']"), "\"merge\""),
            (&format!("{command}\ntypes = []"), "leave it out"),
            (
                &format!("{command}\nprojects = ['https://SECRET@a/b']"),
                "not remotes",
            ),
        ] {
            let error = Endpoints::parse(&format!("[endpoints.a]\n{keys}\n")).err();
            let said = format!("{:#}", error.unwrap());
            assert!(said.contains(cause) && !said.contains("SECRET"), "{said}");
        }
    }
}
