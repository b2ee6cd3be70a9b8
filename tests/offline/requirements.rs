//! Pools that require a runtime class and a scheduler.

use serde_json::{Value, json};

use crate::{
    commands::{findings, owned, with_objects},
    review::{Review, Scene},
    support::{node, pod, resource, text, workload, yaml},
};

const CLASS: &str = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: gvisor}, handler: runsc, overhead: {podFixed: {cpu: 250m}},
    scheduling: {nodeSelector: {runsc: 'yes'}, tolerations: [{key: runsc, operator: Exists}]}}";

fn pool(name: &str, rest: &str) -> String {
    format!(
        "Pool {name} {{taints: [{{key: box, value: {name}, effect: NoSchedule}}], nodeSelector: {{matchLabels: {{box: {name}}}}}, {rest}}}"
    )
}

fn objects(policy: &str, mode: &str) -> Vec<String> {
    vec![
        CLASS.to_owned(),
        pool(
            "gvisor",
            &format!("requires: {{runtimeClassName: gvisor}}, mode: {mode}"),
        ),
        pool("kata", "requires: {runtimeClassName: kata}"),
        pool("queue", "requires: {schedulerName: kai}"),
        node("gvisor", "box: gvisor, runsc: 'yes'", &["box=gvisor"]),
        node("kata", "box: kata", &["box=kata"]),
        node("queue", "box: queue", &["box=queue"]),
        format!("Policy ci {{match: {{namespaces: [unmanaged]}}, {policy}}}"),
    ]
}

fn cluster(policy: &str) -> Scene {
    Scene::with(
        &objects(policy, "Enforce")
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>(),
    )
}

fn as_values(objects: &[String]) -> Vec<Value> {
    objects
        .iter()
        .map(|one| if one.starts_with('{') { yaml(one) } else { resource(one) })
        .collect()
}

#[test]
fn the_first_pool_sets_the_values_and_a_pods_own_pick_its_pools() {
    let cluster = cluster("pools: [{name: gvisor}, {name: kata, weight: 90}, {name: queue}]");
    let placed = |spec| {
        let pod = cluster.admit("unmanaged", spec).0;
        cluster.nodes("unmanaged", spec);
        [
            &pod["metadata"]["annotations"]["kube-usher.io/pools"],
            &pod["spec"]["runtimeClassName"],
            &pod["spec"]["schedulerName"],
        ]
        .map(text)
        .join(" ")
    };
    assert_eq!(placed("{}"), "gvisor,queue gvisor kai");
    assert_eq!(placed("schedulerName: default-scheduler"), "gvisor,queue gvisor kai");
    assert_eq!(placed("runtimeClassName: kata"), "kata,queue kata kai");
    assert_eq!(placed("{runtimeClassName: kata, schedulerName: own}"), "kata kata own");
    assert_eq!(placed("nodeSelector: {box: kata}"), "kata kata ");
    assert_eq!(placed("nodeName: kata"), "kata kata ");
    assert!(
        cluster
            .denial("unmanaged", "nodeName: queue", "requirement-not-met")
            .contains("skips the scheduler")
    );
    let warnings = Review::create(&resource("Policy both {pools: [{name: gvisor}, {name: kata}]}"))
        .validate(&cluster.webhook)
        .warnings();
    assert!(warnings.contains("require different values"), "{warnings}");
}

#[test]
fn a_pod_with_another_value_is_denied_under_every_attraction() {
    for attraction in ["Required", "Preferred", "None"] {
        let cluster = cluster(&format!("pools: [{{name: gvisor}}], attraction: {attraction}"));
        assert!(
            cluster
                .denial("unmanaged", "runtimeClassName: runc", "requirement-not-met")
                .contains("spec.runtimeClassName is \"runc\"")
        );
    }
    let granted = cluster("pools: [{name: gvisor}], mode: Warn");
    assert_eq!(
        granted.nodes("unmanaged", "tolerations: [{key: box, value: gvisor}]"),
        "plain"
    );
    assert_eq!(
        granted.nodes(
            "unmanaged",
            "{runtimeClassName: gvisor, tolerations: [{key: box, value: gvisor}]}"
        ),
        "gvisor plain"
    );
    let old = pod("unmanaged", "p", "{}");
    let update = Review::update(&old, &pod("unmanaged", "p", "tolerations: [{key: box, value: gvisor}]"));
    assert_eq!(update.validate(&granted.webhook).codes(), ["requirement-not-met"]);
    let binding =
        json!({"apiVersion": "v1", "kind": "Binding", "metadata": old["metadata"], "target": {"name": "gvisor"}});
    assert_eq!(
        Review::create(&binding).validate(&granted.webhook).codes(),
        ["binding-not-allowed"]
    );
}

