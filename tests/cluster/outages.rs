//! Faults of the API server and the network, under a steady stream of reviews.

use std::sync::atomic::{AtomicBool, Ordering};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POLICIES},
    peers::Proxy,
    resources::loosen_schemas,
    support::{
        StopOnDrop, codes, items, pod,
        process::{command, file_with},
        server::Server,
        text, wait_until,
    },
};

fn ask(server: &Server, path: &str, pod: &Value) -> Value {
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "kind": {"kind": "Pod"}, "operation": "CREATE", "namespace": pod["metadata"]["namespace"], "object": pod,
    }});
    server.post(path, &review.to_string()).json()["response"].take()
}

fn denial(server: &Server, pod: &Value) -> String {
    codes(text(&ask(server, "/validate", pod)["status"]["message"])).join(",")
}

/// Runs the fault while reviews keep coming, each of which must get its right answer.
fn under_load(cluster: &mut Installed, fault: impl FnOnce(&mut Installed, &Server)) {
    let (server, is_over) = (cluster.server.take().unwrap(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::SeqCst) {
                let patch = STANDARD
                    .decode(text(&ask(&server, "/mutate", &pod("team-a", "p", "{}"))["patch"]))
                    .unwrap();
                assert!(String::from_utf8(patch).unwrap().contains(r#""values":["team-a"]"#));
                assert_eq!(
                    denial(
                        &server,
                        &pod("unmanaged", "p", "tolerations: [{key: dedicated, value: team-a}]")
                    ),
                    "pool-not-granted"
                );
                // This paces the load, and waits for nothing.
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        });
        let _stop = StopOnDrop(&is_over);
        fault(cluster, &server);
    });
    cluster.server = Some(server);
}

fn move_team_b(cluster: &Installed, pool: &str) {
    cluster
        .patch(
            &format!("{POLICIES}/team-b"),
            &format!("spec: {{pools: [{{name: {pool}}}]}}"),
        )
        .accepted();
}

#[test]
fn it_serves_its_last_state_while_the_api_server_is_away_and_then_catches_up() {
    let mut cluster = Installed::example();
    under_load(&mut cluster, |cluster, server| {
        cluster.stop_api_server();
        wait_until("the watches to break", || {
            server.process.log().contains("the watch broke")
        });
        assert_eq!(server.get("/readyz").status, 200);
        assert_eq!(denial(server, &pod("unheard-of", "p", "{}")), "lookup-failed");
        cluster.start_api_server();
        move_team_b(cluster, "spot");
        cluster.wait_until_placed_on("team-b", &["spot"]);

        loosen_schemas(cluster);
        cluster
            .patch(&format!("{POLICIES}/team-a"), "spec: {pools: 7}")
            .accepted();
        move_team_b(cluster, "team-b");
        cluster.wait_until_placed_on("team-b", &["b-east"]);
    });
}

#[test]
fn it_notices_a_silent_connection_steps_aside_and_recovers_unaided() {
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    let proxy = Proxy::before(cluster.port);
    cluster.api_port = proxy.listener.port;
    cluster.add_example();
    cluster.start_usher();
    under_load(&mut cluster, |cluster, server| {
        proxy.set_stalled(true);
        move_team_b(cluster, "spot");
        cluster.create_namespace("unheard-of", &json!({}));
        let response = cluster.dry_run(&pod("unheard-of", "p", "{}"));
        response.denied("lookup-failed");
        let retry_after = &response.json()["details"]["retryAfterSeconds"];
        assert_eq!((response.status, retry_after), (503, &json!(1)));
        // A healthy watch hears from the API server every 15 s.
        let staleness = || server.metric(r#"usher_watch_staleness_seconds{resource="placementpolicies"}"#);
        wait_until("staleness to show", || staleness() > 25.0);
        assert_eq!(server.get("/readyz").status, 200);
        wait_until("it to step aside", || {
            server.get("/readyz").body == "cut off from the API server\n"
        });
        assert!(server.post("/validate", "").closes);
        proxy.set_stalled(false);
        server.wait_until_ready();
        cluster.wait_until_placed_on("team-b", &["spot"]);
        assert!(staleness() < 25.0);
    });
}

#[test]
fn an_expired_watch_is_listed_again() {
    // With no watch cache, a watch that starts before etcd's last compaction is told that it is gone.
    let mut cluster = Installed::chart_only(ControlPlane::start(&["--watch-cache=false"]), "");
    cluster.add_example();
    cluster.start_usher();
    under_load(&mut cluster, |cluster, server| {
        wait_until("a watch to expire", || {
            let latest = cluster.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "generateName": "c"}}));
            let compaction = json!({"revision": latest["metadata"]["resourceVersion"]}).to_string();
            assert_eq!(
                cluster
                    .client
                    .send(
                        "POST",
                        &format!("{}/v3/kv/compaction", cluster.etcd_url),
                        &[],
                        &compaction
                    )
                    .unwrap()
                    .status,
                200
            );
            server
                .process
                .log()
                .lines()
                .any(|line| line.contains("the watch expired") && line.contains("placementpolicies"))
        });
        move_team_b(cluster, "spot");
        cluster.wait_until_placed_on("team-b", &["spot"]);
    });
}

