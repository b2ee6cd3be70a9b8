//! `rebalance`, `what-if drain` and the audit's reports, beside the real scheduler and controllers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    installed::{Installed, NAMESPACE, POLICIES},
    kubelet::is_running,
    support::{each, items, node, pod, process::usher, text, wait_until, workload, yaml},
};

fn with_controllers(mut cluster: Installed) -> Installed {
    cluster.start_scheduler();
    cluster.start_controllers(&["--controllers=disruption"]);
    cluster
}

fn deploy(plane: &ControlPlane, namespace: &str, name: &str, replicas: usize, spec: &str) {
    let mut deployment = workload("Deployment", namespace, name, spec);
    deployment["spec"]["replicas"] = json!(replicas);
    plane.create(&deployment);
}

/// Returns once the controller has counted the pods.
fn add_budget(plane: &ControlPlane, namespace: &str, app: &str, rule: &str, healthy: usize) {
    plane.create(&yaml(&format!(
        "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {app}, namespace: {namespace}}}, spec: {{selector: {{matchLabels: {{app: {app}}}}}, {rule}}}}}"
    )));
    let path = format!("/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets/{app}");
    wait_until("the budget", || plane.get(&path)["status"]["currentHealthy"] == healthy);
}

/// Each pod as `app@node`, sorted.
fn places(plane: &ControlPlane, namespace: &str) -> Vec<String> {
    let mut pods = plane.pods(namespace);
    pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    let mut places: Vec<_> = pods
        .iter()
        .map(|pod| {
            format!(
                "{}@{}",
                text(&pod["metadata"]["labels"]["app"]),
                text(&pod["spec"]["nodeName"])
            )
        })
        .collect();
    places.sort();
    places
}

fn send_vendor_to(cluster: &Installed, pool: &str) {
    cluster
        .patch(
            &format!("{POLICIES}/vendor"),
            &format!("spec: {{pools: [{{name: {pool}}}]}}"),
        )
        .accepted();
    cluster.wait_until_placed_on("vendor", &[if pool == "spot" { "spot" } else { "b-east" }]);
}

#[test]
fn rebalance_moves_what_it_may_and_nothing_while_usher_is_down() {
    let mut cluster = with_controllers(Installed::standing_by(ControlPlane::start(&[]), ""));
    deploy(&cluster, "vendor", "web", 3, "{}");
    deploy(&cluster, "vendor", "held", 2, "{}");
    cluster.create(&pod("vendor", "bare", "{}"));
    cluster.with_kubelets(|| cluster.wait_until_running("vendor", 6));
    add_budget(&cluster, "vendor", "web", "maxUnavailable: 1", 3);
    add_budget(&cluster, "vendor", "held", "minAvailable: 2", 2);
    cluster.usher("rebalance", "").succeeded();
    send_vendor_to(&cluster, "spot");
    let before = places(&cluster, "vendor");
    assert!(cluster.usher("rebalance", "").stdout.contains("would evict 5 of 6"));

    cluster.kill_usher();
    let stopped = cluster.usher("rebalance --apply -o json", "");
    assert!(
        stopped.code == 1 && text(&stopped.json()["stopped"]).contains("usher-down"),
        "{}",
        stopped.stdout
    );
    assert_eq!(places(&cluster, "vendor"), before);
    cluster.start_usher();

    // With no kubelet the first replacement never becomes ready, and neither run goes further.
    let stalled = cluster.usher("rebalance --apply --timeout 2s -o json", "").json();
    assert!(
        text(&stalled["stopped"]).contains("no replacement for Deployment vendor/web"),
        "{stalled}"
    );
    cluster.usher("rebalance --apply --timeout 2s", "");
    assert_eq!(
        places(&cluster, "vendor")
            .iter()
            .filter(|place| *place == "web@b-east")
            .count(),
        2
    );

    let done = cluster.with_kubelets(|| {
        cluster.wait_until_running("vendor", 6);
        wait_until("the budget", || {
            cluster.get("/apis/policy/v1/namespaces/vendor/poddisruptionbudgets/web")["status"]["disruptionsAllowed"]
                == 1
        });
        cluster.usher("rebalance --apply -o json", "").json()
    });
    assert_eq!(
        each(items(&done["pods"]), "/result"),
        ["", "blocked", "blocked", "replaced", "replaced"],
        "{done}"
    );
    assert_eq!(
        places(&cluster, "vendor"),
        [
            "@b-east",
            "held@b-east",
            "held@b-east",
            "web@spot",
            "web@spot",
            "web@spot"
        ]
    );
}

