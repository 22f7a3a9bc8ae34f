//! Runs jobs by way of a supervisor, and serves the proxy that is their only way out.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net;
use std::pin::pin;
use std::thread;

use futures_util::future::select;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream};
use tokio::process::ChildStderr;
use tokio::sync::{Mutex, OnceCell, oneshot};

use super::job::{Job, Report, SET_ASIDE};
use super::{passing, supervisor};
use crate::egress::Egress;
use crate::process::{Process, Program};
use crate::sandbox::SandboxError;

/// A command can reach its supervisor, so what comes from there has a bound too.
const LONGEST_MESSAGE: u64 = 1 << 20;

/// Dropping it ends every command that it started.
#[derive(Debug)]
pub(super) struct Station {
    channel: UnixStream,
    errors: Mutex<ChildStderr>,
    /// What the supervisor or its sandbox wrote before it ended.
    last_words: OnceCell<String>,
    process: Process,
    _proxy: Option<oneshot::Sender<()>>,
}

impl Station {
    /// `program` is the supervisor, in its sandbox if it has one.
    pub(super) fn start(program: &Program, egress: Option<Egress>) -> io::Result<Self> {
        let (ours, theirs) = net::UnixStream::pair()?;
        let (process, errors) = Process::start_with_input(program, OwnedFd::from(theirs).into())?;
        let proxy = egress.map(|egress| serve(egress, ours.try_clone()?)).transpose()?;
        let channel = supervisor::stream(ours)?;
        Ok(Self { channel, errors: errors.into(), last_words: OnceCell::new(), process, _proxy: proxy })
    }

    /// The outer error is a sandbox that never started.
    pub(super) async fn run(&self, job: Job) -> Result<Report, SandboxError> {
        let exchanged = self.exchange(&job).await;
        let notes = self.process.check_folder().join("; ");
        match exchanged {
            Ok(report) if notes.is_empty() => return Ok(report),
            Ok(Ok(Value::Object(mut report))) => {
                report.insert(SET_ASIDE.into(), notes.into());
                return Ok(Ok(report.into()));
            }
            Ok(report) => return Ok(Err(format!("{} {notes}", report.err().unwrap_or_default()))),
            Err(_) => {}
        }
        let words = self.last_words.get_or_init(|| self.read_errors()).await;
        let failure = format!("the process that runs your commands has ended, and they with it. {words} {notes}");
        SandboxError::in_output(words).map_or(Ok(Err(failure.trim_end().into())), Err)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.last_words.initialized()
    }

    async fn exchange(&self, job: &Job) -> io::Result<Report> {
        let ((mut ours, theirs), mut report) = (UnixStream::pair()?, Vec::new());
        passing::send(&self.channel, theirs).await?;
        ours.write_all(format!("{}\n", serde_json::to_string(job)?).as_bytes()).await?;
        ours.take(LONGEST_MESSAGE).read_to_end(&mut report).await?;
        Ok(serde_json::from_slice(&report)?)
    }

    async fn read_errors(&self) -> String {
        // One that is somehow still there ends at this, and so closes the pipe.
        let _ = rustix::net::shutdown(&self.channel, rustix::net::Shutdown::Both);
        let mut words = Vec::new();
        let _ = (&mut *self.errors.lock().await).take(LONGEST_MESSAGE).read_to_end(&mut words).await;
        String::from_utf8_lossy(&words).into()
    }
}

/// Serves on a thread of its own until the sender is dropped, since this one stands still while the user types.
fn serve(egress: Egress, channel: net::UnixStream) -> io::Result<oneshot::Sender<()>> {
    let (stop, stopped) = oneshot::channel();
    let serve = async {
        let port = std::net::TcpListener::from(passing::receive(&supervisor::stream(channel)?).await?);
        port.set_nonblocking(true)?;
        io::Result::Ok(egress.serve(TcpListener::from_std(port)?).await)
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let work = move || runtime.enable_all().build().map(|it| drop(it.block_on(select(pin!(serve), stopped))));
    thread::Builder::new().spawn(work).map(|_| stop)
}
