//! Each step of the decision, at its edges.

mod denials;
mod modes;
mod pools;
mod taking_back;
mod tolerations;

use kube_usher::Webhook;
use serde_json::Value;

use crate::{review::Review, support::pod};

const GPU: &str = "containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]";

#[track_caller]
fn admitted(webhook: &Webhook, namespace: &str, spec: &str) -> Value {
    let (pod, answer) = Review::create(&pod(namespace, "p", spec)).admit(webhook);
    assert!(answer.is_allowed(), "{}", answer.message());
    pod
}

#[track_caller]
fn assert_codes(webhook: &Webhook, namespace: &str, spec: &str, codes: &[&str]) {
    assert_eq!(
        Review::create(&pod(namespace, "p", spec)).admit(webhook).1.codes(),
        codes
    );
}
