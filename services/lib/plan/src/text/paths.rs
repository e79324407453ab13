//! File names, out of a list of files or out of a sentence.

/// Reads an entry such as ``Modify: `src/a.py:14-15` (the parser)``.
/// None: the file is read, run or absent, so the task does not own it.
pub fn entry(text: &str) -> Option<Vec<String>> {
    let label =
        pattern!(r"^[*_]*([\pL][\pL /()-]{0,30}?)[*_]*\s*[:：][*_]*(?:\s+|$)").captures(text);
    let (verb, rest) = match &label {
        Some(found) => (found[1].to_lowercase(), &text[found[0].len()..]),
        None => (String::new(), text),
    };
    let unowned = pattern!(
        r"^(?:read|ref|references?|see|run|verify|check|review|inspect|keep|uses?)(?:[ -]only)?$"
    );
    let rest = rest.trim();
    if unowned.is_match(&verb) || rest.is_empty() || says_no_files(rest) {
        return None;
    }
    let names = without_remarks(rest);
    let quoted: Vec<&str> = names.split('`').skip(1).step_by(2).collect();
    let is_command = |name: &str| {
        let program = name.split(' ').next().unwrap_or(name);
        name.contains(' ')
            && verb.starts_with("test")
            && (!program.contains('/') || program.starts_with('.'))
    };
    // Here `/src/a.py` starts at the project's root, unless it starts as a machine's paths do.
    let clean = |name: &str| {
        let machine = pattern!(
            r"^/(?:/|(?:home|Users|root|tmp|private|etc|usr|var|opt|mnt|srv|dev|Volumes|workspaces?)/)"
        );
        clean(
            name.strip_prefix('/')
                .filter(|_| !machine.is_match(name))
                .unwrap_or(name),
        )
    };
    let paths: Vec<String> = match quoted[..] {
        [name] if is_command(name) => return None,
        [name] if names.trim().len() == name.len() + 2 => clean(name).into_iter().collect(),
        [] => (names.split([',', ';', '→']).flat_map(|part| {
            let part = part.trim().trim_end_matches('.');
            let single = !part.contains(char::is_whitespace) && !part.contains("](");
            if single {
                clean(part.trim_matches('"')).into_iter().collect()
            } else {
                in_sentence(part)
            }
        }))
        .collect(),
        _ => {
            let named = |name: &&&str| {
                !name.contains(' ') && (name.contains(['/', '.']) || is_file_name(name))
            };
            quoted
                .iter()
                .filter(named)
                .filter_map(|name| clean(name))
                .collect()
        }
    };
    Some(paths)
}

fn says_no_files(text: &str) -> bool {
    pattern!(r"(?i)^[*_(]*(?:none|no|n/a|[–—-])(?:$|[\s.,;)*_](?:\s|$)|\s)").is_match(text)
}

/// The text without what is in brackets or follows a dash. Brackets within a path stay.
fn without_remarks(text: &str) -> String {
    let mut kept = String::new();
    let (mut quoted, mut depth, mut previous) = (false, 0usize, ' ');
    for (at, c) in text.char_indices() {
        quoted ^= c == '`';
        let dash = || matches!(c, '-' | '–' | '—') && text[at + c.len_utf8()..].starts_with(' ');
        match c {
            '(' if !quoted && (depth > 0 || matches!(previous, ' ' | '`')) => depth += 1,
            ')' if !quoted && depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ if !quoted && previous == ' ' && dash() => break,
            _ => kept.push(c),
        }
        previous = c;
    }
    kept
}

/// The paths that a sentence mentions.
pub fn in_sentence(text: &str) -> Vec<String> {
    let word = pattern!(
        r"(?:[A-Za-z0-9_.@~*/\\$+:#\p{Latin}\p{Cyrillic}-]|\[[A-Za-z0-9_.-]+\][/.]|\([A-Za-z0-9_.-]+\)/|\{[A-Za-z0-9_.,-]+\})+"
    );
    let words = word.find_iter(text).map(|found| {
        let word = found.as_str().trim_end_matches(['.', ':']);
        word.strip_prefix("**")
            .and_then(|word| word.strip_suffix("**"))
            .unwrap_or(word)
    });
    words
        .filter(|word| word.contains(['.', '/']) || is_file_name(word))
        .filter_map(clean)
        .filter(|path| looks_like_path(path))
        .collect()
}

/// Whether the sentence names a file by a path through someone's home or work folder.
pub fn names_machine_path(text: &str) -> bool {
    pattern!(r"(?:^|[\s`(])(?:/(?:home|Users|root|mnt|Volumes|workspaces?)/|[A-Z]:[/\\])\S+\.\w")
        .is_match(text)
}

/// Tells `src/a.py` and `docs/` from `and/or`, `repo.Scan`, `Node.js` and `github.com/a/b`.
fn looks_like_path(path: &str) -> bool {
    let Some((folder, name)) = path.rsplit_once('/') else {
        let product = pattern!(r"^(?:Node|Next|Nuxt|Vue|React|Express|Three|Chart|D3|Nest)\.js$");
        return is_file_name(path) && !product.is_match(path);
    };
    let foreign = pattern!(r"^(?:@|[a-z0-9.-]+\.(?:com|org|net|io|dev|in)(?:/|$))");
    let source =
        pattern!(r"^(?:src|lib|tests?|docs|pkg|cmd|internal|apps?|packages|crates|scripts)/");
    let typed = pattern!(r"\.(?:[a-z][a-z0-9]{0,9}|[A-Z]{1,4})$|\*$");
    !foreign.is_match(folder)
        && (name.is_empty() || typed.is_match(name) || is_file_name(name) || source.is_match(path))
}

fn is_file_name(name: &str) -> bool {
    pattern!(
        r"^(?:(?:Make|Docker|Just|Gem|Rake|Proc)file|LICENSE|\.[a-z][a-z.-]{2,}|.+\.(?:rs|go|mod|py|pyi|rb|[cm]?[jt]sx?|java|kts?|swift|cs|csproj|c|h|cc|cpp|hpp|php|exs?|dart|scala|lua|vue|svelte|s?css|html|mdx?|rst|txt|jsonc?|ya?ml|toml|ini|cfg|conf|xml|gradle|sql|proto|graphql|prisma|tf|sh|ps1|lock|example))$"
    )
    .is_match(name)
}

/// The path without a line number or a symbol, if it stays inside the project.
fn clean(name: &str) -> Option<String> {
    let name = name.trim().replace(r"\_", "_").replace('\\', "/");
    if name.starts_with(['/', '~', '$', '-'])
        || name.contains(":/")
        || name.contains(char::is_control)
    {
        return None;
    }
    let path = name.split([':', '#']).next()?;
    let parts: Vec<&str> = path
        .split('/')
        .map(str::trim)
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    let odd = parts.is_empty()
        || parts.contains(&"..")
        || parts[0].starts_with(['~', '$', '-'])
        || path.contains('`');
    let slash = if path.ends_with('/') { "/" } else { "" };
    (!odd).then(|| parts.join("/") + slash)
}
