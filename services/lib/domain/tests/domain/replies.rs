//! The forms in which reviewers write findings and risks, and the words that are kept of them.

use subcrew_proto::{self as pb, Settlement, Severity, Severity::*, event::Kind};

use crate::kit::*;

/// Each is a finding of this severity, whatever stands around it.
pub const FINDINGS: &[(Severity, &str)] = &[
    (Critical, "- a.py:1 CRITICAL: crashes when user is None"),
    (Critical, "CRITICAL: the count is 0"),
    (Critical, "- CRITICAL a.py:1 returns None"),
    (Critical, "- CRITICAL: None is dereferenced at a.py:1"),
    (Critical, "- a.py:1 (critical) the token is logged"),
    (Critical, "🔴 **Critical** — `a.py:1` the token is logged"),
    (Critical, "- a.py:1 crashes when user is None (CRITICAL)"),
    (Critical, "- a.py:1 returns 0 (CRITICAL)"),
    (Critical, "- Blocker: a.py:1 loses the file"),
    (Critical, "- [P0] a.py:1 loses the file"),
    (
        Critical,
        "- LOW a.py:1 odd name; CRITICAL b.py:2 loses data",
    ),
    (Critical, "issue (blocking): a.py:1 loses the file"),
    (High, "- HIGH a.py:1 leaks"),
    (High, "* **HIGH** `a.py:1` leaks"),
    (High, "1. [High] a.py:1 leaks"),
    (High, "- __HIGH__ a.py:1 leaks"),
    (High, "- high a.py:1 leaks"),
    (High, "- `HIGH` a.py:1 leaks"),
    (High, "- a.py:1: high: leaks"),
    (High, "a.py:1:HIGH:leaks"),
    (High, "- `a.py:1-4` — **High** — leaks"),
    (High, "- a.py:1 leaks the handle (HIGH)"),
    (High, "- a.py:1 leaks the handle [severity: high]"),
    (High, "| HIGH | a.py:1 | leaks |"),
    (High, "| 2 | a.py:1 | High | leaks |"),
    (High, "> - HIGH a.py:1 leaks"),
    (High, "- [ ] HIGH: a.py:1 leaks"),
    (High, "### 1. HIGH: the handle leaks"),
    (High, "Finding 1 (High): a.py:1 leaks"),
    (High, "- Severity: HIGH - the handle leaks"),
    (High, "- HIGH: no findings are saved"),
    (High, "- HIGH: none of the inputs is checked"),
    (High, "- HIGH no change in a.py:1"),
    (High, "- HIGH confidence is computed wrongly at a.py:1"),
    (High, "- a.py:1 (high) the size is fixed at 10"),
    (High, "- a.py:1, high, leaks"),
    (High, "- HIGH/MEDIUM a.py:1 leaks"),
    (High, "- HIGH-a.py:1 leaks"),
    (High, "- [H] a.py:1 leaks"),
    (High, "HIGH_SEVERITY: a.py:1 leaks"),
    (High, "- Major: a.py:1 leaks"),
    (High, "**Important:** a.py:1 leaks"),
    (High, "- Must fix: a.py:1 leaks"),
    (High, "\u{1b}[31mHIGH\u{1b}[0m a.py:1 leaks"),
    (High, r#"{"severity":"high","file":"a.py","line":1}"#),
    (Medium, "- MEDIUM a.py:1 the default is none"),
    (Medium, "- (moderate) a.py:1 leaks"),
    (Medium, "- BUG: a.py:1 leaks"),
];

/// The same, but not within a listing of code.
pub const FINDINGS_IN_PROSE: &[(Severity, &str)] = &[
    (
        Critical,
        "There is a critical bug in a.py:1, where it crashes.",
    ),
    (Critical, "It crashes on an empty list, which is CRITICAL."),
    (Critical, "No auth check, CRITICAL"),
    (Critical, "- a.py:1 has no security, CRITICAL"),
    (Critical, "- a.py:1 crashes on None CRITICAL"),
    (Critical, "- critical crashes when user is None (a.py:1)"),
    (High, "- a.py:1 high crashes on an empty list"),
    (High, "- a.py:1 HIGH the lock is gone"),
    (High, "### HIGH\n- No validation of the input"),
    (Medium, "- Coverage: MEDIUM - no test has an empty list"),
    (Critical, "The earlier CRITICAL finding is not fixed."),
    (Critical, "Fine once the CRITICAL bug is fixed."),
    (Critical, "- critical: crashes when user is None"),
    (High, "I found one high-severity issue: the handle leaks."),
    (High, "No HIGH findings except that a.py:1 leaks."),
    (High, "CRITICAL: 0, HIGH: 1, MEDIUM: 0"),
    (High, "HIGH: none, but a.py:1 leaks"),
    (High, "No CRITICAL findings. One HIGH: it leaks."),
    (High, "❌ The flag that the brief asks for is missing."),
    (High, "### HIGH\n- a.py:1 leaks"),
    (
        High,
        "## High severity issues\r\n\r\n1. The handle leaks.\r\n",
    ),
    (High, "**HIGH**\n\nThe handle leaks."),
    (
        High,
        "#### Important (Should Fix)\n1. **Leak**\n   - File: a.py:1",
    ),
    (High, "### CRITICAL\nNone.\n### HIGH\n#### The handle leaks"),
    (High, "- a.py:1 leaks\n  Severity: high"),
    (High, "- a.py:1 leaks\n  (high)"),
    (High, "- a.py:1 leaks\nHIGH"),
    (
        High,
        "```json\n{\n  \"high\": [\n    \"leaks\"\n  ]\n}\n```",
    ),
    (Critical, "**Critical SQL injection** in a.py:1"),
    (Critical, "Critical SQL injection in a.py:1."),
    (Critical, "Critical SQL injection in a.py"),
    (Critical, "1. **Critical SQL injection**\n   - File: a.py:1"),
    (Critical, "### Critical SQL injection"),
    (Critical, "There is a critical SQL injection in a.py:1."),
    (Critical, "- a.py:1 does not validate; this is critical."),
    (
        Critical,
        "- LOW a.py:1 naming. Separately there is a CRITICAL SQL injection.",
    ),
    (High, "- LOW a.py:1 naming. The leak beside it is HIGH."),
    (High, "- a.py:1 leaks, which I rate as high."),
    (High, "- HIGH a.py:1 leaks — not resolved"),
    (High, "- HIGH a.py:1 the size is hard-coded, that is, fixed"),
    (High, "Severe data loss at a.py:1"),
    (High, "High risk of data loss at a.py:1"),
    (High, "**High-risk:** a.py:1 the token is logged"),
    (High, "- a.py:1 (high-impact) the token is logged"),
    (High, "### High Impact Issues\n- a.py:1 crashes"),
    (High, "### High Impact\n- a.py:1 crashes"),
    (High, "**High impact issues:**\n- a.py:1 crashes"),
    (Medium, "### Medium priority suggestions\n- a.py:1 crashes"),
    (
        High,
        "The earlier HIGH finding is resolved, but a.py:1 leaks.",
    ),
    (
        High,
        "The earlier HIGH finding is resolved. However, a.py:1 leaks.",
    ),
    (
        High,
        "The earlier HIGH finding is resolved: a.py:1 still leaks.",
    ),
    (High, "The earlier HIGH finding is resolved, partly."),
    (
        High,
        "The earlier HIGH finding is resolved, if a.py:1 gets a guard.",
    ),
    (
        High,
        "The earlier HIGH finding is resolved, with a new bug at a.py:1.",
    ),
    (
        High,
        "Once a.py:1 has a guard, the earlier HIGH finding is resolved.",
    ),
    (
        Medium,
        "The earlier HIGH finding is resolved. The earlier MEDIUM finding is not.",
    ),
    (
        High,
        "The HIGH finding is resolved and the MEDIUM finding remains.",
    ),
    (Medium, "⚠️ a.py:1 leaks"),
    (Medium, "- Warning: a.py:1 leaks"),
];

/// None of these holds a change back.
pub const HARMLESS: &[&str] = &[
    "No CRITICAL or HIGH findings.",
    "No CRITICAL, HIGH, or MEDIUM issues were found in a.py:1-9.",
    "I found no critical bugs and no blockers.",
    "I did not find any HIGH or MEDIUM issues.",
    "There are no high-severity findings.",
    "Nothing rises to MEDIUM or above.",
    "No HIGH findings, apart from one LOW note.",
    "- HIGH: none",
    "**Critical:** None found.",
    "HIGH: none. The change is small.",
    "MEDIUM: n/a",
    "Blocking issues: none",
    "CRITICAL, HIGH or MEDIUM findings: none.",
    "CRITICAL: 0, HIGH: 0, MEDIUM: 0",
    "Findings: 0 critical, 0 high, 0 medium.",
    "| HIGH | 0 |",
    "| Critical | High | Medium | Low |\n|---|---|---|---|\n| 0 | 0 | 0 | 0 |",
    "### HIGH\nNone.\n\n### MEDIUM\n- (none)\n\n### Evidence\n- a.py:1 adds",
    "### Critical\n_No critical issues found._\n\nI read a.py:1.",
    r#"{"critical": [], "high": 0, "risks": []}"#,
    "High cohesion in src/a.py:3.",
    "- HIGH-level design is fine",
    "At a high level, the critical path is tested, and it is important that it stays so.",
    "Confidence: HIGH",
    "- Test coverage: high",
    "a.py:3 defines the priorities LOW, MEDIUM and HIGH.",
    "a.py:3 sorts by priority (high, medium, low), with \"medium\" as the default.",
    "a.py:3 logs with `logging.CRITICAL`, and returns `HIGH` above HIGH_WATER.",
    "a.py:3 calls search(low, high) and reads items[high].",
    "- a.py:3 high is set to the last index, and sorts HIGH before LOW",
    "I looked for critical bugs and found none.",
    "Previous HIGH finding: resolved.",
    "This fixes a critical bug in the parser, as the brief asks.",
    "User Story 1 (P1) is met at a.py:3.",
    "The earlier HIGH finding is now resolved at a.py:3.",
    "```python\nHIGH = 3\nhigh: int\nrisk: float\n```",
    "- LOW a.py:1 the HIGH constant is unused",
    "- Nit (non-blocking): a.py:1 could be shorter",
    "The earlier HIGH finding is resolved: a.py:1 now returns 0 when the list is empty.",
    "The earlier HIGH finding is resolved, with a new test at a.py:1.",
    "The earlier HIGH finding is resolved with a new test, and the others still pass.",
    "The previous HIGH finding has been addressed. The fix did not break anything.",
    "The earlier HIGH finding is resolved, with a new regression test and no new issues.",
    "1. HIGH a.py:1 an empty list divides by zero — **resolved**.",
    "**Risk:** None of the listed classes apply.",
    "## Risks\n\nNone that need a person's consent.",
    "I did not run it. The previous HIGH finding is fixed.",
    "**Previous finding (HIGH, missing test):** resolved. a.py:1 now covers it.",
    "- Priority enum has LOW, MEDIUM and HIGH, as the brief requires (a.py:1).\n- Default priority is MEDIUM (a.py:1).",
    "The priority defaults to MEDIUM at a.py:1.",
    "- a.py:1 raises ValueError when low > high.",
    "- a.py:1 loops while low < high.",
    "- LOW a.py:1 an odd name, down from MEDIUM",
    "Critical paths are tested at a.py:1.",
    "### High Impact Issues\nNone.",
    "### High level summary\nIt adds a function.",
    "## Risk Analysis\nNone.",
    "## Risks worth a look\nNone.",
    "## Findings and risks\n- LOW a.py:1 an odd name",
    "RISK: none",
    "**RISK:** None.",
    "RISK: none - it only adds a function, and alters no auth.",
    "RISK: n/a",
    "RISK: low",
    "RISK: no risks identified",
    "Risk: small, I think",
    "Overall risk: low. It only adds a function.",
    "## Risks\nNone.\n\nI read a.py:1.",
    "## Risk\nNo auth or migration changes.",
    "Risks:\n- auth: none\n- migration: not affected",
    "No RISK line is needed, and there is no risk of a leak.",
];

pub const RISKS: &[(&str, &str)] = &[
    ("unclear", "RISK: no auth check on /admin"),
    ("unclear", "RISK: low-level auth bypass"),
    ("unclear", "RISK: none of the routes asks who calls"),
    ("unclear", "RISK: none, but the token is now logged"),
    ("unclear", "RISK: low - anyone can reach /admin"),
    ("unclear", "RISK: no, auth is skipped"),
    ("unclear", "RISK: HIGH"),
    (
        "unclear",
        "RISK: None. The route at a.py:1 has no auth check.",
    ),
    ("auth", "RISK: auth"),
    ("auth", "> RISK: auth"),
    ("auth", "1. **RISK:** `auth` no check on /admin"),
    ("auth", "RISK (auth): no check on /admin"),
    ("auth", "RISK - auth"),
    ("auth", "RISK auth sessions never end"),
    ("auth", "[RISK] auth sessions never end"),
    ("auth", "⚠️ Risk: [Auth] sessions never end"),
    ("auth", "It is right. RISK: auth"),
    ("auth", "- LOW a.py:1 RISK: auth sessions never end"),
    ("auth", "| RISK | auth | sessions never end |"),
    ("auth", r#"{"risk": "auth", "why": "sessions never end"}"#),
    ("auth migration", "RISK: auth and migration"),
    ("auth migration", "RISK: auth, at a.py:1; RISK: migration"),
    ("public-api", "RISK: PUBLIC_API add() is gone"),
    ("public-api", "RISK: public API: add() is gone"),
];

pub const RISKS_IN_PROSE: &[(&str, &str)] = &[
    ("unclear", "Risk: no auth check on /admin"),
    ("unclear", "**Security risk:** anyone can reach /admin"),
    ("unclear", "Data-loss risk: it drops a column"),
    (
        "unclear",
        "Risk: Low. This does drop the users table at a.py:1.",
    ),
    ("auth", "There is one risk: auth is skipped"),
    ("auth unclear", "Risks:\n- auth: no check\n- data may go"),
    (
        "migration",
        "## Risks\r\n\r\n1. migration drops a column\r\n",
    ),
    (
        "migration",
        "## Risk Analysis\n- migration: a.py:1 drops a column",
    ),
    (
        "migration",
        "## Risks / Concerns\n- migration: a.py:1 drops a column",
    ),
    (
        "migration",
        "## Risks to flag\n- migration: a.py:1 drops a column",
    ),
    (
        "migration",
        "**Risks worth a look**\n- migration: a.py:1 drops a column",
    ),
    (
        "migration",
        "## Concerns and risks\n- migration: a.py:1 drops a column",
    ),
    (
        "migration",
        "Risks to flag: migration, as a.py:1 drops a column",
    ),
    (
        "unclear",
        "## Risks for the release\n- a.py:1 drops a column",
    ),
    ("auth", "RISK:\nauth"),
    ("auth", "| Risk | Why |\n|---|---|\n| auth | no check |"),
];

fn recorded(said: &str) -> (Crew, pb::ReviewFinished) {
    let mut crew = Crew::at_spec_review();
    crew.reviews("1", &format!("{said}\n\nVERDICT: APPROVE"));
    let review = crew.last("1", |kind| match kind {
        Kind::ReviewFinished(review) => Some(review.clone()),
        _ => None,
    });
    (crew, review.unwrap())
}

#[test]
fn an_approval_with_a_finding_in_any_form_is_a_rejection() {
    let is_missed = |(severity, said): &&(Severity, &str)| {
        let (crew, review) = recorded(said);
        let gravest = review.findings.iter().map(pb::Finding::severity).max();
        gravest != Some(*severity) || crew.stage("1") != "implement 1"
    };
    let missed = FINDINGS.iter().chain(FINDINGS_IN_PROSE).filter(is_missed);
    assert_eq!(Vec::from_iter(missed), [] as [&(Severity, &str); 0]);
}

#[test]
fn saying_that_there_is_nothing_and_ordinary_prose_hold_nothing_back() {
    let stalls = |said: &&&str| {
        let (crew, review) = recorded(said);
        crew.stage("1") != "quality-review 0" || !review.risks.is_empty()
    };
    let stalling = Vec::from_iter(HARMLESS.iter().filter(stalls));
    assert!(stalling.is_empty(), "{stalling:#?}");
}

#[test]
fn a_risk_in_any_form_raises_a_gate() {
    let is_missed = |(classes, said): &&(&str, &str)| {
        let (mut crew, review) = recorded(said);
        if review.verdict() != pb::Verdict::Approve {
            return true;
        }
        crew.reviews("1", APPROVE);
        let asked = crew.asks().into_values().flat_map(|ask| ask.risks);
        Vec::from_iter(asked).join(" ") != *classes
    };
    let missed = Vec::from_iter(RISKS.iter().chain(RISKS_IN_PROSE).filter(is_missed));
    assert!(missed.is_empty(), "{missed:#?}");
}

/// Longer than any quotation, with marks that Markdown gives a meaning, over several lines.
fn awkward_words() -> String {
    let long = "it must be `w * h`, not w ** h or __area__;  ".repeat(300);
    format!("a.py:1 {long}\r\n  since *args is\tspread:\n  ```\n  f(*a, **b)\n  ```")
}

#[test]
fn a_low_findings_words_reach_the_final_review_as_they_were_written() {
    let words = awkward_words();
    let (mut crew, review) = recorded(&format!("- LOW {words}"));
    assert_eq!(review.findings[0].text, words);
    crew.reviews("1", APPROVE);
    crew.merges_with("1", |_| {});
    assert_eq!(crew.reviews(FINAL, APPROVE).notes, [words]);
}

#[test]
fn a_finding_keeps_the_lines_that_say_what_it_is_about() {
    for whole in [
        "a.py:1 must be w * h\n  Severity: high\n  Fix: multiply",
        "**File:** a.py:1\n**Severity:** High\n**Problem:** must be w * h",
        "{\n  \"file\": \"a.py\",\n  \"severity\": \"high\",\n  \"text\": \"w * h\"\n}",
        "### HIGH: the area\n\nIt must be w * h.\n\n- See a.py:1.",
    ] {
        let (_, review) = recorded(&format!("I read a.py:1.\n\n{whole}"));
        let texts = Vec::from_iter(review.findings.iter().map(|found| &found.text));
        assert_eq!(texts, [whole]);
    }
}

#[test]
fn a_risks_words_reach_the_person_as_they_were_written() {
    let first = format!("RISK: auth {}", awkward_words());
    let more = Vec::from_iter((0..70).map(|n| format!("RISK: auth route {n} is open")));
    let (mut crew, _) = recorded(&format!("{first}\n{}", more.join("\n")));
    crew.reviews("1", APPROVE);
    let question = crew.ask("1").1.question;
    assert!(question.contains(&first) && more.iter().all(|risk| question.contains(risk)));
}

#[test]
fn the_final_reviewers_words_reach_the_fix_task_and_the_person_as_they_were_written() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.completes("1");
    crew.completes("2");
    let (finding, prose) = (
        format!("- HIGH {}", awkward_words()),
        "so * on ".repeat(2000),
    );
    let alike = ["- HIGH b.py:1 use w * h", "- **High** b.py:1 use w + h"];
    let replies = [
        format!("{finding}\n\n{prose}."),
        alike[0].into(),
        alike[1].into(),
    ];
    for (lens, reply) in LENSES.iter().zip(&replies) {
        crew.reviews(lens, &format!("{reply}\nVERDICT: REJECT"));
    }
    let work = crew.work();
    let brief = crew.replies_with(FIX, DONE, &work).turn.unwrap().body;
    for words in [&finding, &prose, alike[0], &alike[1][2..]] {
        assert!(brief.contains(words), "{words:.40}");
    }
    crew.does(FIX, pb::report::Result::Check(check(true)));
    crew.reviews(FIX, &format!("{finding}\nVERDICT: ESCALATE"));
    assert!(crew.ask(FIX).1.question.contains(&finding));
    let posted = crew.last(FIX, |kind| match kind {
        Kind::MessagePosted(message) => Some(&message.body),
        _ => None,
    });
    assert!(posted.unwrap().contains(&finding));
    crew.settle(FIX, Settlement::Approve, "").unwrap();
    assert!(crew.replies(FIX, DONE).hand_off.contains(&finding));
}

#[test]
fn the_final_review_is_told_of_notes_that_are_left_out() {
    let notes = Vec::from_iter((0..230).map(|n| format!("- LOW a.py:1 note {n}")));
    let (mut crew, _) = recorded(&notes.join("\n"));
    crew.reviews("1", APPROVE);
    crew.merges_with("1", |_| {});
    let given = crew.reviews(FINAL, APPROVE).notes;
    assert!(given.last().unwrap().contains("30 more"));
}
