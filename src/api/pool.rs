//! PlacementPool: a set of nodes, and what keeps other pods off it.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    parts::{LabelSelector, Mode, PoolTaint},
    spec::{Spec, at_most, require},
    status::PoolStatus,
    text::{Key, NamePattern, ObjectName, ResourcePattern},
};
use crate::{
    matching::{Taint, wire::nullable},
    objects::{FieldError, Scheduling},
};

const SELECTOR_RULE: &str = "give at least one label or expression; an empty selector would take in every node";
const GUARD_RULE: &str = "reservedFor needs a NoSchedule or NoExecute taint to keep other pods out";
const RESERVATION_RULE: &str = "list at least one resource or device class, or remove reservedFor";

const SCHEDULER_RULE: &str = "default-scheduler counts as none; name another, or remove the field";
const PARTITION_RULE: &str =
    "name the key of one of the pool's taints, and give that taint no value: each partition has its own";

/// Which nodes are in the pool, and whom it is for.
#[derive(CustomResource, Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "kube-usher.io",
    version = "v1alpha1",
    kind = "PlacementPool",
    category = "usher",
    status = "PoolStatus",
    doc = "A PlacementPool is a set of nodes, known by their labels and taints. A PlacementPolicy sends pods to it, and Usher keeps all other pods out.",
    printcolumn = r#"{"name": "Nodes", "type": "integer", "jsonPath": ".status.nodes"}"#,
    printcolumn = r#"{"name": "Drifted", "type": "integer", "jsonPath": ".status.driftedNodes"}"#,
    printcolumn = r#"{"name": "Mode", "type": "string", "jsonPath": ".spec.mode"}"#,
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "has(self.nodeSelector.matchLabels) && size(self.nodeSelector.matchLabels) > 0 \
            || has(self.nodeSelector.matchExpressions) && size(self.nodeSelector.matchExpressions) > 0",
        "fieldPath": ".nodeSelector",
        "message": SELECTOR_RULE,
    },
    {
        "rule": "!has(self.reservedFor) || has(self.taints) && self.taints.exists(t, t.effect != 'PreferNoSchedule')",
        "fieldPath": ".reservedFor",
        "message": GUARD_RULE,
    },
    {
        "rule": "!has(self.partition) || !has(self.partition.taint) || has(self.taints) \
            && self.taints.exists(t, t.key == self.partition.taint) \
            && self.taints.all(t, t.key != self.partition.taint || !has(t.value) || size(t.value) == 0)",
        "fieldPath": ".partition.taint",
        "message": PARTITION_RULE,
    },
]))]
pub struct PlacementPoolSpec {
    /// The taints that every node of the pool carries, spelled as on a Node. Usher does not set them. With none that blocks, the pool attracts pods but keeps nobody out.
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["key", "effect"]))]
    pub taints: Option<Vec<PoolTaint>>,
    /// Selects the pool's nodes by label, and becomes the node affinity of its pods. Use labels that a node has from birth, so that an autoscaler can grow the pool from zero.
    pub node_selector: LabelSelector,
    /// Keeps the pool for pods that ask for one of these resources or device classes, such as GPUs. Needs a blocking taint.
    pub reserved_for: Option<Reservation>,
    /// How other pods are kept out. Enforce denies them, Warn admits them with a warning, and Audit only records them.
    #[serde(default, deserialize_with = "nullable")]
    pub mode: Mode,
    /// Divides the pool by the values of a node label. Each partition is guarded and granted as a pool of its own.
    pub partition: Option<Partition>,
    /// What a pod must carry to run in the pool. Usher gives it to the pool's pods that name no other, and keeps the rest out.
    pub requires: Option<PoolRequires>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "!has(self.schedulerName) || self.schedulerName != 'default-scheduler'", "fieldPath": ".schedulerName", "message": SCHEDULER_RULE}]))]
pub struct PoolRequires {
    /// The RuntimeClass of the pool's pods, such as gvisor or nvidia.
    pub runtime_class_name: Option<ObjectName>,
    /// Their scheduler. It is not asked of DaemonSets or helpers, and no other pod may name its node.
    pub scheduler_name: Option<ObjectName>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Partition {
    /// The node label whose value names a node's partition.
    pub node_label: Key,
    /// The key of the taint whose value follows that label. Without it all partitions share the pool's taints, and node affinity alone keeps them apart.
    pub taint: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.resources) && size(self.resources) > 0 || has(self.deviceClasses) && size(self.deviceClasses) > 0",
    "message": RESERVATION_RULE,
}]))]
pub struct Reservation {
    /// Resource names, such as nvidia.com/gpu or nvidia.com/mig-*. A request or limit above zero in any container counts.
    #[schemars(length(max = 64))]
    pub resources: Option<Vec<ResourcePattern>>,
    /// Device class names, such as gpu.nvidia.com; * matches any characters. A pod's resource claims and claim templates count.
    #[schemars(length(max = 64))]
    pub device_classes: Option<Vec<NamePattern>>,
}

impl Spec for PlacementPoolSpec {
    fn check(&self) -> Result<(), FieldError> {
        let taints: Vec<_> = self.taints.iter().flatten().map(PoolTaint::compile).collect();
        at_most(16, taints.len(), "spec.taints")?;
        for (index, taint) in taints.iter().enumerate() {
            let is_first = !taints[..index]
                .iter()
                .any(|t| t.key == taint.key && t.effect == taint.effect);
            let remedy = "a node has only one taint for a key and effect; remove the repeat";
            require(is_first, &format!("spec.taints[{index}]"), remedy)?;
        }
        require(!self.node_selector.is_empty(), "spec.nodeSelector", SELECTOR_RULE)?;
        self.node_selector.check("spec.nodeSelector")?;

        if let Some(key) = self.partition.as_ref().and_then(|partition| partition.taint.as_deref()) {
            let mut named = taints.iter().filter(|taint| taint.key == key).peekable();
            let is_open = named.peek().is_some() && named.all(|taint| taint.value.is_empty());
            require(is_open, "spec.partition.taint", PARTITION_RULE)?;
        }
        let scheduler = self
            .requires
            .as_ref()
            .and_then(|requires| requires.scheduler_name.as_deref());
        require(
            scheduler != Some(Scheduling::DEFAULT_SCHEDULER),
            "spec.requires.schedulerName",
            SCHEDULER_RULE,
        )?;
        let Some(reservation) = &self.reserved_for else {
            return Ok(());
        };
        let resources = reservation.resources.iter().flatten().count();
        let classes = reservation.device_classes.iter().flatten().count();
        require(taints.iter().any(Taint::is_blocking), "spec.reservedFor", GUARD_RULE)?;
        require(resources + classes > 0, "spec.reservedFor", RESERVATION_RULE)?;
        at_most(64, resources, "spec.reservedFor.resources")?;
        at_most(64, classes, "spec.reservedFor.deviceClasses")
    }
}
