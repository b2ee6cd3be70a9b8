//! The namespace annotations under Usher, beside the built-in plugins.

use serde_json::{Value, json};

use crate::{
    control_plane::ControlPlane,
    installed::Installed,
    support::{items, pod, server::Response, text, wait_until},
};

const DEFAULTS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
const WHITELIST: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";
const SELECTOR: &str = "scheduler.alpha.kubernetes.io/node-selector";

/// "denied", or the pod's selector and those tolerations that are not the API server's defaults.
fn outcome(response: &Response) -> String {
    if response.status != 201 {
        return "denied".to_owned();
    }
    let spec = response.json()["spec"].take();
    let own = items(&spec["tolerations"])
        .iter()
        .filter(|toleration| toleration["tolerationSeconds"] != 300);
    let spell = |toleration: &Value| {
        format!(
            "{}={}/{}",
            text(&toleration["key"]),
            text(&toleration["value"]),
            toleration["tolerationSeconds"].as_i64().unwrap_or(-1)
        )
    };
    let mut parts: Vec<_> = own.map(spell).collect();
    parts.sort();
    parts.extend(
        spec["nodeSelector"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| format!("{key}:{}", text(value))),
    );
    parts.join(" ").replace("/-1", "")
}

const TEAM: &str = r#"{"Key": "team", "operator": "Equal", "VALUE": "a", "effect": "NoSchedule"}"#;
const FAILURES: &str = r#"{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}, {"key": "node.kubernetes.io/unreachable", "operator": "Exists"}"#;

/// The annotations, the pod, the plugins' outcome, and Usher's where it differs.
type Case = (serde_json::Value, &'static str, &'static str, Option<&'static str>);

fn agreements() -> Vec<Case> {
    let (only_team, team_and_failures) = (format!("[{TEAM}]"), format!("[{TEAM}, {FAILURES}]"));
    vec![
        (json!({DEFAULTS: only_team}), "{}", "team=a", None),
        (
            json!({DEFAULTS: only_team}),
            "tolerations: [{key: team, operator: Exists}]",
            "team=",
            None,
        ),
        (
            json!({DEFAULTS: only_team}),
            "tolerations: [{key: team, value: b}]",
            "team=a team=b",
            None,
        ),
        (
            json!({DEFAULTS: "", WHITELIST: "[]", SELECTOR: ""}),
            "tolerations: [{operator: Exists}]",
            "=",
            None,
        ),
        (
            json!({WHITELIST: team_and_failures}),
            "tolerations: [{key: team, operator: Equal, value: a, effect: NoSchedule}]",
            "team=a",
            None,
        ),
        (
            json!({WHITELIST: team_and_failures}),
            "tolerations: [{key: team, value: a}]",
            "denied",
            None,
        ),
        (
            json!({WHITELIST: team_and_failures}),
            "tolerations: [{key: team, operator: Exists, effect: NoSchedule}]",
            "denied",
            None,
        ),
        (
            json!({SELECTOR: " zone = east,tier=web"}),
            "nodeSelector: {disk: ssd, tier: web}",
            "disk:ssd tier:web zone:east",
            None,
        ),
        (
            json!({SELECTOR: "zone=east"}),
            "nodeSelector: {zone: west}",
            "denied",
            None,
        ),
        (
            json!({SELECTOR: "zone=east", "openshift.io/node-selector": "zone=west"}),
            "{}",
            "zone:east",
            None,
        ),
        (json!({SELECTOR: "zone!=east"}), "{}", "denied", None),
        (json!({DEFAULTS: "[{"}), "{}", "denied", None),
        (json!({WHITELIST: "{}"}), "{}", "denied", None),
    ]
}

fn differences() -> Vec<Case> {
    let (only_team, team_and_failures) = (format!("[{TEAM}]"), format!("[{TEAM}, {FAILURES}]"));
    let timed = r#"[{"key": "drain", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 9}]"#;
    let cpu = "containers: [{name: c, image: app, resources: {requests: {cpu: 1}}}]";
    vec![
        (json!({WHITELIST: only_team}), "{}", "denied", Some("")),
        (
            json!({WHITELIST: format!("[{FAILURES}]"), DEFAULTS: only_team}),
            "{}",
            "denied",
            Some("team=a"),
        ),
        (
            json!({WHITELIST: team_and_failures}),
            "tolerations: [{key: team, value: a, effect: NoSchedule}]",
            "denied",
            Some("team=a"),
        ),
        (
            json!({DEFAULTS: r#"[{"key": "team", "operator": "Exists"}]"#}),
            "tolerations: [{key: team, value: a}]",
            "team=",
            Some("team= team=a"),
        ),
        (json!({}), cpu, "node.kubernetes.io/memory-pressure=", Some("")),
        (
            json!({DEFAULTS: timed}),
            "tolerations: [{key: drain, operator: Exists, effect: NoExecute}]",
            "drain=",
            Some("drain=/9"),
        ),
        (
            json!({"openshift.io/node-selector": "zone=west"}),
            "{}",
            "",
            Some("zone:west"),
        ),
    ]
}

#[test]
fn usher_differs_from_the_built_in_plugins_only_where_it_means_to() {
    let built_in = ControlPlane::start(&["--enable-admission-plugins=PodTolerationRestriction,PodNodeSelector"]);
    let mut usher = Installed::chart_only(ControlPlane::start(&[]), "--set namespaceAnnotations=true");
    usher.start_usher();

    for (number, (annotations, spec, of_plugins, difference)) in
        [agreements(), differences()].concat().into_iter().enumerate()
    {
        let namespace = format!("n{number}");
        let sent = pod(&namespace, "p", spec);
        built_in.create_namespace(&namespace, &annotations);
        usher.create_namespace(&namespace, &annotations);
        assert_eq!(
            outcome(&built_in.dry_run(&sent)),
            of_plugins,
            "the plugins, with {annotations} and {spec}"
        );
        let response = usher.dry_run(&sent);
        assert_eq!(
            outcome(&response),
            difference.unwrap_or(of_plugins),
            "Usher, with {annotations} and {spec}"
        );
        let known = ["toleration-not-allowed", "conflicting-affinity", "bad-annotation"];
        assert!(
            response.status == 201 || known.contains(&response.codes()[0].as_str()),
            "{}",
            response.body
        );
    }
    usher
        .patch("/api/v1/namespaces/n0", "metadata: {annotations: null}")
        .accepted();
    wait_until("the annotation to go", || {
        outcome(&usher.dry_run(&pod("n0", "p", "{}"))).is_empty()
    });
}
