//! Any text as the `kube-usher.io/added` record of a pod that holds much to take back.

#![no_main]

use kube_usher_fuzz::{NAMESPACES, WEBHOOK, assert_guarantees};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|record: &str| {
    let is = |key: &str, value: &str| json!({"key": key, "operator": "In", "values": [value]});
    let terms =
        ["h100", "a100"].map(|model| json!({"matchExpressions": [is("zone", "east"), is("accelerator", model)]}));
    let pod = json!({
        "metadata": {"annotations": {"kube-usher.io/added": record}},
        "spec": {
            "containers": [{"resources": {"limits": {"nvidia.com/gpu": record.len() / NAMESPACES.len() % 2}}}],
            "tolerations": [
                {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 6000},
                {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"},
            ],
            "affinity": {"nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms},
                "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 50, "preference": {"matchExpressions": [is("accelerator", "h100")]}}],
            }},
        },
    });
    assert_guarantees(&WEBHOOK, NAMESPACES[record.len() % NAMESPACES.len()], &pod);
});
