//! The GPUs that a `LimitRange` gives a pod that names none.

use serde_json::Value;

use crate::{
    causes::result,
    commands::with_objects,
    discover,
    other_kinds::summary,
    support::{each, items, node, pod, workload, yaml},
};

fn range(field: &str, count: u8) -> Value {
    yaml(&format!(
        "{{apiVersion: v1, kind: LimitRange, metadata: {{name: r{count}, namespace: team-b}},
        spec: {{limits: [{{type: Container, {field}: {{nvidia.com/gpu: {count}}}}}]}}}}"
    ))
}

const ZERO: &str = "containers: [{name: a, resources: {limits: {nvidia.com/gpu: 0}}}]";

#[test]
fn a_gpu_that_a_limit_range_gives_counts_and_is_named() {
    for (field, count, spec, is_denied) in [
        ("default", 1, "{}", true),
        ("max", 2, "{}", true),
        ("default", 0, "{}", false),
        ("default", 1, ZERO, false),
    ] {
        for command in ["check", "explain"] {
            let result = result(command, &[range(field, count)], "team-b", spec);
            let codes = each(items(&result["violations"]), "/code");
            assert_eq!(
                codes,
                Vec::from_iter(is_denied.then_some("no-pool-for-resource")),
                "{field} {spec}"
            );
            assert_eq!(result["warnings"].to_string().contains("LimitRange"), is_denied);
        }
    }
}

#[test]
fn a_default_of_zero_counts_like_one_that_the_pod_writes() {
    let tolerating = "tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]";
    let given = result("check", &[range("default", 0)], "team-b", tolerating);
    let written = result("check", &[], "team-b", &format!("{{{tolerating}, {ZERO}}}"));
    assert_eq!(given["allowed"], true);
    assert_eq!(given["podSpec"]["affinity"], written["podSpec"]["affinity"]);
    assert_eq!(
        result("check", &[], "team-b", tolerating)["violations"][0]["code"],
        "pool-not-granted"
    );
}

#[test]
fn rival_defaults_and_a_daemon_sets_leave_no_verdict() {
    let [none, one] = [0, 1].map(|count| range("default", count));
    let (plain, agent) = (pod("team-b", "p", "{}"), workload("DaemonSet", "team-b", "agent", "{}"));
    for (ranges, object) in [
        (vec![none.clone(), one.clone()], &plain),
        (vec![one.clone(), none], &plain),
        (vec![one], &agent),
    ] {
        assert_eq!(
            summary(&with_objects("check -o json -", &ranges, &object.to_string())),
            ["not-checked"]
        );
    }
}

#[test]
fn discover_and_audit_name_an_idle_workload_that_a_default_gpu_would_get_denied() {
    let mut card = yaml(&node("card", "group: cards", &["nvidia.com/gpu"]));
    card["status"]["allocatable"] = yaml("{nvidia.com/gpu: '1'}");
    let objects = [
        card,
        range("default", 1),
        workload("CronJob", "team-b", "idle", "{}"),
        pod("other", "p", "{}"),
    ];
    let proposal = discover::run("discover", &objects, "").succeeded().stdout;
    assert!(
        proposal.contains("CronJob team-b/idle: [no-pool-for-resource]"),
        "{proposal}"
    );
    let audited = with_objects("audit", &objects, "").stdout;
    assert!(audited.contains("no-pool-for-resource"), "{audited}");
}

#[test]
fn a_default_of_zero_among_the_files_is_a_gap_only_for_a_pod_that_tolerates_its_taint() {
    for (spec, outcome) in [
        ("tolerations: [{key: nvidia.com/gpu, operator: Exists}]", "not-checked"),
        ("{}", "team-b spec"),
    ] {
        let input = format!("{}\n{}", range("default", 0), pod("team-b", "p", spec));
        assert_eq!(summary(&with_objects("check -o json -", &[], &input)), [outcome]);
    }
}
