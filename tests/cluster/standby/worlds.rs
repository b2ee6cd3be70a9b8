//! In random worlds, each pod is sent with Usher up and again with it killed. None reaches further, and each
//! that is promised to start does.
//!
//! `STANDBY_WORLDS=200 tests/run random_worlds` tries more.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    harness::{DOWN, PLACE, of_daemon_set, resubmitted},
    promises::{Promise, Rules},
};
use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POLICIES, POOLS},
    support::{
        items, oracle,
        random::Random,
        text,
        universe::{self, ALL_NODES, ALL_TAINTS, NODE_NAMES, VALUES},
        yaml,
    },
};

const PODS: usize = 100;
/// The test's binding leaves a pod with this label to Usher alone.
const UNPLACED: &str = "unplaced";

struct World {
    pools: Vec<Value>,
    policies: Vec<Value>,
    nodes: Vec<Value>,
    runtime_class: Value,
    annotations: Value,
    pods: Vec<Value>,
}

impl World {
    fn new(seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let mut pools = universe::pools(random);
        for pool in pools.iter_mut().filter(|pool| !pool["spec"]["reservedFor"].is_null()) {
            let patterns = [
                &[universe::GPU][..],
                &[universe::GPU, "example.com/mig-*"],
                &["*example.com/*", "*/nic"],
            ];
            pool["spec"]["reservedFor"]["resources"] = json!(random.pick(&patterns));
            pool["spec"]["reservedFor"]["deviceClasses"] = json!(random.percent(50).then_some(["gpu"]));
        }
        let mut policies = universe::policies(random, &pools);
        for policy in &mut policies {
            if random.percent(12) {
                policy["spec"] = json!({"match": policy["spec"]["match"], "exempt": true});
            } else {
                policy["spec"]["whenUnavailable"] =
                    json!(random.pick(&[None, None, Some("Deny"), Some("AdmitUnplaced")]));
            }
            if random.percent(30) || policy["spec"]["exempt"] == true {
                let requirement = random.requirement(&["In", "NotIn", "Exists", "DoesNotExist"]);
                policy["spec"]["match"]["podSelector"] = json!({"matchExpressions": [requirement]});
            }
        }
        let for_values = &mut Random::new(!seed);
        let has_requirements = universe::require_values(for_values, &mut pools);
        let mut world = Self {
            nodes: universe::nodes(random),
            runtime_class: universe::runtime_class(random),
            annotations: universe::Annotations::new(random).to_json(),
            pods: (0..PODS).map(|_| pod(random, &pools)).collect(),
            pools,
            policies,
        };
        for pod in world.pods.iter_mut().filter(|_| has_requirements) {
            universe::name_values(for_values, pod);
        }
        world
    }

    fn apply(&self, cluster: &Installed) {
        for collection in [POLICIES, POOLS, "/api/v1/nodes", "/apis/node.k8s.io/v1/runtimeclasses"] {
            cluster.delete(collection).accepted();
        }
        for object in self.pools.iter().chain(&self.policies).chain(&self.nodes) {
            cluster.create(object);
        }
        for class in universe::required_classes().iter().chain([&self.runtime_class]) {
            cluster.create(class);
        }
        cluster
            .patch(
                "/api/v1/namespaces/home",
                &json!({"metadata": {"annotations": self.annotations}}).to_string(),
            )
            .accepted();
    }

