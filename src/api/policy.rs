//! PlacementPolicy: which pods use which pools, and what they may tolerate.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    parts::{LabelSelector, Mode, PolicyToleration},
    spec::{Spec, at_most, require},
    status::PolicyStatus,
    text::{Contact, DateTime, Key, NamePattern, NamespacePattern, ObjectName},
};
use crate::{matching::wire::nullable, objects::FieldError};

const EXEMPT_SCOPE_RULE: &str = "an exempt policy needs match.namespaces or a non-empty match.namespaceSelector, \
    since anyone who can create a pod can choose its labels";
const EXEMPT_MODE_RULE: &str = "an exempt policy needs the mode Enforce";
const EXEMPT_ALONE_RULE: &str =
    "an exempt policy leaves pods alone; remove pools, attraction, tolerations and priorityClass";

const ONE_WAY_RULE: &str = "give partitionFrom for one partition or allPartitions for all, and not both";

/// Which pods the policy is for, where they go, and what they may tolerate.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "kube-usher.io",
    version = "v1alpha1",
    kind = "PlacementPolicy",
    plural = "placementpolicies",
    category = "usher",
    status = "PolicyStatus",
    doc = "A PlacementPolicy grants PlacementPools to the pods that it matches. Usher gives those pods the pools' tolerations and node affinity.",
    printcolumn = r#"{"name": "Namespaces", "type": "integer", "jsonPath": ".status.matchedNamespaces"}"#,
    printcolumn = r#"{"name": "Mode", "type": "string", "jsonPath": ".spec.mode"}"#,
    printcolumn = r#"{"name": "Precedence", "type": "integer", "jsonPath": ".spec.precedence"}"#,
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name": "Expires", "type": "string", "jsonPath": ".spec.expiresAt"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!self.exempt || has(self.match) && (has(self.match.namespaces) || has(self.match.namespaceSelector) && (\
            has(self.match.namespaceSelector.matchLabels) && size(self.match.namespaceSelector.matchLabels) > 0 \
            || has(self.match.namespaceSelector.matchExpressions) && size(self.match.namespaceSelector.matchExpressions) > 0))",
        "fieldPath": ".exempt",
        "message": EXEMPT_SCOPE_RULE,
    },
    {"rule": "!self.exempt || self.mode == 'Enforce'", "fieldPath": ".mode", "message": EXEMPT_MODE_RULE},
    {
        "rule": "!self.exempt || (!has(self.pools) || size(self.pools) == 0) && self.attraction == 'Required' \
            && !has(self.tolerations) && !has(self.priorityClass)",
        "fieldPath": ".exempt",
        "message": EXEMPT_ALONE_RULE,
    },
]))]
pub struct PlacementPolicySpec {
    /// Enforce mutates and denies pods. Warn and Audit grant the pools but mutate and deny nothing: both record what Enforce would do, and Warn also tells the caller.
    #[serde(default, deserialize_with = "nullable")]
    pub mode: Mode,
    /// Where several policies match a pod, the higher precedence goes first, then the name.
    #[serde(default, deserialize_with = "nullable")]
    #[schemars(range(min = i32::MIN, max = i32::MAX))]
    pub precedence: i32,
    /// The pods that the policy is for. All that is given must hold; with nothing given, it matches every pod.
    #[serde(rename = "match")]
    pub scope: Option<Match>,
    /// Leaves the matching pods alone, whatever other policies say. Needs a namespace criterion and the mode Enforce, and takes no other setting.
    #[serde(default, deserialize_with = "nullable")]
    pub exempt: bool,
    /// The pools that these pods are granted. They add up over all matching policies.
    #[schemars(length(max = 1024))]
    pub pools: Option<Vec<PoolEntry>>,
    /// How pods are drawn to this policy's pools. Required confines them there, Preferred lets them fall back to other nodes, and None adds only the tolerations.
    #[serde(default, deserialize_with = "nullable")]
    pub attraction: Attraction,
    /// Rules for the pods' own tolerations, and tolerations to add.
    pub tolerations: Option<TolerationRules>,
    /// Rules for the pods' priority class.
    pub priority_class: Option<PriorityRules>,
    /// What happens to a pod that lacks its placement while Usher is down. Deny, which applies if no matching policy sets this, denies it. AdmitUnplaced lets it start outside its pools, though in no other guarded pool.
    pub when_unavailable: Option<WhenUnavailable>,
    /// Whom a tenant should ask, such as a chat channel or an address. It appears in the denials of this policy's pods.
    pub contact: Option<Contact>,
    /// From this time on the policy counts as deleted, as in 2030-01-31T18:00:00Z.
    pub expires_at: Option<DateTime>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum WhenUnavailable {
    #[default]
    Deny,
    AdmitUnplaced,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    /// Namespace names, in which * matches any characters.
    #[schemars(length(min = 1, max = 1024))]
    pub namespaces: Option<Vec<NamespacePattern>>,
    /// Selects namespaces by label. A tenant cannot relabel its namespace into a pool, or out of an enforced policy.
    pub namespace_selector: Option<LabelSelector>,
    /// Selects pods by label. Whoever can create a pod chooses its labels, so this is no trust boundary.
    pub pod_selector: Option<LabelSelector>,
    /// Whether DaemonSets and their pods are included, are the only ones matched, or are left out.
    #[serde(default, deserialize_with = "nullable")]
    pub daemon_sets: DaemonSets,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum DaemonSets {
    #[default]
    Include,
    Only,
    Exclude,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.partitionFrom) || !has(self.allPartitions) || !self.allPartitions",
    "message": ONE_WAY_RULE,
}]))]
pub struct PoolEntry {
    /// The name of a PlacementPool.
    pub name: ObjectName,
    /// The scheduler's preference for this pool among the chosen ones, from 1 to 100.
    #[schemars(range(min = 1, max = 100))]
    pub weight: Option<i32>,
    /// Sends a pod to this pool only if it tolerates the pool's taints itself, selects the pool's labels or names one of its nodes.
    #[serde(default, deserialize_with = "nullable")]
    pub opt_in: bool,
    /// Grants a reserved pool also to the pods that do not ask for what it is reserved for, if they opt in to it.
    pub without_request: Option<bool>,
    /// Grants one partition of a partitioned pool.
    pub partition_from: Option<PartitionFrom>,
    /// Grants every partition of a partitioned pool, as node agents need.
    pub all_partitions: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PartitionFrom {
    /// The namespace label whose value names the partition. A namespace without the label gets none.
    pub namespace_label: Key,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema, strum::Display)]
