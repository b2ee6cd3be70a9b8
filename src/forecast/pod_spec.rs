//! A predicted pod as JSON, for output and for a dry run.

use std::mem;

use json_patch::{Patch, PatchError};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    api::SEEN_LABEL,
    objects::{FieldError, PodCarrier},
};

#[derive(Clone, Default, Serialize)]
pub struct PodSpec(Map<String, Value>);

impl PodSpec {
    pub fn of(object: &str, carrier: PodCarrier) -> Result<Self, FieldError> {
        #[derive(Deserialize)]
        struct Template {
            spec: Option<Map<String, Value>>,
        }
        Ok(Self(carrier.read_pod::<Template>(object)?.spec.unwrap_or_default()))
    }

    pub fn scheduling_gates(&self) -> Vec<String> {
        let gates = self
            .0
            .get("schedulingGates")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        gates
            .filter_map(|gate| gate["name"].as_str())
            .map(str::to_owned)
            .collect()
    }

    /// Applies what a pod's patch says of the fields of its spec.
    pub(super) fn patched(self, mut patch: Patch) -> Result<Self, PatchError> {
        let mut pod = json!({"spec": self.0});

        patch
            .0
            .retain(|operation| operation.path().as_str().starts_with("/spec/"));
        json_patch::patch(&mut pod, &patch)?;
        Ok(Self(pod["spec"].as_object_mut().map(mem::take).unwrap_or_default()))
    }

    /// The API server does this before any webhook.
    pub(super) fn copy_limits_to_requests(&mut self) {
        let lists = self
            .0
            .iter_mut()
            .filter(|(name, _)| ["containers", "initContainers"].contains(&name.as_str()));
        for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
            let Some(resources) = container.get_mut("resources") else {
                continue;
            };
            for (name, limit) in resources["limits"].as_object().cloned().unwrap_or_default() {
                if resources["requests"].get(&name).is_none() {
                    resources["requests"][name] = limit;
                }
            }
        }
    }
}

/// The pod that a controller would make from a pod or workload, with a name of its own.
pub fn dry_run_pod(object: &Value, carrier: PodCarrier) -> Value {
    let template = object.pointer(carrier.pointer()).unwrap_or(&Value::Null);
    let (of_template, mut spec) = (
        &template["metadata"],
        template["spec"].as_object().cloned().unwrap_or_default(),
    );
    if !object["status"]["phase"].is_null() {
        spec.retain(|field, _| field != "nodeName" && field != "ephemeralContainers");
    }
    let mut volumes = spec
        .get("volumes")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    for claim in object["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten() {
        let name = &claim["metadata"]["name"];
        let claim_name = format!(
            "{}-{}-0",
            name.as_str().unwrap_or_default(),
            object["metadata"]["name"].as_str().unwrap_or_default()
        );
        volumes.retain(|volume| volume["name"] != *name);
        volumes.push(json!({"name": name, "persistentVolumeClaim": {"claimName": claim_name}}));
    }
    spec.insert("volumes".to_owned(), volumes.into());
    let mut labels = of_template["labels"].as_object().cloned().unwrap_or_default();
    labels.remove(SEEN_LABEL);
    let metadata = json!({"generateName": "dry-run-", "labels": labels, "annotations": of_template["annotations"]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}