#[test]
fn with_no_crds_it_is_unready_and_until_its_caches_are_filled_it_admits_nothing() {
    let plane = ControlPlane::start(&[]);
    let [certificate, key, kubeconfig] = [
        plane.folder.path().join("tls.crt"),
        plane.folder.path().join("tls.key"),
        plane.kubeconfig("admin", plane.port),
    ];
    let server = Server::with_flags(&format!(
        "--tls-cert {} --tls-key {} --kubeconfig {}",
        certificate.display(),
        key.display(),
        kubeconfig.display()
    ));
    wait_until("the complaint", || {
        server.process.log().contains("CRDs are not installed")
    });
    assert_eq!((server.get("/livez").status, server.get("/readyz").status), (200, 503));
    assert_eq!(denial(&server, &pod("default", "p", "{}")), "lookup-failed");
    assert_eq!(denial(&server, &pod("kube-system", "p", "{}")), "");
    plane.install_crds();
    server.wait_until_ready();
    assert_eq!(denial(&server, &pod("default", "p", "{}")), "");

    let errors = || server.process.log().matches("this replica is not ready").count();
    let before = errors();
    let crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/placementpools.kube-usher.io";
    plane.delete(crd).accepted();
    wait_until("it to notice", || {
        server.get("/readyz").body == "Usher's CRDs are not installed\n"
    });
    wait_until("it to say so", || errors() > before);
    plane.install_crds();
    server.wait_until_ready();
}

#[test]
fn a_claim_that_is_not_utf_8_spoils_no_listing() {
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    if plane.skips_claims("the whole test") {
        return;
    }
    let config = json!([{"opaque": {"driver": "example.com", "parameters": {"a": "#"}}}]);
    let claim = json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": {"name": "c"},
        "spec": {"devices": {"config": config}}});
    let file = file_with(
        claim
            .to_string()
            .bytes()
            .map(|byte| if byte == b'#' { 0xFF } else { byte })
            .collect::<Vec<_>>(),
    );
    let claims = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";
    // What kubectl prints here is no text either.
    let kubectl = |arguments: &[&str]| {
        let kubeconfig = plane.kubeconfig("admin", plane.port);
        command("kubectl")
            .arg("--kubeconfig")
            .arg(kubeconfig)
            .args(arguments)
            .output()
            .unwrap()
    };
    assert!(
        kubectl(&["create", "--raw", claims, "-f", file.path().to_str().unwrap()])
            .status
            .success()
    );
    assert!(kubectl(&["get", "--raw", claims]).stdout.contains(&0xFF));
    plane.usher("discover", "").succeeded();
}

#[test]
fn trouble_with_the_claims_api_matters_only_where_a_device_class_is_reserved() {
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/usher";
    let of_claims = items(&cluster.get(role)["rules"])
        .iter()
        .position(|rule| rule["apiGroups"][0] == "resource.k8s.io");
    cluster
        .patch(role, &format!("[{{op: remove, path: /rules/{}}}]", of_claims.unwrap()))
        .accepted();
    cluster.start_usher();
    let with_claim = pod("default", "p", "resourceClaims: [{name: a, resourceClaimName: a}]");
    assert_eq!(denial(cluster.server(), &with_claim), "");

    cluster.add_example();
    cluster.wait_until_placed_on("team-b", &["b-east"]);
    assert_eq!(denial(cluster.server(), &with_claim), "lookup-failed");
    wait_until("the warning", || {
        cluster.server().process.log().contains("cannot be decided in full")
    });

    let newcomer = cluster.replica("127.0.0.1:0");
    wait_until("its complaint", || newcomer.process.log().contains("resourceclaims"));
    wait_until("its certificate", || {
        newcomer.process.log().contains("issued a serving certificate")
    });
    assert_eq!(newcomer.get("/readyz").body, "the cluster's state is not loaded yet\n");
}
