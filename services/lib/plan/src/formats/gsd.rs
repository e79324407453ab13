//! A GSD phase: a `02-01-PLAN.md` for each task, which is done once its `02-01-SUMMARY.md` exists.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use super::{
    companion::{self, Requirements},
    json,
};
use crate::{
    PlanError, Task, TaskState,
    brief::BACKGROUND_BYTES,
    draft::Draft,
    limits,
    order::Basis,
    text::{Page, clip, file_name, front_matter, paragraphs, paths, references::Span},
};

pub const PROJECT_FILES: [&str; 2] = ["PROJECT.md", "REQUIREMENTS.md"];
const AT_A_CHECKPOINT: &str = "A step of the type `checkpoint` needs a person. Do all that comes \
    before it, then stop and ask what it asks. Never answer it yourself.";

/// A phase's numbers, and a plan's within it.
type Id = (Vec<u64>, u64, String);

/// The id in `02-01`, `2.1-03-PLAN.md`, `02-loans-01` and the like, and the key that it gives.
fn id(text: &str) -> Option<(Id, String)> {
    let found = pattern!(
        r"(?:^|[^0-9.])(\d{1,3}(?:\.\d+)*)([A-Z]?)(?:-[a-z][a-z0-9]*)*-(\d{1,9})([a-z]?)\b"
    )
    .captures(text)?;
    let numbers = found[1].split('.').filter_map(|it| it.parse().ok());
    let phase = numbers.chain(found[2].bytes().map(u64::from)).collect();
    let key = format!("{}{}-{}{}", &found[1], &found[2], &found[3], &found[4]);
    Some(((phase, found[3].parse().ok()?, found[4].into()), key))
}

/// A plan's id is in its name or, for one such as `02-GAP-PLAN.md`, in its front matter.
fn own_id(page: &Page) -> Option<(Id, String)> {
    let stated = || {
        let phase = front_matter::word(page, "phase")?.split('-').next()?;
        id(&format!("{phase}-{}", front_matter::word(page, "plan")?))
    };
    (id(page.name()).filter(|_| is_numbered_plan(page.path))).or_else(stated)
}

/// Plans go by their phase's folder, and within it by id. One without an id was added later.
fn rank(page: &Page) -> impl Ord + use<> {
    let id = own_id(page).map(|it| it.0);
    let number = folder(page.path).split('-').next().unwrap_or("");
    let phase = self::id(&format!("{number}-0")).map(|it| it.0);
    (
        phase,
        folder(page.path).to_owned(),
        id.is_none(),
        id,
        page.path.len(),
    )
}

pub fn is_plan(path: &str) -> bool {
    pattern!(r"^(?:\d.*-)?PLAN\.md$").is_match(file_name(path))
}

pub fn is_numbered_plan(path: &str) -> bool {
    pattern!(r"^\d{1,3}(?:\.\d+)*[A-Z]?(?:-[a-z][a-z0-9]*)*-\d+[a-z]?-(?:.*-)?PLAN\.md$")
        .is_match(file_name(path))
}

pub fn is_summary(path: &str) -> bool {
    path.ends_with("SUMMARY.md")
}

/// Whether the file holds a phase's decisions or its research.
pub fn is_background(path: &str) -> bool {
    pattern!(r"(?:CONTEXT|RESEARCH|UI-SPEC)\.md$").is_match(path)
}

