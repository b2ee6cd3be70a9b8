//! `discover` on node groups that are alike, renamed or being worked on.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    commands::owned,
    discover::{proposed, run},
    support::{each, items, node, oracle, pod, released::documents, text, workload, yaml},
};

const GPU: &str = "containers: [{name: a, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]";

fn gpu_node(name: &str, labels: &str, taints: &[&str]) -> Value {
    let mut node = yaml(&node(name, labels, taints));
    node["status"]["allocatable"] = json!({"cpu": "32", "pods": "110", "nvidia.com/gpu": "4"});
    node
}

fn pools(specs: &Value) -> Vec<&str> {
    specs
        .as_object()
        .unwrap()
        .keys()
        .filter_map(|name| name.strip_prefix("Pool/"))
        .collect()
}

#[test]
fn a_label_that_lasts_is_preferred_to_a_generated_name() {
    for name in [
        "billing-20250310091500567800000003",
        "billing-a1b2c3d4",
        "billing-v2",
        "billing-2030-01-31",
    ] {
        let group = format!("eks.amazonaws.com/nodegroup: {name}");
        let specs = proposed(&[yaml(&node(
            "n1",
            &format!("{group}, dedicated: billing"),
            &["dedicated=billing"],
        ))]);
        assert_eq!(
            specs["Pool/billing"]["nodeSelector"],
            json!({"matchLabels": {"dedicated": "billing"}})
        );
        let proposal = run(
            "discover",
            &[yaml(&node(
                "n1",
                &format!("{group}, eks.amazonaws.com/capacityType: ON_DEMAND"),
                &["dedicated=billing"],
            ))],
            "",
        )
        .succeeded()
        .stdout;
        assert!(proposal.contains("generated"), "{proposal}");
        let labels = format!("{group}, node.kubernetes.io/instance-type: p4d.24xlarge");
        let specs = proposed(&[gpu_node("n1", &labels, &["nvidia.com/gpu"])]);
        assert_eq!(
            specs[format!("Pool/{}", pools(&specs)[0])]["nodeSelector"],
            json!({"matchLabels": {"node.kubernetes.io/instance-type": "p4d.24xlarge"}})
        );
    }
}

#[test]
fn a_workload_with_no_running_pod_earns_a_further_kind_of_gpu_only_if_it_needs_that() {
    let of_model = |name: &str, taints| {
        gpu_node(
            name,
            &format!("eks.amazonaws.com/nodegroup: {name}, nvidia.com/gpu.product: {name}"),
            taints,
        )
    };
    let mut mig = of_model("mig", &["nvidia.com/gpu"]);
    mig["status"]["allocatable"] = json!({"cpu": "32", "pods": "110", "nvidia.com/mig-1g.5gb": "7"});
    let nodes = [
        of_model("t4", &["nvidia.com/gpu"]),
        of_model("a100", &["nvidia.com/gpu"]),
        mig,
        of_model("v100", &[]),
    ];
    let tolerant = format!("tolerations: [{{key: nvidia.com/gpu, operator: Exists}}], {GPU}");
    let running = pod("ml", "running", &format!("{{nodeName: t4, {tolerant}}}"));
    for (is_on_t4, selector, granted, comment) in [
        (true, "", 1, None),
        (true, "nvidia.com/gpu.product: a100", 2, None),
        (
            true,
            "nvidia.com/gpu.product: v100",
            1,
            Some("in no pool open to them: idle"),
        ),
        (false, "", 2, Some("each that they could use: idle")),
    ] {
        let idle = workload(
            "CronJob",
            "ml",
            "idle",
            &format!("{{nodeSelector: {{{selector}}}, {tolerant}}}"),
        );
        let objects: Vec<_> = nodes
            .iter()
            .chain([&idle])
            .chain(is_on_t4.then_some(&running))
            .cloned()
            .collect();
        assert_eq!(
            items(&proposed(&objects)["Policy/ml"]["pools"]).len(),
            granted,
            "{selector}"
        );
        let proposal = run("discover", &objects, "").stdout.replace("\n#", "");
        assert_eq!(proposal.contains("no running pod"), comment.is_some(), "{proposal}");
        assert!(proposal.contains(comment.unwrap_or_default()), "{proposal}");
    }
}

