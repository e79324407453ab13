//! Who may call the board, over plain HTTP.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use subcrew_tests::world::{Cluster, World, text};

/// What `subcrew board` printed.
struct Board {
    host: String,
    project: String,
    token: String,
}

impl Board {
    fn of(world: &World) -> Self {
        let address = world.subcrew(&["board"]).exits(0).stdout;
        let address = address.trim_end().strip_prefix("http://").unwrap();
        let (host, query) = address.split_once("/?project=").unwrap();
        let (project, token) = query.split_once("&token=").unwrap();
        let [host, project, token] = [host, project, token].map(String::from);
        Self {
            host,
            project,
            token,
        }
    }

    /// The whole response. `headers` may replace the usual `Host`.
    fn send(&self, line: &str, headers: &[&str], body: &str) -> String {
        let mut request = format!("{line} HTTP/1.1\r\nConnection: close\r\n");
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            request += &format!("Host: {}\r\n", self.host);
        }
        request.extend(headers.iter().map(|header| format!("{header}\r\n")));
        let length = body.len();
        request +=
            &format!("Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}");
        let mut connection = TcpStream::connect(&self.host).unwrap();
        connection.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        connection.read_to_string(&mut response).unwrap();
        response
    }

    fn page(&self, token: &str, headers: &[&str]) -> u16 {
        status(&self.send(&format!("GET /?token={token}"), headers, ""))
    }

    fn read(&self, token: &str, headers: &[&str]) -> u16 {
        self.call(
            "ListRuns",
            token,
            headers,
            &format!(r#"{{"project": "{}"}}"#, self.project),
        )
    }

    fn post(&self, token: &str) -> u16 {
        let project = &self.project;
        let body = format!(r#"{{"project": "{project}", "topic": "a", "body": "b"}}"#);
        self.call("CreateMessage", token, &[], &body)
    }

    fn call(&self, name: &str, token: &str, headers: &[&str], body: &str) -> u16 {
        let bearer = format!("Authorization: Bearer {token}");
        let headers = [headers, &[&bearer]].concat();
        status(&self.send(&format!("POST /board/api/{name}"), &headers, body))
    }
}

fn status(response: &str) -> u16 {
    response.split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn the_board_needs_a_token_its_own_host_and_its_own_origin() {
    let world = World::new();
    let board = Board::of(&world);
    let token = &board.token;
    for (token, expected) in [(&**token, 200), ("", 401), ("wrong", 401)] {
        assert_eq!(
            [
                board.page(token, &[]),
                board.read(token, &[]),
                board.post(token)
            ],
            [expected; 3]
        );
    }
    assert_eq!(
        status(&board.send("POST /board/api/ListRuns", &[], "{}")),
        401
    );

    let own = format!("Origin: http://{}", board.host);
    for (headers, expected) in [
        (&[&*own][..], 200),
        (&["Host: LocalHost:9", "Origin: http://localhost:9"], 200),
        (&["Host: [::1]:9"], 200),
        (&["Host: other.test"], 403),
        (&["Host: other.test", "Origin: http://other.test"], 403),
        (&["Host: 127.0.0.1.other.test"], 403),
        (&["Origin: http://127.0.0.1:9"], 403),
        (&["Origin: null"], 403),
    ] {
        assert_eq!(
            [board.page(token, headers), board.read(token, headers)],
            [expected; 2],
            "{headers:?}"
        );
    }
    for path in ["/", "/board/main.js"] {
        let response = board.send(&format!("GET {path}"), &[], "");
        assert!(
            response.contains("content-security-policy: default-src 'none'; script-src 'self';")
        );
    }
    assert_eq!(
        status(&board.send("GET /board/..%2FCargo.toml", &[], "")),
        404
    );

    // A token's limits are those that it has over gRPC.
    let issue = world
        .subcrew(&["issues", "create", "Mine", "--json"])
        .json();
    let scoped = world
        .subcrew(&["issues", "token", text(&issue["id"])])
        .stdout;
    assert_eq!(
        [board.read(scoped.trim(), &[]), board.post(scoped.trim())],
        [200, 403]
    );
    assert_eq!(
        board.call("ListRuns", token, &[], r#"{"project": "another"}"#),
        403
    );
}

#[test]
fn a_cluster_names_its_hosts_and_its_admin_token_stays_out_of_the_browser() {
    let mut world = World::new();
    world.set("SUBCREW_BOARD_HOSTS", "one.test, Two.test");
    let _cluster = Cluster::start(&mut world);
    let board = Board::of(&world);
    assert_ne!(board.token, world.env["SUBCREW_TOKEN"]);
    let viewer = world
        .subcrew(&["admin", "token", "create", "viewer", "--role", "viewer"])
        .exits(0);
    let viewer = viewer.stdout.trim();
    world.set("SUBCREW_TOKEN", viewer);
    assert_eq!(Board::of(&world).token, viewer);
    assert_eq!([board.read(viewer, &[]), board.post(viewer)], [200, 403]);
    assert_eq!(
        board.read(
            &board.token,
            &["Host: two.test", "Origin: https://two.test"]
        ),
        200
    );
    assert_eq!(board.read(&board.token, &["Host: three.test"]), 403);
}

#[test]
fn only_a_token_gets_the_seal() {
    let world = World::new();
    let board = Board::of(&world);
    let request = format!(r#"{{"project": "{}"}}"#, board.project);
    let has_seal = |path: &str, token: &str| {
        let authorization = format!("Authorization: Bearer {token}");
        let response = board.send(&format!("POST {path}"), &[&authorization], &request);
        response.contains("subcrew-seal")
    };
    assert!(has_seal("/board/api/ListRuns", &board.token));
    assert!(!has_seal("/board/api/ListRuns", "wrong"));
    assert!(!has_seal("/board/proof", "wrong"));
}
