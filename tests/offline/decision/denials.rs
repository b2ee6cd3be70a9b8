//! What a denial says, and the denials that are not about tolerations.

use kube_usher::Webhook;
use serde_json::json;

use super::{GPU, assert_codes};
use crate::{
    review::{Review, cluster_with},
    support::{pod, yaml},
};

#[test]
fn a_denial_names_the_code_the_field_the_pool_and_the_remedy() {
    let tolerations = "tolerations: [{key: other, operator: Exists}, {key: dedicated, value: team-b}]";
    let (_, answer) =
        Review::create(&pod("team-b", "p", &tolerations.replace("team-b", "team-a"))).admit(&cluster_with(&[]));
    assert_eq!(
        answer.message(),
        "[pool-not-granted] spec.tolerations[1] tolerates dedicated=team-a:NoSchedule, which opens pool \"team-a\"; \
         namespace \"team-b\" is granted: team-b. Remove the toleration, or list the pool in a PlacementPolicy for this namespace."
    );
}

#[test]
fn all_violations_are_collected() {
    let spec = format!("{{{GPU}, tolerations: [{{operator: Exists}}], priorityClassName: system-node-critical}}");
    let codes = [
        "broad-toleration",
        "pool-not-granted",
        "no-pool-for-resource",
        "priority-not-allowed",
    ];
    assert_codes(&cluster_with(&[]), "team-b", &spec, &codes);
}

#[test]
fn a_listed_pool_must_exist() {
    assert_codes(
        &cluster_with(&["Policy x {match: {namespaces: [x]}, pools: [{name: gone}]}"]),
        "x",
        "{}",
        &["missing-pool"],
    );
}

#[test]
fn more_than_256_resulting_terms_are_too_complex() {
    let with_terms = |count| {
        let terms = vec![yaml("matchExpressions: [{key: zone, operator: Exists}]"); count];
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
        format!("{{{GPU}, affinity: {{nodeAffinity: {required}}}}}")
    };
    assert_codes(&cluster_with(&[]), "ml-train", &with_terms(128), &[]);
    assert_codes(&cluster_with(&[]), "ml-train", &with_terms(129), &["too-complex"]);
}

#[test]
fn a_pinned_pod_needs_a_node_that_it_could_have_been_scheduled_to() {
    let webhook = cluster_with(&[]);
    assert_codes(&webhook, "team-a", "nodeName: a-east", &[]);
    assert_codes(&webhook, "unmanaged", "nodeName: plain", &[]);
    assert_codes(&webhook, "unmanaged", "nodeName: nowhere", &["node-not-allowed"]);
    assert_codes(
        &webhook,
        "batch",
        &format!("{{{GPU}, nodeName: h100}}"),
        &["node-not-allowed"],
    );
    assert_codes(&Webhook::from_manifests(b"").unwrap(), "any", "nodeName: nowhere", &[]);
}

#[test]
fn a_rule_that_changes_between_the_two_calls_gives_not_placed() {
    let under = |spec: &str| cluster_with(&[&format!("Policy shop {{match: {{namespaces: [unmanaged]}}, {spec}}}")]);
    let inject = "tolerations: {inject: [{key: a, operator: Exists}], allow: [{key: b}]}";
    for (before, after) in [
        ("pools: [{name: team-a}]", "pools: [{name: team-b}]"),
        ("pools: [{name: team-a}]", "precedence: 1"),
        (inject, "tolerations: {allow: [{key: b}]}"),
        (
            "priorityClass: {default: low}",
            "priorityClass: {default: high, allow: [other]}",
        ),
    ] {
        let (before, after) = (under(before), under(after));
        let meets = |spec| {
            let once = Review::create(&pod("unmanaged", "p", spec)).mutated(&before);
            Review::create(&Review::create(&once).mutated(&before)).validate(&after)
        };
        let answer = meets("{}");
        assert_eq!(answer.codes(), ["not-placed"]);
        assert!(answer.message().contains("try again"));
        // The author is told of their own fault, and of no other.
        let answer = meets("tolerations: [{key: capacity, value: spot}]");
        assert_eq!(answer.codes()[0], "pool-not-granted");
        assert!(
            answer.message().lines().all(|line| line.contains("capacity=spot")),
            "{}",
            answer.message()
        );
    }
}
