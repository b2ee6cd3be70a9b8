//! Sends a running pod's successor to the API server as a dry run.

use serde_json::Value;

use super::cluster_api::ClusterApi;
use crate::{
    api::SHOW_LABEL,
    forecast::{RunningPod, SuccessorSource, Trial},
    objects::parse,
    source::cluster::{AdmissionAnswer, ClusterError},
};

pub enum Tried {
    Answered(Trial),

    /// Its owner is gone.
    NoSource,
    /// A quota refuses it, and Usher is not there to send the pod back.
    QuotaFull,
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
    let read = |pod: &Value| {
        let mut admitted: RunningPod = parse(&pod.to_string())?;
        admitted.move_to(namespace);
        anyhow::Ok(Box::new(admitted))
    };
    let mut pod = source.pod(&parse(&json)?);
    Ok(match cluster.dry_run(namespace, &pod).await? {
        AdmissionAnswer::Admitted(admitted) => Tried::Answered(Trial::Admitted(read(&admitted)?)),
        AdmissionAnswer::NotPermitted(error) => Tried::NotPermitted(error),
        AdmissionAnswer::Refused(refusal) if refusal.is_of_full_quota() => {
            pod["metadata"]["labels"][SHOW_LABEL] = "true".into();
            match cluster.dry_run(namespace, &pod).await? {
                AdmissionAnswer::Refused(again) if let Some(shown) = again.shown_pod() => {
                    Tried::Answered(Trial::OverQuota(read(&shown)?))
                }
                _ => Tried::QuotaFull,
            }
        }
        AdmissionAnswer::Refused(refusal) => match refusal.fault_of_pod() {
            Some(message) => Tried::Answered(Trial::Refused(message.to_owned())),
            None => Tried::Failed(refusal.error),
        },
    })
}
