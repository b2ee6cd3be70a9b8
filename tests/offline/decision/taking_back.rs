//! A placed pod that is submitted again.

use serde_json::{Value, json};

use super::{GPU, admitted};
use crate::{
    review::{Review, cluster_with, nodes_of},
    support::{REQUIRED, cases::Case, yaml},
};

#[test]
fn every_admitted_case_is_a_fixed_point() {
    let webhook = cluster_with(&[]);
    for case in Case::all().iter().filter(|case| case.denied.is_none()) {
        let placed = Review::create(&case.pod()).mutated(&webhook);
        assert_eq!(Review::create(&placed).mutated(&webhook), placed, "{}", case.name);
    }
}

#[test]
fn a_record_of_version_1_is_taken_back_whole() {
    let mut stored = yaml(include_str!("../../cases/placed-v1.yaml"));
    stored["metadata"]["namespace"] = json!("unmanaged");
    let pod = Review::create(&stored).mutated(&cluster_with(&[]));
    assert_eq!(pod["metadata"]["annotations"], json!({}));
    assert_eq!(pod["spec"]["nodeSelector"], json!({}));
    assert_eq!(
        pod["spec"]["tolerations"],
        yaml("[{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]")
    );
    assert_eq!(
        pod.pointer(REQUIRED).unwrap(),
        &yaml("[{matchExpressions: [{key: zone, operator: Exists}]}]")
    );
    assert_eq!(
        pod["spec"]["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"],
        json!([])
    );
}

#[test]
fn taking_back_never_undoes_the_authors_own_narrowing() {
    let webhook = cluster_with(&[]);
    let mut pod = admitted(&webhook, "ml-train", GPU);
    pod.pointer_mut(REQUIRED).unwrap().as_array_mut().unwrap().remove(0);
    assert_eq!(nodes_of(&Review::create(&pod).mutated(&webhook)), ["a100"]);
}

#[test]
fn what_others_append_after_usher_causes_no_patch() {
    let webhook = cluster_with(&[]);
    let mut pod = admitted(&webhook, "team-a", "{}");
    pod["spec"]["tolerations"]
        .as_array_mut()
        .unwrap()
        .push(yaml("{key: later, operator: Exists}"));
    pod.pointer_mut(REQUIRED).unwrap()[0]["matchExpressions"]
        .as_array_mut()
        .unwrap()
        .push(yaml("{key: zone, operator: Exists}"));
    assert_eq!(Review::create(&pod).mutated(&webhook), pod);
}

#[test]
fn a_pod_that_is_restored_elsewhere_leaves_its_default_priority_class_behind() {
    let webhook = cluster_with(&["Policy high {match: {namespaces: [x]}, priorityClass: {default: tenant-high}}"]);
    let class_in = |namespace: &str, pod: &Value| {
        let restored = Review::create(pod)
            .with("namespace", json!(namespace))
            .mutated(&webhook);
        json!([restored["spec"]["priorityClassName"], restored["spec"]["priority"]])
    };
    let placed = admitted(&webhook, "x", "{}");
    assert_eq!(class_in("team-b", &placed), json!(["tenant-standard", 100]));
    assert_eq!(class_in("unmanaged", &placed), json!(["", null]));
    let chosen = admitted(&webhook, "x", "priorityClassName: tenant-high");
    assert_eq!(class_in("team-b", &chosen)[0], "tenant-high");
}

#[test]
fn a_toleration_that_an_injected_one_replaced_comes_back_where_it_stood() {
    let inject = "{key: k, value: v, effect: NoExecute, tolerationSeconds: 5}";
    let webhook = cluster_with(&[&format!(
        "Policy x {{match: {{namespaces: [x]}}, tolerations: {{inject: [{inject}]}}}}"
    )]);
    let own = "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 60}, {key: other}, \
        {key: k, value: v, effect: NoExecute, tolerationSeconds: 90}]";
    let placed = admitted(&webhook, "x", own);
    assert_eq!(placed["spec"]["tolerations"][0]["tolerationSeconds"], 5);
    assert_eq!(Review::create(&placed).mutated(&webhook), placed);
    let restored = Review::create(&placed)
        .with("namespace", json!("unmanaged"))
        .mutated(&webhook);
    assert_eq!(restored["spec"]["tolerations"], yaml(own)["tolerations"]);
}
