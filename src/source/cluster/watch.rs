//! Lists a collection and follows its changes, for ever.
//!
//! kube's own watcher hides bookmarks and reconnections, so a quiet watch and a dead one look the
//! same, and it fails on a claim that is not UTF-8. Here each watch is short, and its orderly end is a
//! heartbeat.

use std::{convert::Infallible, pin::pin, time::Duration};

use futures::AsyncBufReadExt;
use kube::api::WatchParams;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use super::{
    backoff::{self, Backoff},
    client::{Cluster, ClusterError, ListEnd, as_text},
    collection::Collection,
};
use crate::{
    objects::{Identity, Named, parse},
    source::error_dedup::ErrorDedup,
};

const WATCH_SECONDS: u32 = 15;
const SILENCE_LIMIT: Duration = Duration::from_secs(20);

pub enum Change<'a> {
    ListStarted,
    Listed(&'a Identity, &'a str),
    ListEnded,
    Applied(&'a Identity, &'a str),
    Deleted(&'a Identity),
    /// Nothing changed, and the API server has just confirmed it.
    Heartbeat,
    CrdMissing,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

pub async fn follow(cluster: &Cluster, collection: &Collection, mut on_change: impl FnMut(Change<'_>)) -> Infallible {
    let resource = &collection.resource().plural;
    let mut backoff = Backoff::default();
    let mut errors = ErrorDedup::default();
    loop {
        let started = Instant::now();
        let mut listed = None;
        let result = list_and_watch(cluster, collection, &mut |change| {
            match change {
                Change::ListEnded => listed = Some(Instant::now()),
                Change::Heartbeat => errors = ErrorDedup::default(),
                _ => {}
            }
            on_change(change);
        })
        .await;
        let listed = listed.unwrap_or_else(Instant::now);
        let (listed_for, watched_for) = (listed - started, listed.elapsed());
        match result {
            Ok(()) => sleep(backoff::LONGEST).await,
            Err(error) if error.has_code(410) => tracing::info!(resource, "the watch expired, so it is listed again"),
            Err(error @ ClusterError::MissingCrds) => {
                on_change(Change::CrdMissing);
                if let Some(cause) = errors.if_new(Some(error)) {
                    tracing::error!(resource, "this replica is not ready: {cause}");
                }
            }
            Err(error) => {
                if let Some(cause) = errors.if_new(Some(error)) {
                    tracing::warn!(resource, "the watch broke, and is being retried: {cause}");
                }
            }
        }
        sleep(backoff.pause(listed_for, watched_for)).await;
    }
}

/// Returns only on failure, or if the cluster lacks the API. Any failure leads to a new listing:
/// after an etcd restore, a watch from the old version would stay silent for ever.
async fn list_and_watch(
    cluster: &Cluster,
    collection: &Collection,
    on_change: &mut impl FnMut(Change<'_>),
) -> Result<(), ClusterError> {
    on_change(Change::ListStarted);
    let listed = cluster
        .list(collection, |json| on_change(Change::Listed(&identity_in(json), json)))
        .await?;
    on_change(Change::ListEnded);
    let Some(mut listed) = listed else { return Ok(()) };
    loop {
        watch_once(cluster, &mut listed, on_change).await?;
        on_change(Change::Heartbeat);
    }
}

async fn watch_once(
    cluster: &Cluster,
    from: &mut ListEnd,
    on_change: &mut impl FnMut(Change<'_>),
) -> Result<(), ClusterError> {
    let params = WatchParams::default().timeout(WATCH_SECONDS);
    let started = Instant::now();
    let request = from.request.watch(&params, &from.resource_version);
    let mut stream = pin!(cluster.stream(request).await?);
    loop {
        let mut line = Vec::new();
        let read = timeout(SILENCE_LIMIT, stream.read_until(b'\n', &mut line)).await;
        let read = read.map_err(|late| cluster.unreachable(&late))?;
        if read.map_err(|error| cluster.unreachable(&error))? == 0 {
            // An early end may be a restart on a restored etcd, so it is no heartbeat.
            let is_early = started.elapsed().as_secs() < (WATCH_SECONDS - 1).into();
            return if is_early { Err(ClusterError::WatchCut) } else { Ok(()) };
        }
        let line = as_text(line);
        let event: Event<'_> = serde_json::from_str(&line).map_err(|error| cluster.unreachable(&error))?;
        let json = event.object.get();
        let identity = identity_in(json);
        match event.r#type {
            "ADDED" | "MODIFIED" => on_change(Change::Applied(&identity, json)),
            "DELETED" => on_change(Change::Deleted(&identity)),
            "BOOKMARK" => {}
            _ => return Err(ClusterError::of_status(&serde_json::from_str(json).unwrap_or_default())),
        }
        if let Some(version) = identity.resource_version {
            from.resource_version = version;
        }
    }
}

fn identity_in(json: &str) -> Identity {
    parse::<Named>(json).unwrap_or_default().metadata
}
