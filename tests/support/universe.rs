//! Random pools, policies and pods, and every node that could exist around them.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{
    items,
    random::{CORDON, LABELS, Random, TAINTS},
    text,
};

pub const GPU: &str = "example.com/gpu";
pub const GPU_CLASS: &str = "gpu.example.com";
pub const NODE_NAMES: [&str; 2] = ["n1", "n2"];

fn resource(kind: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "kube-usher.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn pools(random: &mut Random) -> Vec<Value> {
    let mut pools: Vec<Value> = Vec::new();
    for number in 0..random.pick(&[1, 2, 3, 4]) {
        let spec = pool_spec(random, pools.last());
        pools.push(resource("PlacementPool", &format!("p{number}"), &spec));
    }
    pools
}

/// Each matches the namespaces `home` and `away`, or only one of them.
pub fn policies(random: &mut Random, pools: &[Value]) -> Vec<Value> {
    (0..random.pick(&[0, 1, 2, 2, 3]))
        .map(|number| resource("PlacementPolicy", &format!("r{number}"), &policy_spec(random, pools)))
        .collect()
}

pub fn nodes(random: &mut Random) -> Vec<Value> {
    Vec::from(NODE_NAMES.map(|name| {
        let metadata = json!({"name": name, "labels": random.labels(70)});
        let mut taints = random.taints(20);
        // Only in a pool does a taint with no value stand for any value.
        for taint in &mut taints {
            if taint["value"].is_null() {
                taint["value"] = json!("");
            }
        }
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"taints": taints}})
    }))
}

/// The class `boxed`. Half of them tolerate what the DaemonSet controller does too.
pub fn runtime_class(random: &mut Random) -> Value {
    let mut tolerations = random.several(0..=2, Random::toleration);
    if random.percent(50) {
        tolerations.push(json!({"key": CORDON, "operator": "Exists", "effect": "NoSchedule"}));
    }
    // The API server refuses two that differ in their seconds at most.
    tolerations.sort_by_key(|one| text(&one["key"]).to_owned());
    tolerations.dedup_by_key(|one| one["key"].clone());
    json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "boxed"}, "handler": "boxed",
        "scheduling": {"tolerations": tolerations}})
}

/// The three annotations of a namespace.
pub struct Annotations {
    pub default_tolerations: Vec<Value>,
    pub whitelist: Vec<Value>,
    pub node_selector: Value,
}

impl Annotations {
    pub fn new(random: &mut Random) -> Self {
        Self {
            default_tolerations: sometimes_tolerations(random, 10).unwrap_or_default(),
            whitelist: sometimes_tolerations(random, 7).unwrap_or_default(),
            node_selector: random.labels(4),
        }
    }

    pub fn to_json(&self) -> Value {
        let labels = self.node_selector.as_object().unwrap().iter();
        let labels: Vec<_> = labels.map(|(key, value)| format!("{key}={}", text(value))).collect();
        json!({
            "scheduler.alpha.kubernetes.io/defaultTolerations": json!(self.default_tolerations).to_string(),
            "scheduler.alpha.kubernetes.io/tolerationsWhitelist": json!(self.whitelist).to_string(),
            "scheduler.alpha.kubernetes.io/node-selector": labels.join(","),
        })
    }
}