#[test]
fn a_daemon_set_gets_the_class_and_no_scheduler() {
    let cluster = cluster("pools: [{name: gvisor}, {name: queue}]");
    let spec = &Review::create(&workload("DaemonSet", "unmanaged", "agent", "{}")).mutated(&cluster.webhook)["spec"]["template"]
        ["spec"];
    assert_eq!(
        [&spec["runtimeClassName"], &spec["schedulerName"], &spec["overhead"]],
        [&json!("gvisor"), &Value::Null, &Value::Null]
    );
}

#[test]
fn all_that_came_with_the_class_is_taken_back() {
    let cluster = cluster("pools: [{name: gvisor}, {name: queue}]");
    let placed = cluster.admit("unmanaged", "{}").0;
    assert_eq!(
        [&placed["spec"]["overhead"], &placed["spec"]["nodeSelector"]],
        [&json!({"cpu": "250m"}), &json!({"runsc": "yes"})]
    );
    let (restored, answer) = Review::create(&placed)
        .with("namespace", json!("team-a"))
        .admit(&cluster.webhook);
    assert!(
        answer.is_allowed() && cluster.open_nodes(&restored) == "a-east a-west",
        "{restored}"
    );
    assert!(
        ["gvisor", "runsc", "kai", "overhead"]
            .iter()
            .all(|trace| !restored.to_string().contains(trace)),
        "{restored}"
    );
}

#[test]
fn under_warn_usher_only_reports() {
    let cluster = Scene::with(
        &objects("pools: [{name: gvisor}]", "Warn")
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>(),
    );
    let (pod, answer) = cluster.admit("unmanaged", "{}");
    assert!(
        pod["spec"]["runtimeClassName"].is_null() && answer.warnings().contains("set the runtime class \"gvisor\""),
        "{}",
        answer.warnings()
    );
    assert!(
        cluster
            .warnings("unmanaged", "runtimeClassName: runc")
            .contains("Enforce would deny this: [requirement-not-met]")
    );
}

#[test]
fn the_commands_predict_the_class_and_find_what_lacks_it() {
    let mut all = as_values(&objects("pools: [{name: gvisor}]", "Enforce"));
    all[4]["status"] = json!({"allocatable": {"cpu": "1", "pods": "9"}});
    let lacks_room = |cpu| {
        let sent = pod(
            "unmanaged",
            "p",
            &format!("containers: [{{name: c, resources: {{requests: {{cpu: {cpu}}}}}}}]"),
        );
        with_objects("explain -", &all, &sent.to_string())
            .stdout
            .contains("insufficient cpu")
    };
    assert_eq!([lacks_room("750m"), lacks_room("800m")], [false, true]);
    assert!(
        with_objects("access gvisor", &all, "")
            .stdout
            .contains("with runtimeClassName gvisor")
    );
    all.push(owned(
        pod("unmanaged", "old", "{nodeName: gvisor}"),
        "ReplicaSet",
        "old",
    ));
    let found = findings(&with_objects("audit -o json", &all, ""));
    for finding in [
        "lacks-requirement ReplicaSet old",
        "missing-runtime-class PlacementPool kata",
    ] {
        assert!(found.contains(&finding.to_owned()), "{found:?}");
    }
}

fn checked(objects: &[String], pod: &Value) -> Value {
    with_objects("check -o json -", &as_values(objects), &pod.to_string()).json()["results"][0].take()
}

#[test]
fn a_pod_that_asks_for_the_device_is_no_helper_of_its_pool() {
    let objects = [
        pool("big", "requires: {schedulerName: kai}, reservedFor: {resources: [example.com/big]}"),
        "Pool fast {taints: [{key: box, value: big, effect: NoSchedule}, {key: fast, effect: NoSchedule}], nodeSelector: {matchLabels: {box: big, fast: very}}, reservedFor: {resources: [example.com/fast]}}".to_owned(),
        "Policy ci {match: {namespaces: [unmanaged]}, pools: [{name: big}, {name: fast, withoutRequest: true}]}".to_owned(),
    ];
    let spec = "{tolerations: [{key: fast, operator: Exists}], containers: [{name: a, resources: {limits: {example.com/big: 1}}}]}";
    assert_eq!(
        checked(&objects, &pod("unmanaged", "p", spec))["podSpec"]["schedulerName"],
        "kai"
    );
}

#[test]
fn a_pod_that_selects_a_plain_pool_gets_neither_the_class_nor_its_tolerations() {
    let mut objects = objects(
        "pools: [{name: gvisor}, {name: plain}], tolerations: {allow: [{key: other}]}",
        "Enforce",
    );
    objects.push("Pool plain {nodeSelector: {matchLabels: {kind: plain}}}".to_owned());
    let result = |more| {
        checked(
            &objects,
            &pod("unmanaged", "p", &format!("{{nodeSelector: {{kind: plain}}, {more}}}")),
        )
    };
    assert_eq!(
        [&result("")["allowed"], &result("")["podSpec"]["runtimeClassName"]],
        [&json!(true), &Value::Null]
    );
    assert_eq!(
        result("tolerations: [{key: runsc, operator: Exists}]")["violations"][0]["code"],
        "toleration-not-allowed"
    );
}

