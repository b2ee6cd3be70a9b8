//! Who made a pod, and would make it again.

use compact_str::CompactString;

use crate::objects::{ApiKind, ObjectRef, Owner, Pod};

/// What makes a pod again once it is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnerKind {
    Nothing,
    /// A ReplicaSet, StatefulSet or ReplicationController.
    Replicas,
    Job,
    /// Another project's controller, or a DaemonSet.
    Other,
}

pub fn top_owner(pod: &Pod, owner: Option<Owner>) -> ObjectRef {
    let Some(owner) = owner.filter(|owner| owner.kind != "Node") else {
        return ObjectRef::new(&pod.namespace, "Pod", &pod.name);
    };
    // A Deployment names each ReplicaSet after itself and the template's hash.
    let hash = pod.labels.get("pod-template-hash");
    match hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-')) {
        Some(name) if owner.kind == "ReplicaSet" => ObjectRef::new(&pod.namespace, "Deployment", name),
        _ => ObjectRef::new(&pod.namespace, &owner.kind, &owner.name),
    }
}

impl OwnerKind {
    pub(super) fn of(pod: &Pod, built_in: Option<&Owner>) -> Self {
        match built_in.map(|owner| owner.kind.as_str()) {
            Some("ReplicaSet" | "Deployment" | "StatefulSet" | "ReplicationController") => Self::Replicas,
            Some("Job") => Self::Job,
            _ if pod.controller.is_some() => Self::Other,
            _ => Self::Nothing,
        }
    }
}

pub fn workload_of(built_in: &Owner) -> Option<(ApiKind, CompactString)> {
    let kind = ApiKind::WORKLOADS.into_iter().find(|kind| kind.name == built_in.kind)?;
    Some((kind, built_in.name.clone()))
}
