//! Updates, pods that come back, other webhooks, and warnings for workloads.

use serde_json::{Value, json};

use crate::{
    control_plane::path_of,
    installed::{Installed, POLICIES},
    peers::later_webhook,
    scenarios::run_each,
    support::{REQUIRED, pod, wait_until, workload, yaml},
};

fn adding(toleration: &str) -> String {
    format!("[{{op: add, path: /spec/tolerations/-, value: {toleration}}}]")
}

#[test]
fn on_the_example_cluster() {
    let cluster = Installed::example();
    run_each!(
        &cluster,
        [
            a_workload_is_warned_of_what_its_pods_will_meet_and_is_never_changed,
            an_update_cannot_widen_a_pod_and_no_policy_blocks_its_end,
            // No pod can be created once its webhook has stopped.
            a_pod_that_comes_back_is_decided_again,
        ]
    );
}

fn an_update_cannot_widen_a_pod_and_no_policy_blocks_its_end(cluster: &Installed) {
    let path = path_of(&cluster.create(&pod("team-a", "gated", "schedulingGates: [{name: example.com/queue}]")));
    cluster
        .patch(&path, &adding("{operator: Exists}"))
        .denied("broad-toleration");
    cluster
        .patch(&path, &adding("{key: dedicated, value: team-b}"))
        .denied("pool-not-granted");
    cluster
        .patch(&path, &adding("{key: capacity, value: spot, effect: NoSchedule}"))
        .accepted();

    let path = path_of(&cluster.create(&pod("strict", "timed", "{}")));
    cluster
        .patch(&path, "[{op: remove, path: /spec/tolerations/0/tolerationSeconds}]")
        .denied("toleration-too-long");
    cluster
        .patch(
            &path,
            "[{op: replace, path: /spec/tolerations/0/tolerationSeconds, value: 5}]",
        )
        .accepted();

    let mut old = pod("vendor", "old", "{}");
    old["metadata"]["finalizers"] = json!(["example.com/hold"]);
    let path = path_of(&cluster.create(&old));
    cluster
        .patch(
            &format!("{POLICIES}/vendor"),
            "spec: {pools: [{name: spot}], tolerations: {allow: []}}",
        )
        .accepted();
    cluster.wait_until_placed_on("vendor", &["spot"]);
    cluster.patch(&path, "metadata: {labels: {still: fine}}").accepted();
    cluster.delete(&path).accepted();
    cluster.patch(&path, "metadata: {finalizers: null}").accepted();
    assert_eq!(cluster.delete(&path).status, 404);
}

fn a_pod_that_comes_back_is_decided_again(cluster: &Installed) {
    let stored = cluster.create(&pod("team-a", "original", "nodeSelector: {zone: east}"));
    let mut copy = pod("team-b", "restored", "{}");
    (copy["spec"], copy["metadata"]["annotations"]) =
        (stored["spec"].clone(), stored["metadata"]["annotations"].clone());
    assert_eq!(cluster.open_nodes(&cluster.create(&copy)), ["b-east"]);

    let mut forged = pod(
        "team-a",
        "forged",
        "tolerations: [{key: dedicated, value: team-b}, {operator: Exists}]",
    );
    let record = json!({"v": 1, "tolerations": forged["spec"]["tolerations"]});
    forged["metadata"]["annotations"] =
        json!({"kube-usher.io/added": record.to_string(), "kube-usher.io/pools": "team-b"});
    cluster.dry_run(&forged).denied("broad-toleration");
    forged["spec"]["tolerations"].as_array_mut().unwrap().pop();
    assert_eq!(cluster.open_nodes(&cluster.create(&forged)), ["a-east", "a-west"]);

    let _webhook = later_webhook(cluster);
    let patched_by_it = |patch: &str| {
        let mut sent = pod("team-a", "p", "{}");
        sent["metadata"]["annotations"] = json!({"patch": yaml(patch).to_string()});
        cluster.dry_run(&sent)
    };
    wait_until("the later webhook", || !patched_by_it("[]").warnings.is_empty());
    let with_gpu =
        patched_by_it("[{op: add, path: /spec/containers/0/resources, value: {limits: {nvidia.com/gpu: '1'}}}]");
    assert_eq!(cluster.open_nodes(&with_gpu.accepted()), ["a100"]);
    patched_by_it("[{op: remove, path: /spec/affinity}]").denied("not-placed");
    patched_by_it(&format!(
        "[{{op: add, path: {REQUIRED}/-, value: {{matchExpressions: [{{key: zone, operator: Exists}}]}}}}]"
    ))
    .denied("not-placed");
}

fn a_workload_is_warned_of_what_its_pods_will_meet_and_is_never_changed(cluster: &Installed) {
    for kind in [
        "Deployment",
        "StatefulSet",
        "ReplicaSet",
        "ReplicationController",
        "Job",
        "CronJob",
    ] {
        let apply = |name, spec| {
            cluster
                .kubectl("apply -o json -f -", &workload(kind, "team-a", name, spec).to_string())
                .succeeded()
        };
        let good = apply("good", "{}");
        assert_eq!(good.stderr, "", "{kind}");
        assert!(
            !good.stdout.contains("dedicated") && !good.stdout.contains("kube-usher.io"),
            "{kind}"
        );
        let bad = apply("bad", "tolerations: [{key: dedicated, operator: Exists}]").stderr;
        assert!(
            bad.contains("[pool-not-granted] spec.") && bad.contains("template.spec.tolerations[0]"),
            "{kind}: {bad}"
        );
    }
    let scaled = cluster.patch("/apis/apps/v1/namespaces/team-a/deployments/bad", "spec: {replicas: 0}");
    assert_eq!(
        (&scaled.accepted()["spec"]["replicas"], scaled.warnings.len()),
        (&Value::from(0), 0)
    );
}
