//! Pod creation, from the API server to the scheduler's choice.

use std::fs;

use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    installed::{Installed, POLICIES, POOLS},
    scenarios::run_each,
    support::{cases::Case, items, pod, wait_until, yaml},
};

#[test]
fn on_the_example_cluster() {
    let mut cluster = Installed::example();
    cluster.start_scheduler();
    run_each!(
        &cluster,
        [
            every_case_gives_its_outcome_and_is_bound_where_expected,
            a_toleration_alone_lets_pods_stray_and_usher_does_not,
            what_is_created_just_before_its_pod_is_found_and_a_missing_claim_is_denied,
            // These change what later pods get.
            mirror_pods_runtime_classes_and_the_global_default_priority,
            changes_take_effect_without_a_restart,
        ]
    );
}

fn every_case_gives_its_outcome_and_is_bound_where_expected(cluster: &Installed) {
    for case in Case::all() {
        let uses_claims = !case.pod()["spec"]["resourceClaims"].is_null();
        if uses_claims && cluster.skips_claims(&case.name) {
            continue;
        }
        let response = cluster.try_create(&case.pod());
        if let Some(code) = &case.denied {
            response.denied(code);
            continue;
        }
        let (stored, mut expected) = (response.accepted(), case.nodes.clone().unwrap());
        expected.sort();
        case.assert_admitted(&stored["spec"], response.warnings.len());
        assert_eq!(cluster.open_nodes(&stored), expected, "{}", case.name);
        if !uses_claims {
            assert!(expected.contains(&cluster.scheduled(&stored).unwrap()), "{}", case.name);
        }
    }
}

fn a_toleration_alone_lets_pods_stray_and_usher_does_not(cluster: &Installed) {
    let strays = |namespace| {
        let spec = "{tolerations: [{key: dedicated, value: team-a}], containers: [{name: c, image: app, resources: {requests: {cpu: 1}}}]}";
        let pods: Vec<_> = (0..50)
            .map(|number| cluster.create(&pod(namespace, &format!("p{number}"), spec)))
            .collect();
        pods.iter()
            .filter(|pod| !cluster.scheduled(pod).unwrap().starts_with("a-"))
            .count()
    };
    // Usher leaves kube-system alone, so its pods have only the toleration.
    assert!(strays("kube-system") > 0);
    assert_eq!(strays("team-a"), 0);
}

fn changes_take_effect_without_a_restart(cluster: &Installed) {
    cluster
        .patch("/api/v1/namespaces/unmanaged", "metadata: {labels: {team: a}}")
        .accepted();
    cluster.wait_until_placed_on("unmanaged", &["a-east", "a-west"]);
    cluster
        .patch(
            &format!("{POOLS}/team-a"),
            "spec: {nodeSelector: {matchLabels: {zone: west}}}",
        )
        .accepted();
    cluster.wait_until_placed_on("unmanaged", &["a-west"]);
    cluster
        .patch(&format!("{POLICIES}/team-a"), "spec: {pools: [{name: spot}]}")
        .accepted();
    cluster.wait_until_placed_on("unmanaged", &["spot"]);
    cluster.delete(&format!("{POLICIES}/team-a")).accepted();
    cluster.wait_until_placed_on("unmanaged", &["plain"]);
}

