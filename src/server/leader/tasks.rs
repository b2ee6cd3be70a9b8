//! The leader's tasks, which start afresh with each term.

use std::{convert::Infallible, time::Duration};

use anyhow::Context;
use tokio_util::sync::CancellationToken;

use super::{
    binding, election,
    progress::{LeaderProgress, Shared},
    publisher,
};
use crate::{
    server::status,
    source::{
        ErrorDedup,
        cluster::{Live, StandbyObjects},
    },
};

const RETRY: Duration = Duration::from_secs(2);

pub struct Leader {
    objects: StandbyObjects,
    progress: Shared,
}

/// A replica that no longer leads reports nothing.
struct Term<'a>(&'a Shared);

impl Drop for Term<'_> {
    fn drop(&mut self) {
        self.0.send_replace(LeaderProgress::default());
    }
}

impl Leader {
    pub fn new(objects: StandbyObjects) -> Self {
        Self {
            objects,
            progress: Shared::default(),
        }
    }

    pub fn progress(&self) -> LeaderProgress {
        *self.progress.borrow()
    }

    pub async fn run(&self, live: &Live, draining: &CancellationToken) -> Infallible {
        let lead = || async {
            let _term = Term(&self.progress);
            tokio::select! {
                never = status::keep_written(live) => never,
                never = self.keep_ready(live) => never,
            }
        };
        Box::pin(election::while_leading(&self.objects, live, draining, lead)).await
    }

    async fn keep_ready(&self, live: &Live) -> Infallible {
        let Self { objects, progress } = self;
        let mut errors = ErrorDedup::default();
        loop {
            progress.send_replace(LeaderProgress {
                is_leader: true,
                ..LeaderProgress::default()
            });
            let owner = objects.owner().await.map_err(anyhow::Error::from);
            let owner =
                owner.and_then(|owner| owner.context("the NamespacePlacement CRD does not exist; upgrade the chart"));
            if let Some(cause) = errors.if_new(owner.as_ref().err()) {
                tracing::warn!("standby cannot start yet: {cause}");
            }
            if let Ok(owner) = owner {
                tokio::select! {
                    never = publisher::keep_published(live, &owner, progress) => match never {},
                    () = binding::keep_bound(objects, &owner, progress) => {}
                }
            }
            tokio::time::sleep(RETRY).await;
        }
    }
}
