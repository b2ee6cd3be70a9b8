//! `pools`, `rebalance`, `what-if drain`, and what `audit` and `explain` make of owners, volumes and gates.

use serde_json::{Value, json};

use crate::{
    commands::{findings, owned, with_objects},
    review::{Review, cluster_with},
    support::{each, items, node, pod, resource, text, workload, yaml},
};

const OF_TEAM_A: &str = "tolerations: [{key: dedicated, value: team-a}]";

/// A node of the example cluster again, with this many CPUs.
fn sized(name: &str, pool: Option<&str>, cpus: u32) -> Value {
    let taint = pool.map(|pool| format!("dedicated={pool}"));
    let mut node = yaml(&node(
        name,
        &pool.map(|pool| format!("dedicated: {pool}")).unwrap_or_default(),
        taint.as_deref().as_slice(),
    ));
    node["status"] = json!({"allocatable": {"cpu": cpus, "memory": "4Gi", "pods": 110}});
    node
}

fn nodes() -> Vec<Value> {
    vec![
        sized("plain", None, 8),
        sized("a-east", Some("team-a"), 4),
        sized("a-west", Some("team-a"), 2),
        sized("b-east", Some("team-b"), 1),
    ]
}

/// A pod of the Deployment that its name starts with.
fn replica(namespace: &str, name: &str, on: &str, cpu: &str, more: &str) -> Value {
    let spec =
        format!("{{nodeName: {on}, containers: [{{name: c, resources: {{requests: {{cpu: {cpu}}}}}}}], {more}}}");
    let app = name.split('-').next().unwrap();
    let mut pod = owned(pod(namespace, name, &spec), "ReplicaSet", &format!("{app}-5d"));
    pod["metadata"]["labels"]["app"] = json!(app);
    pod
}

fn by_name(rows: &Value, field: &str) -> Value {
    items(rows)
        .iter()
        .map(|row| (text(&row["name"]), row[field].clone()))
        .collect()
}

/// As Usher would have admitted it.
fn admitted(pod: &Value) -> Value {
    let mut sent = pod.clone();
    let node = sent["spec"].as_object_mut().unwrap().remove("nodeName");
    let mut placed = Review::create(&sent).mutated(&cluster_with(&[]));
    placed["spec"]["nodeName"] = node.unwrap();
    placed
}

#[test]
fn pools_shows_use_grants_strangers_drift_and_partitions() {
    let mut objects = nodes();
    objects.extend([
        replica("team-a", "web-1", "a-east", "1500m", OF_TEAM_A),
        replica("team-a", "web-2", "a-west", "1", OF_TEAM_A),
        replica("unmanaged", "guest-1", "a-east", "1", ""),
        replica("unmanaged", "home-1", "plain", "2", ""),
        yaml(&node("half", "dedicated: team-a", &[])),
        yaml(&node("r", "squad: b", &["squad=b"])),
        resource("Pool squads {taints: [{key: squad, effect: NoSchedule}], nodeSelector: {matchExpressions: [{key: squad, operator: Exists}]}, partition: {nodeLabel: squad, taint: squad}}"),
        resource("Policy squads {pools: [{name: squads, optIn: true, partitionFrom: {namespaceLabel: team}}]}"),
    ]);
    let data = with_objects("pools team-a -o json", &objects, "").succeeded().json();
    let pool = &data["pools"][0];
    assert_eq!(
        json!([pool["nodes"], pool["requested"], pool["allocatable"]]),
        json!([2, {"cpu": "3500m", "memory": "0"}, {"cpu": "6", "memory": "8Gi"}])
    );
    assert_eq!(
        by_name(&pool["namespaces"], "pods"),
        json!({"team-a": 2, "trial": 0, "unmanaged": 1})
    );
    assert_eq!(by_name(&pool["namespaces"], "granted")["unmanaged"], false);
    assert_eq!(each(items(&pool["misplaced"]), "/name"), ["guest-1"]);
    assert_eq!(pool["drifted"], json!([{"name": "half", "lacks": "taints"}]));

    let all = with_objects("pools -o json", &objects, "").json();
    assert_eq!(
        by_name(&by_name(&all["pools"], "partitions")["squads"], "nodes"),
        json!({"a": 0, "b": 1})
    );
    assert_eq!(all["unpooled"]["nodeNames"], json!(["half", "plain"]));
    let shown = with_objects("pools", &objects, "").stdout;
    assert!(shown.contains("3.5/6 (58%)") && shown.contains("squads/b"), "{shown}");
    with_objects("pools squads/c", &objects, "").could_not_run(&["no pool \"squads/c\""]);
}

