//! What both test programs use: running `usher`, talking HTTP, and waiting on conditions.

#![allow(dead_code, reason = "each test program uses a part")]

pub mod cases;
pub mod hostile;
pub mod oracle;
pub mod partitions;
pub mod process;
pub mod random;
pub mod released;
pub mod server;
pub mod teams;
pub mod universe;
pub mod witnesses;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use serde_json::Value;

pub const CLUSTER: &str = "tests/cases/cluster.yaml";
pub const REQUIRED: &str =
    "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// One text field of each item.
pub fn each<'a>(list: impl IntoIterator<Item = &'a Value>, pointer: &str) -> Vec<&'a str> {
    list.into_iter()
        .map(|item| item.pointer(pointer).map_or("", text))
        .collect()
}

/// The codes in brackets in a denial or a warning.
pub fn codes(message: &str) -> Vec<&str> {
    let bracketed = message
        .split('[')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once("] ")?.0));
    bracketed
        .filter(|code| code.chars().all(|c| c.is_ascii_lowercase() || c == '-'))
        .collect()
}

/// A pod with this spec, written as YAML, and one plain container unless the spec has some.
pub fn pod(namespace: &str, name: &str, spec: &str) -> Value {
    let mut spec = yaml(spec);
    if spec["containers"].is_null() {
        spec["containers"] = yaml("[{name: main, image: app}]");
    }
    serde_json::json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

/// A pool or policy written as `Pool name {spec}` or `Policy name {spec}`.
pub fn resource(short: &str) -> Value {
    let mut words = short.splitn(3, ' ');
    let (kind, name, spec) = (words.next().unwrap(), words.next(), words.next().unwrap());
    serde_json::json!({"apiVersion": "kube-usher.io/v1alpha1", "kind": format!("Placement{kind}"), "metadata": {"name": name}, "spec": yaml(spec)})
}

/// Polls until the condition yields something. The limit only keeps a broken test from hanging.
pub fn wait_for<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = condition() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_mins(3), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Tells other threads to stop, also when the test fails.
pub struct StopOnDrop<'a>(pub &'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// A node with these labels, and a `NoSchedule` taint for each `key=value`, as YAML.
pub fn node(name: &str, labels: &str, taints: &[&str]) -> String {
    let taint = |taint: &&str| format!("{{effect: NoSchedule, key: {}}}", taint.replace('=', ", value: "));
    let taints = taints.iter().map(taint).collect::<Vec<_>>().join(", ");
    format!(
        "{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{{labels}}}}}, spec: {{taints: [{taints}]}}}}"
    )
}

/// The `affinity` field of a pod with these required terms, as YAML.
pub fn requiring(terms: &str) -> String {
    format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{terms}]}}}}}}"
    )
}

/// The same for a pod that names a node, as the DaemonSet controller does.
pub fn naming(node: &str) -> String {
    requiring(&format!(
        "{{matchFields: [{{key: metadata.name, operator: In, values: [{node}]}}]}}"
    ))
}

/// A workload of this kind whose pods have this spec.
pub fn workload(kind: &str, namespace: &str, name: &str, spec: &str) -> Value {
    let labels = serde_json::json!({"app": name});
    let mut template = serde_json::json!({"metadata": {"labels": labels}, "spec": pod("", "", spec)["spec"]});
    template["spec"]["terminationGracePeriodSeconds"] = serde_json::json!(0);
    if kind.ends_with("Job") {
        template["spec"]["restartPolicy"] = serde_json::json!("Never");
    }
    let (version, spec) = match kind {
        "Job" => ("batch/v1", serde_json::json!({"template": template})),
        "CronJob" => (
            "batch/v1",
            serde_json::json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}),
        ),
        "ReplicationController" => ("v1", serde_json::json!({"selector": labels, "template": template})),
        _ => (
            "apps/v1",
            serde_json::json!({"selector": {"matchLabels": labels}, "template": template}),
        ),
    };
    serde_json::json!({"apiVersion": version, "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}
