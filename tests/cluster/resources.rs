//! Pools and policies themselves: their schema, their admission and their status.

use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POLICIES, POOLS, VALIDATING},
    scenarios::run_each,
    support::{cases::invalid_resources, items, pod, resource, text, wait_for, wait_until, yaml},
};

#[test]
fn the_api_server_denies_invalid_resources_with_no_webhook() {
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    for case in invalid_resources() {
        let response = plane.dry_run(&json!({"apiVersion": "kube-usher.io/v1alpha1", "kind": case["kind"], "metadata": {"name": "x"}, "spec": case["spec"]}));
        assert!(
            [400, 422].contains(&response.status) && response.body.contains(text(&case["field"])),
            "{case}: {}",
            response.body
        );
    }
    let defaults = plane.create(&resource(
        "Policy x {match: {podSelector: null}, mode: null, tolerations: {}}",
    ))["spec"]
        .take();
    assert_eq!(
        defaults,
        yaml(
            "{mode: Enforce, precedence: 0, match: {daemonSets: Include}, exempt: false, attraction: Required, tolerations: {}}"
        )
    );
    wait_until("kubectl explain", || {
        plane
            .kubectl("explain placementpolicy.spec.pools.optIn", "")
            .stdout
            .contains("tolerates")
    });
}

#[test]
fn on_the_example_cluster() {
    let cluster = Installed::example();
    run_each!(
        &cluster,
        [
            a_missing_pool_is_warned_of_and_a_listed_one_cannot_be_deleted,
            a_pool_that_more_policies_list_than_can_be_looked_up_cannot_be_deleted,
        ]
    );
}

fn a_missing_pool_is_warned_of_and_a_listed_one_cannot_be_deleted(cluster: &Installed) {
    let response = cluster.try_create(&resource(
        "Policy x {match: {namespaces: [x]}, pools: [{name: gone}, {name: spot}]}",
    ));
    assert_eq!((response.status, response.warnings.len()), (201, 1));
    assert!(response.warnings[0].contains("[missing-pool]"));
    cluster.delete(&format!("{POOLS}/spot")).denied("pool-in-use");

    // One after the other, faster than any watch.
    for _ in 0..10 {
        cluster.add("Pool brief {nodeSelector: {matchLabels: {a: b}}}");
        assert_eq!(
            cluster
                .try_create(&resource(
                    "Policy brief {match: {namespaces: [x]}, pools: [{name: brief}]}"
                ))
                .warnings,
            [""; 0]
        );
        cluster.delete(&format!("{POLICIES}/brief")).accepted();
        cluster.delete(&format!("{POOLS}/brief")).accepted();
    }
}

fn a_pool_that_more_policies_list_than_can_be_looked_up_cannot_be_deleted(cluster: &Installed) {
    for number in 0..65 {
        cluster.add(&format!(
            "Policy p{number} {{match: {{namespaces: [x]}}, pools: [{{name: spot}}]}}"
        ));
    }
    wait_for_condition(cluster, &format!("{POLICIES}/p64"), ["Ready", "True", "InForce"]);
    cluster.delete(&format!("{POOLS}/spot")).denied("pool-in-use");
}

/// Waits for a condition with this status and reason, and returns the whole status.
fn wait_for_condition(cluster: &Installed, path: &str, wanted: [&str; 3]) -> Value {
    wait_for(&format!("{wanted:?} of {path}"), || {
        let status = cluster.get(path)["status"].take();
        let is_wanted = |condition: &Value| ["type", "status", "reason"].map(|field| text(&condition[field])) == wanted;
        items(&status["conditions"]).iter().any(is_wanted).then_some(status)
    })
}

