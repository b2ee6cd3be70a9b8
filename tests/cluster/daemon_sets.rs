//! DaemonSets under the real controller, with each of its identities.

use serde_json::json;

use crate::{
    control_plane::{ControlPlane, path_of},
    installed::{Installed, POLICIES, POOLS},
    scenarios::run_each,
    support::{each, items, naming, pod, wait_until, workload, yaml},
};

/// Waits until the DaemonSet wants exactly these nodes, and has a pod on each and no other.
pub fn wait_until_on(cluster: &Installed, namespace: &str, name: &str, nodes: &[&str]) {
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

fn example_under(controller_flags: &[&str]) -> Installed {
    let mut cluster = Installed::example();
    cluster.start_scheduler();
    cluster.start_controllers(controller_flags);
    cluster
}

#[test]
fn under_the_managers_own_identity() {
    let cluster = example_under(&[]);
    run_each!(
        &cluster,
        [
            its_pods_keep_the_controllers_endless_tolerations,
            they_run_on_their_teams_nodes,
            one_follows_its_policy_after_its_annotations_or_its_pools_label_key_are_gone,
        ]
    );
}

fn they_run_on_their_teams_nodes(cluster: &Installed) {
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
        wait_until_on(cluster, namespace, name, nodes);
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
    wait_until_on(cluster, "team-a", "plain", &["b-east"]);
}

#[test]
fn they_run_on_their_teams_nodes_under_a_service_account() {
    they_run_on_their_teams_nodes(&example_under(&["--use-service-account-credentials"]));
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

fn one_follows_its_policy_after_its_annotations_or_its_pools_label_key_are_gone(cluster: &Installed) {
    cluster.add("Pool west {taints: [{key: old, effect: NoSchedule}], nodeSelector: {matchLabels: {zone: west}}}");
    cluster.add("Policy shipping {match: {namespaces: [unmanaged]}, pools: [{name: west}]}");
    cluster.wait_until_placed_on("unmanaged", &[]);
    let agent = cluster.create(&workload("DaemonSet", "unmanaged", "agent", "{}"));
    let move_to = |pool: &str, nodes: &[&str]| {
        cluster
            .patch(
                &format!("{POLICIES}/shipping"),
                &format!("spec: {{pools: [{{name: {pool}}}]}}"),
            )
            .accepted();
        cluster.wait_until_placed_on("unmanaged", nodes);
    };
    let restart = |nodes: &[&str]| {
        let change = format!(
            "spec: {{template: {{metadata: {{annotations: {{for: {}}}}}}}}}",
            nodes[0]
        );
        let response = cluster.patch(&path_of(&agent), &change);
        assert_eq!((response.status, &response.warnings), (200, &Vec::new()));
        assert!(!response.json()["spec"].to_string().contains("zone"));
        wait_until_on(cluster, "unmanaged", "agent", nodes);
    };
    move_to("team-b", &["b-east"]);
    cluster.delete(&format!("{POOLS}/west")).accepted();
    wait_until("the pool to go", || {
        cluster
            .dry_run(&pod("default", "p", "tolerations: [{key: old, operator: Exists}]"))
            .status
            == 201
    });
    restart(&["b-east"]);

    let rewrite = "[{op: add, path: /spec/template/metadata/annotations, value: {config: one}}]";
    cluster.patch(&path_of(&agent), rewrite).accepted();
    move_to("team-a", &["a-east", "a-west"]);
    restart(&["a-east", "a-west"]);
}

fn its_pods_keep_the_controllers_endless_tolerations(cluster: &Installed) {
    cluster.create(&yaml(
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: boxed}, handler: boxed, scheduling: {tolerations: [{operator: Exists}]}}",
    ));
    for (namespace, spec, nodes) in [
        ("batch", "{}", &["plain", "spot"][..]),
        ("vendor", "runtimeClassName: boxed", &["b-east"]),
    ] {
        cluster.create(&workload("DaemonSet", namespace, "agent", spec));
        wait_until_on(cluster, namespace, "agent", nodes);
        let made = cluster.pods(namespace).remove(0);
        let tolerations = items(&made["spec"]["tolerations"]);
        assert!(
            each(tolerations, "/key").contains(&"node.kubernetes.io/unreachable"),
            "{made}"
        );
        assert!(
            tolerations.iter().all(|one| one["tolerationSeconds"].is_null()),
            "{made}"
        );
    }
}

#[test]
fn another_controllers_pod_counts_by_its_sender_and_its_owner_also_in_an_outage() {
    let value = r#"--set-json daemonSetControllers=[{"user":"admin","group":"apps.kruise.io","kind":"DaemonSet"}]"#;
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), value);
    cluster.add_example();
    cluster.start_usher();
    let owned_by = |kind: &str, is_controller: bool| {
        let mut made = pod(
            "agents",
            "logs",
            &format!("{{tolerations: [{{operator: Exists}}], {}}}", naming("b-east")),
        );
        made["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps.kruise.io/v1alpha1", "kind": kind, "name": "logs", "uid": "1", "controller": is_controller}]);
        made
    };
    let check = |cluster: &Installed, code: &str| {
        cluster.dry_run(&owned_by("DaemonSet", true)).accepted();
        cluster.dry_run(&owned_by("DaemonSet", false)).denied(code);
        cluster.dry_run(&owned_by("CloneSet", true)).denied(code);
        let as_other = "create --dry-run=server --as=other --as-group=system:masters -f -";
        assert!(
            cluster
                .kubectl(as_other, &owned_by("DaemonSet", true).to_string())
                .stderr
                .contains(code)
        );
    };
    check(&cluster, "pool-not-granted");
    cluster.create(&owned_by("DaemonSet", true));
    assert!(!cluster.usher("audit", "").stdout.contains("logs"));

    wait_until("standby", || cluster.usher("status", "").code == 0);
    cluster.server = None;
    wait_until("the binding to act", || {
        cluster.dry_run(&owned_by("CloneSet", true)).status == 403
    });
    cluster.delete(&path_of(&owned_by("DaemonSet", true))).accepted();
    check(&cluster, "usher-down");
}
