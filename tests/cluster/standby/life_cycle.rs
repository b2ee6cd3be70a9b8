//! Installing standby, its emergency switch, switching it off, and uninstalling.

use serde_json::json;

use super::harness::{BINDING, DOWN, LEASE, PLACE, intruder, placement_in};
use crate::{
    control_plane::{ControlPlane, free_port},
    installed::{Installed, MUTATING, NAMESPACE, VALIDATING},
    peers::Balancer,
    support::{each, items, pod, server::Server, wait_until},
};

const ALL: &str = "/apis/kube-usher.io/v1alpha1/namespaceplacements";

const POLICY: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/usher-standby";

/// The policy owns the Lease, so the garbage collector has then dealt with the policy's deletion.
fn wait_until_collected(cluster: &Installed) {
    wait_until("the garbage collector", || !cluster.exists(LEASE));
}

#[test]
fn an_install_that_never_starts_blocks_no_pod_and_a_replica_needs_no_placement() {
    let plane = ControlPlane::with_mutating_policies();
    let flags = plane.as_ref().map_or("", |_| PLACE);
    let mut cluster = Installed::chart_only(plane.unwrap_or_else(|| ControlPlane::start(&[])), flags);
    cluster.add_example();
    cluster.wait_until_wrong("standby", "nothing guards the pools");
    cluster.wait_until_wrong("certificates", "holds no certificate");
    cluster.dry_run(&intruder()).accepted();
    cluster.dry_run(&pod("team-a", "p", "{}")).accepted();

    cluster.start_usher();
    cluster.wait_for_standby();
    cluster.kill_usher();
    cluster.kubectl("delete namespaceplacements --all -A", "").succeeded();
    wait_until("the objects to be gone", || {
        cluster.dry_run(&pod("unmanaged", "p", "{}")).status != 201
    });
    cluster.create(&pod(NAMESPACE, "replica", "{}"));
    cluster.start_usher();
    wait_until("the objects to return", || cluster.exists(&placement_in("unmanaged")));
}

#[test]
fn the_deleted_binding_stays_deleted_until_the_api_server_reaches_usher_again() {
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    cluster.add_example();
    let service = Balancer::on(cluster.webhook_port);
    cluster.server = Some(cluster.replica("127.0.0.1:0"));
    service.send_to(&[cluster.server().address.port()]);
    cluster.wait_for_standby();

    service.send_to(&[]);
    wait_until("the outage", || {
        cluster.dry_run(&pod("team-a", "p", "{}")).codes() == [DOWN]
    });
    cluster.delete(BINDING).accepted();
    wait_until("every pod to start", || {
        cluster.dry_run(&pod("team-a", "p", "{}")).status == 201
    });
    let refused = service.connections();
    wait_until("the leader to try several times", || {
        service.connections() > refused + 8
    });
    let metrics = ["usher_standby_leader", "usher_standby_reachable", "usher_standby_ready"];
    assert_eq!(
        metrics.map(|series| cluster.server().metric(series).to_string()),
        ["1", "0", "0"]
    );
    assert!(!cluster.exists(BINDING));

    service.send_to(&[cluster.server().address.port()]);
    cluster.wait_for_standby();
}

#[test]
fn switching_off_and_uninstalling_need_no_replica() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    cluster.start_controllers(&["--controllers=garbagecollector"]);
    cluster.kill_usher();
    cluster.upgrade("--set standby.enabled=false");
    wait_until_collected(&cluster);
    let plain = pod("unmanaged", "p", "{}");
    wait_until("an outage as without standby", || {
        cluster.dry_run(&plain).body.contains("failed calling webhook")
    });
    let webhooks = [MUTATING, VALIDATING].map(|configuration| cluster.get(configuration)["webhooks"].take());
    assert_eq!(webhooks.each_ref().map(|all| items(all).len()), [3, 8]);
    cluster.wait_until_wrong("webhook", "does not reach Usher");
    cluster
        .patch(&placement_in("unmanaged"), "spec: {standby: {guarded: []}}")
        .denied("usher-only");

    cluster.start_usher();
    let admitted = cluster.dry_run(&pod("team-a", "p", "nodeName: a-east")).accepted();
    assert_eq!(cluster.open_nodes(&admitted), ["a-east", "a-west"]);
    let report = cluster.usher("status -o json", "").succeeded().json();
    assert_eq!(
        each(items(&report["checks"]), "/name"),
        ["webhook", "certificates", "standby", "workloads"]
    );

    cluster.server = None;
    cluster.upgrade("");
    cluster.start_usher();
    cluster.wait_for_standby();
    cluster.kill_usher();
    cluster.helm(&format!("uninstall usher -n {NAMESPACE}")).succeeded();
    wait_until("a working cluster", || cluster.dry_run(&intruder()).status == 201);
    wait_until_collected(&cluster);
    cluster.wait_until_wrong("webhook", "install or upgrade the chart");
}

