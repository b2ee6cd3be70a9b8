//! The rows of `access`, and the objects that their witnesses need.

use serde_json::{Value, json};

use super::{items, process::usher};

pub fn as_list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

pub fn rows_with_witnesses(objects: &[Value], flags: &str) -> Vec<Value> {
    let output = usher(
        &format!("access --from - --namespace-annotations --witnesses -o json {flags}"),
        as_list(objects),
    );
    items(&output.succeeded().json()["access"]).to_vec()
}

/// The namespace and the node.
pub fn objects_for(row: &Value) -> [Value; 2] {
    let (witness, node) = (&row["witness"], &row["witness"]["node"]);
    [
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": witness["namespace"]}),
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node["name"], "labels": node["labels"]}, "spec": {"taints": node["taints"]}}),
    ]
}
