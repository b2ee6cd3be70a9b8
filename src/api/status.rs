//! What Usher reports back on pools and policies.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What Usher sees of the pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolStatus {
    /// How many nodes match the selector and carry the taints.
    #[schemars(with = "Option<i32>")]
    pub nodes: Option<usize>,
    /// How many nodes have only the labels or only the taints.
    #[schemars(with = "Option<i32>")]
    pub drifted_nodes: Option<usize>,
    /// Ready, Drifted and Overlapping.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Option<Vec<Condition>>,
}

/// What Usher sees of the policy.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicyStatus {
    /// How many namespaces the policy matches, not counting the exempt ones.
    #[schemars(with = "Option<i32>")]
    pub matched_namespaces: Option<usize>,
    /// Ready is False for an invalid policy, a missing pool, or a pool that nobody can opt in to.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Option<Vec<Condition>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What the condition is about.
    #[serde(rename = "type")]
    pub kind: String,
    /// True or False.
    pub status: String,
    /// The cause, in one word.
    pub reason: String,
    /// The cause and the remedy, for people.
    pub message: String,
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
    /// When the status last changed.
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: Option<String>,
}
