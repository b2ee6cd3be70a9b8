//! What the chart renders, and which values it rejects. These tests need Helm, but no cluster.

use std::{collections::HashMap, io::Write, panic::Location};

use serde_json::{Value, json};

use crate::support::{
    process::{Output, command, file_with, run},
    released::read,
    server::KeyPair,
    text, yaml,
};

/// `cargo test` needs only Rust, so with no Helm a test says that it is skipped. Under `CI=true` it fails.
#[track_caller]
fn lacks_helm() -> bool {
    let is_missing = command("helm").arg("version").output().is_err();
    if is_missing {
        let line = format!(
            "SKIPPED at {}: helm is not on PATH; run the tests with tests/run\n",
            Location::caller()
        );
        assert_ne!(std::env::var("CI").unwrap_or_default(), "true", "{line}");
        // The test harness would hide what `eprintln!` prints.
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    is_missing
}

fn render(flags: &str) -> Output {
    let fixed = "template usher charts/usher -n usher-system --kube-version 1.30.0";
    run(
        command("helm").args(fixed.split(' ').chain(flags.split_whitespace())),
        "",
    )
}

fn rendered_kind(flags: &str, kind: &str) -> Value {
    let text = render(flags).succeeded().stdout;
    let document = text
        .split("\n---\n")
        .find(|document| document.contains(&format!("\nkind: {kind}\n")));
    yaml(document.unwrap_or_else(|| panic!("no {kind} with {flags}")))
}

#[test]
fn it_renders_the_same_bytes_every_time_and_each_option_has_its_effect() {
    if lacks_helm() {
        return;
    }
    assert_eq!(render("").succeeded().stdout, render("").succeeded().stdout);
    assert_eq!(rendered_kind("", "Deployment")["spec"]["replicas"], 2);
    let ca = file_with(KeyPair::new().certificate);
    let own = format!(
        "--set certificates.mode=secret,certificates.secret.name=own --set-file certificates.secret.caBundle={}",
        ca.path().display()
    );
    for (flags, kind, expected) in [
        ("", "PodDisruptionBudget", "maxUnavailable"),
        ("--set hostNetwork=true,port=9443", "Deployment", "--listen=[::]:9443"),
        ("--set exemptNamespaces={cni}", "Deployment", "--exempt-namespace=cni"),
        (
            "--set exemptNamespaces={cni}",
            "ValidatingWebhookConfiguration",
            "\"cni\"",
        ),
        (
            "--set certificates.mode=certManager",
            "MutatingWebhookConfiguration",
            "cert-manager.io/inject-ca-from",
        ),
        ("--set certificates.mode=certManager", "Deployment", "--tls-cert"),
        (&own, "MutatingWebhookConfiguration", "caBundle"),
        ("--set networkPolicy.enabled=true", "NetworkPolicy", "Ingress"),
        ("--set serviceMonitor.enabled=true", "ServiceMonitor", "admin"),
        (
            "--set alerts.enabled=true",
            "PrometheusRule",
            "usher_watch_staleness_seconds",
        ),
        (
            "--set alerts.enabled=true",
            "PrometheusRule",
            "absent(usher_standby_ready",
        ),
        (
            "--set standby.timeoutSeconds=7",
            "MutatingWebhookConfiguration",
            "\"timeoutSeconds\":7",
        ),
        (
            "--set webhook.namespaceSelector.matchLabels.trial=on",
            "ValidatingWebhookConfiguration",
            "\"trial\":\"on\"",
        ),
        ("--set dashboard.enabled=true", "ConfigMap", "usher_decisions_total"),
    ] {
        assert!(
            rendered_kind(flags, kind).to_string().contains(expected),
            "{flags}: {expected} is not in the {kind}"
        );
    }
}

#[test]
fn values_that_cannot_work_fail_to_render_and_say_why() {
    if lacks_helm() {
        return;
    }
    for (flags, reason) in [
        ("--set hostNetwork=true", "the kubelet's"),
        (
            "--set hostNetwork=true,port=9443,networkPolicy.enabled=true",
            "does not apply",
        ),
        ("--set port=8080", "are the same"),
        ("--set replicas=0", "nothing answers"),
        ("--set certificates.mode=secret", "certificates.secret.name"),
        ("--set certificates.selfManaged.leafLifetime=1s", "at least 10s"),
        (
            "--set standby.place=true,standby.enabled=false --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy",
            "without standby.enabled",
        ),
        ("--set replicaz=3", "replicaz"),
    ] {
        let output = render(flags);
        assert!(
            output.code != 0 && output.stderr.contains(reason),
            "{flags}: {}",
            output.stderr
        );
    }
}

#[test]
fn the_chart_uses_the_newest_version_that_is_served() {
    if lacks_helm() {
        return;
    }
    let serving = |versions: &[&str]| {
        let flag = |version| format!("--api-versions admissionregistration.k8s.io/{version}/MutatingAdmissionPolicy ");
        format!(
            "{} --set standby.place=true",
            versions.iter().map(flag).collect::<String>()
        )
    };
    for versions in [&["v1beta1"][..], &["v1", "v1beta1"]] {
        for kind in ["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"] {
            let rendered = rendered_kind(&serving(versions), kind);
            assert_eq!(
                rendered["apiVersion"],
                format!("admissionregistration.k8s.io/{}", versions[0])
            );
        }
    }
    assert!(render(&serving(&["v1alpha1"])).stderr.contains("does not serve"));
}

#[test]
fn the_chart_works_as_a_subchart_with_a_condition() {
    if lacks_helm() {
        return;
    }
    let parent = tempfile::TempDir::new().unwrap();
    let chart = "apiVersion: v2\nname: platform\nversion: 1.0.0\ndependencies: [{name: usher, version: '*', condition: usher.enabled}]\n";
    std::fs::write(parent.path().join("Chart.yaml"), chart).unwrap();
    std::fs::create_dir(parent.path().join("charts")).unwrap();
    run(
        command("cp")
            .args(["-R", "charts/usher"])
            .arg(parent.path().join("charts")),
        "",
    )
    .succeeded();
    for is_enabled in [true, false] {
        let flags = format!("--kube-version 1.34.0 --set usher.enabled={is_enabled},global.region=east");
        let rendered = run(
            command("helm")
                .args(["template", "p"])
                .arg(parent.path())
                .args(flags.split(' ')),
            "",
        );
        assert_eq!(rendered.succeeded().stdout.contains("kind: Deployment"), is_enabled);
    }
}

/// The paths of the values that a user sets.
fn leaves(values: &Value, path: &str) -> Vec<String> {
    let is_free_form = ["resources", "nodeSelector", "dashboard.labels"].contains(&path);
    match values.as_object().filter(|fields| !fields.is_empty() && !is_free_form) {
        Some(fields) => {
            let inner = |(name, value)| leaves(value, format!("{path}.{name}").trim_start_matches('.'));
            fields.iter().flat_map(inner).collect()
        }
        None => vec![path.to_owned()],
    }
}

#[test]
fn each_released_chart_value_has_its_effect() {
    if lacks_helm() {
        return;
    }
    let cases = yaml(include_str!("../cases/values.yaml"));
    // Most cases start from the same values.
    let mut rendered = HashMap::new();
    for path in leaves(&yaml(&read("values.yaml")), "") {
        let case = &cases[&path];
        let mut values = if case["with"].is_null() {
            json!({})
        } else {
            case["with"].clone()
        };
        let mut shown = |values: &Value| {
            let manifests = rendered.entry(values.to_string()).or_insert_with(|| {
                let file = file_with(values.to_string());
                render(&format!("--values {}", file.path().display()))
                    .succeeded()
                    .stdout
            });
            manifests.replace('"', "").matches(text(&case["shows"])).count()
        };
        let before = shown(&values);
        *path.split('.').fold(&mut values, |parent, name| &mut parent[name]) = case["value"].clone();
        let has_effect = if case["value"] == false {
            shown(&values) < before
        } else {
            shown(&values) > before
        };
        assert!(has_effect, "{path}: {case}");
    }
}