#[test]
fn status_describes_the_cluster_and_is_written_only_when_it_changes() {
    let cluster = Installed::example();
    let second = cluster.replica("127.0.0.1:0");
    second.wait_until_ready();
    cluster.add("Pool east {nodeSelector: {matchLabels: {zone: east}}}");
    cluster.add("Policy lost {match: {namespaces: ['team-*']}, mode: Audit, pools: [{name: gone}]}");
    cluster.add("Policy shut {match: {namespaces: [x]}, pools: [{name: east, optIn: true}]}");
    cluster.patch("/api/v1/nodes/a-west", "spec: {taints: null}").accepted();

    let team_a = format!("{POOLS}/team-a");
    wait_for_condition(&cluster, &team_a, ["Overlapping", "True", "SharedNodes"]);
    wait_for_condition(&cluster, &team_a, ["Drifted", "True", "HalfMarkedNodes"]);
    wait_for_condition(&cluster, &format!("{POOLS}/a100"), ["Drifted", "False", "NoneFound"]);
    wait_for_condition(
        &cluster,
        &format!("{POLICIES}/shut"),
        ["Ready", "False", "OptInImpossible"],
    );
    assert_eq!(
        wait_for_condition(&cluster, &format!("{POLICIES}/lost"), ["Ready", "False", "MissingPool"])["matchedNamespaces"],
        2
    );
    let table = cluster.kubectl("get placementpool team-a", "").stdout;
    let cells: Vec<_> = table.split_whitespace().collect();
    assert_eq!(
        cells[..11],
        [
            "NAME", "NODES", "DRIFTED", "MODE", "READY", "AGE", "team-a", "1", "1", "Enforce", "True"
        ]
    );

    // Each new namespace shows that the writers have been round again since the heartbeat before it.
    let pools = cluster.get(POOLS)["items"].take();
    for round in 1..=3 {
        let heartbeat = format!(
            "status: {{conditions: [{{type: Ready, status: 'True', lastHeartbeatTime: '2026-01-01T00:00:0{round}Z'}}]}}"
        );
        cluster.patch("/api/v1/nodes/a-east/status", &heartbeat).accepted();
        cluster.create_namespace(&format!("team-{round}"), &json!({}));
        wait_until("the count", || {
            cluster.get(&format!("{POLICIES}/lost"))["status"]["matchedNamespaces"] == 2 + round
        });
    }
    assert_eq!(cluster.get(POOLS)["items"], pools);
}

/// Lets the API server store what this release cannot read, as a later release's CRDs would.
pub fn loosen_schemas(cluster: &Installed) {
    for plural in ["placementpools", "placementpolicies"] {
        let anything = "{type: object, x-kubernetes-preserve-unknown-fields: true}";
        let change = format!(
            "[{{op: replace, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec, value: {anything}}}]"
        );
        cluster
            .patch(
                &format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.kube-usher.io"),
                &change,
            )
            .accepted();
    }
    let odd = ["Pool odd {taints: 7}", "Policy odd {pools: 7}"].map(resource);
    wait_until("Usher to be the one that denies", || {
        odd.iter().all(|odd| cluster.dry_run(odd).codes() == ["invalid-policy"])
    });
    let configuration = cluster.get(VALIDATING);
    let is_for_policies = |webhook: &Value| webhook["name"] == "policies.kube-usher.io";
    let index = items(&configuration["webhooks"])
        .iter()
        .position(is_for_policies)
        .unwrap();
    cluster
        .patch(VALIDATING, &format!("[{{op: remove, path: /webhooks/{index}}}]"))
        .accepted();
    wait_until("nobody to deny", || cluster.dry_run(&odd[0]).status == 201);
}

#[test]
fn a_stored_resource_that_cannot_be_read_stops_no_other_and_fails_closed() {
    let mut cluster = Installed::example();
    loosen_schemas(&cluster);
    cluster
        .patch(&format!("{POLICIES}/team-a"), "spec: {pools: 7}")
        .accepted();
    cluster
        .patch(&format!("{POOLS}/team-b"), "spec: {mode: FromTheFuture}")
        .accepted();
    cluster.add("Policy never-good {match: {namespaces: [unmanaged], podSelector: 7}, exempt: true}");
    cluster.add("Policy aimless {match: {namespaces: 7}}");
    wait_until("all four", || {
        cluster
            .server()
            .get("/metrics")
            .body
            .contains("usher_unreadable_objects 4")
    });
    wait_for_condition(&cluster, &format!("{POLICIES}/team-a"), ["Ready", "False", "Invalid"]);
    let plain_pod = |cluster: &Installed, namespace| cluster.dry_run(&pod(namespace, "p", "{}"));
    assert_eq!(
        cluster.open_nodes(&plain_pod(&cluster, "team-a").accepted()),
        ["a-east", "a-west"]
    );
    assert_eq!(
        cluster.open_nodes(&plain_pod(&cluster, "team-b").accepted()),
        ["b-east"]
    );
    plain_pod(&cluster, "unmanaged").denied("invalid-policy");

    // A new process has no last good version.
    cluster.server = None;
    cluster.start_usher();
    plain_pod(&cluster, "team-a").denied("invalid-policy");
    plain_pod(&cluster, "team-b").denied("missing-pool");
    cluster
        .dry_run(&pod("batch", "p", "tolerations: [{key: dedicated, value: team-b}]"))
        .denied("pool-not-granted");
    assert_eq!(
        cluster.open_nodes(&plain_pod(&cluster, "batch").accepted()),
        ["plain", "spot"]
    );
}
