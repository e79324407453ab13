//! A program's environment, and the secrets that are withheld from it.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::mask::{has_password, is_secret_name, well_known_key, without_logins};
use crate::pattern;

/// A child's whole environment. Nothing is inherited, and programs are looked up in its `PATH`.
pub type Environment = Vec<(OsString, OsString)>;

// Whoever has such an address can use what is behind it, even if no password shows. direnv and mise keep
// an encoded copy of every variable that they have set.
pattern!(
    SECRET_ADDRESS,
    r"(?i-u)(^|_)(database|db|redis|mongo(db)?|amqp|broker|postgres(ql)?|mysql|smtp)_(\w+_)?ur[il]$|connection_?string|webhook|(^|_)jwt$|^(direnv|__mise)_(diff|session)$"
);
pattern!(
    MIRROR,
    r"(?i-u)^(pip|uv)_(\w+_)?(index|index_url|find_links|mirror)$|^(npm_config|pnpm_config|yarn|corepack|bun_config)_[!-~]*registry(_server)?$|^cargo_registries_\w+_index$|^rustup_(dist_server|update_root)$|^goproxy$"
);
pattern!(PROXY, r"(?i-u)^(https?|all)_proxy$");
pattern!(
    GIT_SETTING,
    r"(?-u)^GIT_CONFIG_(COUNT|PARAMETERS|(KEY|VALUE)_[0-9]+)$"
);

/// The value that a child would see, unless it is empty.
pub fn variable<'a>(env: &'a Environment, name: &str) -> Option<&'a OsStr> {
    let (_, value) = env.iter().rfind(|(key, _)| key == name)?;
    (!value.is_empty()).then_some(value)
}

pub fn set(env: &mut Environment, name: &str, value: impl Into<OsString>) {
    unset(env, name);
    env.push((name.into(), value.into()));
}

pub fn unset(env: &mut Environment, name: &str) {
    env.retain(|(key, _)| key != name);
}

/// Whether one of the `patterns`, each of which may end in `*`, stands for `name`.
pub fn is_among(patterns: &[String], name: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == pattern,
        })
}

/// Takes the secret-like variables out of `env`, but for those that `is_allowed`, and returns their
/// names. A mirror's address stays without its login, or the tool would turn to another registry.
pub fn withhold(env: &mut Environment, is_allowed: impl Fn(&str) -> bool) -> Vec<String> {
    let text = |text: &OsString| text.to_string_lossy().into_owned();
    // Git refuses to work with only some of these.
    let git_has_secret = env.iter().any(|(name, value)| {
        let value = text(value).to_lowercase();
        GIT_SETTING.is_match(&text(name))
            && (value.contains("authorization") || without_logins(&value) != value)
    });
    let mut withheld = BTreeSet::new();
    env.retain_mut(|(name, value)| {
        let (name, whole) = (text(name), text(value));
        // The sandbox's proxy takes the place of the user's, and logs in to it.
        if is_allowed(&name) || PROXY.is_match(&name) {
            return true;
        }
        if MIRROR.is_match(&name) && without_logins(&whole) != whole {
            *value = without_logins(&whole).into();
            withheld.insert(name);
            return true;
        }
        let is_secret = is_secret(&name, &whole) || git_has_secret && GIT_SETTING.is_match(&name);
        withheld.extend(is_secret.then_some(name));
        !is_secret
    });
    withheld.into_iter().collect()
}

pub(crate) fn is_secret(name: &str, value: &str) -> bool {
    let is_a_switch = ["", "0", "1", "true", "false", "yes", "no", "none"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));
    let is_named_so = is_secret_name(name) || SECRET_ADDRESS.is_match(name);
    is_named_so && !is_a_switch || has_password(value) || well_known_key(value.as_bytes()).is_some()
}

