//! Notices work that reviews depend on and that has stopped, so that the kubelet restarts the replica.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

/// The API server waits no longer than this for any webhook.
const LIMIT: Duration = Duration::from_secs(30);

/// When each step that is under way began. There is at most one for each thread and listener.
#[derive(Default)]
pub struct Watchdog(Mutex<Vec<(Instant, &'static str)>>);

/// Dropping it ends the step.
pub struct WatchedStep<'a> {
    watchdog: &'a Watchdog,
    entry: (Instant, &'static str),
}

impl Watchdog {
    pub fn begin(&self, what: &'static str) -> WatchedStep<'_> {
        let entry = (Instant::now(), what);
        self.steps().push(entry);
        WatchedStep { watchdog: self, entry }
    }

    pub fn stuck_step(&self) -> Option<&'static str> {
        let steps = self.steps();
        let stuck = steps.iter().find(|(began, _)| began.elapsed() > LIMIT);
        stuck.map(|&(_, what)| what)
    }

    fn steps(&self) -> MutexGuard<'_, Vec<(Instant, &'static str)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for WatchedStep<'_> {
    fn drop(&mut self) {
        let mut steps = self.watchdog.steps();
        if let Some(position) = steps.iter().position(|entry| *entry == self.entry) {
            steps.swap_remove(position);
        }
    }
}