    /// The nodes that an admitted pod can land on: the one that it names, or any that could exist.
    fn reach<'a>(&'a self, pod: &Value) -> Vec<(&'a Value, &'a Value)> {
        let spec = &pod["spec"];
        let real = self
            .nodes
            .iter()
            .map(|node| (&node["metadata"], &node["spec"]["taints"]));
        if !spec["nodeName"].is_null() {
            return real.filter(|(node, _)| node["name"] == spec["nodeName"]).collect();
        }
        if sender_of(pod) == "manager" {
            return real
                .filter(|(node, taints)| oracle::selects(spec, node) && oracle::tolerates_all(spec, taints))
                .collect();
        }
        let tolerated: Vec<_> = ALL_TAINTS
            .iter()
            .filter(|taints| oracle::tolerates_all(spec, taints))
            .collect();
        let selected = ALL_NODES.iter().filter(|node| oracle::selects(spec, node));
        selected
            .flat_map(|node| tolerated.iter().map(move |&taints| (node, taints)))
            .collect()
    }

    fn guarding<'a>(&'a self, (node, taints): (&'a Value, &'a Value)) -> impl Iterator<Item = &'a Value> {
        let is_carried = move |own: &Value| {
            let is_it = |taint: &Value| {
                taint["key"] == own["key"] && (own["value"].is_null() || own["value"] == taint["value"])
            };
            items(taints).iter().any(is_it)
        };
        self.pools.iter().map(|pool| &pool["spec"]).filter(move |pool| {
            pool["mode"] == "Enforce"
                && !items(&pool["taints"]).is_empty()
                && items(&pool["taints"]).iter().all(is_carried)
                && oracle::meets(&pool["nodeSelector"]["matchExpressions"], &node["labels"])
        })
    }

    fn may_admit_unplaced(&self, pod: &Value) -> bool {
        self.policies.iter().map(|policy| &policy["spec"]).any(|policy| {
            policy["whenUnavailable"] == "AdmitUnplaced"
                && items(&policy["match"]["namespaces"]).contains(&pod["metadata"]["namespace"])
                && oracle::meets(
                    &policy["match"]["podSelector"]["matchExpressions"],
                    &pod["metadata"]["labels"],
                )
        })
    }

    fn assert_no_further(&self, sent: &Value, with_usher: Option<&Value>, alone: &Value) {
        let allowed = with_usher.map(|admitted| self.reach(admitted)).unwrap_or_default();
        let is_allowed = |(node, taints): (&Value, &Value)| {
            allowed
                .iter()
                .any(|&(a, b)| std::ptr::eq(a, node) && std::ptr::eq(b, taints))
        };
        // With nowhere to go under Usher, an unplaced pod can still run outside the pools.
        let is_waived = |node| self.may_admit_unplaced(sent) && self.guarding(node).next().is_none();
        let further = self
            .reach(alone)
            .into_iter()
            .find(|&node| !is_allowed(node) && !is_waived(node));
        let lacks_value = |&(node, taints): &(&Value, &Value)| {
            self.guarding((node, taints)).any(|pool| {
                let class = &pool["requires"]["runtimeClassName"];
                !class.is_null() && *class != alone["spec"]["runtimeClassName"]
                    || with_usher.is_some_and(|admitted| {
                        admitted["spec"]["schedulerName"] == pool["requires"]["schedulerName"]
                            && admitted["spec"]["schedulerName"] != alone["spec"]["schedulerName"]
                    })
            })
        };
        // An exempt pod has the same values either way.
        let is_as_with_usher = with_usher.is_some_and(|admitted| {
            VALUES
                .iter()
                .all(|(field, _)| admitted["spec"][field] == alone["spec"][field])
        });
        let further = further.or_else(|| {
            self.reach(alone)
                .into_iter()
                .find(|node| !is_as_with_usher && lacks_value(node))
        });
        assert_eq!(
            further,
            None,
            "{}\nsent: {sent}\nwith Usher: {}\nalone: {alone}",
            self.rules(),
            json!(with_usher)
        );
    }

    fn rules(&self) -> Value {
        json!([self.pools, self.policies, self.annotations])
    }
}

/// Half are as plain as most real pods. Some tolerate a pool and select its nodes, as a forger would.
fn pod(random: &mut Random, pools: &[Value]) -> Value {
    let mut pod = universe::pod(random);
    pod["metadata"]["namespace"] = json!(random.pick(&["home", "home", "away"]));
    pod["metadata"]["labels"] = random.labels(40);
    let spec = &mut pod["spec"];
    spec["containers"][0]["image"] = json!("app");
    if random.percent(10) {
        spec["initContainers"] = yaml("[{name: first, image: app, resources: {limits: {example.com/mig-small: 1}}}]");
    }
    if random.percent(8) {
        let class = format!("deviceclass.resource.kubernetes.io/{}", random.pick(&["gpu", "nic"]));
        spec["containers"][0]["resources"]["limits"] = json!({class: 1});
    }
    for part in ["tolerations", "affinity", "nodeSelector"] {
        if random.percent(50) {
            spec[part].take();
        }
    }
    if random.percent(25) {
        let pool = &random.pick(pools)["spec"];
        let tolerate = |taint: &Value| json!({"key": taint["key"], "value": taint["value"], "operator": if taint["value"].is_null() { "Exists" } else { "Equal" }});
        spec["tolerations"] = items(&pool["taints"]).iter().map(tolerate).collect();
        spec["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [pool["nodeSelector"]]}}});
    }
    if random.percent(10) {
        spec["runtimeClassName"] = json!("boxed");
    }
    if random.percent(8) {
        spec["nodeName"] = json!(random.pick(&NODE_NAMES));
    } else if random.percent(20) {
        return of_daemon_set(pod, random.pick(&NODE_NAMES));
    }
    pod
}

fn sender_of(pod: &Value) -> &'static str {
    if pod["metadata"]["ownerReferences"].is_null() {
        "admin"
    } else {
        "manager"
    }
}

