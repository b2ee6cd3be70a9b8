//! The rules of "Partitions": each is a pool of its own, so the rest of the model sees only plain pools.

use serde_json::{Value, json};

use crate::support::{items, oracle, text};

/// The values that nodes have in these worlds. Nothing mentions 0 and 3, which stand for all others.
const VALUES: [&str; 5] = ["", "0", "1", "2", "3"];

/// A plain pool as it is. A partitioned one as `pool/*`, and a `pool/VALUE` for each value that its selector allows.
pub fn divide(pool: &Value) -> Vec<Value> {
    let partition = &pool["spec"]["partition"];
    let Some(label) = partition["nodeLabel"].as_str() else {
        return vec![pool.clone()];
    };
    let selector = items(&pool["spec"]["nodeSelector"]["matchExpressions"]);
    let part = |suffix: &str, requirement: Value| {
        let name = text(&pool["metadata"]["name"]);
        let mut part = pool.clone();
        part["metadata"]["name"] = json!(format!("{name}/{suffix}"));
        part["partOf"] = json!(name);
        part["spec"]["nodeSelector"]["matchExpressions"] = selector.iter().cloned().chain([requirement]).collect();
        part
    };

    let of_label: Value = selector.iter().filter(|one| one["key"] == label).cloned().collect();
    let mut parts = vec![part("*", json!({"key": label, "operator": "Exists"}))];
    for value in VALUES {
        if !oracle::meets(&of_label, &json!({label: value})) {
            continue;
        }
        let suffix = if value.is_empty() { "<empty>" } else { value };
        let mut one = part(suffix, json!({"key": label, "operator": "In", "values": [value]}));
        for taint in one["spec"]["taints"].as_array_mut().unwrap() {
            if taint["key"] == partition["taint"] {
                taint["value"] = json!(value);
            }
        }
        parts.push(one);
    }
    parts
}

/// Whether it is `pool/*`.
pub fn is_whole(pool: &Value) -> bool {
    text(&pool["metadata"]["name"]).ends_with("/*")
}

pub(super) fn is_part_of(pool: &Value, whole: &Value) -> bool {
    is_whole(whole) && pool["partOf"] == whole["partOf"]
}

/// What a policy's entry names in a namespace with these labels. A mistaken entry names nothing.
pub fn named_by<'a>(entry: &Value, labels: &Value, divided: &'a [Value]) -> Option<&'a Value> {
    let pool = text(&entry["name"]);
    let name = if entry["allPartitions"] == true {
        format!("{pool}/*")
    } else if let Some(label) = entry["partitionFrom"]["namespaceLabel"].as_str() {
        format!("{pool}/{}", text(&labels[label]))
    } else {
        pool.to_owned()
    };
    divided.iter().find(|one| one["metadata"]["name"] == name)
}
