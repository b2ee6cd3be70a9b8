//! The admitted pod for a dry run that a full quota refuses. `/validate` is the last to see it before the quota.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::request::Request;
use crate::{
    api::{GROUP, SHOW_LABEL, SHOWN},
    objects::Pod,
};

const OF_CONTAINER: [&str; 5] = ["name", "resources", "ports", "restartPolicy", "restartPolicyRules"];

/// The message to deny with, if the request asks for its pod. Only a denial's text reaches the caller whole.
pub fn shown_pod(request: &Request<'_>, pod: &Pod, body: &[u8]) -> Option<String> {
    if request.dry_run != Some(true) || !pod.labels.contains_key(SHOW_LABEL) {
        return None;
    }
    let mut object = serde_json::from_slice::<Value>(body)
        .ok()?
        .pointer_mut("/request/object")?
        .take();
    let mut spec = object.get_mut("spec")?.take();
    // The API server logs a denial, so whatever can hold a secret is left out.
    for list in ["/containers", "/initContainers"] {
        let containers = spec.pointer_mut(list).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten().filter_map(Value::as_object_mut) {
            container.retain(|field, _| OF_CONTAINER.contains(&field.as_str()));
        }
    }
    for volume in spec
        .get_mut("volumes")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        let sources = volume.as_object_mut().into_iter().flatten();
        for (_, source) in sources.filter(|(field, _)| !["name", "persistentVolumeClaim"].contains(&field.as_str())) {
            *source = json!({});
        }
    }
    let mut annotations = object["metadata"]["annotations"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    annotations.retain(|key, _| key.starts_with(GROUP));
    let shown = json!({"metadata": {"labels": object["metadata"]["labels"], "annotations": annotations}, "spec": spec});
    Some(format!("{SHOWN}{}", STANDARD.encode(shown.to_string())))
}
