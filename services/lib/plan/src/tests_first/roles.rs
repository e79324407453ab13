//! What part a task plays in a tests-first plan, by its words and those of its section.

use std::{collections::HashMap, sync::Arc};

use subcrew_analysis::text::stem;

use crate::Task;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It writes a test that fails until later tasks have written the code.
    FailingTest(Reach),
    /// It only runs tests, as a checkpoint does.
    RunsTests,
    Code,
    /// Research, documents, or a test of what is already there.
    Other,
}

/// How far behind a test its code may lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// Tests and code take turns.
    NextTest,
    /// The test is in a section of tests, and the rest of the phase is their code.
    Phase,
    /// A whole phase is tests, and all up to the polish is their code.
    Feature,
    /// The test shows a bug, and all up to the next such test is the fix.
    Fix,
}

/// What the headings and the introduction above a task say.
#[derive(Clone, Copy, Default)]
struct Section {
    is_of_tests: bool,
    is_a_phase_of_tests: bool,
    puts_tests_first: bool,
}

impl Section {
    fn of(task: &Task) -> Self {
        let of_tests = |heading: &str| {
            let named = pattern!(
                r"(?i)\btest(?:s|ing)?\b|\bRED\b|测试|測試|テスト|테스트|\b(?:pruebas|testes)\b"
            );
            // "Implementation (only after the tests fail)" holds code.
            let code = pattern!(
                r"(?i)\b(?:implement|after\b|green\b|user story|US\d)|实现|實作|実装|구현"
            );
            let code = code.find(heading).map_or(usize::MAX, |found| found.start());
            named
                .find(heading)
                .is_some_and(|found| found.start() < code)
        };
        let first = pattern!(
            r"(?i)\btests?[- ]first|\b(?:writ|author)\w* (?:\w+ ){0,2}first|\bTDD\b|\bbefore (?:any )?implement|(?-i:\bRED\b)"
        );
        let phase = task.phase.as_deref().unwrap_or("");
        let inner = task.background.last().and_then(|text| text.lines().next());
        let inner = inner.filter(|line| line.starts_with('#')).unwrap_or("");
        let mut texts = task.background.iter().map(|text| &**text).chain([phase]);
        let is_code = pattern!(r"(?i)^\W*(?:implement|green\b)").is_match(inner);
        let is_a_phase_of_tests = of_tests(phase) && !is_code;
        Self {
            is_of_tests: is_a_phase_of_tests || of_tests(inner),
            is_a_phase_of_tests,
            puts_tests_first: texts.any(|text| first.is_match(text) || expects_failure(text)),
        }
    }
}

fn is_same_section(one: &Task, other: &Task) -> bool {
    let same = |(a, b): (&Arc<str>, &Arc<str>)| Arc::ptr_eq(a, b) || a == b;
    one.phase == other.phase
        && one.background.len() == other.background.len()
        && one.background.iter().zip(&other.background).all(same)
}

pub fn of(tasks: &[Task]) -> Vec<Role> {
    // By the stem of a file's name: the first task that has it among its files, and is no test.
    let mut makers = HashMap::new();
    for (at, task) in tasks.iter().enumerate().rev() {
        let code = task.files.iter().filter(|file| !is_test_file(file));
        makers.extend(code.map(|file| (stem(file), at)));
    }
    let mut roles = Vec::with_capacity(tasks.len());
    for phase in tasks.chunk_by(|a, b| a.phase == b.phase) {
        let mut follows_code = false;
        for tasks_of_section in phase.chunk_by(is_same_section) {
            let section = Section::of(&tasks_of_section[0]);
            for task in tasks_of_section {
                let at = roles.len();
                let made_later = |file: &String| {
                    let maker = makers.get(stem(file)).filter(|&&maker| maker > at);
                    is_test_file(file) && maker.is_some_and(|&maker| creates(&tasks[maker]))
                };
                let precedes_its_code = task.files.iter().any(made_later)
                    || section.is_of_tests && !section.is_a_phase_of_tests && !follows_code;
                let role = role(task, section, precedes_its_code);
                follows_code |= role == Role::Code;
                roles.push(role);
            }
        }
    }
    roles
}

