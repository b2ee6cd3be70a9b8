//! Which pods start while Usher is down, and which tricks gain nothing.

use serde_json::{Value, json};

use super::harness::{DOWN, SEEN, intruder, of_daemon_set, placement_in, resubmitted};
use crate::{
    control_plane::{ControlPlane, path_of},
    installed::{Installed, MUTATING, POLICIES, VALIDATING},
    peers::later_webhook,
    scenarios::run_each,
    support::{REQUIRED, cases::Case, items, pod, requiring, wait_until, workload, yaml},
};

/// Usher fences these out of other tenants' pools, whose labels are not published.
const FENCED_CASES: [&str; 2] = ["zero-gpus-is-fenced-not-refused", "sibling-pool-is-fenced"];

/// Only Usher knows a node's taints, and a claim's device class.
pub fn needs_usher(pod: &Value) -> bool {
    !pod["spec"]["nodeName"].is_null() || !pod["spec"]["resourceClaims"].is_null()
}

#[test]
fn which_pods_start() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    run_each!(
        &mut cluster,
        [
            pods_that_usher_would_not_change_start_and_no_other,
            // Each of these adds policies that those before it must not meet.
            exempt_pods_and_provable_daemon_set_pods_start,
            a_term_that_lists_several_pools_starts_and_so_does_ushers_own_merged_affinity,
            admit_unplaced_waives_the_placement_and_opens_no_other_pool,
        ]
    );
}

fn pods_that_usher_would_not_change_start_and_no_other(cluster: &mut Installed) {
    cluster.revive_usher();
    let cases: Vec<_> = Case::all()
        .into_iter()
        .filter(|case| !needs_usher(&case.pod()))
        .collect();
    let with_usher: Vec<_> = cases.iter().map(|case| cluster.dry_run(&case.pod())).collect();
    cluster.kill_usher();

    for (case, with_usher) in cases.iter().zip(with_usher) {
        let alone = cluster.dry_run(&case.pod());
        if case.denied.is_some() {
            assert_eq!(alone.codes(), [DOWN], "{}", case.name);
            continue;
        }
        let admitted = with_usher.accepted();
        if case.namespace == "kube-system" {
            alone.accepted();
            continue;
        }
        assert!(admitted["metadata"]["labels"][SEEN].is_string());
        let was_changed =
            !admitted["metadata"]["annotations"]["kube-usher.io/added"].is_null() || case.namespace == "strict";
        assert_eq!(
            alone.codes(),
            &[DOWN][..was_changed.into()],
            "{}: {}",
            case.name,
            alone.body
        );
        let placed = cluster.dry_run(&resubmitted(&admitted));
        if FENCED_CASES.contains(&&*case.name) {
            placed.denied(DOWN);
        } else {
            assert_eq!(placed.status, 201, "{}: {}", case.name, placed.body);
        }
    }
    for case in Case::all().iter().filter(|case| needs_usher(&case.pod())) {
        if case.pod()["spec"]["resourceClaims"].is_null() || !cluster.skips_claims(&case.name) {
            cluster.dry_run(&case.pod()).denied(DOWN);
        }
    }
    let gpu = "containers: [{name: c, image: app, resources: {limits: {nvidia.com/gpu: 1}}}], \
        tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 6000}]";
    let in_own_pool = format!("{{{gpu}, nodeSelector: {{accelerator: a100}}}}");
    cluster.dry_run(&pod("batch", "p", &in_own_pool)).accepted();
    cluster
        .dry_run(&pod("batch", "p", &in_own_pool.replace("a100", "h100")))
        .denied(DOWN);
    let message = cluster.dry_run(&pod("team-a", "p", "{}")).body;
    assert!(
        message.contains("Usher is down") && message.contains("Try again"),
        "{message}"
    );
}