#[test]
fn rebalance_evicts_only_what_comes_back_and_fits() {
    let stray = |name, more| replica("team-a", name, "plain", "0", more);
    let mut mirror = pod("team-a", "mirror", "nodeName: plain");
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "1"});
    let mut objects = nodes();
    objects.extend([
        replica("team-a", "right-1", "a-east", "1", OF_TEAM_A),
        replica("team-a", "web-1", "plain", "2", ""),
        replica("team-a", "web-2", "plain", "2", ""),
        replica("team-a", "web-3", "plain", "2", ""),
        replica("unmanaged", "revoked-1", "b-east", "0", ""),
        replica("unmanaged", "revoked-2", "plain", "0", ""),
        replica("trial", "warned-1", "plain", "0", ""),
        replica("batch", "fallback-1", "plain", "0", ""),
        stray("denied-1", "tolerations: [{operator: Exists}]"),
        stray("disk-1", "volumes: [{name: d, hostPath: {path: /d}}]"),
        stray("scratch-1", "volumes: [{name: d, emptyDir: {}}]"),
        pod("team-a", "bare", "nodeName: plain"),
        owned(pod("team-a", "job", "nodeName: plain"), "Job", "job"),
        owned(pod("team-a", "daemon", "nodeName: plain"), "DaemonSet", "agent"),
        mirror,
    ]);
    let output = with_objects("rebalance -o json", &objects, "");
    let pods = output.json()["pods"].take();
    let evicted = items(&pods).iter().filter(|pod| pod["action"] == "evict");
    assert_eq!(
        (output.code, each(evicted, "/name")),
        (1, vec!["web-1", "web-2", "revoked-1"])
    );
    let reasons = by_name(&pods, "reason");
    let kept = [
        ("web-3", "insufficient cpu"),
        ("denied-1", "[broad-toleration]"),
        ("disk-1", "local data"),
        ("scratch-1", "emptyDir"),
        ("bare", "bare pod"),
        ("job", "Job's pod"),
        ("daemon", "rollout restart"),
        ("mirror", "mirror pod"),
    ];
    assert_eq!(items(&pods).len(), 3 + kept.len());
    for (name, reason) in kept {
        assert!(text(&reasons[name]).contains(reason), "{name}: {}", reasons[name]);
    }
    for scope in ["-n unmanaged", "--pool team-b"] {
        let pods = with_objects(&format!("rebalance -o json {scope}"), &objects, "").json()["pods"].take();
        assert_eq!(each(items(&pods), "/name"), ["revoked-1"]);
    }
    with_objects("rebalance -n batch", &objects, "").succeeded();
    with_objects("rebalance -n typo", &objects, "").could_not_run(&["no namespace"]);
    with_objects("rebalance --apply", &objects, "").could_not_run(&["leave out --from"]);
}

#[test]
fn a_drain_counts_room_and_budgets_as_the_pods_move() {
    let on_east = |name, cpu, more| replica("team-a", name, "a-east", cpu, more);
    let budget = |app: &str, rule: &str| {
        yaml(&format!(
            "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {app}, namespace: team-a}}, spec: {{selector: {{matchLabels: {{app: {app}}}}}, {rule}}}}}"
        ))
    };
    let mut objects = nodes();
    objects.extend([
        on_east("a-1", "0", ""),
        on_east("a-2", "0", ""),
        on_east("b-1", "1500m", ""),
        on_east("b-2", "1500m", ""),
        on_east("b-3", "0", ""),
        on_east("c-1", "0", ""),
        on_east("d-1", "0", "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]"),
        pod("team-a", "bare", "nodeName: a-east"),
        owned(pod("team-a", "daemon", "nodeName: a-east"), "DaemonSet", "agent"),
        budget("a", "maxUnavailable: 1"),
        budget("b", "minAvailable: 50%"),
        budget("c", "minAvailable: 1"),
        crate::support::teams::node_pool("more-a", "{metadata: {labels: {dedicated: team-a}}, spec: {taints: [{key: dedicated, value: team-a, effect: NoSchedule}]}}"),
    ]);
    let output = with_objects("what-if drain a-east -o json", &objects, "");
    let pods = output.json()["pods"].take();
    let expected = yaml(
        "{a-1: moves, a-2: moves, b-1: moves, b-2: pending, b-3: blocked, c-1: blocked, d-1: returns, bare: lost, daemon: stays}",
    );
    assert_eq!((output.code, by_name(&pods, "outcome")), (1, expected));
    assert_eq!(by_name(&pods, "couldGrow")["b-2"], json!(["more-a"]));
    let both = with_objects("what-if drain -l dedicated=team-a -o json", &objects, "").json();
    assert_eq!(by_name(&both["pods"], "outcome")["a-1"], "pending");
    with_objects("what-if drain node/a-west b-east", &objects, "").succeeded();

    let tainted = with_objects("what-if taint a-east x:NoExecute -o json", &objects, "").json();
    let outcomes = by_name(&tainted["pods"], "outcome");
    assert_eq!(
        [&outcomes["b-1"], &outcomes["b-2"], &outcomes["c-1"]],
        ["moves", "pending", "moves"]
    );
}

