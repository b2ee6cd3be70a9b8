//! `expiresAt`.

use serde_json::json;

use crate::{
    commands::{owned, with_objects},
    review::{Review, cluster_with},
    support::{items, pod, resource},
};

fn loan(until: &str) -> String {
    format!("Policy loan {{match: {{namespaces: [unmanaged]}}, pools: [{{name: spot}}], expiresAt: '{until}'}}")
}

const BORROWER: &str = "tolerations: [{key: capacity, value: spot}]";

#[test]
fn a_policy_counts_until_the_moment_that_it_expires() {
    let borrower = pod("unmanaged", "p", BORROWER);
    let codes = |until| {
        Review::create(&borrower)
            .admit(&cluster_with(&[&loan(until)]))
            .1
            .codes()
            .join(",")
    };
    assert_eq!(
        [codes("2999-01-01T00:00:00Z"), codes("2001-01-01T00:00:00Z")],
        ["", "pool-not-granted"]
    );
    for (at, status) in [
        ("2999-01-01", 0),
        ("2999-01-01T09:59:59Z", 0),
        ("2999-01-01T10:00:00Z", 1),
        ("2999-01-02", 1),
        ("48h", 0),
    ] {
        let output = with_objects(
            &format!("check --at {at} -"),
            &[resource(&loan("2999-01-01T12:00:00+02:00"))],
            &borrower.to_string(),
        );
        assert_eq!(output.code, status, "{at}");
    }
    with_objects("audit --at soon", &[], "").could_not_run(&["write a date"]);
    with_objects("serve --at 1h", &[], "").could_not_run(&["leave out --at"]);
}

#[test]
fn audit_reports_an_expired_policy_with_the_pods_that_it_left_behind() {
    let on = |name, node: &str| {
        owned(
            pod("unmanaged", name, &format!("{{nodeName: {node}}}")),
            "ReplicaSet",
            name,
        )
    };
    let objects = [
        resource(&loan("2999-01-01T00:00:00Z")),
        on("left", "spot"),
        on("fine", "plain"),
    ];
    let expired = |flags| {
        let findings = with_objects(&format!("audit -o json {flags}"), &objects, "").json()["findings"].take();
        items(&findings)
            .iter()
            .find(|one| one["code"] == "expired-policy")
            .map(|one| json!([one["name"], one["pods"]]))
    };
    assert_eq!(
        [expired(""), expired("--at 2999-01-01")],
        [None, Some(json!(["loan", ["unmanaged/left"]]))]
    );
}
