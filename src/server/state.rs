//! Where the webhook's snapshots come from, and fetching what one lacks.

use std::{convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use futures::{StreamExt, TryStreamExt, stream};

use super::status;
use crate::{
    admission::{Lookup, Review, View},
    snapshot::{Kind, Object, Options, Snapshot},
    source::{
        cluster::{Cluster, Live, Resource},
        files::{self, FileError},
    },
};

/// Well within the webhook's timeout, so that the caller gets a reason rather than a timeout.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(2);
const LOOKUPS_AT_ONCE: usize = 4;
/// One pod must not be able to send the API server thousands of requests.
const MAX_LOOKUPS: usize = 64;
const FILE_POLL: Duration = Duration::from_secs(1);

pub enum State {
    Cluster(Box<Live>),
    Files { paths: Vec<PathBuf>, snapshot: ArcSwap<Snapshot> },
}

impl State {
    pub fn of_cluster(cluster: Cluster, options: Options) -> Self {
        Self::Cluster(Box::new(Live::new(cluster, options)))
    }

    pub fn of_files(paths: Vec<PathBuf>, options: Options) -> Result<Self, FileError> {
        Ok(Self::Files { snapshot: ArcSwap::from_pointee(files::read_state(&paths, options)?), paths })
    }

    pub(super) fn live(&self) -> Option<&Live> {
        match self {
            Self::Cluster(live) => Some(live),
            Self::Files { .. } => None,
        }
    }

    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        match self {
            Self::Cluster(live) => live.snapshot(),
            Self::Files { snapshot, .. } => Some(snapshot.load_full()),
        }
    }

    pub(super) async fn keep_current(&self) -> Infallible {
        match self {
            Self::Cluster(live) => tokio::select! {
                never = live.run() => never,
                never = status::keep_written(live) => never,
            },
            Self::Files { paths, snapshot } => follow_files(paths, snapshot).await,
        }
    }

    /// Adds to the view what the review needs and the cache lacks. The error says what failed.
    pub(super) async fn complete(&self, review: &Review, view: &mut View<'_>) -> Result<(), String> {
        let Some(live) = self.live() else { return Ok(()) };
        let mut deadline = None;
        loop {
            let lookups = review.lookups(view);
            if lookups.is_empty() {
                return Ok(());
            }
            if lookups.len() > MAX_LOOKUPS {
                return Err(format!("it names more than {MAX_LOOKUPS} objects that Usher has not seen"));
            }
            let deadline = *deadline.get_or_insert_with(|| tokio::time::Instant::now() + LOOKUP_DEADLINE);
            let all =
                stream::iter(lookups).map(|lookup| fetch(&live.cluster, lookup)).buffer_unordered(LOOKUPS_AT_ONCE);
            let found = Box::pin(tokio::time::timeout_at(deadline, all.try_collect::<Vec<_>>())).await;
            for (lookup, object) in found.map_err(|_| "the API server did not answer a look-up in time")?? {
                view.add(lookup, object);
            }
        }
    }
}

async fn fetch(cluster: &Cluster, lookup: Lookup) -> Result<(Lookup, Option<Object>), String> {
    let Lookup { kind, namespace, name } = &lookup;
    let resource = if kind.is_namespaced() { Resource::of(*kind).within(namespace) } else { Resource::of(*kind) };
    let failed = |cause: &dyn std::fmt::Display| format!("{} {name:?} cannot be fetched ({cause})", kind.name());
    let json = cluster.get(&resource, name).await.map_err(|error| failed(&error))?;
    if json.is_none() && *kind == Kind::Namespace {
        return Err(failed(&"it does not exist"));
    }
    let object = json.map(|json| kind.read(&json)).transpose().map_err(|error| failed(&error))?;
    Ok((lookup, object))
}

/// Reads the files again once they have changed and then stood still, since an editor or a script
/// may be halfway through them.
async fn follow_files(paths: &[PathBuf], current: &ArcSwap<Snapshot>) -> Infallible {
    if paths.iter().any(|path| !path.is_file() && !path.is_dir()) {
        return std::future::pending().await;
    }
    let (mut last_seen, mut is_loaded) = (files::fingerprint(paths), false);
    loop {
        tokio::time::sleep(FILE_POLL).await;
        let now = files::fingerprint(paths);
        if now != last_seen {
            (last_seen, is_loaded) = (now, false);
        } else if !std::mem::replace(&mut is_loaded, true) {
            match files::read_state(paths, Options::clone(&current.load().options)) {
                Ok(snapshot) => current.store(Arc::new(snapshot)),
                Err(error) => {
                    tracing::error!("the files changed and cannot be read, so the last good state stays: {error}");
                }
            }
        }
    }
}
