//! Where the webhook's snapshots come from.

use std::{convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::{leader::tasks::Leader, status};
use crate::{
    snapshot::{Options, Snapshot},
    source::{
        cluster::{Cluster, Live, StandbyObjects},
        files,
        files::FileError,
        load,
    },
};

const FILE_POLL: Duration = Duration::from_secs(1);

pub enum SnapshotSource {
    Cluster(Box<Live>, Option<Box<Leader>>),
    Files {
        paths: Vec<PathBuf>,
        snapshot: ArcSwap<Snapshot>,
    },
}

impl SnapshotSource {
    pub fn of_cluster(cluster: Cluster, options: Options, standby: Option<StandbyObjects>) -> Self {
        let standby = standby.map(|objects| Leader::new(objects).into());
        Self::Cluster(Live::new(cluster, options).into(), standby)
    }

    pub fn of_files(paths: Vec<PathBuf>, options: Options) -> Result<Self, FileError> {
        Ok(Self::Files {
            snapshot: ArcSwap::from_pointee(load::snapshot_of_files(&paths, options)?),
            paths,
        })
    }

    pub(super) fn live(&self) -> Option<&Live> {
        match self {
            Self::Cluster(live, _) => Some(live),
            Self::Files { .. } => None,
        }
    }

    pub(super) fn standby(&self) -> Option<&Leader> {
        match self {
            Self::Cluster(_, standby) => standby.as_deref(),
            Self::Files { .. } => None,
        }
    }

    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        match self {
            Self::Cluster(live, _) => live.snapshot(),
            Self::Files { snapshot, .. } => {
                let current = snapshot.load_full();
                let Some(later) = current.after_expiry(Timestamp::now).map(Arc::new) else {
                    return Some(current);
                };
                snapshot.compare_and_swap(&current, later.clone());
                Some(later)
            }
        }
    }

    pub(super) async fn keep_current(&self, draining: &CancellationToken) -> Infallible {
        match self {
            Self::Cluster(live, Some(standby)) => tokio::select! {
                never = live.run() => never,
                never = standby.run(live, draining) => never,
            },
            Self::Cluster(live, None) => tokio::select! {
                never = live.run() => never,
                never = status::keep_written(live) => never,
            },
            Self::Files { paths, snapshot } => follow_files(paths, snapshot).await,
        }
    }
}

/// Reads the files again once they have changed and then stood still, since an editor or a script
/// may be halfway through them.
async fn follow_files(paths: &[PathBuf], current: &ArcSwap<Snapshot>) -> Infallible {
    if paths.iter().any(|path| !path.is_file() && !path.is_dir()) {
        return std::future::pending().await;
    }
    let mut last_seen = files::fingerprint(paths);
    let mut is_loaded = false;
    loop {
        tokio::time::sleep(FILE_POLL).await;
        let now = files::fingerprint(paths);
        if now != last_seen {
            last_seen = now;
            is_loaded = false;
        } else if !is_loaded {
            is_loaded = true;
            match load::snapshot_of_files(paths, Options::clone(&current.load().options)) {
                Ok(snapshot) => current.store(Arc::new(snapshot)),
                Err(error) => {
                    tracing::error!("the files changed and cannot be read, so the last good state stays: {error}");
                }
            }
        }
    }
}
