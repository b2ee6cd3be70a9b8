//! Makes and restores the binding, with which the API server starts to guard the pools.
//!
//! It does so only after the API server has reached Usher with a probe. So a binding that was deleted as
//! the emergency switch stays deleted for as long as the outage lasts.

use std::time::Duration;

use anyhow::ensure;
use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use tokio::time::{sleep, timeout};

use super::progress::Shared;
use crate::source::{
    ErrorDedup,
    cluster::{BindingState, StandbyObjects},
};

/// Two writers that disagree about the binding must not spin.
const PAUSE: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);
const AT_REST: Duration = Duration::from_secs(30);

/// Returns when the CRD is no longer this owner.
pub async fn keep_bound(objects: &StandbyObjects, owner: &OwnerReference, progress: &Shared) {
    let mut changes = objects.changes();
    let mut errors = ErrorDedup::default();
    while objects
        .owner()
        .await
        .map_or(true, |found| found.as_ref() == Some(owner))
    {
        let result = bind_if_needed(objects, owner, progress).await;
        if let Some(cause) = errors.if_new(result.as_ref().err()) {
            tracing::warn!("standby cannot be confirmed: {cause}");
        }
        let _ = timeout(if result.is_ok() { AT_REST } else { RETRY }, changes.next()).await;
        sleep(PAUSE).await;
    }
}

async fn bind_if_needed(objects: &StandbyObjects, owner: &OwnerReference, progress: &Shared) -> anyhow::Result<()> {
    let (has_policy, state) = (objects.policy().await?.is_some(), objects.binding_state(owner).await?);
    progress.send_modify(|progress| progress.is_bound = has_policy && state == BindingState::InPlace);
    ensure!(
        has_policy,
        "ValidatingAdmissionPolicy {:?} does not exist; set standby.enabled in the chart, or drop --standby",
        objects.policy_name
    );
    // One that exists does not wait for the namespaces: under its last owner, it would go with the policy.
    if state == BindingState::Missing {
        progress.subscribe().wait_for(|progress| progress.has_published).await?;
    }
    let probed = objects.probe().await;
    progress.send_modify(|progress| progress.is_reachable = probed.is_ok());
    probed?;
    if state != BindingState::InPlace {
        objects.bind(owner).await?;
        progress.send_modify(|progress| progress.is_bound = true);
        tracing::info!(binding = objects.policy_name, "standby is ready");
    }
    Ok(())
}
