//! Messages that lead to a cause which is not where the author would look.

use serde_json::{Value, json};

use crate::{
    commands::with_objects,
    support::{each, items, node, pod, resource, text, yaml},
};

pub fn result(command: &str, objects: &[Value], namespace: &str, spec: &str) -> Value {
    with_objects(
        &format!("{command} -o json -"),
        objects,
        &pod(namespace, "p", spec).to_string(),
    )
    .json()["results"][0]
        .take()
}

fn requiring(terms: &str) -> String {
    format!(
        "{{affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: {terms}}}}}}}}}"
    )
}

#[test]
fn a_pod_that_selects_only_pools_that_it_lacks_is_warned() {
    let teams = [resource(
        "Pool teams {taints: [{key: owner, effect: NoSchedule}], nodeSelector: {matchExpressions: [{key: owner, operator: Exists}]}, partition: {nodeLabel: owner, taint: owner}}",
    )];
    let warnings = |spec: &str| {
        let result = result("check", &teams, "unmanaged", spec);
        assert_eq!(result["allowed"], true);
        items(&result["warnings"]).iter().map(text).collect::<String>()
    };
    let dedicated = |values| {
        requiring(&format!(
            "[{{matchExpressions: [{{key: dedicated, operator: In, values: {values}}}]}}]"
        ))
    };
    for (spec, field, pools) in [
        ("{nodeSelector: {capacity: spot}}", "spec.nodeSelector", "spot"),
        ("{nodeSelector: {owner: red}}", "spec.nodeSelector", "teams/red"),
        (
            &dedicated("[team-a, team-b]"),
            "spec.affinity.nodeAffinity",
            "team-a, team-b",
        ),
    ] {
        let start = format!(
            "{field} allows only nodes of pools that the pod is not granted ({pools}), so it would stay Pending."
        );
        assert!(warnings(spec).starts_with(&start), "{}", warnings(spec));
    }
    for spec in ["{nodeSelector: {capacity: steady}}", &dedicated("[team-a, nobody]")] {
        assert_eq!(warnings(spec), "");
    }
    assert_eq!(
        result("check", &[], "team-a", "{nodeSelector: {capacity: spot}}")["warnings"],
        json!([])
    );
    let untainted = [yaml(&node("drifted", "capacity: spot", &[]))];
    assert_eq!(
        result("check", &untainted, "unmanaged", "{nodeSelector: {capacity: spot}}")["warnings"],
        json!([])
    );
}

