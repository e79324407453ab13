//! The user's settings for build tools. The sandbox has them without their credentials, and without
//! the lines that lead out of it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Home, Item};
use crate::environment::is_secret;
use crate::mask::without_logins;
use crate::{Endpoint, Environment, pattern, variable};

/// A settings file: its name in a home folder, the variables that move it, and the system's own.
type File = (
    &'static str,
    &'static [&'static str],
    &'static [&'static str],
);

#[rustfmt::skip]
const FILES: &[File] = &[
    (".bunfig.toml", &[], &[]),
    (".cargo/config", &[], &[]),
    (".cargo/config.toml", &[], &[]),
    (".condarc", &["CONDARC"], &[]),
    (".config/git/config", &[], &[]),
    (".config/go/env", &["GOENV"], &[]),
    (".config/mise/config.toml", &[], &[]),
    (".config/pip/pip.conf", &["PIP_CONFIG_FILE"], &[]),
    (".config/pnpm/config.yaml", &[], &[]),
    (".config/pnpm/rc", &[], &[]),
    (".config/pypoetry/config.toml", &[], &[]),
    (".config/uv/uv.toml", &["UV_CONFIG_FILE"], &["/etc/uv/uv.toml"]),
    (".gemrc", &[], &[]),
    (".gitconfig", &["GIT_CONFIG_GLOBAL"], &[]),
    (".gradle/gradle.properties", &[], &[]),
    (".gradle/init.gradle", &[], &[]),
    (".m2/settings.xml", &[], &[]),
    (".m2/toolchains.xml", &[], &[]),
    (".npmrc", &["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"], &["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"]),
    (".pip/pip.conf", &[], &["/etc/pip.conf", "/etc/xdg/pip/pip.conf"]),
    (".tool-versions", &[], &[]),
    (".yarnrc", &[], &[]),
    (".yarnrc.yml", &[], &[]),
];

/// Files of credentials alone, which the variables above may have moved among the system's files.
const CREDENTIALS: [&str; 3] = [".cargo/credentials", ".cargo/credentials.toml", ".netrc"];

pattern!(
    SETTING,
    r#"(?-u)^\s*"?(?<key>//[!-<>-~]+?|[\w@./:-]+?)"?(\s*=\s*|:\s+|\s+)["']?(?<value>(?u:.)*?)["']?\s*$"#
);
pattern!(
    INLINE_SECRET,
    r#"(?i-u)\b(token|password)(\s*[=:]?\s*)("[ !#-~]*"|'[ -&(-~]*')"#
);
pattern!(REFERENCE, r"(?-u)^\$\{(\w+)\??\}$");
pattern!(PROXY_KEY, r"(?i-u)^(https?[-_.]?)?proxy$");
pattern!(
    OUTSIDE_KEY,
    r"(?i-u)^(cache|(cache|store|global|state)-?(dir|folder)|prefix|go(mod)?cache|gopath|gobin|no-?proxy|systemProp\.https?\.(non)?proxy\w+)$"
);
pattern!(
    CERTIFICATE_KEY,
    r"(?i-u)^(cafile|cert|cainfo|sslcainfo|httpsCaFilePath)$"
);
pattern!(
    GIT_KEY,
    r"(?i-u)^(name|email|defaultBranch|directory|insteadOf|sslCAInfo|autocrlf)$"
);
pattern!(
    GRADLE_KEY,
    r"(?-u)^(org\.gradle|systemProp|kotlin|android)\."
);
pattern!(
    XML_SECRETS,
    r"(?s)<servers>.*?</servers>|<proxies>.*?</proxies>|(?i)<[\w.-]*(password|token|secret|key)[\w.-]*>[^<]*</[\w.-]+>"
);
pattern!(
    XML_OTHERS,
    r"(?s)<!--.*?-->|<localRepository>.*?</localRepository>"
);

pattern!(
    GRADLE_SECRETS,
    r"(?i)credentials\s*(\([^)]*\))?\s*\{[^}]*\}"
);

