//! What is admitted with a warning, for pods and for pools and policies.

use serde_json::json;

use crate::{
    review::{Review, Scene},
    support::{each, items, naming, node, pod, resource, yaml},
};

#[track_caller]
fn assert_warns(warnings: &str, expected: &str) {
    assert!(
        warnings.contains(expected) && warnings.is_empty() == expected.is_empty(),
        "{expected:?} in {warnings:?}"
    );
}

fn of_workload(scene: &Scene, kind: &str, namespace: &str, spec: &str) -> String {
    let template = pod(namespace, "p", spec);
    let sent = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": template["metadata"], "spec": {"template": template}});
    Review::create(&sent).admit(&scene.webhook).1.warnings()
}

#[test]
fn a_pod_that_would_stay_pending_is_warned() {
    let class = |name, labels| {
        format!(
            "{{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {{name: {name}}}, scheduling: {{nodeSelector: {{{labels}}}}}}}"
        )
    };
    let scene = Scene::with(&[
        &class("boxed", "boxed: 'true'"),
        &class("west", "zone: west"),
        &node("box", "boxed: 'true'", &[]),
    ]);
    for (namespace, spec, expected) in [
        (
            "team-a",
            &*naming("a100"),
            "spec.template.spec.affinity.nodeAffinity names node \"a100\"",
        ),
        ("team-a", &naming("plain"), "must run in pool \"team-a\""),
        ("unmanaged", &naming("b-east"), "would stay Pending"),
        ("team-a", &naming("a-east"), ""),
        ("team-a", &naming("not-yet"), ""),
        (
            "team-a",
            "runtimeClassName: boxed",
            "selects no node of the pod's pools (team-a)",
        ),
        ("team-a", "runtimeClassName: west", ""),
        ("batch", "runtimeClassName: boxed", ""),
    ] {
        assert_warns(&of_workload(&scene, "Deployment", namespace, spec), expected);
    }
}

#[test]
fn a_toleration_that_keeps_a_pod_on_a_cordoned_or_dead_node_is_warned_of() {
    let scene = Scene::with(&[
        "Policy stay {match: {namespaces: [stay]}, tolerations: {inject: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}]}}",
    ]);
    for (rest, expected) in [
        ("unschedulable, effect: NoSchedule", "tolerations[0] tolerates a cordon"),
        ("unreachable", "tolerates node.kubernetes.io/unreachable for ever"),
        ("not-ready, effect: NoExecute", "for ever"),
        ("not-ready, effect: NoExecute, tolerationSeconds: 9000", ""),
        ("not-ready, effect: NoSchedule", ""),
    ] {
        let spec = format!("tolerations: [{{operator: Exists, key: node.kubernetes.io/{rest}}}]");
        assert_warns(&scene.warnings("team-a", &spec), expected);
        assert_warns(&of_workload(&scene, "DaemonSet", "team-a", &spec), "");
    }
    assert_warns(&scene.warnings("stay", "{}"), "");
}

#[test]
fn a_container_that_asks_to_see_gpus_with_no_request_is_warned_of() {
    let scene = Scene::with(&[]);
    let with = |value: &str, more: &str| {
        format!(
            "containers: [{{name: a}}, {{env: [{{name: A, value: 1}}, {{value: '{value}', name: NVIDIA_VISIBLE_DEVICES}}], {more}}}]"
        )
    };
    let plugin = with("all", "image: nvcr.io/nvidia/k8s-device-plugin");
    for (kind, namespace, spec, is_warned) in [
        ("Deployment", "team-a", with("all", ""), true),
        (
            "Deployment",
            "team-a",
            with("0,1", "resources: {limits: {nvidia.com/gpu: 0}}"),
            true,
        ),
        ("Deployment", "team-a", with("void", ""), false),
        (
            "Deployment",
            "team-a",
            with("all", "resources: {limits: {nvidia.com/gpu: 1}}"),
            false,
        ),
        ("Deployment", "team-a", plugin.clone(), true),
        ("DaemonSet", "team-a", plugin, false),
        ("DaemonSet", "team-a", with("all", "image: app"), true),
        ("DaemonSet", "agents", with("all", "image: app"), false),
    ] {
        let expected = if is_warned {
            "containers[1].env sets NVIDIA_VISIBLE_DEVICES"
        } else {
            ""
        };
        assert_warns(&of_workload(&scene, kind, namespace, &spec), expected);
    }
}

#[test]
fn a_rule_that_newly_denies_pods_under_a_warn_policy_says_so() {
    let scene = Scene::with(&[]);
    let pool = |name, more| {
        format!(
            "Pool {name} {{taints: [{{key: dedicated, value: {name}, effect: NoSchedule}}], nodeSelector: {{matchLabels: {{a: b}}}}, {more}}}"
        )
    };
    for (rule, is_warned) in [
        (&*pool("new", ""), true),
        (&pool("new", "mode: Warn"), false),
        (&pool("team-b", ""), false),
        (&pool("team-b", "requires: {schedulerName: kai}"), true),
        ("Policy all {}", true),
        ("Policy all {mode: Warn}", false),
        ("Policy all {tolerations: {broad: Allow}}", false),
        ("Policy other {match: {namespaces: [team-a]}}", false),
        (
            "Policy trial {match: {namespaces: [trial]}, pools: [{name: team-a}]}",
            false,
        ),
        ("Policy trial {mode: Warn, match: {namespaces: [trial]}}", true),
    ] {
        let warnings = Review::create(&resource(rule)).validate(&scene.webhook).warnings();
        assert_warns(&warnings, if is_warned { "under Warn policies: trial." } else { "" });
    }
}

#[test]
fn the_warnings_of_both_calls_fit_the_api_servers_4_kib_with_their_counts() {
    let scene = Scene::with(&["Policy tried {mode: Warn, match: {namespaces: [vendor]}, tolerations: {allow: []}}"]);
    let mut sent = pod("vendor", "p", "{}");
    let long = "x".repeat(5000);
    let tolerations = (0..60).flat_map(|n| {
        [
            json!({"operator": "Exists", "effect": format!("E{n}")}),
            json!({"key": format!("k{n}"), "value": long}),
        ]
    });
    sent["spec"]["tolerations"] = tolerations.collect();
    let answers = [
        Review::create(&sent).mutate(&scene.webhook),
        Review::create(&sent).admit(&scene.webhook).1,
    ];
    let lines = answers.each_ref().map(|answer| each(items(&answer.0["warnings"]), ""));
    assert!(lines.concat().concat().len() <= 4096);
    for (lines, total) in lines.iter().zip([60, 21]) {
        assert!(
            lines.len() > 1
                && lines
                    .last()
                    .unwrap()
                    .starts_with(&format!("and {} more", total + 1 - lines.len()))
        );
    }
}

#[test]
fn a_pod_in_a_scheduling_group_keeps_its_priority_and_the_allow_list() {
    let scene = Scene::with(&[]);
    let (admitted, answer) = scene.admit("team-b", "schedulingGroup: {podGroupName: g}");
    assert_eq!(
        (&admitted["spec"]["priorityClassName"], answer.is_allowed()),
        (&yaml("null"), true)
    );
    scene.denial(
        "team-b",
        "{schedulingGroup: {podGroupName: g}, priorityClassName: other}",
        "priority-not-allowed",
    );
}
