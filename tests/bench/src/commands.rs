//! Commands a second on one board.

use std::time::Instant;

use futures::future::join_all;
use subcrew_bus::Bus;
use subcrew_proto::{self as pb, command::Kind};

use crate::{
    block_on,
    client::{self, CLIENTS},
    figures::row,
    site,
};

const COMMANDS: usize = CLIENTS * 400;
const APPENDS: usize = 8000;

pub fn measure() {
    let baseline = bare_appends();
    let mut world = site::small();
    let cluster = site::cluster(&mut world);
    block_on(async {
        let (url, token) = (&world.env["SUBCREW_SERVER"], &world.env["SUBCREW_TOKEN"]);
        client::create_issues(url, token, "grpc", 1).await;
        let began = Instant::now();
        client::create_issues(url, token, "grpc", COMMANDS).await;
        let what = "through gRPC, each read back from the projection";
        row(what, "/s", rate(COMMANDS, began), baseline);

        let buses = join_all((0..CLIENTS).map(|_| Bus::connect(&cluster.nats_url))).await;
        let began = Instant::now();
        let sending = buses.iter().flatten().map(async |bus| {
            for number in 0..COMMANDS / CLIENTS {
                let create = Kind::CreateNode(client::node(number));
                bus.command("bus", "bench", create).await.unwrap();
            }
        });
        assert_eq!(join_all(sending).await.len(), CLIENTS);
        let what = "on the bus, as workers send them";
        row(what, "/s", rate(COMMANDS, began), baseline);
    });
}

fn rate(count: usize, began: Instant) -> f64 {
    count as f64 / began.elapsed().as_secs_f64()
}

/// One writer, since of appends that race only one holds, and no service beside it.
fn bare_appends() -> f64 {
    let mut world = site::small();
    let mut cluster = site::cluster(&mut world);
    cluster.services.clear();
    let command = pb::Command {
        kind: Some(Kind::CreateNode(client::node(0))),
        ..Default::default()
    };
    let entry = pb::Entry {
        project: "bare".into(),
        events: subcrew_domain::decide(&Default::default(), &command).unwrap(),
        ..Default::default()
    };
    block_on(async {
        let bus = Bus::connect(&cluster.nats_url).await.unwrap();
        let (began, mut last) = (Instant::now(), 0);
        for _ in 0..APPENDS {
            last = bus.append(&entry, last).await.unwrap();
        }
        rate(APPENDS, began)
    })
}
