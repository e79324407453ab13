//! The notifier, in local mode. Slack and Discord are stand-ins that take any message.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::hmac;
use serde_json::Value;
use subcrew_tests::{
    deployed::{Network, Received, Receiver},
    world::{World, plan, text, until},
};

const KEY: &[u8] = b"a key for this test, and no other";

/// A command, which writes each notification to `told`, and these further endpoints.
fn notify(world: &World, endpoints: &str) {
    let all = "[endpoints.all]\nkind = 'command'\ncommand = ['sh', '-c', 'cat >>$SPOOL/told']";
    fs::write(
        world.path("state/notify.toml"),
        format!("{all}\n{endpoints}"),
    )
    .unwrap();
}

/// What the command was told, once that includes a run's ending.
fn told(world: &World) -> Vec<Value> {
    let read = || fs::read_to_string(world.spool("told")).unwrap_or_default();
    until("the ending is told", || {
        read().contains("\"ending\"") && read().ends_with('\n')
    });
    read()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn approve(world: &World, run: &Value) {
    world
        .subcrew(&["approve", text(&run["asks"][0]["id"])])
        .exits(0);
}

#[track_caller]
fn assert_signed(request: &Received) {
    let [id, time] = ["webhook-id", "webhook-timestamp"].map(|name| request.header(name));
    assert_eq!(request.json()["data"]["id"], id);
    let signed = [format!("{id}.{time}.").as_bytes(), &request.body].concat();
    let signature = request.header("webhook-signature").strip_prefix("v1,");
    let signature = BASE64_STANDARD.decode(signature.unwrap()).unwrap();
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, KEY), &signed, &signature).unwrap();
}

#[test]
fn a_receiver_that_was_down_gets_every_notification_in_order_and_signed() {
    let (world, network) = (World::new(), Network::reserve());
    let (address, secret) = (
        format!("{}:8080", network.address(1)),
        BASE64_STANDARD.encode(KEY),
    );
    notify(
        &world,
        &format!(
            "[endpoints.hook]\nkind = 'webhook'\nurl = 'http://{address}/hook'\nsecret = 'whsec_{secret}'"
        ),
    );
    world.write(
        "plan.md",
        &plan(2, false).replace("Words of part 2", "**Risk:** migration\n\nWords"),
    );
    approve(&world, &world.run(3));
    world.wait(0);
    // The endpoint that is down has delayed no other.
    let all = told(&world);
    let types: Vec<_> = all.iter().map(|it| text(&it["type"])).collect();
    assert_eq!((types[0], types[types.len() - 1]), ("milestone", "ending"));
    let titles: Vec<_> = all.iter().map(|it| text(&it["data"]["title"])).collect();
    let at = |title| titles.iter().position(|it| *it == title).expect(title);
    assert!(at("Task 1 is merged") < at("A gate waits for a person"));
    assert!(at("A gate waits for a person") < at("Task 2 is merged"));
    assert_eq!(
        all[at("A gate waits for a person")]["data"]["ask"]["risks"][0],
        "migration"
    );

    // Its place outlives the store and the notifier. Back up, it refuses its first and its third request.
    let freed = world.subcrew(&["gc", "--older-than", "0s"]);
    freed.exits(0).says("blobs");
    world.crash();
    let receiver = Receiver::start(
        &address,
        |_, count| if count == 0 || count == 2 { 503 } else { 204 },
    );
    world.subcrew(&["up"]).exits(0);
    until("the receiver has the ending", || {
        receiver
            .at("/hook")
            .last()
            .is_some_and(|it| it.json()["type"] == "ending")
    });
    let requests = receiver.at("/hook");
    requests.iter().for_each(assert_signed);
    assert_eq!(requests[0].body, requests[1].body);
    let taken = requests.iter().filter(|it| it.status == 204);
    let mut taken: Vec<_> = taken.map(Received::json).collect();
    // At least once.
    taken.dedup();
    assert_eq!(taken, all);
}

#[test]
fn chats_get_the_types_and_projects_that_they_ask_for() {
    let (world, network) = (World::new(), Network::reserve());
    let address = format!("{}:8080", network.address(1));
    let chats = Receiver::start(&address, |_, _| 200);
    notify(
        &world,
        &format!(
            "[endpoints.slack]\nkind = 'slack'\nurl = 'http://{address}/slack'\ntypes = ['ask', 'ending']\n\
             [endpoints.discord]\nkind = 'discord'\nurl = 'http://{address}/discord?thread_id=7'\ntypes = ['ending']\n\
             [endpoints.other]\nkind = 'slack'\nurl = 'http://{address}/other'\nprojects = ['another']\n"
        ),
    );
    world.write("plan.md", &plan(1, false).replace("Part 1", "<!channel>"));
    approve(
        &world,
        &world.subcrew(&["run", "plan.md", "--json"]).exits(3).json(),
    );
    world.wait(0);
    until("both chats have the ending", || {
        chats.at("/slack").len() == 2 && !chats.at("/discord").is_empty()
    });

    let (slack, discord) = (chats.at("/slack")[0].json(), chats.at("/discord")[0].json());
    let ask = text(&slack["text"]);
    assert!(
        ask.starts_with("A plan waits") && ask.contains("&lt;!channel&gt;"),
        "{ask}"
    );
    assert!(text(&discord["content"]).starts_with("The run has succeeded"));
    assert_eq!(chats.at("/discord")[0].query, "thread_id=7&wait=true");
    assert!(chats.at("/other").is_empty());
}

#[test]
fn a_faulty_file_is_named_and_nothing_starts() {
    let world = World::new();
    notify(&world, "[endpoints.mail]\nkind = 'mail'");
    let said = world.subcrew(&["run", "plan.md", "--yes"]).exits(2);
    said.says("notify.toml")
        .says("\"mail\"")
        .says("webhook, slack");
}