#[test]
fn rebalance_evicts_nothing_where_no_webhook_places_the_replacement() {
    let cluster = with_controllers(Installed::example());
    deploy(&cluster, "vendor", "web", 2, "{}");
    cluster.with_kubelets(|| cluster.wait_until_running("vendor", 2));
    send_vendor_to(&cluster, "spot");
    cluster.helm(&format!("uninstall usher -n {NAMESPACE}")).succeeded();
    cluster
        .kubectl(
            "delete validatingadmissionpolicybinding usher-standby --ignore-not-found",
            "",
        )
        .succeeded();
    cluster.wait_until_placed_on("vendor", &["plain"]);
    assert!(
        cluster
            .usher("rebalance --apply", "")
            .stdout
            .contains("was not placed as planned")
    );
    assert_eq!(places(&cluster, "vendor"), ["web@b-east"; 2]);
}

/// A node with pods of every fate, and a smaller one beside it.
fn fill_node(cluster: &Installed) {
    let add_node = |name, cpus: &str| {
        let mut one = yaml(&node(name, "dedicated: team-a, rack: one", &["dedicated=team-a"]));
        one["status"] = json!({"allocatable": {"cpu": cpus, "pods": "100"}});
        cluster.create(&one);
    };
    let on_rack = |more: &str| format!("{{nodeSelector: {{rack: one}}, {more}}}");
    add_node("old", "16");
    deploy(
        cluster,
        "team-a",
        "big",
        3,
        &on_rack("containers: [{name: c, image: app, resources: {requests: {cpu: 2}}}]"),
    );
    deploy(cluster, "team-a", "paced", 3, &on_rack(""));
    deploy(cluster, "team-a", "held", 1, &on_rack(""));
    let sticky = format!(
        "tolerations: [{{key: node.kubernetes.io/unschedulable, operator: Exists}}], {}",
        crate::support::naming("old")
    );
    deploy(cluster, "team-a", "sticky", 1, &on_rack(&sticky));
    cluster.create(&workload(
        "DaemonSet",
        "team-a",
        "agent",
        &on_rack(&crate::support::naming("old")),
    ));
    cluster.create(&pod("team-a", "bare", &on_rack("")));
    cluster.wait_until_running("team-a", 10);
    add_node("new", "5");
    add_budget(cluster, "team-a", "paced", "maxUnavailable: 1", 3);
    add_budget(cluster, "team-a", "held", "minAvailable: 1", 1);
}

