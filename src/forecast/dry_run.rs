//! The pod to send to the API server, to learn what a controller's would meet.

use serde_json::{Value, json};

use super::{
    running::RunningPod,
    sources::{Sources, labels_of_successor},
    stateful_set::Revision,
};
use crate::{
    api::{SEEN_LABEL, SHOW_LABEL},
    matching::Labels,
    objects::{ApiKind, ObjectRef, PodCarrier},
};

/// The pod that a controller would make from a pod or workload, with a name of its own.
pub fn pod_for_dry_run(object: &Value, carrier: PodCarrier) -> Value {
    let name = format!("{}-0", object["metadata"]["name"].as_str().unwrap_or_default());
    build(object, carrier, &name, &Labels::default())
}

/// Where a running pod's successor is read from: its own JSON, or its owner's.
pub struct SuccessorSource<'a> {
    pub kind: ApiKind,
    pub name: &'a str,
    running: &'a RunningPod,
    labels: Labels,
}

impl<'a> SuccessorSource<'a> {
    /// `None` where Usher knows no owner of the pod.
    pub fn of(sources: &'a Sources, running: &'a RunningPod, is_restart: bool) -> Option<Self> {
        let owner = if is_restart {
            sources.top_owner_of(running)
        } else {
            sources.owner_of(running)
        }?;
        let revision = owner.stateful_set.as_ref().map(|set| set.revision_of(running));
        Some(match revision {
            Some(Revision::Old | Revision::Other) => Self {
                kind: ApiKind::POD,
                name: &running.pod.name,
                running,
                labels: Labels::default(),
            },
            _ => Self {
                kind: owner.kind,
                name: &owner.name().name,
                running,
                labels: labels_of_successor(owner, running, is_restart),
            },
        })
    }

    /// Two pods with the same key get the same successor.
    pub fn key(&self) -> (ObjectRef, Labels) {
        (
            ObjectRef::new(&self.running.pod.namespace, self.kind.name, self.name),
            self.labels.clone(),
        )
    }

    pub fn pod(&self, object: &Value) -> Value {
        let carrier = PodCarrier::of(self.kind.group, self.kind.name).unwrap_or_default();
        let mut pod = build(object, carrier, &self.running.pod.name, &self.labels);
        // A vertical autoscaler finds its pods by their owner.
        let metadata = &object["metadata"];
        pod["metadata"]["ownerReferences"] = match self.kind {
            ApiKind::POD => metadata["ownerReferences"].clone(),
            kind => {
                json!([{"apiVersion": kind.api_version(), "kind": kind.name, "name": self.name, "uid": metadata["uid"], "controller": true}])
            }
        };
        pod
    }
}

fn build(object: &Value, carrier: PodCarrier, name: &str, added_labels: &Labels) -> Value {
    let template = object.pointer(carrier.pointer()).unwrap_or(&Value::Null);
    let (of_template, mut spec) = (
        &template["metadata"],
        template["spec"].as_object().cloned().unwrap_or_default(),
    );
    if !object["status"]["phase"].is_null() {
        spec.retain(|field, _| field != "nodeName" && field != "ephemeralContainers");
        for (_, rules) in spec
            .iter_mut()
            .filter(|(field, _)| ["affinity", "topologySpreadConstraints"].contains(&field.as_str()))
        {
            unmerge_label_keys(rules);
        }
    }
    let mut volumes = spec
        .get("volumes")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    for claim in object["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten() {
        let volume = &claim["metadata"]["name"];
        let claim_name = format!("{}-{name}", volume.as_str().unwrap_or_default());
        volumes.retain(|other| other["name"] != *volume);
        volumes.push(json!({"name": volume, "persistentVolumeClaim": {"claimName": claim_name}}));
    }
    spec.insert("volumes".to_owned(), volumes.into());
    let mut labels = of_template["labels"].as_object().cloned().unwrap_or_default();
    labels.extend(added_labels.iter().map(|(key, value)| (key.to_owned(), value.into())));
    labels.retain(|key, _| key != SEEN_LABEL && key != SHOW_LABEL);
    let metadata = json!({"generateName": "dry-run-", "labels": labels, "annotations": of_template["annotations"]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

/// The API server has put a stored pod's own values into its selectors, and refuses a new pod that has them there.
fn unmerge_label_keys(rules: &mut Value) {
    let keys: Vec<_> = ["matchLabelKeys", "mismatchLabelKeys"]
        .iter()
        .filter_map(|list| rules.get(list)?.as_array())
        .flatten()
        .cloned()
        .collect();
    if let Some(Value::Array(expressions)) = rules.pointer_mut("/labelSelector/matchExpressions") {
        expressions.retain(|one| !keys.contains(&one["key"]));
    }
    match rules {
        Value::Array(items) => items.iter_mut().for_each(unmerge_label_keys),
        Value::Object(fields) => fields.values_mut().for_each(unmerge_label_keys),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_pod_is_sent_without_what_the_api_server_merged_into_its_selectors() {
        let spread =
            |expressions| json!([{"matchLabelKeys": ["track"], "labelSelector": {"matchExpressions": expressions}}]);
        let stored = json!({"spec": {"topologySpreadConstraints": spread(json!([{"key": "app"}, {"key": "track"}]))}, "status": {"phase": "Running"}});
        assert_eq!(
            pod_for_dry_run(&stored, PodCarrier::Pod)["spec"]["topologySpreadConstraints"],
            spread(json!([{"key": "app"}]))
        );
    }
}
