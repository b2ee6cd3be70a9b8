//! Threads that each run their own tasks.
//!
//! A review takes microseconds, about as long as waking another thread, so a connection stays on one.

use std::{io, panic::resume_unwind, thread, time::Duration};

use tokio::runtime::{Builder, Handle};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

/// The thread ends when this is dropped.
pub struct Worker {
    pub handle: Handle,
    _stop: DropGuard,
}

impl Worker {
    pub fn start(name: &str) -> io::Result<Self> {
        let (runtime, stop) = (
            Builder::new_current_thread().enable_all().build()?,
            CancellationToken::new(),
        );
        let worker = Self {
            handle: runtime.handle().clone(),
            _stop: stop.clone().drop_guard(),
        };
        thread::Builder::new()
            .name(name.to_owned())
            .spawn(move || runtime.block_on(stop.cancelled()))?;
        Ok(worker)
    }
}

/// Runs the work on another runtime, and calls it off once the time is up. Its panic is the caller's.
pub async fn run_within<T: Send + 'static>(
    limit: Duration,
    runtime: &Handle,
    work: impl Future<Output = T> + Send + 'static,
) -> Option<T> {
    let joined = tokio::time::timeout(limit, AbortOnDropHandle::new(runtime.spawn(work)))
        .await
        .ok()?;
    joined.map_err(|error| error.try_into_panic().map(resume_unwind)).ok()
}
