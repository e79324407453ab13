//! What a sandbox adds to the start of a turn or a check, with this machine's own toolchains.

use std::{env, fs, time::Instant};

use subcrew_sandbox::{
    Kind, Mask, Sandbox,
    process::{self, Exit, Launch},
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    figures::{Samples, ms, row},
    site,
};

const STARTS: usize = 200;
const KINDS: [Option<Kind>; 3] = [None, Some(Kind::Bubblewrap), Some(Kind::Landlock)];

pub fn measure() {
    let world = site::small();
    let [state, checkout, worktree] = ["state", "repo", "state/worktree"].map(|it| world.path(it));
    fs::create_dir(&worktree).unwrap();
    let launch = |kind: Option<Kind>| Launch {
        argv: vec!["echo".into()],
        dir: worktree.clone(),
        env: env::vars_os().collect(),
        lock: state.join("lock"),
        sandbox: kind.map(|kind| Sandbox {
            kind: Some(kind),
            writable: vec![worktree.clone()],
            state: vec![state.clone()],
            checkouts: vec![checkout.clone()],
            stand_ins: vec![(checkout.clone(), worktree.clone())],
            home: Some(state.join("home")),
            ..Sandbox::default()
        }),
    };
    let mut samples = <[[Samples; 2]; 3]>::default();
    crate::block_on(async {
        for _ in 0..STARTS {
            for (kind, [starts, wholes]) in KINDS.into_iter().zip(&mut samples) {
                let (sender, mut output) = mpsc::channel(1);
                let (mask, never, began) =
                    (Mask::default(), CancellationToken::new(), Instant::now());
                let run = process::run(launch(kind), None, &mask, sender, &never);
                let start = async { output.recv().await.map(|_| began.elapsed()) };
                let (ran, start) = tokio::join!(run, start);
                assert_eq!(ran.unwrap().exit, Exit::Code(0));
                starts.0.push(ms(start.unwrap()));
                wholes.0.push(ms(began.elapsed()));
            }
        }
    });
    for (kind, [starts, wholes]) in KINDS.into_iter().zip(&samples) {
        let (Some(kind), [bare_starts, bare_wholes]) = (kind, &samples[0]) else {
            continue;
        };
        for percent in [50, 99] {
            let what = format!("{kind}: until the program runs, p{percent}");
            row(
                &what,
                "ms",
                starts.percentile(percent),
                bare_starts.percentile(percent),
            );
        }
        let what = format!("{kind}: until all is cleared away, p50");
        row(
            &what,
            "ms",
            wholes.percentile(50),
            bare_wholes.percentile(50),
        );
    }
}
