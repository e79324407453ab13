//! Several processes at once on one board.

use std::thread;

use super::*;

#[test]
fn of_eight_that_claim_one_issue_one_wins_every_time() {
    let world = World::new();
    for round in 0..50 {
        let id = create(&world, "prize");
        let racers = [(); 8].map(|()| world.start(&["issues", "claim", &id]));
        let mut ends = Vec::from(racers.map(Started::wait));
        ends.retain(|end| end.code != Some(0));
        assert_eq!(ends.len(), 7, "round {round}");
        for lost in ends {
            lost.exits(1)
                .says("cannot claim issue in status=in_progress");
        }
    }
}

#[test]
fn eight_writers_lose_nothing_and_each_reads_what_it_wrote() {
    let world = &World::new();
    thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                for number in 0..5 {
                    let id = create(world, &format!("{writer}.{number}"));
                    json(world, &format!("issues claim {id}"));
                    assert_eq!(
                        json(world, &format!("issues get {id}"))["status"],
                        "in_progress"
                    );
                    json(world, &format!("forum post all -m {id}"));
                    assert!(listed(world, "forum read all --limit 40", "body").contains(&id));
                }
            });
        }
    });
    assert_eq!(
        listed(world, "issues list --all --status in_progress", "id").len(),
        40
    );
    assert_eq!(json(world, "forum topics")[0]["messages"], 40);
}
