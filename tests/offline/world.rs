//! A random set of pools and policies with a pod, and every node that could exist around them.

use std::sync::LazyLock;

use kube_usher::{Webhook, fuzzing::webhook_with_annotations};
use serde_json::{Value, json};

use crate::{
    review::Review,
    support::{
        items,
        random::{LABEL_KEYS, LABEL_VALUES, Random, TAINT_VALUES, TAINTS},
        text,
    },
};

pub const GPU: &str = "example.com/gpu";
pub const DAEMON_SET_CONTROLLER: &str = "system:serviceaccount:kube-system:daemon-set-controller";
const NODE_NAMES: [&str; 2] = ["n1", "n2"];

pub struct World {
    pub pools: Vec<Value>,
    /// Each matches the namespaces `home` and `away`, or only one of them.
    pub policies: Vec<Value>,
    /// The nodes that exist, which only pinned pods depend on.
    pub nodes: Vec<Value>,
    /// The three annotations of the namespace `home`.
    pub default_tolerations: Vec<Value>,
    pub whitelist: Vec<Value>,
    pub node_selector: Value,
    pub pod: Value,
    /// The DaemonSet controller sends the pod.
    pub is_daemon: bool,
    pub pinned_to: Option<&'static str>,
    pub webhook: Webhook,
}

fn resource(kind: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "kube-usher.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

impl World {
    pub fn new(seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let mut pools: Vec<Value> = Vec::new();
        for number in 0..random.pick(&[1, 2, 3, 4]) {
            let spec = pool_spec(random, pools.last());
            pools.push(resource("PlacementPool", &format!("p{number}"), &spec));
        }
        let policies: Vec<_> = (0..random.pick(&[0, 1, 2, 2, 3]))
            .map(|number| resource("PlacementPolicy", &format!("r{number}"), &policy_spec(random, &pools)))
            .collect();
        let nodes = Vec::from(NODE_NAMES.map(|name| {
            let metadata = json!({"name": name, "labels": random.labels(70)});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"taints": random.taints(20)}})
        }));

        let default_tolerations = sometimes_tolerations(random, 10).unwrap_or_default();
        let whitelist = sometimes_tolerations(random, 7).unwrap_or_default();
        let node_selector = random.labels(4);
        let labels = node_selector.as_object().unwrap().iter();
        let labels: Vec<_> = labels.map(|(key, value)| format!("{key}={}", text(value))).collect();
        let home = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "home", "annotations": {
            "scheduler.alpha.kubernetes.io/defaultTolerations": json!(default_tolerations).to_string(),
            "scheduler.alpha.kubernetes.io/tolerationsWhitelist": json!(whitelist).to_string(),
            "scheduler.alpha.kubernetes.io/node-selector": labels.join(","),
        }}});
        let all = [&pools[..], &policies, &nodes, &[home]].concat();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": all});
        let webhook = webhook_with_annotations(list.to_string().as_bytes()).unwrap();

        let mut pod = pod(random);
        let is_daemon = random.percent(20);
        let pinned_to = random
            .percent(if is_daemon { 50 } else { 12 })
            .then(|| random.pick(&["n1", "n1", "n2", "n2", "gone"]));
        match pinned_to {
            Some(name) if is_daemon => pin_as_daemon(&mut pod, name),
            Some(name) => pod["spec"]["nodeName"] = json!(name),
            None => {}
        }
        Self {
            pools,
            policies,
            nodes,
            default_tolerations,
            whitelist,
            node_selector,
            pod,
            is_daemon,
            pinned_to,
            webhook,
        }
    }

    /// The creation of this pod, by whoever sends the world's own.
    pub fn create(&self, pod: &Value) -> Review {
        let sender = if self.is_daemon {
            DAEMON_SET_CONTROLLER
        } else {
            "tenant"
        };
        Review::create(pod).with("userInfo", json!({"username": sender}))
    }

    pub fn review(&self) -> Review {
        self.create(&self.pod)
    }

    pub fn node(&self, name: &str) -> Option<&Value> {
        self.nodes.iter().find(|node| node["metadata"]["name"] == name)
    }

    pub fn is_pinned_daemon(&self) -> bool {
        self.is_daemon && self.pinned_to.is_some()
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
    if !taints.is_empty() && random.percent(25) {
        spec["reservedFor"] = json!({"resources": [GPU]});
    }
    spec
}

fn policy_spec(random: &mut Random, pools: &[Value]) -> Value {
    let entries = random.several(0..=3, |random| {
        json!({"name": random.pick(pools)["metadata"]["name"], "optIn": random.percent(25), "weight": random.pick(&[None, None, Some(10), Some(90)])})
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

fn pod(random: &mut Random) -> Value {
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
pub static ALL_NODES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let mut nodes: Vec<_> = NODE_NAMES
        .iter()
        .map(|name| json!({"name": name, "labels": {}}))
        .collect();
    for key in LABEL_KEYS {
        for mut node in nodes.clone() {
            for value in LABEL_VALUES {
                node["labels"][key] = json!(value);
                nodes.push(node.clone());
            }
        }
    }
    nodes
});

/// Every set of taints: each key absent or with each value.
pub static ALL_TAINTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let mut sets = vec![Vec::new()];
    for (key, effect) in TAINTS {
        for set in sets.clone() {
            sets.extend(
                TAINT_VALUES.map(|value| [&set[..], &[json!({"key": key, "value": value, "effect": effect})]].concat()),
            );
        }
    }
    sets.into_iter().map(Value::from).collect()
});
