//! Any three lines as a namespace's annotations, which must grant no pool.

#![no_main]

use kube_usher::fuzzing::{objects, webhook_with_annotations};
use kube_usher_fuzz::{CLUSTER, NAMESPACES, assert_guarantees};
use serde_json::{Value, json};

static AS_JSON: std::sync::LazyLock<String> =
    std::sync::LazyLock::new(|| objects(CLUSTER.as_bytes()).unwrap().concat());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let names = ["defaultTolerations", "node-selector", "tolerationsWhitelist"];
    let annotations: Value = names
        .iter()
        .map(|name| format!("scheduler.alpha.kubernetes.io/{name}"))
        .zip(text.lines())
        .collect();
    let namespace = NAMESPACES[text.len() % NAMESPACES.len()];
    let metadata =
        json!({"name": namespace.0, "labels": {"team": namespace.0.strip_prefix("team-")}, "annotations": annotations});
    let manifests = format!(
        "{}{}",
        *AS_JSON,
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    );
    assert_guarantees(
        &webhook_with_annotations(manifests.as_bytes()).unwrap(),
        namespace,
        &json!({"spec": {}}),
    );
});
