//! Fits, drains and rebalancing on random small clusters, beside the real scheduler and controllers.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{
    control_plane::{ControlPlane, path_of},
    installed::Installed,
    kubelet::is_running,
    support::{each, items, pod, random::Random, text, wait_for, wait_until, workload, yaml},
};

const APPS: [&str; 3] = ["a", "b", "c"];
const KEYS: [&str; 3] = ["kubernetes.io/hostname", "zone", "zone"];

/// `USHER_SEED` tries other clusters.
fn seed(usual: u64) -> u64 {
    std::env::var("USHER_SEED").map_or(usual, |given| given.parse().unwrap())
}

/// Each world has nodes, a namespace and a second namespace of its own.
fn add_world(plane: &ControlPlane, random: &mut Random, world: &str, pools: &[&str]) {
    for name in [world.to_owned(), format!("{world}-other")] {
        plane.create(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"world": world}}}),
        );
    }
    for (number, pool) in pools.iter().enumerate() {
        let name = format!("{world}-{number}");
        let mut labels = json!({"world": world, KEYS[0]: name, "pool": pool});
        if random.percent(90) {
            labels["zone"] = json!(format!("{world}-{}", random.pick(&["x", "y", "z"])));
        }
        let taints = if pool.is_empty() {
            json!([])
        } else {
            json!([{"key": "pool", "value": pool, "effect": "NoSchedule"}])
        };
        let allocatable = json!({"cpu": random.pick(&["2", "3", "4"]), "pods": "20"});
        plane.create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}, "status": {"allocatable": allocatable}}));
    }
}

fn random_term(random: &mut Random, world: &str, app: &str) -> Value {
    let other = random.pick(&APPS);
    let mut term = json!({"topologyKey": random.pick(&KEYS), "labelSelector": {"matchLabels": {"app": random.pick(&[app, other])}}});
    match random.pick(&[0, 0, 0, 1, 2, 3]) {
        1 => term["namespaces"] = json!([world, format!("{world}-other")]),
        2 => term["namespaceSelector"] = json!({"matchLabels": {"world": world}}),
        3 => term[random.pick(&["matchLabelKeys", "mismatchLabelKeys"])] = json!(["track"]),
        _ => {}
    }
    term
}

fn random_spec(random: &mut Random, world: &str, app: &str) -> Value {
    let container = json!({"name": "c", "image": "app", "resources": {"requests": {"cpu": random.pick(&["100m", "100m", "500m", "1"])}}});
    let mut spec =
        json!({"nodeSelector": {"world": world}, "containers": [container], "terminationGracePeriodSeconds": 0});
    if random.percent(20) {
        spec["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 80, "protocol": random.pick(&["TCP", "TCP", "UDP"]), "hostIP": random.pick(&["", "127.0.0.2", "127.0.0.3"])}]);
    }
    for (kind, chance) in [("podAffinity", 20), ("podAntiAffinity", 30)] {
        if random.percent(chance) {
            spec["affinity"][kind]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!(random.several(1..=2, |random| random_term(random, world, app)));
        }
    }
    if random.percent(40) {
        spec["topologySpreadConstraints"] = json!([{
            "topologyKey": random.pick(&KEYS), "maxSkew": random.pick(&[1, 1, 2]), "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"app": app}}, "minDomains": random.pick(&[None, None, Some(3)]),
            "matchLabelKeys": random.pick(&[None, Some(["track"])]),
            "nodeAffinityPolicy": random.pick(&["Honor", "Honor", "Ignore"]), "nodeTaintsPolicy": random.pick(&["Honor", "Ignore"]),
        }]);
    }
    spec
}

/// A claim that is bound to a volume in one zone.
fn add_volume(plane: &ControlPlane, world: &str, claim: &str, zone: &str) {
    let (name, common) = (
        format!("{world}-{claim}"),
        "accessModes: [ReadWriteMany], storageClassName: ''",
    );
    plane.create(&yaml(&format!(
        "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {name}}}, spec: {{{common}, capacity: {{storage: 1}}, csi: {{driver: d, volumeHandle: {name}}}, claimRef: {{namespace: {world}, name: {claim}}},
          nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: zone, operator: In, values: [{world}-{zone}]}}]}}]}}}}}}}}"
    )));
    plane.create(&yaml(&format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {claim}, namespace: {world}, annotations: {{pv.kubernetes.io/bind-completed: 'yes'}}}},
          spec: {{{common}, volumeName: {name}, resources: {{requests: {{storage: 1}}}}}}}}"
    )));
}

fn is_quota_settled(plane: &ControlPlane, world: &str) -> bool {
    let quotas = plane.get(&format!("/api/v1/namespaces/{world}/resourcequotas"));
    items(&quotas["items"])
        .iter()
        .all(|quota| quota["status"]["used"]["pods"].as_str() == Some(&plane.pods(world).len().to_string()))
}

fn is_bound(pod: &Value) -> bool {
    !pod["spec"]["nodeName"].is_null()
}

