//! The launching side: starts a keeper, feeds it, and reads the tree's output.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::Duration;

use rustix::process::Pid;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::keeper::{self, Report};
use super::{Exit, Launch, Ran, locate, lock};
use crate::containment::Containment;
use crate::{Kind, variable};

const CHUNK: usize = 64 << 10;
/// No pipe holds more chunks than this.
const CHUNKS_IN_A_PIPE: usize = 16;
/// How much of the output's end is searched for what the sandbox has blocked.
const SEARCHED: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

pub enum Wiring {
    /// No input, and stderr arrives as `Stream::Out`, in the order of writing.
    Merged,
    Separate {
        /// The program starts with the first piece, and its stdin closes when this does.
        input: mpsc::UnboundedReceiver<Vec<u8>>,
    },
}

/// Runs a launch under a keeper, and in its sandbox. `chunks` must be read until it closes.
pub async fn supervise(
    mut launch: Launch,
    wiring: Wiring,
    timeout: Option<Duration>,
    chunks: mpsc::Sender<(Stream, Vec<u8>)>,
    cancel: &CancellationToken,
) -> io::Result<Ran> {
    launch.dir = std::path::absolute(&launch.dir)?;
    if !launch.dir.is_dir() {
        let cause = format!("the folder {} does not exist", launch.dir.display());
        return Err(io::Error::new(io::ErrorKind::NotFound, cause));
    }
    launch.argv[0] = locate(&launch.argv, &launch.env, &launch.dir)?.into();
    let mut contained = None;
    if let Some(sandbox) = launch.sandbox.take()
        && let Some(kind) = sandbox.kind().await?
    {
        contained = Some(Containment::new(&mut launch, sandbox, kind, None).await?);
    }
    let (sender, mut passing) = mpsc::channel::<(Stream, Vec<u8>)>(1);
    let pass_on = async move {
        let mut end = VecDeque::<u8>::new();
        while let Some(chunk) = passing.recv().await {
            end.extend(&chunk.1);
            end.drain(..end.len().saturating_sub(SEARCHED));
            let _ = chunks.send(chunk).await;
        }
        Vec::from(end)
    };
    let kept = keep(launch, contained.as_ref(), wiring, timeout, sender, cancel);
    let (exit, end) = tokio::join!(kept, pass_on);
    let blocked = contained.map(|it| it.blocked(&String::from_utf8_lossy(&end)));
    Ok(Ran {
        exit: exit?,
        blocked: blocked.unwrap_or_default(),
    })
}

pub(crate) async fn keep(
    launch: Launch,
    contained: Option<&Containment>,
    wiring: Wiring,
    timeout: Option<Duration>,
    chunks: mpsc::Sender<(Stream, Vec<u8>)>,
    cancel: &CancellationToken,
) -> io::Result<Exit> {
    if cancel.is_cancelled() {
        return Ok(Exit::Cancelled);
    }
    let (out, out_end) = io::pipe()?;
    let (input, err, err_end) = match wiring {
        Wiring::Merged => (mpsc::unbounded_channel().1, None, out_end.try_clone()?),
        Wiring::Separate { input } => {
            let (err, err_end) = io::pipe()?;
            (input, Some(err), err_end)
        }
    };
    let (control, control_end) = std::os::unix::net::UnixStream::pair()?;
    control.set_nonblocking(true)?;
    let control = UnixStream::from_std(control)?;
    let keeper = keeper_command(&launch, contained)?
        .stdin(OwnedFd::from(control_end))
        .stdout(out_end)
        .stderr(err_end)
        .spawn()
        .map_err(|e| io::Error::new(e.kind(), format!("cannot start a process: {e}")))?;

    let gone = CancellationToken::new();
    let watch = async {
        let _on_return = gone.drop_guard_ref();
        match watch(keeper, control, contained, input, timeout, cancel).await? {
            Some(exit) => Ok(exit),
            None => {
                lock::end_abandoned(&launch.lock).await?;
                Err(io::Error::other("the process's keeper was killed"))
            }
        }
    };
    let (exit, out, err) = tokio::join!(
        watch,
        pump(Some(out), Stream::Out, &chunks, &gone),
        pump(err, Stream::Err, &chunks, &gone),
    );
    out.and(err).and(exit)
}

