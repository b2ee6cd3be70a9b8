//! Micro-benchmarks: one review from bytes in to bytes out, with no server.

use std::fmt::Write;

use base64::{Engine, engine::general_purpose::STANDARD};
use divan::Bencher;
use kube_usher::Webhook;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const REVIEW: &str = include_str!("review.json");
const CLUSTER: &str = include_str!("../tests/cases/cluster.yaml");

fn main() {
    divan::main();
}

/// The example cluster, with this many more pools and policies, and ten namespaces for each.
fn cluster(teams: usize) -> Webhook {
    let mut manifests = CLUSTER.to_owned();
    for team in (0..teams).map(|number| format!("t{number}")) {
        let head = format!("---\napiVersion: kube-usher.io/v1alpha1\nmetadata: {{name: {team}}}");
        let pool = json!({
            "taints": [{"key": "dedicated", "value": team, "effect": "NoSchedule"}],
            "nodeSelector": {"matchLabels": {"dedicated": team}},
        });
        let policy = json!({"match": {"namespaces": [format!("{team}-*")]}, "pools": [{"name": team}]});
        let _ = writeln!(
            manifests,
            "{head}\nkind: PlacementPool\nspec: {pool}\n{head}\nkind: PlacementPolicy\nspec: {policy}"
        );
        for number in 0..10 {
            let _ = writeln!(
                manifests,
                "---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: {team}-{number}}}}}"
            );
        }
    }
    Webhook::from_manifests(manifests.as_bytes()).expect("a valid cluster")
}

fn review_with(change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut review: Value = serde_json::from_str(REVIEW).expect("a valid review");
    change(&mut review["request"]["object"]);
    review.to_string().into()
}

#[divan::bench(args = [0, 1000])]
fn mutate_with_more_teams(bencher: Bencher, teams: usize) {
    let webhook = cluster(teams);
    bencher.bench(|| webhook.mutate(REVIEW.as_bytes()));
}

#[divan::bench(args = [0, 1000])]
fn validate_with_more_teams(bencher: Bencher, teams: usize) {
    let webhook = cluster(teams);
    let answer: Value = serde_json::from_slice(&webhook.mutate(REVIEW.as_bytes()).expect("an answer")).expect("JSON");
    let patch = STANDARD
        .decode(answer["response"]["patch"].as_str().expect("a patch"))
        .expect("base64");
    let patch: json_patch::Patch = serde_json::from_slice(&patch).expect("a JSON Patch");
    let placed = review_with(|pod| json_patch::patch(pod, &patch).expect("a patch that applies"));
    bencher.bench(|| webhook.validate(&placed));
}

fn both_calls(bencher: Bencher, review: &[u8]) {
    let webhook = cluster(0);
    bencher.bench(|| (webhook.mutate(review), webhook.validate(review)));
}

#[divan::bench(args = [1, 10, 100])]
fn times_the_usual_size(bencher: Bencher, times: usize) {
    let review = review_with(|pod| {
        for list in ["/spec/containers", "/spec/volumes", "/metadata/managedFields"] {
            let items = pod.pointer_mut(list).and_then(Value::as_array_mut).expect("a list");
            *items = items.iter().cycle().take(items.len() * times).cloned().collect();
        }
    });
    both_calls(bencher, &review);
}

#[divan::bench(args = [300, 3000, 30_000], sample_count = 20)]
fn tolerations(bencher: Bencher, count: usize) {
    let each = |number| json!({"key": "dedicated", "value": format!("v{number}"), "effect": "NoSchedule"});
    both_calls(
        bencher,
        &review_with(|pod| pod["spec"]["tolerations"] = (0..count).map(each).collect()),
    );
}

#[divan::bench(args = [100, 1000, 10_000], sample_count = 20)]
fn terms(bencher: Bencher, count: usize) {
    let each = |number| {
        json!({"matchExpressions": [
            {"key": "dedicated", "operator": "In", "values": ["team-a"]},
            {"key": "rack", "operator": "In", "values": [format!("r{number}")]},
        ]})
    };
    let review = review_with(|pod| {
        let required = &mut pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        required["nodeSelectorTerms"] = (0..count).map(each).collect();
    });
    both_calls(bencher, &review);
}
