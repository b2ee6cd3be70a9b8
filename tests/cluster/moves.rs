//! `rebalance`'s flags, and a drain and `status` around an outage.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    control_plane::{ControlPlane, path_of},
    installed::{Installed, POLICIES},
    kubelet::is_running,
    peers::later_webhook,
    scenarios::run_each,
    support::{each, items, node, pod, process::usher, text, wait_for, wait_until, workload, yaml},
};

fn started(helm_flags: &str) -> Installed {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), helm_flags);
    cluster.start_scheduler();
    cluster.start_controllers(&["--controllers=statefulset,resourcequota"]);
    cluster
}

/// Makes the namespace, and runs the workload in it.
fn run(cluster: &Installed, mut owner: Value, change: &str, pods: usize) -> Value {
    json_patch::merge(&mut owner["spec"], &yaml(change));
    let namespace = text(&owner["metadata"]["namespace"]);
    cluster.try_create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
    wait_until("the namespace", || cluster.try_create(&owner).status == 201);
    cluster.wait_until_running(namespace, pods);
    owner
}

fn grant(cluster: &Installed, namespace: &str, pool: &str) {
    cluster.add(&format!(
        "Policy {namespace} {{match: {{namespaces: [{namespace}], daemonSets: Include}}, pools: [{{name: {pool}}}]}}"
    ));
    wait_until("the policy", || {
        let answer = cluster.dry_run(&pod(namespace, "p", "tolerations: [{operator: Exists}]"));
        answer.codes().contains(&"broad-toleration".to_owned()) && answer.body.contains(&format!("\\\"{namespace}\\\""))
    });
}

fn apply(cluster: &Installed, arguments: &str) -> Value {
    let output = cluster.usher(&format!("rebalance --apply -o json {arguments}"), "");
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
    output.json()
}

#[test]
fn rebalance_finishes_the_job() {
    let cluster = started(
        "--set webhook.namespaceSelector.matchExpressions[0].key=unwatched,webhook.namespaceSelector.matchExpressions[0].operator=DoesNotExist",
    );
    cluster.with_kubelets(|| {
        run_each!(
            &cluster,
            [
                it_waits_for_min_ready_seconds,
                a_restart_places_a_daemon_sets_template,
                force_ends_a_revoked_grant,
                a_namespace_that_usher_never_sees_is_left_alone,
                a_full_quota_hides_no_new_request
            ]
        );
    });
}

fn it_waits_for_min_ready_seconds(cluster: &Installed) {
    let owner = run(
        cluster,
        workload("Deployment", "slow", "web", "{}"),
        "{replicas: 2, minReadySeconds: 3}",
        2,
    );
    grant(cluster, "slow", "team-b");
    apply(cluster, "-n slow");
    let time = |pod: &Value, pointer| text(pod.pointer(pointer).unwrap()).parse::<jiff::Timestamp>().unwrap();
    let mut pods = cluster.pods("slow");
    pods.sort_by_key(|pod| time(pod, "/metadata/creationTimestamp"));
    let waited = time(&pods[1], "/metadata/creationTimestamp")
        .duration_since(time(&pods[0], "/status/conditions/0/lastTransitionTime"));
    assert!(waited.as_secs() >= 3, "{owner}: {waited}");
}

fn a_restart_places_a_daemon_sets_template(cluster: &Installed) {
    run(cluster, workload("DaemonSet", "loggers", "agent", "{}"), "{}", 1);
    grant(cluster, "loggers", "team-b");
    // Only a dry run shows what Pod Security does.
    let secure = |level| {
        let label = format!("label --overwrite namespace loggers pod-security.kubernetes.io/enforce={level}");
        cluster.kubectl(&label, "").succeeded();
    };
    secure("restricted");
    wait_until("the level", || {
        cluster.dry_run(&pod("loggers", "p", "{}")).status == 403
    });
    let kept = cluster
        .usher("rebalance -n loggers --restart --apply -o json", "")
        .json();
    assert!(
        kept["workloads"][0]["result"] == "skipped" && kept.to_string().contains("violates PodSecurity"),
        "{kept}"
    );
    secure("privileged");
    wait_until("the level to go", || {
        cluster.dry_run(&pod("loggers", "p", "{}")).status == 201
    });
    let done = apply(cluster, "-n loggers --restart");
    assert_eq!(each(items(&done["workloads"]), "/result"), ["replaced"], "{done}");
    assert_eq!(each(&cluster.pods("loggers"), "/spec/nodeName"), ["b-east"]);
}

fn force_ends_a_revoked_grant(cluster: &Installed) {
    cluster.create_namespace("guest", &json!({}));
    grant(cluster, "guest", "team-b");
    run(
        cluster,
        workload(
            "Deployment",
            "guest",
            "web",
            "tolerations: [{key: dedicated, value: team-b}]",
        ),
        "replicas: 2",
        2,
    );
    cluster.delete(&format!("{POLICIES}/guest")).accepted();
    cluster.wait_until_placed_on("guest", &["plain"]);
    assert_eq!(cluster.usher("rebalance -n guest --apply", "").code, 1);
    assert_eq!(
        each(items(&apply(cluster, "-n guest --force")["pods"]), "/result"),
        ["evicted"; 2]
    );
    assert!(!cluster.pods("guest").iter().any(is_running));
}