#[test]
fn once_ready_it_guards_after_a_new_policy_or_a_reinstall_with_no_replica_and_goes_with_the_crd() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    cluster.start_controllers(&["--controllers=garbagecollector"]);
    cluster.kill_usher();
    let assert_guarded = |cluster: &Installed| {
        wait_until("the new policy", || cluster.dry_run(&intruder()).codes() == [DOWN]);
        cluster.dry_run(&pod("team-a", "p", "{}")).denied(DOWN);
        cluster.dry_run(&pod("unmanaged", "p", "{}")).accepted();
    };

    let mut policy = cluster.get(POLICY);
    cluster.delete(POLICY).accepted();
    wait_until_collected(&cluster);
    wait_until("the policy to go", || cluster.dry_run(&intruder()).status == 201);
    policy["metadata"] = json!({"name": "usher-standby"});
    cluster.create(&policy);
    assert_guarded(&cluster);

    cluster.helm(&format!("uninstall usher -n {NAMESPACE}")).succeeded();
    cluster.delete(POLICY);
    wait_until("a working cluster", || cluster.dry_run(&intruder()).status == 201);
    // What is written now would decide after the reinstall.
    cluster
        .patch(&placement_in("unmanaged"), "spec: {standby: {guarded: []}}")
        .denied("usher-only");
    cluster.upgrade("");
    assert_guarded(&cluster);

    cluster
        .kubectl("delete crd namespaceplacements.kube-usher.io", "")
        .succeeded();
    wait_until("the binding to go", || !cluster.exists(BINDING));
    cluster.wait_until_wrong("standby", "CRD does not exist");
    cluster.upgrade("");
    cluster.start_usher();
    cluster.wait_for_standby();
    assert_eq!(items(&cluster.get(ALL)["items"]).len(), 14);
}

#[test]
fn a_replica_without_the_flag_places_and_validates_and_status_says_what_that_risks() {
    let cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    cluster.add_example();
    // The recipe for running outside the cluster, with an administrator's credentials.
    let outside = |more: &str| {
        let kubeconfig = cluster.kubeconfig("admin", cluster.port);
        let flags = format!(
            "--exempt-namespace {NAMESPACE} --ca-secret {NAMESPACE}/usher-ca --webhook-configuration usher \
            --dns-name 127.0.0.1 --kubeconfig {} {more}",
            kubeconfig.display()
        );
        Server::start(flags.split_whitespace(), &format!("127.0.0.1:{}", cluster.webhook_port))
    };
    let plain = outside("");
    wait_until("validation", || {
        cluster.dry_run(&intruder()).codes() == ["pool-not-granted"]
    });
    cluster.wait_until_placed_on("team-a", &["a-east", "a-west"]);
    cluster.wait_until_wrong(
        "standby",
        "nothing guards the pools in an outage; a replica with --standby usher-system/usher",
    );
    assert!(plain.get("/metrics").body.contains("usher_standby_ready 0"));
    assert!(!cluster.exists(LEASE));

    drop(plain);
    let _standby = outside(&format!("--standby {NAMESPACE}/usher"));
    cluster.wait_for_standby();
}

#[test]
fn status_tells_a_certificate_that_the_api_server_does_not_trust() {
    let cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    let [certificate, key] = ["tls.crt", "tls.key"].map(|name| cluster.folder.path().join(name));
    let port = free_port();
    let flags = format!(
        "--from examples/quickstart/cluster.yaml --tls-cert {} --tls-key {}",
        certificate.display(),
        key.display()
    );
    let _stranger = Server::start(flags.split_whitespace(), &format!("127.0.0.1:{port}"));
    let url = json!(format!("https://127.0.0.1:{port}/mutate"));
    cluster
        .patch(
            MUTATING,
            &format!("[{{op: replace, path: /webhooks/3/clientConfig/url, value: {url}}}]"),
        )
        .accepted();
    cluster.wait_until_wrong("certificates", "handshake fails");
    cluster.wait_until_wrong("webhook", "x509");
    cluster
        .usher("status --from examples/quickstart/cluster.yaml", "")
        .could_not_run(&["leave out --from"]);
}

#[test]
fn the_commands_learn_the_exempt_namespaces_and_the_annotations_switch() {
    let cluster = Installed::chart_only(
        ControlPlane::start(&[]),
        "--set exemptNamespaces={vendor},namespaceAnnotations=true",
    );
    cluster.add_example();
    cluster.create_namespace(
        "legacy",
        &json!({"scheduler.alpha.kubernetes.io/node-selector": "zone=east"}),
    );
    let check = |flags: &str, namespace, spec| {
        cluster.usher(&format!("check - {flags}"), &pod(namespace, "p", spec).to_string())
    };
    let intruding = "tolerations: [{key: dedicated, value: team-a}]";
    check("", "vendor", intruding).succeeded();
    assert!(check("", "unmanaged", intruding).stdout.contains("pool-not-granted"));
    check("--exempt-namespace unmanaged", "unmanaged", intruding).succeeded();
    assert!(
        check("", "legacy", "nodeSelector: {zone: west}")
            .stdout
            .contains("conflicting-affinity")
    );

    // Someone who may read the state but not the installation still has the flags.
    let reading = "create clusterrolebinding reader --clusterrole usher --user tenant";
    cluster.kubectl(reading, "").succeeded();
    let as_reader = format!("--kubeconfig {}", cluster.kubeconfig("tenant", cluster.port).display());
    wait_until("the role", || {
        check(&as_reader, "vendor", intruding)
            .stdout
            .contains("pool-not-granted")
    });
    assert!(
        check(&as_reader, "vendor", intruding)
            .stderr
            .contains("for the exempt namespaces")
    );
    let with_flags = check(&format!("{as_reader} --exempt-namespace vendor"), "vendor", intruding).succeeded();
    assert!(!with_flags.stderr.contains("for the exempt namespaces"));
}
