//! One replica publishes: what it writes, what it leaves alone, and who takes over.

use serde_json::{Value, json};

use super::harness::{BINDING, DOWN, LEASE, placement_in, resubmitted};
use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POLICIES, POOLS},
    scenarios::run_each,
    support::{each, items, pod, server::Server, text, wait_for, wait_until, yaml},
};

const ALL: &str = "/apis/kube-usher.io/v1alpha1/namespaceplacements";

fn versions(cluster: &Installed) -> Vec<(String, String)> {
    let all = cluster.get(ALL)["items"].take();
    let pairs = each(items(&all), "/metadata/namespace")
        .into_iter()
        .zip(each(items(&all), "/metadata/resourceVersion"));
    pairs
        .map(|(namespace, version)| (namespace.to_owned(), version.to_owned()))
        .collect()
}

fn leads(replica: &Server) -> bool {
    replica.metric("usher_standby_leader") > 0.0
}

#[test]
fn a_change_rewrites_only_its_namespaces_and_a_new_leader_rewrites_none() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    let (first, second) = (cluster.server.take().unwrap(), cluster.replica("127.0.0.1:0"));
    second.wait_until_ready();
    assert!(leads(&first) && !leads(&second));
    wait_until("the metrics", || {
        let series = [
            "usher_standby_ready",
            "usher_standby_reachable",
            r#"usher_standby_namespaces{state="published"}"#,
        ];
        series.map(|series| first.metric(series).to_string()) == ["1", "1", "14"]
    });

    let before = versions(&cluster);
    drop(first);
    wait_until("the second replica to lead", || {
        second.metric(r#"usher_standby_namespaces{state="published"}"#) > 0.0
    });
    cluster
        .patch(
            &format!("{POLICIES}/team-b"),
            "spec: {pools: [{name: spot}, {name: absent}]}",
        )
        .accepted();
    wait_until("the new leader's writes", || {
        cluster.get(&placement_in("team-b"))["spec"]["summary"]["pools"] == "spot"
            && cluster.get(&format!("{POLICIES}/team-b"))["status"]["conditions"][0]["reason"] == "MissingPool"
    });
    let after = versions(&cluster);
    let rewritten = after
        .iter()
        .filter(|one| !before.contains(one))
        .map(|(namespace, _)| namespace);
    assert_eq!(rewritten.collect::<Vec<_>>(), ["team-b"]);

    assert!(!cluster.get(LEASE)["spec"]["holderIdentity"].is_null());
    second.process.terminate();
    wait_until("the Lease to be given up", || {
        cluster.get(LEASE)["spec"]["holderIdentity"].is_null()
    });
}

#[test]
fn it_restores_what_others_change_and_a_namespace_that_takes_no_object_holds_up_no_other() {
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    cluster.add_example();
    let full = json!({"count/namespaceplacements.kube-usher.io": "0"});
    let mut quota = yaml("{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: batch, name: none}}");
    quota["spec"] = json!({"hard": full});
    cluster.create(&quota);
    let quota = "/api/v1/namespaces/batch/resourcequotas/none";
    cluster
        .patch(
            &format!("{quota}/status"),
            &json!({"status": {"hard": full, "used": full}}).to_string(),
        )
        .accepted();
    // With no namespace controller it stays terminating.
    cluster.delete("/api/v1/namespaces/vendor").accepted();
    cluster.start_usher();

    wait_until("the binding", || cluster.exists(BINDING));
    let report = cluster.wait_until_wrong("namespaces", "unpublished: batch");
    assert_eq!(
        report["namespaces"],
        json!({"published": 12, "unpublished": ["batch"], "stale": []})
    );
    assert!(
        cluster
            .server()
            .metric(r#"usher_standby_namespaces{state="unpublished"}"#)
            > 0.0
    );
    wait_until("the cause", || {
        cluster.server().process.log().contains("exceeded quota")
    });
    cluster.delete(quota).accepted();
    cluster.wait_for_standby();

    let (path, wanted) = (
        placement_in("team-a"),
        cluster.get(&placement_in("team-a"))["spec"].take(),
    );
    let is_restored = || cluster.request("admin", "GET", &path, &Value::Null).json()["spec"] == wanted;
    cluster.delete(&path).accepted();
    wait_until("the object to return", is_restored);
    cluster
        .patch(&format!("{path}?fieldManager=usher"), "spec: {standby: {guarded: []}}")
        .accepted();
    wait_until("the object to be put right", is_restored);

    let wanted = cluster.get(BINDING)["spec"].take();
    cluster
        .patch(
            BINDING,
            "spec: {validationActions: [Audit], matchResources: {objectSelector: {matchLabels: {a: b}}}}",
        )
        .accepted();
    wait_until("the binding to be put right", || cluster.get(BINDING)["spec"] == wanted);

    cluster.add("Pool new {taints: [{key: fresh, effect: NoExecute}], nodeSelector: {matchLabels: {a: b}}}");
    let guarded = wait_for("a new pool to reach every namespace", || {
        let guarded = cluster.get(&placement_in("unmanaged"))["spec"]["standby"]["guarded"].take();
        guarded.to_string().contains("fresh").then_some(guarded)
    });
    assert!(items(&guarded).iter().any(|taint| text(taint) == "fresh:NoExecute"));
    wait_until("its status", || {
        cluster.get(&format!("{POOLS}/new"))["status"]["nodes"] == 0
    });
}

#[test]
fn an_object_that_cannot_be_updated_is_withdrawn_so_that_no_revoked_grant_returns() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    let placed_in = |namespace| resubmitted(&cluster.dry_run(&pod(namespace, "p", "{}")).accepted());
    let placed = ["team-a", "vendor"].map(placed_in);
    // With no garbage collector, this finalizer keeps the object for good.
    let held = format!("{}?fieldManager=usher", placement_in("vendor"));
    cluster.server().process.signal("STOP");
    cluster
        .patch(&held, "metadata: {finalizers: [example.com/hold]}")
        .accepted();
    cluster.create(&yaml(
        "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: frozen}, spec: {
        matchConstraints: {resourceRules: [{apiGroups: [kube-usher.io], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: [namespaceplacements]}]},
        validations: [{expression: '!(request.namespace in [\"team-a\", \"vendor\"])'}]}}",
    ));
    cluster.create(&yaml(
        "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: frozen},
        spec: {policyName: frozen, validationActions: [Deny]}}",
    ));
    wait_until("the other policy", || {
        cluster
            .patch(&format!("{held}&dryRun=All"), "metadata: {labels: {a: b}}")
            .status
            == 422
    });
    cluster.server().process.signal("CONT");

    for policy in ["team-a", "vendor"] {
        cluster.delete(&format!("{POLICIES}/{policy}")).accepted();
    }
    wait_until("both to be withdrawn", || {
        !cluster.exists(&placement_in("team-a"))
            && cluster.get(&placement_in("vendor"))["metadata"]["deletionTimestamp"].is_string()
    });
    cluster.wait_until_wrong("namespaces", "unpublished: team-a");
    cluster.kill_usher();
    assert!(cluster.dry_run(&placed[0]).body.contains("no params found"));
    cluster.dry_run(&placed[1]).denied(DOWN);
}

