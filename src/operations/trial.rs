//! Sends a running pod's successor to the API server as a dry run.

use serde_json::Value;

use super::cluster_api::ClusterApi;
use crate::{
    analysis::Inventory,
    api::SHOW_LABEL,
    forecast::{Doubt, RunningPod, SuccessorSource, Trial},
    objects::parse,
    source::cluster::{AdmissionAnswer, ClusterError},
};

pub enum Tried {
    Answered(Trial),

    /// Its owner is gone.
    NoSource,
    /// A quota refuses it, and Usher is not there to send the pod back.
    QuotaFull,
    DeniedByUsher(String),
    /// No pod would fare better, as while Usher is down.
    Failed(ClusterError),
    NotPermitted(ClusterError),
}

pub async fn try_successor(
    cluster: &impl ClusterApi,
    inventory: &Inventory,
    namespace: &str,
    source: &SuccessorSource<'_>,
) -> anyhow::Result<Tried> {
    let json = match cluster.object(source.kind, namespace, source.name).await {
        Err(error @ ClusterError::Forbidden(_)) => return Ok(Tried::NotPermitted(error)),
        result => result?,
    };
    let Some(json) = json else { return Ok(Tried::NoSource) };
    try_pod(cluster, inventory, namespace, source.pod(&parse(&json)?)).await
}

pub async fn try_pod(
    cluster: &impl ClusterApi,
    inventory: &Inventory,
    namespace: &str,
    mut pod: Value,
) -> anyhow::Result<Tried> {
    let read = |pod: &Value| {
        let mut admitted: RunningPod = parse(&pod.to_string())?;
        admitted.move_to(namespace);
        anyhow::Ok(Box::new(admitted))
    };
    let mut answer = cluster.dry_run(namespace, &pod).await?;
    if matches!(&answer, AdmissionAnswer::Refused(refusal) if refusal.is_of_full_quota()) {
        pod["metadata"]["labels"][SHOW_LABEL] = "true".into();
        answer = cluster.dry_run(namespace, &pod).await?;
    }
    Ok(match answer {
        AdmissionAnswer::Admitted(admitted) => Tried::Answered(Trial::Admitted(read(&admitted)?)),
        AdmissionAnswer::NotPermitted(error) => Tried::NotPermitted(error),
        AdmissionAnswer::Refused(refusal) if refusal.is_of_full_quota() => Tried::QuotaFull,
        AdmissionAnswer::Refused(refusal) if let Some(shown) = refusal.shown_pod() => {
            let admitted = read(&shown)?;
            Tried::Answered(if inventory.has_full_quota_for(&admitted) {
                Trial::OverQuota(admitted)
            } else {
                Trial::Inconclusive(Doubt::OtherQuota)
            })
        }
        AdmissionAnswer::Refused(refusal) => match refusal.fault_of_pod() {
            Some(message) if refusal.denials.is_empty() => Tried::Answered(Trial::Refused(message.to_owned())),
            Some(message) => Tried::DeniedByUsher(message.to_owned()),
            None => Tried::Failed(refusal.error),
        },
    })
}
