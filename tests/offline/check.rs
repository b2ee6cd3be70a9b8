//! `check`: its verdicts, and how it shows them.

use serde_json::{Value, json};

use crate::{
    commands::with_objects,
    support::{each, items, pod, resource, yaml},
};

const CRON_JOB: &str = "\
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: vendor}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers: [{name: a, resources: {limits: {cpu: 2}}}]
          tolerations:
          - operator: Exists
          - {key: dedicated, value: team-a}
---
{apiVersion: v1, kind: Service, metadata: {name: skipped}}
";

#[test]
fn check_points_at_the_users_own_line_in_every_format() {
    let shown = with_objects("check -", &[], CRON_JOB);
    assert_eq!(shown.code, 1);
    assert!(
        shown.stdout.contains("<stdin>:12:13") && shown.stdout.contains("12 |           - {key: dedicated"),
        "{}",
        shown.stdout
    );
    assert!(shown.stderr.contains("1 Service"));

    let sarif = with_objects("check -o sarif -", &[], CRON_JOB).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "pool-not-granted");
    assert_eq!(
        result["locations"][0]["physicalLocation"]["region"],
        json!({"startLine": 12, "startColumn": 13, "endColumn": 44})
    );

    let data = with_objects("check -o json -", &[], CRON_JOB).json();
    assert_eq!(
        data["results"][0]["violations"][0]["field"],
        "spec.jobTemplate.spec.template.spec.tolerations[1]"
    );
    assert_eq!(
        data["results"][0]["podSpec"]["containers"][0]["resources"]["requests"],
        json!({"cpu": 2})
    );
    assert_eq!(yaml(&with_objects("check -o yaml -", &[], CRON_JOB).stdout), data);
}

#[test]
fn a_warning_counts_tolerations_as_the_user_wrote_them() {
    let lax = resource(
        "Pool trial {mode: Warn, taints: [{key: t, effect: NoSchedule}], nodeSelector: {matchLabels: {a: b}}}",
    );
    let sent = pod("vendor", "p", "tolerations: [{operator: Exists}, {key: t, value: v}]").to_string();
    let output = with_objects("check -o json -", &[lax], &sent);
    assert!(
        output.stdout.contains("[pool-not-granted] spec.tolerations[1]"),
        "{}",
        output.stdout
    );
}

#[test]
fn only_ushers_own_resources_are_called_valid() {
    let is_called_valid = |object: Value| {
        with_objects("check -", &[], &object.to_string())
            .stderr
            .contains("are valid")
    };
    assert!(is_called_valid(resource("Policy p {}")));
    assert!(!is_called_valid(
        json!({"apiVersion": "example.com/v1", "kind": "Placement"})
    ));
}

#[test]
fn check_shows_a_diff_of_what_usher_adds() {
    let shown = with_objects("check -", &[], &pod("team-b", "p", "{}").to_string())
        .succeeded()
        .stdout;
    for line in [
        "  + - key: dedicated",
        "  + priorityClassName: tenant-standard",
        "    - key: node.kubernetes.io/not-ready",
    ] {
        assert!(shown.lines().any(|shown| shown == line), "{shown}");
    }
}

#[test]
fn claims_among_the_checked_files_count_but_policies_do_not() {
    let claim = yaml(
        "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: c}, spec: {devices: {requests: [{exactly: {deviceClassName: gpu.nvidia.com}}]}}}",
    );
    let (sent, exemption) = (
        pod("", "p", "resourceClaims: [{resourceClaimName: c}]"),
        resource("Policy me {exempt: true, match: {namespaces: ['*']}}"),
    );
    let output = with_objects("check -n team-b -o json -", &[], &format!("{sent}{claim}{exemption}"));
    assert_eq!(
        output.json()["results"][0]["violations"][0]["code"],
        "no-pool-for-resource"
    );
}

#[test]
fn namespace_annotations_lift_no_policy_and_grant_no_pool() {
    let codes = |namespace: &str, annotation: &str, value: &str| {
        let annotations = json!({format!("scheduler.alpha.kubernetes.io/{annotation}"): value});
        let objects = [
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "annotations": annotations}}),
        ];
        let sent = pod(namespace, "p", "nodeSelector: {dedicated: team-b}").to_string();
        with_objects("check -", &objects, &sent).succeeded();
        each(items(&with_objects("check --namespace-annotations -o json -", &objects, &sent).json()["results"][0]["violations"]), "/code").join(",")
    };
    assert_eq!(
        codes(
            "unmanaged",
            "defaultTolerations",
            r#"[{"key": "dedicated", "value": "team-b"}]"#
        ),
        "conflicting-affinity"
    );
    assert_eq!(
        codes("team-b", "defaultTolerations", r#"[{"operator": "Exists"}]"#),
        "broad-toleration"
    );
    assert_eq!(
        codes(
            "strict",
            "defaultTolerations",
            r#"[{"key": "k", "effect": "NoSchedule"}]"#
        ),
        "toleration-not-allowed"
    );
    assert_eq!(
        codes("unmanaged", "node-selector", "dedicated=team-a"),
        "conflicting-affinity"
    );
    for (annotation, value) in [
        ("defaultTolerations", "{"),
        ("defaultTolerations", r#"[{"value": "v"}]"#),
        ("tolerationsWhitelist", "7"),
        ("node-selector", "a"),
    ] {
        assert_eq!(codes("unmanaged", annotation, value), "bad-annotation");
    }
}

#[test]
fn a_namespaces_default_toleration_of_its_own_pool_is_not_shortened() {
    let toleration = yaml("{key: held, operator: Exists, effect: NoExecute}");
    let annotations = json!({"scheduler.alpha.kubernetes.io/defaultTolerations": json!([toleration]).to_string()});
    let objects = [
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "x", "annotations": annotations}}),
        resource("Pool held {taints: [{key: held, effect: NoExecute}], nodeSelector: {matchLabels: {a: b}}}"),
        resource("Policy x {match: {namespaces: [x]}, pools: [{name: held}], tolerations: {maxSeconds: 60}}"),
    ];
    let output = with_objects(
        "check --namespace-annotations -o json -",
        &objects,
        &pod("x", "p", "{}").to_string(),
    );
    assert_eq!(
        items(&output.json()["results"][0]["podSpec"]["tolerations"])[2..],
        [toleration]
    );
}
