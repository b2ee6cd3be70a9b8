//! Bindings that a tenant makes.

use serde_json::json;

use crate::{
    model::Model,
    review::{Answer, Review, Scene},
    support::{node, oracle, text},
    world::World,
};

fn binding(namespace: &str, node: &str) -> Review {
    let metadata = json!({"namespace": namespace, "name": "p"});
    Review::create(&json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": node}}))
}

fn open_nodes(scene: &Scene, namespace: &str, nodes: &str) -> String {
    let is_open = |node: &&str| {
        let answer: Answer = binding(namespace, node)
            .with("subResource", json!("binding"))
            .validate(&scene.webhook);
        assert!(
            answer.is_allowed() || answer.codes() == ["binding-not-allowed"],
            "{}",
            answer.message()
        );
        assert_eq!(
            binding(namespace, node).validate(&scene.webhook).codes(),
            answer.codes()
        );
        answer.is_allowed()
    };
    nodes.split(' ').filter(is_open).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_binding_reaches_the_namespaces_own_pools_and_the_nodes_in_no_guarded_pool() {
    let scene = Scene::with(&[
        &node("own-taint", "zone: east", &["other=x"]),
        &node("unlabelled", "zone: east", &["dedicated=team-a"]),
        "Policy debug {match: {namespaces: [debugging], podSelector: {matchLabels: {a: b}}}, exempt: true}",
        "Policy agents-only {match: {namespaces: [watching], daemonSets: Only}, pools: [{name: team-a}]}",
    ]);
    let all = "plain own-taint unlabelled a-east b-east spot a100 h100 control not-yet";
    for (namespace, open) in [
        ("team-a", "plain own-taint unlabelled a-east spot a100"),
        ("trial", "plain own-taint unlabelled a-east"),
        ("unmanaged", "plain own-taint"),
        ("agents", "plain own-taint"),
        ("watching", "plain own-taint"),
        ("debugging", all),
        ("kube-system", all),
    ] {
        assert_eq!(open_nodes(&scene, namespace, all), open, "{namespace}");
    }
    assert_eq!(
        binding("team-b", "h100").validate(&scene.webhook).message(),
        "[binding-not-allowed] target.name names node \"h100\", which is kept for pool \"h100\"; namespace \"team-b\" is \
         granted: team-b. Bind the pod to another node, or list the pool in a PlacementPolicy for this namespace."
    );
}

#[test]
fn a_binding_reaches_only_the_namespaces_own_partition() {
    for partition in ["{nodeLabel: squad, taint: squad}", "{nodeLabel: squad}"] {
        let scene = Scene::with(&[
            &format!(
                "Pool teams {{taints: [{{key: squad, effect: NoSchedule}}], partition: {partition}, nodeSelector: {{matchExpressions: [{{key: squad, operator: Exists}}]}}}}"
            ),
            "Policy teams {match: {namespaces: [red]}, pools: [{name: teams, partitionFrom: {namespaceLabel: kubernetes.io/metadata.name}}]}",
            "Policy all {match: {namespaces: [watching]}, pools: [{name: teams, allPartitions: true}]}",
            &node("red", "squad: red", &["squad=red"]),
            &node("blue", "squad: blue", &["squad=blue"]),
            &node("spare", "squad: ''", &["squad"]),
            &node("drifted", "squad: red", &["squad=blue"]),
        ]);
        for (namespace, open) in [("red", "red"), ("watching", "red blue spare"), ("unmanaged", "")] {
            assert_eq!(open_nodes(&scene, namespace, "red blue spare"), open, "{namespace}");
        }
        if partition.contains("taint") {
            let answer = binding("red", "drifted").validate(&scene.webhook);
            assert_eq!(answer.codes(), ["binding-not-allowed"]);
            let message = answer.message();
            assert!(message.contains("is kept for pool \"teams/blue\""), "{message}");
        }
    }
}

#[test]
fn a_pool_in_warn_mode_only_warns() {
    let scene = Scene::with(&[
        "Pool trial {mode: Warn, taints: [{key: trial, effect: NoSchedule}], nodeSelector: {matchLabels: {a: b}}}",
        &node("tried", "a: b", &["trial=x"]),
    ]);
    let answer = binding("unmanaged", "tried").validate(&scene.webhook);
    assert!(
        answer.is_allowed()
            && answer
                .warnings()
                .contains("Enforce would deny this: [binding-not-allowed]")
    );
}

#[test]
fn in_random_worlds_a_binding_reaches_no_pool_that_no_pod_could_be_granted() {
    let (mut denied, mut allowed) = (0, 0);
    for seed in 0..1200 {
        let mut world = World::new(seed);
        // Such a pod is granted every pool that is listed for ordinary pods.
        world.pod = json!({"spec": {"resourceClaims": [{}]}});
        (world.is_daemon, world.pinned_to) = (false, None);
        // A binding does not show the pod's labels.
        for policy in &mut world.policies {
            policy["spec"]["match"]["podSelector"] = json!({});
        }
        let model = Model::of(&world);
        for node in &world.nodes {
            let (name, taints) = (text(&node["metadata"]["name"]), &node["spec"]["taints"]);
            let is_allowed = binding("home", name).validate(&world.webhook).is_allowed();
            let may_use = model.may_use(&node["metadata"], taints);
            assert!(may_use || !is_allowed, "seed {seed}: {node}");
            assert!(
                is_allowed || !oracle::tolerates_all(&json!({}), taints),
                "seed {seed}: {node}"
            );
            denied += usize::from(!may_use);
            allowed += usize::from(is_allowed && !oracle::tolerates_all(&json!({}), taints));
        }
    }
    assert!(
        denied > 20 && allowed > 100,
        "{denied} denied, {allowed} allowed onto a tainted node"
    );
}
