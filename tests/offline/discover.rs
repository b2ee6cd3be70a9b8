//! `discover` on clusters with NodePools, idle workloads, spot, helpers and many teams.

use serde_json::{Value, json};

use crate::{
    commands::{findings, node_from_yaml, owned},
    support::{
        each, items, node, pod,
        process::{Output, file_with, usher},
        released::documents,
        teams::{self, namespace, node_pool},
        text, workload, yaml,
    },
};

pub fn run(arguments: &str, objects: &[Value], input: &str) -> Output {
    let dump = file_with(json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    usher(&format!("{arguments} --from {}", dump.path().display()), input)
}

/// The specs by `Kind/name`, once it is clear that enforcing them harms nothing.
pub fn proposed(objects: &[Value]) -> Value {
    let proposal = run("discover", objects, "").succeeded().stdout;
    let mut harm = findings(&run(
        "audit -o json --with -",
        objects,
        &proposal.replace("Warn", "Enforce"),
    ));
    harm.retain(|finding| !finding.starts_with("placed-otherwise"));
    assert_eq!(harm, [""; 0], "{proposal}");
    let named = |resource: Value| {
        (
            format!(
                "{}/{}",
                &text(&resource["kind"])[9..],
                text(&resource["metadata"]["name"])
            ),
            resource["spec"].clone(),
        )
    };
    documents(&proposal).into_iter().map(named).collect()
}

#[test]
fn fifty_teams_take_two_objects_and_groups_at_zero_become_pools() {
    assert_eq!(
        proposed(&teams::cluster(50)),
        yaml("
            Policy/team:
              mode: Warn
              match: {namespaceSelector: {matchExpressions: [{key: owner, operator: Exists}, {key: kubernetes.io/metadata.name, operator: NotIn, values: [platform]}]}}
              pools: [{name: team, partitionFrom: {namespaceLabel: owner}}]
            Policy/batch: {mode: Warn, match: {namespaces: [batch]}, pools: [{name: spot, optIn: true}], attraction: Preferred}
            Policy/ml: {mode: Warn, match: {namespaces: [ml]}, pools: [{name: gpu}]}
            Pool/gpu: {mode: Warn, taints: [{key: nvidia.com/gpu, effect: NoSchedule}], nodeSelector: {matchLabels: {karpenter.sh/nodepool: gpu}}, reservedFor: {resources: [nvidia.com/gpu]}}
            Pool/spot: {mode: Warn, taints: [{key: spot, value: yes-really, effect: NoSchedule}], nodeSelector: {matchLabels: {karpenter.sh/nodepool: spot}}}
            Pool/team: {mode: Warn, taints: [{key: dedicated, effect: NoSchedule}], nodeSelector: {matchExpressions: [{key: team, operator: Exists}]}, partition: {nodeLabel: team, taint: dedicated}}
        ")
    );
}

#[test]
fn a_guest_keeps_a_plain_pool_and_a_team_keeps_its_fallback() {
    let mut objects = teams::cluster(4);
    objects.extend([
        pod(
            "batch",
            "guest",
            "{nodeName: t0, tolerations: [{key: dedicated, value: t0}]}",
        ),
        pod(
            "ns-t1",
            "cheap",
            "{nodeName: t1, tolerations: [{key: dedicated, value: t1}, {key: spot, operator: Exists}]}",
        ),
        yaml(&node(
            "booting",
            "karpenter.sh/nodepool: spot",
            &["spot=yes-really", "booting"],
        )),
    ]);
    let specs = proposed(&objects);
    assert_eq!(each(items(&specs["Policy/batch"]["pools"]), "/name"), ["t0", "spot"]);
    assert_eq!(specs["Policy/ns-t1"]["attraction"], "Preferred");
    assert_eq!(
        specs
            .as_object()
            .unwrap()
            .keys()
            .filter(|name| name.starts_with("Pool/"))
            .count(),
        4
    );
}

#[test]
fn a_workload_that_selects_spot_is_confined_and_one_that_only_tolerates_it_is_not() {
    let nodes = [node("plain", "", &[]), node("s", "capacity: spot", &["capacity=spot"])].map(|node| yaml(&node));
    for (more, attraction) in [
        ("nodeSelector: {capacity: spot}", Value::Null),
        ("", json!("Preferred")),
    ] {
        let running = pod(
            "batch",
            "p",
            &format!("{{nodeName: s, tolerations: [{{key: capacity, value: spot}}], {more}}}"),
        );
        assert_eq!(
            proposed(&[&nodes[..], &[running]].concat())["Policy/batch"]["attraction"],
            attraction
        );
    }
}

#[test]
fn helpers_virtual_nodes_and_fargate_keep_their_pods() {
    let with_gpus = |node: String| {
        let mut node = yaml(&node);
        node["status"] = yaml("allocatable: {nvidia.com/gpu: 8}");
        node
    };
    let specs = proposed(&[
        with_gpus(node("g", "gpu: l4", &["nvidia.com/gpu"])),
        with_gpus(node(
            "v",
            "type: virtual-kubelet",
            &["virtual-kubelet.io/provider=cloud"],
        )),
        yaml(&node(
            "f",
            "eks.amazonaws.com/compute-type: fargate",
            &["eks.amazonaws.com/compute-type=fargate"],
        )),
        pod(
            "storage",
            "helper",
            "{nodeName: g, tolerations: [{key: nvidia.com/gpu, operator: Exists}]}",
        ),
        pod(
            "burst",
            "web",
            "{nodeName: v, tolerations: [{key: virtual-kubelet.io/provider, operator: Exists}]}",
        ),
        pod("serverless", "web", "nodeName: f"),
    ]);
    assert_eq!(
        specs.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["Policy/burst", "Policy/storage", "Pool/gpu-l4", "Pool/cloud"]
    );
    assert_eq!(
        specs["Policy/storage"]["pools"],
        json!([{"name": "gpu-l4", "withoutRequest": true}])
    );
    assert_eq!(specs["Pool/cloud"]["reservedFor"], Value::Null);
}

#[test]
fn a_pod_that_an_empty_node_pool_would_serve_is_not_stranded() {
    let group = node_pool(
        "big",
        "{metadata: {labels: {size: big}}, spec: {requirements: [{key: cores, operator: Gte, values: ['8']}, {key: disk, operator: In, values: [ssd, hdd]}]}}",
    );
    let objects = [group, namespace("shop", "{}")];
    for (selector, is_served) in [
        ("size: big", true),
        ("cores: '8'", true),
        ("cores: '7'", false),
        ("disk: ssd", true),
        ("disk: tape", false),
        ("other: x", false),
        ("topology.kubernetes.io/zone: a", true),
    ] {
        let sent = workload("Deployment", "shop", "web", &format!("nodeSelector: {{{selector}}}"));
        let groups = run("explain -o json -", &objects, &sent.to_string()).json()["results"][0]["nodePools"].take();
        assert_eq!(groups == json!(["big"]), is_served, "{selector}");
    }
    let running = [
        yaml(&node("big-1", "size: big", &[])),
        owned(
            pod("shop", "web", "{nodeName: big-1, nodeSelector: {size: big}}"),
            "ReplicaSet",
            "web-5d",
        ),
    ];
    let stranded = |objects: &[Value]| {
        items(&run("what-if taint big-1 a:NoSchedule -o json", objects, "").json()["stranded"]).len()
    };
    assert_eq!(
        [stranded(&running), stranded(&[&running[..], &objects].concat())],
        [1, 0]
    );
}

#[test]
fn discover_turns_no_wildcard_into_grants() {
    let annotations = json!({"scheduler.alpha.kubernetes.io/defaultTolerations": r#"[{"operator": "Exists"}]"#});
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "wild", "annotations": annotations}});
    let dump = file_with(format!(
        "{namespace}{}",
        node_from_yaml("n", "{team: a}", "[{key: team, value: a, effect: NoSchedule}]")
    ));
    let proposal = usher(&format!("discover --from {}", dump.path().display()), "")
        .succeeded()
        .stdout;
    assert!(
        proposal.contains("kind: PlacementPool") && proposal.contains("no key"),
        "{proposal}"
    );
    assert!(!proposal.contains("kind: PlacementPolicy"), "{proposal}");
}

#[test]
fn discover_describes_the_cluster_and_names_what_it_would_deny() {
    let team = "[{key: team, value: 'yes', effect: NoSchedule}";
    let mut gpu = node_from_yaml(
        "g",
        "{accelerator: l4, nvidia.com/gpu.present: 'true'}",
        "[{key: nvidia.com/gpu, effect: NoSchedule}]",
    );
    gpu["status"] = yaml("allocatable: {nvidia.com/gpu: 1, nvidia.com/mig-1g.5gb: 2}");
    let annotations = json!({
        "scheduler.alpha.kubernetes.io/node-selector": "team=yes",
        "scheduler.alpha.kubernetes.io/defaultTolerations": r#"[{"Key": "team", "value": "yes"}, {"key": "extra", "operator": "Exists"}]"#,
    });
    let objects = json!({"apiVersion": "v1", "kind": "List", "items": [
        node_from_yaml("plain", "{}", "[{key: node.kubernetes.io/not-ready, effect: NoExecute}]"),
        node_from_yaml("t1", "{team: 'yes', karpenter.sh/nodepool: '010'}", &format!("{team}]")),
        node_from_yaml("t2", "{team: 'yes', karpenter.sh/nodepool: '010'}", &format!("{team}, {{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}}]")),
        node_from_yaml("bare", "{kubernetes.io/hostname: bare}", "[{key: odd, effect: NoSchedule}]"),
        gpu,
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "legacy", "annotations": annotations}},
        pod("shop", "web", "{nodeName: t1, tolerations: [{key: team, value: 'yes'}]}"),
        pod("ml", "train", "{nodeName: g, containers: [{resources: {limits: {nvidia.com/gpu: 1}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}"),
        owned(pod("logs", "agent-1", "{nodeName: t1, tolerations: [{operator: Exists}]}"), "DaemonSet", "agent"),
        pod("wild", "roamer", "{nodeName: plain, tolerations: [{operator: Exists}]}"),
    ]});
    let dump = file_with(objects.to_string());
    let proposal = usher(&format!("discover --from {}", dump.path().display()), "")
        .succeeded()
        .stdout;
    let (remarks, documents) = proposal.split_once("---\n").unwrap();
    let specs: Value = documents
        .split("---\n")
        .map(yaml)
        .map(|resource| (text(&resource["metadata"]["name"]).to_owned(), resource["spec"].clone()))
        .collect();
    assert_eq!(specs, yaml("
        gpu-l4: {mode: Warn, taints: [{key: nvidia.com/gpu, effect: NoSchedule}], nodeSelector: {matchLabels: {accelerator: l4}},
          reservedFor: {resources: [nvidia.com/gpu, nvidia.com/mig-*]}}
        '010': {mode: Warn, taints: [{key: team, value: 'yes', effect: NoSchedule}], nodeSelector: {matchLabels: {karpenter.sh/nodepool: '010'}}}
        legacy: {mode: Warn, match: {namespaces: [legacy]}, pools: [{name: '010'}], tolerations: {inject: [{key: extra, operator: Exists}]}}
        ml: {mode: Warn, match: {namespaces: [ml]}, pools: [{name: gpu-l4}]}
        shop: {mode: Warn, match: {namespaces: [shop]}, pools: [{name: '010'}]}
        logs-node-agents: {match: {namespaces: [logs], daemonSets: Only}, exempt: true}
    "));
    assert!(
        remarks.contains("No label sets apart the nodes tainted odd:NoSchedule") && remarks.contains("Pod wild/roamer"),
        "{remarks}"
    );

    let audited = usher(
        &format!("audit --from {} --with - -o json", dump.path().display()),
        proposal.replace("Warn", "Enforce"),
    );
    let denied: Vec<_> = findings(&audited)
        .into_iter()
        .filter(|finding| !finding.starts_with("placed-otherwise"))
        .collect();
    assert_eq!(denied, ["pool-not-granted Pod roamer"]);
}
