//! The witnesses of `access`, and a policy that expires.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    control_plane::{ControlPlane, path_of},
    installed::{Installed, POLICIES, POOLS},
    standby::harness::placement_in,
    support::{items, node, pod, text, wait_for, wait_until, yaml},
};

#[test]
fn each_witness_is_admitted_and_gets_its_node() {
    let mut cluster = Installed::example();
    cluster.add("Pool east {taints: [{key: dedicated, value: team-a, effect: NoSchedule}], nodeSelector: {matchLabels: {dedicated: team-a, zone: east}}}");
    cluster.add("Policy helpers {match: {namespaces: [vendor]}, pools: [{name: h100, withoutRequest: true}]}");
    cluster.create_node(&yaml(&node("drifted", "dedicated: team-b", &[])));
    wait_until("the rules", || {
        cluster.get(&format!("{POLICIES}/helpers"))["status"].is_object()
    });
    cluster.start_scheduler();
    cluster.start_controllers(&[]);
    let rows = cluster.usher("access --witnesses -o json", "").succeeded().json()["access"].take();
    let mut tried = BTreeSet::new();
    for row in items(&rows)
        .iter()
        .filter(|row| row["witness"]["node"]["exists"] == true)
    {
        let (namespace, node) = (text(&row["namespace"]), text(&row["witness"]["node"]["name"]));
        if !cluster.exists(&format!("/api/v1/namespaces/{namespace}/"))
            || namespace.is_empty()
            || !tried.insert((text(&row["via"]), node))
        {
            continue;
        }
        // A label of its own leaves the scheduler only this node.
        cluster
            .patch(
                &format!("/api/v1/nodes/{node}"),
                &format!("metadata: {{labels: {{only: {node}}}}}"),
            )
            .accepted();
        let mut sent = row["witness"]["manifests"][0].clone();
        sent["metadata"]["name"] = json!(format!("witness-{}", tried.len()));
        let spec = if sent["kind"] == "Pod" {
            &mut sent["spec"]
        } else {
            &mut sent["spec"]["template"]["spec"]
        };
        spec["nodeSelector"] = json!({"only": node});
        cluster.create(&sent);
        let is_it = |pod: &Value| {
            text(&pod["metadata"]["name"]).starts_with(text(&sent["metadata"]["name"]))
                && pod["spec"]["nodeName"] == node
        };
        wait_until(&format!("the witness of {row}"), || {
            cluster.pods(namespace).iter().any(is_it)
        });
        cluster.delete(&path_of(&sent)).accepted();
    }
    assert_eq!(
        tried.iter().map(|(via, _)| via).collect::<BTreeSet<_>>().len(),
        8,
        "{tried:?}"
    );
}

#[test]
fn a_loan_ends_by_itself_in_the_webhook_the_status_and_standby() {
    let cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    cluster.add("Pool lent {taints: [{key: lent, effect: NoSchedule}], nodeSelector: {matchLabels: {pool: lent}}}");
    cluster.add(
        "Policy loan {match: {namespaces: [unmanaged]}, pools: [{name: lent}], expiresAt: '2999-01-01T00:00:00Z'}",
    );
    let (borrower, policy) = (
        pod("unmanaged", "p", "tolerations: [{key: lent, operator: Exists}]"),
        format!("{POLICIES}/loan"),
    );
    let published = || cluster.get(&placement_in("unmanaged")).to_string();
    wait_until("the loan", || published().contains("until 2999-01-01T00:00:00Z"));
    cluster.dry_run(&borrower).accepted();
    cluster.delete(&format!("{POOLS}/lent")).denied("pool-in-use");
    assert!(
        cluster
            .kubectl("get placementpolicies loan", "")
            .stdout
            .contains("2999-01-01T00:00:00Z")
    );

    let expiry = Timestamp::now() + SignedDuration::from_secs(2);
    cluster
        .patch(&policy, &format!("spec: {{expiresAt: '{expiry}'}}"))
        .accepted();
    wait_for("the expiry", || {
        Some(cluster.dry_run(&borrower)).filter(|answer| answer.status != 201)
    })
    .denied("pool-not-granted");
    assert!(Timestamp::now() >= expiry);
    wait_until("the status", || {
        cluster.get(&policy)["status"]["conditions"][0]["reason"] == "Expired"
    });
    wait_until("standby", || !published().contains("\"loan\""));
    cluster.delete(&format!("{POOLS}/lent")).accepted();
}
