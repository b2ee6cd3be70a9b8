//! A random set of pools and policies with a pod.

use std::sync::OnceLock;

use kube_usher::{Webhook, fuzzing::webhook_with_annotations};
use serde_json::{Value, json};

use crate::{
    model::{
        in_selector,
        partitions::{divide, named_by},
        taints::tolerations_of,
    },
    review::Review,
    support::{
        items, oracle,
        random::Random,
        universe::{self, ALL_NODES, ANY_NODE, Annotations, GPU, GPU_CLASS, pin_as_daemon},
    },
};

pub const DAEMON_SET_CONTROLLER: &str = "system:serviceaccount:kube-system:daemon-set-controller";

pub struct World {
    pub pools: Vec<Value>,
    /// The same, with each partition as a pool.
    pub divided: Vec<Value>,
    /// Each matches the namespaces `home` and `away`, or only one of them.
    pub policies: Vec<Value>,
    /// The nodes that exist, which only pinned pods depend on.
    pub nodes: Vec<Value>,
    /// Those of the namespace `home`.
    pub annotations: Annotations,
    /// Those of `home` too.
    pub namespace_labels: Value,
    pub pod: Value,
    /// The tolerations that the pod has from its RuntimeClass.
    pub of_runtime_class: Vec<Value>,
    /// The DaemonSet controller sends the pod.
    pub is_daemon: bool,
    pub pinned_to: Option<&'static str>,
    /// All but the nodes.
    pub objects: Vec<Value>,
    pub webhook: Webhook,
    allowed_nodes: OnceLock<Vec<&'static Value>>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let mut pools = universe::pools(random);
        let mut policies = universe::policies(random, &pools);
        let nodes = universe::nodes(random);
        let annotations = Annotations::new(random);
        let class = universe::runtime_class(random);
        partition_some(random, &mut pools);
        name_partitions(random, &pools, &mut policies);
        let namespace_labels = namespace_labels(random);
        add_pod_selectors(random, &mut policies);
        // A stream of its own, so that the rest of a world is the same with and without.
        let for_values = &mut Random::new(!seed);
        let has_requirements = universe::require_values(for_values, &mut pools);
        let divided: Vec<_> = pools.iter().flat_map(divide).collect();

