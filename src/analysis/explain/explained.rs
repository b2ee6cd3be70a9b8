//! What `explain` says of one pod.

use serde::Serialize;
use serde_json::Value;

use super::node_fit::NodeFit;
use crate::analysis::check::checked::Checked;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explained {
    #[serde(flatten)]
    pub checked: Checked,
    /// For each matching policy, first by precedence first, what it brings.
    pub contributions: Value,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub runs_on: String,
    /// `None` for a pod that has not been through admission, which settles all of it.
    #[serde(flatten)]
    pub tenure: Option<Tenure>,
    pub nodes: Vec<NodeFit>,
    /// Karpenter's NodePools that could make a node for it.
    pub node_pools: Vec<String>,
    pub scheduling_gates: Vec<String>,
    pub scheduler_message: Option<String>,
    /// Why the workload's controller cannot make pods.
    pub controller_message: Option<String>,
    /// For a stored DaemonSet, what Usher would change in its template.
    pub template_changes: Vec<String>,
    pub not_modelled: Vec<String>,
}

/// How firmly the pod holds on to a node.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tenure {
    pub priority: i32,
    pub may_preempt: bool,
    /// Null means for ever.
    pub not_ready_seconds: Option<i64>,
    pub unreachable_seconds: Option<i64>,
}