fn exempt_pods_and_provable_daemon_set_pods_start(cluster: &mut Installed) {
    cluster.revive_usher();
    cluster
        .add("Policy debug {match: {namespaces: [team-b], podSelector: {matchLabels: {role: debug}}}, exempt: true}");
    cluster.add("Policy gpu-agents {match: {namespaces: [default]}, pools: [{name: a100}]}");
    cluster.wait_for_standby();
    cluster.start_controllers(&[]);
    cluster.kill_usher();

    let everywhere = "tolerations: [{operator: Exists}]";
    cluster.create(&workload("DaemonSet", "agents", "exempt", everywhere));
    cluster.create(&workload("DaemonSet", "unmanaged", "plain", "{}"));
    wait_until("the DaemonSets' pods", || {
        cluster.pods("agents").len() == 8 && cluster.pods("unmanaged").len() == 1
    });
    let as_daemon = |namespace, spec| of_daemon_set(pod(namespace, "p", spec), "a-east");
    cluster.dry_run(&as_daemon("agents", everywhere)).denied(DOWN);
    cluster
        .dry_run_as("manager", &as_daemon("unmanaged", everywhere))
        .denied(DOWN);
    // The controller replaces the affinity, so only a node selector shows that the node is in the pool.
    let tolerating = "tolerations: [{key: dedicated, value: team-a}]";
    cluster
        .dry_run_as("manager", &as_daemon("team-a", tolerating))
        .denied(DOWN);
    let selecting = format!("{{{tolerating}, nodeSelector: {{dedicated: team-a}}}}");
    cluster
        .dry_run_as("manager", &as_daemon("team-a", &selecting))
        .accepted();

    // Its toleration also opens h100, so its selector must keep it to the namespace's own GPU pool.
    let on_gpus = |model: &str| {
        let spec = format!(
            "{{tolerations: [{{key: nvidia.com/gpu, operator: Exists}}], nodeSelector: {{accelerator: {model}}}}}"
        );
        cluster.dry_run_as("manager", &of_daemon_set(pod("default", "p", &spec), model))
    };
    on_gpus("a100").accepted();
    on_gpus("h100").denied(DOWN);

    let mut debug = pod("team-b", "p", &format!("{{{everywhere}, nodeName: a100}}"));
    cluster.dry_run(&debug).denied(DOWN);
    debug["metadata"]["labels"] = json!({"role": "debug"});
    cluster.dry_run(&debug).accepted();

    let mut mirror = pod("team-a", "p", "nodeName: plain");
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "1"});
    cluster.dry_run(&mirror).denied(DOWN);
    cluster.dry_run_as("kubelet", &mirror).accepted();
}

#[test]
fn under_dry_run_rules_alone_every_pod_starts() {
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    cluster.add(
        "Pool gpu {mode: Warn, taints: [{key: nvidia.com/gpu, effect: NoSchedule}], nodeSelector: {matchLabels: {a: b}}, \
        reservedFor: {resources: [nvidia.com/gpu], deviceClasses: [gpu]}}",
    );
    cluster.add("Policy all {mode: Audit, pools: [{name: gpu, optIn: true}], tolerations: {allow: [], maxSeconds: 1}}");
    cluster.start_usher();
    cluster.wait_for_standby();
    cluster.kill_usher();
    let demanding = "{nodeName: any, tolerations: [{operator: Exists}], \
        containers: [{name: c, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]}";
    cluster.dry_run(&pod("default", "p", demanding)).accepted();
}

fn admit_unplaced_waives_the_placement_and_opens_no_other_pool(cluster: &mut Installed) {
    cluster.revive_usher();
    for policy in ["team-a", "team-b", "strict"] {
        cluster
            .patch(
                &format!("{POLICIES}/{policy}"),
                "spec: {whenUnavailable: AdmitUnplaced}",
            )
            .accepted();
    }
    cluster.add(
        "Policy vital {precedence: 1, whenUnavailable: Deny, match: {podSelector: {matchLabels: {vital: 'yes'}}}}",
    );
    cluster.wait_for_standby();
    cluster.wait_until_placed_on("team-a", &["a-east", "a-west"]);
    cluster.kill_usher();

    let outcome = |namespace, spec| cluster.dry_run(&pod(namespace, "p", spec));
    for namespace in ["team-a", "team-b", "strict"] {
        assert_eq!(cluster.open_nodes(&outcome(namespace, "{}").accepted()), ["plain"]);
    }
    let own = outcome("team-a", "tolerations: [{key: dedicated, value: team-a}]");
    assert_eq!(cluster.open_nodes(&own.accepted()), ["a-east", "a-west", "plain"]);
    for (namespace, spec) in [
        ("team-a", "tolerations: [{key: dedicated, value: team-b}]"),
        ("team-a", "tolerations: [{key: dedicated, operator: Exists}]"),
        ("team-a", "nodeName: b-east"),
        // Kubernetes' toleration for it would open h100 too.
        (
            "team-a",
            "containers: [{name: c, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]",
        ),
        ("team-b", "priorityClassName: system-node-critical"),
        (
            "strict",
            "tolerations: [{key: other, operator: Exists, effect: NoSchedule}]",
        ),
        ("batch", "{}"),
    ] {
        outcome(namespace, spec).denied(DOWN);
    }
    let mut vital = pod("team-a", "p", "{}");
    vital["metadata"]["labels"] = json!({"vital": "yes"});
    cluster.dry_run(&vital).denied(DOWN);
}

