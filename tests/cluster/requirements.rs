//! The two recipes for pools that require a runtime class and a scheduler.

use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POOLS},
    standby::harness::{DOWN, placement_in, resubmitted},
    support::{pod, wait_until, workload},
};

fn with_recipe(name: &str, namespace: &str) -> Installed {
    let mut cluster = Installed::chart_only(ControlPlane::start(&[]), "");
    cluster
        .kubectl(&format!("apply --server-side -f examples/{name}/cluster.yaml"), "")
        .succeeded();
    cluster.revive_usher();
    assert!(
        cluster
            .get(&placement_in(namespace))
            .to_string()
            .contains("with runtimeClassName")
    );
    let denied = cluster.kubectl(&format!("create -f examples/{name}/denied.yaml"), "");
    assert!(
        denied.stdout.is_empty() && denied.stderr.lines().all(|line| line.contains("[requirement-not-met]")),
        "{}",
        denied.stderr
    );
    cluster
}

#[test]
fn ci_pods_run_sandboxed_as_check_predicts_and_wait_in_an_outage() {
    let mut cluster = with_recipe("sandboxed-ci", "ci");
    cluster.start_scheduler();
    cluster.start_controllers(&[]);
    for how in ["", "", "--server-side"] {
        cluster
            .kubectl(&format!("apply {how} -f examples/sandboxed-ci/allowed.yaml"), "")
            .succeeded();
    }
    let stored = cluster.get("/api/v1/namespaces/ci/pods/build");
    assert_eq!(cluster.scheduled(&stored).as_deref(), Some("sandbox-1"));
    assert_eq!(
        [
            &stored["spec"]["runtimeClassName"],
            &stored["spec"]["overhead"]["memory"]
        ],
        ["gvisor", "50Mi"]
    );
    let predicted = &cluster
        .usher("check -o json examples/sandboxed-ci/allowed.yaml", "")
        .json()["results"][0]["podSpec"];
    for field in [
        "runtimeClassName",
        "overhead",
        "nodeSelector",
        "tolerations",
        "affinity",
    ] {
        // Kubernetes keeps the class's spelling of a toleration, in which the operator may be left out.
        let spelt = |spec: &Value| {
            {
                let mut value = spec[field].clone();
                value.sort_all_objects();
                value
            }
            .to_string()
            .replace(r#""operator":"Equal","#, "")
        };
        assert_eq!(spelt(predicted), spelt(&stored["spec"]), "{field}");
    }

    cluster.create(&workload("DaemonSet", "ci", "agent", "{}"));
    let is_sandboxed =
        |pod: &Value| pod["spec"]["nodeName"] == "sandbox-1" && pod["spec"]["runtimeClassName"] == "gvisor";
    wait_until("the DaemonSet's pod", || {
        cluster.pods("ci").iter().filter(|pod| is_sandboxed(pod)).count() == 2
    });

    let placed = resubmitted(&cluster.dry_run(&pod("ci", "copy", "{}")).accepted());
    let mut moved = placed.clone();
    moved["metadata"]["namespace"] = json!("default");
    let restored = cluster.dry_run(&moved).accepted()["spec"].to_string();
    assert!(
        !restored.contains("gvisor") && !restored.contains("overhead"),
        "{restored}"
    );

    cluster.kill_usher();
    cluster.dry_run(&placed).accepted();
    let mut stripped = placed.clone();
    json_patch::merge(
        &mut stripped,
        &json!({"spec": {"runtimeClassName": null, "overhead": null}}),
    );
    cluster.dry_run(&stripped).denied(DOWN);
}

#[test]
fn gpu_pods_wait_for_their_own_scheduler_and_a_missing_class_is_told() {
    let mut cluster = with_recipe("gpu-scheduler", "ml");
    cluster.start_scheduler();
    cluster
        .kubectl("apply -f examples/gpu-scheduler/allowed.yaml", "")
        .succeeded();
    let [train, tracker] = ["train", "tracker"].map(|name| format!("/api/v1/namespaces/ml/pods/{name}"));
    assert_eq!(cluster.scheduled(&cluster.get(&tracker)).as_deref(), Some("general-1"));
    let stored = cluster.get(&train);
    assert_eq!(
        [
            &stored["spec"]["runtimeClassName"],
            &stored["spec"]["schedulerName"],
            &stored["spec"]["nodeName"]
        ],
        [&json!("nvidia"), &json!("kai-scheduler"), &Value::Null]
    );
    cluster.start_scheduler_named("kai-scheduler");
    assert_eq!(cluster.scheduled(&stored).as_deref(), Some("gpu-1"));

    let warned = cluster.kubectl(
        r#"patch placementpool gpu --type merge -p {"spec":{"requires":{"runtimeClassName":"absent"}}}"#,
        "",
    );
    assert!(warned.stderr.contains("no such RuntimeClass"), "{}", warned.stderr);
    wait_until("the status", || {
        cluster.get(&format!("{POOLS}/gpu"))["status"]["conditions"][0]["reason"] == "MissingRuntimeClass"
    });
}