/// The DaemonSet controller replaces the required affinity with the name of one node.
pub fn pin_as_daemon(pod: &mut Value, node: &str) {
    pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        json!({"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]});
}

fn sometimes_tolerations(random: &mut Random, chance: u8) -> Option<Vec<Value>> {
    random
        .percent(chance)
        .then(|| random.several(1..=2, Random::toleration))
}

fn mode(random: &mut Random) -> &'static str {
    if random.percent(80) {
        "Enforce"
    } else {
        random.pick(&["Warn", "Audit"])
    }
}

/// Often nested in the pool before it, or with the same taints.
fn pool_spec(random: &mut Random, before: Option<&Value>) -> Value {
    let mut expressions = random.several(1..=2, |random| {
        random.requirement(&["In", "In", "In", "NotIn", "Exists", "DoesNotExist"])
    });
    let mut taints = random.taints(40);
    if let Some(before) = before.map(|pool| &pool["spec"]) {
        if random.percent(25) {
            expressions.extend_from_slice(items(&before["nodeSelector"]["matchExpressions"]));
        }
        if random.percent(50) {
            taints.retain(|taint| {
                random.percent(40)
                    && items(&before["taints"])
                        .iter()
                        .all(|shared| shared["key"] != taint["key"])
            });
            taints.extend_from_slice(items(&before["taints"]));
        }
    }
    let mut spec = json!({"mode": mode(random), "taints": taints, "nodeSelector": {"matchExpressions": expressions}});
    if !taints.is_empty() && random.percent(35) {
        spec["reservedFor"] = json!({"resources": [GPU], "deviceClasses": [GPU_CLASS]});
    }
    spec
}

fn policy_spec(random: &mut Random, pools: &[Value]) -> Value {
    let entries = random.several(0..=3, |random| {
        json!({"name": random.pick(pools)["metadata"]["name"], "optIn": random.percent(25), "withoutRequest": random.percent(40).then_some(true),
            "weight": random.pick(&[None, None, Some(10), Some(90)])})
    });
    json!({
        "mode": mode(random),
        "match": {
            "namespaces": random.pick(&[&["home"][..], &["home", "away"], &["home", "away"], &["away"]]),
            "daemonSets": if random.percent(85) { "Include" } else { random.pick(&["Only", "Exclude"]) },
        },
        "precedence": random.pick(&[0, 0, 1]),
        "pools": entries,
        "attraction": random.pick(&["Required", "Required", "Preferred", "None"]),
        "tolerations": {
            "broad": random.pick(&[None, Some("Deny"), Some("Remove"), Some("Allow")]),
            "inject": sometimes_tolerations(random, 25),
            "allow": sometimes_tolerations(random, 8),
            "maxSeconds": random.pick(&[None, None, None, Some(5)]),
        },
        "priorityClass": {
            "default": random.percent(12).then_some("standard"),
            "allow": random.percent(20).then_some(["batch-*"]),
        },
    })
}

pub fn pod(random: &mut Random) -> Value {
    let mut spec = random.scheduling(2, &NODE_NAMES);
    let gpus = random.pick(&[None, None, None, Some(0), Some(1)]);
    spec["containers"] = json!([{"name": "main", "resources": {"limits": gpus.map(|count| json!({GPU: count}))}}]);
    if gpus.is_some() && random.percent(60) {
        spec["tolerations"]
            .as_array_mut()
            .unwrap()
            .push(json!({"key": GPU, "operator": "Exists", "effect": "NoSchedule"}));
    }
    if random.percent(25) {
        spec["priorityClassName"] = json!(random.pick(&["standard", "batch-low", "urgent"]));
    }
    spec["fromTheFuture"] = json!({"a/b~": [1, null]});
    let terms = "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
    for list in ["/tolerations", terms, &format!("{terms}/0/matchExpressions")] {
        for item in spec
            .pointer_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if random.percent(25) {
                item["fromTheFuture"] = json!({"kept": true});
            }
        }
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "home", "annotations": {"own": "note"}}, "spec": spec})
}

/// The metadata of every node: each label absent or with each value, under each name.
pub static ALL_NODES: LazyLock<Vec<Value>> = LazyLock::new(|| nodes_with(&NODE_NAMES, &[]));

/// The same with values and a name that nothing mentions, so that what holds for these holds for any node.
pub static ANY_NODE: LazyLock<Vec<Value>> = LazyLock::new(|| nodes_with(&["n1", "n2", "n3"], &["0", "3"]));

fn nodes_with(names: &[&str], further_values: &[&str]) -> Vec<Value> {
    let mut nodes: Vec<_> = names.iter().map(|name| json!({"name": name, "labels": {}})).collect();
    for (key, values) in LABELS {
        for mut node in nodes.clone() {
            for value in values.iter().chain(further_values) {
                node["labels"][key] = json!(value);
                nodes.push(node.clone());
            }
        }
    }
    nodes
}

/// Every set of taints: each key absent or with each value.
pub static ALL_TAINTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let mut sets = vec![Vec::new()];
    for (key, effect, values) in TAINTS {
        for set in sets.clone() {
            for value in values {
                sets.push([&set[..], &[json!({"key": key, "value": value, "effect": effect})]].concat());
            }
        }
    }
    sets.into_iter().map(Value::from).collect()
});

pub const VALUES: [(&str, [&str; 2]); 2] = [
    ("runtimeClassName", ["one", "two"]),
    ("schedulerName", ["first", "second"]),
];

/// The classes that pools require. They bring no selector or tolerations.
pub fn required_classes() -> [Value; 2] {
    VALUES[0].1.map(|name| json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": name}))
}

/// In a third of the worlds, pools require values.
pub fn require_values(random: &mut Random, pools: &mut [Value]) -> bool {
    let has_any = random.percent(33);
    for pool in pools.iter_mut().filter(|_| has_any) {
        for (field, names) in VALUES {
            if random.percent(45) {
                pool["spec"]["requires"][field] = json!(random.pick(&names));
            }
        }
    }
    has_any
}

pub fn name_values(random: &mut Random, pod: &mut Value) {
    for (field, names) in VALUES {
        if random.percent(25) && pod["spec"][field].is_null() {
            pod["spec"][field] = json!(random.pick(&names));
        }
    }
}
