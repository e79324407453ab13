//! Telling one start of this machine from the next.

use std::{env, fs, process::Command};

/// Empty on a system that does not say. A test names its own file in `SUBCREW_BOOT_ID_FILE`.
pub fn boot_id() -> String {
    let file = env::var_os("SUBCREW_BOOT_ID_FILE");
    let id = fs::read(file.unwrap_or("/proc/sys/kernel/random/boot_id".into())).or_else(|_| {
        let mut sysctl = Command::new("/usr/sbin/sysctl");
        let printed = sysctl.args(["-n", "kern.bootsessionuuid"]).output();
        printed.map(|it| it.stdout)
    });
    String::from_utf8_lossy(id.unwrap_or_default().trim_ascii()).into_owned()
}
