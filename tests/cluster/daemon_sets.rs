//! DaemonSets under the real controller, with each of its identities.

use crate::{
    installed::{Installed, POLICIES, workload},
    support::{each, pod, wait_until, yaml},
};

/// Waits until the DaemonSet wants exactly these nodes, and has a pod on each and no other.
fn wait_until_on(cluster: &Installed, namespace: &str, name: &str, nodes: &[&str]) {
    wait_until(&format!("{name} to run on {nodes:?}"), || {
        let pods = cluster.pods(namespace);
        let mut found = each(
            pods.iter().filter(|pod| pod["metadata"]["labels"]["app"] == name),
            "/spec/nodeName",
        );
        found.sort_unstable();
        let status = cluster.get(&format!("/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}"))["status"].take();
        found == nodes && status["desiredNumberScheduled"] == nodes.len()
    });
}

fn run_under(controller_flags: &[&str]) {
    let mut cluster = Installed::example();
    cluster.start_scheduler();
    cluster.start_controllers(controller_flags);
    let cases = [
        ("team-a", "plain", "{}", &["a-east", "a-west"][..]),
        (
            "team-a",
            "gpu",
            "tolerations: [{key: nvidia.com/gpu, operator: Exists}]",
            &["a-east", "a-west", "a100"],
        ),
        (
            "agents",
            "all",
            "tolerations: [{operator: Exists}]",
            &["a-east", "a-west", "a100", "b-east", "control", "h100", "plain", "spot"],
        ),
        ("strict", "limited", "{}", &["plain"]),
    ];
    for (namespace, name, spec, nodes) in cases {
        let response = cluster.try_create(&workload("DaemonSet", namespace, name, spec));
        assert_eq!((response.status, response.warnings), (201, Vec::new()));
        wait_until_on(&cluster, namespace, name, nodes);
    }

    // The controller's one shared identity must not make a Deployment's pods pass for a DaemonSet's.
    cluster.create(&workload(
        "Deployment",
        "agents",
        "impostor",
        "tolerations: [{operator: Exists}]",
    ));
    wait_until("the denial", || {
        cluster
            .get("/apis/apps/v1/namespaces/agents/replicasets")
            .to_string()
            .contains("[pool-not-granted]")
    });
    let mut forged = pod("agents", "forged", "tolerations: [{operator: Exists}]");
    forged["metadata"]["ownerReferences"] = cluster.pods("agents")[0]["metadata"]["ownerReferences"].clone();
    cluster.try_create(&forged).denied("pool-not-granted");

    cluster
        .patch(&format!("{POLICIES}/team-a"), "spec: {pools: [{name: team-b}]}")
        .accepted();
    cluster.wait_until_placed_on("team-a", &["b-east"]);
    cluster
        .kubectl("rollout restart -n team-a daemonset/plain", "")
        .succeeded();
    wait_until_on(&cluster, "team-a", "plain", &["b-east"]);
}

#[test]
fn they_run_on_their_teams_nodes_under_the_managers_own_identity() {
    run_under(&[]);
}

#[test]
fn they_run_on_their_teams_nodes_under_a_service_account() {
    run_under(&["--use-service-account-credentials"]);
}

#[test]
fn applying_the_same_manifest_again_starts_no_rollout_and_meets_no_conflict() {
    let cluster = Installed::example();
    cluster
        .patch(
            &format!("{POLICIES}/team-a"),
            "spec: {pools: [{name: team-a, weight: 9}, {name: spot}, {name: a100}]}",
        )
        .accepted();
    cluster.wait_until_placed_on("team-a", &["a-east", "a-west", "spot"]);
    let own = "{tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
        {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [east]}]}, {matchExpressions: [{key: dedicated, operator: In, values: [team-a]}]}]}}}}";
    for (name, flags, spec) in [
        ("a", "", "{}"),
        ("b", "", own),
        ("c", "--server-side", "{}"),
        ("d", "--server-side", own),
    ] {
        let manifest = workload("DaemonSet", "team-a", name, spec).to_string();
        let apply = || {
            cluster
                .kubectl(&format!("apply {flags} -o json -f -"), &manifest)
                .succeeded()
                .json()
        };
        let first = apply();
        assert!(
            cluster
                .open_nodes(&first["spec"]["template"])
                .contains(&"a-west".to_owned())
        );
        for again in [apply(), apply()] {
            assert_eq!(
                (&again["metadata"]["generation"], &again["spec"]),
                (&yaml("1"), &first["spec"]),
                "{name}"
            );
        }
    }
}
