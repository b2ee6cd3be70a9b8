//! What the handlers share.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{certificates::Certificates, metrics::Metrics, state::State};
use crate::snapshot::Options;

pub struct App {
    pub options: Options,
    pub state: State,
    pub certificates: Arc<Certificates>,
    pub metrics: Metrics,
    /// The bytes that the bodies above the ordinary size share. Ordinary reviews never wait for them.
    pub large_bodies: Arc<Semaphore>,
    /// Large reviews take turns, since reading one can take many times its size in memory.
    pub large_reviews: Semaphore,
    pub draining: CancellationToken,
}

impl App {
    pub fn new(options: Options, state: State) -> Self {
        Self {
            options,
            state,
            certificates: Arc::default(),
            metrics: Metrics::new(),
            large_bodies: Semaphore::new(32 << 20).into(),
            large_reviews: Semaphore::new(1),
            draining: CancellationToken::new(),
        }
    }

    pub fn why_unready(&self) -> Option<&'static str> {
        if self.draining.is_cancelled() {
            Some("shutting down")
        } else if self.state.snapshot().is_none() {
            Some("the cluster's state is not loaded yet")
        } else if !self.certificates.is_ready() {
            Some("the certificate is not yet trusted by the webhook configurations")
        } else {
            None
        }
    }
}
