//! The size of a request as it travels, sent with curl.

use std::fs;

use serde_json::json;
use subcrew_tests::world::{Outcome, Started, World};

use super::{MIB, filler, grpc::Gateway, log};

fn post(gateway: &Gateway, path: &str, options: &[&str], body: &[u8]) -> Outcome {
    let file = gateway.world.path("request");
    fs::write(&file, body).unwrap();
    let mut curl = gateway.world.command("curl", options);
    curl.args(["-sSi", "--data-binary", &format!("@{}", file.display())]);
    curl.args(["-H", &format!("authorization: Bearer {}", gateway.token)]);
    curl.arg(format!("http://{}/{path}", gateway.address));
    Started::new(curl).wait()
}

/// A gRPC frame that announces `bytes`.
fn heading(bytes: usize) -> Vec<u8> {
    [&[0][..], &(bytes as u32).to_be_bytes()].concat()
}

/// An empty request of that size: all of it is one field, 15, which no version knows.
fn padded(bytes: usize) -> Vec<u8> {
    let rest = bytes - 5;
    let length =
        [0, 7, 14, 21].map(|shift| ((rest >> shift) as u8 & 0x7f) | (u8::from(shift < 21) << 7));
    [
        &heading(bytes)[..],
        &[(15 << 3) | 2],
        &length,
        &vec![0; rest],
    ]
    .concat()
}

#[test]
fn a_request_past_its_size_is_refused_before_it_is_sent() {
    let world = World::new();
    let gateway = Gateway::of(&world);
    let grpc = [
        "--http2-prior-knowledge",
        "-H",
        "content-type: application/grpc",
    ];
    for (method, limit) in [
        ("AdminService/ListTokens", 8 * MIB),
        ("SubcrewService/GetInfo", 128 * MIB),
    ] {
        let call = |body: &[u8]| post(&gateway, &format!("subcrew.v1.{method}"), &grpc, body);
        call(&padded(limit)).says("grpc-status: 0");
        let refused = call(&heading(limit + 1));
        refused.says("grpc-status: 11").says(&limit.to_string());
    }
}

#[test]
fn the_web_board_takes_the_largest_message_and_names_its_own_limit() {
    let world = World::new();
    let gateway = Gateway::of(&world);
    let send = |bytes| {
        let body = json!({"project": gateway.project, "topic": "large", "body": filler(bytes)});
        let body = body.to_string();
        let options = ["-H", "content-type: application/json"];
        post(
            &gateway,
            "board/api/CreateMessage",
            &options,
            body.as_bytes(),
        )
    };
    let before = log(&world);
    send(8 * MIB)
        .says("HTTP/1.1 413")
        .says("the request is over 8 MiB");
    send(4 * MIB + 1)
        .says("HTTP/1.1 400")
        .says("the message is over 4 MiB");
    assert_eq!(log(&world), before);
    send(4 * MIB).says("HTTP/1.1 200");
}
