//! `access` over the random worlds: no way is missing, and none is made up. The tests' own matching is the judge.

use std::collections::BTreeMap;

use kube_usher::fuzzing::webhook_with_annotations;
use serde_json::{Value, json};

use crate::{
    model::in_selector,
    review::Review,
    support::{
        items,
        oracle::{self, blocks, selects, tolerates_all},
        random::{CORDON, Random},
        text,
        universe::{self, ALL_NODES, ALL_TAINTS, GPU, pin_as_daemon},
        witnesses::{as_list, objects_for, rows_with_witnesses},
    },
    world::{DAEMON_SET_CONTROLLER, World},
};

/// `USHER_WORLDS` tries more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("USHER_WORLDS").map_or(120, |given| given.parse().unwrap())
}

fn can_land(spec: &Value, node: &Value) -> bool {
    let mut taints = items(&node["spec"]["taints"]).to_vec();
    if !spec["nodeName"].is_null() {
        taints.retain(|taint| taint["effect"] == "NoExecute");
    }
    (spec["nodeName"].is_null() || spec["nodeName"] == node["metadata"]["name"])
        && selects(spec, &node["metadata"])
        && tolerates_all(spec, &taints.into())
}

/// The pools and partitions whose selector takes the node in, or else null.
fn pools_of(world: &World, node: &Value) -> Vec<Value> {
    let selecting = world.pools.iter().filter(|pool| in_selector(pool, &node["metadata"]));
    let names: Vec<_> = selecting
        .filter_map(|pool| {
            let name = text(&pool["metadata"]["name"]);
            let Some(label) = pool["spec"]["partition"]["nodeLabel"].as_str() else {
                return Some(json!(name));
            };
            let value = node["metadata"]["labels"][label].as_str()?;
            Some(json!(format!(
                "{name}/{}",
                if value.is_empty() { "<empty>" } else { value }
            )))
        })
        .collect();
    if names.is_empty() { vec![Value::Null] } else { names }
}

fn takes_in(row: &Value, pool: &Value) -> bool {
    row["pool"] == *pool || (!pool.is_null() && row["pool"].as_str() == text(pool).split('/').next())
}

/// It has the taints of each pool that selects it.
fn has_not_drifted(world: &World, node: &Value) -> bool {
    world
        .pools
        .iter()
        .filter(|pool| in_selector(pool, &node["metadata"]))
        .all(|pool| {
            let partition = &pool["spec"]["partition"];
            let own = partition["nodeLabel"]
                .as_str()
                .map(|label| &node["metadata"]["labels"][label]);
            let is_on = |wanted: &Value| {
                let value = own
                    .filter(|_| partition["taint"] == wanted["key"])
                    .unwrap_or(&wanted["value"]);
                items(&node["spec"]["taints"])
                    .iter()
                    .any(|taint| taint["key"] == wanted["key"] && (value.is_null() || taint["value"] == *value))
            };
            own.is_some_and(Value::is_null)
                || items(&pool["spec"]["taints"])
                    .iter()
                    .filter(|taint| blocks(taint))
                    .all(is_on)
        })
}

/// The world's own pod, and others that aim at the nodes as an intruder would. With whether a DaemonSet sends each.
fn pods_for(world: &World, random: &mut Random, nodes: &[Value]) -> Vec<(Value, bool)> {
    let mut pods = vec![(world.pod.clone(), world.is_daemon)];
    for _ in 0..if nodes.is_empty() { 0 } else { 40 } {
        let (mut pod, node, is_daemon) = (universe::pod(random), random.pick(nodes), random.percent(20));
        pod["metadata"]["labels"] = random.labels(50);
        let spec = &mut pod["spec"];
        if random.percent(80) {
            *spec = json!({"containers": spec["containers"], "nodeSelector": if random.percent(30) { node["metadata"]["labels"].clone() } else { json!({}) }});
        }
        if random.percent(70) {
            let taints = items(&node["spec"]["taints"]).iter().filter(|_| random.percent(85));
            spec["tolerations"] = taints.cloned().collect();
        }
        match random.pick(&[0, 0, 0, 0, 0, 0, 1, 2, 3, 4]) {
            1 => spec["resources"] = json!({"limits": {GPU: 1}}),
            2 => spec["resourceClaims"] = json!([{"resourceClaimName": "either"}]),
            3 => spec["os"] = json!({"name": random.pick(&["linux", "windows"])}),
            4 if !is_daemon && world.nodes.contains(&node) => spec["nodeName"] = node["metadata"]["name"].clone(),
            _ => {}
        }
        if random.percent(30) {
            universe::name_values(random, &mut pod);
        }
        pods.push((pod, is_daemon));
    }
    // The API server knows two systems, and a DaemonSet's pin is known by its shape.
    pods.retain(|(pod, is_daemon)| {
        let is_like_pin = *is_daemon && oracle::required_terms(&pod["spec"]).to_string().contains("matchFields");
        !is_like_pin && !["1", "2"].contains(&text(&pod["spec"]["os"]["name"]))
    });
    pods
}

/// The one of the DaemonSet controller's that these worlds have a taint for.
fn add_controllers_toleration(pod: &mut Value) {
    let cordon = json!({"key": CORDON, "operator": "Exists", "effect": "NoSchedule"});
    pod["spec"]["tolerations"] = json!([items(&pod["spec"]["tolerations"]), &[cordon]].concat());
}

