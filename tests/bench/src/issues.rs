//! The work protocol's commands as whole processes, on a small board and a large one.

use serde_json::Value;
use subcrew_tests::world::text;

use crate::{
    block_on, client,
    figures::{Samples, row},
    site,
};

const BOARDS: [usize; 2] = [2000, 100_000];
const TIMES: usize = 200;

pub fn measure() {
    let world = site::small();
    site::subcrew(&world, &["up"]);
    let (contact, project) = (world.contact(), client::project(&world));
    let url = format!("http://{}", text(&contact["address"]));
    let mut nodes = 0;
    for size in BOARDS {
        let token = text(&contact["token"]);
        block_on(client::create_issues(&url, token, &project, size - nodes));
        nodes = size + TIMES;

        let [mut version, mut create, mut claim, mut ready] = <[Samples; 4]>::default();
        let time = |samples: &mut Samples, args: &[&str]| {
            let mut said = String::new();
            samples.time(|| said = site::subcrew(&world, args));
            said
        };
        for _ in 0..TIMES {
            time(&mut version, &["--version"]);
            let made = time(&mut create, &["issues", "create", "More", "--json"]);
            let made: Value = serde_json::from_str(&made).unwrap();
            time(&mut claim, &["issues", "claim", text(&made["id"])]);
            let listed = time(&mut ready, &["issues", "ready"]);
            assert!(listed.contains("Issue "), "the board is not the filled one");
        }
        for (name, samples) in [("create", create), ("claim", claim), ("ready", ready)] {
            let what = format!("p50 of {name}, {size} nodes");
            row(&what, "ms", samples.percentile(50), version.percentile(50));
        }
    }
}
