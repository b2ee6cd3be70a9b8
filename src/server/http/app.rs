//! What the handlers share.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tracing_appender::non_blocking::ErrorCounter;

use super::{body::Budget, lookups::Throttle};
use crate::{
    server::{certificates::Certificates, metrics::Metrics, snapshot_source::SnapshotSource, watchdog::Watchdog},
    snapshot::Options,
};

pub struct App {
    pub options: Options,
    pub state: SnapshotSource,
    pub certificates: Arc<Certificates>,
    pub metrics: Metrics,
    pub large_bodies: Budget,
    /// Large reviews take turns, since reading one can take many times its size in memory.
    pub large_reviews: Semaphore,
    pub lookups: Throttle,
    pub watchdog: Watchdog,
    pub draining: CancellationToken,
}

impl App {
    pub fn new(options: Options, state: SnapshotSource, dropped_log_lines: ErrorCounter) -> Self {
        Self {
            options,
            state,
            certificates: Arc::default(),
            metrics: Metrics::new(dropped_log_lines),
            large_bodies: Budget::default(),
            large_reviews: Semaphore::new(1),
            lookups: Throttle::default(),
            watchdog: Watchdog::default(),
            draining: CancellationToken::new(),
        }
    }

    /// Why the API server should turn to another replica, though this one still answers.
    pub fn why_unwanted(&self) -> Option<&'static str> {
        if self.draining.is_cancelled() {
            return Some("shutting down");
        }
        self.state.live()?.contacts.why_outdated()
    }

    pub fn why_unready(&self) -> Option<&'static str> {
        if self.state.snapshot().is_none() && !self.draining.is_cancelled() {
            return Some("the cluster's state is not loaded yet");
        }
        let untrusted = "the certificate is not yet trusted by the webhook configurations";
        self.why_unwanted()
            .or((!self.certificates.is_ready()).then_some(untrusted))
    }

    #[cfg(test)]
    pub fn empty() -> Arc<Self> {
        let state = SnapshotSource::of_files(Vec::new(), Options::default()).unwrap();
        let (log, _) = tracing_appender::non_blocking(std::io::sink());
        Self::new(Options::default(), state, log.error_counter()).into()
    }
}
