//! A random set of pools and policies with a pod, and every node that could exist around them.

use std::sync::LazyLock;

use kube_usher::Webhook;
use serde_json::{Value, json};

use crate::{
    review::Review,
    support::{
        items, oracle,
        random::{LABEL_KEYS, LABEL_VALUES, Random, TAINT_VALUES, TAINTS},
        text,
    },
};

const GPU: &str = "example.com/gpu";
const NODE_NAMES: [&str; 2] = ["n1", "n2"];

pub struct World {
    pub pools: Vec<Value>,
    /// Each matches the namespaces `home` and `away`, or only one of them.
    pub policies: Vec<Value>,
    pub is_required: bool,
    pub pod: Value,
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
        let attraction = random.pick(&["Required", "Required", "Preferred", "None"]);
        let policies: Vec<_> = (0..random.pick(&[0, 1, 2, 2, 3]))
            .map(|number| {
                resource(
                    "PlacementPolicy",
                    &format!("r{number}"),
                    &policy_spec(random, &pools, attraction),
                )
            })
            .collect();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": ([&pools[..], &policies[..]].concat())});
        let webhook = Webhook::from_manifests(list.to_string().as_bytes()).unwrap();
        Self {
            pools,
            policies,
            is_required: attraction == "Required",
            pod: pod(random),
            webhook,
        }
    }

    pub fn review(&self) -> Review {
        Review::create(&self.pod)
    }

    pub fn needs_gpu(&self) -> bool {
        self.pod["spec"]["containers"][0]["resources"]["limits"][GPU] == 1 && self.pools.iter().any(is_reserved)
    }

    /// The entries of the policies at `home` whose pools the pod is granted.
    pub fn granted_entries(&self) -> impl Iterator<Item = &Value> {
        let at_home = self
            .policies
            .iter()
            .filter(|policy| items(&policy["spec"]["match"]["namespaces"]).contains(&json!("home")));
        at_home
            .flat_map(|policy| items(&policy["spec"]["pools"]))
            .filter(|entry| !is_reserved(self.pool(text(&entry["name"]))) || self.needs_gpu())
    }

    pub fn pool(&self, name: &str) -> &Value {
        self.pools.iter().find(|pool| pool["metadata"]["name"] == name).unwrap()
    }

    /// Guarantee 2 for one node. A granted pool holds it by its selector, since no affinity sees taints.
    pub fn may_use(&self, node: &Value, taints: &Value) -> bool {
        let guarded = self
            .pools
            .iter()
            .filter(|pool| selects(pool, node) && has_taints_of(taints, pool));
        guarded
            .filter(|pool| !items(&pool["spec"]["taints"]).is_empty())
            .all(|pool| {
                let mut granted = self.granted_entries().map(|entry| self.pool(text(&entry["name"])));
                granted.any(|own| selects(own, node) && has_taints_of(&own["spec"]["taints"], pool))
            })
    }

    pub fn is_drifted(&self, node: &Value, taints: &Value) -> bool {
        self.pools
            .iter()
            .any(|pool| selects(pool, node) && !has_taints_of(taints, pool))
    }
}

pub fn is_reserved(pool: &Value) -> bool {
    !pool["spec"]["reservedFor"].is_null()
}

pub fn selects(pool: &Value, node: &Value) -> bool {
    oracle::meets(&pool["spec"]["nodeSelector"]["matchExpressions"], &node["labels"])
}

fn has_taints_of(taints: &Value, pool: &Value) -> bool {
    items(&pool["spec"]["taints"]).iter().all(|wanted| {
        items(taints).iter().any(|taint| {
            taint["key"] == wanted["key"] && (wanted["value"].is_null() || taint["value"] == wanted["value"])
        })
    })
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
    let mut spec = json!({"taints": taints, "nodeSelector": {"matchExpressions": expressions}});
    if !taints.is_empty() && random.percent(25) {
        spec["reservedFor"] = json!({"resources": [GPU]});
    }
    spec
}

fn policy_spec(random: &mut Random, pools: &[Value], attraction: &str) -> Value {
    let entries = random.several(0..=3, |random| {
        json!({"name": random.pick(pools)["metadata"]["name"], "optIn": random.percent(20), "weight": random.pick(&[None, None, Some(10), Some(90)])})
    });
    let injected = if random.percent(25) {
        random.several(1..=2, Random::toleration)
    } else {
        Vec::new()
    };
    json!({
        "match": {"namespaces": random.pick(&[&["home"][..], &["home", "away"], &["away"]])},
        "precedence": random.pick(&[0, 0, 1]),
        "pools": entries,
        "attraction": attraction,
        "tolerations": {
            "broad": random.pick(&[None, Some("Deny"), Some("Remove"), Some("Allow")]),
            "inject": injected,
            "maxSeconds": random.pick(&[None, None, None, Some(5)]),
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
