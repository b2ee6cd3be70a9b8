//! The matching core beside the real scheduler and the real eviction controller.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    control_plane::{ControlPlane, path_of},
    support::{REQUIRED, each, items, pod, random::Random, text, wait_for, wait_until, yaml},
};

fn node(name: &str, labels: &Value, spec: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": spec})
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// Adds the node's name to each term, but for an empty one, which must go on matching nothing.
fn pinned(pod: &Value, node: &str) -> Value {
    let (mut pod, field) = (
        pod.clone(),
        json!({"key": "metadata.name", "operator": "In", "values": [node]}),
    );
    pod["metadata"]["name"] = json!(format!("{}-{node}", text(&pod["metadata"]["name"])));
    match pod.pointer_mut(REQUIRED).and_then(Value::as_array_mut) {
        Some(terms) => {
            for term in terms.iter_mut().filter(|term| **term != json!({})) {
                term["matchFields"] = [items(&term["matchFields"]), std::slice::from_ref(&field)]
                    .concat()
                    .into();
            }
        }
        None => {
            pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!({"nodeSelectorTerms": [{"matchFields": [field]}]});
        }
    }
    pod
}

#[test]
fn fits_is_what_the_scheduler_does_for_1200_pairs() {
    let (mut plane, random) = (ControlPlane::start(&[]), &mut Random::new(1));
    plane.install_crds();
    let names: Vec<_> = (0..12).map(|number| format!("n{number}")).collect();
    for name in &names {
        let mut taints = random.taints(25);
        taints.extend(
            random
                .percent(30)
                .then(|| json!({"key": "team", "effect": "PreferNoSchedule"})),
        );
        plane.create_node(&node(
            name,
            &random.labels(70),
            &json!({"taints": taints, "unschedulable": random.percent(15)}),
        ));
    }
    let pods: Vec<_> = (0..100)
        .map(|number| {
            pod(
                "default",
                &format!("p{number}"),
                &random.scheduling(4, &["n0", "n1"]).to_string(),
            )
        })
        .collect();
    let explained = plane.usher("explain -o json -", &list(&pods)).succeeded().json();

    let mut pairs = Vec::new();
    for (pod, result) in pods.iter().zip(items(&explained["results"])) {
        pairs.extend(
            items(&result["nodes"])
                .iter()
                .map(|node| (plane.create(&pinned(pod, text(&node["name"]))), node)),
        );
    }
    plane.start_scheduler();
    for (pod, node) in &pairs {
        assert_eq!(
            plane.scheduled(pod).is_some(),
            node["fits"],
            "{node} for {}",
            pod["spec"]
        );
    }
    let fitting = pairs.iter().filter(|(_, node)| node["fits"] == true).count();
    assert!(
        pairs.len() == 1200 && (200..1000).contains(&fitting),
        "{fitting} of {}",
        pairs.len()
    );
}

#[test]
fn what_if_predicts_the_eviction_controller() {
    let (mut plane, random) = (ControlPlane::start(&[]), &mut Random::new(2));
    plane.start_controllers(&[]);
    plane.create_node(&node("n", &json!({}), &json!({})));
    for number in 0..80 {
        let tolerations = random.several(2..=5, |random| {
            let mut toleration = random.pick(
                &[
                    "{operator: Exists}",
                    "{key: drain, operator: Exists}",
                    "{key: drain, value: x}",
                    "{key: drain, value: z}",
                    "{key: other}",
                ]
                .map(yaml),
            );
            toleration["effect"] = json!("NoExecute");
            toleration["tolerationSeconds"] =
                json!(random.pick(&[None, Some(-1), Some(5), Some(5), Some(10), Some(10), Some(3600)]));
            toleration
        });
        plane.create(&pod(
            "default",
            &format!("p{number}"),
            &json!({"nodeName": "n", "tolerations": tolerations}).to_string(),
        ));
    }
    // One eviction shows that the controller has started, and knows every pod.
    plane.create_node(&node(
        "shut",
        &json!({}),
        &yaml("taints: [{key: k, effect: NoExecute}]"),
    ));
    let canary = path_of(&plane.create(&pod("kube-system", "canary", "nodeName: shut")));
    wait_until("the controller", || {
        !plane.get(&canary)["metadata"]["deletionTimestamp"].is_null()
    });

    let taints = "n drain=x:NoExecute other:NoExecute";
    let predicted = plane
        .usher(&format!("what-if taint -n default -o json {taints}"), "")
        .json()["pods"]
        .take();
    let seconds_of: BTreeMap<_, _> = items(&predicted)
        .iter()
        .map(|pod| (text(&pod["name"]), pod["evictedAfterSeconds"].as_i64()))
        .collect();
    let soon = seconds_of.values().flatten().filter(|&&seconds| seconds <= 10).count();
    plane.kubectl(&format!("taint node {taints}"), "").succeeded();

    let mut evicted = wait_for("the evictions", || {
        let evicted: Vec<_> = plane
            .pods("default")
            .into_iter()
            .filter(|pod| !pod["metadata"]["deletionTimestamp"].is_null())
            .collect();
        (evicted.len() >= soon).then_some(evicted)
    });
    // No clock is read: etcd's revisions give the order in which they went.
    evicted.sort_by_key(|pod| text(&pod["metadata"]["resourceVersion"]).parse::<u64>().unwrap());
    let mut waves: Vec<_> = each(&evicted, "/metadata/name")
        .into_iter()
        .map(|name| seconds_of[name])
        .collect();
    waves.dedup();
    assert_eq!(waves, [Some(0), Some(5), Some(10)]);
    assert!(seconds_of.values().any(Option::is_none) && soon < 80);
}

#[test]
fn explain_predicts_room_and_preemption() {
    let (mut plane, random) = (ControlPlane::start(&[]), &mut Random::new(3));
    plane.install_crds();
    for (name, value, policy) in [
        ("c1", 1, None),
        ("c2", 2, None),
        ("c3", 3, None),
        ("c4", 4, None),
        ("c5", 5, None),
        ("polite", 9, Some("Never")),
    ] {
        plane.create(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value, "preemptionPolicy": policy}));
    }
    let container =
        |name: &str, cpu: &str| json!({"name": name, "image": "app", "resources": {"limits": {"cpu": cpu}}});
    let mut newcomers = Vec::new();
    for name in (0..40).map(|number| format!("n{number}")) {
        let mut one = node(&name, &json!({"name": name}), &json!({}));
        one["status"] = json!({"allocatable": {"cpu": "4", "pods": random.pick(&["3", "9", "9", "9"])}});
        plane.create_node(&one);
        for class in ["c1", "c2", "c4"] {
            let spec = json!({"nodeName": name, "priorityClassName": class, "terminationGracePeriodSeconds": 0, "containers": [container("c", random.pick(&["500m", "1", "1300m"]))]});
            plane.create(&pod("default", &format!("{name}-{class}"), &spec.to_string()));
        }
        let mut sidecar = container("sidecar", "250m");
        sidecar["restartPolicy"] = json!("Always");
        let spec = json!({
            "nodeSelector": {"name": name},
            "priorityClassName": random.pick(&["c2", "c3", "c5", "polite"]),
            "containers": [container("c", random.pick(&["250m", "1", "2"]))],
            "initContainers": [sidecar, container("init", random.pick(&["100m", "100m", "3"]))],
        });
        newcomers.push(pod("default", &name, &spec.to_string()));
    }
    let explained = plane.usher("explain -o json -", &list(&newcomers)).succeeded().json();
    let predicted: Vec<_> = items(&explained["results"])
        .iter()
        .map(|result| {
            items(&result["nodes"])
                .iter()
                .find(|node| node["name"] == result["name"])
                .unwrap()
        })
        .collect();
    let mut victims: Vec<_> = predicted
        .iter()
        .flat_map(|node| each(items(&node["preempts"]), ""))
        .collect();
    victims.sort_unstable();
    assert!(victims.len() >= 10 && predicted.iter().filter(|node| node["fits"] == false).count() >= 5);

    let all_pods = || {
        each(&plane.pods("default"), "/metadata/name")
            .iter()
            .map(|name| format!("default/{name}"))
            .collect::<Vec<_>>()
    };
    let before = all_pods();
    plane.kubectl("create -f -", &list(&newcomers)).succeeded();
    plane.start_scheduler();
    for (newcomer, node) in newcomers.iter().zip(&predicted) {
        if node["fits"] == true {
            wait_until(&format!("{node} to take its pod"), || {
                plane.scheduled(newcomer).is_some()
            });
        } else {
            assert_eq!(plane.scheduled(newcomer), None, "{node}");
            assert_eq!(
                plane.get(&path_of(newcomer))["status"]["nominatedNodeName"],
                Value::Null
            );
        }
    }
    let after = each(&plane.pods("default"), "/metadata/name").join(" ");
    let gone: Vec<_> = before
        .iter()
        .filter(|name| !after.split(' ').any(|left| name.ends_with(&format!("/{left}"))))
        .collect();
    assert_eq!(gone, victims);
}
