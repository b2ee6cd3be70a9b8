//! The shape of a pod's JSON, as far as Usher reads it.

use std::fmt;

use compact_str::CompactString;
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    container::{Container, ContainerResources},
    pod::{ClaimSource, Layout, Pod, Scheduling, UsherAnnotations},
    resources::Resources,
};
use crate::matching::{
    Labels, PreferredTerm, Term, Toleration,
    wire::{UnknownFields, nullable},
};

/// Admission skips the volumes and the status, which only the commands need.
#[derive(Debug, Deserialize)]
#[serde(bound = "Volumes: Deserialize<'de> + Default, Status: Deserialize<'de>")]
pub struct PodJson<Volumes = IgnoredAny, Status = IgnoredAny> {
    pub metadata: Option<Metadata>,
    pub spec: Option<SpecJson<Volumes>>,
    pub status: Option<Status>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    name: Option<String>,
    generate_name: Option<String>,
    namespace: Option<String>,
    #[serde(default)]
    labels: Labels,
    pub annotations: Option<Annotations>,
    pub uid: Option<Box<RawValue>>,
    deletion_timestamp: Option<IgnoredAny>,
    #[serde(default, deserialize_with = "nullable")]
    pub owner_references: Vec<Owner>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: Option<CompactString>,
    pub kind: CompactString,
    pub name: CompactString,
    pub controller: Option<bool>,
}

impl Owner {
    pub fn group(&self) -> &str {
        let group_and_version = self.api_version.as_deref().and_then(|both| both.split_once('/'));
        group_and_version.map_or("", |(group, _)| group)
    }

