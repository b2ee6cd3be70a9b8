//! Pods whose placement depends on what the API server, its plugins or the scheduler do with them.

use serde_json::json;

use crate::{
    control_plane::{ControlPlane, path_of},
    installed::{Installed, POLICIES},
    peers::later_webhook,
    scenarios::run_each,
    support::{each, items, naming, node, pod, resource, wait_until, workload, yaml},
    version::{MINOR, skip},
};

#[test]
fn on_the_example_cluster() {
    let mut cluster = Installed::example();
    cluster.start_scheduler();
    run_each!(
        &cluster,
        [
            an_update_that_strands_a_gated_pod_is_warned,
            a_runtime_classes_wildcard_goes_and_what_it_displaced_comes_back,
            a_missing_claim_denies_only_where_it_could_lead_to_a_pool,
            explain_doubts_just_the_pods_that_a_limit_range_refuses,
            // It adds a node, and a policy for `unmanaged`.
            the_scheduler_puts_gpu_pods_helpers_and_opted_in_pods_on_their_nodes,
            // No pod can be created once its webhook has stopped.
            a_default_class_is_reported_while_missing_and_comes_whole_on_reinvocation,
        ]
    );
}

fn the_scheduler_puts_gpu_pods_helpers_and_opted_in_pods_on_their_nodes(cluster: &Installed) {
    let labels = "accelerator: a100, capacity: spot, zone: south";
    cluster.create_node(&yaml(&node(
        "a100-spot",
        labels,
        &["nvidia.com/gpu=present", "capacity=spot"],
    )));
    cluster.add("Policy helpers {match: {namespaces: [unmanaged]}, pools: [{name: team-b}, {name: a100, withoutRequest: true}]}");
    cluster.wait_until_placed_on("unmanaged", &["b-east"]);
    let gpu = "containers: [{name: m, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]";
    let in_south = format!("{{{gpu}, nodeSelector: {{zone: south}}}}");
    for (number, (namespace, spec, expected)) in [
        ("batch", &*in_south, Some("a100-spot")),
        ("team-a", &in_south, None),
        ("team-a", "nodeSelector: {capacity: spot}", Some("spot")),
        ("unmanaged", &naming("a100"), Some("a100")),
    ]
    .into_iter()
    .enumerate()
    {
        let made = cluster.create(&pod(namespace, &format!("p{number}"), spec));
        assert_eq!(cluster.scheduled(&made).as_deref(), expected, "{namespace} {spec}");
    }
    cluster
        .kubectl("debug node/plain --image=app --profile=general", "")
        .succeeded();
    let denied = cluster.kubectl("debug node/a100 --image=app --profile=general", "");
    assert!(
        denied.stderr.contains("[pool-not-granted]") && denied.stderr.contains("-n kube-system"),
        "{}",
        denied.stderr
    );
    cluster
        .kubectl("debug node/a100 --image=app --profile=general -n kube-system", "")
        .succeeded();
}

fn explain_doubts_just_the_pods_that_a_limit_range_refuses(cluster: &Installed) {
    let ranges = [
        "{type: Container, min: {cpu: 200m}}",
        "{type: Container, max: {cpu: 1}}",
        "{type: Container, default: {cpu: 500m}}",
        "{type: Container, maxLimitRequestRatio: {cpu: 2}}",
        "{type: Container, maxLimitRequestRatio: {cpu: 3}}",
        "{type: Pod, min: {cpu: 200m}}",
        "{type: Pod, max: {cpu: 1}}",
        "{type: Pod, maxLimitRequestRatio: {cpu: 2}}",
    ];
    let container = |name, resources| format!("{{name: {name}, image: app, resources: {{{resources}}}}}");
    let (whole, tiny) = ("limits: {cpu: 1}", "limits: {cpu: 100m}");
    let alone = [
        "",
        whole,
        tiny,
        "limits: {cpu: 1001m}",
        "requests: {cpu: 600m}",
        "requests: {cpu: 700m}, limits: {cpu: 2100m}",
        "requests: {cpu: 200m}, limits: {cpu: 400m}",
        "requests: {cpu: 200m}, limits: {cpu: 401m}",
    ];
    let mut specs = Vec::from(alone.map(|one| format!("containers: [{}]", container("a", one))));
    for other in ["", tiny] {
        let (a, b) = (container("a", whole), container("b", other));
        specs.push(format!("containers: [{a}, {b}]"));
        specs.push(format!("{{containers: [{a}], initContainers: [{b}]}}"));
    }
    for (number, range) in ranges.into_iter().enumerate() {
        let namespace = format!("ranged-{number}");
        cluster.create_namespace(&namespace, &json!({}));
        cluster.create(&yaml(&format!(
            "{{apiVersion: v1, kind: LimitRange, metadata: {{name: r, namespace: {namespace}}}, spec: {{limits: [{range}]}}}}"
        )));
        let pods: Vec<_> = specs.iter().map(|spec| pod(&namespace, "p", spec)).collect();
        let refused = || -> Vec<_> { pods.iter().map(|pod| cluster.dry_run(pod).status != 201).collect() };
        wait_until("the range", || refused().contains(&true));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": pods}).to_string();
        let explained = cluster.usher("explain -o json -", &list).json();
        let results = items(&explained["results"]).iter();
        let doubted: Vec<_> = results
            .map(|one| one["notModelled"].to_string().contains("LimitRange"))
            .collect();
        assert_eq!(doubted, refused(), "{range}");
    }
}

