//! Sends a running pod's successor to the API server as a dry run.

use super::cluster_api::ClusterApi;
use crate::{
    forecast::{RunningPod, SuccessorSource, Trial},
    objects::parse,
    source::cluster::{AdmissionAnswer, ClusterError},
};

pub enum Tried {
    Answered(Trial),

    /// Its owner is gone.
    NoSource,
    /// No pod would fare better, as while Usher is down.
    Failed(ClusterError),
    NotPermitted(ClusterError),
}

pub async fn try_successor(
    cluster: &impl ClusterApi,
    namespace: &str,
    source: &SuccessorSource<'_>,
) -> anyhow::Result<Tried> {
    let json = match cluster.object(source.kind, namespace, source.name).await {
        Err(error @ ClusterError::Forbidden(_)) => return Ok(Tried::NotPermitted(error)),
        result => result?,
    };
    let Some(json) = json else { return Ok(Tried::NoSource) };
    Ok(match cluster.dry_run(namespace, &source.pod(&parse(&json)?)).await? {
        AdmissionAnswer::Admitted(pod) => {
            let mut admitted: RunningPod = parse(&pod.to_string())?;
            admitted.move_to(namespace);
            Tried::Answered(Trial::Admitted(admitted.into()))
        }
        AdmissionAnswer::NotPermitted(error) => Tried::NotPermitted(error),
        AdmissionAnswer::Refused(refusal) if let Some(asked) = refusal.asked_of_full_quota() => {
            Tried::Answered(Trial::QuotaFull(asked))
        }
        AdmissionAnswer::Refused(refusal) => match refusal.fault_of_pod() {
            Some(message) => Tried::Answered(Trial::Refused(message.to_owned())),
            None => Tried::Failed(refusal.error),
        },
    })
}