#[test]
fn audit_judges_the_owners_template_and_workloads_with_no_pod() {
    let wildcard = "tolerations: [{operator: Exists}]";
    let running = admitted(&replica("vendor", "web-1", "b-east", "0", wildcard));
    let mut finished = workload("Job", "vendor", "done", wildcard);
    finished["status"] = yaml("conditions: [{type: Complete, status: 'True'}]");
    let objects = [
        running,
        workload("Deployment", "vendor", "web", wildcard),
        workload("CronJob", "vendor", "nightly", wildcard),
        finished,
    ];
    with_objects("audit", &objects, "").succeeded();
    let stricter = resource("Policy vendor {match: {namespaces: [vendor]}, pools: [{name: team-b}]}").to_string();
    let mut found = findings(&with_objects("audit -o json --with -", &objects, &stricter));
    found.retain(|finding| finding.starts_with("broad"));
    assert_eq!(
        found,
        ["broad-toleration CronJob nightly", "broad-toleration Deployment web"]
    );

    let objects = [
        admitted(&replica("team-b", "web-1", "b-east", "0", "")),
        workload("Deployment", "team-b", "web", "{}"),
    ];
    let other_class = resource(
        "Policy team-b {match: {namespaces: [team-b]}, pools: [{name: team-b}], priorityClass: {default: tenant-high, allow: []}}",
    );
    with_objects("audit --with -", &objects, &other_class.to_string()).succeeded();
    assert!(
        findings(&with_objects("audit -o json --without policy/team-b", &objects, ""))
            .contains(&"cannot-return Deployment web".to_owned())
    );
    assert!(
        findings(&with_objects("audit -o json --without pool/team-b", &objects, ""))
            .contains(&"missing-pool Deployment web".to_owned())
    );
    with_objects("audit --without pool/typo", &objects, "").could_not_run(&["no PlacementPool \"typo\""]);
}

#[test]
fn audit_passes_a_pod_that_a_queue_has_narrowed_and_words_a_lifted_preference() {
    let mut running = admitted(&pod(
        "ml-train",
        "p",
        "{nodeName: h100, containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}",
    ));
    running["spec"]["nodeSelector"] = json!({"accelerator": "h100"});
    let objects = [running];
    with_objects("audit", &objects, "").succeeded();
    let unweighted = resource("Policy ml {match: {namespaces: [ml-train]}, pools: [{name: a100}, {name: h100}]}");
    let shown = with_objects("audit --with -", &objects, &unweighted.to_string()).stdout;
    assert!(
        shown.contains("lift the preferred node affinity") && !shown.contains("none"),
        "{shown}"
    );
}

fn explained(objects: &[Value], sent: &Value) -> (Value, String) {
    let result = with_objects("explain -o json -", objects, &sent.to_string()).json()["results"][0].take();
    let fitting = each(
        items(&result["nodes"]).iter().filter(|node| node["fits"] == true),
        "/name",
    )
    .join(" ");
    (result, fitting)
}