#[test]
fn explain_tells_a_pool_that_is_not_granted_from_one_that_is_not_asked_for() {
    let cheap = [
        yaml(&node("cheap", "cheap: very", &["cheap=very"])),
        resource(
            "Pool cheap {taints: [{key: cheap, value: very, effect: NoSchedule}], nodeSelector: {matchLabels: {cheap: very}}}",
        ),
        resource("Policy cheap {match: {namespaces: [team-a]}, pools: [{name: cheap, optIn: true}]}"),
    ];
    for (namespace, ending) in [
        ("unmanaged", r#"its pool "cheap" is not granted"#),
        ("team-a", "is not tolerated"),
    ] {
        let result = result("explain", &cheap, namespace, "{}");
        let fit = items(&result["nodes"])
            .iter()
            .find(|fit| fit["name"] == "cheap")
            .unwrap();
        assert!(text(&fit["reasons"][0]).ends_with(ending), "{fit}");
    }
}

#[test]
fn a_denial_names_the_runtime_class_that_brought_the_toleration() {
    let class = [yaml(
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: boxed}, handler: a, scheduling: {tolerations: [{key: dedicated, value: team-a}]}}",
    )];
    let result = result(
        "check",
        &class,
        "unmanaged",
        "{runtimeClassName: boxed, tolerations: [{key: dedicated, value: team-b}]}",
    );
    let violations = items(&result["violations"]);
    assert_eq!(each(violations, "/code"), ["pool-not-granted"; 2]);
    let names_class: Vec<_> = violations
        .iter()
        .map(|one| text(&one["message"]).contains(r#"RuntimeClass "boxed""#))
        .collect();
    assert_eq!(names_class, [false, true]);
}

#[test]
fn a_denial_names_the_runtime_class_only_if_its_selector_is_at_fault() {
    for (of_class, own, names_class) in [
        ("{dedicated: team-a}", "{a: b}", true),
        ("{a: b}", "{dedicated: team-a}", false),
    ] {
        let class = [yaml(&format!(
            "{{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {{name: boxed}}, handler: a, scheduling: {{nodeSelector: {of_class}}}}}"
        ))];
        let result = result(
            "check",
            &class,
            "team-b",
            &format!("{{runtimeClassName: boxed, nodeSelector: {own}}}"),
        );
        let violations = items(&result["violations"]);
        assert_eq!(each(violations, "/code"), ["conflicting-affinity"]);
        assert_eq!(
            text(&violations[0]["message"]).contains(r#"RuntimeClass "boxed""#),
            names_class
        );
    }
}

#[test]
fn a_pod_that_selects_a_closed_pools_nodes_by_another_label_is_warned() {
    let pool = |name| {
        resource(&format!(
            "Pool {name} {{taints: [{{key: card, effect: NoSchedule}}], nodeSelector: {{matchLabels: {{group: {name}}}}}}}"
        ))
    };
    let objects = [
        pool("small"),
        pool("large"),
        resource("Policy small {match: {namespaces: [unmanaged]}, pools: [{name: small}]}"),
        yaml(&node("s", "group: small, model: s1", &["card"])),
        yaml(&node("l", "group: large, model: l1", &["card"])),
        yaml(
            "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: boxed}, handler: a, scheduling: {nodeSelector: {group: large}}}",
        ),
    ];
    let warnings = |namespace, spec: &str| {
        let result = result("check", &objects, namespace, spec);
        items(&result["warnings"]).iter().map(text).collect::<String>()
    };
    let with_both = requiring("[{matchExpressions: [{key: model, operator: Exists}]}]").replacen(
        '{',
        "{nodeSelector: {model: l1}, ",
        1,
    );
    let by_affinity = requiring("[{matchExpressions: [{key: model, operator: In, values: [l1]}]}]");
    for (spec, field) in [
        ("{nodeSelector: {model: l1}}", "nodeSelector"),
        (&by_affinity, "affinity.nodeAffinity"),
        (&with_both, "nodeSelector"),
    ] {
        let start =
            format!("spec.{field} allows, of today's nodes, only those in pools that the pod is not granted (large)");
        assert!(warnings("unmanaged", spec).starts_with(&start), "{spec}");
    }
    for spec in ["{}", "{nodeSelector: {model: s1}}", "{nodeSelector: {model: none}}"] {
        assert_eq!(warnings("unmanaged", spec), "", "{spec}");
    }
    assert!(warnings("elsewhere", "{runtimeClassName: boxed}").starts_with("spec.runtimeClassName allows only"));
    let mut owned = pod("unmanaged", "p", "{nodeSelector: {model: l1}}");
    owned["metadata"]["ownerReferences"] = json!([{"kind": "ReplicaSet", "name": "web", "controller": true}]);
    let of_controller = with_objects("check -o json -", &objects, &owned.to_string()).json();
    assert_eq!(of_controller["results"][0]["warnings"], json!([]));
    let explained = result("explain", &objects, "unmanaged", "{nodeSelector: {model: l1}}");
    let large = items(&explained["nodes"])
        .iter()
        .find(|fit| fit["name"] == "l")
        .unwrap();
    assert_eq!(large["reasons"][1], r#"its pool "large" is not granted"#);
}

#[test]
fn a_warning_of_closed_pools_names_the_field_the_pools_and_the_remedy_that_count() {
    let objects = [
        resource(
            "Pool teams {taints: [{key: owner, effect: NoSchedule}], nodeSelector: {matchExpressions: [{key: owner, operator: Exists}]}, partition: {nodeLabel: owner, taint: owner}}",
        ),
        resource(
            "Pool cards {taints: [{key: card, effect: NoSchedule}], nodeSelector: {matchLabels: {group: cards, system: free}}, reservedFor: {resources: [example.com/card]}}",
        ),
        resource("Policy cards {match: {namespaces: [unmanaged]}, pools: [{name: cards}]}"),
        yaml(&node("c", "group: cards, system: free, model: c1", &["card"])),
        yaml(&node("r", "owner: red, disk: fast", &["owner=red"])),
        yaml(&node("b", "owner: blue, disk: fast", &["owner=blue"])),
        yaml(&node("plain", "system: free", &[])),
        yaml(
            "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: boxed}, handler: a, scheduling: {nodeSelector: {system: free}}}",
        ),
    ];
    for (spec, words) in [
        (
            "{runtimeClassName: boxed, nodeSelector: {group: cards}}",
            "Request one of example.com/card",
        ),
        ("{nodeSelector: {model: c1}}", "Request one of example.com/card"),
        ("{nodeSelector: {disk: fast}}", "(teams/blue, teams/red)"),
    ] {
        let result = result("check", &objects, "unmanaged", spec);
        let warning = text(&result["warnings"][0]);
        assert!(
            warning.starts_with("spec.nodeSelector allows") && warning.contains(words),
            "{warning}"
        );
    }
}
