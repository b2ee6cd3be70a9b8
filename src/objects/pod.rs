//! A pod, or a pod template, as the decision sees it.

use compact_str::CompactString;
use serde::Deserialize;

use super::container::{Container, ContainerResources};
use crate::matching::{Labels, PreferredTerm, Quantity, Size, Term, Toleration, names};

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate field of the pod")]
pub struct Pod {
    /// For a controller's pod, which has no name yet, the `generateName`.
    pub name: String,
    pub namespace: String,
    pub labels: Labels,
    pub claims_to_be_mirror: bool,
    pub claims_to_be_daemon: bool,
    /// The API group and kind of its controlling owner.
    pub controller: Option<(CompactString, CompactString)>,
    pub is_terminating: bool,
    pub is_gated: bool,
    /// The scheduler demands that such a pod has its group's priority.
    pub has_scheduling_group: bool,
    /// `spec.os.name`, or nothing.
    pub os: CompactString,
    pub node_name: String,
    pub host_network: bool,

    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
    /// `spec.resources`.
    pub shared_resources: ContainerResources,
    pub claims: Vec<ClaimSource>,
    pub scheduling: Scheduling,
    pub layout: Layout,
}

/// All that Usher may change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scheduling {
    pub tolerations: Vec<Toleration>,
    pub node_selector: Labels,
    /// `None` allows every node; an empty list allows none.
    pub required: Option<Vec<Term>>,
    pub preferred: Vec<PreferredTerm>,
    pub priority_class: String,
    pub runtime_class: String,
    /// Empty for the default one.
    pub scheduler: String,
    pub annotations: UsherAnnotations,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UsherAnnotations {
    pub added: Option<String>,
    pub policies: Option<String>,
    pub pools: Option<String>,
    /// The chart's MutatingAdmissionPolicy sets it on the pods that it places, and removes it from others.
    pub placed_by: Option<String>,
}

impl UsherAnnotations {
    pub fn show_placement(&self) -> bool {
        self.added.is_some() || self.pools.is_some()
    }

    pub fn by_key(&self) -> [(&'static str, Option<&str>); 4] {
        [
            ("kube-usher.io/added", self.added.as_deref()),
            ("kube-usher.io/policies", self.policies.as_deref()),
            ("kube-usher.io/pools", self.pools.as_deref()),
            ("kube-usher.io/placed-by", self.placed_by.as_deref()),
        ]
    }
}

/// Which optional objects the JSON has, since a patch can only add to what exists.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact about the JSON")]
pub struct Layout {
    pub metadata: bool,
    pub name: bool,
    pub generate_name: bool,
    pub annotations: bool,
    pub spec: bool,
    pub affinity: bool,
    pub node_affinity: bool,
    pub other_affinity: bool,
    pub unknown_node_affinity: bool,
    pub priority: bool,
    pub preemption_policy: bool,
    pub overhead: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ClaimSource {
    #[serde(rename = "resourceClaimName")]
    pub claim: Option<String>,
    #[serde(rename = "resourceClaimTemplateName")]
    pub template: Option<String>,
}

impl Pod {
    pub fn id(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }

    /// Every request and limit of every container, init container and sidecar.
    pub fn resources(&self) -> impl Iterator<Item = (&str, Quantity)> {
        let containers = self.containers.iter().chain(&self.init_containers);
        containers.flat_map(|container| container.resources.iter())
    }

    /// The extended resources that it names, even at zero; sorted, each once.
    pub fn extended_resources(&self) -> Vec<&str> {
        let named = self.resources().map(|(name, _)| name);
        let mut extended: Vec<_> = named.filter(|name| names::is_extended_resource(name)).collect();
        extended.sort_unstable();
        extended.dedup();
        extended
    }
}

impl Scheduling {
    pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

    /// Whether the node meets the `nodeSelector` and the required affinity.
    pub fn selects(&self, node_name: &str, labels: &Labels) -> bool {
        let is_met = |terms: &Vec<Term>| terms.iter().any(|term| term.matches(node_name, labels));
        labels.includes(&self.node_selector) && self.required.as_ref().is_none_or(is_met)
    }
}

impl Size for Scheduling {
    fn size(&self) -> usize {
        let required = self.required.as_deref().unwrap_or_default();
        self.tolerations.size() + self.node_selector.size() + required.size() + self.preferred.size()
    }
}
