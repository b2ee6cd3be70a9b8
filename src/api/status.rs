//! What Usher reports back on pools and policies.

use std::fmt::Debug;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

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
    /// Ready is False for an invalid or expired policy, a missing pool, or a pool that nobody can opt in to.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Option<Vec<Condition>>,
}

/// The status of a pool or a policy.
pub trait Status: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    fn conditions(&mut self) -> &mut Option<Vec<Condition>>;
}

impl Status for PoolStatus {
    fn conditions(&mut self) -> &mut Option<Vec<Condition>> {
        &mut self.conditions
    }
}

impl Status for PolicyStatus {
    fn conditions(&mut self) -> &mut Option<Vec<Condition>> {
        &mut self.conditions
    }
}