#[test]
fn forgeries_changed_namespaces_and_later_webhooks_gain_nothing() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "--set namespaceAnnotations=true");
    let _webhook = later_webhook(&cluster);
    let patched_later = |cluster: &Installed, patch: &str| {
        let mut sent = pod("unmanaged", "p", "{}");
        sent["metadata"]["annotations"] = json!({"patch": yaml(patch).to_string()});
        cluster.dry_run(&sent)
    };
    let intrusion = "{op: add, path: /spec/tolerations/-, value: {key: dedicated, value: team-a}}";
    wait_until("the later webhook", || {
        !patched_later(&cluster, "[]").warnings.is_empty()
    });
    patched_later(&cluster, &format!("[{intrusion}]")).denied("pool-not-granted");
    let unlabelling = "{op: remove, path: /metadata/labels}";
    wait_until("the standby policy", || {
        patched_later(&cluster, &format!("[{intrusion}, {unlabelling}]")).codes() == [DOWN]
    });
    let running = path_of(&cluster.create(&pod("unmanaged", "running", "{}")));
    cluster.patch(&running, "metadata: {labels: null}").accepted();
    cluster
        .patch(&running, &format!("[{intrusion}]"))
        .denied("pool-not-granted");
    let on_spot = resubmitted(
        &cluster
            .dry_run(&pod("team-a", "p", "tolerations: [{key: capacity, value: spot}]"))
            .accepted(),
    );
    cluster.kill_usher();

    patched_later(&cluster, "[]").accepted();
    patched_later(&cluster, &format!("[{intrusion}]")).denied(DOWN);
    let mut labelled = intruder();
    labelled["metadata"]["labels"] = json!({SEEN: "true"});
    for failed_closed in [
        cluster.dry_run(&labelled),
        cluster.patch(&running, &format!("[{intrusion}]")),
    ] {
        assert!(
            failed_closed.body.contains("failed calling webhook"),
            "{}",
            failed_closed.body
        );
    }
    // With this record Usher would take the opt-in back, and send the pod elsewhere.
    cluster.dry_run(&on_spot).accepted();
    for record in [
        r#"{"v":1,"tolerations":[T]}"#,
        r#"{"v":1, "toleration\u0073":[T]}"#,
        "[1,[T]]",
    ] {
        let mut forged = on_spot.clone();
        forged["metadata"]["annotations"]["kube-usher.io/added"] =
            json!(record.replace('T', r#"{"key":"capacity","value":"spot"}"#));
        cluster.dry_run(&forged).denied(DOWN);
    }

    let plain_in = |namespace| cluster.dry_run(&pod(namespace, "p", "{}"));
    for (namespace, change) in [
        ("unmanaged", "metadata: {labels: {team: a}}"),
        (
            "trial",
            "metadata: {annotations: {openshift.io/node-selector: zone=east}}",
        ),
    ] {
        cluster
            .patch(
                &format!("/api/v1/namespaces/{namespace}"),
                "metadata: {annotations: {note: harmless}, labels: {cost-centre: '42'}}",
            )
            .accepted();
        wait_until("the API server to know of the label", || {
            cluster
                .get("/api/v1/namespaces?resourceVersion=0&labelSelector=cost-centre")
                .to_string()
                .contains(namespace)
        });
        plain_in(namespace).accepted();
        cluster
            .patch(&format!("/api/v1/namespaces/{namespace}"), change)
            .accepted();
        wait_until("the denial", || plain_in(namespace).body.contains("have changed"));
        plain_in(namespace).denied(DOWN);
    }
    cluster.create_namespace("new", &json!({}));
    cluster.delete(&placement_in("agents")).accepted();
    for namespace in ["new", "agents"] {
        wait_until("the denial", || plain_in(namespace).body.contains("no params found"));
    }
    let report = cluster.wait_until_wrong("namespaces", "unpublished: agents, new");
    assert_eq!(report["namespaces"]["stale"], json!(["trial", "unmanaged"]));
}

#[test]
fn an_api_server_restart_fails_no_pod_while_usher_is_up_and_opens_no_pool_while_it_is_down() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    cluster.stop_api_server();
    cluster.start_api_server();
    let placed = cluster.dry_run(&pod("team-a", "p", "{}")).accepted();
    assert_eq!(cluster.open_nodes(&placed), ["a-east", "a-west"]);

    cluster.kill_usher();
    cluster.stop_api_server();
    cluster.start_api_server();
    wait_until("the standby policy", || {
        assert_ne!(cluster.dry_run(&intruder()).status, 201);
        cluster.dry_run(&resubmitted(&placed)).status == 201
    });
    cluster.dry_run(&intruder()).denied(DOWN);
}

