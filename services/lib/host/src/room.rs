//! Free space.

use std::path::Path;

/// Whether the disk that holds `dir` has less than `bytes` free. One that does not tell has room.
pub fn lacks_room(dir: &Path, bytes: u64) -> bool {
    rustix::fs::statvfs(dir)
        .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < bytes)
}