#[test]
fn an_idle_workload_that_requests_no_gpu_earns_only_those_that_it_is_held_to() {
    let of_model = |name: &str| {
        let labels = format!("eks.amazonaws.com/nodegroup: {name}, nvidia.com/gpu.product: {name}");
        let mut node = gpu_node(name, &labels, &["nvidia.com/gpu"]);
        node["status"]["allocatable"][format!("example.com/{name}-link")] = "1".into();
        node
    };
    let mut plain = yaml(&node("plain", "a: b", &[]));
    plain["status"]["allocatable"] = json!({"cpu": "32"});
    let claim = |name, class| {
        yaml(&format!(
            "{{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {{name: {name}, namespace: ml}},
            spec: {{spec: {{devices: {{requests: [{{name: a, exactly: {{deviceClassName: {class}}}}}]}}}}}}}}"
        ))
    };
    for (fields, granted) in [
        ("nodeSelector: {}", 0),
        ("nodeSelector: {nvidia.com/gpu.product: t4}", 1),
        ("resourceClaims: [{name: a, resourceClaimTemplateName: unknown}]", 2),
        ("resourceClaims: [{name: a, resourceClaimTemplateName: card}]", 2),
        ("resourceClaims: [{name: a, resourceClaimTemplateName: network}]", 0),
        ("runtimeClassName: t4", 1),
        ("volumes: [{name: a, persistentVolumeClaim: {claimName: disk}}]", 1),
        (
            "containers: [{name: a, resources: {limits: {example.com/t4-link: 1}}}]",
            1,
        ),
        (
            "containers: [{name: a, resources: {limits: {example.com/unheard-of: 1}}}]",
            0,
        ),
    ] {
        let spec = format!("{{{fields}, tolerations: [{{key: nvidia.com/gpu, operator: Exists}}]}}");
        let objects = [
            of_model("t4"),
            of_model("a100"),
            plain.clone(),
            workload("CronJob", "ml", "idle", &spec),
            claim("card", "gpu.example.com"),
            claim("network", "nic.example.com"),
            yaml(
                "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: t4}, handler: a,
                scheduling: {nodeSelector: {nvidia.com/gpu.product: t4}}}",
            ),
            yaml(
                "{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, status: {phase: Bound},
                spec: {claimRef: {namespace: ml, name: disk}, local: {path: /disk}, nodeAffinity: {required: {nodeSelectorTerms: [
                {matchExpressions: [{key: nvidia.com/gpu.product, operator: In, values: [t4]}]}]}}}}",
            ),
        ];
        let proposal = run("discover", &objects, "").succeeded().stdout;
        let entries = documents(&proposal)
            .into_iter()
            .map(|one| items(&one["spec"]["pools"]).len());
        assert_eq!(entries.sum::<usize>(), granted, "{fields}\n{proposal}");
        assert!(proposal.contains("idle"), "{proposal}");
    }
}

