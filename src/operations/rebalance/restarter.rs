//! Restarts a workload, and waits for its pods.

use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    arrival::POLL,
    evictor::Evictor,
    outcome::{Ending, Eviction, NotMoved, not_as_planned},
    restart_patch::restart_patch,
};
use crate::{
    analysis::rebalance::{Restart, Scope, restarts},
    api::Mode,
    decision,
    forecast::{Doubt, Trial, Workload, pod_for_dry_run},
    objects::{ApiKind, PodCarrier, parse},
    operations::{
        cluster_api::ClusterApi,
        trial::{Tried, try_pod},
    },
    source::load::ClusterState,
};

/// Decides the restart again, with the workload and its pods as they are now, and its next pod as a dry run returns it.
async fn check<A: ClusterApi>(evictor: &mut Evictor<'_, A>, planned: &Restart) -> Result<Restart, NotMoved> {
    let (kind, name) = (planned.kind, &planned.workload);
    let json = evictor
        .cluster
        .object(kind, &name.namespace, &name.name)
        .await?
        .ok_or(NotMoved::Pod(Ending::Gone, String::new()))?;
    evictor.state.inventory.add(kind, &json)?;
    evictor.refresh_namespace(&name.namespace).await?;
    let mut pod = pod_for_dry_run(
        &parse(&json)?,
        PodCarrier::of(kind.group, kind.name).unwrap_or_default(),
    );
    let is_daemon_set = kind == ApiKind::DAEMON_SET;
    if is_daemon_set {
        // Usher takes it for an ordinary pod, which may not go where the DaemonSet does.
        json_patch::merge(
            &mut pod["spec"],
            &json!({"tolerations": null, "nodeSelector": null, "affinity": {"nodeAffinity": null}, "priorityClassName": null}),
        );
    }
    let ClusterState {
        snapshot, inventory, ..
    } = &mut evictor.state;
    let trial = match try_pod(evictor.cluster, inventory, &name.namespace, pod).await? {
        Tried::Answered(trial) => trial,
        Tried::DeniedByUsher(_) if is_daemon_set => Trial::Inconclusive(Doubt::NotOfDaemonSet),
        Tried::DeniedByUsher(message) => Trial::Refused(message),
        Tried::QuotaFull | Tried::NoSource => Trial::Inconclusive(Doubt::OtherWebhooks),
        Tried::Failed(error) | Tried::NotPermitted(error) => {
            return Err(NotMoved::dry_run_failed(&name.namespace, &error));
        }
    };
    inventory.sources.trials.insert(name.clone(), trial.into());
    let due = restarts(
        snapshot,
        inventory,
        &Scope::new(snapshot, Some(&name.namespace), None)?,
        evictor.leave,
    );
    inventory.sources.trials.clear();
    match due.into_iter().find(|one| one.workload == *name) {
        Some(Restart {
            obstacle: Some(reason), ..
        }) => Err(NotMoved::Kept(reason)),
        Some(restart) => Ok(restart),
        None => Err(NotMoved::Pod(
            Ending::Replaced,
            "It no longer needs a restart.".to_owned(),
        )),
    }
}

pub async fn restart<A: ClusterApi>(evictor: &mut Evictor<'_, A>, planned: &Restart) -> Result<Eviction, NotMoved> {
    let (cluster, timeout) = (evictor.cluster, evictor.timeout);
    if !cluster.may_be_answering().await {
        return Err(NotMoved::All(
            "the API server does not reach Usher; see `usher status`".to_owned(),
        ));
    }
    let planned = &check(evictor, planned).await?;
    let (kind, name, state) = (planned.kind, &planned.workload, &evictor.state);
    let read = async || {
        anyhow::Ok(match cluster.object(kind, &name.namespace, &name.name).await? {
            Some(json) => Workload::read(kind, &json)?,
            None => None,
        })
    };
    let workload = read().await?.ok_or(NotMoved::Pod(Ending::Gone, String::new()))?;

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
                    "the pods of {name} did not come within {}s; see its events, and `usher explain`",
                    timeout.as_secs()
                ),
            ));
        }
        sleep(POLL).await;
    }
}