fn a_missing_claim_denies_only_where_it_could_lead_to_a_pool(cluster: &Installed) {
    if cluster.skips_claims("the whole test") {
        return;
    }
    let spec = "resourceClaims: [{name: dev, resourceClaimTemplateName: card}]";
    assert_eq!(
        cluster.open_nodes(&cluster.create(&pod("unmanaged", "p", spec))),
        ["plain"]
    );
    let daemon_set = workload("DaemonSet", "team-a", "probe", spec);
    for object in [&pod("ml-train", "p", spec), &daemon_set] {
        let response = cluster.try_create(object);
        response.denied("missing-claim");
        assert!(response.body.contains("helm.sh/hook"));
    }
    cluster.create(&workload("Deployment", "team-a", "waits", spec));
    cluster.create(&yaml(
        "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: card, namespace: team-a}, \
         spec: {spec: {devices: {requests: [{name: dev, exactly: {deviceClassName: gpu.nvidia.com}}]}}}}",
    ));
    assert_eq!(
        cluster.open_nodes(&cluster.create(&daemon_set)["spec"]["template"]),
        ["a100"]
    );
}

#[test]
fn a_device_classes_resource_leads_to_its_pool() {
    if *MINOR < 34 {
        skip("the whole test, which needs the feature DRAExtendedResource");
        return;
    }
    let mut cluster = Installed::chart_only(ControlPlane::start(&["--feature-gates=DRAExtendedResource=true"]), "");
    cluster.add_example();
    cluster.start_usher();
    cluster.create(&yaml(
        "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu.nvidia.com}, spec: {extendedResourceName: example.com/card}}",
    ));
    let asking = |namespace| {
        pod(
            namespace,
            "p",
            "containers: [{name: m, image: app, resources: {limits: {example.com/card: 1}}}]",
        )
    };
    wait_until("the class", || {
        // The class can arrive between the two calls, and the pod is then told to try again.
        let answer = cluster.dry_run(&asking("team-a"));
        answer.status == 201 && cluster.open_nodes(&answer.json()) == ["a100"]
    });
    let elsewhere = cluster.dry_run(&asking("team-b"));
    assert_eq!(cluster.open_nodes(&elsewhere.accepted()), ["b-east"]);
    assert!(elsewhere.warnings.concat().contains("device class gpu.nvidia.com"));
}

fn an_update_that_strands_a_gated_pod_is_warned(cluster: &Installed) {
    let tolerate = "{op: add, path: /spec/tolerations/-, value: {key: capacity, value: spot, effect: NoSchedule}},";
    for (name, first, labels, is_warned) in [
        ("a", tolerate, "{capacity: spot}", true),
        ("b", "", "{capacity: spot}", true),
        ("c", "", "{zone: west}", false),
    ] {
        let gated = cluster.create(&pod("team-a", name, "schedulingGates: [{name: example.com/queue}]"));
        let change = format!(
            "[{first} {{op: add, path: /spec/nodeSelector, value: {labels}}}, {{op: remove, path: /spec/schedulingGates}}]"
        );
        let response = cluster.patch(&path_of(&gated), &change);
        response.accepted();
        assert_eq!(
            response.warnings.concat().contains("leaves the pod no node"),
            is_warned,
            "{name}"
        );
    }
}

fn a_runtime_classes_wildcard_goes_and_what_it_displaced_comes_back(cluster: &Installed) {
    cluster.create(&yaml(
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: boxed}, handler: boxed, scheduling: {tolerations: [{operator: Exists}]}}",
    ));
    let made = cluster.create(&pod("vendor", "p", "runtimeClassName: boxed"));
    let tolerations = items(&made["spec"]["tolerations"]);
    let mut keys = each(tolerations, "/key");
    keys.sort_unstable();
    assert_eq!(
        keys,
        [
            "dedicated",
            "node.kubernetes.io/not-ready",
            "node.kubernetes.io/unreachable"
        ]
    );
    assert_eq!(
        tolerations.iter().filter(|one| one["tolerationSeconds"] == 300).count(),
        2
    );
}

fn a_default_class_is_reported_while_missing_and_comes_whole_on_reinvocation(cluster: &Installed) {
    let policy = "Policy late {match: {namespaces: [default], podSelector: {matchLabels: {late: 'yes'}}}, priorityClass: {default: slow}}";
    let response = cluster.try_create(&resource(policy));
    assert!(
        response.warnings.concat().contains("no such PriorityClass"),
        "{:?}",
        response.warnings
    );
    let wait_for_reason = |reason: &str| {
        wait_until(reason, || {
            cluster.get(&format!("{POLICIES}/late"))["status"]["conditions"][0]["reason"] == reason
        });
    };
    wait_for_reason("MissingPriorityClass");
    assert!(cluster.usher("audit", "").stdout.contains("missing-priority-class"));
    let mut labelled = pod("default", "p", "{}");
    labelled["metadata"]["labels"] = json!({"late": "yes"});
    assert!(
        cluster
            .usher("explain -", &labelled.to_string())
            .stdout
            .contains("no such PriorityClass")
    );

    cluster.create(&yaml(
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: slow}, value: 1000, preemptionPolicy: Never}",
    ));
    wait_for_reason("InForce");
    let _later = later_webhook(cluster);
    let mut sent = pod("default", "p", "{}");
    sent["metadata"]["annotations"]["patch"] =
        json!(r#"[{"op": "add", "path": "/metadata/labels/late", "value": "yes"}]"#);
    wait_until("the later webhook", || !cluster.dry_run(&sent).warnings.is_empty());
    let spec = cluster.create(&sent)["spec"].take();
    assert_eq!(
        json!([spec["priorityClassName"], spec["priority"], spec["preemptionPolicy"]]),
        json!(["slow", 1000, "Never"])
    );
}