fn role(task: &Task, section: Section, precedes_its_code: bool) -> Role {
    let title = bare_title(task);
    let shows_a_bug = pattern!(
        r"(?i)^(?:write|add|create|confirm bug|confirm \w+\d)\b.*\b(?:bug[ -]condition|exploration|exploratory) (?:[\w-]+ )?(?:tests?|suite)\b"
    );
    let runs = pattern!(r"(?i)^(?:re-?)?(?:run|verify|confirm|validate)\b");
    let runs_tests = pattern!(
        r"(?i)^(?:(?:final )?checkpoint|commit\b|(?:re-?)?(?:run|verify|confirm|ensure|validate)\b[^.:]*\b(?:tests?|suite|fail|pass)\b)"
    );
    let documents = pattern!(
        r"(?i)^(?:document\b|(?:update|add|write) (?:the )?(?:docs|documentation|readme|changelog)\b)"
    );
    let of_the_present = pattern!(
        r"(?i)preserv\w+ (?:\w+[ -]){0,2}test|characteri[sz]|baseline|(?:existing|current) behaviou?r"
    );
    let prepares = pattern!(r"(?i)^(?:\S+ ){0,6}(?:fixtures?|helpers?|mock data)\b");
    let codes = pattern!(
        r"(?i)^(?:\S{1,12}: )?(?:(?:implement|fix|repair|make|refactor|install|configure|set ?up)\b|починить|исправить|修复)|\b(?:and|then|\+) (?:implement|fix|make)\b"
    );
    let is_declared = section.is_of_tests && section.puts_tests_first;
    let is_test = !codes.is_match(title)
        && (writes_tests(title)
            || !task.files.is_empty() && task.files.iter().all(|file| is_test_file(file))
            || is_declared && task.files.first().is_none_or(|file| is_test_file(file)));
    let failing = |reach| match task.converted {
        true => Role::Other,
        false => Role::FailingTest(reach),
    };
    match () {
        () if task.research || documents.is_match(title) => Role::Other,
        () if shows_a_bug.is_match(title) && !codes.is_match(title) => failing(Reach::Fix),
        () if runs_tests.is_match(title) || task.title.contains("[REFACTOR]") => Role::RunsTests,
        () if !is_test && runs.is_match(title) && task.files.is_empty() => Role::Other,
        () if !is_test || !is_declared && has_its_own_code(task) => Role::Code,
        () if of_the_present.is_match(title) && !expects_failure(title) => Role::Other,
        () if !is_declared
            && !expects_failure(&task.text)
            && (!precedes_its_code || prepares.is_match(title)) =>
        {
            Role::Other
        }
        () if section.is_a_phase_of_tests => failing(Reach::Feature),
        () if section.is_of_tests => failing(Reach::Phase),
        () => failing(Reach::NextTest),
    }
}

/// The title without the marks before its first word, such as `[P]` or `RED:`.
fn bare_title(task: &Task) -> &str {
    let marks = pattern!(r"^(?:\[[^\]]*\]|\(?(?:RED|GREEN|TDD)\b|[^\pL\pN`])*");
    &task.title[marks.find(&task.title).map_or(0, |found| found.end())..]
}

fn writes_tests(title: &str) -> bool {
    let Some(found) = pattern!(r"(?i)\b(?:test|spec)s?\b").find(title) else {
        return false;
    };
    // In "Add a parser with tests", the tests are not the main thing.
    let before = &title[..found.start()];
    let aside = pattern!(
        r"(?i)\b(?:with|for|to|in|including|plus|its|their|from)\b|[(+/`]|\band\W*(?:unit )?$"
    );
    let fixture = pattern!(
        r"(?i)^\s(?:director|dependenc|framework|runner|infrastruct|config|environment|script)"
    );
    before.split_whitespace().count() <= 6
        && !aside.is_match(before)
        && !fixture.is_match(&title[found.end()..])
}

