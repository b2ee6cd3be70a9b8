//! Restarts a workload, and waits for its pods.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{
    arrival::POLL,
    outcome::{Ending, Eviction, NotMoved},
};
use crate::{
    analysis::rebalance::{Restart, RestartCause},
    api::Mode,
    decision,
    forecast::Workload,
    objects::{ApiKind, PodCarrier},
    operations::cluster_api::ClusterApi,
    source::load::ClusterState,
};

/// What `kubectl rollout restart` sends. Any other change of a workload wakes its controller too, and replaces no pod.
pub fn restart_patch(is_rollout: bool) -> Value {
    let metadata =
        json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": Timestamp::now().to_string()}}});
    if is_rollout {
        json!({"spec": {"template": metadata}})
    } else {
        metadata
    }
}

pub async fn restart(
    cluster: &impl ClusterApi,
    state: &ClusterState,
    planned: &Restart,
    timeout: Duration,
) -> Result<Eviction, NotMoved> {
    let (kind, name) = (planned.kind, &planned.workload);
    let read = async || {
        anyhow::Ok(match cluster.object(kind, &name.namespace, &name.name).await? {
            Some(json) => Workload::read(kind, &json)?,
            None => None,
        })
    };
    let workload = read().await?.ok_or(NotMoved::Pod(Ending::Gone, String::new()))?;
    if planned.cause == RestartCause::Outage && !workload.lacks_pods {
        return Ok(Eviction::new(Ending::Replaced, "It has made its pods by itself."));
    }
    if !cluster.may_be_answering().await {
        return Err(NotMoved::All(
            "the API server does not reach Usher; see `usher status`".to_owned(),
        ));
    }
    let patch = restart_patch(planned.is_rollout);
    if kind == ApiKind::DAEMON_SET && planned.is_rollout {
        let template = PodCarrier::DaemonSet.read_pod(&cluster.change(kind, name, &patch, true).await?.to_string())?;
        if !decision::changes_to_stored(&state.snapshot, &name.namespace, &template, Mode::Enforce).is_empty() {
            return Err(NotMoved::All(not_as_planned(&name.namespace)));
        }
    }
    cluster.change(kind, name, &patch, false).await?;
    // A rollout over many nodes takes long, so the time starts again with each pod.
    let (mut deadline, mut furthest) = (Instant::now() + timeout + workload.min_ready, 0);
    loop {
        let now = read().await?.ok_or(NotMoved::Pod(Ending::Gone, String::new()))?;
        let replaces_pods = planned.is_rollout && now.stateful_set.is_none();
        let has_all_pods = !now.lacks_pods && now.replicas.is_none_or(|wanted| now.available >= wanted);
        if has_all_pods && (now.is_rolled_out || !replaces_pods) {
            return Ok(Eviction::new(Ending::Replaced, ""));
        }
        let come = if replaces_pods { now.updated } else { now.available };
        if come > furthest && !now.is_stale {
            furthest = come;
            deadline = Instant::now() + timeout + now.min_ready;
        }
        if Instant::now() >= deadline {
            return Ok(Eviction::new(
                Ending::Restarted,
                format!(
                    "the pods of {name} did not come within {}s; see `usher explain`",
                    timeout.as_secs()
                ),
            ));
        }
        sleep(POLL).await;
    }
}

pub fn not_as_planned(namespace: &str) -> String {
    format!(
        "a dry run in namespace {namespace} was not placed as planned, so Usher is not being called or a policy has changed; see `usher status`"
    )
}