#[test]
fn an_idle_workload_earns_no_further_pool_if_nodes_that_its_namespace_uses_will_do() {
    let running = |namespace, node, fields| pod(namespace, "p", &format!("{{nodeName: {node}, {fields}}}"));
    let group = |name| format!("eks.amazonaws.com/nodegroup: {name}");
    let tolerating = "tolerations: [{key: dedicated, value: db}]";
    let objects = [
        yaml(&node("sql", &group("sql"), &["dedicated=db"])),
        yaml(&node("queue", &group("queue"), &["dedicated=db"])),
        running("sql", "sql", tolerating),
        running("queue", "queue", tolerating),
        workload("CronJob", "sql", "idle", &format!("{{{tolerating}}}")),
        gpu_node("large", &group("large"), &["nvidia.com/gpu"]),
        gpu_node("untainted", &group("small"), &[]),
        running("ml", "untainted", GPU),
        workload("CronJob", "ml", "idle", &format!("{{{GPU}}}")),
    ];
    let proposal = run("discover", &objects, "").succeeded().stdout;
    let policies = documents(&proposal)
        .into_iter()
        .filter(|one| one["kind"] == "PlacementPolicy");
    let granted: Vec<_> = policies
        .map(|one| json!([one["metadata"]["name"], one["spec"]["pools"]]))
        .collect();
    assert_eq!(
        json!(granted),
        json!([["queue", [{"name": "queue"}]], ["sql", [{"name": "sql"}]]])
    );
    assert!(
        proposal.contains(r#"In namespace "sql", these have no running pod"#),
        "{proposal}"
    );
    assert!(
        proposal.contains("CronJob ml/idle: [no-pool-for-resource]"),
        "{proposal}"
    );
}

#[test]
fn an_idle_workload_earns_the_pool_that_it_needs_if_those_in_use_are_too_small_or_lack_its_device() {
    let of_group = |name: &str, room: Value| {
        let mut node = yaml(&node(
            name,
            &format!("eks.amazonaws.com/nodegroup: {name}"),
            &["dedicated=ml"],
        ));
        node["status"]["allocatable"] = room;
        node
    };
    let tolerating = "tolerations: [{key: dedicated, value: ml}]";
    for (fields, needed) in [
        (
            "containers: [{name: a, resources: {requests: {memory: 200Gi}}}]",
            "large",
        ),
        ("resourceClaims: [{name: a, resourceClaimTemplateName: gpu}]", "cards"),
    ] {
        let objects = [
            of_group("small", json!({"memory": "32Gi"})),
            of_group("large", json!({"memory": "256Gi"})),
            of_group("cards", json!({"memory": "32Gi", "nvidia.com/gpu": "1"})),
            pod("ml", "p", &format!("{{nodeName: small, {tolerating}}}")),
            pod("other", "p", &format!("{{nodeName: large, {tolerating}}}")),
            workload("CronJob", "ml", "idle", &format!("{{{fields}, {tolerating}}}")),
        ];
        let all = documents(&run("discover", &objects, "").succeeded().stdout);
        let policy = all.iter().find(|one| one["metadata"]["name"] == "ml").unwrap();
        let granted: BTreeSet<_> = each(items(&policy["spec"]["pools"]), "/name").into_iter().collect();
        assert_eq!(granted, BTreeSet::from(["small", needed]));
    }
}

#[test]
fn an_idle_gpu_workload_earns_no_other_teams_pool_with_the_same_taint() {
    let tolerating = "tolerations: [{key: dedicated, value: ml}]";
    let specs = proposed(&[
        gpu_node("cards", "eks.amazonaws.com/nodegroup: cards", &["dedicated=ml"]),
        yaml(&node("plain", "eks.amazonaws.com/nodegroup: plain", &["dedicated=ml"])),
        pod("ml", "p", &format!("{{nodeName: cards, {GPU}, {tolerating}}}")),
        pod("other", "p", &format!("{{nodeName: plain, {tolerating}}}")),
        workload("CronJob", "ml", "idle", &format!("{{{GPU}, {tolerating}}}")),
    ]);
    assert_eq!(specs["Policy/ml"]["pools"], json!([{"name": "cards"}]));
}

#[test]
fn a_taint_that_came_after_a_daemon_sets_pod_earns_no_exemption() {
    for taint in ["example.com/maintenance", "dedicated=new"] {
        let objects = [
            yaml(&node("n1", "group: a", &[taint])),
            workload("DaemonSet", "app", "agent", "{}"),
            owned(pod("app", "agent-n", "{nodeName: n1}"), "DaemonSet", "agent"),
        ];
        let proposal = run("discover", &objects, "").succeeded().stdout;
        assert!(
            !proposal.contains("exempt: true") && proposal.contains("[cannot-return]"),
            "{proposal}"
        );
    }
}

#[test]
fn a_taint_of_maintenance_makes_no_pool() {
    for (taint, is_cordoned) in [
        ("kubevirt.io/drain=draining", false),
        ("example.com/maintenance", false),
        ("state=maintenance", false),
        ("phase=draining", false),
        ("ticket=ops4711", true),
    ] {
        let mut busy = yaml(&node("db-2", "role: db, rack: b, phase: draining", &["role=db", taint]));
        busy["spec"]["unschedulable"] = json!(is_cordoned);
        let running = ["db-1"].map(|name| {
            pod(
                "store",
                name,
                &format!("{{nodeName: {name}, tolerations: [{{key: role, value: db}}]}}"),
            )
        });
        let specs = proposed(&[&[yaml(&node("db-1", "role: db", &["role=db"])), busy], &running[..]].concat());
        assert_eq!(
            (pools(&specs), &specs["Policy/store"]["pools"]),
            (vec!["db"], &json!([{"name": "db"}])),
            "{taint}"
        );
    }
    let crew = [
        yaml(&node("n1", "crew: a", &["maintenance"])),
        pod(
            "crew",
            "p",
            "{nodeName: n1, tolerations: [{key: maintenance, operator: Exists}]}",
        ),
    ];
    assert_eq!(pools(&proposed(&crew)).len(), 1);
}

#[test]
fn groups_with_the_same_taints_are_split_by_devices_and_by_users_and_not_by_zones() {
    let tolerant = "tolerations: [{key: shared, operator: Exists}]";
    let specs = |labels: [&str; 2], has_gpus: bool| {
        let make = |name, labels| {
            if has_gpus {
                gpu_node(name, labels, &["shared"])
            } else {
                yaml(&node(name, labels, &["shared"]))
            }
        };
        let user = |name| {
            pod(
                name,
                "p",
                &format!("{{nodeName: {name}, {tolerant}, {}}}", if has_gpus { GPU } else { "" }),
            )
        };
        let plain = yaml(&node("plain", "node.kubernetes.io/instance-type: g5.xlarge", &[]));
        proposed(&[
            make("one", labels[0]),
            make("two", labels[1]),
            plain,
            user("one"),
            user("two"),
        ])
    };
    for (labels, has_gpus) in [
        (["karpenter.sh/nodepool: small", "karpenter.sh/nodepool: large"], true),
        (
            [
                "kind: gpu, node.kubernetes.io/instance-type: g5.xlarge",
                "kind: gpu, node.kubernetes.io/instance-type: p5.48xlarge",
            ],
            true,
        ),
        (["accelerator: t4", "accelerator: h100"], true),
        (["agentpool: red", "agentpool: blue"], false),
        (
            [
                "accelerator: nvidia, node.kubernetes.io/instance-type: t4",
                "accelerator: nvidia, node.kubernetes.io/instance-type: h100",
            ],
            true,
        ),
    ] {
        let specs = specs(labels, has_gpus);
        let [one, two] = ["Policy/one", "Policy/two"].map(|name| each(items(&specs[name]["pools"]), "/name"));
        assert!(one.len() == 1 && two.len() == 1 && one != two, "{specs}");
    }
    let zonal = [
        "agentpool: a, topology.kubernetes.io/zone: a",
        "agentpool: b, topology.kubernetes.io/zone: b",
    ];
    assert_eq!(pools(&specs(zonal, false)).len(), 1);
}

/// Nodes with the kind of GPU that each has, and a pod of some namespaces on some of them.
fn world(random: &mut fastrand::Rng) -> (Vec<(Value, &'static str)>, Vec<Value>) {
    let (mut nodes, mut pods) = (Vec::new(), Vec::new());
    for group in 0..random.usize(2..7) {
        let model = ["", "", "t4", "a100", "h100"][random.usize(..5)];
        let mut taints = vec![if model.is_empty() {
            ["dedicated=a", "dedicated=b", "dedicated=c", ""][random.usize(..4)]
        } else {
            "nvidia.com/gpu"
        }];
        taints.extend((random.u8(..4) == 0).then_some("capacity=spot"));
        taints.retain(|taint| !taint.is_empty());
        let name = if random.bool() {
            format!("g{group}")
        } else {
            format!("g{group}-20300131{group}")
        };
        let mut labels = format!(
            "eks.amazonaws.com/nodegroup: {name}, topology.kubernetes.io/zone: z{}",
            random.u8(..2)
        );
        if random.bool() {
            labels = format!("{labels}, role: r{}", random.u8(..3));
        }
        if !model.is_empty() {
            let key = ["nvidia.com/gpu.product", "node.kubernetes.io/instance-type"][group % 2];
            labels = format!("{labels}, {key}: {model}");
        }
        for number in 0..random.usize(1..3) {
            let node_name = format!("n{group}-{number}");
            let all = [
                &taints[..],
                if random.u8(..6) == 0 {
                    &["kubevirt.io/drain=draining"]
                } else {
                    &[]
                },
            ]
            .concat();
            let made = if model.is_empty() {
                yaml(&node(&node_name, &labels, &all))
            } else {
                gpu_node(&node_name, &labels, &all)
            };
            for _ in 0..random.usize(..3) {
                let keys = taints
                    .iter()
                    .filter_map(|taint| taint.split('=').next())
                    .chain((random.u8(..5) == 0).then_some("capacity"));
                let tolerations: Vec<_> = keys.map(|key| json!({"key": key, "operator": "Exists"})).collect();
                let selector = if random.bool() {
                    format!("nodeSelector: {{eks.amazonaws.com/nodegroup: {name}}},")
                } else {
                    String::new()
                };
                let spec = format!(
                    "{{nodeName: {node_name}, tolerations: {}, {selector} {}}}",
                    json!(tolerations),
                    if model.is_empty() { "" } else { GPU }
                );
                pods.push(pod(
                    &format!("ns{}", random.u8(..4)),
                    &format!("p{}x", pods.len()),
                    &spec,
                ));
            }
            nodes.push((made, model));
        }
    }
    (nodes, pods)
}

#[test]
fn under_the_proposal_each_pod_can_return_and_no_namespace_gains_a_kind_of_gpu() {
    let (mut returned, mut granted) = (0, 0);
    for seed in 0..std::env::var("USHER_WORLDS").map_or(60, |count| count.parse().unwrap()) {
        let (nodes, pods) = world(&mut fastrand::Rng::with_seed(seed));
        let mut objects: Vec<_> = nodes.iter().map(|(node, _)| node).chain(&pods).cloned().collect();
        let proposal = run("discover", &objects, "").succeeded().stdout;
        let home = |pod: &Value| {
            nodes
                .iter()
                .find(|(node, _)| node["metadata"]["name"] == pod["spec"]["nodeName"])
                .unwrap()
        };
        // Each pod as its controller would make it again, and then one for each node that asks for a GPU there.
        let mut sent = pods.clone();
        for pod in &mut sent {
            pod["spec"]["nodeName"].take();
        }
        for (number, (node, _)) in (0..4).flat_map(|number| nodes.iter().map(move |node| (number, node))) {
            let tolerations: Vec<_> = items(&node["spec"]["taints"])
                .iter()
                .map(|taint| json!({"key": taint["key"], "operator": "Exists"}))
                .collect();
            sent.push(pod(
                &format!("ns{number}"),
                "probe",
                &format!("{{tolerations: {}, {GPU}}}", json!(tolerations)),
            ));
        }
        objects.extend(documents(&proposal.replace("Warn", "Enforce")));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": sent}).to_string();
        let checked = run("check -o json -", &objects, &list).json();
        let lands_on = |result: &Value, node: &Value| {
            let mut lasting = items(&node["spec"]["taints"])
                .iter()
                .filter(|taint| taint["key"] != "kubevirt.io/drain");
            result["allowed"] == true
                && oracle::selects(
                    &result["podSpec"],
                    &json!({"name": node["metadata"]["name"], "labels": node["metadata"]["labels"]}),
                )
                && lasting.all(|taint| {
                    items(&result["podSpec"]["tolerations"])
                        .iter()
                        .any(|one| oracle::tolerates(one, taint))
                })
        };
        for (pod, result) in pods.iter().zip(items(&checked["results"])) {
            let is_named = proposal
                .lines()
                .any(|line| line.starts_with('#') && line.contains(text(&pod["metadata"]["name"])));
            assert!(
                is_named || lands_on(result, &home(pod).0),
                "seed {seed}: {pod}\n{result}\n{proposal}"
            );
            returned += usize::from(!is_named);
        }
        for result in items(&checked["results"]) {
            let own = pods
                .iter()
                .filter(|pod| pod["metadata"]["namespace"] == result["namespace"]);
            let in_use: BTreeSet<_> = own.map(|pod| home(pod).1).collect();
            for (node, model) in nodes
                .iter()
                .filter(|(node, model)| !model.is_empty() && lands_on(result, node))
            {
                assert!(in_use.contains(model), "seed {seed}: {node}\n{result}\n{proposal}");
                granted += 1;
            }
        }
    }
    assert!(returned > 100 && granted > 100, "{returned} {granted}");
}
