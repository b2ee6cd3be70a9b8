//! `standby.place`: the API server places pods, and a running Usher decides afresh.

use serde_json::json;

use super::{
    harness::{DOWN, PLACE, resubmitted},
    outage::needs_usher,
};
use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POLICIES, POOLS},
    support::{cases::Case, items, pod, text, wait_until},
};

#[test]
fn in_an_outage_pods_are_placed_on_the_nodes_that_usher_would_choose() {
    let Some(plane) = ControlPlane::with_mutating_policies() else {
        return;
    };
    let mut cluster = Installed::standing_by(plane, PLACE);
    cluster.start_scheduler();
    cluster.kill_usher();
    wait_until("the mutating policy", || {
        cluster.dry_run(&pod("team-a", "p", "{}")).status == 201
    });

    let mut left_to_usher = Vec::new();
    let mut stored = Vec::new();
    for case in Case::all().into_iter().filter(|case| !needs_usher(&case.pod())) {
        let response = cluster.try_create(&case.pod());
        if response.status != 201 {
            response.denied(DOWN);
            left_to_usher.extend(case.denied.is_none().then_some(case.name));
            continue;
        }
        let (pod, mut expected) = (response.json(), case.nodes.clone().expect(&case.name));
        expected.sort();
        // The API server cannot write a fence around another tenant's pool, so it keeps the pod to its own.
        if case.name == "sibling-pool-is-fenced" {
            expected.retain(|node| node == "a100");
        }
        case.assert_admitted(&pod["spec"], case.warns.into());
        assert_eq!(cluster.open_nodes(&pod), expected, "{}", case.name);
        assert!(expected.contains(&cluster.scheduled(&pod).unwrap()), "{}", case.name);
        stored.push(pod);
    }
    assert_eq!(
        left_to_usher,
        [
            "empty-term-stays-empty",
            "wildcard-removed",
            "unlimited-stay-is-shortened",
            "zero-gpus-is-fenced-not-refused",
        ]
    );

    // Its record serves as Usher's own would.
    cluster.start_usher();
    let mut moved = stored.swap_remove(0);
    assert_eq!(moved["metadata"]["annotations"]["kube-usher.io/placed-by"], "standby");
    moved["metadata"] =
        json!({"name": "moved", "namespace": "team-b", "labels": {}, "annotations": moved["metadata"]["annotations"]});
    assert_eq!(cluster.open_nodes(&cluster.create(&resubmitted(&moved))), ["b-east"]);
}

#[test]
fn a_running_usher_takes_back_all_that_a_stalled_publisher_made_the_api_server_add() {
    let Some(plane) = ControlPlane::with_mutating_policies() else {
        return;
    };
    let mut cluster = Installed::standing_by(plane, &format!("{PLACE} --set namespaceAnnotations=true"));
    let selector = "scheduler.alpha.kubernetes.io/node-selector";
    cluster
        .patch(
            "/api/v1/namespaces/batch",
            &format!("metadata: {{annotations: {{{selector}: zone=west}}}}"),
        )
        .accepted();
    cluster.wait_for_standby();
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/usher";
    let rules = cluster.get(role)["rules"].take();
    let position = items(&rules)
        .iter()
        .position(|rule| rule["resources"][0] == "namespaceplacements")
        .unwrap();
    cluster
        .patch(
            role,
            &format!("[{{op: replace, path: /rules/{position}/verbs, value: [get, list, watch]}}]"),
        )
        .accepted();
    wait_until("the publisher to stall", || {
        let question = "auth can-i update namespaceplacements -A --as system:serviceaccount:usher-system:usher";
        cluster.kubectl(question, "").stdout == "no\n"
    });

    cluster
        .patch("/api/v1/namespaces/batch", "metadata: {annotations: null}")
        .accepted();
    cluster.delete(POLICIES).accepted();
    wait_until("the pools to go", || cluster.delete(POOLS).status == 200);
    cluster.add("Policy exempt {match: {namespaces: [team-a]}, exempt: true}");
    let namespaces = ["team-a", "team-b", "batch", "strict"];
    let spec = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [\
        {matchExpressions: [{key: disk, operator: Exists}]}, {matchFields: [{key: metadata.name, operator: In, values: [a]}]}]}}}";
    let untouched = cluster.dry_run(&pod("kube-system", "p", spec)).accepted();
    wait_until("Usher to catch up", || {
        cluster
            .dry_run(&pod("team-a", "p", "tolerations: [{operator: Exists}]"))
            .status
            == 201
    });
    for namespace in namespaces {
        let admitted = cluster.dry_run(&pod(namespace, "p", spec)).accepted();
        assert_eq!(admitted["spec"], untouched["spec"], "{namespace}");
        assert!(admitted["metadata"]["annotations"].is_null(), "{admitted}");
    }

    // A pod cannot claim that the API server added what another webhook did.
    let mut forged = pod("team-b", "p", "nodeSelector: {imposed: here}");
    let record = json!({"v": 1, "nodeSelector": {"imposed": "here"}}).to_string();
    forged["metadata"]["annotations"] = json!({"kube-usher.io/added": record, "kube-usher.io/placed-by": "standby"});
    assert_eq!(
        cluster.dry_run(&forged).accepted()["spec"]["nodeSelector"]["imposed"],
        "here"
    );

    // All along, the API server did place those pods from what was published before.
    cluster.kill_usher();
    for namespace in ["team-a", "team-b", "strict"] {
        let placed = cluster.dry_run(&pod(namespace, "p", spec)).accepted();
        assert!(text(&placed["metadata"]["annotations"]["kube-usher.io/added"]).contains("tolerations"));
    }
}