pub enum Attraction {
    #[default]
    Required,
    Preferred,
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TolerationRules {
    /// What happens to a toleration with no key. Deny denies the pod, and applies if no matching policy sets this. Remove drops it, and any Exists toleration that opens a pool that is not granted. Allow lets it pass, unless it opens such a pool.
    pub broad: Option<Broad>,
    /// Tolerations to add as written. They attract nothing and grant no pool, and add up over all matching policies.
    #[schemars(length(max = 128))]
    pub inject: Option<Vec<PolicyToleration>>,
    /// If given, one of these must cover each of a pod's tolerations. Those for granted pools, injected ones and Kubernetes' own always pass, so an empty list allows only them.
    #[schemars(length(max = 128))]
    pub allow: Option<Vec<PolicyToleration>>,
    /// The longest stay under a NoExecute taint; longer tolerations are shortened. Spares DaemonSets, injected tolerations and those for granted pools.
    #[schemars(range(min = 0))]
    pub max_seconds: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Broad {
    Deny,
    Remove,
    Allow,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PriorityRules {
    /// The class for a pod that names none, or names the cluster's global default.
    pub default: Option<ObjectName>,
    /// If given, the only classes allowed besides the default and the global default; * matches any characters.
    #[schemars(length(max = 128))]
    pub allow: Option<Vec<NamePattern>>,
}

impl Spec for PlacementPolicySpec {
    fn check(&self) -> Result<(), FieldError> {
        self.scope.iter().try_for_each(Match::check)?;
        let pools = self.pools.as_deref().unwrap_or_default();
        at_most(1024, pools.len(), "spec.pools")?;
        for (index, pool) in pools.iter().enumerate() {
            let has_one_way = pool.partition_from.is_none() || pool.all_partitions != Some(true);
            require(has_one_way, &format!("spec.pools[{index}]"), ONE_WAY_RULE)?;
            let is_in_range = pool.weight.is_none_or(|weight| (1..=100).contains(&weight));
            require(
                is_in_range,
                &format!("spec.pools[{index}].weight"),
                "give a weight from 1 to 100",
            )?;
        }
        self.tolerations.iter().try_for_each(TolerationRules::check)?;
        let classes = self
            .priority_class
            .iter()
            .flat_map(|rules| rules.allow.iter().flatten());
        at_most(128, classes.count(), "spec.priorityClass.allow")?;

        if self.exempt {
            let is_scoped = self.scope.as_ref().is_some_and(Match::has_namespace_criterion);
            require(is_scoped, "spec.exempt", EXEMPT_SCOPE_RULE)?;
            require(self.mode == Mode::Enforce, "spec.mode", EXEMPT_MODE_RULE)?;
            let is_alone = pools.is_empty()
                && self.attraction == Attraction::Required
                && self.tolerations.is_none()
                && self.priority_class.is_none();
            require(is_alone, "spec.exempt", EXEMPT_ALONE_RULE)?;
        }
        Ok(())
    }
}

impl Match {
    pub fn has_namespace_criterion(&self) -> bool {
        self.namespaces.is_some() || self.namespace_selector.as_ref().is_some_and(|s| !s.is_empty())
    }

    pub fn check(&self) -> Result<(), FieldError> {
        if let Some(namespaces) = &self.namespaces {
            let remedy = "list at least one namespace, or remove the field to match all";
            require(!namespaces.is_empty(), "spec.match.namespaces", remedy)?;
            at_most(1024, namespaces.len(), "spec.match.namespaces")?;
        }
        self.namespace_selector
            .iter()
            .try_for_each(|s| s.check("spec.match.namespaceSelector"))?;
        self.pod_selector
            .iter()
            .try_for_each(|s| s.check("spec.match.podSelector"))
    }
}

impl TolerationRules {
    fn check(&self) -> Result<(), FieldError> {
        for (name, list) in [("inject", &self.inject), ("allow", &self.allow)] {
            let field = format!("spec.tolerations.{name}");
            at_most(128, list.iter().flatten().count(), &field)?;
            for (index, toleration) in list.iter().flatten().enumerate() {
                toleration.check(&format!("{field}[{index}]"))?;
            }
        }
        let is_in_range = self.max_seconds.is_none_or(|seconds| seconds >= 0);
        require(is_in_range, "spec.tolerations.maxSeconds", "give zero or more seconds")
    }
}
