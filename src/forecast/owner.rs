//! Who made a pod, and would make it again.

use compact_str::CompactString;

use super::workload_json::{WorkloadJson, WorkloadSpec};
use crate::{
    api::SEEN_LABEL,
    matching::Labels,
    objects::{ApiKind, ObjectRef, Owner, Pod, parse},
};

pub(super) const HASH_LABEL: &str = "pod-template-hash";
pub const REVISION_LABEL: &str = "controller-revision-hash";
const GENERATION_LABEL: &str = "pod-template-generation";
const POD_NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const POD_INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";
const COMPLETION_INDEX_LABEL: &str = "batch.kubernetes.io/job-completion-index";
const JOB_NAME_LABELS: [&str; 2] = ["batch.kubernetes.io/job-name", "job-name"];
const JOB_UID_LABELS: [&str; 2] = ["batch.kubernetes.io/controller-uid", "controller-uid"];
/// Stands for a hash or a UID.
const GENERATED: &str = "generated";

/// Whether a pod gets the label from one of Kubernetes' controllers, and not from its template.
pub fn is_label_of_controller(key: &str) -> bool {
    let of_sets = [
        HASH_LABEL,
        GENERATION_LABEL,
        REVISION_LABEL,
        POD_NAME_LABEL,
        POD_INDEX_LABEL,
    ];
    [
        &of_sets[..],
        &JOB_NAME_LABELS,
        &JOB_UID_LABELS,
        &[COMPLETION_INDEX_LABEL],
    ]
    .iter()
    .any(|keys| keys.contains(&key))
}

pub fn added_labels(running: &Pod) -> impl Iterator<Item = (&str, &str)> {
    running
        .labels
        .iter()
        .filter(|(key, _)| is_label_of_controller(key) || *key == SEEN_LABEL)
}

/// What the first pod of a workload gets beside its template's labels. A DaemonSet's come after Usher has placed that.
pub fn labels_of_first_pod(kind: &str, name: &str, spec: &WorkloadSpec) -> Labels {
    let mut labels = Labels::default();
    if kind == ApiKind::DEPLOYMENT.name {
        labels.extend([(HASH_LABEL, GENERATED)]);
    } else if kind == ApiKind::STATEFUL_SET.name {
        let index = spec
            .ordinals
            .as_ref()
            .and_then(|all| all.start)
            .unwrap_or(0)
            .to_string();
        labels.extend([
            (REVISION_LABEL, GENERATED),
            (POD_NAME_LABEL, &format!("{name}-{index}")),
            (POD_INDEX_LABEL, &index),
        ]);
    } else if let Some(job) = spec.job_template.as_ref().and_then(|template| template.spec.as_deref()) {
        labels = labels_of_first_pod(ApiKind::JOB.name, &format!("{name}-0"), job);
    } else if kind == ApiKind::JOB.name {
        if spec.manual_selector != Some(true) {
            labels.extend(JOB_NAME_LABELS.map(|key| (key, name)));
            labels.extend(JOB_UID_LABELS.map(|key| (key, GENERATED)));
        }
        labels.extend((spec.completion_mode.as_deref() == Some("Indexed")).then_some((COMPLETION_INDEX_LABEL, "0")));
    }
    labels
}

/// The same, from the object's text.
pub fn read_labels_of_first_pod(kind: &str, json: &str) -> Labels {
    let WorkloadJson { metadata, spec, .. } = parse(json).unwrap_or_default();
    labels_of_first_pod(kind, &metadata.name, &spec)
}

pub fn labels_of_daemon() -> Labels {
    Labels::from_iter([(REVISION_LABEL, GENERATED), (GENERATION_LABEL, "1")])
}

/// Whether each pod that has it has a value of its own.
pub fn is_label_of_one_pod(key: &str) -> bool {
    [POD_NAME_LABEL, POD_INDEX_LABEL, COMPLETION_INDEX_LABEL].contains(&key)
}

pub fn is_label_of_job_name(key: &str) -> bool {
    JOB_NAME_LABELS.contains(&key)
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
    let hash = pod.labels.get(HASH_LABEL);
    match hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-')) {
        Some(name) if owner.kind == "ReplicaSet" => ObjectRef::new(&pod.namespace, "Deployment", name),
        _ => ObjectRef::new(&pod.namespace, &owner.kind, &owner.name),
    }
}
