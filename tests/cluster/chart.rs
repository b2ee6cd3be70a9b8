//! The chart: what installing and removing it does.

use serde_json::{Value, json};

use crate::{
    control_plane::{ControlPlane, path_of},
    installed::{Installed, NAMESPACE, POLICIES},
    support::{items, pod, wait_until, workload, yaml},
};

#[test]
fn without_standby_installing_changes_nothing_an_outage_blocks_only_new_pods_and_uninstalling_keeps_the_policies() {
    let plane = ControlPlane::start(&[]);
    let wild = pod(
        "default",
        "wild",
        "{nodeName: nowhere, tolerations: [{operator: Exists}]}",
    );
    let before = plane.dry_run(&wild).accepted();
    let mut cluster = Installed::chart_only(plane, "--set standby.enabled=false");
    cluster.start_usher();
    let after = cluster.dry_run(&wild).accepted();
    assert_eq!(
        (&after["spec"], &after["metadata"]["annotations"]),
        (&before["spec"], &Value::Null)
    );

    cluster
        .patch(
            &format!("/api/v1/namespaces/{NAMESPACE}"),
            "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}",
        )
        .accepted();
    let render = format!(
        "template usher charts/usher -n {NAMESPACE} --kube-version 1.30.0 --show-only templates/deployment.yaml"
    );
    let mut own = yaml(&cluster.helm(&render).succeeded().stdout)["spec"]["template"]["spec"].take();
    own["priorityClassName"].take();
    cluster.dry_run(&pod(NAMESPACE, "usher", &own.to_string())).accepted();
    for forbidden in [
        "get secret/other",
        "list secrets",
        "list pods",
        "patch mutatingwebhookconfigurations/other",
        "update placementpolicies",
    ] {
        let answer = cluster.kubectl(
            &format!("auth can-i {forbidden} -n {NAMESPACE} --as system:serviceaccount:{NAMESPACE}:usher"),
            "",
        );
        assert_eq!(answer.stdout, "no\n", "{forbidden}");
    }

    cluster.add("Policy kept {match: {namespaces: [x]}}");
    let mut held = pod("default", "held", "{}");
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    let (held, deployment) = (
        path_of(&cluster.create(&held)),
        path_of(&cluster.create(&workload("Deployment", "default", "web", "{}"))),
    );
    cluster.server = None;
    assert!(cluster.dry_run(&wild).body.contains("failed calling webhook"));
    cluster.create(&pod("kube-system", "vital", "{}"));
    cluster.patch(&deployment, "spec: {replicas: 0}").accepted();
    cluster.patch(&held, "metadata: {labels: {a: b}}").accepted();
    cluster
        .request(
            "admin",
            "POST",
            &format!("{held}/eviction"),
            &yaml("{apiVersion: policy/v1, kind: Eviction, metadata: {name: held}}"),
        )
        .accepted();
    cluster.patch(&held, "metadata: {finalizers: null}").accepted();

    cluster.helm(&format!("uninstall usher -n {NAMESPACE}")).succeeded();
    wait_until("a working cluster", || cluster.dry_run(&wild).status == 201);
    assert_eq!(items(&cluster.get(POLICIES)["items"]).len(), 1);
}
