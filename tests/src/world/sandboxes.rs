//! Machines on which a sandbox cannot start.

use std::{fs, os::unix::fs::PermissionsExt};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::World;

/// Has bubblewrap fail as it does in a container, or under Ubuntu's AppArmor.
const REFUSED: &str =
    "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n";
/// The same on every architecture.
const LANDLOCK_CREATE_RULESET: i64 = 444;

impl World {
    pub fn without_bubblewrap(&mut self) {
        let folder = self.path("no-bubblewrap");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("bwrap"), REFUSED).unwrap();
        fs::set_permissions(folder.join("bwrap"), PermissionsExt::from_mode(0o755)).unwrap();
        self.set(
            "PATH",
            &format!("{}:{}", folder.display(), self.env["PATH"]),
        );
    }
}

/// From now on, this thread and all that it starts seem to run on a kernel without Landlock.
pub fn without_landlock() {
    let missing = SeccompAction::Errno(rustix::io::Errno::NOSYS.raw_os_error() as u32);
    let (calls, architecture) = ([(LANDLOCK_CREATE_RULESET, vec![])], std::env::consts::ARCH);
    let filter = SeccompFilter::new(
        calls.into(),
        SeccompAction::Allow,
        missing,
        architecture.try_into().unwrap(),
    );
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}