        let home = json!({"apiVersion": "v1", "kind": "Namespace",
            "metadata": {"name": "home", "labels": namespace_labels, "annotations": annotations.to_json()}});
        let away =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "away", "labels": {"owner": "2"}}});
        let either = json!({"firstAvailable": [{"deviceClassName": GPU_CLASS}, {"deviceClassName": "other"}]});
        let claim = json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim",
            "metadata": {"name": "either", "namespace": "home"}, "spec": {"devices": {"requests": [either]}}});
        let objects = [
            &pools[..],
            &policies,
            &[home, away, claim, class.clone()],
            &universe::required_classes(),
        ]
        .concat();
        let all = [&objects[..], &nodes].concat();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": all});
        let webhook = webhook_with_annotations(list.to_string().as_bytes()).unwrap();

        let mut pod = universe::pod(random);
        pod["metadata"]["labels"] = random.labels(60);
        let entries = policies.iter().flat_map(|policy| items(&policy["spec"]["pools"]));
        let optional: Vec<_> = entries
            .filter(|entry| is_optional(entry))
            .filter_map(|entry| named_by(entry, &namespace_labels, &divided))
            .collect();
        // Random tolerations and terms would seldom opt in.
        if !optional.is_empty() && random.percent(60) {
            let pool = random.pick(&optional);
            if random.percent(65) {
                pod["spec"]["tolerations"] = json!(tolerations_of(pool));
            } else if annotations.node_selector == json!({}) {
                // Where the namespace's selector contradicts a selected pool, Usher misses the conflict.
                let required = json!({"nodeSelectorTerms": [pool["spec"]["nodeSelector"]]});
                pod["spec"]["affinity"] =
                    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}});
            }
        }
        if pod["spec"]["containers"][0]["resources"]["limits"].is_null() {
            match random.pick(&["resources", "resourceClaims", "", "", "", ""]) {
                "resources" => pod["spec"]["resources"] = json!({"limits": {GPU: 1}}),
                "resourceClaims" => pod["spec"]["resourceClaims"] = json!([{"resourceClaimName": "either"}]),
                _ => {}
            }
        }
        if random.percent(25) {
            pod["spec"]["os"] = json!({"name": random.pick(&["1", "2"])});
        }
        let mut of_runtime_class = Vec::new();
        if random.percent(15) {
            of_runtime_class.extend_from_slice(items(&class["scheduling"]["tolerations"]));
            pod["spec"]["runtimeClassName"] = class["metadata"]["name"].clone();
            pod["spec"]["tolerations"] = json!([items(&pod["spec"]["tolerations"]), &of_runtime_class].concat());
        }
        if has_requirements {
            universe::name_values(for_values, &mut pod);
        }
        let is_daemon = random.percent(20);
        // The controller's pin is known by its shape, which a random affinity can have too.
        let terms = items(oracle::required_terms(&pod["spec"]));
        let is_like_pin = is_daemon && matches!(terms, [only] if only["matchExpressions"].is_null());
        let pinned_to = (random.percent(if is_daemon { 50 } else { 12 }) || is_like_pin)
            .then(|| random.pick(&["n1", "n1", "n2", "n2", "gone"]));
        match pinned_to {
            Some(name) if is_daemon => pin_as_daemon(&mut pod, name),
            Some(name) => pod["spec"]["nodeName"] = json!(name),
            None => {}
        }
        Self {
            pools,
            divided,
            policies,
            nodes,
            annotations,
            namespace_labels,
            pod,
            of_runtime_class,
            is_daemon,
            pinned_to,
            objects,
            webhook,
            allowed_nodes: OnceLock::new(),
        }
    }

    /// Of all possible nodes, those that the pod's own selector and affinity allow.
    pub fn allowed_nodes(&self) -> &[&Value] {
        let is_allowed = |node: &&Value| oracle::selects(&self.pod["spec"], node);
        self.allowed_nodes
            .get_or_init(|| ANY_NODE.iter().filter(is_allowed).collect())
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

fn is_optional(entry: &Value) -> bool {
    entry["optIn"] == true || entry["withoutRequest"] == true
}

/// Divides some pools by a label that their nodes can have, often with the taint that has the same values.
fn partition_some(random: &mut Random, pools: &mut [Value]) {
    for pool in pools {
        let (label, key) = random.pick(&[("a", "team"), ("a", "team"), ("b", GPU)]);
        let is_member = |node: &Value| !node["labels"][label].is_null() && in_selector(pool, node);
        if !random.percent(35) || !ALL_NODES.iter().any(is_member) {
            continue;
        }
        let mut partition = json!({"nodeLabel": label});
        for taint in pool["spec"]["taints"].as_array_mut().unwrap() {
            if taint["key"] == key && random.percent(75) {
                taint.as_object_mut().unwrap().remove("value");
                partition["taint"] = json!(key);
            }
        }
        pool["spec"]["partition"] = partition;
    }
}

/// A few entries are mistaken. None is optional for all partitions, which `partitions.rs` tries.
fn name_partitions(random: &mut Random, pools: &[Value], policies: &mut [Value]) {
    for policy in policies {
        for entry in policy["spec"]["pools"].as_array_mut().unwrap() {
            let pool = pools
                .iter()
                .find(|pool| pool["metadata"]["name"] == entry["name"])
                .unwrap();
            let label = &pool["spec"]["partition"]["nodeLabel"];
            if !random.percent(if label.is_null() { 2 } else { 95 }) {
                continue;
            }
            if !label.is_null() && !is_optional(entry) && random.percent(50) {
                entry["allPartitions"] = json!(true);
            } else {
                let from = if *label == "a" && random.percent(75) {
                    "owner"
                } else {
                    "payer"
                };
                entry["partitionFrom"] = json!({"namespaceLabel": from});
            }
        }
    }
}

/// `owner` has the values of the node label `a`, and `payer` those of `b`.
fn namespace_labels(random: &mut Random) -> Value {
    let mut labels = json!({});
    if random.percent(90) {
        labels["owner"] = json!(random.pick(&["1", "2"]));
    }
    if random.percent(90) {
        labels["payer"] = json!(random.pick(&["1", "1", "1", ""]));
    }
    labels
}

fn add_pod_selectors(random: &mut Random, policies: &mut [Value]) {
    for policy in policies {
        if random.percent(20) {
            let requirement = random.requirement(&["In", "NotIn", "Exists", "DoesNotExist"]);
            policy["spec"]["match"]["podSelector"] = json!({"matchExpressions": [requirement]});
        }
    }
}
