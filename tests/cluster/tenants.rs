//! What tenants meet: `explain` with few permissions, warnings on custom workloads, and exempt patterns.

use serde_json::json;

use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POLICIES},
    support::{each, items, pod, process::usher, wait_until, workload, yaml},
};

#[test]
fn explain_gives_a_tenant_what_their_role_allows_and_says_what_it_could_not_see() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "--set readerRole.enabled=true");
    cluster.start_scheduler();
    cluster.start_controllers(&["--controllers=clusterrole-aggregation"]);
    cluster
        .patch(&format!("{POLICIES}/team-a"), "spec: {contact: ask-platform}")
        .accepted();
    cluster.create(&workload(
        "Deployment",
        "team-a",
        "denied",
        "tolerations: [{key: dedicated, value: team-b}]",
    ));
    cluster.scheduled(&cluster.create(&pod("team-a", "stuck", "nodeSelector: {zone: north}")));
    let kubeconfig = cluster.kubeconfig("tenant", cluster.port);
    let explain = |target: &str| {
        usher(
            &format!("explain -n team-a {target} --kubeconfig {}", kubeconfig.display()),
            "",
        )
    };
    let result = |target: &str| {
        let output = explain(&format!("{target} -o json"));
        if output.code == 2 {
            json!(null)
        } else {
            output.json()["results"][0].take()
        }
    };
    explain("pod/stuck").could_not_run(&["cannot get resource"]);

    cluster
        .kubectl("create rolebinding view -n team-a --clusterrole view --user tenant", "")
        .succeeded();
    wait_until("the controller's message and the contact", || {
        let denied = result("deploy/denied");
        denied["controllerMessage"].to_string().contains("pool-not-granted") && denied["contact"] == "ask-platform"
    });
    let undecided = result("deploy/denied");
    assert_eq!(undecided["allowed"], json!(null));
    assert_eq!(undecided.get("priority").or(undecided.get("notReadySeconds")), None);
    assert_eq!(result("pod/stuck")["notReadySeconds"], 300);
    let shown = explain("pod/stuck").succeeded().stdout;
    for part in [
        "The scheduler says: 0/8",
        "pool team-a (dedicated=team-a)",
        "Could not see",
        "nodes",
        "placementpolicies",
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    assert!(!shown.contains("fits"), "{shown}");

    cluster
        .kubectl("create rolebinding edit -n team-a --clusterrole edit --user tenant", "")
        .succeeded();
    wait_until("a dry run", || result("deploy/denied")["allowed"] == false);
    assert_eq!(
        each(items(&result("deploy/denied")["violations"]), "/code"),
        ["pool-not-granted"]
    );
    assert_eq!(result("pod/stuck")["pools"], json!(["team-a"]));

    cluster
        .kubectl(
            "create clusterrolebinding reader --clusterrole usher-reader --user tenant",
            "",
        )
        .succeeded();
    wait_until("the nodes", || items(&result("pod/stuck")["nodes"]).len() == 8);
    assert_eq!(
        explain("pod/stuck -o json").json()["notSeen"],
        json!(["pods of other namespaces"])
    );
    assert_eq!(
        result("pod/stuck")["nodes"][0]["reasons"],
        json!(["nodeSelector needs zone=north"])
    );
}

#[test]
fn custom_workloads_get_warnings_and_never_wait_on_a_usher_that_is_down() {
    let more = "--set webhook.customWorkloads[0].group=example.com,webhook.customWorkloads[0].resources={trainers}";
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), more);
    let objects = [("argoproj.io", "Rollout"), ("example.com", "Trainer")].map(|(group, kind)| {
        cluster.add_crd(group, "v1", kind, "Namespaced");
        let spec = yaml("template: {spec: {containers: [{name: a}], tolerations: [{operator: Exists}]}}");
        json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": "w", "namespace": "team-a"}, "spec": spec})
    });
    for object in &objects {
        let response = cluster.dry_run(object);
        let expected = "[broad-toleration] spec.template.spec.tolerations[0]";
        assert!(
            response.status == 201 && response.warnings.concat().contains(expected),
            "{:?}",
            response.warnings
        );
    }
    cluster.kill_usher();
    cluster.create(&objects[0]);
}

#[test]
fn a_pattern_exempts_namespaces_from_the_webhooks_from_standby_and_in_the_commands() {
    let plane = ControlPlane::with_mutating_policies();
    let flags = format!(
        "--set exemptNamespaces={{team-*,strict}},standby.place={}",
        plane.is_some()
    );
    let mut cluster = Installed::standing_by(plane.unwrap_or_else(|| ControlPlane::start(&[])), &flags);
    let wild = |namespace| pod(namespace, "p", "tolerations: [{operator: Exists}]");
    cluster.dry_run(&wild("batch")).denied("broad-toleration");
    assert_eq!(
        cluster.dry_run(&wild("team-a")).accepted()["metadata"]["labels"],
        json!(null)
    );
    cluster.usher("check -", &wild("team-b").to_string()).succeeded();
    cluster.kill_usher();
    cluster.dry_run(&wild("team-b")).accepted();
    cluster.dry_run(&wild("batch")).denied("usher-down");
}
