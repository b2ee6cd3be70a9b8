//! Runs a task while this replica holds the Lease.
//!
//! Two replicas may both lead for a moment. That is harmless, since each write names the version that
//! it replaces.
//!
//! kube-lease-manager waits until the time that the holder wrote, by the holder's clock. So each replica also
//! times the Lease by its own, and frees one that has stood still for too long.

use std::{convert::Infallible, time::Duration};

use anyhow::Context;
use k8s_openapi::api::coordination::v1::Lease;
use kube::{ResourceExt, api::Patch};
use kube_lease_manager::{LeaseCreateMode, LeaseManager, LeaseManagerBuilder, LeaseManagerError};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::source::{
    ErrorDedup,
    cluster::{Live, StandbyObjects},
};

const LEASE_SECONDS: u64 = StandbyObjects::LEASE_DURATION.as_secs();
/// How long before its end the leader renews the Lease.
const GRACE_SECONDS: u64 = 4;
/// The crate's requests have no deadline, so it is called again after this long.
const PATIENCE: Duration = Duration::from_secs(3 * LEASE_SECONDS);
const LEASE_POLL: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(1);

pub async fn while_leading<F: Future<Output = Infallible>>(
    objects: &StandbyObjects,
    live: &Live,
    draining: &CancellationToken,
    lead: impl Fn() -> F,
) -> Infallible {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "usher".to_owned());
    let identity = format!("{host:.63}_{}", jiff::Timestamp::now().as_nanosecond());
    let mut errors = ErrorDedup::default();
    while !draining.is_cancelled() {
        // A replica that has no state to publish must leave the Lease to one that has.
        if !live.is_fresh() {
            sleep(RETRY / 10).await;
            continue;
        }
        let result = campaign(objects, &identity, live, draining, &lead).await;
        if let Some(cause) = errors.if_new(result.err()) {
            tracing::warn!(lease = objects.name, "cannot take part in the election: {cause}");
        }
        sleep(RETRY).await;
    }
    std::future::pending().await
}

/// Returns when the Lease is abandoned, or when the replica stops or falls behind and then gives it up.
async fn campaign<F: Future<Output = Infallible>>(
    objects: &StandbyObjects,
    identity: &str,
    live: &Live,
    draining: &CancellationToken,
    lead: impl Fn() -> F,
) -> anyhow::Result<()> {
    let manager = timeout(PATIENCE, join(objects, identity)).await??;
    let take_turns = async {
        loop {
            changed(&manager).await?;
            tracing::info!("this replica leads");
            tokio::select! {
                never = lead() => match never {},
                lost = changed(&manager) => lost?,
            }
            tracing::info!("another replica leads");
        }
    };
    let fall_behind = async {
        while live.is_fresh() {
            sleep(RETRY).await;
        }
    };
    tokio::select! {
        failed = take_turns => failed,
        freed = free_once_abandoned(objects) => freed,
        _ = draining.run_until_cancelled(fall_behind) => Ok(timeout(PATIENCE, manager.release()).await??),
    }
}

async fn join(objects: &StandbyObjects, identity: &str) -> anyhow::Result<LeaseManager> {
    let StandbyObjects {
        cluster,
        namespace,
        name,
        ..
    } = objects;
    // Unlike the crate's own create, an apply can be granted for one name only.
    let mut lease = Lease::default();
    lease.metadata.name = Some(name.clone());
    lease.metadata.owner_references = objects.policy().await?.map(|policy| vec![policy]);
    cluster.force_apply(&objects.leases, name, &lease).await?;
    let builder = LeaseManagerBuilder::new(cluster.client(), name)
        .with_namespace(namespace)
        .with_identity(identity)
        .with_field_manager(identity)
        .with_duration(LEASE_SECONDS)
        .with_grace(GRACE_SECONDS)
        .with_create_mode(LeaseCreateMode::UseExistent);
    Ok(builder.build().await?)
}

/// Waits until nobody has written the Lease for longer than it lasts, and then clears its holder.
async fn free_once_abandoned(objects: &StandbyObjects) -> anyhow::Result<()> {
    let StandbyObjects {
        cluster, leases, name, ..
    } = objects;
    let (mut version, mut since) = (None, Instant::now());
    loop {
        sleep(LEASE_POLL).await;
        // An API server that is away says nothing of the holder.
        let Ok(found) = cluster.call(leases.get_opt(name)).await else {
            continue;
        };
        let latest = found.context("the Lease was deleted")?.resource_version();
        if latest != version {
            (version, since) = (latest, Instant::now());
        } else if since.elapsed() > StandbyObjects::LEASE_DURATION {
            let spec =
                json!({"holderIdentity": null, "acquireTime": null, "renewTime": null, "leaseDurationSeconds": null});
            let change = json!({"metadata": {"resourceVersion": version}, "spec": spec});
            cluster.patch(leases, name, Patch::Merge(change)).await?;
            return Ok(());
        }
    }
}

/// Waits until this replica wins or loses the Lease, and renews it meanwhile.
async fn changed(manager: &LeaseManager) -> Result<(), LeaseManagerError> {
    loop {
        if let Ok(result) = timeout(PATIENCE, manager.changed()).await {
            return result.map(drop);
        }
    }
}