/// The files in which variables say that credentials lie.
pub fn credential_files(env: &Environment) -> Vec<PathBuf> {
    pattern!(
        NAMES_ONE,
        r"(?i-u)(secret|passw(or)?d|credentials?|token|key)(_file|_path)?$|^(kubeconfig|netrc|pgpassfile|subcrew_nats_key|subcrew_notify)$"
    );
    let named = env.iter();
    let named = named.filter(|(name, _)| NAMES_ONE.is_match(&name.to_string_lossy()));
    let files = named.map(|(_, value)| PathBuf::from(value));
    files
        .filter(|path| path.is_absolute() && path.is_file())
        .collect()
}

/// The addresses of package mirrors that variables name.
pub(crate) fn mirrors(env: &Environment) -> impl Iterator<Item = &str> {
    let named = env.iter();
    let named = named.filter(|(name, _)| MIRROR.is_match(&name.to_string_lossy()));
    named.filter_map(|(_, value)| value.to_str())
}

/// `env` with no search path that leads into `folders`, or to wherever a program starts. It is fit for
/// a program that must run nothing that an agent wrote.
pub fn without_paths_into(env: &Environment, folders: &[PathBuf]) -> Environment {
    let is_inside = |path: &Path| folders.iter().any(|folder| path.starts_with(folder));
    let cleaned = env.iter().filter_map(|(name, value)| {
        let is_unfit = |path: &Path| is_inside(path) || name == "PATH" && path.is_relative();
        if !std::env::split_paths(value).any(|path| is_unfit(&path)) {
            return Some((name.clone(), value.clone()));
        }
        let rest = std::env::split_paths(value).filter(|path| !is_unfit(path));
        let rest = std::env::join_paths(rest).ok()?;
        (!rest.is_empty()).then(|| (name.clone(), rest))
    });
    cleaned.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left(variables: &str, allowed: &str) -> (String, String) {
        let pairs = variables.split(' ').flat_map(|pair| pair.split_once('='));
        let mut env: Environment = pairs.map(|(k, v)| (k.into(), v.into())).collect();
        let withheld = withhold(&mut env, |name| is_among(&[allowed.into()], name));
        let left = env.iter();
        let left = left.map(|(k, v)| format!("{}={}", k.display(), v.display()));
        (Vec::from_iter(left).join(" "), withheld.join(" "))
    }

    #[test]
    fn secrets_are_known_by_name_or_by_value() {
        for secret in [
            "GH_TOKEN=abcd",
            "AWS_ACCESS_KEY_ID=abcd",
            "PGPASSWORD=pw",
            "DATABASE_URL=postgres://db/app",
            "SLACK_WEBHOOK=https://chat.example/a",
            "DIRENV_DIFF=eJy",
            "BW_SESSION=abcd",
            "DBPASS=abcd",
            "MAVEN_OPTS=-Drepo.password=word",
            "UPSTREAM=https://user:word@example.com/",
        ] {
            let name = secret.split('=').next().unwrap();
            assert_eq!(left(secret, ""), (String::new(), name.into()));
            assert_eq!(left(secret, name), (secret.into(), String::new()));
        }
        let ordinary = "PATH=/bin MAX_TOKENS=900 KEYBOARD=us COREPACK_INTEGRITY_KEYS=0 \
                        SSL_CERT_FILE=/a https_proxy=http://a:b@proxy.example";
        assert_eq!(left(ordinary, "").0, ordinary);
        assert_eq!(left("AWS_KEY=abcd GH_KEY=abcd", "AWS_*").0, "AWS_KEY=abcd");
    }

    #[test]
    fn a_mirror_stays_without_its_login_and_gits_settings_go_together() {
        let (env, withheld) = left("PIP_INDEX_URL=https://token@mirror.example/simple", "");
        assert_eq!(env, "PIP_INDEX_URL=https://mirror.example/simple");
        assert_eq!(withheld, "PIP_INDEX_URL");
        let git = "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0=";
        assert_eq!(left(&format!("{git}Authorization:x"), "").0, "");
        assert_eq!(left(&format!("{git}Team:x"), "").1, "");
    }
}