fn keeper_command(launch: &Launch, contained: Option<&Containment>) -> io::Result<Command> {
    let mut command = Command::new(own_binary()?);
    command
        .arg0("subcrew-keeper")
        .arg(keeper::FLAG)
        .arg(std::path::absolute(&launch.lock)?);
    match contained {
        None => command.args([keeper::BARE, ""]),
        Some(contained) => command
            .arg(match contained.kind {
                Kind::Bubblewrap => keeper::WRAPPED,
                Kind::Landlock => keeper::RESTRICTED,
            })
            .arg(contained.scratch())
            .args(&contained.wrapper)
            .arg(keeper::FIRST_PROCESS),
    };
    command
        .args(&launch.argv)
        .current_dir(&launch.dir)
        .env_clear()
        .envs(launch.env.iter().cloned())
        .env(lock::MARKER, uuid::Uuid::new_v4().to_string());
    if variable(&launch.env, "PWD").is_some() {
        command.env("PWD", &launch.dir);
    }
    Ok(command)
}

fn own_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        // Still this very program after an upgrade has replaced its file.
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}

/// Waits for the keeper to exit. `None`: it died without a report, and may have left its tree.
async fn watch(
    mut keeper: Child,
    mut control: UnixStream,
    contained: Option<&Containment>,
    mut input: mpsc::UnboundedReceiver<Vec<u8>>,
    timeout: Option<Duration>,
    cancel: &CancellationToken,
) -> io::Result<Option<Exit>> {
    let pid = keeper.id().and_then(|pid| Pid::from_raw(pid as i32));
    let mut served = std::pin::pin!(async {
        match contained.zip(pid) {
            Some((contained, keeper)) => contained.serve(keeper).await,
            None => std::future::pending().await,
        }
    });
    let mut fault = None;
    let feed = async {
        // If the keeper does not take its input, its report says why.
        let _ = feed(&mut control, &mut input).await;
        std::future::pending().await
    };
    let stopped = tokio::select! {
        biased;
        _ = keeper.wait() => None,
        never = feed => never,
        error = &mut served => {
            fault = Some(error);
            None
        }
        () = cancel.cancelled() => Some(Exit::Cancelled),
        () = tokio::time::sleep(timeout.unwrap_or(Duration::MAX)) => Some(Exit::TimedOut),
    };
    let _ = control.shutdown().await;
    keeper.wait().await?;
    fault.map_or(Ok(()), Err)?;
    let mut report = Vec::new();
    // A socket closed with unread input ends in an error, after the report.
    let _ = control.read_to_end(&mut report).await;
    Ok(Some(match (serde_json::from_slice(&report), stopped) {
        (Err(_), _) => return Ok(None),
        (Ok(_), Some(exit)) => exit,
        (Ok(Report::Code(code)), None) => Exit::Code(code),
        (Ok(Report::Signal(signal)), None) => Exit::Signal(signal),
        (Ok(Report::Stopped), None) => Exit::Signal(rustix::process::Signal::TERM.as_raw()),
        (Ok(Report::Failed(cause)), None) => return Err(io::Error::other(cause)),
    }))
}

async fn feed(
    control: &mut UnixStream,
    input: &mut mpsc::UnboundedReceiver<Vec<u8>>,
) -> io::Result<()> {
    while let Some(piece) = input.recv().await {
        if !piece.is_empty() {
            control.write_u64(piece.len() as u64).await?;
            control.write_all(&piece).await?;
        }
    }
    control.write_u64(0).await
}

async fn pump(
    pipe: Option<io::PipeReader>,
    stream: Stream,
    chunks: &mpsc::Sender<(Stream, Vec<u8>)>,
    gone: &CancellationToken,
) -> io::Result<()> {
    let Some(pipe) = pipe else { return Ok(()) };
    let mut pipe = pipe::Receiver::from_owned_fd(pipe.into())?;
    let mut buffer = vec![0; CHUNK];
    while let Some(read) = gone.run_until_cancelled(pipe.read(&mut buffer)).await {
        match read? {
            0 => return Ok(()),
            size => drop(chunks.send((stream, buffer[..size].to_vec())).await),
        }
    }
    // The pipe may never close: a program can hand it to a server outside the tree, as ssh does.
    for _ in 0..CHUNKS_IN_A_PIPE {
        let Ok(size @ 1..) = rustix::io::read(&pipe, &mut buffer[..]) else {
            break;
        };
        let _ = chunks.send((stream, buffer[..size].to_vec())).await;
    }
    Ok(())
}
