//! A machine of the cluster: a network namespace on a bridge, and a small disk.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::Command,
};

use subcrew_tests::world::{Started, World};

use crate::disk::Disk;

const NETWORK: &str = "10.74.50";
const DISK: &str = "256m";
const FILLER: &str = "filler";

pub struct Machine {
    pub name: &'static str,
    pub address: String,
    pub disk: PathBuf,
    /// Absent if its disk is in memory, and loses nothing.
    pub device: Option<Disk>,
    namespace: PathBuf,
}

#[track_caller]
pub fn sh(script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]);
    Started::new(shell).wait().exits(0);
}

/// Makes the switch between the machines. Users are on it too, and have no other network.
pub fn lay_network() {
    sh(&format!(
        "ip link set dev lo up
         ip link add name switch address 02:00:00:00:00:01 up type bridge
         ip address add {NETWORK}.254/24 dev switch"
    ));
}

impl Machine {
    pub fn new(world: &World, name: &'static str, number: usize, loses_power: bool) -> Self {
        let disk = world.path(&format!("disks/{name}"));
        let machine = Self {
            name,
            address: format!("{NETWORK}.{number}"),
            device: loses_power.then(|| Disk::over(&disk)),
            disk,
            namespace: world.path(&format!("{name}.net")),
        };
        let (disk, namespace) = (machine.disk.display(), machine.namespace.display());
        let address = &machine.address;
        if !loses_power {
            sh(&format!(
                "mkdir -p {disk} && mount -t tmpfs -o size={DISK} {name} {disk}"
            ));
        }
        sh(&format!(
            "touch {namespace} && unshare --net={namespace} true
             ip link add name to-{name} up master switch type veth peer name eth0 netns {namespace}
             nsenter --net={namespace} sh -ec 'ip link set dev lo up
                 ip address add {address}/24 dev eth0; ip link set dev eth0 up'"
        ));
        machine
    }

    /// A program that becomes the process which is started.
    pub fn command(&self, world: &World, program: impl AsRef<OsStr>) -> Command {
        let mut command = world.command("nsenter", &[]);
        command.arg(format!("--net={}", self.namespace.display()));
        command.arg(program).current_dir(&self.disk);
        command.envs(
            self.device
                .iter()
                .map(|it| ("SUBCREW_BOOT_ID_FILE", &it.boot_id)),
        );
        command
    }

    /// Its link stays up, so packets vanish and nobody is told.
    pub fn cut_off(&self) {
        sh(&format!("ip link set dev to-{} nomaster", self.name));
    }

    pub fn reconnect(&self) {
        sh(&format!("ip link set dev to-{} master switch", self.name));
    }

    /// It is first made to shrink, because writing all of it would take long.
    pub fn fill_disk(&self) {
        let disk = self.disk.display();
        let small = format!("$(($(df -k --output=used {disk} | tail -n 1) + 512))k");
        sh(&format!(
            "until mount -o remount,size={small} {disk}; do :; done"
        ));
        let mut filler = File::create(self.disk.join(FILLER)).unwrap();
        let filled = io::copy(&mut io::repeat(0), &mut filler);
        assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    }

    pub fn free_disk(&self) {
        fs::remove_file(self.disk.join(FILLER)).unwrap();
        sh(&format!(
            "mount -o remount,size={DISK} {}",
            self.disk.display()
        ));
    }

    /// The ids and arguments of the live processes on it.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let namespace = fs::metadata(&self.namespace).unwrap().ino();
        let process = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let is_here = fs::metadata(entry.path().join("ns/net")).ok()?.ino() == namespace;
            let arguments = is_here.then(|| fs::read(entry.path().join("cmdline")))?;
            let arguments = String::from_utf8_lossy(&arguments.ok()?).replace('\0', " ");
            Some((pid, arguments))
        };
        let all = fs::read_dir("/proc").unwrap().flatten();
        all.filter_map(process).collect()
    }
}