#[test]
fn a_drain_goes_as_planned() {
    let cluster = with_controllers(Installed::example());
    cluster.with_kubelets(|| {
        fill_node(&cluster);
        let plan = cluster.usher("what-if drain old -o json", "");
        let before: BTreeMap<_, _> = cluster
            .pods("team-a")
            .into_iter()
            .map(|pod| (text(&pod["metadata"]["name"]).to_owned(), pod))
            .collect();
        let plan_data = plan.json();
        let outcomes = items(&plan_data["pods"])
            .iter()
            .map(|planned| (text(&planned["name"]), text(&planned["outcome"])));
        let place = |(name, outcome)| {
            let app = text(&before[name]["metadata"]["labels"]["app"]);
            let node = [
                ("moves", "new"),
                ("pending", ""),
                ("returns", "old"),
                ("blocked", "old"),
                ("stays", "old"),
            ]
            .into_iter()
            .find(|(known, _)| *known == outcome)?
            .1;
            Some(format!("{app}@{node}"))
        };
        let mut expected: Vec<_> = outcomes.clone().filter_map(place).collect();
        expected.sort();
        let mut kinds: Vec<_> = outcomes.clone().map(|(_, outcome)| outcome).collect();
        kinds.dedup();
        assert_eq!(
            (plan.code, kinds),
            (1, vec!["blocked", "lost", "pending", "returns", "moves", "stays"])
        );

        // kubectl tries the blocked pod until its time is up, so it is run until the others have gone.
        let mut survivors: Vec<_> = outcomes
            .filter(|(_, outcome)| ["blocked", "stays"].contains(outcome))
            .map(|(name, _)| name)
            .collect();
        survivors.sort_unstable();
        wait_until("the drain", || {
            assert_eq!(
                cluster
                    .kubectl("drain old --force --ignore-daemonsets --timeout 3s", "")
                    .code,
                1
            );
            let pods = cluster.pods("team-a");
            each(&pods, "/metadata/name")
                .into_iter()
                .filter(|name| before.contains_key(*name))
                .eq(survivors.iter().copied())
        });
        wait_until(&format!("the pods to be at {expected:?}"), || {
            places(&cluster, "team-a") == expected
        });
        let waiting: Vec<_> = cluster
            .pods("team-a")
            .into_iter()
            .filter(|pod| !is_running(pod) && pod["spec"]["nodeName"].is_null())
            .collect();
        let explained = || {
            cluster
                .usher(
                    &format!("explain -n team-a pod/{}", text(&waiting[0]["metadata"]["name"])),
                    "",
                )
                .stdout
        };
        wait_until("the scheduler's word", || explained().contains("Insufficient cpu"));
        assert!(explained().contains("insufficient cpu"));
    });
}

#[test]
fn the_audit_job_writes_reports_and_removes_those_that_no_longer_hold() {
    let cluster = Installed::chart_only(ControlPlane::start(&[]), "--set audit.enabled=true");
    cluster.add_example();
    let job = cluster.get(&format!("/apis/batch/v1/namespaces/{NAMESPACE}/cronjobs/usher-audit"));
    let spec = &job["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    let token = cluster
        .kubectl(
            &format!("create token {} -n {NAMESPACE}", text(&spec["serviceAccountName"])),
            "",
        )
        .succeeded()
        .stdout;
    let arguments = each(items(&spec["containers"][0]["args"]), "").join(" ");
    let run_job = || {
        usher(
            &format!(
                "{arguments} --kubeconfig {}",
                cluster.kubeconfig(token.trim(), cluster.port).display()
            ),
            "",
        )
    };
    run_job().could_not_run(&["OpenReports CRDs", "not installed"]);

    cluster.add_crd("openreports.io", "v1alpha1", "Report", "Namespaced");
    cluster.add_crd("openreports.io", "v1alpha1", "ClusterReport", "Cluster");
    cluster.create(&workload(
        "CronJob",
        "team-a",
        "nightly",
        "tolerations: [{key: dedicated, value: team-b}]",
    ));
    cluster.create(&yaml(&node("half", "dedicated: team-a", &[])));
    cluster.create(&yaml(
        "{apiVersion: openreports.io/v1alpha1, kind: Report, metadata: {name: theirs, namespace: batch}}",
    ));
    assert!(!run_job().succeeded().stderr.contains("may not list"));
    let reports = |plural: &str| cluster.get(&format!("/apis/openreports.io/v1alpha1/{plural}"))["items"].take();
    let report = reports("reports")[1].take();
    assert_eq!(
        json!([
            report["metadata"]["namespace"],
            report["summary"]["fail"],
            report["results"][0]["policy"]
        ]),
        json!(["team-a", 1, "pool-not-granted"])
    );
    assert_eq!(
        report["results"][0]["resources"],
        yaml("[{apiVersion: batch/v1, kind: CronJob, namespace: team-a, name: nightly}]")
    );
    assert_eq!(reports("clusterreports")[0]["results"][0]["policy"], "drifted-node");
    run_job().succeeded();
    assert_eq!(reports("reports")[1], report);

    cluster
        .delete("/apis/batch/v1/namespaces/team-a/cronjobs/nightly?propagationPolicy=Background")
        .accepted();
    cluster.delete("/api/v1/nodes/half").accepted();
    run_job().succeeded();
    assert_eq!(
        (
            each(items(&reports("reports")), "/metadata/name"),
            reports("clusterreports")
        ),
        (vec!["theirs"], Value::Array(Vec::new()))
    );
}
