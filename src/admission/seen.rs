//! The label by which the API server knows that Usher has answered.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;

use super::{
    request::{Operation, Request},
    response::Response,
    task::Task,
};
use crate::{
    api::SEEN_LABEL,
    decision::outcome::patch,
    matching::Labels,
    objects::{Named, Pod, PodCarrier, Scheduling, parse},
};

const USUAL_VALUE: &str = "true";

/// Adds the label to the response of `/mutate`, for a new pod or a DaemonSet.
pub fn add_label(request: &Request<'_>, task: &Task, response: &mut Response) {
    match task {
        Task::Pod(pod, None) => {
            if let Some(value) = for_pod(request, pod) {
                let labels = pod.layout.metadata.then_some(&pod.labels);
                patch::label_as_seen(&mut response.patch, labels, value);
            }
        }
        Task::Template(_, PodCarrier::DaemonSet, stored) if !response.keeps_stored_placement || is_new(request) => {
            let labels = parse::<Labelled>(request.object())
                .ok()
                .and_then(|object| object.metadata);
            let labels = labels.map(|metadata| metadata.labels);
            if let Some(value) = for_daemon_set(request, labels.as_ref(), stored) {
                patch::label_as_seen(&mut response.patch, labels.as_ref(), value);
            }
        }
        _ => {}
    }
}

#[derive(Deserialize)]
struct Labelled {
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    labels: Labels,
}

fn is_new(request: &Request<'_>) -> bool {
    request.operation == Operation::Create
}

/// An update keeps the stored label, whether or not Usher answers. So where Usher lets a placed template change,
/// the value is the version that the update replaces, which no stored DaemonSet can hold.
fn for_daemon_set(request: &Request<'_>, labels: Option<&Labels>, stored: &Scheduling) -> Option<String> {
    let current = labels.and_then(|labels| labels.get(SEEN_LABEL));
    if is_new(request) {
        return current.is_none().then(|| USUAL_VALUE.to_owned());
    }
    if !stored.annotations.show_placement() {
        return None;
    }
    let replaced = parse::<Named>(request.old_object()).ok()?.metadata.resource_version?;
    (current != Some(&replaced)).then_some(replaced)
}

/// The value to give a new pod, unless it has a fitting one.
///
/// `kubectl expose` selects by all of a pod's labels, so a pod with no other gets a value of its own.
fn for_pod(request: &Request<'_>, pod: &Pod) -> Option<String> {
    let current = pod.labels.get(SEEN_LABEL);
    if pod.labels.keys().any(|key| key != SEEN_LABEL) {
        return current.is_none().then(|| USUAL_VALUE.to_owned());
    }
    // By the name where there is one, so that a copy gets another value and the same pod, sent again, no patch.
    let wanted = if !pod.layout.name {
        digest(&request.uid)
    } else if pod.layout.generate_name && current.is_some_and(|value| value != USUAL_VALUE) {
        return None;
    } else {
        digest((&request.namespace, &pod.name))
    };
    (current != Some(&wanted)).then_some(wanted)
}

fn digest(identity: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
