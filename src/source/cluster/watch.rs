//! Lists a collection and follows its changes, for ever.
//!
//! kube's own watcher hides bookmarks and reconnections, so with it a quiet watch cannot be told
//! from a dead one. Here each watch is short, and its orderly end is a heartbeat.

use std::{convert::Infallible, pin::pin, time::Duration};

use futures::{AsyncBufReadExt, StreamExt};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};

use super::{Cluster, ClusterError, Resource, client::Listed};
use crate::objects::{Identity, Named, parse};

const WATCH_SECONDS: &str = "15";
const SILENCE_LIMIT: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(3);
const ABSENT_API_RETRY: Duration = Duration::from_secs(30);

pub enum Change<'a> {
    ListStarted,
    Listed(&'a Identity, &'a str),
    ListEnded,
    Applied(&'a Identity, &'a str),
    Deleted(&'a Identity),
    /// Nothing changed, and the API server has just confirmed it.
    Heartbeat,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

pub async fn follow(cluster: &Cluster, resource: &Resource, mut on_change: impl FnMut(Change<'_>)) -> Infallible {
    let mut delay = FIRST_RETRY;
    let mut last_complaint = String::new();
    loop {
        let result = list_and_watch(cluster, resource, &mut |change| {
            if matches!(change, Change::Heartbeat | Change::Applied(..)) {
                delay = FIRST_RETRY;
                last_complaint.clear();
            }
            on_change(change);
        })
        .await;
        match result {
            Ok(()) => sleep(ABSENT_API_RETRY).await,
            Err(error) => {
                let complaint = error.to_string();
                if error.has_code(410) {
                    tracing::info!(resource = resource.plural, "the watch expired, so it is listed again");
                } else if complaint != last_complaint {
                    tracing::warn!(resource = resource.plural, "the watch broke, and is being retried: {complaint}");
                }
                last_complaint = complaint;
                sleep(delay).await;
                delay = (delay * 2).min(SLOWEST_RETRY);
            }
        }
    }
}

/// Returns only on failure, or if the cluster lacks the API. Any failure leads to a new listing:
/// after an etcd restore, a watch from the old version would stay silent for ever.
async fn list_and_watch(
    cluster: &Cluster,
    resource: &Resource,
    on_change: &mut impl FnMut(Change<'_>),
) -> Result<(), ClusterError> {
    on_change(Change::ListStarted);
    let listed = cluster.list(resource, |json| on_change(Change::Listed(&identity_in(json), json))).await?;
    on_change(Change::ListEnded);
    let Some(mut listed) = listed else { return Ok(()) };
    loop {
        watch_once(cluster, &mut listed, on_change).await?;
        on_change(Change::Heartbeat);
        // A server that ends each watch at once, as one does while it shuts down, is not hammered.
        sleep(FIRST_RETRY).await;
    }
}

async fn watch_once(
    cluster: &Cluster,
    from: &mut Listed,
    on_change: &mut impl FnMut(Change<'_>),
) -> Result<(), ClusterError> {
    let path = from.resource.query(&[
        ("watch", "true"),
        ("allowWatchBookmarks", "true"),
        ("timeoutSeconds", WATCH_SECONDS),
        ("resourceVersion", &from.resource_version),
    ]);
    let mut lines = pin!(cluster.stream(&path).await?.lines());
    while let Some(line) = timeout(SILENCE_LIMIT, lines.next()).await.map_err(|late| cluster.unreachable(&late))? {
        let line = line.map_err(|error| cluster.unreachable(&error))?;
        let event: Event<'_> = serde_json::from_str(&line).map_err(|error| cluster.unreachable(&error))?;
        let (json, identity) = (event.object.get(), identity_in(event.object.get()));
        match event.r#type {
            "ADDED" | "MODIFIED" => on_change(Change::Applied(&identity, json)),
            "DELETED" => on_change(Change::Deleted(&identity)),
            "BOOKMARK" => {}
            _ => {
                let status: kube::core::Status = serde_json::from_str(json).unwrap_or_default();
                return Err(ClusterError::Refused { code: status.code, message: status.message });
            }
        }
        if let Some(version) = identity.resource_version {
            from.resource_version = version;
        }
    }
    Ok(())
}

fn identity_in(json: &str) -> Identity {
    parse::<Named>(json).unwrap_or_default().metadata
}
