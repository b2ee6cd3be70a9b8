//! Kubernetes' matching rules, written again in the plainest way, to check Usher's results with.

use serde_json::{Value, json};

use super::{items, text};

pub fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let open_or_same = |field: &str| text(&toleration[field]).is_empty() || toleration[field] == taint[field];
    let is_equal = ["", "Equal"].contains(&text(&toleration["operator"]));
    open_or_same("key")
        && open_or_same("effect")
        && (toleration["operator"] == "Exists" || (is_equal && text(&toleration["value"]) == text(&taint["value"])))
}

pub fn blocks(taint: &Value) -> bool {
    taint["effect"] != "PreferNoSchedule"
}

pub fn tolerates_all(spec: &Value, taints: &Value) -> bool {
    let mut blocking = items(taints).iter().filter(|taint| blocks(taint));
    blocking.all(|taint| {
        items(&spec["tolerations"])
            .iter()
            .any(|toleration| tolerates(toleration, taint))
    })
}

pub fn meets(requirements: &Value, labels: &Value) -> bool {
    items(requirements).iter().all(|requirement| {
        let (value, values) = (&labels[text(&requirement["key"])], items(&requirement["values"]));
        let numbers = || {
            text(value)
                .parse::<i64>()
                .ok()
                .zip(text(values.first()?).parse::<i64>().ok())
        };
        match text(&requirement["operator"]) {
            "In" => values.contains(value),
            "NotIn" => !values.contains(value),
            "Exists" => !value.is_null(),
            "DoesNotExist" => value.is_null(),
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            _ => false,
        }
    })
}

pub fn required_terms(spec: &Value) -> &Value {
    &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
}

/// Whether the `nodeSelector` and the required affinity allow a node with this metadata.
pub fn selects(spec: &Value, node: &Value) -> bool {
    let matches = |term: &Value| {
        items(&term["matchExpressions"]).len() + items(&term["matchFields"]).len() > 0
            && meets(&term["matchExpressions"], &node["labels"])
            && meets(&term["matchFields"], &json!({"metadata.name": node["name"]}))
    };
    spec["nodeSelector"]
        .as_object()
        .into_iter()
        .flatten()
        .all(|(key, value)| node["labels"][key] == *value)
        && required_terms(spec)
            .as_array()
            .is_none_or(|terms| terms.iter().any(matches))
}

/// The names of the nodes that taints, selectors and affinity leave open, sorted.
pub fn open_nodes(spec: &Value, nodes: &[Value]) -> Vec<String> {
    let open = nodes
        .iter()
        .filter(|node| selects(spec, &node["metadata"]) && tolerates_all(spec, &node["spec"]["taints"]));
    let mut names: Vec<_> = open.map(|node| text(&node["metadata"]["name"]).to_owned()).collect();
    names.sort();
    names
}
