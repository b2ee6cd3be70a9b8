//! The pod that `rebalance` predicts, beside the one that each real controller makes.

use serde_json::{Value, json};

use crate::{
    installed::{Installed, POLICIES},
    support::{each, items, node, pod, text, workload, yaml},
};

const TEAM: &str = "team-a";
const REPLICAS: usize = 2;

const WEST: &str = "nodeSelector: {zone: west}";
const LARGE_IN_EAST: &str =
    "{nodeSelector: {zone: east}, containers: [{name: c, image: app, resources: {requests: {cpu: 2}}}]}";
const GPU: &str = "containers: [{name: c, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]";

/// Kind, name and pod spec, then the new pool and the only node there that fits.
const MOVED: [[&str; 5]; 5] = [
    ["Deployment", "web", LARGE_IN_EAST, "spot", "spot-east"],
    ["ReplicaSet", "cache", WEST, "spot", "spot"],
    ["ReplicationController", "legacy", WEST, "spot", "spot"],
    ["StatefulSet", "db", LARGE_IN_EAST, "spot", "spot-east"],
    ["StatefulSet", "model", GPU, "h100", "h100"],
];

/// The owner of each pod that is kept, and words of the reason.
const KEPT: [[&str; 2]; 4] = [
    ["DaemonSet/agent", "a DaemonSet's pod"],
    ["Job/once", "a Job's pod"],
    ["Database/main", "may not make it again"],
    ["none", "a bare pod"],
];

const PODS: usize = MOVED.len() * REPLICAS + KEPT.len();

/// Runs the pods of every owner, and then gives their namespace other pools.
fn misplace_pods(cluster: &Installed) {
    for (name, cpus) in [("spot-cramped", "1"), ("spot-east", "64")] {
        let mut added = yaml(&node(name, "capacity: spot, zone: east", &["capacity=spot"]));
        added["status"] = json!({"allocatable": {"cpu": cpus, "pods": "100"}});
        cluster.create(&added);
    }
    for [kind, name, spec, ..] in MOVED {
        let mut owner = workload(kind, TEAM, name, spec);
        owner["spec"]["replicas"] = json!(REPLICAS);
        cluster.create(&owner);
    }
    cluster.create(&workload("DaemonSet", TEAM, "agent", WEST));
    cluster.create(&workload("Job", TEAM, "once", WEST));
    cluster.create(&pod(TEAM, "bare", WEST));
    let mut operated = pod(TEAM, "operated", WEST);
    operated["metadata"]["ownerReferences"] =
        yaml("[{apiVersion: example.com/v1, kind: Database, name: main, uid: '1', controller: true}]");
    cluster.create(&operated);
    cluster.wait_until_running(TEAM, PODS);
    cluster.usher("rebalance", "").succeeded();

    cluster
        .patch(
            &format!("{POLICIES}/{TEAM}"),
            "spec: {pools: [{name: spot}, {name: h100}]}",
        )
        .accepted();
    cluster.wait_until_placed_on(TEAM, &["spot", "spot-cramped", "spot-east"]);
}

fn rows_of<'a>(report: &'a Value, owner: &str) -> Vec<&'a Value> {
    let rows = items(&report["pods"]).iter();
    rows.filter(|row| row["owner"] == owner).collect()
}

fn pools_of(pod: &Value) -> &str {
    text(&pod["metadata"]["annotations"]["kube-usher.io/pools"])
}

#[test]
fn each_controller_makes_the_pod_that_rebalance_predicts_and_other_owners_keep_theirs() {
    let mut cluster = Installed::example();
    cluster.start_scheduler();
    cluster.start_controllers(&["--controllers=statefulset,replicationcontroller,job"]);
    cluster.with_kubelets(|| misplace_pods(&cluster));
    let before = cluster.pods(TEAM);
    let old_uids = each(&before, "/metadata/uid");

    let plan = cluster.usher("rebalance -o json", "").json();
    assert_eq!(items(&plan["pods"]).len(), PODS, "{plan}");
    // The plan names a node. `explain` names the pools, from the same prediction.
    for [kind, name, _, pool, _] in MOVED {
        let explained = cluster.usher(&format!("explain -n {TEAM} {kind}/{name} -o json"), "");
        assert_eq!(explained.json()["results"][0]["pools"], json!([pool]), "{kind}/{name}");
    }

    let done = cluster.with_kubelets(|| cluster.usher("rebalance --apply -o json", "").json());
    assert!(done["stopped"].is_null(), "{done}");
    let (survivors, successors): (Vec<_>, Vec<_>) = cluster
        .pods(TEAM)
        .into_iter()
        .partition(|pod| old_uids.contains(&text(&pod["metadata"]["uid"])));

    for [kind, name, _, pool, target] in MOVED {
        let owner = format!("{kind}/{name}");
        let planned = rows_of(&plan, &owner);
        assert_eq!(each(planned.clone(), "/action"), ["evict"; REPLICAS], "{owner}: {plan}");
        assert_eq!(each(planned, "/movesTo"), [target; REPLICAS], "{owner}: {plan}");
        let results = each(rows_of(&done, &owner), "/result");
        assert_eq!(results, ["replaced"; REPLICAS], "{owner}: {done}");
        let made: Vec<_> = successors
            .iter()
            .filter(|pod| pod["metadata"]["labels"]["app"] == name)
            .map(|pod| [pools_of(pod), text(&pod["spec"]["nodeName"])])
            .collect();
        assert_eq!(made, [[pool, target]; REPLICAS], "{owner}");
    }

    let names = each(&survivors, "/metadata/name");
    assert_eq!(names.len(), KEPT.len(), "{names:?}");
    for [owner, reason] in KEPT {
        let planned = rows_of(&plan, owner);
        assert_eq!(each(planned.clone(), "/action"), ["keep"], "{owner}: {plan}");
        assert!(text(&planned[0]["reason"]).contains(reason), "{owner}: {plan}");
        assert!(names.contains(&text(&planned[0]["name"])), "{owner}: {names:?}");
    }
    let next_plan = cluster.usher("rebalance -o json", "").json();
    assert_eq!(each(items(&next_plan["pods"]), "/name"), names);
}
