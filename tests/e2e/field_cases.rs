//! Faults that users of other orchestrators have met. The agent is scripted.
//!
//! Some of them are tested beside their kind:
//!
//! | fault | where |
//! |---|---|
//! | an agent commits in the user's checkout; children outlive a cancel or a time-out | `containment` |
//! | children outlive a restart | `crashes` |
//! | a skipped review; eight tasks at once; a second plan of the same name | `runs` |
//! | an error with exit 0 | `asks` |
//! | endless findings; a reviewer's edits | `reviews` |
//! | a usage limit | `agents`; both exit codes in the agent crate's `conversations` |
//! | a reused pid | the agent crate's `supervision` |
//! | a frozen worker | `cluster` |
//! | no commit | `bad_input` |

mod clean_checks;
mod disk;
mod finishing;
mod git_settings;
mod repositories;
mod reviews;
mod secrets;
mod stalls;
mod subfolders;
mod unsaved;

use std::fs;

use rustix::process::Signal;
use subcrew_tests::world::{World, plan, signal, text, until};

#[test]
fn a_slow_merge_holds_back_what_depends_on_it_and_survives_a_crash_before_it_is_recorded() {
    let world = World::new();
    let last =
        "\n### Task 3: Part 3\n**Files:**\n- Create: `task-3.txt`\n\n**Depends on:** Task 2\n";
    world.write("plan.md", &(plan(2, true) + last));
    // Only task 2's merge is the first to hold both files.
    world.commit(
        "check.sh",
        "test -f task-1.txt && test -f task-2.txt || exit 0
         touch $SPOOL/merging; until test -e $SPOOL/go; do sleep 0.05; done",
    );
    world.configure("check = 'sh check.sh'");
    world.agent(
        "'implementer 2 0') await merged; implement ;;
         'implementer 3 0') test -f task-2.txt; implement ;;",
    );
    world.detach();
    until("task 1 is merged", || {
        !world.events("merge_accepted").is_empty()
    });
    world.signal("merged");
    world.await_signal("merging");
    assert_eq!(world.status()["tasks"][2]["stage"], "pending");

    // With the bus frozen, the merge is built and pushed, and cannot be reported.
    let nats = world.nats().pid;
    signal(nats, Signal::STOP);
    let pushed = || world.git(&["log", "--glob=refs/subcrew", "--merges", "--oneline"]);
    world.signal("go");
    until("the merge is pushed", || pushed().lines().count() == 2);
    world.crash();
    signal(nats, Signal::KILL);

    let run = world.wait(0);
    let format = "--format=%(trailers:key=Subcrew-Task,valueonly,separator=)";
    let merges = ["log", "--merges", format, text(&run["branch"])];
    assert_eq!(world.git(&merges), "3\n2\n1");
    assert_eq!(world.events("merge_accepted").len(), 3);
}

#[test]
fn a_long_silence_brings_no_second_agent_and_a_result_counts_though_the_agent_hangs() {
    let mut world = World::new();
    world.set("SUBCREW_LEASE", "2s");
    world.set("SUBCREW_LOG", "warn,subcrew_bus=debug");
    world.agent(
        "implementer*) exec 9>$SPOOL/alone; flock -n 9 || signal crowded; await go; implement; hang ;;",
    );
    world.detach();
    // A lease is renewed three times in its length.
    until("the silence has outlasted the first lease", || {
        world.log().matches("renewed a lease").count() > 4
    });
    world.signal("go");
    let run = world.wait(0);
    assert!(world.spool("hanging").exists() && !world.spool("crowded").exists());
    assert_eq!(world.file(&run, "task-1.txt"), "implementer 1 0");
    assert_eq!(world.agents(), []);
}