fn a_full_quota_hides_no_new_request(cluster: &Installed) {
    const SECRET: &str = "containers: [{name: c, image: app, env: [{name: A, value: hidden}]}]";
    let grow = r#"[{"op": "add", "path": "/spec/containers/0/resources", "value": {"requests": {"cpu": "999"}}}]"#;
    let mut owner = workload("Deployment", "full", "web", "{}");
    owner["spec"]["template"]["metadata"]["annotations"] = json!({"patch": grow});
    run(cluster, owner, "replicas: 2", 2);
    let quota = cluster.create(&yaml(
        "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: full}, spec: {hard: {pods: 2}}}",
    ));
    wait_until("the quota", || {
        cluster.dry_run(&pod("full", "p", "{}")).body.contains("exceeded quota")
    });
    let drain = format!(
        "what-if drain -n full -o json {}",
        text(&cluster.pods("full")[0]["spec"]["nodeName"])
    );
    let outcome = || cluster.usher(&drain, "").json()["pods"][0]["outcome"].take();

    cluster.create_node(&yaml(&node("spare", "", &[])));
    wait_until("the spare node", || outcome() == "moves");

    let _webhook = later_webhook(cluster);
    let mut asking = pod("full", "p", SECRET);
    asking["metadata"]["labels"] = json!({"kube-usher.io/show": "true"});
    asking["metadata"]["annotations"] = json!({"patch": grow, "note": "hidden"});
    let shown = wait_for("the webhook", || {
        let answer = cluster.dry_run(&asking).json();
        let shown = STANDARD.decode(text(&answer["message"]).rsplit(' ').next()?).ok()?;
        String::from_utf8(shown).ok().filter(|shown| shown.contains("999"))
    });
    assert!(!shown.contains("hidden"), "{shown}");
    assert_eq!(outcome(), "pending");
    cluster.kubectl("label namespace full unwatched=yes", "").succeeded();
    wait_until("Usher to be left out", || outcome() == "unknown");
    cluster.kubectl("label namespace full unwatched-", "").succeeded();

    grant(cluster, "full", "team-b");
    let done = cluster.usher("rebalance -n full --apply -o json", "").json();
    assert_eq!(each(items(&done["pods"]), "/result"), ["skipped"; 2], "{done}");
    cluster
        .kubectl("delete mutatingwebhookconfiguration zz-later", "")
        .succeeded();
    wait_until("the webhook to go", || outcome() == "moves");
    assert_eq!(
        each(items(&apply(cluster, "-n full")["pods"]), "/result"),
        ["replaced"; 2]
    );
    cluster.delete(&path_of(&quota)).accepted();
}

fn a_namespace_that_usher_never_sees_is_left_alone(cluster: &Installed) {
    run(cluster, workload("Deployment", "apart", "web", "{}"), "replicas: 2", 2);
    grant(cluster, "apart", "team-b");
    assert_eq!(cluster.usher("rebalance -n apart", "").code, 1);
    cluster.kubectl("label namespace apart unwatched=yes", "").succeeded();
    assert_eq!(apply(cluster, "-n apart")["pods"], json!([]));
}

#[test]
fn a_drain_in_an_outage_is_not_clean_and_status_names_what_it_has_left_without_pods() {
    let mut cluster = started("");
    cluster.with_kubelets(|| {
        for (kind, pods) in ["Deployment", "StatefulSet"].into_iter().zip(1..) {
            run(
                &cluster,
                workload(kind, "team-a", &kind.to_lowercase(), "{}"),
                "{}",
                pods,
            );
        }
    });
    let node = text(&cluster.pods("team-a")[0]["spec"]["nodeName"]).to_owned();
    let drain = format!("what-if drain {node} -o json");
    cluster.usher(&drain, "").succeeded();
    cluster.create(&yaml("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}, rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]}"));
    cluster
        .kubectl(
            "create clusterrolebinding reader --clusterrole reader --user tenant",
            "",
        )
        .succeeded();
    let as_reader = format!(
        "what-if drain -l zone -o json --kubeconfig {}",
        cluster.kubeconfig("tenant", cluster.port).display()
    );
    let untried = wait_for("the role", || {
        Some(usher(&as_reader, "")).filter(|output| output.code != 2)
    })
    .json();
    assert!(
        text(&untried["command"]).starts_with("kubectl drain -l zone "),
        "{untried}"
    );
    let untried = usher(&as_reader.replace("-l zone", &node), "").json();
    assert_eq!(untried["pods"][0]["outcome"], "unknown", "{untried}");
    cluster.kill_usher();
    let plan = cluster.usher(&drain, "");
    assert!(
        plan.code == 1 && text(&plan.json()["pods"][0]["reason"]).contains("usher-down"),
        "{}",
        plan.stdout
    );

    cluster
        .kubectl("delete pods --all -n team-a --wait=false", "")
        .succeeded();
    let status = wait_for("the workloads", || {
        Some(cluster.usher("status -o json", "").json()).filter(|status| items(&status["workloads"]).len() == 2)
    });
    assert_eq!(
        each(items(&status["workloads"]), "/kind"),
        ["Deployment", "StatefulSet"]
    );
    assert!(status.to_string().contains("usher rebalance --restart --apply"));
    let planned = cluster.usher("rebalance --restart -o json", "").json();
    assert_eq!(
        each(items(&planned["workloads"]), "/action"),
        ["restart"; 2],
        "{planned}"
    );
    cluster.revive_usher();
    cluster.with_kubelets(|| {
        apply(&cluster, "--restart");
        cluster.wait_until_running("team-a", 2);
    });
    wait_until("all to be well", || cluster.usher("status", "").code == 0);
}