    /// Other projects have a kind of this name too.
    fn is_daemon_set(&self) -> bool {
        self.kind == "DaemonSet" && self.api_version.as_ref().is_none_or(|version| version == "apps/v1")
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct Annotations {
    #[serde(rename = "kube-usher.io/added")]
    added: Option<String>,
    #[serde(rename = "kube-usher.io/policies")]
    policies: Option<String>,
    #[serde(rename = "kube-usher.io/pools")]
    pools: Option<String>,
    #[serde(rename = "kube-usher.io/placed-by")]
    placed_by: Option<String>,
    #[serde(rename = "kubernetes.io/config.mirror")]
    mirror: Option<IgnoredAny>,
    // Only the commands read the rest. As text, none of them can make a pod unreadable.
    #[serde(rename = "karpenter.sh/do-not-disrupt")]
    pub do_not_disrupt: Option<Box<RawValue>>,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict")]
    pub safe_to_evict: Option<Box<RawValue>>,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes")]
    pub safe_volumes: Option<Box<RawValue>>,
    #[serde(rename = "descheduler.alpha.kubernetes.io/prefer-no-eviction")]
    pub prefer_no_eviction: Option<IgnoredAny>,
    #[serde(rename = "batch.kubernetes.io/job-index-failure-count")]
    pub index_failures: Option<Box<RawValue>>,
    #[serde(rename = "kubernetes.io/limit-ranger")]
    pub limit_ranger: Option<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpecJson<Volumes> {
    pub volumes: Option<Volumes>,
    tolerations: Option<Vec<Toleration>>,
    #[serde(default)]
    node_selector: Labels,
    pub affinity: Option<Affinity>,
    node_name: Option<String>,
    host_network: Option<bool>,
    runtime_class_name: Option<String>,
    priority_class_name: Option<String>,
    containers: Option<Vec<Container>>,
    init_containers: Option<Vec<Container>>,
    resource_claims: Option<Vec<ClaimSource>>,
    pub priority: Option<i32>,
    pub preemption_policy: Option<CompactString>,
    pub overhead: Option<Resources>,
    /// Resources of the pod as a whole.
    resources: Option<ContainerResources>,
    os: Option<Os>,
    scheduling_gates: Option<Vec<IgnoredAny>>,
    pub topology_spread_constraints: Option<Box<RawValue>>,
    pub restart_policy: Option<CompactString>,
    pub active_deadline_seconds: Option<IgnoredAny>,
    pub host_users: Option<bool>,
    scheduler_name: Option<CompactString>,
    scheduling_group: Option<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
struct Os {
    name: Option<CompactString>,
}

#[derive(Debug, Default)]
#[expect(clippy::struct_field_names, reason = "they are Kubernetes' own")]
pub struct Affinity {
    node_affinity: Option<NodeAffinity>,
    pub pod_affinity: Option<Box<RawValue>>,
    pub pod_anti_affinity: Option<Box<RawValue>>,
    has_other_fields: bool,
}

/// `#[serde(flatten)]` would hold the other fields in memory, and pod affinity has no limit on its size.
impl<'de> Deserialize<'de> for Affinity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Affinity {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(name) = fields.next_key::<CompactString>()? {
            match &*name {
                "nodeAffinity" => self.node_affinity = fields.next_value()?,
                "podAffinity" => self.pod_affinity = fields.next_value()?,
                "podAntiAffinity" => self.pod_anti_affinity = fields.next_value()?,
                _ => self.has_other_fields |= fields.next_value::<Option<IgnoredAny>>()?.is_some(),
            }
        }
        self.has_other_fields |= self.pod_affinity.is_some() || self.pod_anti_affinity.is_some();
        Ok(self)
    }
}

#[derive(Debug, Default, Deserialize)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Option<Required>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Option<Vec<PreferredTerm>>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Required {
    node_selector_terms: Option<Vec<Term>>,
}

impl<'de> Deserialize<'de> for Pod {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <PodJson>::deserialize(deserializer).map(Self::from)
    }
}

impl<Volumes: Default, Status> From<PodJson<Volumes, Status>> for Pod {
    fn from(json: PodJson<Volumes, Status>) -> Self {
        let (has_metadata, has_spec) = (json.metadata.is_some(), json.spec.is_some());
        let (metadata, spec) = (json.metadata.unwrap_or_default(), json.spec.unwrap_or_default());
        let of_nodes = spec.affinity.as_ref().and_then(|a| a.node_affinity.as_ref());
        let layout = Layout {
            metadata: has_metadata,
            name: metadata.name.as_ref().is_some_and(|name| !name.is_empty()),
            generate_name: metadata.generate_name.is_some(),
            annotations: metadata.annotations.is_some(),
            spec: has_spec,
            affinity: spec.affinity.is_some(),
            node_affinity: of_nodes.is_some(),
            other_affinity: spec.affinity.as_ref().is_some_and(|a| a.has_other_fields),
            unknown_node_affinity: of_nodes.is_some_and(|a| !a.unknown.is_empty()),
            priority: spec.priority.is_some(),
            preemption_policy: spec.preemption_policy.is_some(),
            overhead: spec.overhead.is_some(),
        };
        let Annotations {
            added,
            policies,
            pools,
            placed_by,
            mirror,
            ..
        } = metadata.annotations.unwrap_or_default();
        let affinity = spec.affinity.and_then(|a| a.node_affinity).unwrap_or_default();
        let controller = metadata
            .owner_references
            .iter()
            .find(|owner| owner.controller == Some(true));
        let mut tolerations = spec.tolerations.unwrap_or_default();
        // A long list's spare room would count against the review's memory.
        if tolerations.len() > 1024 {
            tolerations.shrink_to_fit();
        }
        let name = metadata.name.filter(|name| !name.is_empty());
        Self {
            name: name.or(metadata.generate_name).unwrap_or_default(),
            namespace: metadata.namespace.unwrap_or_default(),
            labels: metadata.labels,
            claims_to_be_mirror: mirror.is_some(),
            claims_to_be_daemon: metadata.owner_references.iter().any(Owner::is_daemon_set),
            controller: controller.map(|owner| (owner.group().into(), owner.kind.clone())),
            is_terminating: metadata.deletion_timestamp.is_some(),
            is_gated: spec.scheduling_gates.is_some_and(|gates| !gates.is_empty()),
            has_scheduling_group: spec.scheduling_group.is_some(),
            os: spec.os.and_then(|os| os.name).unwrap_or_default(),
            node_name: spec.node_name.unwrap_or_default(),
            host_network: spec.host_network.unwrap_or_default(),

            containers: spec.containers.unwrap_or_default(),
            init_containers: spec.init_containers.unwrap_or_default(),
            shared_resources: spec.resources.unwrap_or_default(),
            claims: spec.resource_claims.unwrap_or_default(),
            scheduling: Scheduling {
                tolerations,
                node_selector: spec.node_selector,
                required: affinity.required.map(|r| r.node_selector_terms.unwrap_or_default()),
                preferred: affinity.preferred.unwrap_or_default(),
                priority_class: spec.priority_class_name.unwrap_or_default(),
                runtime_class: spec.runtime_class_name.unwrap_or_default(),
                scheduler: spec
                    .scheduler_name
                    .filter(|name| name != Scheduling::DEFAULT_SCHEDULER)
                    .unwrap_or_default()
                    .into(),
                annotations: UsherAnnotations {
                    added,
                    policies,
                    pools,
                    placed_by,
                },
            },
            layout,
        }
    }
}