pub fn recognises(page: &Page) -> bool {
    let has = |tag: &str| {
        page.all()
            .any(|at| page.prose(at).is_some_and(|it| it.trim_end() == tag))
    };
    is_numbered_plan(page.path)
        || page.text.contains("<objective>") && has("<objective>") && has("<tasks>")
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn read<'a>(pages: &[Page<'a>]) -> Result<Draft<'a>, PlanError> {
    let mut draft = Draft::new(pages[0].path);
    let others = pages.iter().skip(1).filter(|page| is_plan(page.path));
    let mut plans = Vec::from_iter([&pages[0]].into_iter().chain(others));
    limits::tasks(plans.len(), draft.file)?;
    // Beside plans in GSD's form, a file of prose only sums them up.
    let is_prose = |page: &Page| page.front_matter.is_empty() && !recognises(page);
    if !plans.iter().all(|page| is_prose(page)) {
        for page in plans.extract_if(.., |page| is_prose(page)) {
            draft.warn(
                page.place(0),
                "this file has no number, front matter or `<objective>`, so it is no task",
            );
        }
    }
    plans.sort_by_cached_key(|page| rank(page));
    let summaries = pages.iter().filter(|page| is_summary(page.path));
    let paths: HashSet<&str> = summaries.clone().map(|page| page.path).collect();
    let stopped = summaries
        .clone()
        .filter_map(|it| Some((id(it.name())?.0, stop_in(it)?)));
    let stopped: HashMap<Id, &str> = stopped.collect();
    let summed_up: HashSet<Id> = summaries.filter_map(|it| Some(id(it.name())?.0)).collect();
    let (requirements, decisions) = read_companions(&mut draft, pages);
    let is_one_phase = plans
        .iter()
        .all(|page| folder(page.path) == folder(plans[0].path));

    let mut keys: HashMap<Id, String> = HashMap::new();
    let mut waves: BTreeMap<(&str, u64), Vec<Span>> = BTreeMap::new();
    let wave = |page: &Page| {
        front_matter::word(page, "wave")?
            .split(' ')
            .next()?
            .parse::<u64>()
            .ok()
    };
    for (number, page) in (1..).zip(&plans) {
        let id = own_id(page);
        let written = id.as_ref().map_or(format!("{number}"), |it| it.1.clone());
        let key = draft.own_key(&written, page.place(0));
        let mut task = Task {
            key: key.clone(),
            ..task(page)?
        };
        if paths.contains(&*page.path.replace("PLAN.md", "SUMMARY.md"))
            || key == written && id.as_ref().is_some_and(|(id, _)| summed_up.contains(id))
        {
            task.state = TaskState::Done;
            let stop = id.as_ref().and_then(|(id, _)| stopped.get(id));
            stop.into_iter().for_each(|words| task.set_status(words));
        }
        let whole = format!("{}-SUMMARY.md", written.split('-').next().unwrap_or(""));
        let is_summed_up = paths.contains(&*page.path.replace(page.name(), &whole));
        if task.is_open() && id.is_some() && is_summed_up {
            let text = format!(
                "task {key} has no summary of its own and will run, but {whole} may say that it is done"
            );
            draft.doubt(page.place(0), text);
        }
        task.phase =
            (!is_one_phase).then(|| format!("Phase {}", folder(page.path).replacen('-', ": ", 1)));
        task.background
            .extend(decisions.get(folder(page.path)).cloned());
        let needs = [
            (
                task.acceptance.ends_with(AT_A_CHECKPOINT),
                "has a checkpoint, at which its implementer is told to ask a person",
            ),
            (
                !json::list(&front_matter::value(page, &["usersetup"]).unwrap_or_default())
                    .is_empty(),
                "needs a person to see to its `user_setup`",
            ),
        ];
        for (_, text) in needs.iter().filter(|it| it.0 && task.is_open()) {
            draft.warn(page.place(0), format!("task {key} {text}"));
        }
        let at = draft.push(task, page.place(0))?;
        let cited =
            Vec::from_iter(json::words(&front_matter::value(page, &["requirements"])?).take(200));
        if draft.tasks[at].is_open() {
            companion::attach(&mut draft, at, &requirements, &cited);
        }
        if let Some(wave) = wave(page) {
            waves
                .entry((folder(page.path), wave))
                .or_default()
                .push(Span::one(&key));
        }
        if let Some((id, _)) = id {
            keys.entry(id).or_insert(key);
        }
    }
    if is_one_phase {
        let phase = front_matter::word(plans[0], "phase");
        draft.title = phase.map(|name| format!("Phase {}", name.replacen('-', ": ", 1)));
    } else {
        let project = companion::find(pages, PROJECT_FILES[0]);
        draft.title = project.and_then(companion::title).map(String::from);
    }

    let (mut implied, mut phase_start) = (0, 0);
    for (at, page) in plans.iter().enumerate() {
        if folder(page.path) != folder(plans[phase_start].path) {
            phase_start = at;
        }
        let (key, is_open) = (draft.tasks[at].key.clone(), draft.tasks[at].is_open());
        let lines = front_matter::lines(page, &["dependson"]);
        let place = page.place(lines.clone().unwrap_or_default().start);
        let phase = own_id(page).map(|(id, _)| id.0).unwrap_or_default();
        let (mut on, mut within_phase, mut understood) = (Vec::new(), false, true);
        for entry in json::words(&front_matter::value(page, &["dependson"])?) {
            let bare = pattern!(r"(?i)^(?:plan[ -]?)?(\d{1,9})([a-z]?)$").captures(&entry);
            let bare = bare.and_then(|it| Some((phase.clone(), it[1].parse().ok()?, it[2].into())));
            let id = bare.or(id(&entry).map(|it| it.0));
            match id.as_ref().map(|id| (id, keys.get(id))) {
                Some((id, Some(key))) => {
                    within_phase |= id.0 == phase;
                    on.push(Span::one(key));
                }
                Some((id, None)) if summed_up.contains(id) => {}
                _ if is_open => {
                    understood &= id.is_some();
                    on.push(Span::one(crate::text::title(&entry)));
                }
                _ => {}
            }
        }
        draft.link(&key, on, Basis::Field, place);
        // GSD runs wave after wave, also where a plan names nothing in the wave before.
        if let Some(wave) = wave(page).filter(|_| !within_phase) {
            let earlier = waves.range((folder(page.path), 0)..(folder(page.path), wave));
            if let Some((_, before)) = earlier.into_iter().next_back() {
                implied += before.len();
                limits::dependencies(implied, place)?;
                draft.link(&key, before.clone(), Basis::Derived, place);
            }
        }
        if understood && (lines.is_some() || wave(page).is_some()) {
            // GSD ends a phase before it starts the next.
            draft.after[at] = Some(phase_start).filter(|&start| start > 0);
        }
    }
    Ok(draft)
}

