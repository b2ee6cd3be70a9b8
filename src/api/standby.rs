//! The part of a NamespacePlacement that the chart's admission policies read.
//!
//! A field that CEL reads is always written, unless it is an `Option`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::matching::{Requirement, Toleration};

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct NamespaceCopy {
    /// While Usher is down, a namespace with other labels starts no pod.
    pub labels: BTreeMap<String, String>,
    /// If given, only the labels with these keys count.
    pub keys: Option<BTreeSet<String>>,
    /// The same for the annotations that Usher honours, if it honours any.
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StandbyRules {
    /// The pod selectors of the namespace's policies. Exemptions and cases name them by position.
    pub selectors: Vec<Vec<LabelRequirement>>,
    /// The pods that Usher leaves alone.
    pub exempt: Vec<Exemption>,
    /// The patterns of the resources that decide a pod's pool.
    pub reserved: Vec<String>,
    /// Whether a resource claim may decide a pod's pool.
    pub claims_matter: bool,
    /// Whether spec.os may decide a pod's pool.
    pub os_matters: bool,
    /// The selectors of the pools that a pod can opt in to by selecting them or naming a node.
    pub selectable: Vec<Vec<LabelRequirement>>,
    /// Further DaemonSet controllers, as user=group/kind.
    pub daemon_set_controllers: Vec<String>,
    /// Taints as key:effect. A toleration that matches none of them opens no pool and chooses none.
    pub guarded: Vec<String>,
    /// The cluster's global default priority class, or nothing.
    pub global_default_priority: String,
    /// A pod starts if one of these proves it right.
    pub cases: Vec<Case>,
    /// Whether a limit on the object's size has left cases out.
    pub is_incomplete: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct Exemption {
    /// The senders that it is for: DaemonSet for that controller, and Other.
    pub senders: Vec<String>,
    /// The selectors that the pod must match, among any others.
    pub selectors: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    /// The senders that it is for: DaemonSet for that controller, and Other.
    pub senders: Vec<String>,
    /// Exactly the selectors that the pod matches.
    pub selectors: Vec<u32>,
    /// For each deciding resource of the pod, the reserved patterns that it matches, then @ and its name if that is a guarded key.
    pub resources: Vec<String>,
    /// One of these must cover each of the pod's tolerations that matches a guarded taint.
    pub tolerable: Vec<PodToleration>,
    /// The limits on all its tolerations.
    pub limits: TolerationLimits,
    /// If given, the patterns of the priority classes that it may name.
    pub priority_classes: Option<Vec<String>>,
    /// Whether it may have spec.nodeName.
    pub may_name_node: bool,
    /// Whether a pod that names this placement's pools may also select an opt-in pool.
    pub may_select: bool,
    /// Whether Usher changes no pod of this kind, whatever else it has. Usher may still deny it.
    pub is_left_alone: Option<bool>,
    /// Whether this case waives the placement, for whenUnavailable: AdmitUnplaced.
    pub is_waiver: Option<bool>,
    /// The tolerations that it must have itself.
    pub opt_in: Vec<PodToleration>,
    /// What it must have been given.
    pub placement: RequiredPlacement,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TolerationLimits {
    /// Whether a toleration may have no key.
    pub keyless: bool,
    /// An entry of each list must cover a toleration.
    pub allow: Vec<Vec<PodToleration>>,
    /// The longest stay under a NoExecute taint.
    pub max_seconds: Option<i64>,
    /// The limits do not apply to these, with the same or fewer seconds.
    pub spared: Vec<PodToleration>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequiredPlacement {
    /// The chosen pools, with commas between them.
    pub pools: String,
    /// The tolerations that Usher adds or shortens.
    pub tolerations: Vec<AddedToleration>,
    /// The labels that Usher adds to the node selector.
    pub node_selector: BTreeMap<String, String>,
    /// The required node affinity. With no terms, any node will do.
    pub terms: Vec<Vec<LabelRequirement>>,
    /// The same nodes in fewer terms, if some differ only in the values of one label.
    pub merged_terms: Option<Vec<Vec<LabelRequirement>>>,
    /// The preferred node affinity.
    pub preferred: Vec<Preference>,
    /// The class for a pod that names none.
    pub priority_class: Option<String>,
    /// The runtime class that the pod must have. Only Usher sets it.
    pub runtime_class: Option<String>,
    /// The same for its scheduler.
    pub scheduler: Option<String>,
    /// The values of these keys in the annotation kube-usher.io/added, as JSON: requirements, preferred, and copies for each entry of terms.
    pub record: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct AddedToleration {
    pub toleration: PodToleration,
    pub rule: TolerationRule,
    /// The toleration as the annotation kube-usher.io/added lists it.
    pub record: String,
}

/// Covered: one of the pod's must cover it. First: it must be the first to match its taints. Shortened: it replaces a longer one. Optional: it is added, but the pod may lack it. Waived: it is not added.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
pub enum TolerationRule {
    Covered,
    First,
    Shortened,
    Optional,
    Waived,
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct Preference {
    pub weight: i32,
    pub term: Vec<LabelRequirement>,
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodToleration {
    key: String,
    operator: String,
    value: String,
    effect: String,
    toleration_seconds: Option<i64>,
}

impl From<&Toleration> for PodToleration {
    fn from(toleration: &Toleration) -> Self {
        Self {
            key: toleration.key.clone(),
            operator: toleration.operator().to_string(),
            value: toleration.value.clone(),
            effect: toleration.effect.to_string(),
            toleration_seconds: toleration.seconds,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct LabelRequirement {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl From<&Requirement> for LabelRequirement {
    fn from(requirement: &Requirement) -> Self {
        Self {
            key: requirement.key.to_string(),
            operator: requirement.operator.to_string(),
            values: requirement.values.iter().map(ToString::to_string).collect(),
        }
    }
}
