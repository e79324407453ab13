//! The seccomp filters: which system calls are refused, and which wait for the guard.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;

use libc::c_long;
use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule};

use super::calls;

/// A system call that changes or asks about a file without opening it, and the places of its arguments.
pub(super) struct PathCall {
    pub number: c_long,
    pub folder: Option<usize>,
    /// `None`: the handle in `folder` is the file.
    pub path: Option<usize>,
    pub follows: Follows,
    /// For a call that only asks what is permitted: where its question stands.
    pub question: Option<usize>,
}

/// Whether a call follows a symbolic link at the end of its path.
#[derive(Clone, Copy)]
pub(super) enum Follows {
    Yes,
    No,
    /// Unless the flags in this place say otherwise.
    ByFlags(usize),
}

/// These have the same numbers on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

const fn plain(number: c_long, follows: Follows, question: Option<usize>) -> PathCall {
    PathCall {
        number,
        folder: None,
        path: Some(0),
        follows,
        question,
    }
}

const fn at(number: c_long, follows: Follows, question: Option<usize>) -> PathCall {
    PathCall {
        number,
        folder: Some(0),
        path: Some(1),
        follows,
        question,
    }
}

const fn by_handle(number: c_long) -> PathCall {
    PathCall {
        path: None,
        ..at(number, Follows::Yes, None)
    }
}

/// Calls that may concern a terminal or shared memory, each with the place of its path. An `open` has
/// its flags in the next place, and a `link` has its new path as many places on again.
pub(super) const OPENS: &[(c_long, usize)] = &[
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 0),
    (libc::SYS_openat, 1),
];
#[cfg(target_arch = "x86_64")]
pub(super) const LINK_AND_UNLINK: ([c_long; 2], usize) = ([libc::SYS_link, libc::SYS_unlink], 0);
#[cfg(not(target_arch = "x86_64"))]
pub(super) const LINK_AND_UNLINK: ([c_long; 2], usize) =
    ([libc::SYS_linkat, libc::SYS_unlinkat], 1);

pub(super) const PATH_CALLS: &[PathCall] = &[
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_access, Follows::Yes, Some(1)),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_chmod, Follows::Yes, None),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_chown, Follows::Yes, None),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_lchown, Follows::No, None),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_utime, Follows::Yes, None),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_utimes, Follows::Yes, None),
    plain(libc::SYS_setxattr, Follows::Yes, None),
    plain(libc::SYS_lsetxattr, Follows::No, None),
    plain(libc::SYS_removexattr, Follows::Yes, None),
    plain(libc::SYS_lremovexattr, Follows::No, None),
    at(libc::SYS_faccessat, Follows::Yes, Some(2)),
    at(libc::SYS_faccessat2, Follows::ByFlags(3), Some(2)),
    at(libc::SYS_fchmodat, Follows::Yes, None),
    at(libc::SYS_fchownat, Follows::ByFlags(4), None),
    at(libc::SYS_utimensat, Follows::ByFlags(3), None),
    by_handle(libc::SYS_fchmod),
    by_handle(libc::SYS_fchown),
    by_handle(libc::SYS_fsetxattr),
    by_handle(libc::SYS_fremovexattr),
    at(FCHMODAT2, Follows::ByFlags(3), None),
    at(SETXATTRAT, Follows::ByFlags(2), None),
    at(REMOVEXATTRAT, Follows::ByFlags(2), None),
];

/// A system call, and the conditions that must all hold. With none, it always matches.
type Match = (
    c_long,
    Vec<(
        usize,
        seccompiler::SeccompCmpArgLen,
        seccompiler::SeccompCmpOp,
        u64,
    )>,
);

/// For both sandboxes: the kernel's key rings, and the sockets to a virtual machine's host.
pub(super) fn refuse_side_doors() -> io::Result<()> {
    let refused = vec![
        (libc::SYS_add_key, vec![]),
        (libc::SYS_keyctl, vec![]),
        (libc::SYS_request_key, vec![]),
        (
            libc::SYS_socket,
            vec![(0, Dword, Eq, libc::AF_VSOCK as u64)],
        ),
    ];
    answer(refused, libc::ENOSYS)
}

/// Returns the stream on which the guard gets the calls that it must judge.
pub(super) fn pass_to_guard() -> io::Result<OwnedFd> {
    // These would get round the guard. Programs do without them on older kernels too.
    answer(
        vec![
            (libc::SYS_io_uring_setup, vec![]),
            (libc::SYS_pidfd_open, vec![]),
        ],
        libc::ENOSYS,
    )?;
    // The guard could no longer read such a process's arguments.
    let undumpable = vec![
        (0, Dword, Eq, libc::PR_SET_DUMPABLE as u64),
        (1, Dword, Eq, 0),
    ];
    answer(vec![(libc::SYS_prctl, undumpable)], 0)?;

    let is_not = |family: i32| (0, Dword, Ne, family as u64);
    let mut passed: Vec<Match> = vec![
        (
            libc::SYS_socket,
            vec![is_not(libc::AF_UNIX), is_not(libc::AF_NETLINK)],
        ),
        (libc::SYS_connect, vec![]),
        (libc::SYS_sendto, vec![(4, Qword, Ne, 0)]),
        (libc::SYS_sendmsg, vec![]),
        (libc::SYS_sendmmsg, vec![]),
        (libc::SYS_kill, vec![]),
    ];
    passed.extend(PATH_CALLS.iter().map(|call| {
        let writing = libc::W_OK as u64;
        let asks = call
            .question
            .map(|place| (place, Dword, MaskedEq(writing), writing));
        (call.number, Vec::from_iter(asks))
    }));
    passed.push((libc::SYS_ioctl, vec![(1, Dword, Eq, libc::TIOCGPTPEER)]));
    passed.extend(LINK_AND_UNLINK.0.map(|number| (number, vec![])));
    // No other kind of `open` is used for either, and most files are opened without these flags.
    for (number, path) in OPENS {
        let cases = [
            (libc::O_ACCMODE, libc::O_RDWR),
            (libc::O_NOFOLLOW | libc::O_DIRECTORY, libc::O_NOFOLLOW),
        ];
        passed.extend(cases.map(|(mask, flags)| {
            (
                *number,
                vec![(path + 1, Dword, MaskedEq(mask as u64), flags as u64)],
            )
        }));
    }
    // The compiler has no action for a listener, so another one is replaced.
    let mut program = compile(passed, SeccompAction::Trace(0))?;
    let returns = (libc::BPF_RET | libc::BPF_K) as u16;
    for step in &mut program {
        if step.code == returns && step.k == libc::SECCOMP_RET_TRACE {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    calls::install(&program)
}

fn answer(matches: Vec<Match>, error: i32) -> io::Result<()> {
    let program = compile(matches, SeccompAction::Errno(error as u32))?;
    seccompiler::apply_filter(&program).map_err(io::Error::other)
}

fn compile(matches: Vec<Match>, action: SeccompAction) -> io::Result<BpfProgram> {
    let build = || {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        for (number, conditions) in matches {
            let conditions = conditions.into_iter();
            let conditions = conditions.map(|(place, size, test, value)| {
                SeccompCondition::new(place as u8, size, test, value)
            });
            let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
            let rule = (!conditions.is_empty()).then(|| SeccompRule::new(conditions));
            rules.entry(number).or_default().extend(rule.transpose()?);
        }
        let architecture = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(rules, SeccompAction::Allow, action, architecture)?.try_into()
    };
    build().map_err(|error: seccompiler::BackendError| io::Error::other(error))
}