/// The text says that a test is to fail, which is more than that it tests some failure.
pub fn expects_failure(text: &str) -> bool {
    pattern!(
        r"(?xi) \bfailing\ (?:[\w-]+\ ){0,2}(?:tests?|specs?)\b | (?-i:\bRED\b) | \bred\ (?:phase|test|step)
        | (?-i: \b(?i:must|should|will|to|and|currently|tests?)\ FAILS?\b )
        | \b(?:tests?|it|they|these|this|all)\ (?:must|should|will|(?:is|are)\ expected\ to)\ (?:initially\ |all\ )?fail\b
        | \b(?:verify|ensure|confirm|see|watch|sure)\ (?:that\ )?(?:it|they|them|(?:the\ |all\ |new\ )*tests?)\ fails?\b
        | \bfails?\ (?:first|initially|for\ now|until|on\ (?:the\ )?unfixed|before\ (?:the\ )?(?:impl|fix))
        | \bexpect(?:ed)?\W+(?:outcome\W+)?(?:tests?\ )?fails?\b | \((?:must|should|will)\ fail\) | \bwrite\ (?:the\ )?tests?\ first\b
        | 必须失败|必須失敗|失敗するテスト|失敗することを確認|실패하는\ 테스트|deben?\ fallar|devem?\ falhar"
    )
    .is_match(text)
}

/// It has steps for both the failing test and the code, and so ends green.
fn has_its_own_code(task: &Task) -> bool {
    pattern!(concat!(
        r"(?im)^[\s#*_-]*(?:\[.\]\s*)?[*_]*(?:step\s*)?(?:\d[\d.]*[.:)]?)?[\s*_:]*",
        r"(?:implement\b|green\b|(?:write|add) (?:the )?(?:minimal )?(?:implementation|code|fix)\b|make (?:it|them|the tests?) pass)"
    ))
    .is_match(task.text.split_once('\n').map_or("", |(_, below)| below))
}

/// The task changes a test that is there, which its code will therefore break.
pub fn updates_a_test(task: &Task) -> bool {
    let verb = pattern!(
        r"(?i)^(?:update|change|adjust|adapt|modify|amend|revise|rewrite|replace|edit|extend|correct|remove)\b"
    );
    let aside = pattern!(
        r"(?i)\b(?:existing|old|current) (?:[\w-]+ ){0,2}(?:tests?|assertions?|expectations?)\b|\binstead of\b|\b(?:update|change|adjust) (?:[\w-]+ ){0,3}(?:tests?|assertions?|expectations?)\b"
    );
    verb.is_match(bare_title(task)) || aside.is_match(&task.text)
}

pub fn makes_tests_pass(task: &Task) -> bool {
    pattern!(r"\bGREEN\b|(?i)\bmake\b.{0,40}\bpass\b").is_match(&task.title)
}

/// Its phase comes once the feature is built.
pub fn is_polish(task: &Task) -> bool {
    let phase = task.phase.as_deref().unwrap_or("");
    let name = phase
        .split_once([':', '：'])
        .map_or(phase, |(_, name)| name);
    pattern!(r"(?i)^\W*(?:final )?(?:polish|validation|verification|documentation|clean-?up|release|QA\b|(?:testing|quality) (?:&|and))")
        .is_match(name)
}

fn creates(task: &Task) -> bool {
    pattern!(r"(?i)^(?:implement|create|add|write|build)\b").is_match(bare_title(task))
}

pub fn is_test_file(path: &str) -> bool {
    pattern!(r"(?:^|/)(?:__)?(?:[Tt]ests?|spec|e2e)(?:[_-][\w-]*)?/|(?:^|/)test_|(?:[._-](?:test|spec)s?|[a-z]Tests?)\.\w+$")
        .is_match(path)
}
