//! Partitions on a real control plane: adopting them, and an outage.

use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POLICIES, POOLS},
    standby::harness::resubmitted,
    support::{each, items, oracle, partitions::Teams, pod, random::Random, teams, text, wait_until},
};

fn add(plane: &ControlPlane, objects: &[Value]) {
    for object in objects {
        let mut object = object.clone();
        if object["kind"] == "Node" {
            object["status"] = json!({"allocatable": {"pods": "100"}});
        }
        plane.create(&object);
    }
}

#[test]
fn fifty_teams_go_from_nothing_to_enforced_pools_and_back() {
    let mut plane = ControlPlane::start(&[]);
    plane.start_scheduler();
    plane.start_controllers(&[]);
    plane.add_crd("karpenter.sh", "v1", "NodePool", "Cluster");
    let objects = teams::cluster(50);
    add(&plane, &objects);
    wait_until("all pods", || {
        each(items(&plane.get("/api/v1/pods")["items"]), "/spec/nodeName")
            .iter()
            .filter(|node| !node.is_empty())
            .count()
            == 51
    });
    let proposal = plane.usher("discover", "").succeeded().stdout;
    assert_eq!(proposal.matches("\nkind: ").count(), 6, "{proposal}");

    let mut cluster = Installed::chart_only(plane, "");
    cluster.start_usher();
    assert_eq!(cluster.kubectl("apply -f -", &proposal).succeeded().stderr, "");
    cluster
        .kubectl("apply -f -", &proposal.replace("mode: Warn", "mode: Enforce"))
        .succeeded();
    cluster.wait_until_placed_on("ns-t7", &["t7"]);
    let trespasser = pod("ns-t7", "p", "tolerations: [{key: dedicated, value: t8}]");
    wait_until("the pool", || {
        cluster.dry_run(&trespasser).codes() == ["pool-not-granted"]
    });
    for one in &objects {
        let Some(spec) = one
            .pointer("/spec/template/spec")
            .or(one.pointer("/spec/jobTemplate/spec/template/spec"))
            .filter(|_| one["kind"] != "NodePool")
        else {
            continue;
        };
        let sent = pod(text(&one["metadata"]["namespace"]), "again", &spec.to_string());
        // The GPUs' NodePool is at zero, and no other node has any.
        let before = if sent["metadata"]["namespace"] == "ml" {
            Vec::new()
        } else {
            cluster.open_nodes(&sent)
        };
        assert_eq!(cluster.open_nodes(&cluster.dry_run(&sent).accepted()), before, "{one}");
    }
    cluster.usher("rebalance", "").succeeded();
    wait_until("the status", || {
        cluster.get(&format!("{POOLS}/team"))["status"]["nodes"] == 49
    });

    cluster.wait_for_standby();
    let published =
        cluster.get("/apis/kube-usher.io/v1alpha1/namespaces/ns-t7/namespaceplacements/usher")["spec"].take();
    assert_eq!(published["summary"]["pools"], "team/t7");
    assert!(!published.to_string().contains("t8"), "{published}");
    cluster.kubectl("delete -f -", &proposal).succeeded();
    assert_eq!(cluster.kubectl("get usher -o name", "").stdout, "");
}

#[test]
fn no_pod_reaches_another_partition_in_an_outage() {
    let plane = ControlPlane::with_mutating_policies();
    let flags = format!("--set standby.place={}", plane.is_some());
    let mut cluster = Installed::chart_only(plane.unwrap_or_else(|| ControlPlane::start(&[])), &flags);
    add(&cluster, &Teams::namespaces());
    let mut started = 0;
    for seed in 0..std::env::var("STANDBY_WORLDS").map_or(6, |count| count.parse().unwrap()) {
        let random = &mut Random::new(seed);
        let teams = Teams::new(random);
        let nodes = teams.nodes();
        for collection in [POLICIES, POOLS, "/api/v1/nodes"] {
            cluster.delete(collection).accepted();
        }
        add(&cluster, &[teams.partitioned(), nodes.clone()].concat());
        cluster.revive_usher();
        let admitted = |cluster: &Installed, sent: &Value| {
            Some(cluster.dry_run(sent))
                .filter(|response| response.status == 201)
                .map(|response| response.json())
        };
        let mut pods: Vec<_> = (0..60).map(|_| Teams::pod(random, &nodes)).collect();
        let placed: Vec<_> = pods
            .iter()
            .filter_map(|sent| admitted(&cluster, sent))
            .map(|pod| resubmitted(&pod))
            .collect();
        pods.extend(placed.iter().cloned().map(|mut pod| {
            pod["metadata"]["namespace"] = json!("blue");
            pod
        }));
        pods.extend(placed);
        let with_usher: Vec<_> = pods.iter().map(|sent| admitted(&cluster, sent)).collect();
        cluster.kill_usher();
        for (sent, with_usher) in pods.iter().zip(with_usher) {
            let Some(alone) = admitted(&cluster, sent) else {
                continue;
            };
            let allowed = with_usher
                .map(|pod| oracle::open_nodes(&pod["spec"], &nodes))
                .unwrap_or_default();
            let reached = oracle::open_nodes(&alone["spec"], &nodes);
            assert!(
                reached.iter().all(|node| allowed.contains(node)),
                "seed {seed}: {reached:?} for {sent}"
            );
            started += usize::from(reached.iter().any(|node| node == "red" || node == "blue"));
        }
    }
    assert!(started >= 30, "only {started} pods started in a partition");
}
