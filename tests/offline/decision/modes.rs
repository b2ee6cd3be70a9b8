//! Pools and policies in a dry run.

use super::{GPU, admitted, assert_codes};
use crate::{
    review::{Review, cluster_with},
    support::pod,
};

#[test]
fn a_policy_in_a_dry_run_grants_and_reports_but_changes_and_denies_nothing() {
    for (mode, warns) in [("Warn", true), ("Audit", false)] {
        let webhook = cluster_with(&[&format!(
            "Policy x {{mode: {mode}, match: {{namespaces: [x]}}, pools: [{{name: team-a}}, {{name: h100}}], tolerations: {{allow: []}}}}"
        )]);
        let sent = pod(
            "x",
            "p",
            "tolerations: [{key: dedicated, value: team-a}, {key: other, operator: Exists}]",
        );
        let (stored, answer) = Review::create(&sent).admit(&webhook);
        assert_eq!((stored, answer.is_allowed()), (sent, true));
        assert_eq!(answer.0["auditAnnotations"]["would-deny"], "toleration-not-allowed");
        assert_eq!(
            answer.0["auditAnnotations"]["would-change"],
            "require nodes with [dedicated=team-a]"
        );
        assert_eq!(answer.warnings().contains("[toleration-not-allowed]"), warns);
        assert_codes(
            &webhook,
            "x",
            "tolerations: [{key: dedicated, value: team-b}]",
            &["pool-not-granted"],
        );
        assert_codes(
            &webhook,
            "x",
            &GPU.replace("nvidia.com/gpu", "nvidia.com/mig-1g"),
            &["no-pool-for-resource"],
        );
        assert_codes(&webhook, "x", GPU, &[]);
    }
}

#[test]
fn a_pool_in_a_dry_run_still_attracts_but_keeps_nobody_out() {
    let webhook = cluster_with(&[
        "Pool new {mode: Warn, taints: [{key: new, effect: NoSchedule}], nodeSelector: {matchLabels: {zone: west}}}",
        "Policy x {match: {namespaces: [x]}, pools: [{name: new}]}",
    ]);
    assert_eq!(
        admitted(&webhook, "x", "{}")["metadata"]["annotations"]["kube-usher.io/pools"],
        "new"
    );
    let (_, answer) =
        Review::create(&pod("unmanaged", "p", "tolerations: [{key: new, operator: Exists}]")).admit(&webhook);
    assert!(answer.is_allowed() && answer.warnings().contains("[pool-not-granted]"));
}

#[test]
fn a_grant_in_a_dry_run_helps_to_open_no_other_pool() {
    let both = "Pool both {taints: [{key: extra, effect: NoSchedule}, {key: capacity, value: spot, effect: NoSchedule}], nodeSelector: {matchLabels: {a: b}}}";
    let webhook = cluster_with(&[
        both,
        "Policy x {mode: Audit, match: {namespaces: [x]}, pools: [{name: spot}]}",
    ]);
    assert_codes(&webhook, "x", "tolerations: [{key: extra}]", &[]);
    assert_codes(
        &webhook,
        "x",
        "tolerations: [{key: extra}, {key: capacity, value: spot}]",
        &["pool-not-granted"],
    );
}
