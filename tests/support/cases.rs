//! The pods of `tests/cases`, with their right outcomes.

use serde::Deserialize;
use serde_json::Value;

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
        json_patch::merge(&mut pod["metadata"], &self.metadata.as_object().cloned().unwrap_or_default().into());
        pod
    }

    /// Checks all that is expected of an admitted pod, but for its nodes.
    pub fn assert_admitted(&self, spec: &Value, warnings: usize) {
        assert_eq!(self.denied, None, "{} was admitted", self.name);
        assert_eq!(warnings > 0, self.warns, "warnings of {}", self.name);
        assert_eq!(spec["priorityClassName"].as_str(), self.priority.as_deref(), "{}", self.name);
        for (key, seconds) in &self.seconds {
            let taint = serde_json::json!({"key": key, "effect": "NoExecute"});
            let first = items(&spec["tolerations"]).iter().find(|toleration| oracle::tolerates(toleration, &taint));
            assert_eq!(first.unwrap()["tolerationSeconds"], *seconds, "{}", self.name);
        }
    }
}
