//! Who made a pod, and would make it again.

use compact_str::CompactString;

use crate::{
    api::SEEN_LABEL,
    objects::{ApiKind, ObjectRef, Owner, Pod},
};

/// The labels that a pod gets from its controller or from Usher, and not from its template.
const ADDED_LABELS: [&str; 11] = [
    "pod-template-hash",
    "pod-template-generation",
    REVISION_LABEL,
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/controller-uid",
    "job-name",
    "controller-uid",
    SEEN_LABEL,
];
pub const REVISION_LABEL: &str = "controller-revision-hash";

pub fn added_labels(running: &Pod) -> impl Iterator<Item = (&str, &str)> {
    running.labels.iter().filter(|(key, _)| ADDED_LABELS.contains(key))
}

/// `None` for another project's controller. A Deployment or CronJob makes no pod itself.
pub fn workload_of(controller: &Owner) -> Option<(ApiKind, CompactString)> {
    let is_it = |kind: &ApiKind| {
        kind.name == controller.kind && (controller.api_version.is_none() || kind.group == controller.group())
    };
    let kind = ApiKind::WORKLOADS.into_iter().find(is_it)?;
    (![ApiKind::DEPLOYMENT, ApiKind::CRON_JOB].contains(&kind)).then(|| (kind, controller.name.clone()))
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