/// The admitted pod, or `None` if it is denied by Usher or else by standby.
fn send(cluster: &Installed, pod: &Value) -> Option<Value> {
    let response = cluster.dry_run_as(sender_of(pod), pod);
    if response.status == 201 {
        return Some(response.json());
    }
    let codes = response.codes();
    assert!(
        !codes.is_empty() && (codes == [DOWN]) == cluster.server.is_none(),
        "{}\n{pod}",
        response.body
    );
    None
}

/// What the API server adds before it must leave no trace in what Usher admits.
fn assert_decided_afresh(cluster: &Installed, pod: &Value, admitted: Option<&Value>) {
    let mut unplaced = pod.clone();
    unplaced["metadata"]["labels"][UNPLACED] = json!("true");
    let essence = |pod: &Value| json!([pod["spec"], pod["metadata"]["annotations"]]);
    assert_eq!(
        admitted.map(essence),
        send(cluster, &unplaced).as_ref().map(essence),
        "{pod}"
    );
}

/// Each of these promises must be put to the test, so that a change to the worlds cannot empty it unnoticed.
fn compare(plane: ControlPlane, has_place: bool, expected: &[Promise]) {
    let flags = format!("--set namespaceAnnotations=true {}", if has_place { PLACE } else { "" });
    let mut cluster = Installed::chart_only(plane, &flags);
    for namespace in ["home", "away"] {
        cluster.create_namespace(namespace, &json!({}));
    }
    for class in ["standard", "batch-low", "urgent"] {
        cluster
            .kubectl(&format!("create priorityclass {class} --value 1"), "")
            .succeeded();
    }
    if has_place {
        let except = json!({"spec": {"matchResources": {"objectSelector": {"matchExpressions": [{"key": UNPLACED, "operator": "DoesNotExist"}]}}}});
        cluster
            .kubectl(
                &format!("patch mutatingadmissionpolicybinding usher-standby --type merge -p {except}"),
                "",
            )
            .succeeded();
    }

    let count = std::env::var("STANDBY_WORLDS").map_or(10, |count| count.parse().unwrap());
    let mut kept = BTreeMap::<Promise, usize>::new();
    for seed in (0..count).map(|number| number * 2 + u64::from(has_place)) {
        let world = World::new(seed);
        world.apply(&cluster);
        cluster.revive_usher();
        let mut pods: Vec<_> = world
            .pods
            .iter()
            .map(|pod| (pod.clone(), send(&cluster, pod)))
            .collect();
        for (pod, admitted) in pods.iter().filter(|_| has_place) {
            assert_decided_afresh(&cluster, pod, admitted.as_ref());
        }
        // Placed pods come back too, some of them in the other namespace.
        let placed: Vec<_> = pods
            .iter()
            .filter_map(|(_, admitted)| admitted.as_ref().map(resubmitted))
            .collect();
        let moved = placed.iter().step_by(3).cloned().map(|mut pod| {
            pod["metadata"]["namespace"] = json!(if text(&pod["metadata"]["namespace"]) == "home" {
                "away"
            } else {
                "home"
            });
            pod
        });
        let moved: Vec<_> = moved.collect();
        pods.extend(
            placed
                .iter()
                .chain(&moved)
                .map(|pod| (pod.clone(), send(&cluster, pod))),
        );

        cluster.kill_usher();
        let rules = Rules {
            pools: &world.pools,
            policies: &world.policies,
            runtime_class: &world.runtime_class,
            annotations: &world.annotations,
            has_place,
        };
        for (pod, with_usher) in &pods {
            let alone = send(&cluster, pod);
            if let Some(alone) = &alone {
                world.assert_no_further(pod, with_usher.as_ref(), alone);
            }
            if let Some(promise) = rules.promise(pod, with_usher.as_ref()) {
                assert!(
                    alone.is_some(),
                    "seed {seed}: {promise:?} is broken\n{}\nsent: {pod}\nwith Usher: {}",
                    world.rules(),
                    json!(with_usher)
                );
                *kept.entry(promise).or_default() += 1;
            }
        }
    }
    assert!(expected.iter().all(|promise| kept.contains_key(promise)), "{kept:?}");
}

#[test]
fn in_random_worlds_no_pod_reaches_further_in_an_outage() {
    let expected = [
        Promise::Exempt,
        Promise::NothingEnforced,
        Promise::Unchanged,
        Promise::CarriesPlacement,
        Promise::AdmitUnplaced,
    ];
    compare(ControlPlane::start(&[]), false, &expected);
}

#[test]
fn in_random_worlds_no_pod_reaches_further_when_the_api_server_places_it() {
    let Some(plane) = ControlPlane::with_mutating_policies() else {
        return;
    };
    let expected = [
        Promise::Exempt,
        Promise::Unchanged,
        Promise::CarriesPlacement,
        Promise::PlacedByApiServer,
    ];
    compare(plane, true, &expected);
}
