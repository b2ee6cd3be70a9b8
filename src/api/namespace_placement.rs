//! NamespacePlacement: what a namespace may use, as its tenants read it.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::standby::{NamespaceCopy, PodToleration, StandbyRules};

/// What Usher does with this namespace's pods.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "kube-usher.io",
    version = "v1alpha1",
    kind = "NamespacePlacement",
    namespaced,
    doc = "A NamespacePlacement shows the pools and limits of its namespace. Only Usher writes it, and the API server admits pods by it while Usher is down.",
    printcolumn = r#"{"name": "Pools", "type": "string", "jsonPath": ".spec.summary.pools"}"#,
    printcolumn = r#"{"name": "Opt-in", "type": "string", "jsonPath": ".spec.summary.optIn"}"#,
    printcolumn = r#"{"name": "Limits", "type": "string", "jsonPath": ".spec.summary.limits"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct NamespacePlacementSpec {
    /// The policies in a few words.
    pub summary: Summary,
    /// The policies that match this namespace: the first 32 by precedence.
    pub policies: Vec<PolicyView>,
    /// The namespace as Usher last saw it.
    pub namespace: NamespaceCopy,
    /// What the API server admits while Usher is down. Its form is internal, and may change in any release.
    pub standby: StandbyRules,
}

impl NamespacePlacement {
    pub const NAME: &str = "usher";
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The pools that pods go to without opting in.
    pub pools: String,
    /// The other pools, each with the tolerations that opt in to it.
    pub opt_in: String,
    /// The limits on tolerations and priority classes.
    pub limits: String,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicyView {
    /// The PlacementPolicy's name.
    pub name: String,
    /// Under Warn and Audit, the policy grants its pools and does nothing more.
    pub mode: String,
    /// The pods that it is for.
    pub pods: String,
    /// Usher leaves these pods alone.
    pub exempt: Option<bool>,
    /// The first 32 of the pools that it grants.
    pub pools: Option<Vec<PoolView>>,
    /// Required confines pods to their pools, Preferred lets them fall back, and None adds only tolerations.
    pub attraction: Option<String>,
    /// What it allows of tolerations and priority classes.
    pub limits: Option<Vec<String>>,
    /// Whether these pods may start with no placement while Usher is down.
    pub when_unavailable: Option<String>,
    /// Whom to ask about it.
    pub contact: Option<String>,
    /// When it stops counting.
    pub expires_at: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolView {
    /// The PlacementPool's name.
    pub name: String,
    /// The labels of its nodes.
    pub nodes: String,
    /// Only a pod that asks for one of these goes there.
    pub reserved_for: Option<Vec<String>>,
    /// A pod that asks for none of those goes there too, if it opts in.
    pub without_request: Option<bool>,
    /// The runtime class and the scheduler that its pods get, and may not change.
    pub requires: Option<String>,
    /// Only a pod with these tolerations goes there, or one that selects its nodes.
    pub opt_in_with: Option<Vec<PodToleration>>,
}