#[test]
fn a_hung_usher_is_waited_for_less_than_five_seconds() {
    let cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    let waits_for_pods = |configuration| -> u64 {
        let all = cluster.get(configuration)["webhooks"].take();
        let fail_open = |hook: &&Value| {
            hook["failurePolicy"] == "Ignore"
                && hook["rules"][0]["resources"][0] == "pods"
                && hook["rules"][0]["operations"][0] == "CREATE"
        };
        items(&all)
            .iter()
            .filter(fail_open)
            .map(|hook| hook["timeoutSeconds"].as_u64().unwrap())
            .sum()
    };
    // A later webhook has the API server call /mutate again.
    assert_eq!(2 * waits_for_pods(MUTATING) + waits_for_pods(VALIDATING), 4);
    assert_eq!(cluster.get(VALIDATING)["webhooks"][0]["timeoutSeconds"], 10);

    cluster.server().process.signal("STOP");
    wait_until("the standby policy", || cluster.dry_run(&intruder()).codes() == [DOWN]);
    wait_until("a pod to start", || {
        cluster.dry_run(&pod("unmanaged", "p", "{}")).status == 201
    });
    cluster.wait_until_wrong("webhook", "does not reach Usher");
}

#[test]
fn a_slow_usher_denies_no_pod_that_a_dead_one_would_admit() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    let unplaced = "spec: {whenUnavailable: AdmitUnplaced}";
    cluster.patch(&format!("{POLICIES}/team-a"), unplaced).accepted();
    cluster.wait_for_standby();
    let abandoned = r#"apiserver_admission_webhook_fail_open_count{name="pods.kube-usher.io""#;
    let given_up = |cluster: &Installed| {
        let page = cluster.request("admin", "GET", "/metrics", &Value::Null).body;
        page.lines().find(|line| line.starts_with(abandoned)).map(str::to_owned)
    };
    let before = given_up(&cluster);
    cluster.server().process.signal("STOP");
    // Usher wakes as soon as the API server has given up on /mutate.
    std::thread::scope(|scope| {
        let sent = scope.spawn(|| cluster.dry_run(&pod("team-a", "p", "{}")));
        wait_until("the call to time out", || given_up(&cluster) != before);
        cluster.server().process.signal("CONT");
        assert_eq!(cluster.open_nodes(&sent.join().unwrap().accepted()), ["plain"]);
    });

    // Nor does one that answers before it has loaded the cluster's state.
    cluster.kill_usher();
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/usher";
    cluster.patch(role, "[{op: remove, path: /rules/0}]").accepted();
    wait_until("the role", || {
        let question = "auth can-i list nodes --as system:serviceaccount:usher-system:usher";
        cluster.kubectl(question, "").code != 0
    });
    let unready = cluster.replica(&format!("127.0.0.1:{}", cluster.webhook_port));
    wait_until("a call that it cannot decide", || {
        cluster.dry_run(&pod("team-a", "p", "{}")).accepted();
        unready.metric(r#"usher_rejected_requests_total{reason="no-state"}"#) > 0.0
    });
    cluster.dry_run(&intruder()).denied(DOWN);
}

fn a_term_that_lists_several_pools_starts_and_so_does_ushers_own_merged_affinity(cluster: &mut Installed) {
    cluster.revive_usher();
    let mut entries = Vec::new();
    for number in 0..21 {
        // This one's selector merges with no other.
        let more = if number == 20 { ", disk: ssd" } else { "" };
        cluster.add(&format!(
            "Pool p{number} {{taints: [{{key: dedicated, value: p{number}, effect: NoSchedule}}], nodeSelector: {{matchLabels: {{pool: p{number}{more}}}}}}}"
        ));
        entries.push(json!({"name": format!("p{number}")}));
    }
    cluster.add(&format!(
        "Policy many {{match: {{namespaces: [unmanaged]}}, pools: {}}}",
        json!(entries)
    ));
    cluster.wait_for_standby();

    let listing = |pools: &str, more: &str| {
        format!("{{matchExpressions: [{{key: pool, operator: In, values: [{pools}]}}{more}]}}")
    };
    let in_zones =
        (0..13).map(|zone| format!("{{matchExpressions: [{{key: zone, operator: In, values: [z{zone}]}}]}}"));
    let placed = [
        listing("p0, p1", ""),
        listing("p0, p20", ", {key: disk, operator: In, values: [ssd]}"),
        in_zones.collect::<Vec<_>>().join(", "),
    ]
    .map(|terms| resubmitted(&cluster.dry_run(&pod("unmanaged", "p", &requiring(&terms))).accepted()));
    assert_eq!(
        placed.each_ref().map(|pod| items(pod.pointer(REQUIRED).unwrap()).len()),
        [1, 1, 26]
    );
    cluster.kill_usher();

    for pod in &placed {
        cluster.dry_run(pod).accepted();
    }
    for pools in ["p0, other", "p0, p20"] {
        let mut wider = placed[0].clone();
        *wider.pointer_mut(REQUIRED).unwrap() = json!([yaml(&listing(pools, ""))]);
        cluster.dry_run(&wider).denied(DOWN);
    }
}
