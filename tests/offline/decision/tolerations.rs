//! The pod's own tolerations, and those that a policy injects.

use super::{admitted, assert_codes};
use crate::{
    review::{Review, Scene, cluster_with, nodes_of},
    support::{pod, workload, yaml},
};

#[test]
fn numeric_and_unknown_operators_are_guarded_against() {
    let webhook = cluster_with(&[
        "Pool sla {taints: [{key: sla, value: '950', effect: NoSchedule}], nodeSelector: {matchLabels: {sla: high}}}",
    ]);
    for (operator, value, codes) in [
        ("Gt", "900", &["pool-not-granted"][..]),
        ("Gt", "950", &[]),
        ("Lt", "900", &[]),
        ("Near", "1", &["pool-not-granted"]),
    ] {
        assert_codes(
            &webhook,
            "unmanaged",
            &format!("tolerations: [{{key: sla, operator: {operator}, value: '{value}'}}]"),
            codes,
        );
    }
}

#[test]
fn removing_spares_a_toleration_that_names_the_foreign_pool() {
    let webhook = cluster_with(&[]);
    assert_eq!(
        nodes_of(&admitted(
            &webhook,
            "vendor",
            "tolerations: [{key: dedicated, operator: Exists}]"
        )),
        ["b-east"]
    );
    assert_codes(
        &webhook,
        "vendor",
        "tolerations: [{key: dedicated, value: team-a}]",
        &["pool-not-granted"],
    );
}

#[test]
fn allowing_broad_tolerations_opens_no_pool() {
    let webhook = cluster_with(&["Policy x {match: {namespaces: [x]}, tolerations: {broad: Allow}}"]);
    assert_codes(
        &webhook,
        "x",
        "tolerations: [{operator: Exists, effect: NoExecute}]",
        &[],
    );
    assert_codes(
        &webhook,
        "x",
        "tolerations: [{operator: Exists}]",
        &["pool-not-granted"],
    );
}

#[test]
fn the_time_limit_spares_granted_pools_and_denies_what_cannot_carry_seconds() {
    let webhook = cluster_with(&[
        "Pool held {taints: [{key: held, effect: NoExecute}], nodeSelector: {matchLabels: {held: it}}}",
        "Policy x {match: {namespaces: [x]}, pools: [{name: held}], tolerations: {maxSeconds: 60}}",
    ]);
    assert_eq!(
        admitted(&webhook, "x", "{}")["spec"]["tolerations"],
        yaml("[{key: held, operator: Exists, effect: NoExecute}]")
    );
    assert_codes(&webhook, "x", "tolerations: [{key: held, operator: Exists}]", &[]);
    assert_codes(
        &webhook,
        "x",
        "tolerations: [{key: other, operator: Exists}]",
        &["toleration-too-long"],
    );
}

#[test]
fn an_injected_time_limit_goes_before_a_longer_toleration() {
    let pod = admitted(
        &cluster_with(&[]),
        "batch",
        "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists}]",
    );
    assert_eq!(pod["spec"]["tolerations"][0]["tolerationSeconds"], 6000);
    assert_eq!(
        pod["spec"]["tolerations"][1],
        yaml("{key: node.kubernetes.io/unreachable, operator: Exists}")
    );
}

#[test]
fn an_injected_toleration_grants_no_pool() {
    let webhook = cluster_with(&[
        "Policy x {match: {namespaces: [x]}, tolerations: {inject: [{key: dedicated, operator: Exists}]}}",
    ]);
    assert_eq!(nodes_of(&admitted(&webhook, "x", "{}")), ["plain"]);
    assert_codes(
        &webhook,
        "x",
        "nodeSelector: {dedicated: team-a}",
        &["conflicting-affinity"],
    );
}

#[test]
fn a_long_stay_does_not_pass_for_kubernetes_own_toleration() {
    let webhook = cluster_with(&["Policy x {match: {namespaces: [x]}, tolerations: {allow: []}}"]);
    let staying = |seconds| {
        format!(
            "tolerations: [{{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: {seconds}}}]"
        )
    };
    assert_codes(&webhook, "x", &staying(3600), &[]);
    assert_codes(&webhook, "x", &staying(3601), &["toleration-not-allowed"]);
    let update = Review::update(&pod("x", "p", &staying(300)), &pod("x", "p", &staying(301)));
    assert_eq!(update.validate(&webhook).codes(), ["toleration-not-allowed"]);
}

#[test]
fn a_toleration_that_is_removed_and_put_back_still_gets_a_verdict() {
    let cordon = "{key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}";
    let scene = Scene::with(&[
        "Pool cordoned {taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}], nodeSelector: {matchLabels: {a: b}}}",
        "Policy shop {match: {namespaces: [shop]}, pools: [{name: a100, withoutRequest: true}], tolerations: {broad: Remove}}",
        &format!(
            "{{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {{name: kata}}, handler: kata, scheduling: {{tolerations: [{cordon}]}}}}"
        ),
    ]);
    let agent = workload("DaemonSet", "shop", "agent", "runtimeClassName: kata");
    let warnings = Review::create(&agent).admit(&scene.webhook).1.warnings();
    assert!(
        warnings.contains("Usher will deny its pods: [pool-not-granted]"),
        "{warnings}"
    );
}
