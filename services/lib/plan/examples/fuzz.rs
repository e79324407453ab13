//! Mutates a format's sample at random and reads it, to find panics, hangs, and plans that do not
//! come back the same from `to_markdown`.
//!
//! `cargo run -p subcrew-plan --example fuzz -- FORMAT SECONDS [SEED] [PLAN...]`
//!
//! Each PLAN is a further sample. The input that fails is printed; a seed gives the same inputs.

use std::{
    error::Error,
    panic,
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use subcrew_plan::{Document, Format, Options, Plan, Source, load, read};

/// One small input that takes this long hangs, however busy the machine is.
const HANG: Duration = Duration::from_secs(120);

/// What the readers look for, and characters whose width or letter case is awkward.
const WORDS: &str = "\n|\n\n|\r|\t|  |```|````|~~~|```markdown\n|`|#|## |### Task |Task 1|Task 2|T003|\
    Phase 2: |- [ ] |- [x] |[~]|[P]|(P)|[US1]|**|~~|_|:|：|,|.|-|–|(|)|[|]|{|}|\"|\\|/|..|0|1.1|4.10|\
    99999999999999999999|**Files:**|**Depends on:** |**Risk:** |**Acceptance:**|_Requirements: |\
    ## Blocked by\n| depends on | before |none|---\n|===\n|<!--|-->|<!-- begin text -->\n|\
    <!-- end text -->\n|null|\"id\":|\"epic\"|{\"waves\":[{\"tasks\":[\"2.1\"]},{\"tasks\":[\"1.2\"]}]}|\
    ### Step 2: |#### Manual Verification:\n|**Status:** |**Kind:** manual|blocked|**Spec:** a.md|> |    |\
    todos:\n|  - id: |depends_on: |: |&a |*a|<objective>|</objective>|\"passes\":true|### Requirement: |\
    é|İ|ß|任务|✅|\u{feff}|\u{a0}|\u{2028}|\u{1b}";

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound.max(1)
    }

    fn offset(&mut self, text: &str) -> usize {
        let at = text.floor_char_boundary(self.below(text.len() + 1));
        match self.below(3) {
            0 => text[..at].rfind('\n').map_or(0, |end| end + 1),
            _ => at,
        }
    }
}

fn mutate(random: &mut Random, text: &mut String, words: &[&str]) {
    let at = random.offset(text);
    let longest = [2, 20, 400][random.below(3)];
    let end = text.floor_char_boundary(at + random.below(longest));
    let word = words[random.below(words.len())];
    match random.below(20) {
        0 => text.truncate(at),
        1 => text.insert_str(at, &word.repeat(random.below(300))),
        2..=4 => text.replace_range(at..end, ""),
        5..=7 => text.replace_range(at..end, word),
        8..=11 => {
            let (piece, to) = (text[at..end].to_owned(), random.offset(text));
            text.insert_str(to, &piece);
        }
        _ => text.insert_str(at, word),
    }
}

/// Whether the input was a plan.
fn exercise(source: &Source, options: &Options) -> bool {
    let Ok(plan) = read(source, options) else {
        return false;
    };
    assert!(plan.overview().len() < 140_000);
    let converted = Document {
        path: source.documents[0].path.clone(),
        text: plan.to_markdown(),
    };
    let markdown = Options {
        format: Some(Format::Markdown),
        ..Options::default()
    };
    let again = read(
        &Source {
            documents: vec![converted],
        },
        &markdown,
    )
    .expect("it reads back");
    let facts = |plan: &Plan| -> Vec<_> {
        plan.tasks
            .iter()
            .map(|task| (task.state, task.blocked_by.clone(), plan.brief(task)))
            .collect()
    };
    let (before, after) = (facts(&plan), facts(&again));
    assert_eq!(before.len(), after.len());
    before
        .iter()
        .zip(&after)
        .for_each(|(before, after)| assert_eq!(before, after));
    true
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [format, seconds, rest @ ..] = &arguments[..] else {
        return Err("usage: fuzz FORMAT SECONDS [SEED] [PLAN...]".into());
    };
    let format: Format = format.parse()?;
    let time = Duration::from_secs(seconds.parse()?);
    let seed = rest.first().map_or(Ok(1), |seed| seed.parse())?;
    let own = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/samples")
        .join(match format {
            Format::Markdown => "markdown/plan.md".to_owned(),
            Format::Checklist => "checklist/TODO.md".to_owned(),
            Format::Phases => "phases/plan.md".to_owned(),
            Format::Cursor => "cursor/shelf_1a2b.plan.md".to_owned(),
            folder => folder.to_string(),
        });
    let paths = [own]
        .into_iter()
        .chain(rest.iter().skip(1).map(PathBuf::from));
    let samples = paths
        .map(|path| load(&path))
        .collect::<Result<Vec<_>, _>>()?;

    let (inputs, queue) = mpsc::channel::<(Source, Options)>();
    let (report, outcomes) = mpsc::channel();
    thread::spawn(move || {
        let outcome = |(source, options)| panic::catch_unwind(|| exercise(&source, &options)).ok();
        queue
            .into_iter()
            .try_for_each(|input| report.send(outcome(input)))
    });

    let words: Vec<&str> = WORDS.split('|').collect();
    let (mut random, start) = (Random(seed), Instant::now());
    let (mut tried, mut plans) = (0u64, 0u64);
    while start.elapsed() < time {
        let mut source = samples[random.below(samples.len())].clone();
        for _ in 0..1 << random.below(5) {
            let document = random.below(source.documents.len()) * random.below(2);
            mutate(&mut random, &mut source.documents[document].text, &words);
        }
        let options = Options {
            format: (random.below(4) > 0).then_some(format),
            only: (random.below(8) == 0)
                .then(|| "2".to_owned())
                .into_iter()
                .collect(),
            tag: None,
        };
        inputs.send((source.clone(), options.clone()))?;
        tried += 1;
        match outcomes.recv_timeout(HANG) {
            Ok(Some(is_plan)) => plans += u64::from(is_plan),
            failure => {
                println!("{options:?}\n{source:#?}");
                let fault = if failure.is_ok() { "panics" } else { "hangs" };
                return Err(format!("input {tried} of seed {seed} {fault}").into());
            }
        }
    }
    let seconds = start.elapsed().as_secs();
    println!("{format}: {tried} inputs in {seconds} s, {plans} of them plans; no panic, no hang");
    Ok(())
}
