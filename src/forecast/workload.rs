//! A stored workload: the template that its next pod is made from.

use serde::Deserialize;

use super::running::RunningPod;
use crate::objects::{ApiKind, FieldError, ObjectRef, PodCarrier, parse};

pub struct Workload {
    pub template: RunningPod,
    pub carrier: PodCarrier,
    /// Nothing else stands for it, as a Deployment does for its ReplicaSets, and it may yet make a pod.
    pub is_on_top: bool,
    /// Why its controller cannot make pods.
    pub failure: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Json {
    metadata: Metadata,
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: Option<String>,
    owner_references: Option<Vec<Owner>>,
}

#[derive(Deserialize)]
struct Owner {
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Spec {
    replicas: Option<i64>,
}

#[derive(Deserialize)]
struct Status {
    conditions: Option<Vec<Condition>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    message: Option<String>,
}

impl Workload {
    /// `None` for one that makes no pod: an old ReplicaSet of a rollout, or a patch with no template.
    pub fn read(kind: ApiKind, carrier: PodCarrier, json: &str) -> Result<Option<(ObjectRef, Self)>, FieldError> {
        let Json { metadata, spec, status } = parse(json)?;
        let owners = metadata.owner_references.unwrap_or_default();
        if kind == ApiKind::REPLICA_SET && !owners.is_empty() && spec.is_some_and(|spec| spec.replicas == Some(0)) {
            return Ok(None);
        }
        let mut template: RunningPod = match carrier.read_pod(json) {
            Err(error) if error.is_missing_field => return Ok(None),
            result => result?,
        };
        template.workload = ObjectRef::new("", kind.name, &metadata.name);
        template.move_to(
            metadata
                .namespace
                .as_deref()
                .filter(|name| !name.is_empty())
                .unwrap_or("default"),
        );
        let mut conditions = status.and_then(|status| status.conditions).unwrap_or_default();
        conditions.retain(|condition| condition.status == "True");
        let is_over = conditions
            .iter()
            .any(|one| matches!(&*one.r#type, "Complete" | "Failed"));
        let is_stood_for = owners
            .iter()
            .any(|owner| matches!(owner.kind.as_deref(), Some("Deployment" | "CronJob")));
        let failure = conditions
            .into_iter()
            .find(|one| one.r#type == "ReplicaFailure")
            .and_then(|one| one.message);
        let name = template.workload.clone();
        Ok(Some((
            name,
            Self {
                template,
                carrier,
                is_on_top: !is_over && !is_stood_for,
                failure,
            },
        )))
    }
}