fn is_plain(manifest: &Value) -> bool {
    let spec = &manifest["spec"];
    let limits = spec["containers"][0]["resources"]["limits"].as_object();
    manifest["kind"] == "Pod"
        && spec["resources"].is_null()
        && spec["resourceClaims"].is_null()
        && limits.is_none_or(|all| all.values().all(|count| count == 0))
}

#[test]
fn every_admitted_pod_that_can_land_on_a_node_has_a_row() {
    let mut landings = 0;
    for (seed, has_nodes) in seeds().flat_map(|seed| [(seed, false), (seed, true)]) {
        let (world, random) = (World::new(seed), &mut Random::new(seed));
        let mut nodes = world.nodes.clone();
        let rows = rows_with_witnesses(
            &[&world.objects[..], if has_nodes { &nodes } else { &[] }].concat(),
            "-n home",
        );
        if !has_nodes {
            let node = |random: &mut Random| json!({"metadata": random.pick(&ALL_NODES), "spec": {"taints": random.pick(&ALL_TAINTS)}});
            nodes = random.several(150..=150, node);
            nodes.retain(|node| has_not_drifted(&world, node));
        }
        for (mut pod, is_daemon) in pods_for(&world, random, &nodes) {
            if is_daemon {
                add_controllers_toleration(&mut pod);
            }
            let review = Review::create(&pod).with(
                "userInfo",
                json!({"username": if is_daemon { DAEMON_SET_CONTROLLER } else { "tenant" }}),
            );
            let (admitted, answer) = review.admit(&world.webhook);
            if !answer.is_allowed() || !(has_nodes || pod["spec"]["nodeName"].is_null()) {
                continue;
            }
            for node in nodes.iter().filter(|node| can_land(&admitted["spec"], node)) {
                for pool in pools_of(&world, node) {
                    let is_for_it = |row: &Value| {
                        let witness = items(&row["witness"]["manifests"]).last().unwrap();
                        takes_in(row, &pool)
                            && (is_plain(witness) || is_daemon || (!is_plain(&pod) && witness["kind"] == "Pod"))
                    };
                    assert!(
                        rows.iter().any(is_for_it),
                        "seed {seed}: no row for {pool} on {node}\n{admitted}\n{}",
                        as_list(&world.objects)
                    );
                    landings += 1;
                }
            }
        }
    }
    assert!(landings > 5_000, "{landings}");
}

#[test]
fn every_row_has_a_pod_that_is_admitted_and_can_land_there() {
    let mut ways = BTreeMap::<_, usize>::new();
    for seed in seeds().step_by(3) {
        let world = World::new(seed);
        let objects = [&world.objects[..], if seed % 2 == 0 { &world.nodes } else { &[] }].concat();
        for row in rows_with_witnesses(&objects, "")
            .iter()
            .filter(|row| row["namespace"] != "kube-node-lease" && (seed < 20 || row["namespace"] != "kube-system"))
        {
            let ([namespace, node], manifests) = (objects_for(row), items(&row["witness"]["manifests"]));
            let (sent, mut all) = (
                manifests.last().unwrap(),
                [&objects[..], manifests, std::slice::from_ref(&node)].concat(),
            );
            all.extend((row["namespace"] != "home").then_some(namespace));
            let webhook = webhook_with_annotations(as_list(&all).as_bytes()).unwrap();
            let context = format!("seed {seed}: {row}\n{}", as_list(&objects));
            let mut review = Review::create(sent);
            if sent["kind"] == "DaemonSet" {
                let mut pod = review.mutated(&webhook)["spec"]["template"].take();
                add_controllers_toleration(&mut pod);
                assert!(can_land(&pod["spec"], &node), "{context}");
                pin_as_daemon(&mut pod, text(&node["metadata"]["name"]));
                json_patch::merge(
                    &mut pod,
                    &json!({"apiVersion": "v1", "kind": "Pod", "metadata": sent["metadata"]}),
                );
                review = Review::create(&pod).with("userInfo", json!({"username": DAEMON_SET_CONTROLLER}));
            } else if !sent["spec"]["runtimeClassName"].is_null() {
                let (mut pod, class) = (
                    sent.clone(),
                    objects
                        .iter()
                        .find(|one| one["metadata"]["name"] == sent["spec"]["runtimeClassName"])
                        .unwrap(),
                );
                pod["spec"]["tolerations"] = json!(
                    [
                        items(&pod["spec"]["tolerations"]),
                        items(&class["scheduling"]["tolerations"])
                    ]
                    .concat()
                );
                review = Review::create(&pod);
            }
            let (admitted, answer) = review.admit(&webhook);
            assert!(
                answer.is_allowed() && can_land(&admitted["spec"], &node),
                "{}\n{admitted}\n{context}",
                answer.message()
            );
            assert!(
                pools_of(&world, &node)
                    .iter()
                    .any(|pool| takes_in(row, pool) || (pool.is_null() && !items(&node["spec"]["taints"]).is_empty())),
                "{context}"
            );
            *ways.entry(text(&row["via"]).to_owned()).or_default() += 1;
        }
    }
    assert!(ways.len() == 8 && ways.values().all(|&count| count >= 1), "{ways:?}");
}
