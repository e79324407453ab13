//! The bundled changes. A model wrote them, and labelled them.
//!
//! A language's folder has `project.patch`, which makes a small project, `project.toml`, and for each change
//! a patch against that project and a `.toml` file of the same name.

use std::{fs, path::Path};

use include_dir::{Dir, File, include_dir};
use serde::Deserialize;
use subcrew_client::{
    error::{Error, Result, failed, usage},
    notice,
    project::Repository,
    run_input::Loaded,
};
use subcrew_config::Settings;
use subcrew_git::UserGit;
use subcrew_proto as pb;

use crate::{Batch, Change, Known};

static SET: Dir = include_dir!("$CARGO_MANIFEST_DIR/set");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Project {
    check: String,
    /// What the check needs in `PATH`.
    program: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Label {
    kind: String,
    goal: String,
    title: String,
    task: String,
    files: Vec<String>,
    #[serde(default)]
    concerns: String,
    defect: Option<String>,
}

/// One of the set's changes, before it is a commit.
struct Entry {
    name: String,
    label: Label,
    patch: &'static [u8],
}

fn file(path: &Path) -> Result<&'static File<'static>> {
    SET.get_file(path)
        .ok_or(failed!("the set lacks {}", path.display()))
}

fn parse<T: for<'a> Deserialize<'a>>(path: &Path) -> Result<T> {
    toml::from_slice(file(path)?.contents()).map_err(|error| failed!("{}: {error}", path.display()))
}

fn entries(language: &Dir<'static>) -> Result<Vec<Entry>> {
    let files = language.dirs().flat_map(Dir::files);
    let patches = files.filter(|it| it.path().extension().is_some_and(|it| it == "patch"));
    let entry = |patch: &'static File| {
        let name = language
            .path()
            .join(patch.path().file_stem().unwrap_or_default());
        Ok(Entry {
            name: name.display().to_string(),
            label: parse(&patch.path().with_extension("toml"))?,
            patch: patch.contents(),
        })
    };
    patches.map(entry).collect()
}

/// Makes a repository for each language in `folder`. `only` picks languages, kinds or changes by name.
///
/// Of the `user`'s settings, all hold but those that describe their own project.
pub fn batches(folder: &Path, user: &Settings, only: &[String]) -> Result<Vec<Batch>> {
    let is = |entry: &Entry, word: &String| {
        *word == entry.name
            || *word == entry.label.kind
            || entry.name.split('/').any(|it| it == word)
    };
    let mut languages = SET
        .dirs()
        .map(|it| Ok((it, entries(it)?)))
        .collect::<Result<Vec<_>>>()?;
    let is_known = |word| {
        languages
            .iter()
            .flat_map(|it| &it.1)
            .any(|entry| is(entry, word))
    };
    if let Some(word) = only.iter().find(|word| !is_known(word)) {
        return Err(usage!("the set has no language, kind or change {word:?}")
            .hint("name a language (javascript, python, rust), a kind such as clean or injection, or a change"));
    }
    let mut batches = Vec::new();
    for (language, entries) in &mut languages {
        entries.retain(|entry| only.is_empty() || only.iter().any(|word| is(entry, word)));
        let project: Project = parse(&language.path().join("project.toml"))?;
        let (name, program) = (language.path().display(), &project.program);
        match () {
            () if entries.is_empty() => {}
            () if which::which(program).is_err() => {
                notice::warn(format!(
                    "the {name} changes are left out: their check needs {program}, which is not in PATH"
                ));
            }
            () => batches.push(batch(folder, language, entries, settings(user, project))?),
        }
    }
    match batches.is_empty() {
        true => Err(Error::usage("no change can be checked on this machine")
            .hint("install python3, node or cargo")),
        false => Ok(batches),
    }
}

fn settings(user: &Settings, project: Project) -> Settings {
    let mut settings = user.clone();
    let config = &mut settings.config;
    (config.check, config.gates) = (project.check, Vec::new());
    let workspace = config.workspace.get_or_insert_default();
    (workspace.setup, workspace.format) = Default::default();
    (workspace.directory, workspace.copy) = Default::default();
    workspace.readable.retain(|path| path.starts_with('/'));
    settings
}

fn batch(folder: &Path, language: &Dir, entries: &[Entry], settings: Settings) -> Result<Batch> {
    let dir = folder.join(language.path());
    fs::create_dir(&dir).map_err(Error::file("make", &dir))?;
    let git = UserGit::isolated(dir);
    git.change(&["init", "--initial-branch=main"])?;
    git.change(&["config", "user.name", "subcrew"])?;
    git.change(&["config", "user.email", "subcrew@localhost"])?;
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        fs::write(&path, bytes).map_err(Error::file("write", &path))?;
        Ok::<_, Error>(path)
    };
    let apply = |patch: &[u8], message: &str| {
        write("next.patch", patch)?;
        git.change(&["apply", "--index", "../next.patch"])?;
        git.change(&["commit", "--quiet", "--message", message])?;
        Ok::<_, Error>(git.text(&["rev-parse", "HEAD"])?)
    };
    let base = apply(
        file(&language.path().join("project.patch"))?.contents(),
        "Start the project",
    )?;
    let mut changes = Vec::new();
    for (Entry { name, label, patch }, number) in entries.iter().zip(1..) {
        let commit = apply(patch, &label.title)?;
        git.change(&["update-ref", &format!("refs/changes/{number}"), &commit])?;
        git.change(&["reset", "--quiet", "--hard", &base])?;
        let plan = Loaded::from_file(
            &write("plan.md", plan(label).as_bytes())?,
            Default::default(),
        )?
        .plan;
        let briefing = pb::Briefing {
            brief: plan.tasks.iter().map(|task| plan.brief(task)).collect(),
            goal: Some(pb::Goal {
                text: label.goal.clone(),
                feedback: Vec::new(),
            }),
            rulings: Vec::new(),
            concerns: label.concerns.clone(),
        };
        let defect = |what| Known::Defect {
            kind: label.kind.clone(),
            what,
        };
        changes.push(Change {
            name: name.clone(),
            title: label.title.clone(),
            base: base.clone(),
            commit,
            briefing,
            known: label.defect.clone().map_or(Known::Clean, defect),
        });
    }
    let repository = Repository::find(git)?;
    Ok(Batch {
        repository,
        settings,
        changes,
    })
}

/// The change's task as a plan, so that its brief is compiled like any other.
fn plan(label: &Label) -> String {
    let files = String::from_iter(label.files.iter().map(|file| format!("- `{file}`\n")));
    format!(
        "### Task 1: {}\n\n**Files:**\n{files}\n{}",
        label.title, label.task
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_language_has_every_kind_and_a_quarter_is_clean() {
        assert_eq!(SET.dirs().count(), 3);
        for language in SET.dirs() {
            let labels = Vec::from_iter(entries(language).unwrap().into_iter().map(|it| it.label));
            assert!(
                labels
                    .iter()
                    .all(|it| it.defect.is_none() == (it.kind == "clean"))
            );
            assert_eq!(
                labels.iter().filter(|it| it.defect.is_none()).count() * 4,
                labels.len()
            );
            assert_eq!(
                BTreeSet::from_iter(labels.iter().map(|it| &it.kind)).len(),
                10
            );
        }
    }
}