/// Tools look for these in every folder above a project, and fail on one that they cannot open.
const SOUGHT_ABOVE: &str = ".cargo/config .cargo/config.toml .editorconfig .nvmrc .prettierrc .python-version \
    .tool-versions Cargo.toml go.mod go.work package.json pnpm-workspace.yaml pyproject.toml pytest.ini \
    rust-toolchain rust-toolchain.toml rustfmt.toml setup.cfg settings.gradle tox.ini tsconfig.json uv.toml";

pub(super) fn is_moved_by(name: &OsStr) -> bool {
    let mut variables = FILES.iter().flat_map(|(_, variables, _)| *variables);
    variables.any(|variable| name == *variable)
}

impl Home {
    pub(super) fn copy_settings(&mut self, env: &Environment) {
        for (name, variables, systems) in FILES {
            let moved = variables.iter().filter_map(|it| variable(env, it));
            let users = moved.map(PathBuf::from).next().or(self.source(env, name));
            let mut item = Item::Absent;
            for source in users
                .iter()
                .cloned()
                .chain(systems.iter().map(PathBuf::from))
            {
                let Ok(bytes) = fs::read(&source) else {
                    continue;
                };
                let text = String::from_utf8_lossy(&bytes);
                let (copy, had_secret) = self.clean(name, text.trim_start_matches('\u{feff}'), env);
                // The hosts in git's settings are forges, not mirrors.
                if !name.contains("git") {
                    let lines = copy.lines().filter(|line| !line.contains("xmlns"));
                    let lines = lines.filter(|line| !line.contains(".xsd"));
                    self.mirrors.extend(lines.flat_map(Endpoint::in_text));
                }
                // The system's own file is there to be read, unless it must be hidden.
                if item == Item::Absent && (had_secret || users.as_ref() == Some(&source)) {
                    item = Item::File(copy);
                }
                self.credentials.extend(had_secret.then_some(source));
            }
            self.contents.items.insert(name.into(), item);
        }
        let credentials = CREDENTIALS.iter().filter_map(|name| self.source(env, name));
        let credentials = Vec::from_iter(credentials.filter(|path| path.exists()));
        self.credentials.extend(credentials);
    }

    /// Landlock cannot make a file seem absent, so those above `folder` that hold no secret are shown.
    pub fn show_settings_above(&mut self, folder: &Path, env: &Environment) {
        let names = || SOUGHT_ABOVE.split_whitespace();
        for path in folder
            .ancestors()
            .skip(1)
            .flat_map(|it| names().map(|name| it.join(name)))
        {
            if fs::read_to_string(&path).is_ok_and(|text| !Home::default().clean("", &text, env).1)
            {
                self.harmless.push(path);
            }
        }
    }

