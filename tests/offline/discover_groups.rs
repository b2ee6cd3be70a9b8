//! `discover` on node groups that are alike, renamed or being worked on.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    commands::owned,
    discover::{proposed, run},
    support::{each, items, node, oracle, pod, released::documents, text, workload, yaml},
};

pub const GPU: &str = "containers: [{name: a, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]";

pub fn gpu_node(name: &str, labels: &str, taints: &[&str]) -> Value {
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
