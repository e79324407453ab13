//! The machine's sockets, as `/proc/net` lists them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

const LISTENING: &str = "0A";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Protocol {
    Tcp,
    Udp,
}

struct Row {
    port: u16,
    peer_port: u16,
    is_listening: bool,
    user: u32,
    inode: u64,
}

/// The rows of a table, read as they are needed. One for IPv6 may not exist.
fn rows(table: &str) -> io::Result<impl Iterator<Item = Row> + use<>> {
    let file = match File::open(Path::new("/proc/net").join(table)) {
        Err(_) if table.ends_with('6') => None,
        file => Some(file?),
    };
    let lines = file
        .into_iter()
        .flat_map(|file| BufReader::new(file).lines());
    Ok(lines.map_while(Result::ok).filter_map(|line| {
        let fields = Vec::from_iter(line.split_whitespace());
        let port =
            |field: usize| u16::from_str_radix(fields.get(field)?.split_once(':')?.1, 16).ok();
        Some(Row {
            port: port(1)?,
            peer_port: port(2)?,
            is_listening: *fields.get(3)? == LISTENING,
            user: fields.get(7)?.parse().ok()?,
            inode: fields.get(9)?.parse().ok()?,
        })
    }))
}

/// The inodes of the sockets that would get what is sent to this port.
pub(super) fn servers(protocol: Protocol, port: u16) -> io::Result<Vec<u64>> {
    let mut found = Vec::new();
    for table in match protocol {
        Protocol::Tcp => ["tcp", "tcp6"],
        Protocol::Udp => ["udp", "udp6"],
    } {
        // The listeners come first, and the rest is slow to list.
        let serving = rows(table)?.take_while(|row| protocol == Protocol::Udp || row.is_listening);
        found.extend(serving.filter(|row| row.port == port).map(|row| row.inode));
    }
    Ok(found)
}

pub(crate) fn is_listened_on(port: u16) -> bool {
    servers(Protocol::Tcp, port).is_ok_and(|servers| !servers.is_empty())
}

/// Whether another user of this machine has connected from the one port of its loopback to the other.
pub(crate) fn is_another_users(from: u16, to: u16) -> bool {
    let mut all = ["tcp", "tcp6"].into_iter().flat_map(rows).flatten();
    let client = all.find(|row| (row.port, row.peer_port) == (from, to) && row.inode != 0);
    client.is_some_and(|client| client.user != rustix::process::geteuid().as_raw())
}

/// The inodes of the sockets that have this name outside the file system.
pub(super) fn abstract_servers(name: &[u8]) -> Vec<u64> {
    let shown = name
        .iter()
        .map(|byte| if *byte == 0 { b'@' } else { *byte });
    let ending = format!(" @{}", String::from_utf8_lossy(&Vec::from_iter(shown)));
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let rows = table.lines().filter(|line| line.ends_with(&ending));
    rows.filter_map(|row| row.split_whitespace().nth(6)?.parse().ok())
        .collect()
}

/// The inode in a link of `/proc/PID/fd`, if it names a socket.
pub(super) fn inode(handle: &Path) -> Option<u64> {
    let number = handle
        .to_str()?
        .strip_prefix("socket:[")?
        .strip_suffix(']')?;
    number.parse().ok()
}
