//! What a tenant can read of standby, and what nobody but Usher can write.

use serde_json::{Value, json};

use super::harness::{DOWN, intruder, placement_in};
use crate::{
    control_plane::ControlPlane,
    installed::{Installed, NAMESPACE, VALIDATING},
    scenarios::run_each,
    support::{each, items, pod, wait_until},
};

const ONLY_USHER: &str = "usher-only";

fn bind_tenant(cluster: &Installed, role: &str, namespace: &str) {
    let command = format!("create rolebinding {role} --clusterrole {role} --user tenant -n {namespace}");
    cluster.kubectl(&command, "").succeeded();
    wait_until("the role", || {
        cluster
            .request("tenant", "GET", &placement_in(namespace), &Value::Null)
            .status
            == 200
    });
}

#[test]
fn what_the_roles_allow() {
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), "");
    cluster.start_controllers(&["--controllers=clusterrole-aggregation"]);
    run_each!(
        &cluster,
        [
            a_viewer_learns_its_own_pools_and_limits_and_nothing_of_other_tenants,
            the_role_reaches_no_policy_and_no_other_binding_or_lease,
        ]
    );
}

fn a_viewer_learns_its_own_pools_and_limits_and_nothing_of_other_tenants(cluster: &Installed) {
    let as_viewer = |namespace, flags| {
        cluster.kubectl(
            &format!("get namespaceplacement -n {namespace} --as tenant {flags}"),
            "",
        )
    };
    for (namespace, shown) in [
        (
            "team-a",
            &[
                "team-a, a100 (for nvidia.com/gpu)",
                "spot (tolerate capacity=spot:NoSchedule)",
            ][..],
        ),
        (
            "strict",
            &["other tolerations: maintenance", "tolerationSeconds up to 60"],
        ),
    ] {
        bind_tenant(cluster, "view", namespace);
        let table = as_viewer(namespace, "").succeeded().stdout;
        assert!(shown.iter().all(|part| table.contains(part)), "{table}");
        let whole = as_viewer(namespace, "-o yaml").succeeded().stdout;
        for foreign in ["team-b", "ml-", "vendor", "batch", "trial", "agents", "tenant-"] {
            assert!(!whole.contains(foreign), "{foreign} is in {whole}");
        }
    }
    assert!(as_viewer("team-b", "").stderr.contains("Forbidden"));
    let pools = cluster.get(&placement_in("team-a"))["spec"]["policies"][0]["pools"].take();
    assert_eq!(each(items(&pools), "/name"), ["team-a", "a100", "spot"]);
    assert_eq!(pools[2]["optInWith"][0]["key"], "capacity");
}

#[test]
fn no_tenant_can_write_a_placement_in_any_namespace() {
    let trial = "--set-json webhook.namespaceSelector={\"matchExpressions\":[{\"key\":\"kubernetes.io/metadata.name\",\"operator\":\"In\",\"values\":[\"team-a\",\"unmanaged\",\"kube-public\",\"default\",\"kube-system\"]}]}";
    let mut cluster = Installed::standing_by(ControlPlane::start(&[]), trial);
    cluster.start_controllers(&["--controllers=garbagecollector"]);
    // Usher acts only in the selected namespaces that are not exempt, whether it is up or down.
    let assert_scope = |cluster: &Installed, code| {
        cluster.dry_run(&intruder()).denied(code);
        for namespace in ["team-b", "kube-system"] {
            let admitted = cluster
                .dry_run(&pod(namespace, "p", "tolerations: [{operator: Exists}]"))
                .accepted();
            assert!(admitted["metadata"]["labels"].is_null());
        }
    };
    assert_scope(&cluster, "pool-not-granted");
    cluster.kill_usher();
    assert_scope(&cluster, DOWN);

    let exempting = json!({"spec": {"standby": {"exempt": [{"senders": ["Other"], "selectors": []}]}}});
    for namespace in ["unmanaged", "team-b", "kube-system"] {
        bind_tenant(&cluster, "cluster-admin", namespace);
        let path = placement_in(namespace);
        for manager in ["kubectl", "usher"] {
            cluster
                .request("tenant", "PATCH", &format!("{path}?fieldManager={manager}"), &exempting)
                .denied(ONLY_USHER);
        }
        cluster.patch(&path, &exempting.to_string()).denied(ONLY_USHER);

        let mut forged = cluster.get(&path);
        json_patch::merge(&mut forged, &exempting);
        forged["metadata"] = json!({"name": "usher"});
        // The garbage collector must be able to finish this kind of deletion.
        cluster
            .request("tenant", "DELETE", &path, &json!({"propagationPolicy": "Foreground"}))
            .accepted();
        wait_until("the deletion", || !cluster.exists(&path));
        let collection = format!("{}?fieldManager=usher", path.trim_end_matches("/usher"));
        cluster
            .request("tenant", "POST", &collection, &forged)
            .denied(ONLY_USHER);
    }
}

fn the_role_reaches_no_policy_and_no_other_binding_or_lease(cluster: &Installed) {
    let may = |action: &str| {
        let question = format!("auth can-i {action} -n {NAMESPACE} --as system:serviceaccount:{NAMESPACE}:usher");
        cluster.kubectl(&question, "").stdout == "yes\n"
    };
    wait_until("the role", || {
        may("create validatingadmissionpolicybindings/usher-standby") && may("patch leases/usher")
    });
    for forbidden in [
        "patch validatingadmissionpolicies/usher-standby",
        "create validatingadmissionpolicybindings",
        "patch validatingadmissionpolicybindings/usher-namespaceplacements",
        "patch leases/other",
        "create pods",
    ] {
        assert!(!may(forbidden), "{forbidden}");
    }
    let policy = cluster.get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/usher-standby");
    let of_webhook = &cluster.get(VALIDATING)["webhooks"][0]["namespaceSelector"];
    assert_eq!(&policy["spec"]["matchConstraints"]["namespaceSelector"], of_webhook);
}