fn is_unschedulable(pod: &Value) -> bool {
    !is_bound(pod)
        && items(&pod["status"]["conditions"])
            .iter()
            .any(|one| one["reason"] == "Unschedulable")
}

#[test]
fn a_pod_lands_on_a_node_that_fits_or_else_stays_pending() {
    let (mut plane, random) = (ControlPlane::start(&[]), &mut Random::new(seed(4)));
    plane.install_crds();
    let worlds = ["w0", "w1", "w2", "w3", "w4", "w5"];
    for world in worlds {
        add_world(&plane, random, world, &["", "", "", "", "shut"]);
        add_volume(&plane, world, "data", random.pick(&["x", "y"]));
    }
    start_all(&mut plane);
    for world in &worlds[..2] {
        let quota = plane.create(&json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q", "namespace": world}, "spec": {"hard": {"requests.cpu": "3", "pods": "99"}}}));
        wait_until("the quota", || !plane.get(&path_of(&quota))["status"]["used"].is_null());
    }
    let (mut pending, mut reasons) = (0, String::new());
    for (world, number) in worlds
        .into_iter()
        .flat_map(|world| (0..25).map(move |number| (world, number)))
    {
        let (app, namespace) = (
            random.pick(&APPS),
            format!("{world}{}", random.pick(&["", "", "", "-other"])),
        );
        let mut new = pod(
            &namespace,
            &format!("p{number}"),
            &random_spec(random, world, app).to_string(),
        );
        new["metadata"]["labels"] = json!({"app": app, "track": random.pick(&["old", "new"])});
        if namespace == world && random.percent(15) {
            new["spec"]["volumes"] = yaml("[{name: data, persistentVolumeClaim: {claimName: data}}]");
        }
        // The API server drops the fields that its version lacks.
        let answer = plane.dry_run(&new);
        let is_over_quota = answer.body.contains("exceeded quota");
        let admitted = if is_over_quota { new.clone() } else { answer.accepted() };
        let nodes = plane.usher("explain -o json -", &admitted.to_string()).json()["results"][0]["nodes"].take();
        assert!(items(&nodes).iter().all(|node| node["fits"].is_boolean()), "{nodes}");
        let fitting = each(items(&nodes).iter().filter(|node| node["fits"] == true), "/name");
        reasons += &nodes.to_string();
        if is_over_quota {
            assert!(fitting.is_empty(), "{new}\n{nodes}");
            continue;
        }
        plane.create(&new);
        if fitting.is_empty() {
            assert_eq!(plane.scheduled(&new), None, "{new}\n{nodes}");
            plane.delete(&path_of(&new)).accepted();
            wait_until("the quota's share", || is_quota_settled(&plane, world));
            pending += 1;
        } else {
            let node = wait_for(&format!("{new} to land on one of {fitting:?}"), || {
                plane.scheduled(&new)
            });
            assert!(fitting.contains(&&*node), "{node} for {new}\n{nodes}");
        }
    }
    assert!((15..100).contains(&pending), "{pending}");
    for words in [
        "pod affinity",
        "its pod anti-affinity",
        "has anti-affinity to it",
        "maxSkew",
        "host port",
        "cannot be reached",
        "insufficient",
        "ResourceQuota",
    ] {
        assert!(reasons.contains(words), "{words}");
    }
}

/// Starts random workloads, and scales each down to the pods that found a node. Some worlds then get a full quota.
fn add_workloads(plane: &ControlPlane, random: &mut Random, world: &str) {
    for app in APPS {
        let kind = random.pick(&["Deployment", "Deployment", "StatefulSet"]);
        let mut owner = workload(kind, world, app, &random_spec(random, world, app).to_string());
        let replicas = random.pick(&[1, 2, 2, 3]);
        owner["spec"]["replicas"] = json!(replicas);
        owner["spec"]["template"]["metadata"]["labels"]["track"] = json!(random.pick(&["old", "new"]));
        if kind == "StatefulSet" && random.percent(50) {
            add_volume(plane, world, app, random.pick(&["x", "y"]));
            owner["spec"]["template"]["spec"]["volumes"] =
                json!([{"name": "data", "persistentVolumeClaim": {"claimName": app}}]);
        }
        plane.create(&owner);
        let own = || {
            plane
                .pods(world)
                .into_iter()
                .filter(|pod| pod["metadata"]["labels"]["app"] == app)
                .collect::<Vec<_>>()
        };
        let running = wait_for("the pods to start or be refused", || {
            let pods = own();
            let running = pods.iter().filter(|pod| is_running(pod)).count();
            (running == replicas
                || (pods.iter().any(is_unschedulable)
                    && pods.iter().all(|pod| is_running(pod) || is_unschedulable(pod))))
            .then_some(running)
        });
        plane
            .patch(&path_of(&owner), &format!("spec: {{replicas: {running}}}"))
            .accepted();
        wait_until("the scaling", || own().len() == running && own().iter().all(is_running));
    }
    if random.percent(50) {
        let count = plane.pods(world).len().to_string();
        let quota = plane.create(&json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q", "namespace": world}, "spec": {"hard": {"pods": count}}}));
        wait_until("the quota", || {
            plane.get(&path_of(&quota))["status"]["used"]["pods"] == count
        });
    }
}

fn start_all(plane: &mut ControlPlane) {
    plane.start_scheduler();
    plane.start_controllers(&["--controllers=statefulset,resourcequota"]);
}

/// Among several leaving pods the scheduler's choices decide who gets the last room, so a no is exact only for one.
#[test]
fn a_clean_drain_moves_every_pod_and_a_pending_pod_stays_so() {
    let (mut plane, random) = (ControlPlane::start(&[]), &mut Random::new(seed(5)));
    start_all(&mut plane);
    let mut outcomes = BTreeMap::<_, usize>::new();
    plane.with_kubelets(|| {
        for world in (0..8).map(|number| format!("w{number}")) {
            add_world(&plane, random, &world, &[""; 5]);
            add_workloads(&plane, random, &world);
            for node in (0..5).map(|number| format!("{world}-{number}")) {
                let (plan, before) = (
                    plane.usher(&format!("what-if drain {node} -o json"), "").json(),
                    plane.pods(&world),
                );
                let (planned, moves) = (items(&plan["pods"]), plan["clean"] == true);
                if planned.is_empty() || (planned.len() > 1 && !moves) {
                    continue;
                }
                plane.kubectl(&format!("cordon {node}"), "").succeeded();
                wait_until("the cordon", || {
                    !plane.get(&format!("/api/v1/nodes/{node}"))["spec"]["taints"].is_null()
                });
                plane
                    .kubectl(text(&plan["command"]).trim_start_matches("kubectl"), "")
                    .succeeded();

                let is_new = |pod: &Value| !each(&before, "/metadata/uid").contains(&text(&pod["metadata"]["uid"]));
                let successors = wait_for(&format!("the successors in {plan}"), || {
                    let mut pods = plane.pods(&world);
                    pods.retain(|pod| is_new(pod) && (is_running(pod) || (!moves && is_unschedulable(pod))));
                    (pods.len() == planned.len()).then_some(pods)
                });
                assert_eq!(successors.iter().all(is_bound), moves, "{plan}\n{successors:?}");
                *outcomes
                    .entry((text(&planned[0]["outcome"]).to_owned(), planned.len() > 1))
                    .or_default() += 1;
                if !moves {
                    break;
                }
            }
        }
    });
    assert_eq!(
        outcomes
            .keys()
            .map(|(outcome, is_of_several)| (&**outcome, *is_of_several))
            .collect::<Vec<_>>(),
        [("moves", false), ("moves", true), ("pending", false)],
        "{outcomes:?}"
    );
}

#[test]
fn rebalance_takes_no_workload_down_and_leaves_no_pod_that_could_move() {
    let (mut cluster, random) = (
        Installed::chart_only(ControlPlane::start(&[]), ""),
        &mut Random::new(seed(6)),
    );
    cluster.start_usher();
    start_all(&mut cluster);
    let worlds: Vec<_> = (0..6).map(|number| format!("w{number}")).collect();
    cluster.with_kubelets(|| {
        for world in &worlds {
            add_world(&cluster, random, world, &["", "", "", "new", "new", "new"]);
            add_workloads(&cluster, random, world);
        }
    });
    cluster.add(
        "Pool new {taints: [{key: pool, value: new, effect: NoSchedule}], nodeSelector: {matchLabels: {pool: new}}}",
    );
    cluster.add("Policy all {match: {namespaceSelector: {matchExpressions: [{key: world, operator: Exists}]}}, pools: [{name: new}]}");
    wait_until("the policy", || {
        cluster
            .dry_run(&pod("w0-other", "p", "{}"))
            .body
            .contains("kube-usher.io/pools")
    });

    let serving = |pods: &[Value]| -> BTreeSet<_> {
        let running = pods.iter().filter(|pod| is_running(pod));
        running
            .map(|pod| format!("{}/{}", pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"]))
            .collect()
    };
    let all_pods = || items(&cluster.get("/api/v1/pods")["items"]).to_vec();
    let (before, mut down) = (serving(&all_pods()), BTreeSet::new());
    let look = |pods: &[Value]| down.extend(&before - &serving(pods));
    let done = cluster.with_watchful_kubelets(look, || {
        cluster
            .usher("rebalance --restart --apply --timeout 60s -o json", "")
            .json()
    });
    assert!(done["stopped"].is_null() && down.is_empty(), "{down:?} {done}");
    assert!(all_pods().iter().all(is_bound), "{done}");
    let moved = items(&done["pods"])
        .iter()
        .filter(|pod| pod["result"] == "replaced")
        .count();
    let left = cluster.usher("rebalance --restart -o json", "").json();
    assert!(moved >= 8 && !items(&left["pods"]).is_empty(), "{done}");
    assert!(
        items(&left["pods"]).iter().all(|pod| pod["action"] == "keep") && !left.to_string().contains("unknown"),
        "{left}"
    );
}