/// A summary's own status, if it says that the plan was not carried through.
fn stop_in<'a>(summary: &Page<'a>) -> Option<&'a str> {
    let stopped = pattern!(r"(?i)^(?:blocked|partial|fail|incomplete|in.progress|paused|halted)");
    front_matter::word(summary, "status").filter(|words| stopped.is_match(words))
}

/// What stands between the first `<tag>` that starts a line and its end.
fn element<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let open = format!("<{tag}>");
    let mut starts = text.match_indices(&open).map(|(at, _)| at);
    let start = starts.find(|&at| at == 0 || text[..at].ends_with('\n'))?;
    let end = format!("</{tag}>");
    Some(&text[start..start + text[start..].find(&end)? + end.len()])
}

fn inner<'t>(text: &'t str, tag: &str) -> &'t str {
    element(text, tag).map_or("", |it| it[tag.len() + 2..it.len() - tag.len() - 3].trim())
}

fn task(page: &Page) -> Result<Task, PlanError> {
    front_matter::check(page)?;
    let mut body = page
        .slice(page.trim(page.front_matter.end..page.len()))
        .to_owned();
    // These tell GSD's own executor which workflow to load and which summary to write.
    for tag in ["execution_context", "output"] {
        if let Some(found) = element(&body, tag).map(String::from) {
            body = body
                .replacen(&format!("{found}\n\n"), "", 1)
                .replacen(&found, "", 1);
        }
    }
    let quoted = |name| match front_matter::lines(page, &[name]).filter(|lines| lines.len() > 1) {
        Some(lines) => format!("```yaml\n{}\n```", page.slice(lines).trim_end()),
        None => String::new(),
    };
    let objective = inner(&body, "objective").lines().next();
    let sentence = objective.map(|line| {
        line.split(". ")
            .next()
            .unwrap_or(line)
            .trim_end_matches('.')
    });
    let kinds = pattern!(r#"<task\s[^<>]*type="(checkpoint)?"#);
    let (steps, checkpoints) = kinds
        .captures_iter(&body)
        .fold((0, 0), |(all, some), found| {
            (all + 1, some + usize::from(found.get(1).is_some()))
        });
    let manual = steps > 0 && steps == checkpoints;
    let criteria = paragraphs([
        inner(&body, "success_criteria"),
        inner(&body, "verification"),
    ]);
    let files = front_matter::value(page, &["filesmodified"])?;
    let mut task = Task {
        title: sentence.or(companion::title(page)).unwrap_or("").into(),
        acceptance: match checkpoints > 0 && !manual {
            true => paragraphs([&criteria, AT_A_CHECKPOINT]),
            false => criteria,
        },
        text: paragraphs([body.trim(), &quoted("musthaves"), &quoted("usersetup")]),
        files: json::words(&files)
            .filter_map(|it| paths::entry(&format!("`{it}`")))
            .flatten()
            .collect(),
        manual,
        ..Task::default()
    };
    task.set_status(front_matter::word(page, "status").unwrap_or(""));
    Ok(task)
}

/// The project's requirements, and the decisions for the phase in each folder.
fn read_companions<'a>(
    draft: &mut Draft,
    pages: &[Page<'a>],
) -> (Requirements, HashMap<&'a str, Arc<str>>) {
    let (mut requirements, mut decisions) = (Requirements::default(), HashMap::new());
    for page in &pages[1..] {
        match page.name() {
            "REQUIREMENTS.md" => requirements.add(page),
            "PROJECT.md" => {
                let general = pattern!(r"(?i)^(?:what this is|core value|constraints)");
                companion::absorb_with(draft, page, |it| !general.is_match(it), |_| true);
            }
            name if name.ends_with("CONTEXT.md") => {
                let text = pattern!(r"(?m)^</?[a-z_]+>\n").replace_all(page.text, "");
                let text = pattern!(r"(?m)^#{1,2} ").replace_all(&text, "### ");
                decisions.insert(
                    folder(page.path),
                    clip(text.trim(), BACKGROUND_BYTES).into(),
                );
            }
            name if is_background(name) => {
                companion::absorb_with(draft, page, |_| false, |_| false)
            }
            _ => {}
        }
    }
    (requirements, decisions)
}
