//! The pods of `tests/cases`, with their right outcomes.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{items, oracle, pod, yaml};

/// One entry of `tests/cases/pods.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub namespace: String,
    #[serde(default)]
    metadata: Value,
    #[serde(default)]
    spec: Value,
    pub nodes: Option<Vec<String>>,
    pub denied: Option<String>,
    #[serde(default)]
    pub seconds: std::collections::BTreeMap<String, i64>,
    pub priority: Option<String>,
    #[serde(default)]
    pub warns: bool,
}

impl Case {
    pub fn all() -> Vec<Self> {
        serde_json::from_value(yaml(include_str!("../cases/pods.yaml"))).unwrap()
    }

    pub fn pod(&self) -> Value {
        let mut pod = pod(&self.namespace, &self.name, &self.spec.to_string());
        json_patch::merge(
            &mut pod["metadata"],
            &self.metadata.as_object().cloned().unwrap_or_default().into(),
        );
        pod
    }

    /// Checks all that is expected of an admitted pod, but for its nodes.
    pub fn assert_admitted(&self, spec: &Value, warnings: usize) {
        assert_eq!(self.denied, None, "{} was admitted", self.name);
        assert_eq!(warnings > 0, self.warns, "warnings of {}", self.name);
        assert_eq!(
            spec["priorityClassName"].as_str(),
            self.priority.as_deref(),
            "{}",
            self.name
        );
        for (key, seconds) in &self.seconds {
            let taint = serde_json::json!({"key": key, "effect": "NoExecute"});
            let first = items(&spec["tolerations"])
                .iter()
                .find(|toleration| oracle::tolerates(toleration, &taint));
            assert_eq!(first.unwrap()["tolerationSeconds"], *seconds, "{}", self.name);
        }
    }
}

/// The rows of `invalid.yaml`, and one for each list that is one item too long.
pub fn invalid_resources() -> Vec<Value> {
    let selector = "nodeSelector: {matchLabels: {a: b}}";
    let reserved = format!("{selector}, taints: [{{key: k, effect: NoSchedule}}], reservedFor");
    // `ALL` stands for the items, and `#` for each one's number.
    let too_long = [
        (
            "Pool",
            "taints",
            16,
            "{key: k#, effect: NoSchedule}",
            &*format!("{selector}, taints: [ALL]"),
        ),
        ("Pool", "matchLabels", 32, "k#: v", "nodeSelector: {matchLabels: {ALL}}"),
        (
            "Pool",
            "matchExpressions",
            32,
            "{key: k#, operator: Exists}",
            "nodeSelector: {matchExpressions: [ALL]}",
        ),
        (
            "Pool",
            "matchExpressions[0]",
            256,
            "v#",
            "nodeSelector: {matchExpressions: [{key: k, operator: In, values: [ALL]}]}",
        ),
        (
            "Pool",
            "resources",
            64,
            "a.com/r#",
            &format!("{reserved}: {{resources: [ALL]}}"),
        ),
        (
            "Pool",
            "deviceClasses",
            64,
            "c#",
            &format!("{reserved}: {{deviceClasses: [ALL]}}"),
        ),
        ("Policy", "pools", 1024, "{name: p#}", "pools: [ALL]"),
        ("Policy", "namespaces", 1024, "n#", "match: {namespaces: [ALL]}"),
        ("Policy", "inject", 128, "{key: k#}", "tolerations: {inject: [ALL]}"),
        (
            "Policy",
            "tolerations.allow",
            128,
            "{key: k#}",
            "tolerations: {allow: [ALL]}",
        ),
        (
            "Policy",
            "priorityClass.allow",
            128,
            "c#",
            "priorityClass: {allow: [ALL]}",
        ),
    ];
    let generated = too_long.into_iter().map(|(kind, field, limit, item, spec)| {
        let all: Vec<_> = (0..=limit)
            .map(|number: usize| item.replace('#', &number.to_string()))
            .collect();
        let spec = yaml(&format!("{{{}}}", spec.replace("ALL", &all.join(", "))));
        json!({"kind": format!("Placement{kind}"), "field": field, "spec": spec})
    });
    items(&yaml(include_str!("../cases/invalid.yaml")))
        .iter()
        .cloned()
        .chain(generated)
        .collect()
}