    /// The text that the sandbox gets, and whether credentials were left out of it.
    fn clean(&mut self, name: &str, text: &str, env: &Environment) -> (String, bool) {
        if name.ends_with(".xml") {
            let text = XML_OTHERS.replace_all(text, "");
            let copy = without_logins(&XML_SECRETS.replace_all(&text, ""));
            let had_secret = copy != text;
            return (copy, had_secret);
        }
        let whole = text;
        let text = GRADLE_SECRETS.replace_all(whole, "");
        let (mut copy, mut had_secret, mut section) = (String::new(), text != whole, "");
        for line in text.lines() {
            if line.trim_start().starts_with(['#', ';']) {
                continue;
            }
            if line.trim_start().starts_with('[') {
                section = line;
            }
            let bare = without_logins(&INLINE_SECRET.replace_all(line, "$1$2\"\""));
            let setting = SETTING.captures(line);
            let (key, value) = setting.as_ref().map_or(("", ""), |it| {
                let part = |name| it.name(name).map_or("", |part| part.as_str());
                (part("key"), part("value"))
            });
            let is_passed =
                (REFERENCE.captures(value)).is_some_and(|it| variable(env, &it[1]).is_some());
            let is_in_secrets = !key.is_empty() && section.contains("token");
            let opens_a_list = value.ends_with(['[', '{']);
            let is_secret =
                (is_secret(key, &without_logins(value)) || key == "npmAuthIdent" || is_in_secrets)
                    && !is_passed
                    && !opens_a_list;
            had_secret |= is_secret || bare != line;
            if PROXY_KEY.is_match(key) && value.contains("://") {
                self.proxy.get_or_insert(value.into());
            } else if CERTIFICATE_KEY.is_match(key) && Path::new(value).is_file() {
                self.harmless.push(value.into());
            }
            let is_wanted = match name {
                _ if key.is_empty() => true,
                // SSH has neither keys nor a way out of the sandbox.
                _ if key.eq_ignore_ascii_case("insteadOf") => section.contains("http"),
                ".gitconfig" | ".config/git/config" => GIT_KEY.is_match(key),
                ".gradle/gradle.properties" => GRADLE_KEY.is_match(key),
                _ => true,
            };
            if is_wanted && !is_secret && !PROXY_KEY.is_match(key) && !OUTSIDE_KEY.is_match(key) {
                copy += if is_passed { line } else { &bare };
                copy.push('\n');
            }
        }
        (copy, had_secret)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(name: &str, text: &str) -> String {
        let env = vec![("PASSED".into(), "a token".into())];
        Home::default().clean(name, text, &env).0
    }

    #[test]
    fn mirrors_stay_and_credentials_go() {
        for (name, text, expected) in [
            (
                ".npmrc",
                "registry=https://m.example/\r\n//m.example:8443/:_authToken=secret\r\n_auth = secret\r\n\
                 ; old=secret\r\n//n.example/:_authToken=${PASSED}\r\n//o.example/:_authToken=${WITHHELD}\r\n\
                 https-proxy=http://a:secret@p.example\r\ncache=/big\r\nalways-auth=true",
                "registry=https://m.example/\n//n.example/:_authToken=${PASSED}\nalways-auth=true\n",
            ),
            (
                ".config/pip/pip.conf",
                "[global]\nindex-url = https://me:secret@m.example/simple\nextra-index-url =\n  https://secret@n.example",
                "[global]\nindex-url = https://m.example/simple\nextra-index-url =\n  https://n.example\n",
            ),
            (
                ".cargo/config.toml",
                "[registry]\ntoken = \"secret\"\n[registries]\nm = { index = \"sparse+https://m.example/\", token = \"secret\" }",
                "[registry]\n[registries]\nm = { index = \"sparse+https://m.example/\", token = \"\" }\n",
            ),
            (
                ".gitconfig",
                "[user]\n\tname = A\n\tsigningkey = secret\n[http]\n\textraHeader = Authorization: secret\n\
                 [url \"https://secret@g.example/\"]\n\tinsteadOf = g:\n[url \"git@g.example:\"]\n\tinsteadOf = https://g.example/",
                "[user]\n\tname = A\n[http]\n[url \"https://g.example/\"]\n\tinsteadOf = g:\n[url \"git@g.example:\"]\n",
            ),
            (
                ".condarc",
                "- https://c.example/t/secret/team",
                "- https://c.example/withheld/team\n",
            ),
            (
                ".gradle/init.gradle",
                "maven { credentials(Header) {\n value = 'secret' } }",
                "maven {  }\n",
            ),
            (
                ".config/pypoetry/config.toml",
                "[pypi-token]\nm = 'secret'",
                "[pypi-token]\n",
            ),
            (
                ".m2/settings.xml",
                "<release>17</release><m.token>secret</m.token>",
                "<release>17</release>",
            ),
            (
                ".gradle/gradle.properties",
                "org.gradle.jvmargs=-Xmx2g\nnexus=secret",
                "org.gradle.jvmargs=-Xmx2g\n",
            ),
            (
                ".m2/settings.xml",
                "<settings><servers>\n<password>secret</password></servers><url>https://m.example</url></settings>",
                "<settings><url>https://m.example</url></settings>",
            ),
            (
                ".yarnrc.yml",
                "npmAuthToken: secret\nnpmAuthIdent: a:secret\n",
                "",
            ),
        ] {
            assert_eq!(cleaned(name, text), expected);
        }
    }
}