#[test]
fn a_check_has_its_env_file_its_dependencies_and_a_slot_of_its_own() {
    let world = World::new();
    world.commit(".gitignore", ".env\n");
    world.write(".env", "MODE=test\n");
    world.write("plan.md", &plan(2, true));
    world.configure(
        "copy = ['.env']\nsetup = 'mkdir -p node_modules && touch node_modules/dependency'
         check = 'grep -q MODE .env && test -f node_modules/dependency && echo $SUBCREW_SLOT >>$SPOOL/slots'",
    );
    world.agent(
        "implementer*) signal $task; await 1; await 2; test -f node_modules/dependency
         git add -f .env; git commit -qm 'Add the settings'; implement ;;",
    );
    let run = world.run(0);

    let slots = fs::read_to_string(world.spool("slots")).unwrap();
    for turn in ["implementer.1.0.1", "implementer.2.0.1"] {
        let theirs = world.variable(turn, "SUBCREW_SLOT").unwrap();
        assert!(!slots.is_empty() && slots.lines().all(|it| it != theirs));
    }
    let files = [".gitignore", "README", "task-1.txt", "task-2.txt"];
    assert_eq!(world.files(&run), files);
    assert_eq!(world.git(&["log", "--all", "--", ".env"]), "");
}

#[test]
fn a_second_task_gets_the_first_ones_build_cache_and_nothing_else() {
    let world = World::new();
    world.commit(".gitignore", "target/\n*.log\n");
    world.write("plan.md", &plan(2, false));
    world.configure("check = 'mkdir -p target && touch target/checks check.log'");
    world.agent(
        "'implementer 1 0') mkdir target; touch target/cache agent.log
             git branch left; git config left.behind yes; implement ;;
         'implementer 2 0') { find . -type f ! -path './.git/*' | sort; git branch --list left
             git config left.behind || true; } >$SPOOL/found; implement ;;",
    );
    world.run(0);
    assert_eq!(
        fs::read_to_string(world.spool("found")).unwrap(),
        "./.gitignore\n./README\n./target/cache\n./task-1.txt\n"
    );
}

#[test]
fn a_huge_brief_and_a_flood_of_bytes_pass_in_bounded_memory() {
    let world = World::new();
    let brief = "A line of the brief, of some fifty characters each.\n".repeat(20_000);
    world.write("plan.md", &format!("{}{brief}Its end.\n", plan(1, false)));
    world.agent(
        "implementer*) signal started; await go; printf '\\377\\376 not UTF-8\\n'
         head -c 100000000 /dev/zero | tr '\\0' '\\351'; echo; implement ;;",
    );
    world.detach();
    world.await_signal("started");
    let peak_kb = || -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", world.contact()["pid"]));
        let status = status.unwrap();
        let mut fields = status.split("VmHWM:").nth(1).unwrap().split_whitespace();
        fields.next().unwrap().parse().unwrap()
    };
    let before = peak_kb();
    world.signal("go");
    world.wait(0);

    let growth = peak_kb() - before;
    assert!(growth < 80_000, "it grew by {growth} kB");
    for turn in ["implementer.1.0.1", "spec-reviewer.1.0.1"] {
        assert!(world.prompt(turn).contains(&format!("{brief}Its end.")));
    }
    let logs = world.subcrew(&["logs", "1"]).exits(0);
    logs.says("not UTF-8").says("bytes left out");
}

#[test]
fn a_tasks_name_stays_text() {
    let world = World::new();
    let title = "--force a..b $(touch $SPOOL/ran) @secret";
    let escapes = "\u{1b}]0;owned\u{7}\u{1b}[2J";
    let plan = plan(1, false).replace("Part 1", &format!("{title} {escapes}"));
    world.write("plan.md", &plan);
    let mut shown = world.subcrew(&["run", "plan.md", "--yes"]).exits(0).stderr;
    for command in [&["status"][..], &["show", "1"], &["events"]] {
        shown += &world.subcrew(command).exits(0).says("--force a..b").stdout;
    }
    let run = world.status();
    let messages = world.git(&["log", "--format=%B", text(&run["branch"])]);
    assert!(messages.contains(title), "{messages}");
    assert!(!shown.contains(['\u{1b}', '\u{7}']), "{shown:?}");
    assert!(!messages.contains(['\u{1b}', '\u{7}']), "{messages:?}");
    assert!(world.prompt("implementer.1.0.1").contains(title));
    assert!(!world.spool("ran").exists());
}
