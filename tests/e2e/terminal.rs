//! The program on a real terminal, which tmux provides.

use std::fs;

use subcrew_tests::world::{Started, World, plan, program, until};

struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    /// A shell with subcrew on its PATH.
    fn open(world: &'a World, columns: u16) -> Self {
        std::os::unix::fs::symlink(program(), world.spool("subcrew")).unwrap();
        let terminal = Self(world);
        let shell = format!(
            "PATH={}:$PATH PS1='$ ' exec sh",
            world.path("spool").display()
        );
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            &columns.to_string(),
            "-y",
            "40",
            &shell,
        ]);
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        let socket = self.0.path("tmux");
        let own = ["-S", socket.to_str().unwrap(), "-f", "/dev/null"];
        let command = self.0.command("tmux", &[&own, args].concat());
        Started::new(command).wait().exits(0).stdout
    }

    fn enter(&self, line: &str) {
        self.tmux(&["send-keys", "-l", &format!("{line}\n")]);
    }

    /// Waits until the words have been shown, and returns all that has.
    #[track_caller]
    fn shows(&self, words: &str) -> String {
        let screen = || self.tmux(&["capture-pane", "-pJ", "-S", "-"]);
        until(&format!("the terminal shows {words:?}"), || {
            screen().contains(words)
        });
        screen()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.tmux(&["capture-pane", "-pJ", "-S", "-"]));
        }
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn asks_are_answered_in_place_and_only_by_what_is_typed_after_them() {
    let world = World::new();
    world.write("plan.md", &plan(2, true));
    world.agent(
        "'implementer 1 0') await typed; mkdir -p migrations; echo x >migrations/1.sql; implement ;;
         'implementer 2 0') await gated; if [ $try = 1 ]; then printf 'Which colour?\\nSTATUS: NEEDS_CONTEXT\\n'; else implement; fi ;;",
    );
    let terminal = Terminal::open(&world, 100);
    terminal.enter("subcrew run plan.md; echo exit=$?");
    let screen = terminal.shows("Start this plan?");
    assert!(screen.contains("Order: 1 + 2") && screen.contains("at least 9 agent turns"));
    terminal.enter("y");
    terminal.shows("0 of ");

    terminal.enter("yes");
    world.signal("typed");
    terminal.shows("Lift the gate?");
    terminal.enter("what");
    until("it asks again", || {
        terminal.shows("what").matches("Lift the gate?").count() == 2
    });
    assert!(world.events("gate_lifted").is_empty());
    world.subcrew(&["approve", "1"]).exits(0);
    terminal.shows("settled elsewhere");

    world.signal("gated");
    terminal.shows("Answer it, or fail the task?");
    terminal.enter("a");
    terminal.shows("Your answer:");
    // A paste, whose last line has no end.
    let answer = "Teal, please.\n\nOr blue.\nNever red.";
    terminal.tmux(&["send-keys", "-l", answer]);
    assert!(terminal.shows("exit=0").contains("--merge"));
    assert!(world.prompt("implementer.2.0.2").contains(answer));
}

#[test]
fn a_narrow_terminal_without_colour_can_leave_an_ask_for_later() {
    let mut world = World::new();
    world.set("NO_COLOR", "1");
    world.agent("'implementer 1 0') echo 'STATUS: BLOCKED' ;;");
    let terminal = Terminal::open(&world, 30);
    terminal.enter("subcrew run plan.md --yes; echo exit=$?");
    terminal.shows("One more round?");
    terminal.enter("l");
    assert!(terminal.shows("exit=3").contains("subcrew approve"));
    assert!(
        !terminal
            .tmux(&["capture-pane", "-pe", "-S", "-"])
            .contains('\u{1b}')
    );
}

#[test]
fn bash_completes_commands() {
    let world = World::bare();
    let script = world.subcrew(&["completions", "bash"]).exits(0).stdout;
    let complete =
        "COMP_WORDS=(subcrew sche); COMP_CWORD=1; _subcrew subcrew sche subcrew; echo $COMPREPLY";
    fs::write(world.spool("complete"), format!("{script}\n{complete}")).unwrap();
    let bash = world.command("bash", &[world.spool("complete").to_str().unwrap()]);
    assert_eq!(Started::new(bash).wait().stdout, "schedule\n");
}

#[test]
fn the_readmes_commands_run_a_plan() {
    let world = World::new();
    world.commit("Makefile", "test:\n\ttest -f README\n");
    let scripted = fs::read_to_string(world.path("repo/subcrew.toml")).unwrap();
    fs::remove_file(world.path("repo/subcrew.toml")).unwrap();
    let blocks = include_str!("../../README.md").split("```sh\n").skip(1);
    let lines = blocks.flat_map(|block| block.split("```").next().unwrap().lines());
    let (commands, scripts): (Vec<_>, Vec<_>) =
        lines.partition(|line| line.starts_with("subcrew "));
    let terminal = Terminal::open(&world, 100);
    for (i, command) in commands.iter().enumerate() {
        let command = command.split('#').next().unwrap();
        terminal.enter(&format!("{command}; echo exit.{i}=$?"));
        if command.starts_with("subcrew run") {
            terminal.shows("Start this plan?");
            terminal.enter("y");
        }
        terminal.shows(&format!("exit.{i}=0"));
        if command.starts_with("subcrew init") {
            // The one thing that a test must change: its agent is scripted.
            let written = fs::read_to_string(world.path("repo/subcrew.toml")).unwrap();
            let check = written
                .lines()
                .find(|line| line.starts_with("check"))
                .unwrap();
            world.write("subcrew.toml", &scripted.replace("check = 'true'", check));
        }
    }
    assert_eq!(
        world.files(&world.status()),
        ["Makefile", "README", "task-1.txt"]
    );

    assert!(!scripts.is_empty());
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap();
    for script in scripts {
        let path = root.join(script.split(' ').next().unwrap());
        rustix::fs::access(&path, rustix::fs::Access::EXEC_OK).expect(script);
    }
}