#[test]
fn explain_accounts_for_gates_volumes_default_requests_and_resizes() {
    let (gated, fitting) = explained(&[], &pod("team-a", "p", "schedulingGates: [{name: example.com/queue}]"));
    assert_eq!(
        (&gated["schedulingGates"], &*fitting),
        (&json!(["example.com/queue"]), "")
    );

    let volume = |node: &str| {
        yaml(&format!(
            "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: v}}, spec: {{claimRef: {{namespace: team-a, name: db}}, \
        nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchFields: [{{key: metadata.name, operator: In, values: [{node}]}}]}}]}}}}}}}}"
        ))
    };
    let database = pod("team-a", "p", "volumes: [{persistentVolumeClaim: {claimName: db}}]");
    assert_eq!(explained(&[volume("a-west")], &database).1, "a-west");
    assert!(
        explained(&[volume("plain")], &database).0["warnings"]
            .to_string()
            .contains("Its volume")
    );

    let limits = yaml(
        "{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: team-a}, spec: {limits: [{type: Container, default: {cpu: 3}}]}}",
    );
    let mut objects = [nodes(), vec![limits]].concat();
    assert_eq!(explained(&objects, &pod("team-a", "p", "{}")).1, "a-east");
    let mut shrinking = replica("team-a", "old-1", "a-east", "1", "");
    shrinking["status"] = yaml("containerStatuses: [{name: c, allocatedResources: {cpu: 2}}]");
    objects.push(shrinking);
    assert_eq!(explained(&objects, &pod("team-a", "p", "{}")).1, "");

    let (elsewhere, fitting) = explained(&[], &pod("team-a", "p", "schedulerName: own"));
    assert_eq!(
        (&elsewhere["notModelled"], &*fitting),
        (&json!(["the rules of its own scheduler"]), "")
    );
}

#[test]
fn explain_follows_the_api_servers_plugins() {
    let objects = [
        yaml(
            "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: box}, scheduling: {nodeSelector: {box: 'yes'}, \
            tolerations: [{key: box, operator: Exists}, {key: node.kubernetes.io/not-ready, operator: Exists}]}}",
        ),
        yaml(&node("boxed", "box: 'yes'", &["box"])),
        yaml(&node("fpga", "", &["example.com/fpga"])),
    ];
    let (boxed, fitting) = explained(&objects, &pod("unmanaged", "p", "runtimeClassName: box"));
    assert_eq!((&boxed["notReadySeconds"], &*fitting), (&Value::Null, "boxed"));
    assert_eq!(
        explained(
            &objects,
            &workload("DaemonSet", "unmanaged", "d", "runtimeClassName: box")
        )
        .1,
        ""
    );
    let conflicting = explained(
        &objects,
        &pod("unmanaged", "p", "{runtimeClassName: box, nodeSelector: {box: 'no'}}"),
    )
    .0;
    assert_eq!(conflicting["violations"][0]["code"], "conflicting-affinity");

    let wants_fpga = pod(
        "unmanaged",
        "p",
        "containers: [{resources: {limits: {example.com/fpga: 1}}}]",
    );
    assert_eq!(explained(&objects, &wants_fpga).1, "fpga plain");
    let stored_without_it = [&objects[..], std::slice::from_ref(&wants_fpga)].concat();
    assert_eq!(explained(&stored_without_it, &wants_fpga).1, "plain");
}

#[test]
fn explain_takes_a_workloads_name_and_quotes_the_scheduler_and_the_controller() {
    let mut waiting = owned(pod("team-a", "web-1", "{}"), "ReplicaSet", "web-5d");
    waiting["status"] = yaml("conditions: [{type: PodScheduled, status: 'False', message: 0/8 nodes are available}]");
    let mut web = workload("Deployment", "team-a", "web", "nodeName: plain");
    web["status"] = yaml("conditions: [{type: ReplicaFailure, status: 'True', message: it was denied}]");
    let objects = [waiting, web, workload("CronJob", "team-a", "web", "{}")];
    for name in ["deploy/web", "deployment.apps/web", "Deployments/web"] {
        let output = with_objects(&format!("explain -n team-a {name}"), &objects, "");
        for part in [
            "error[node-not-allowed]",
            "The scheduler says: 0/8",
            "Its controller says: it was denied",
            "It fits 0",
        ] {
            assert!(
                output.code == 1 && output.stdout.contains(part),
                "{}{}",
                output.stdout,
                output.stderr
            );
        }
    }
    with_objects("explain -n team-a cj/web", &objects, "").succeeded();
    with_objects("explain -n team-a sts/web", &objects, "").could_not_run(&["no statefulset \"web\""]);
    with_objects("explain svc/web", &objects, "").could_not_run(&["deploy/NAME"]);
}
