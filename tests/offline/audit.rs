//! `audit`: its findings, now and under proposed policies.

use serde_json::json;

use crate::{
    commands::{findings, node_from_yaml, owned, with_objects},
    support::{pod, resource, text, yaml},
};

#[test]
fn audit_finds_each_kind_of_disorder_and_groups_pods_by_owner() {
    assert_eq!(findings(&with_objects("audit -o json", &[], "").succeeded()), [""; 0]);
    let stray = |name| {
        owned(
            pod(
                "team-a",
                name,
                "{nodeName: plain, volumes: [{persistentVolumeClaim: {claimName: data}}]}",
            ),
            "ReplicaSet",
            "web-5d",
        )
    };
    let mut finished = pod("team-a", "done", "tolerations: [{operator: Exists}]");
    finished["status"] = json!({"phase": "Succeeded"});
    let objects = [
        stray("web-1"),
        stray("web-2"),
        pod("team-a", "done", "tolerations: [{operator: Exists}]"),
        finished,
        pod(
            "unmanaged",
            "squatter",
            "{nodeName: a100, tolerations: [{key: nvidia.com/gpu, operator: Exists}]}",
        ),
        yaml(
            "{apiVersion: v1, kind: PersistentVolume, spec: {local: {path: /d}, claimRef: {namespace: team-a, name: data}}}",
        ),
        node_from_yaml("untainted", "{dedicated: team-b}", "[]"),
        node_from_yaml("unlabelled", "{}", "[{key: capacity, value: spot, effect: NoSchedule}]"),
        resource("Pool late {nodeSelector: {matchLabels: {nvidia.com/gpu.present: 'true'}}}"),
        resource("Policy odd {match: {namespaces: [x]}, pools: [{name: gone}, {name: late, optIn: true}]}"),
    ];
    let output = with_objects("audit -o json", &objects, "");
    let expected = [
        "cannot-return Deployment web",
        "placed-otherwise Deployment web",
        "no-gpu-on-gpu-node Pod squatter",
        "pool-not-granted Pod squatter",
        "late-label PlacementPool late",
        "drifted-node Node unlabelled",
        "drifted-node Node untainted",
        "missing-pool PlacementPolicy odd",
        "opt-in-impossible PlacementPolicy odd",
    ];
    assert_eq!(
        (output.code, findings(&output)),
        (1, expected.map(str::to_owned).into())
    );
    assert_eq!(output.json()["findings"][0]["pods"], json!(["web-1", "web-2"]));
    assert!(text(&output.json()["findings"][0]["message"]).contains("on that node's disk"));
    assert_eq!(
        findings(&with_objects("audit -n team-a -o json", &objects, "")),
        expected[..2]
    );
}

#[test]
fn audit_previews_proposed_policies_even_in_warn_mode() {
    let objects = [pod("unmanaged", "p", "nodeName: plain")];
    with_objects("audit", &objects, "").succeeded();
    let proposal =
        resource("Policy team-b {mode: Warn, match: {namespaces: [unmanaged]}, pools: [{name: spot}]}").to_string();
    assert_eq!(
        findings(&with_objects("audit --with - -o json", &objects, &proposal)),
        ["cannot-return Pod p", "placed-otherwise Pod p"]
    );
}
