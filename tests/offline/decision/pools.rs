//! Which policies count, which pools they choose, and the affinity for those.

use kube_usher::Webhook;

use super::{GPU, admitted, assert_codes};
use crate::{
    review::{Review, cluster_with, nodes_of},
    support::{REQUIRED, each, items, pod, yaml},
};

#[test]
fn an_exempt_policy_wins_whatever_the_precedence() {
    let webhook = cluster_with(&["Policy free {precedence: -9, exempt: true, match: {namespaces: [team-a]}}"]);
    for namespace in ["team-a", "kube-system", "kube-node-lease"] {
        let spec = "tolerations: [{operator: Exists}]";
        assert_eq!(admitted(&webhook, namespace, spec), pod(namespace, "p", spec));
    }
}

#[test]
fn the_first_policy_with_a_candidate_chooses_and_the_first_that_sets_a_setting_decides() {
    let webhook = cluster_with(&[
        "Policy z-first {precedence: 1, match: {namespaces: [x]}, tolerations: {maxSeconds: 10}}",
        "Policy a {match: {namespaces: [x]}, pools: [{name: team-a}], tolerations: {maxSeconds: 20, broad: Remove}}",
        "Policy b {match: {namespaces: [x]}, pools: [{name: team-b}, {name: team-a, optIn: true}], attraction: None}",
    ]);
    let pod = admitted(
        &webhook,
        "x",
        "tolerations: [{operator: Exists}, {key: k, operator: Exists, effect: NoExecute}]",
    );
    assert_eq!(nodes_of(&pod), ["a-east", "a-west"]);
    assert_eq!(pod["spec"]["tolerations"][0]["tolerationSeconds"], 10);
    assert_eq!(pod["metadata"]["annotations"]["kube-usher.io/policies"], "z-first,a,b");
}

#[test]
fn terms_follow_the_pods_order_then_the_weights() {
    let webhook =
        cluster_with(&["Policy x {match: {namespaces: [x]}, pools: [{name: team-a}, {name: team-b, weight: 5}]}"]);
    let own =
        "[{matchExpressions: [{key: zone, operator: Exists}]}, {matchExpressions: [{key: rack, operator: Exists}]}]";
    let spec = format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: {own}}}}}}}"
    );
    let pod = admitted(&webhook, "x", &spec);
    let terms = items(pod.pointer(REQUIRED).unwrap());
    assert_eq!(each(terms, "/matchExpressions/0/key"), ["zone", "zone", "rack", "rack"]);
    assert_eq!(
        each(terms, "/matchExpressions/1/values/0"),
        ["team-b", "team-a", "team-b", "team-a"]
    );
    assert_eq!(
        pod["spec"]["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"],
        yaml("[{weight: 5, preference: {matchExpressions: [{key: dedicated, operator: In, values: [team-b]}]}}]")
    );
}

#[test]
fn a_device_class_counts_however_it_is_named() {
    let claim = "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: either, namespace: ml-train}, \
        spec: {devices: {requests: [{name: r, firstAvailable: [{deviceClassName: other}, {deviceClassName: gpu.nvidia.com}]}]}}}";
    let webhook = Webhook::from_manifests(format!("{}\n---\n{claim}", crate::review::CLUSTER).as_bytes()).unwrap();
    let by_resource =
        "containers: [{resources: {requests: {deviceclass.resource.kubernetes.io/gpu.nvidia.com: 1000m}}}]";
    assert_eq!(nodes_of(&admitted(&webhook, "ml-train", by_resource)), ["a100"]);
    let either = admitted(
        &webhook,
        "ml-train",
        "resourceClaims: [{name: r, resourceClaimName: either}]",
    );
    assert_eq!(nodes_of(&either), ["a100", "plain"]);
    let nic = admitted(
        &webhook,
        "team-a",
        "resourceClaims: [{name: r, resourceClaimTemplateName: one-nic}]",
    );
    assert_eq!(nodes_of(&nic), ["a-east", "a-west"]);

    let (_, answer) = Review::create(&pod(
        "team-a",
        "p",
        "resourceClaims: [{name: r, resourceClaimName: gone}]",
    ))
    .admit(&webhook);
    assert!(answer.is_allowed() && answer.warnings().starts_with("[missing-claim] spec.resourceClaims[0]"));
}

#[test]
fn a_gpu_pod_that_has_not_opted_in_has_no_pool() {
    assert_codes(
        &cluster_with(&["Policy x {match: {namespaces: [x]}, pools: [{name: a100, optIn: true}]}"]),
        "x",
        GPU,
        &["no-pool-for-resource"],
    );
}
