//! Threads that each run their own tasks.
//!
//! A review takes microseconds, about as long as waking another thread, so a connection stays on one.

use std::{io, thread};

use tokio::runtime::{Builder, Handle};
use tokio_util::sync::{CancellationToken, DropGuard};

/// The thread ends when this is dropped.
pub struct Worker {
    pub handle: Handle,
    _stop: DropGuard,
}

impl Worker {
    pub fn start(name: &str) -> io::Result<Self> {
        let (runtime, stop) = (Builder::new_current_thread().enable_all().build()?, CancellationToken::new());
        let worker = Self { handle: runtime.handle().clone(), _stop: stop.clone().drop_guard() };
        thread::Builder::new().name(name.to_owned()).spawn(move || runtime.block_on(stop.cancelled()))?;
        Ok(worker)
    }
}