#[test]
fn modes_decide_whether_a_finding_denies_warns_or_is_only_recorded() {
    let folder = tempfile::TempDir::new().unwrap();
    let (policy, log) = (folder.path().join("policy.yaml"), folder.path().join("audit.log"));
    fs::write(&policy, "---\n{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata, verbs: [create], resources: [{resources: [pods]}]}]}").unwrap();
    let flags = [
        format!("--audit-policy-file={}", policy.display()),
        format!("--audit-log-path={}", log.display()),
    ];
    let mut cluster = Installed::chart_only(ControlPlane::start(&[&flags[0], &flags[1]]), "");
    cluster.add_example();
    cluster.start_usher();

    let foreign = pod("unmanaged", "p", "tolerations: [{key: dedicated, value: team-b}]");
    let broad = pod("team-a", "p", "tolerations: [{operator: Exists, effect: NoExecute}]");
    for (path, sent, code) in [
        (format!("{POOLS}/team-b"), foreign, "pool-not-granted"),
        (format!("{POLICIES}/team-a"), broad, "broad-toleration"),
    ] {
        cluster.dry_run(&sent).denied(code);
        cluster.patch(&path, "spec: {mode: Warn}").accepted();
        wait_until("a warning", || cluster.dry_run(&sent).warnings.concat().contains(code));
        assert_eq!(cluster.dry_run(&sent).accepted()["spec"]["affinity"], Value::Null);
        cluster.patch(&path, "spec: {mode: Audit}").accepted();
        wait_until("silence", || {
            !cluster.dry_run(&sent).warnings.concat().contains("Enforce would")
        });
        assert!(
            cluster
                .server()
                .metric(&format!(r#"usher_violations_total{{code="{code}",mode="Audit"}}"#))
                > 0.0
        );
        let annotation = format!(r#""pods.kube-usher.io/would-deny":"{code}""#);
        wait_until("the audit annotation", || {
            fs::read_to_string(&log).unwrap().contains(&annotation)
        });
    }
}

fn mirror_pods_runtime_classes_and_the_global_default_priority(cluster: &Installed) {
    let mut mirror = pod(
        "team-a",
        "static",
        "{nodeName: plain, tolerations: [{operator: Exists}]}",
    );
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "hash"});
    cluster.try_create(&mirror).denied("broad-toleration");
    let stored = cluster
        .request("kubelet", "POST", "/api/v1/namespaces/team-a/pods", &mirror)
        .accepted();
    assert_eq!(stored["spec"]["affinity"], Value::Null);

    for (name, scheduling) in [
        (
            "sandbox",
            "{nodeSelector: {zone: east}, tolerations: [{key: sandbox, effect: NoSchedule}]}",
        ),
        ("foreign", "{tolerations: [{key: dedicated, value: team-b}]}"),
    ] {
        cluster.create(&yaml(&format!("{{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {{name: {name}}}, handler: h, scheduling: {scheduling}}}")));
    }
    cluster.create(&pod("strict", "passes-the-allow-list", "runtimeClassName: sandbox"));
    assert_eq!(
        cluster.open_nodes(&cluster.create(&pod("team-a", "p", "runtimeClassName: sandbox"))),
        ["a-east"]
    );
    cluster
        .try_create(&pod("team-a", "q", "runtimeClassName: foreign"))
        .denied("pool-not-granted");

    cluster.create(&yaml("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: everyone}, value: 7, globalDefault: true}"));
    let spec_in = |namespace, spec| cluster.dry_run(&pod(namespace, "q", spec)).json()["spec"].take();
    wait_until("the global default", || {
        spec_in("unmanaged", "{}")["priority"] == 7 && spec_in("team-b", "{}")["priority"] == 100
    });
    assert_eq!(spec_in("team-b", "{}")["preemptionPolicy"], "Never");
    assert_eq!(spec_in("team-b", "priorityClassName: tenant-high")["priority"], 1000);
}

fn what_is_created_just_before_its_pod_is_found_and_a_missing_claim_is_denied(cluster: &Installed) {
    let has_claims = !cluster.skips_claims("the look-up of a claim");
    for namespace in (0..20).map(|number| format!("ml-{number}")) {
        cluster.create_namespace(&namespace, &json!({}));
        let spec = if has_claims {
            let claim = format!(
                "{{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {{name: c, namespace: {namespace}}}, \
                spec: {{devices: {{requests: [{{name: r, exactly: {{deviceClassName: gpu.nvidia.com}}}}]}}}}}}"
            );
            cluster.create(&yaml(&claim));
            "resourceClaims: [{name: r, resourceClaimName: c}]"
        } else {
            "containers: [{name: c, image: app, resources: {limits: {nvidia.com/mig-1g.5gb: 1}}}]"
        };
        assert_eq!(
            cluster.open_nodes(&cluster.create(&pod(&namespace, "p", spec))),
            ["a100"]
        );
    }
    if has_claims {
        cluster
            .try_create(&pod(
                "team-a",
                "p",
                "resourceClaims: [{name: r, resourceClaimName: gone}]",
            ))
            .denied("missing-claim");
    }
}

#[test]
fn every_example_is_valid_for_the_api_server() {
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    for folder in fs::read_dir("examples")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
    {
        if fs::read_to_string(folder.join("cluster.yaml"))
            .unwrap()
            .contains("resource.k8s.io")
            && plane.skips_claims(folder.to_str().unwrap())
        {
            continue;
        }
        let folder = folder.display();
        plane
            .kubectl(
                &format!("apply --server-side --force-conflicts -f {folder}/cluster.yaml"),
                "",
            )
            .succeeded();
        let created = plane
            .kubectl(
                &format!("create --dry-run=server -o name -f {folder}/allowed.yaml -f {folder}/denied.yaml"),
                "",
            )
            .succeeded();
        assert!(created.stdout.lines().count() >= 2);
    }
    assert!(!items(&plane.get(POOLS)["items"]).is_empty());
}
