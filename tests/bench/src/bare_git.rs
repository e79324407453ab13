//! The least that a script would have git do between two agents, in one warm checkout.

use std::{fs, path::PathBuf};

use subcrew_tests::world::World;

pub struct BareGit<'a> {
    world: &'a World,
    dir: PathBuf,
    /// What has been merged.
    head: String,
}

impl<'a> BareGit<'a> {
    pub fn new(world: &'a World) -> Self {
        let (origin, dir) = (world.path("bare-origin"), world.path("bare-git"));
        // An origin of its own, since the refs of a run would slow each push.
        let (origin, clone) = (origin.to_str().unwrap(), dir.to_str().unwrap());
        world.git(&[
            "clone",
            "-q",
            "--no-local",
            "--bare",
            "--single-branch",
            ".",
            origin,
        ]);
        world.git(&["-C", origin, "config", "receive.autoGc", "false"]);
        world.git(&["clone", "-q", origin, clone]);
        let head = world.git(&["rev-parse", "HEAD"]);
        let git = Self { world, dir, head };
        git.run("git", "config user.name Test");
        git.run("git", "config user.email test@example.com");
        git.run("git", "config maintenance.auto false");
        git
    }

    fn run(&self, program: &str, args: &str) -> String {
        let args: Vec<_> = args.split(' ').collect();
        let mut command = self.world.command(program, &args);
        let output = command.current_dir(&self.dir).output().unwrap();
        assert!(output.status.success(), "{program} {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// The implementer's own part.
    pub fn implement(&self, task: usize) {
        fs::write(self.dir.join(format!("task-{task}.txt")), "round 0\n").unwrap();
        self.run("git", &format!("add task-{task}.txt"));
        self.run("git", "commit -qm Task");
    }

    /// Finds what is uncommitted, saves the work, checks it in a clean tree, and cleans up again.
    pub fn after_implementer(&self) {
        self.run("git", "status --porcelain");
        self.run("git", "push -q origin HEAD:refs/bare/work");
        self.clean("HEAD");
        self.run("sh", "-c true");
        self.clean("HEAD");
        self.run("git", &format!("diff {} HEAD", self.head));
    }

    /// Sees that the reviewer has changed nothing, and gives the next one the change.
    pub fn after_spec_reviewer(&self) {
        self.run("git", "status --porcelain");
        self.run("git", &format!("diff {} HEAD", self.head));
    }

    /// The same look, then the merge, and a clean tree for the next task.
    pub fn after_quality_reviewer(&mut self) {
        self.run("git", "status --porcelain");
        self.merge("HEAD");
        self.clean(&self.head);
    }

    fn merge(&mut self, work: &str) {
        let head = &self.head;
        let tree = self.run("git", &format!("merge-tree --write-tree {head} {work}"));
        let commit = format!("commit-tree {tree} -p {head} -p {work} -m Merge");
        self.head = self.run("git", &commit);
        let push = format!("push -q origin {}:refs/bare/head", self.head);
        self.run("git", &push);
    }

    fn clean(&self, commit: &str) {
        self.run("git", &format!("reset -q --hard {commit}"));
        self.run("git", "clean -ffdxq");
    }
}