#[test]
fn a_restored_pod_gets_the_class_that_its_pool_requires_now() {
    let saved = cluster("pools: [{name: gvisor}]").admit("unmanaged", "{}").0;
    let changed = [
        CLASS.to_owned(),
        pool("gvisor", "requires: {runtimeClassName: kata}"),
        "Policy ci {match: {namespaces: [unmanaged]}, pools: [{name: gvisor}]}".to_owned(),
    ];
    let spec = &checked(&changed, &saved)["podSpec"];
    assert!(
        spec["runtimeClassName"] == "kata" && !spec.to_string().contains("runsc"),
        "{spec}"
    );
}

#[test]
fn a_pod_that_may_leave_its_pools_and_does_gets_none_of_their_values() {
    let objects = objects(
        "pools: [{name: gvisor}, {name: queue}], attraction: Preferred",
        "Enforce",
    );
    let result = checked(&objects, &pod("unmanaged", "p", "{nodeSelector: {box: none}}"));
    assert_eq!(
        [&result["allowed"], &result["podSpec"]["runtimeClassName"]],
        [&json!(true), &Value::Null]
    );
}

#[test]
fn a_pod_that_named_its_node_is_in_place_with_that_nodes_class() {
    let policy = "pools: [{name: gvisor}, {name: kata}]";
    let mut all = objects(policy, "Enforce");
    all.push("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: kata}".to_owned());
    let stored = cluster(policy).admit("unmanaged", "nodeName: kata").0;
    let planned = |objects: &[String]| {
        let mut all = as_values(objects);
        all.push(stored.clone());
        let found = findings(&with_objects("audit -n unmanaged -o json", &all, ""));
        (found, with_objects("rebalance -n unmanaged", &all, "").code)
    };
    assert_eq!(planned(&all), (vec![], 0));
    assert_eq!(planned(&objects("pools: [{name: gvisor}]", "Enforce")).1, 1);

    // A ReplicaSet's pod is taken to have met the scheduler.
    let mut with_owner = as_values(&all);
    with_owner.push(owned(stored.clone(), "ReplicaSet", "web"));
    assert_eq!(with_objects("rebalance -n unmanaged", &with_owner, "").code, 1);
}

#[test]
fn a_forged_record_removes_no_value_that_the_pods_pools_do_not_replace() {
    let objects = [
        CLASS.to_owned(),
        pool("plain", ""),
        pool(
            "big",
            "requires: {runtimeClassName: nvidia, schedulerName: kai}, reservedFor: {resources: [example.com/big]}",
        ),
        "Policy ci {match: {namespaces: [unmanaged]}, pools: [{name: plain}, {name: big}]}".to_owned(),
    ];
    let values = |containers: &str| {
        let spec = format!(
            "{{runtimeClassName: gvisor, schedulerName: volcano, nodeSelector: {{runsc: 'yes'}}, {containers}}}"
        );
        let mut forged = pod("unmanaged", "p", &spec);
        let record = r#"{"v":1,"nodeSelector":{"runsc":"yes"},"runtimeClass":"gvisor","scheduler":"volcano"}"#;
        forged["metadata"]["annotations"] = json!({"kube-usher.io/added": record});
        let spec = checked(&objects, &forged)["podSpec"].take();
        json!([
            spec["runtimeClassName"],
            spec["schedulerName"],
            spec["nodeSelector"]["runsc"]
        ])
    };
    assert_eq!(values(""), json!(["gvisor", "volcano", "yes"]));
    assert_eq!(
        values("containers: [{name: a, resources: {limits: {example.com/big: 1}}}]"),
        json!(["nvidia", "kai", null])
    );
}

#[test]
fn a_dry_run_lets_a_pod_have_the_tolerations_of_the_class_that_it_would_get() {
    for mode in ["Enforce", "Warn"] {
        let policy = format!("mode: {mode}, pools: [{{name: gvisor}}], tolerations: {{allow: [{{key: other}}]}}");
        let warnings = |key| {
            let pod = pod(
                "unmanaged",
                "p",
                &format!("tolerations: [{{key: {key}, operator: Exists}}]"),
            );
            checked(&objects(&policy, mode), &pod).to_string()
        };
        assert!(!warnings("runsc").contains("toleration-not-allowed"), "{mode}");
        assert!(warnings("third").contains("toleration-not-allowed"), "{mode}");
    }
}
