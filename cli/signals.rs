//! Being asked to stop.

use osaurus_runtime::RunError;

use crate::failure::Outcome;

/// Completes at Ctrl-C. It listens from the moment of the call, not from the first poll.
pub(crate) fn ctrl_c() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt());
    #[cfg(windows)]
    let signal = tokio::signal::windows::ctrl_c();
    async {
        match signal {
            Ok(mut signal) => drop(signal.recv().await),
            // Without a handler, Ctrl-C still ends the process.
            Err(_) => std::future::pending().await,
        }
    }
}

/// Completes at Ctrl-C, or when a service manager asks the process to end.
pub(crate) fn termination() -> impl Future<Output = ()> {
    let interrupted = ctrl_c();
    #[cfg(unix)]
    let terminated = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate());
    async {
        #[cfg(unix)]
        if let Ok(mut terminated) = terminated {
            return tokio::select! {
                () = interrupted => {}
                _ = terminated.recv() => {}
            };
        }
        interrupted.await;
    }
}

/// Gives up `work` at Ctrl-C, so that what it holds is put away in good order.
pub(crate) async fn unless_interrupted<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    tokio::select! {
        biased;
        () = ctrl_c() => Err(RunError::Interrupted.into()),
        outcome = work => outcome,
    }
}