#[test]
fn a_dead_holder_whose_clock_ran_ahead_is_reported_and_replaced() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    let holder = cluster.get(LEASE)["spec"]["holderIdentity"].take();
    assert!(cluster.usher("status", "").stdout.contains(text(&holder)));
    cluster.kill_usher();
    let ahead = "spec: {renewTime: '2999-01-01T00:00:00.000000Z'}";
    cluster.patch(LEASE, ahead).accepted();
    cluster.wait_until_wrong("leader", "has not renewed the Lease");

    cluster.start_usher();
    wait_until("the new replica to lead", || leads(cluster.server()));
    cluster.wait_for_standby();
    assert_ne!(cluster.get(LEASE)["spec"]["holderIdentity"], holder);
}

#[test]
fn as_pools_and_policies_are_added() {
    let cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    run_each!(
        &cluster,
        [
            one_more_pool_of_a_known_kind_rewrites_only_its_own_namespaces_and_shows_in_no_other,
            status_names_the_namespaces_whose_pods_the_size_limit_leaves_out,
        ]
    );
}

fn one_more_pool_of_a_known_kind_rewrites_only_its_own_namespaces_and_shows_in_no_other(cluster: &Installed) {
    let rewritten_by = |resources: &[&str]| -> Vec<_> {
        let before = versions(cluster);
        for resource in resources {
            cluster.add(resource);
        }
        cluster.wait_for_standby();
        let rewritten = versions(cluster).into_iter().filter(|one| !before.contains(one));
        rewritten.map(|(namespace, _)| namespace).collect()
    };
    let gpu_pool = |name: &str| {
        format!(
            "Pool {name} {{taints: [{{key: nvidia.com/gpu, effect: NoSchedule}}], nodeSelector: {{matchLabels: {{model: {name}}}}}, \
            reservedFor: {{resources: [nvidia.com/gpu]}}}}"
        )
    };
    // It has had every GPU pool, so its DaemonSets could tolerate the taint with no selector.
    assert_eq!(rewritten_by(&[&gpu_pool("l4")]), ["ml-train"]);
    assert_eq!(
        rewritten_by(&[
            &gpu_pool("l40"),
            "Pool team-c {taints: [{key: dedicated, value: team-c, effect: NoSchedule}], nodeSelector: {matchLabels: {owner: c}}}",
            "Policy new {match: {namespaces: [unmanaged]}, pools: [{name: l40}, {name: team-c}], attraction: Preferred}",
        ]),
        ["unmanaged"]
    );

    for object in items(&cluster.get(ALL)["items"]) {
        let (namespace, spec) = (text(&object["metadata"]["namespace"]), object["spec"].to_string());
        assert_eq!(spec.contains("model"), namespace == "unmanaged", "{object}");
        assert_eq!(spec.contains("h100"), namespace == "ml-train", "{object}");
    }
}

fn status_names_the_namespaces_whose_pods_the_size_limit_leaves_out(cluster: &Installed) {
    assert!(!cluster.usher("status", "").stdout.contains("incomplete"));
    for number in 0..20 {
        cluster.add(&format!(
            "Policy app-{number} {{match: {{namespaces: [team-a], podSelector: {{matchLabels: {{app: a{number}}}}}}}, pools: [{{name: team-b, optIn: true}}]}}"
        ));
    }
    cluster.wait_for_standby();
    assert!(
        cluster
            .usher("status", "")
            .stdout
            .contains("incomplete: team-a, where the size limit")
    );
    let report = cluster.usher("status -o json", "").json();
    assert_eq!(report["namespaces"]["incomplete"], json!(["team-a"]));
}
